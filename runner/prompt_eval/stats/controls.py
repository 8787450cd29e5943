"""Cases that passed on both sides, sampled again to tell a variant that hurts from a case that wavers."""

from collections.abc import Collection, Iterator
from heapq import nsmallest
from math import ceil

from prompt_eval.stats.types import EXACT, VARIED, VOID, Experiment, Kind, Pair, Pairs, Wanted, joined, spread

# A few pairs clear most variants. One failure among them calls for many, with exact pairs to compare with.
FEW, MANY = 6, 24
UNFAIR_FAILURES = 5  # of MANY, beyond those on the exact prompts
COLLAPSED_SHARE = 0.75


class Controls:
    def __init__(self, experiment: Experiment, drawn: Pairs) -> None:
        self._shapes = experiment.shapes
        self._is_partial = experiment.is_partial
        self._drawn = drawn
        self._cases: list[int] | None = None
        self._kind: Kind = EXACT
        self.is_unfair = False
        self.has_collapsed = False

    def start(self, suspects: Collection[int], kind: Kind) -> None:
        """For suspects whose baseline has begun to fail. The cases that are most like them are taken."""
        if self._cases is None:
            shapes, alike = self._shapes, {self._shapes[case] for case in suspects}
            firsts = enumerate(self._drawn.first)
            held = (case for case, pair in firsts if all(pair.baseline + pair.candidate))
            self._cases = nsmallest(MANY, held, key=lambda case: (shapes[case] not in alike, spread(case)))
        self._kind = VARIED if VARIED in (kind, self._kind) else EXACT
        # Nothing can vouch for the variants.
        self.is_unfair |= kind == VARIED and not self._cases and not self._is_partial

    def wanted(self) -> Wanted:
        if not self._cases:
            return {}
        if wanted := self._missing(FEW, self._kind):
            return wanted
        failures = sum(map(_fails, self._pairs(FEW, self._kind)))
        if failures < (1 if self._kind == VARIED else FEW / 2):
            return {}
        if wanted := joined(self._missing(MANY, self._kind), self._missing(MANY, EXACT)):
            return wanted
        exact, own = list(self._pairs(MANY, EXACT)), list(self._pairs(MANY, self._kind))
        self.is_unfair = sum(map(_fails, own)) - sum(map(_fails, exact)) >= UNFAIR_FAILURES
        fallen = sum(not all(pair.baseline) and not all(pair.candidate) for pair in exact)
        self.has_collapsed = fallen >= COLLAPSED_SHARE * MANY
        return {}

    def _depths(self, pairs: int) -> dict[int, int]:
        """Where there are few such cases, each is sampled several times."""
        assert self._cases
        return dict.fromkeys(self._cases[:pairs], ceil(pairs / len(self._cases)))

    def _missing(self, pairs: int, kind: Kind) -> Wanted:
        depths = self._depths(pairs).items()
        return joined(*(self._drawn.up_to(depth, [case], kind) for case, depth in depths))

    def _pairs(self, pairs: int, kind: Kind) -> Iterator[Pair]:
        for case, depth in self._depths(pairs).items():
            yield from self._drawn.fresh(case, kind)[:depth]


def _fails(pair: Pair) -> bool:
    return pair == VOID or not all(pair.baseline)
