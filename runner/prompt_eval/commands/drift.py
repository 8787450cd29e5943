"""`prompt-eval drift`: the model today against a committed recording of it."""

from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import click

from prompt_eval.change.planner import make_plan
from prompt_eval.change.recorded import case_key, files_read, requests_key
from prompt_eval.change.types import DRIFT_SIDES, Scope
from prompt_eval.commands.flags import FILE, Flags, measuring, suite_flag
from prompt_eval.core.options import Options
from prompt_eval.core.results import Report, Usage
from prompt_eval.core.text import count, some
from prompt_eval.gate.verdict import decide
from prompt_eval.pipeline import evaluate, measure
from prompt_eval.targets.recording import (
    RecordedCase,
    RecordedSuite,
    Recording,
    read_recording,
    write_recording,
)

DEFAULT_FILE = "prompt-eval-baseline.json"
# Eight confirm one broken case among a hundred noisy ones (docs/noise.md). Larger suites need a few more.
DEFAULT_SAMPLES = 12


@click.command("drift")
@click.option("--baseline", type=FILE, default=DEFAULT_FILE, show_default=True, help="The recording.")
@click.option("--rebaseline", is_flag=True, help="Record the baseline anew, instead of comparing.")
@click.option(
    "--samples",
    type=click.IntRange(8, 100),
    default=DEFAULT_SAMPLES,
    show_default=True,
    help="How many to record for each case.",
)
@suite_flag
@partial(
    measuring, other_outputs=lambda baseline, rebaseline, **_: {"baseline": baseline} if rebaseline else {}
)
def command(flags: Flags, baseline: Path, rebaseline: bool, samples: int, suites: tuple[str, ...]) -> Report:
    """See whether the model has got worse since the baseline was recorded."""
    scope = Scope(None, flags.working_side(), only=suites, sides=DRIFT_SIDES)
    with flags.options() as options:
        if not rebaseline:
            return evaluate(replace(scope, recording=baseline), options)
        return _record(scope, baseline, samples, replace(options, cache_dir=None))


def _record(scope: Scope, path: Path, samples: int, options: Options) -> Report:
    # Recording some suites keeps the others.
    kept = read_recording(path).suites if scope.only and path.exists() else {}
    plan, usage = make_plan(scope), Usage()
    plan = replace(plan, comparisons=[replace(each.unvetted(), samples=samples) for each in plan.comparisons])
    _, outcomes = measure(plan, options, usage)
    if (report := decide(plan, outcomes, usage, None)).error:
        return report
    notes = []
    for outcome in outcomes:
        result = outcome.result
        assert result.total and result.candidate
        kept[result.name] = RecordedSuite(
            recorded=date.today(),
            model=result.candidate.model,
            served_by=list(result.candidate.served_by),
            prompt=result.candidate.prompt,
            requests=requests_key(outcome.comparison),
            files=files_read(outcome.comparison, path),
            cases={
                each.paired.id: RecordedCase.of(case_key(each.paired), each.candidate)
                for each in outcome.cases
                if not each.unmeasured
            },
        )
        size = f"{count(result.total.cases, 'case')}, {count(samples, 'sample')} each"
        notes.append(f"`{result.name}`: {size}, {result.total.candidate:.0%} pass.")
        if result.unmeasured:
            notes.append(
                f"Not recorded, for want of a usable answer: {some(each.id for each in result.unmeasured)}."
            )
    write_recording(Recording(suites=kept), path)
    notes.append(f"The baseline is in `{path}`. Commit it.")
    return Report(verdict="skip", exit_code=0, notes=notes, usage=usage)
