"""Installs tools into a folder that git ignores, and runs them."""

import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

from tests.support.repo import PROJECT

TOOLS = Path(os.environ.get("PROMPT_EVAL_TOOLS", PROJECT / ".tools")).resolve()


def sh(*command: str | Path, **options: Any) -> str:
    """The command's output. If it fails, so does the test, with its log."""
    assert shutil.which(command[0]), f"The slow tests need {command[0]} on the PATH."
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return str(done.stdout).strip()


def installed(name: str, install: Callable[[Path], object]) -> Path:
    """The tool's folder. `install` creates it once, and starts afresh if it was interrupted."""
    TOOLS.mkdir(parents=True, exist_ok=True)
    folder, finished = TOOLS / name, TOOLS / name / ".installed"
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            finished.touch()
    return folder


def conda(name: str, *packages: str) -> Path:
    """The bin folder of an environment with these conda-forge packages."""
    create = ("micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", *packages)
    return installed(name, lambda folder: sh(*create, "--prefix", folder)) / "bin"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: Sequence[str | Path], health_url: str, **options: Any) -> Iterator[None]:
    """Runs a server for the length of the block, which starts once the server is healthy."""
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _healthy(health_url):
                starting = server.poll() is None and time.monotonic() < deadline
                assert starting, f"{command[0]} did not start:\n{Path(log.name).read_text()[-4000:]}"
                time.sleep(0.2)
            yield
        finally:
            server.kill()


def _healthy(url: str) -> bool:
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5).ok
    return False
