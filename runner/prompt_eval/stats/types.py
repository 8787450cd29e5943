"""What the statistics are given, what they ask for, and what they find.

A *pair* is one sample of a case on each side. It is *exact* if both sides send what production would,
*varied* if both get the same harmless extra line, and *spaced* if both get only some extra spaces.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from prompt_eval.core.results import Drop, Overall

MAX_EXACT_PAIRS, MAX_VARIED_PAIRS = 40, 60
# The gate's rule. Given what each regressed case counts against, it says how many more each of its
# allowances has room for. Below zero, that question is settled.
Room = Callable[[Iterable[Set[str]]], Mapping[str, int]]
Checks = tuple[int, ...]
Kind = Literal["exact", "varied", "spaced"]
EXACT: Kind = "exact"
VARIED: Kind = "varied"
SPACED: Kind = "spaced"
# By case and kind, how many more pairs to draw now.
Wanted = dict[tuple[int, Kind], int]


@dataclass(frozen=True, slots=True)
class CheckShape:
    against: frozenset[str]  # the allowances that its regression counts against
    dimension: str = ""
    is_exact: bool = False  # judged on the exact prompts alone


@dataclass(frozen=True, slots=True)
class CaseShape:
    """One case, as the statistics see it."""

    checks: tuple[CheckShape, ...]
    critical: bool = False
    category: str = ""


@dataclass(frozen=True, slots=True)
class Metric:
    """A measure whose mean over the suite may not worsen by more than `tolerance`."""

    name: str
    tolerance: float
    # False: values lie in [0, 1], higher is better, and the tolerance is a difference of means.
    # True: values are amounts (tokens, seconds), lower is better, and the tolerance is a share of the
    # baseline's mean.
    is_cost: bool = False
    is_exact: bool = False


@dataclass(frozen=True, slots=True)
class Experiment:
    """One suite that has both a baseline and a candidate."""

    shapes: Sequence[CaseShape]
    room: Room
    metrics: Sequence[Metric]
    tolerance: float  # for the pass rate of the suite, or of a part of it
    resample: bool = True  # False: one sample a side, and what it shows is taken at face value
    blocks_fragile: bool = False
    # Set if the baseline is a recording: how many samples it has of a case after the first. It has no
    # variants, so in a varied pair it repeats the first.
    recorded: int | None = None
    is_partial: bool = False  # these are chosen cases, and the rest of the suite is not at hand


class Draw(NamedTuple):
    """A request for one pair. The same draw always gives the same pair.

    Number 0 is the first look, whose baseline may come from an older run. Every later pair is drawn on both
    sides at the same time, and judged afresh. Each kind has numbers of its own, from 1.
    """

    suite: int
    case: int
    nth: int
    kind: Kind = EXACT
    is_optional: bool = False  # it only confirms a fix, and no verdict rests on it


class Pair(NamedTuple):
    baseline: tuple[bool, ...]  # which checks passed
    candidate: tuple[bool, ...]
    # (baseline, candidate) by the name of a metric. A case lacks those that do not apply to it.
    measures: Mapping[str, tuple[float, float]]


# A varied pair that got no usable answer.
VOID = Pair((), (), {})


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of one suite. Each mapping leads from a case's position to positions of its checks."""

    regressed: Mapping[int, Checks]
    fixed: Mapping[int, Checks]
    drops: tuple[Drop, ...]
    overall: Overall
    # How many exact pairs every case got for being in the set, and not for having flipped. Only those enter
    # a rate.
    passes: int = 1
    fragile: Mapping[int, Checks] = field(default_factory=dict)  # lost, and excused by its variants
    unconfirmed: Mapping[int, Checks] = field(default_factory=dict)  # lost, and not so on further exact pairs
    undecided: Sequence[int] = ()  # those of them that still looked broken when the pairs ran out
    not_resampled: Mapping[int, Checks] = field(default_factory=dict)  # lost, but the verdict was sure
    # Metrics that were past their tolerance at first look, and were left because the verdict was sure.
    not_followed: tuple[Drop, ...] = ()
    # Why variants excused no case of the suite, or of a dimension or category, if so.
    is_variation_unfair: bool = False
    unvaried: Sequence[int] = ()  # regressed cases that got no answer under a variant
    fallen: Sequence[str] = ()  # empty text stands for the whole suite
    gains_left: int = 0  # cases that were gained, and not confirmed for want of budget
    has_collapsed: bool = False  # what passed on both sides at first now fails on both


class Pairs:
    """Keeps the first look apart from the fresh pairs, because only those may confirm anything."""

    def __init__(self, experiment: Experiment, first: Sequence[Pair]) -> None:
        self.first = first
        self._fresh: dict[Kind, dict[int, list[Pair]]] = {EXACT: {}, VARIED: {}, SPACED: {}}
        recorded = MAX_EXACT_PAIRS if experiment.recorded is None else experiment.recorded
        self.limit = {
            EXACT: min(recorded, MAX_EXACT_PAIRS),
            VARIED: MAX_VARIED_PAIRS,
            SPACED: MAX_VARIED_PAIRS,
        }
        flipped = [(case, pair) for case, pair in enumerate(first) if pair.baseline != pair.candidate]
        # By case, the checks that flipped at the first look.
        self.lost = {case: checks for case, pair in flipped if (checks := lost_checks(pair))}
        self.gained = {case: checks for case, pair in flipped if (checks := lost_checks(mirrored(pair)))}

    def add(self, case: int, kind: Kind, pair: Pair) -> None:
        self._fresh[kind].setdefault(case, []).append(pair)

    def fresh(self, case: int, kind: Kind) -> Sequence[Pair]:
        return self._fresh[kind].get(case, ())

    def sampled(self, kind: Kind) -> Mapping[int, Sequence[Pair]]:
        return self._fresh[kind]

    def passes(self, kind: Kind) -> int:
        """How many fresh pairs every case has: the number of whole passes over the set."""
        fresh = self._fresh[kind]
        return min(map(len, fresh.values()), default=0) if len(fresh) == len(self.first) else 0

    def up_to(self, depth: int, cases: Iterable[int], kind: Kind) -> Wanted:
        """What it takes for these cases to have that many fresh pairs, or as many as they can."""
        depth = min(depth, self.limit[kind])
        missing = ((case, depth - len(self.fresh(case, kind))) for case in cases)
        return {(case, kind): count for case, count in missing if count > 0}


def joined(*requests: Wanted) -> Wanted:
    wanted: Wanted = {}
    for request in requests:
        wanted |= {key: count for key, count in request.items() if count > wanted.get(key, 0)}
    return wanted


def spread(case: int) -> float:
    """An order in which the first few cases lie evenly over the file, and so over its categories."""
    return case * 0.6180339887 % 1


def lost_checks(pair: Pair) -> Checks:
    sides = zip(pair.baseline, pair.candidate, strict=True)
    return tuple(check for check, (baseline, candidate) in enumerate(sides) if baseline and not candidate)


def mirrored(pair: Pair) -> Pair:
    """The pair's checks with the sides swapped, so that a gain reads as a loss."""
    return Pair(pair.candidate, pair.baseline, {})
