"""What an investigation is given, what it asks for, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Subject:
    """One case, as the statistics see it."""

    # For each check, the names of the allowances that its regression counts against.
    checks: tuple[frozenset[str], ...]
    critical: bool = False


@dataclass(frozen=True, slots=True)
class Watch:
    """A measure whose mean over the suite may not worsen by more than `tolerance`."""

    name: str
    tolerance: float
    # False: values lie in [0, 1], higher is better, and the tolerance is a difference of means.
    # True: values are amounts (tokens, seconds), lower is better, and the tolerance is a share of the
    # baseline's mean.
    is_cost: bool = False


@dataclass(frozen=True, slots=True)
class Inquiry:
    """One suite that has both a baseline and a candidate."""

    subjects: Sequence[Subject]
    # How many regressed cases each allowance tolerates. Once it is exceeded, that question is settled.
    allowances: Mapping[str, int]
    watches: Sequence[Watch]
    # False: one sample a side, and what it shows is taken at face value.
    resample: bool = True
    # The most pairs that one case can supply after its first; None when there is no such limit.
    max_fresh_pairs: int | None = None


class Draw(NamedTuple):
    """A request for one pair of samples. The same draw always gives the same pair.

    Index 0 is the first look, whose baseline may come from an older run. Every later index is drawn on
    both sides at the same time, and judged afresh.
    """

    suite: int
    case: int
    nth: int


class Pair(NamedTuple):
    """One sample of one case on each side."""

    baseline: tuple[bool, ...]  # which checks passed
    candidate: tuple[bool, ...]
    # (baseline, candidate) by the name of a watch. A case lacks the measures that do not apply to it.
    measures: Mapping[str, tuple[float, float]]


@dataclass(frozen=True, slots=True)
class Drop:
    """A watched measure that looked worse than its tolerance allows."""

    name: str
    baseline: float  # means, over the samples that decided
    candidate: float
    confirmed: bool  # False: the budget ended with the question open


@dataclass(frozen=True, slots=True)
class Findings:
    """What is known of one suite. Each mapping leads from a case's position to positions of its checks."""

    regressed: Mapping[int, tuple[int, ...]]  # confirmed
    unconfirmed: Mapping[int, tuple[int, ...]]  # lost at some point, re-sampled, and not confirmed
    not_resampled: Mapping[int, tuple[int, ...]]  # lost, but the verdict was already sure
    fixed: Mapping[int, tuple[int, ...]]  # gained, and confirmed
    gained: Mapping[int, tuple[int, ...]]  # gained at first look, and not confirmed or not re-sampled
    drops: tuple[Drop, ...]
    # For each case, the indices of the pairs that were drawn for the whole set rather than for having
    # flipped. Every case has the same number of them. Only these may enter a reported rate.
    unbiased: Sequence[tuple[int, ...]]
    # The part of `unconfirmed` that still looked broken when its supply of pairs ran out.
    undecided: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    # Measures that were past their tolerance at first look, and were left because the verdict was sure.
    not_followed: tuple[Drop, ...] = ()
