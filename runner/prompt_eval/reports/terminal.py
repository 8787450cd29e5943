"""The report in a terminal or a log."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from prompt_eval.core.results import Finding, Report, SuiteResult
from prompt_eval.reports import measures, wording
from prompt_eval.reports.escaping import CODE, printable

SHOWN_ROWS = 15
LOG_WIDTH = 120
RETRY = (
    "`run --failed` retries only these cases. If the new replies are right, `update` makes them the expected."
)
COLOURS = {"pass": "green", "skip": "green", "review": "yellow", "fail": "red", "error": "red"}


def console_on(stream: TextIO) -> Console:
    return Console(
        file=stream, width=None if stream.isatty() else LOG_WIDTH, highlight=False, emoji=False, markup=False
    )


def print_report(report: Report, stream: TextIO, show_outputs: bool = True) -> None:
    console = console_on(stream)
    can_retry = any(each.reproduce.startswith("prompt-eval run") for each in report.suites)
    for suite in report.measured:
        _print_suite(console, suite, report, show_outputs)
    _print_lines(
        console, [*report.notes, *map(wording.reason_line, report.reasons), *wording.ranking(report)]
    )
    console.print(styled(" · ".join(wording.spending(report.usage)), "dim"))
    _print_lines(
        console, [wording.next_step(report), RETRY * (can_retry and any(map(wording.broken, report.suites)))]
    )
    console.print(
        styled(wording.last_line(report), "bold" if report.ranking else f"bold {COLOURS[report.verdict]}"),
        soft_wrap=True,
    )


def _print_suite(console: Console, suite: SuiteResult, report: Report, show_outputs: bool) -> None:
    sides = report.sides

    def print_cases(title: str, findings: Sequence[Finding]) -> None:
        rows = [
            (
                " ".join([f"`{each.id}`", *(f"({mark})" for mark in wording.marks(each, suite))]),
                each.reason if show_outputs else each.summary,
                wording.samples(each.baseline),
                wording.samples(each.candidate),
            )
            for each in findings[:SHOWN_ROWS]
        ]
        if len(findings) > SHOWN_ROWS:
            rows.append(
                ("…", f"and {len(findings) - SHOWN_ROWS:,} more; `--json` and `--html` have them all", "", "")
            )
        _print_table(console, (title, "Why", *(f"{side} passes" for side in sides)), rows, left=2)

    console.print(styled(f"{suite.name}: {suite.verdict}", "bold"))
    _print_lines(console, [" · ".join(wording.subtitle(suite))])
    rates = {"": measures.table_rows(suite), "Category": measures.category_rows(suite)[:SHOWN_ROWS]}
    for title, rows in () if report.is_partial else rates.items():  # a mean over chosen cases says nothing
        cells = [(row.name, row.baseline, row.candidate, row.change + " ✗" * row.is_broken) for row in rows]
        _print_table(console, (title, *sides, "Change in points (95% interval)"), cells, left=1)
    print_cases("Broke", wording.broken(suite))
    corrections = [(f"`{each.id}`", "; ".join(each.old), "; ".join(each.new)) for each in suite.corrected]
    _print_table(console, ("Corrected", "Was", "Now"), corrections[:SHOWN_ROWS] * show_outputs, left=3)
    print_cases("Fragile", suite.fragile)
    print_cases("Flipped, not confirmed", suite.flaky)
    print_cases("Fixed", suite.fixed)
    print_cases("Failing on both sides" if suite.baseline else "Failing", suite.failing)
    print_cases("In quarantine", suite.quarantined)
    console.print()
    _print_lines(
        console,
        [
            *wording.blames(suite),
            *wording.groups(suite),
            wording.contest_line(suite),
            *wording.unmeasured(suite, show_outputs),
            *wording.flips(suite),
            *suite.notes,
            *map(wording.reason_line, wording.shown_reasons(suite.reasons)),
        ],
    )
    console.print()


def _print_table(console: Console, titles: Sequence[str], rows: Sequence[Sequence[str]], left: int) -> None:
    if rows:
        columns = (
            Column(title, justify="left" if index < left else "right", overflow="fold")
            for index, title in enumerate(titles)
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*map(styled, row))
        console.print()
        console.print(table)


def _print_lines(console: Console, lines: Iterable[str]) -> None:
    for line in filter(None, lines):
        console.print(styled(line), soft_wrap=not console.is_terminal)


def styled(line: str, style: str = "") -> Text:
    pieces = CODE.split(printable(line.replace("\n", " ")))
    return Text.assemble(
        *((piece[1:-1], "cyan") if index % 2 else piece for index, piece in enumerate(pieces)), style=style
    )
