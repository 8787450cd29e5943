"""Writes requirements/*.txt from pyproject.toml. It needs uv, to which it passes its arguments.

Versions stay as they are locked, unless you pass `--upgrade` or `--upgrade-package NAME`.
"""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
LOCKS = PROJECT / "requirements"
PIN = re.compile(r"^([\w.-]+)==(\S+)", re.MULTILINE)
COMPILE = "uv pip compile - --quiet --universal --generate-hashes --no-header --no-annotate"


def wanted() -> dict[str, list[str]]:
    """What each lock is made from. A lock agrees with the versions of those before it."""
    settings = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
    return {
        "runtime": settings["project"]["dependencies"],
        "build": settings["build-system"]["requires"],
        **settings["project"]["optional-dependencies"],
        **settings["dependency-groups"],
    }


def header(name: str, requirements: list[str]) -> str:
    """Says what was asked for, by which the tests tell a stale lock."""
    use = "" if name == "runtime" else " What runtime.txt holds is left out."
    lines = [f"Written by scripts/lock.py.{use} Made from:", *(f"  {each}" for each in sorted(requirements))]
    return "".join(f"# {line}\n" for line in lines) + "\n"


def main() -> None:
    if not shutil.which("uv"):
        sys.exit("Locking needs uv. Install it with `pip install uv`.")
    options = ["--python-version=3.11", *sys.argv[1:]]
    for name, requirements in wanted().items():
        lock = LOCKS / f"{name}.txt"
        done = subprocess.run(
            [*COMPILE.split(), *options, f"--output-file={lock}"], input="\n".join(requirements), text=True
        )
        if done.returncode:
            sys.exit(f"uv could not lock `{name}`, for the reason above.")
        pins = lock.read_text("utf-8")
        lock.write_text(header(name, requirements) + pins, "utf-8")
        options += ["--constraints", str(lock)]
        if name == "runtime":
            options += [f"--no-emit-package={package}" for package, _ in PIN.findall(pins)]


if __name__ == "__main__":
    main()
