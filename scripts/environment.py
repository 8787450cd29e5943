"""Makes a virtual environment from the hashed locks, for the other scripts.

This file and those that import it must parse on Python 3.6, so that an old Python gets an explanation.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"prompt-eval needs Python 3.11 or later, and this is {sys.version.split()[0]}. "
        f"Run it with a newer one, such as `python3.13 {sys.argv[0]}`."
    )

PROJECT = Path(__file__).resolve().parents[1]
LOCKS = PROJECT / "requirements"


def prepare(*extras: str) -> Path:
    """The folder of programs in an environment with the project and these locks. It is made once."""
    if not shutil.which("git"):
        sys.exit("prompt-eval needs git. Install it and put it on the PATH.")
    folder = PROJECT / "-".join([".venv", *extras])
    programs, stamp = folder / ("Scripts" if os.name == "nt" else "bin"), folder / "made-from"
    locks = [LOCKS / f"{name}.txt" for name in ("runtime", "build", *extras)]
    # An environment holds absolute paths, so one that was moved is made again.
    ingredients = [sys.version, str(PROJECT), *(lock.read_text("utf-8") for lock in locks)]
    digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()
    if not (stamp.is_file() and stamp.read_text() == digest):
        print(f"Installing the locked dependencies into {folder}, once. It takes a minute.", flush=True)
        _install(folder, programs / "python", locks)
        stamp.write_text(digest)
    # pip compiled nothing, so the modules that are used must be free to keep their bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    return programs


def hand_over(*command: "str | Path") -> None:
    """Lets the command take this process's place, and so its signals and its exit code."""
    if os.name == "nt":  # where exec returns to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _install(folder: Path, python: Path, locks: "list[Path]") -> None:
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    _step(
        [sys.executable, "-m", "venv", "--clear", folder],
        "Python could not make an environment. On Debian and Ubuntu, install `python3-venv`.",
    )
    # The locks are complete. Left to resolve them, an old pip takes the newest release for `name[extra]`.
    _step(
        [*pip, "--no-deps", "--require-hashes", *(f"--requirement={lock}" for lock in locks)],
        "pip could not install the dependencies, for the reason above. Mend that and run this again.",
    )
    _step(
        [*pip, "--no-deps", "--no-build-isolation", "--editable", PROJECT],
        "pip could not install prompt-eval, for the reason above.",
    )


def _step(command: "list[str | Path]", failure: str) -> None:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The next run starts the installation again.")
    if done.returncode:
        sys.exit(f"{done.stdout}\n{failure}")
