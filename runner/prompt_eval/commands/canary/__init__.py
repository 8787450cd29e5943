"""`prompt-eval canary`: two prompt versions, compared by their replies in production."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from math import isinf
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json

from prompt_eval.commands.canary.advice import PERCENTILES, CanaryMeasure, Margins
from prompt_eval.commands.canary.live_checks import live_checks
from prompt_eval.commands.canary.logs import FIELDS, LogReader
from prompt_eval.commands.canary.monitor import CanaryResult, Monitor
from prompt_eval.commands.flags import FILE, Flags, config_flag, with_flags
from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.text import some, unknown, well_formed
from prompt_eval.core.values import share
from prompt_eval.reports.escaping import printable
from prompt_eval.reports.files import check_outputs, prepare_files, write_file
from prompt_eval.suites.policy import LARGEST_RISE
from prompt_eval.suites.project import Suite, load_project, select_suites

LOG = click.Path(exists=True, dir_okay=False, allow_dash=True)


def _field(written: str) -> tuple[str, str]:
    name, _, path = written.partition("=")
    if name not in FIELDS:
        raise ValueError(unknown("field", name, FIELDS))
    if not path:
        raise ValueError(f"say where it is, as in `{name}=response.{name}`.")
    return name, path


@click.command("canary")
@click.argument("logs", nargs=-1, required=True, type=LOG)
@click.option("--baseline", metavar="VERSION", help="The version in production, as the log names it.")
@click.option("--candidate", metavar="VERSION", help="The new version.")
@click.option("--suite", metavar="NAME", help="Whose checks apply.  [default: the only suite]")
@click.option(
    "--field", "fields", multiple=True, type=_field, metavar="NAME=PATH", help="Where the log has a field."
)
@click.option("--margin", type=share, default=Margins().rate, help="How far a rate may rise.  [default: 2%]")
@click.option(
    "--token-margin",
    type=lambda written: share(written, LARGEST_RISE),
    default=Margins().tokens,
    metavar="SHARE",
    help="How far a token percentile may rise.  [default: 20%]",
)
@click.option("--json", "report", type=FILE, help="Write the advice to a file, as JSON.")
@click.option("--failures", type=FILE, help="Write the candidate's failures to a file, for `add-case`.")
@with_flags(config_flag)
def command(
    flags: Flags,
    logs: tuple[str, ...],
    baseline: str | None,
    candidate: str | None,
    suite: str | None,
    fields: tuple[tuple[str, str], ...],
    margin: float,
    token_margin: float,
    report: Path | None,
    failures: Path | None,
) -> None:
    """Compare two prompt versions by their logged replies (a log or exported traces; `-` is standard input).

    Give --baseline and --candidate, or two logs: the baseline's, then the candidate's.
    Exits with 0 to promote, 1 to roll back, 3 to wait, and 2 when it could not measure.
    """
    is_split = baseline is None and candidate is None and len(logs) == 2
    baseline, candidate = logs if is_split else (baseline, candidate)
    if not baseline or not candidate or baseline == candidate:
        raise click.UsageError("Name two versions with --baseline and --candidate, or give a log for each.")
    files = {kind: path for kind, path in (("json", report), ("failures", failures)) if path}
    check_outputs(files, inputs=(Path("/dev/stdin" if log == "-" else log) for log in logs))
    prepare_files(files)
    # Unbuffered, so that closing it has nothing left to write to a reader that has gone.
    with Path(failures or os.devnull).open("wb", buffering=0) as failure_file:

        def keep(failure: dict[str, Any]) -> None:
            with suppress(BrokenPipeError):
                failure_file.write(
                    mask(well_formed(json.dumps(failure, ensure_ascii=False))).encode() + b"\n"
                )

        chosen = _suite(flags, suite)
        reader = LogReader(dict(fields), chosen)
        monitor = Monitor(live_checks(chosen), baseline, candidate, keep if failures else None)
        for log in dict.fromkeys(logs):
            for entry in reader.entries(log):
                monitor.take(entry, log if is_split else None)
    outcome = monitor.outcome(chosen.name, Margins(margin, token_margin), reader)
    if report:
        write_file(report, to_json(outcome, indent=1, inf_nan_mode="null") + b"\n")
    print(printable("\n".join(describe(outcome))))
    sys.exit(outcome.exit_code)


def _suite(flags: Flags, name: str | None) -> Suite:
    side = flags.working_side()
    suites = select_suites(side, load_project(side), [name] if name else [])
    if len(suites) > 1:
        raise Problem(f"Say with `--suite` whose log this is: {some(each.name for each in suites)}.")
    return suites[0]


def describe(outcome: CanaryResult) -> Iterator[str]:
    before, after = outcome.baseline, outcome.candidate
    yield f"{outcome.suite}: {before.version} → {after.version}\n"
    rows = [
        ("", "Baseline", "Candidate", "Change (interval)", ""),
        ("replies", f"{before.replies:,}", f"{after.replies:,}", "", ""),
        *map(_row, outcome.measures),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures, state in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=False))
        yield "  ".join([name.ljust(widths[0]), *cells, state]).rstrip()
    yield ""
    yield from outcome.notes
    yield f"{outcome.advice.replace('_', ' ').upper()}: {' '.join(outcome.reasons)}"


def _row(measure: CanaryMeasure) -> tuple[str, ...]:
    is_tokens = measure.name in PERCENTILES

    def amount(value: float | None) -> str:
        return "–" if value is None else f"{value:,.0f}" if is_tokens else f"{value:.1%}"

    def signed(value: float) -> str:
        return "?" if isinf(value) else f"{value:+,.0f}" if is_tokens else f"{value * 100:+.1f}"

    change = "–"
    if measure.change is not None and measure.interval:
        change = "{} ({} to {})".format(*map(signed, (measure.change, *measure.interval)))
    state = measure.state.replace("_", " ")
    return measure.name, amount(measure.baseline), amount(measure.candidate), change, state
