"""Puts a comparison in the terms of the statistics: which checks passed, and the value of each metric."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

from prompt_eval.change.types import PairedCase
from prompt_eval.checks.types import DIMENSIONS
from prompt_eval.compare.rates import pass_rates
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.types import ANSWERS, CaseSamples, Limits, SamplePair
from prompt_eval.core.results import Sample
from prompt_eval.stats.types import (
    EXACT,
    VOID,
    CaseShape,
    Checks,
    CheckShape,
    Draw,
    Evidence,
    Experiment,
    Metric,
    Pair,
)
from prompt_eval.suites.policy import COSTS

POINTS = {"baseline": (1.0, 0.0), "candidate": (0.0, 1.0), "tie": (0.5, 0.5)}
FIRST_TRY = CheckShape(frozenset({ANSWERS}), is_exact=True)


def experiment_of(suite: SuiteSamples, cases: Sequence[CaseSamples], is_judge_trusted: bool) -> Experiment:
    rules, limits, baseline = suite.comparison.rules, suite.limits, suite.comparison.baseline
    present = {check.dimension for case in cases for check in case.paired.checks} | set(COSTS)
    if rules.judge and is_judge_trusted:
        present |= {"score", "pairwise"}
    if any("candidate" in case.first.unanswered_at_first for case in cases):
        present.add(ANSWERS)
    metrics = [
        Metric(name, tolerance, name in COSTS, name in limits.exact_metrics)
        for name, tolerance in limits.tolerances.items()
        if name in present
    ]
    return Experiment(
        [_shape_of(case, limits) for case in cases],
        limits.room,
        metrics,
        limits.tolerances["default"],
        limits.resample,
        limits.blocks_fragile,
        baseline.supply - 1 if baseline and baseline.supply else None,
        suite.comparison.is_partial,
    )


def _shape_of(case: CaseSamples, limits: Limits) -> CaseShape:
    shape = limits.shape_of(case.paired)
    if "candidate" in case.first.unanswered:  # no wording excuses that
        return replace(shape, checks=tuple(replace(each, is_exact=True) for each in shape.checks))
    return replace(shape, checks=(*shape.checks, FIRST_TRY)) if _counts_tries(case, limits) else shape


def _counts_tries(case: CaseSamples, limits: Limits) -> bool:
    """Whether the case has one more check: an answer at the first try. Asking again would hide its loss."""
    first = case.first
    is_suspect = case.paired.critical or first.unanswered_at_first.keys() == {"candidate"}
    return is_suspect and ANSWERS in limits.tolerances and not first.unanswered


def without_answers(evidence: Evidence, cases: Sequence[CaseSamples]) -> tuple[Evidence, list[CaseSamples]]:
    """The evidence on the cases' own checks, and the cases that regressed on the one that is added here."""

    def own(found: Mapping[int, Checks]) -> dict[int, Checks]:
        kept = {at: [each for each in found[at] if each < len(cases[at].paired.checks)] for at in found}
        return {at: tuple(checks) for at, checks in kept.items() if checks}

    retried = [
        cases[at] for at, checks in evidence.regressed.items() if len(cases[at].paired.checks) in checks
    ]
    lists = ("regressed", "fixed", "unconfirmed", "not_resampled")
    changed: dict[str, Any] = {name: own(getattr(evidence, name)) for name in lists}
    return replace(evidence, **changed), retried


def pair_of(case: CaseSamples, draw: Draw, limits: Limits, metrics: Sequence[Metric]) -> Pair:
    paired, drawn = (
        case.paired,
        case.pairs[draw.nth] if draw.kind == EXACT else case.varied.get((draw.kind, draw.nth)),
    )
    if drawn is None:
        return VOID
    assert drawn.baseline is not None
    dimensions = tuple(
        check.dimension if paired.is_in_means and not paired.is_edited(index) else None
        for index, check in enumerate(paired.checks)
    )
    pair = _pair(dimensions, case.counted(drawn.baseline), case.counted(drawn.candidate))
    for name in (each.name for each in metrics if each.name not in DIMENSIONS):
        baseline, candidate = _values(name, paired, drawn, limits)
        if (
            baseline is not None
            and candidate is not None
            and paired.is_in_means
            and not case.first.unanswered
        ):
            pair = pair._replace(measures={**pair.measures, name: (baseline, candidate)})
    # A recheck is drawn only after a failure, so it may raise a suspicion, but would bias a mean.
    if drawn.recheck:
        pair = pair._replace(baseline=tuple(map(any, zip(pair.baseline, drawn.recheck.passed, strict=True))))
    if _counts_tries(case, limits):
        missed = drawn.unanswered_at_first
        pair = Pair(
            (*pair.baseline, "baseline" not in missed),
            (*pair.candidate, "candidate" not in missed),
            pair.measures,
        )
    return pair


@cache  # most cases have the same checks and the same results, so they share one object
def _pair(dimensions: tuple[str | None, ...], *passed: tuple[bool, ...]) -> Pair:
    baseline, candidate = (pass_rates(dimensions, (each,)) for each in passed)
    return Pair(passed[0], passed[1], {name: (baseline[name], candidate[name]) for name in baseline})


def _values(
    name: str, paired: PairedCase, drawn: SamplePair, limits: Limits
) -> tuple[float | None, float | None]:
    assert drawn.baseline is not None
    if name in COSTS:
        return getattr(drawn.baseline, name), getattr(drawn.candidate, name)
    if name == "score":
        return _scaled_score(drawn.baseline, paired), _scaled_score(drawn.candidate, paired)
    if name == ANSWERS:
        missed = drawn.unanswered_at_first
        return float("baseline" not in missed), float("candidate" not in missed)
    return (
        POINTS[drawn.preference.winner]
        if drawn.preference and limits.is_judged_pairwise(paired)
        else (None, None)
    )


def _scaled_score(sample: Sample, paired: PairedCase) -> float | None:
    scores = [
        each.score
        for each in sample.remarks
        if each.score and not paired.is_edited(each.check) and not paired.checks[each.check].negated
    ]
    return (fmean(scores) - 1) / 4 if scores else None
