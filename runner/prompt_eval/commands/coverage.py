"""`prompt-eval coverage`: which instructions of a prompt could be deleted without any case noticing."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from prompt_eval.change.planner import make_plan
from prompt_eval.change.types import Comparison, Scope
from prompt_eval.commands.check.text import SIDES, estimate_judge, estimate_model
from prompt_eval.commands.flags import CALL_FLAGS, FILE, MODEL_FLAGS, Flags, suite_flag, with_flags
from prompt_eval.commands.last_coverage import keep_covered
from prompt_eval.compare.compare import check_requests
from prompt_eval.compare.coverage.instructions import Instructions
from prompt_eval.compare.coverage.search import Coverage, likely_calls
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.core.coverage import SuiteCoverage
from prompt_eval.core.errors import Problem
from prompt_eval.core.results import Usage
from prompt_eval.core.text import count, quote, some
from prompt_eval.gate.limits import limits_of
from prompt_eval.models.sampler import Sampler
from prompt_eval.models.session import with_sampler
from prompt_eval.reports.coverage import coverage_html, coverage_json, print_coverage
from prompt_eval.reports.escaping import printable
from prompt_eval.reports.files import prepare_files, write_file
from prompt_eval.reports.wording import dollars
from prompt_eval.targets.target import APP_MODEL

RENDERERS = {"json": coverage_json, "html": coverage_html}


@click.command("coverage")
@suite_flag
@click.option("--json", type=FILE, help="Write the report to a file, as json.")
@click.option("--html", type=FILE, help="Write the report to a file, as html.")
@click.option("--dry-run", is_flag=True, help="Only say what it would cost.")
@with_flags(*MODEL_FLAGS, *CALL_FLAGS)
def command(flags: Flags, suites: tuple[str, ...], dry_run: bool, **paths: Path | None) -> None:
    """Show which instructions could be deleted without any case noticing."""
    files = {kind: path for kind, path in paths.items() if path and not dry_run}
    prepare_files(files)
    plan, usage = make_plan(Scope(None, flags.working_side(), only=suites)), Usage()
    apps = [each.name for each in plan.comparisons if each.candidate.setup.model == APP_MODEL]
    prompts = [(each, Instructions(each)) for each in plan.comparisons if each.name not in apps]
    left_out = f"An application's prompts are out of reach, so {some(apps)} cannot be measured." * bool(apps)
    if not any(instructions.all for _, instructions in prompts):
        raise Problem(left_out or "No instruction was found in what the cases send. See `check --show 1`.")
    for line in filter(None, [left_out, *(_likely_cost(*each) for each in prompts)]):
        print(printable(line), file=sys.stderr, flush=True)
    if dry_run:
        return

    async def work(sampler: Sampler) -> list[SuiteCoverage]:
        check_requests([each for each, _ in prompts], sampler.env)
        sampler.prepare(setup for each, _ in prompts for setup in each.setups)
        return [await measure(*each, sampler) for each in prompts]

    async def measure(comparison: Comparison, found: Instructions, sampler: Sampler) -> SuiteCoverage:
        coverage = Coverage(SuiteSamples(comparison, limits_of(comparison), sampler), found)
        results, target = await coverage.measure(options.progress), comparison.candidate
        notes = list(_notes(comparison, coverage))
        return SuiteCoverage(
            comparison.name,
            target.name,
            target.setup.model.id,
            len(found.cases),
            results,
            notes,
            found.sources,
        )

    with flags.options() as options:
        results = with_sampler(work, options, plan.budget, usage)
    keep_covered({each.name: [own.text for own in each.instructions if own.covered] for each in results})
    for kind, path in files.items():
        write_file(path, RENDERERS[kind](results, usage))
    print_coverage(results, usage, sys.stdout)


def _likely_cost(comparison: Comparison, instructions: Instructions) -> str:
    judge = comparison.rules.judge
    estimates = [
        estimate_model(comparison),
        *([estimate_judge(comparison, judge.setup, False)] if judge else []),
    ]
    # Those are for a sample of each case on each side.
    scale = likely_calls(instructions) / (SIDES * len(comparison.cases))
    calls, costs = sum(each.calls for each in estimates) * scale, [each.dollars for each in estimates]
    cost = "at an unknown price" if None in costs else f"for {dollars(scale * sum(filter(None, costs)))}"
    size = f"{count(len(instructions.all), 'instruction')} and {count(len(instructions.cases), 'case')}"
    return f"{quote(comparison.name)}: {size} take about {calls:,.0f} calls, {cost}, less what the cache has."


def _notes(comparison: Comparison, coverage: Coverage) -> Iterator[str]:
    if comparison.branches is None:
        yield "Only what the builder sends for these cases is listed. A branch that none reaches is missing."
    if failing := coverage.failing():
        yield f"No check of {some(failing)} passes with the whole prompt, so they cover nothing."
    if bare := [each.id for each in comparison.cases if [c.name for c in each.checks] == ["answered"]]:
        yield f"The pairwise judge was not asked, so {some(bare, 3)} could catch nothing."
