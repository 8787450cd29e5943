"""Runs the investigation: it says which pairs it needs, and they are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from prompt_eval.comparison.attribution import find_causes
from prompt_eval.comparison.inquiry import inquiry_of, pair_of
from prompt_eval.comparison.samples import Record, SuiteSampler
from prompt_eval.errors import Problem
from prompt_eval.evidence.investigation import investigate
from prompt_eval.evidence.types import Draw, Findings, Pair
from prompt_eval.options import Progress
from prompt_eval.plan.types import SuitePlan
from prompt_eval.results import Cause
from prompt_eval.sampling.pool import in_parallel, together
from prompt_eval.suites.policy import COSTS

NOTHING_FOUND = Findings({}, {}, {}, {}, {}, (), ())


class Measured(NamedTuple):
    plan: SuitePlan
    records: Sequence[Record]
    paired: Sequence[Record]  # the findings' positions are in this list
    findings: Findings
    causes: dict[int, Cause]


async def measure(suites: Sequence[SuiteSampler], workers: int, progress: Progress) -> list[Measured]:
    compared = [suite for suite in suites if suite.paired]
    inquiries = [inquiry_of(suite) for suite in compared]
    alone = [(suite, record) for suite in suites for record in suite.records if not record.trial.baseline]
    stage, done, wanted = "Sampling", 0, 0

    async def draw(each: Draw) -> Pair:
        record = compared[each.suite].paired[each.case]
        preference = await compared[each.suite].draw_pair(record, each.nth)
        advance()
        return pair_of(record, each.nth, preference, inquiries[each.suite])

    async def draw_alone(each: tuple[SuiteSampler, Record]) -> None:
        await each[0].draw_alone(each[1])
        advance()

    def advance() -> None:
        nonlocal done
        progress(stage, done := done + 1, wanted)

    investigation = investigate(inquiries)
    found: list[Findings] = []
    try:
        draws = next(investigation) if compared else []
        wanted = len(draws) + len(alone)
        progress(stage, 0, wanted)
        await in_parallel(draw_alone, alone, workers)
        pairs = await in_parallel(draw, draws, workers)
        for suite in suites:
            check_measurable(suite)
        stage, done, wanted = "Re-sampling", 0, 0
        while compared:
            draws = investigation.send(pairs)
            wanted += len(draws)
            pairs = await in_parallel(draw, draws, workers)
    except StopIteration as finished:
        found = finished.value

    findings = [found[compared.index(suite)] if suite.paired else NOTHING_FOUND for suite in suites]
    causes = await together(
        find_causes(suite, each.regressed, workers) for suite, each in zip(suites, findings, strict=True)
    )
    return [
        Measured(suite.plan, suite.records, suite.paired, findings[index], causes[index])
        for index, suite in enumerate(suites)
    ]


async def sample_shard(suites: Sequence[SuiteSampler], shard: tuple[int, int], workers: int) -> None:
    """Takes the first look at every Nth case, which is most of a run's calls."""

    async def draw(each: tuple[SuiteSampler, Record]) -> None:
        suite, record = each
        await (suite.draw_pair(record, 0) if record.trial.baseline else suite.draw_alone(record))

    cases = [(suite, record) for suite in suites for record in suite.records]
    await in_parallel(draw, cases[shard[0] - 1 :: shard[1]], workers)


def check_measurable(suite: SuiteSampler) -> None:
    samples = [
        sample
        for record in suite.records
        for side in (record.baseline, record.candidate)
        for sample in side.values()
    ]
    if samples and all(sample.is_rejected for sample in samples):
        model, reason = suite.plan.candidate.setup.model.id, samples[0].remarks[0].reason
        raise Problem(
            f"Nothing in `{suite.plan.name}` was measured: for every case, {reason}. "
            f"Check `params` for `{model}`."
        )
    for name in COSTS:
        is_gated = suite.paired and suite.plan.rules.policy.tolerance_for(name) is not None
        if is_gated and any(getattr(sample, name) is None and not sample.is_rejected for sample in samples):
            advice = "The provider must report token counts and, for `cost`, the model needs a `price`."
            raise Problem(f"`tolerance.{name}` of `{suite.plan.name}` cannot be measured. {advice}")
