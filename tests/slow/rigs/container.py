"""Builds and runs a Dockerfile with buildah, as root on Debian, without a daemon or an image registry.

The Dockerfile's `ARG BASE_IMAGE` is given a stand-in: the host's Debian release with Python.
"""

import json
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.slow.rigs.tools import installed, sh
from tests.support.repo import TIMEOUT, Result
from tests.support.workflow_job import Job, JobResult

STAND_IN = "localhost/stand-in"
WORKSPACE = "/github/workspace"
RUNNER_USER = "1001:1001"


class Buildah:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buildah = f"buildah --storage-driver=vfs --root={folder}/store --runroot={folder}/run".split()

    def import_stand_in(self, archive: Path) -> None:
        container = sh(*self._buildah, "from", "scratch")
        sh(*self._buildah, "add", "--quiet", container, archive, "/")
        path = "PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
        sh(*self._buildah, "config", "--env", path, container)
        sh(*self._buildah, "commit", "--quiet", "--rm", container, STAND_IN)

    def size(self, image: str) -> int:
        """The bytes of all its layers, unpacked."""
        manifest = json.loads(sh(*self._buildah, "inspect", "--type=image", image))["Manifest"]
        return sum(layer["size"] for layer in json.loads(manifest)["layers"])

    def build(self, context: Path, **arguments: str) -> str:
        """Returns the image's id."""
        # pip and uv in the build trust the certificates that the host trusts.
        certificates = os.environ.get("PIP_CERT", "/etc/ssl/certs/ca-certificates.crt")
        pip_config, image_id = self._folder / "pip.conf", self._folder / "image-id"
        pip_config.write_text("[global]\ncert = /run/build-ca.crt\n")
        sh(
            *self._buildah,
            *("build", "--isolation=chroot", "--network=host", "--pull-never"),
            f"--build-arg=BASE_IMAGE={STAND_IN}",
            *(f"--build-arg={name}={value}" for name, value in arguments.items()),
            f"--volume={certificates}:/run/build-ca.crt:ro",
            f"--volume={certificates}:/etc/ssl/certs/ca-certificates.crt:ro",
            f"--volume={pip_config}:/etc/pip.conf:ro",
            f"--iidfile={image_id}",
            context,
        )
        return image_id.read_text().removeprefix("sha256:")

    def run(
        self,
        image: str,
        workspace: Path,
        env: Mapping[str, str],
        mounts: Mapping[Path, str] | None = None,
        program: Sequence[str] = (),
    ) -> Result:
        """Starts `program`, or the ENTRYPOINT, in a new container. `mounts` maps host folders into it."""
        config = json.loads(sh(*self._buildah, "inspect", "--type=image", image))["OCIv1"]["config"]
        container = sh(*self._buildah, "from", "--pull-never", image)
        command = [
            *self._buildah,
            *("run", "--isolation=chroot", "--network=host", f"--workingdir={WORKSPACE}"),
            *(
                f"--volume={host}:{inside}"
                for host, inside in {workspace: WORKSPACE, **(mounts or {})}.items()
            ),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(container, "--", *(program or [*config["Entrypoint"], *config.get("Cmd", [])])),
        ]
        try:
            done = subprocess.run(command, capture_output=True, text=True, input="", timeout=TIMEOUT)
        finally:
            sh(*self._buildah, "rm", container)
        return Result(done.returncode, done.stdout, done.stderr)

    def run_job(self, image: str, job: Job, inputs: Mapping[str, str] | None = None) -> JobResult:
        """Runs a job as a container action: as root, on a workspace that the runner's user owns."""
        from_workflow = ("_KEY", "_URL", "PYTHONPATH")
        env = {name: value for name, value in job.repo.env.items() if name.endswith(from_workflow)}
        env |= job.prepare(inputs)
        mounts = {
            job.workspace: WORKSPACE,
            job.folder / "home": "/github/home",
            job.folder / "temp": "/github/runner_temp",
            job.folder / "files": "/github/file_commands",
            job.origin: str(job.origin),  # stands in for the server that git fetches from
        }
        for host, inside in mounts.items():
            env = {name: value.replace(str(host), inside) for name, value in env.items()}
        sh("chown", "--recursive", RUNNER_USER, job.folder)
        result = self.run(image, job.workspace, env, mounts)
        return job.result(result.code, result.stdout, result.stderr)


@contextmanager
def buildah() -> Iterator[Buildah]:
    """Images last as long as the block. Only the stand-in's archive is kept."""
    assert os.geteuid() == 0, "The container tests need root."
    if not (shutil.which("buildah") and shutil.which("mmdebstrap")):
        sh("apt-get", "update")
        sh("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "buildah", "mmdebstrap")
    archive = installed("stand-in", _bootstrap) / "base.tar"
    with tempfile.TemporaryDirectory(prefix="buildah-") as folder:
        builder = Buildah(Path(folder))
        builder.import_stand_in(archive)
        yield builder


def _bootstrap(folder: Path) -> None:
    folder.mkdir()
    sources = [Path("/etc/apt/sources.list.d/debian.sources"), Path("/etc/apt/sources.list")]
    sh(
        *("mmdebstrap", "--mode=root", "--variant=apt"),
        "--include=python3,python3-pip,python3-venv,python-is-python3,ca-certificates",
        '--customize-hook=rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED',
        platform.freedesktop_os_release()["VERSION_CODENAME"],
        folder / "base.tar",
        next(source for source in sources if source.exists()),
    )
