"""What a command shows while it runs, and when it ends."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_eval.core.options import Progress
from prompt_eval.core.results import Report
from prompt_eval.reports.escaping import printable
from prompt_eval.reports.wording import last_line

LOG_EVERY_SECONDS = 5


def print_error(message: str) -> None:
    print(f"ERROR: {printable(message)}", file=sys.stderr)


def print_result(report: Report, show_outputs: bool = True) -> None:
    if report.verdict == "skip":
        # A shard and a recording sample without deciding, and their notes say so.
        has_sampled = report.usage.calls or report.usage.cached
        print(printable("\n".join([*report.notes, *([] if has_sampled else [last_line(report)])])))
    elif report.measured or not report.error:
        from prompt_eval.reports.terminal import print_report

        print_report(report, sys.stdout, show_outputs)
    if report.error:
        print_error(report.error)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Planning", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def _log_lines() -> Progress:
    last, said = time.monotonic(), ""

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last, said
        # A quick run says nothing. A slow one names each new stage at once.
        if time.monotonic() - last >= LOG_EVERY_SECONDS or (said and stage != said):
            last, said = time.monotonic(), stage
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    return log
