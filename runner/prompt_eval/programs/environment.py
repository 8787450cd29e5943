"""How the team's code is started: with which interpreter, and with none of our keys."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from prompt_eval.programs.checkout import SETTINGS_FOLDERS, Checkout
from prompt_eval.programs.secrets import without_secrets
from prompt_eval.programs.types import NODE_ENDINGS, Code

INSIDE = Path(__file__).with_name("inside")
DEFAULTS = {
    "PYTHONHASHSEED": "0",  # or a set would be listed in another order on each side
    "OPENBLAS_NUM_THREADS": "1",  # a process with threads cannot be forked
    "OPENAI_AGENTS_DISABLE_TRACING": "1",  # it would send the cases to OpenAI
}
DEPENDENCY_FOLDERS = {"node_modules", "site-packages"}
HOUR, DAY = 3600, 86400


def environment_of(checkout: Checkout, code: Code) -> dict[str, str]:
    env = DEFAULTS | without_secrets(code)
    env |= {name: moved for name, value in env.items() if (moved := _own_folder_for(value, checkout))}
    first = {
        "PYTHONPATH": [INSIDE / "startup"],
        "PATH": [*(each / "bin" for each in _environments(checkout)), checkout.folder / "node_modules/.bin"],
        "NODE_PATH": [],
    }
    for name, paths in first.items():
        given = (_moved(Path(each), checkout) for each in env.get(name, "").split(os.pathsep) if each)
        env[name] = os.pathsep.join(map(str, [*paths, *given]))
    # Both sides are told the same time, which stays the same for a while so that their replies are reused.
    clock = _started() // DAY * DAY + DAY // 2 if code.kind == "builder" else _started() // HOUR * HOUR
    side = {
        "kind": code.kind,
        "workspace": str(checkout.workspace),
        "root": str(checkout.root),
        "file": str(checkout.root / code.file),
        "function": code.function,
        "clock": clock,
    }
    return env | {
        "PWD": str(checkout.folder),
        "HOME": str(checkout.home),
        "TMPDIR": str(checkout.temporary),
        "SOURCE_DATE_EPOCH": str(clock),
        "PROMPT_EVAL_WORKSPACE": str(checkout.workspace),
        "PROMPT_EVAL_SIDE": json.dumps(side),
    }


def pointing_at(gateway: str) -> dict[str, str]:
    """The SDKs' variables, and the older names that LiteLLM and LangChain read."""
    no_proxy = ",".join(filter(None, [os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), "127.0.0.1"]))
    return {
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{gateway}/v1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), gateway),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), no_proxy),
    }


def worker_command(code: Code, env: dict[str, str]) -> list[str]:
    if code.file.endswith(NODE_ENDINGS):
        return ["node", "--no-warnings", str(INSIDE / "worker.mjs")]
    found = (shutil.which(name, path=env["PATH"]) for name in ("python", "python3"))
    return [next(filter(None, found), sys.executable), str(INSIDE / "worker.py")]


def _environments(checkout: Checkout) -> Iterator[Path]:
    """Python's: one that `setup` makes, the active one, or else the one beside the project."""
    beside = checkout.workspace / checkout.folder.relative_to(checkout.root)
    yield from (checkout.folder / ".venv", checkout.root / ".venv")
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active)
    elif not os.environ.get("CONDA_PREFIX") or os.environ.get("CONDA_DEFAULT_ENV") == "base":
        yield from (folder / name for folder in (beside, checkout.workspace) for name in (".venv", "venv"))


def _own_folder_for(value: str, checkout: Checkout) -> str | None:
    """For a variable such as `GITHUB_WORKSPACE`, by which both sides would read the change's files."""
    if value in (str(Path.home() / each) for each in SETTINGS_FOLDERS if each):
        return str(checkout.home / Path(value).relative_to(Path.home()))
    with suppress(OSError, RuntimeError):  # not all that starts so is a path
        moved = _moved(Path(value), checkout) if value.startswith("/") else None
        if moved and moved.is_relative_to(checkout.root) and moved.exists():
            return str(moved)
    return None


def _moved(path: Path, checkout: Checkout) -> Path:
    """A folder of the repository as this checkout has it. Installed dependencies stay where they are."""
    real = path.resolve()
    is_installed = DEPENDENCY_FOLDERS & {*real.parts} or any(
        (real.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")
    )
    if is_installed or not real.is_relative_to(checkout.workspace):
        return real
    return checkout.root / real.relative_to(checkout.workspace)


@cache
def _started() -> int:
    return int(time.time())
