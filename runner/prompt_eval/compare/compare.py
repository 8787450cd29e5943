"""Compares two targets on their cases: the statistics say which pairs they need, and those are drawn."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from prompt_eval.change.types import Comparison
from prompt_eval.compare.calibration.vetting import labels_of, vet_judge
from prompt_eval.compare.causes import find_causes
from prompt_eval.compare.metrics import experiment_of, pair_of, without_answers
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.summary import summarise
from prompt_eval.compare.types import ANSWERS, CaseSamples, Limits, Outcome
from prompt_eval.compare.unanswered import check_not_canned, draw_answered, settle_unanswered
from prompt_eval.core.concurrency import in_parallel, together
from prompt_eval.core.errors import BadInput, BudgetSpent, ModelUnusable, Problem
from prompt_eval.core.media import KNOWN, PDF, media_in
from prompt_eval.core.options import Progress
from prompt_eval.core.text import count
from prompt_eval.models.routes import protocol_of
from prompt_eval.models.sampler import Sampler
from prompt_eval.models.support import objection
from prompt_eval.stats.schedule import schedule
from prompt_eval.stats.types import EXACT, Draw, Evidence, Kind, Pair
from prompt_eval.suites.policy import COSTS
from prompt_eval.targets.target import APP_MODEL

ANTHROPIC_IMAGE_BYTES = 10 * 2**20 * 3 // 4  # its limit is on the base64
# The pair's number and kind.
ToDraw = tuple[SuiteSamples, CaseSamples, int, Kind]


async def compare(
    comparisons: Sequence[tuple[Comparison, Limits]],
    sampler: Sampler,
    progress: Progress,
    shard: tuple[int, int] | None = None,
) -> list[Outcome]:
    """They are taken together, since they share one chance of a false alarm. A shard only samples."""
    check_requests([each for each, _ in comparisons], sampler.env)
    sampler.prepare(setup for comparison, _ in comparisons for setup in comparison.setups)
    suites = [SuiteSamples(*each, sampler) for each in comparisons]
    cases = [(suite, case, 0, EXACT) for suite in suites for case in suite.cases]
    if shard:
        await _draw_all(cases[shard[0] - 1 :: shard[1]], sampler, progress, "Sampling")
        return []
    labels = [labels_of(each) if limits.trusts_judge else None for each, limits in comparisons]
    vetted = [await vet_judge(suite, own, progress) for suite, own in zip(suites, labels, strict=True)]

    await _draw_all(cases, sampler, progress, "Sampling")
    for suite, (is_trusted, _) in zip(suites, vetted, strict=True):
        await settle_unanswered(suite)
        _check_measurable(suite)
        for case in suite.cases:
            samples = filter(None, (case.first.baseline, case.first.candidate))
            if not is_trusted or any(each.unanswered and each.unanswered.of == "judge" for each in samples):
                case.distrust_judge()  # its other checks still gate
    repeats = [
        (suite, case, nth, EXACT)
        for suite in suites
        for nth in range(1, suite.comparison.samples)
        for case in suite.cases
        if not case.unmeasured
    ]
    await _draw_all(repeats, sampler, progress, "Recording")

    gating = [[case for case in suite.cases if not case.paired.case.quarantine] for suite in suites]
    comparable = [[case for case in cases if case.is_comparable] for cases in gating]
    found = await _gather_evidence(suites, comparable, [is_trusted for is_trusted, _ in vetted], progress)
    outcomes = [await _outcome(*each) for each in zip(suites, gating, comparable, found, vetted, strict=True)]
    # Last, so that the verdict has had all the budget that it needs.
    return await together(
        _with_blame(*each, progress) for each in zip(outcomes, suites, comparable, found, strict=True)
    )


async def _with_blame(
    outcome: Outcome,
    suite: SuiteSamples,
    cases: Sequence[CaseSamples],
    evidence: Evidence,
    progress: Progress,
) -> Outcome:
    comparison, result = outcome.comparison, outcome.result
    left = {each.id for each in result.regressions if each.cause != "prompt"} | {
        each.id for each in result.corrected
    }
    wanted = {each.id for each in result.regressions} - left
    if not (wanted and comparison.changed_files):
        return outcome
    from prompt_eval.compare.blame.search import Search

    regressed, fixed = (
        [
            (cases[at], checks)
            for at, checks in found.items()
            if cases[at].paired.id in names and max(checks) < len(cases[at].paired.checks)
        ]
        for found, names in (
            (evidence.regressed, wanted),
            (evidence.fixed, {each.id for each in result.fixed}),
        )
    )
    progress("Looking for the line at fault", 0, 1)
    try:
        blames, searched = await Search(
            suite, not (evidence.is_variation_unfair or evidence.unvaried)
        ).blames(regressed, fixed)
    except Problem:
        note = "The search for the line at fault was given up: the budget is spent, or the provider failed."
        return outcome._replace(result=replace(result, notes=[*result.notes, note]))
    lines = {name: blame.lines for blame in blames for name in blame.mends}
    regressions = [replace(each, blame=lines.get(each.id, ())) for each in result.regressions]
    return outcome._replace(
        result=replace(result, blames=blames, blame_searched=searched, regressions=regressions)
    )


async def _outcome(
    suite: SuiteSamples,
    gating: Sequence[CaseSamples],
    comparable: Sequence[CaseSamples],
    evidence: Evidence,
    vetted: tuple[bool, Sequence[str]],
) -> Outcome:
    evidence, retried = without_answers(evidence, comparable)
    if (
        evidence.has_collapsed
        or retried
        or any(each.name == ANSWERS and each.confirmed for each in evidence.drops)
    ):
        suite.sampler.cache.forget_this_run()  # the next run would pass on those replies
    if evidence.has_collapsed:
        raise Problem(
            f"`{suite.comparison.name}` was not measured: cases that had just passed on both sides now "
            "fail on both. If the provider is at fault, run again later."
        )
    for case in (comparable[position] for position in evidence.unconfirmed):
        case.is_loss_unproven = "candidate" in case.first.unanswered
    is_trusted, notes = vetted
    causes = await find_causes(suite, comparable, evidence.regressed)
    result = summarise(suite, comparable, evidence, causes, notes)
    left = [drop.name for drop in evidence.not_followed]
    return Outcome(suite.comparison, suite.limits, gating, result, is_trusted, retried, left)


def check_requests(comparisons: Sequence[Comparison], env: Mapping[str, str]) -> None:
    """The baseline is left out: the change may be the very one that mends it."""
    for each in comparisons:
        if each.cases and (why := objection(each.cases[0].candidate.applied_to(each.candidate.setup), env)):
            raise Problem(f"The suite `{each.name}` cannot run. {why}")
        if each.candidate.setup.model != APP_MODEL:
            _check_media(each, protocol_of(each.candidate.setup.model, env))
        if (judge := each.rules.judge) and (why := objection(judge.setup, env)):
            raise ModelUnusable(judge.setup.model, f"The judge of `{each.name}` cannot run. {why}")


def _check_media(comparison: Comparison, protocol: str) -> None:
    for paired in comparison.cases if KNOWN else ():
        for media in media_in(
            [*(each.content for each in paired.candidate.messages), *paired.candidate.followups]
        ):
            if protocol == "local":
                raise BadInput(
                    paired.case.place, "an embedded model reads only text. Serve one that reads files."
                )
            if protocol == "messages" and media.type != PDF and media.size > ANTHROPIC_IMAGE_BYTES:
                raise BadInput(
                    paired.case.place, f"`{media.name}` is over the 7.5 MiB that Anthropic takes. Shrink it."
                )


async def _gather_evidence(
    suites: Sequence[SuiteSamples],
    cases: Sequence[Sequence[CaseSamples]],
    trusted: Sequence[bool],
    progress: Progress,
) -> list[Evidence]:
    experiments = [experiment_of(*each) for each in zip(suites, cases, trusted, strict=True)]

    def result(draw: Draw) -> Pair:
        limits, metrics = suites[draw.suite].limits, experiments[draw.suite].metrics
        return pair_of(cases[draw.suite][draw.case], draw, limits, metrics)

    async def draw_round(draws: Sequence[Draw], number: int) -> None:
        wanted = [(suites[each.suite], cases[each.suite][each.case], each.nth, each.kind) for each in draws]
        size = count(len({(each.suite, each.case) for each in draws}), "case")
        await _draw_all(wanted, suites[0].sampler, progress, f"Re-sampling {size}, round {number}")
        for suite in suites:
            check_not_canned(suite, [each[1:] for each in wanted if each[0] is suite])

    rounds, numbers = schedule(experiments), itertools.count(1)
    try:
        draws = rounds.send(list(map(result, next(rounds))))  # the first look is drawn already
        while True:
            number, needed = next(numbers), [each for each in draws if not each.is_optional]
            try:
                await draw_round([*needed, *(each for each in draws if each.is_optional)], number)
                draws = rounds.send(list(map(result, draws)))
            except BudgetSpent:
                if needed == draws:
                    raise
                await draw_round(needed, number)  # from the cache, or it raises again
                draws = rounds.send([None if each.is_optional else result(each) for each in draws])
    except StopIteration as finished:
        evidence: list[Evidence] = finished.value
        return evidence


async def _draw_all(wanted: Sequence[ToDraw], sampler: Sampler, progress: Progress, stage: str) -> None:
    done = itertools.count(1)

    async def draw(each: ToDraw) -> None:
        suite, case, nth, kind = each
        await (draw_answered(suite, case, nth, kind) if nth else suite.draw(case, 0))
        progress(stage, next(done), len(wanted))

    if wanted:
        progress(stage, 0, len(wanted))
        await in_parallel(draw, wanted, sampler.concurrency)


def _check_measurable(suite: SuiteSamples) -> None:
    name, judge, firsts = (
        suite.comparison.name,
        suite.comparison.rules.judge,
        [each.first for each in suite.cases],
    )
    samples = [sample for each in firsts for sample in (each.baseline, each.candidate) if sample]
    crashed = [each for each in firsts if each.candidate.crash and (each.baseline or each.candidate).crash]
    if len(crashed) > len(firsts) / 2:  # as when its database is down
        failed = f"{len(crashed)} of {count(len(firsts), 'case')}: {crashed[-1].candidate.crash}"
        raise Problem(f"`{name}` was not measured, as the application fails on {failed}")
    # The change may be the very one that replaces or mends such a judge.
    if judge and all("judge" in each.unanswered for each in firsts):
        raise ModelUnusable(
            judge.setup.model, f"Nothing in `{name}` was judged: {firsts[0].unanswered['judge']}."
        )
    for cost in suite.limits.tolerances.keys() & COSTS if suite.comparison.baseline else ():
        if any(getattr(sample, cost) is None and not sample.is_rejected for sample in samples):
            advice = "The provider must report token counts and, for `cost`, the model needs a `price`."
            raise Problem(f"`tolerance.{cost}` of `{name}` cannot be measured. {advice}")
