"""The files that commands write. One only ever replaces an earlier output, so no input can be lost."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_eval.core.errors import BadInput
from prompt_eval.core.masking import mask
from prompt_eval.core.results import Report

# How the reports of this and every earlier version begin. Any output may replace one, or an empty file.
REPORT = (
    r'\s*\Z|\{\s*"format_version": ?\d+,\s*"(verdict|judge|advice|kind)"|### \S+ Prompt eval: '
    r'|<!doctype html>.*<title>Prompt eval: |<\?xml[^>]*>\s*<testsuites name="prompt-eval"'
)
# These are replaced only by their own kind.
OTHER_OUTPUTS = {
    "baseline": r'\{\s*"format_version": ?\d+,\s*"suites"',
    "shard": r'\["[0-9a-f]{32}", |\{"shard": \[',
    "failures": r'\{"id": "[^\n]*?", "input": [^\n]*, "reason": "([^"\\]|\\.)*"\}\n',
}
OPENING_CHARACTERS = 2**20


# Each renderer is imported when it is asked for, so that a run pays only for the reports that it writes.
def _json(report: Report) -> bytes:
    from pydantic_core import to_json

    return to_json(report, indent=1) + b"\n"


def _markdown(report: Report) -> bytes:
    from prompt_eval.reports.markdown import render_markdown

    return render_markdown(report).encode()


def _html(report: Report) -> bytes:
    from prompt_eval.reports.html import render_html

    return render_html(report)


def _junit(report: Report) -> bytes:
    from prompt_eval.reports.junit import render_junit

    return render_junit(report)


RENDERERS: dict[str, Callable[[Report], bytes]] = {
    "json": _json,
    "markdown": _markdown,
    "html": _html,
    "junit": _junit,
}


def shard_output(shard: tuple[int, int] | None, folder: Path | None) -> dict[str, Path]:
    return {"shard": folder / "shard-{}-of-{}.jsonl".format(*shard)} if shard and folder else {}


def check_outputs(files: Mapping[str, Path], inputs: Iterable[Path] = ()) -> None:
    """Only looks. `inputs` are those that may be empty, or an earlier output."""
    taken = {_identity(path): "an input" for path in inputs}
    for kind, path in files.items():
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110
            continue  # such as /dev/stdout
        if other := taken.get(_identity(path)):
            raise BadInput(path, f"this file is also {other}. Give `{kind}` another path.")
        taken[_identity(path)] = f"the output `{kind}`"
        if not re.match(f"{REPORT}|{OTHER_OUTPUTS.get(kind, REPORT)}", _opening(path), re.DOTALL):
            why = f"writing `{kind}` would overwrite this file, which is no earlier output of that kind."
            raise BadInput(path, f"{why} Choose another path, or delete the file.")


def _identity(path: Path) -> object:
    real = Path(os.path.realpath(path))
    with suppress(OSError):
        return real.stat().st_dev, real.stat().st_ino
    return real


def _opening(path: Path) -> str:
    """Resolved first, since `new/../cases.json` exists only once its folder is made."""
    try:
        with Path(os.path.realpath(path)).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(OPENING_CHARACTERS)
    except OSError:  # writing will say what is wrong
        return ""


def prepare_files(files: Mapping[str, Path], others: Mapping[str, Path] | None = None) -> None:
    """Fails before any call is paid for, and leaves no earlier report to be mistaken for this run's.

    `others` are outputs that keep their content until they are replaced.
    """
    check_outputs({**files, **(others or {})})
    for path in files.values():
        write_file(path, b"")


def write_files(report: Report, files: Mapping[str, Path]) -> None:
    for kind, path in files.items():
        write_file(path, RENDERERS[kind](report))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(BrokenPipeError):  # the reader of /dev/stdout has left
            path.write_bytes(mask(content.decode()).encode())
    except OSError as error:
        raise BadInput(
            path, f"the report cannot be written: {error.strerror}. Choose another path."
        ) from None
