"""The reports that are written to files."""

from collections.abc import Callable, Mapping
from pathlib import Path

from prompt_eval.errors import BadInput
from prompt_eval.results import Report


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


def prepare_files(files: Mapping[str, Path]) -> None:
    """Fails before any call is paid for, and leaves no earlier report to be mistaken for this run's."""
    for path in files.values():
        write_file(path, b"")


def write_files(report: Report, files: Mapping[str, Path]) -> None:
    for kind, path in files.items():
        write_file(path, RENDERERS[kind](report))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise BadInput(
            path, f"the report cannot be written: {error.strerror}. Choose another path."
        ) from None
