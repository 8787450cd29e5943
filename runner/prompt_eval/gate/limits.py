"""What the policy allows. Sampling asks this when it may stop, and the rules ask it for the verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import cache, partial

from prompt_eval.change.types import Comparison, PairedCase
from prompt_eval.compare.types import ANSWERS, Limits
from prompt_eval.stats.types import CaseShape, CheckShape
from prompt_eval.suites.policy import COSTS, MEASURES, Policy

DEFAULT_TOLERANCE = {"format": 0.0, "default": 0.03}
# These gate only when they are given a tolerance of their own.
OPTIONAL_MEASURES = ("pairwise", *COSTS)
# These are judged on the exact prompts alone.
EXACT_METRICS = frozenset({"format", ANSWERS, *COSTS})


def limits_of(comparison: Comparison) -> Limits:
    policy = comparison.rules.policy
    # The cases that the change adds are left out, or adding some would raise a share's allowance.
    gating = [each for each in comparison.cases if not each.case.quarantine]
    known = [each for each in gating if each.baseline and each.is_on_base] or gating
    with_format = sum(any(check.dimension == "format" for check in each.checks) for each in known)
    tolerances = {
        name: each for name in (*MEASURES, "default") if (each := tolerance_of(policy, name)) is not None
    }
    most = policy.max_regressions
    allowed = {
        "critical": 0,
        "format": _cases_in(tolerances["format"], with_format),
        "regressions": most if isinstance(most, int) else _cases_in(most, len(known)),
        "edited": 0,
        ANSWERS: 0,
    }
    judges_all = "pairwise" in tolerances
    if comparison.rules.pairwise and any(each.is_bare for each in comparison.cases):
        tolerances.setdefault("pairwise", tolerances["default"])
    if not comparison.is_live:  # another day's latency or prices prove nothing
        tolerances = {name: each for name, each in tolerances.items() if name not in ("latency", "cost")}
    elif policy.resample:  # asking again would hide a change that gets many of its replies cut off
        tolerances[ANSWERS] = tolerances["default"]
    if comparison.is_partial:  # a mean over chosen cases says nothing
        tolerances = {"default": tolerances["default"]}
    return Limits(
        room=partial(room_left, allowed),
        shape_of=_partial_shape_of if comparison.is_partial else _shape_of,
        tolerances=tolerances,
        is_judged_pairwise=lambda paired: judges_all or paired.is_bare,
        trusts_judge=None if policy.min_kappa is None else partial(reaches, policy.min_kappa),
        resample=policy.resample,
        blocks_fragile=policy.fragile == "review",
        exact_metrics=EXACT_METRICS,
    )


def room_left(allowed: Mapping[str, int], regressions: Iterable[Set[str]]) -> dict[str, int]:
    used = Counter(name for counts_against in regressions for name in counts_against)
    return {name: most - used[name] for name, most in allowed.items()}


def tolerance_of(policy: Policy, measure: str) -> float | None:
    tolerances = DEFAULT_TOLERANCE | policy.tolerance
    return tolerances.get(measure, None if measure in OPTIONAL_MEASURES else tolerances["default"])


def reaches(lowest: float, value: float) -> bool:
    return value >= lowest - 1e-9


def _cases_in(share: float, cases: int) -> int:
    return math.floor(round(share * cases, 9))


def _partial_shape_of(paired: PairedCase) -> CaseShape:
    """A critical case that passes gets no further samples. A whole run takes those."""
    return replace(_shape_of(paired), critical=False)


def _shape_of(paired: PairedCase) -> CaseShape:
    checks = enumerate(paired.checks)
    dimensions = tuple("" if paired.is_edited(index) else each.dimension for index, each in checks)
    return _shape(dimensions, paired.critical, paired.case.category)


@cache  # most cases share one
def _shape(dimensions: tuple[str, ...], critical: bool, category: str) -> CaseShape:
    """An edited check has no dimension here."""

    def shape(dimension: str) -> CheckShape:
        against = {"regressions", *["critical"] * critical, *["format"] * (dimension == "format")}
        # Variants excuse only an ordinary regression.
        return CheckShape(
            frozenset(against if dimension else {"edited"}), dimension, not dimension or len(against) > 1
        )

    return CaseShape(tuple(map(shape, dimensions)), critical, category)
