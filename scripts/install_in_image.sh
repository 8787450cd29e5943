#!/usr/bin/env bash
# Installs git and the locked dependencies in the Action's image, side by side and nothing more.
set -euo pipefail
locks=$(dirname "$0")
work=$(mktemp --directory)
cd "$work"

# Debian's git brings Perl and manuals. The Action needs two of its programs, and their libraries.
install_git() {
    export DEBIAN_FRONTEND=noninteractive
    apt-get update --quiet=2 --option Acquire::Languages=none
    apt-get download --quiet=2 --option APT::Sandbox::User=root git
    libraries=$(dpkg-deb --field git_*.deb Depends | tr , '\n' | grep -v -e perl -e git-man | paste -sd ,)
    apt-get satisfy --quiet=2 --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$libraries" > /dev/null
    dpkg-deb --fsys-tarfile git_*.deb | tar --extract --directory=/ \
        ./usr/bin/git{,-upload-pack} ./usr/lib/git-core/git{,-remote-http,-remote-https} ./usr/share/doc/git/copyright
    rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb
}

install_packages() {
    python -m pip install --quiet --no-cache-dir --disable-pip-version-check --root-user-action=ignore \
        --require-hashes --requirement "$locks/image.txt" --target uv
    uv/bin/uv pip install --quiet --system --system-certs --cache-dir uv/cache \
        --require-hashes --no-deps --requirement "$locks/runtime.txt"
    python -c 'import site; print("/action/runner", file=open(site.getsitepackages()[0] + "/action.pth", "w"))'
}

install_git &
install_packages
wait $!
rm -rf "$work"
