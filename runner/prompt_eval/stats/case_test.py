"""The test of one case: which of its checks broke, and whether more pairs are worth their price.

Two figures come from the same counts. `evidence` confirms, and is valid whatever the noise is like.
`promise` only steers spending, so it may rest on a guess about the noise.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from math import exp, lgamma
from typing import NamedTuple

from prompt_eval.stats.types import VOID, Checks, Pair, lost_checks

# The ways in which a check may have broken: (weight, baseline's pass chance, candidate's pass chance).
BREAKS = ((0.4, 0.99, 0.01), (0.35, 0.99, 0.5), (0.25, 0.75, 0.01))
# The guess about noise: an unchanged check's pass chance is Beta-distributed with this shape.
NOISE_SHAPE = 0.5
# A check is given up when its promise falls under this. Giving up can never cause a false alarm.
GIVE_UP = 2.2
# A check that was first lost in a later pair is one of many more, so it has to show more.
LATE_FACTOR = 6.0
# Promise above which noise is so unlikely that the pairs still needed are drawn in one round.
LIKELY = 100.0


class PassCounts(NamedTuple):
    """How many pairs were drawn, and how often each side passed."""

    pairs: int = 0
    baseline: int = 0
    candidate: int = 0

    def plus(self, baseline: bool, candidate: bool) -> "PassCounts":
        return PassCounts(self.pairs + 1, self.baseline + baseline, self.candidate + candidate)

    def mirrored(self) -> "PassCounts":
        return PassCounts(self.pairs, self.candidate, self.baseline)

    @property
    def always_lost(self) -> bool:
        return self.baseline == self.pairs and self.candidate == 0


@cache
def evidence(counts: PassCounts) -> float:
    """An e-value against "both sides pass with the same chance", whatever that chance is.

    Each break (p, q) is compared with both sides at m = (p + q) / 2. If both really pass with chance t,
    one pair's ratio has mean (1 + x)(1 - x) <= 1, where x = (p - m)(t - m) / (m (1 - m)).
    """
    return sum(
        weight * _likelihood(counts, p, q) / _likelihood(counts, (p + q) / 2, (p + q) / 2)
        for weight, p, q in BREAKS
    )


@cache
def promise(counts: PassCounts) -> float:
    """How much better a break explains the tally than typical noise does (a Bayes factor)."""
    passes = counts.baseline + counts.candidate
    failures = 2 * counts.pairs - passes
    noise = _beta(NOISE_SHAPE + passes, NOISE_SHAPE + failures) / _beta(NOISE_SHAPE, NOISE_SHAPE)
    return sum(weight * _likelihood(counts, p, q) for weight, p, q in BREAKS) / noise


@cache
def losses_needed(counts: PassCounts, threshold: float) -> int:
    """The fewest further pairs that could lift the evidence to `threshold`."""
    needed = 0
    while evidence(counts) < threshold:
        counts, needed = counts.plus(True, False), needed + 1
    return needed


def _likelihood(counts: PassCounts, p: float, q: float) -> float:
    pairs, baseline, candidate = counts
    return p**baseline * (1 - p) ** (pairs - baseline) * q**candidate * (1 - q) ** (pairs - candidate)


def _beta(a: float, b: float) -> float:
    return exp(lgamma(a) + lgamma(b) - lgamma(a + b))


class CaseTest:
    """Follows every check of a case, not only those that made it a suspect."""

    def __init__(self, first: Pair, thresholds: Mapping[int, float], limit: int, noise: float) -> None:
        """`thresholds` is by check, `limit` is the most fresh pairs, and more `noise` gives up sooner."""
        self._first = first
        self._thresholds = thresholds
        self._room = limit
        self._counts = dict.fromkeys(thresholds, PassCounts())
        lost = lost_checks(first)
        self._floors = {
            check: GIVE_UP * noise * (1 if check in lost else LATE_FACTOR) for check in thresholds
        }
        self.lost = set(lost) & set(thresholds)  # in any pair
        self.confirmed: set[int] = set()
        self.open: Checks = ()  # promising, with pairs left to draw
        self.undecided: Checks = ()  # promising, with none left
        self.promise = 0.0  # of the likeliest open check
        self.pairs_wanted = 0
        self.add((), ())

    def add(self, pairs: Sequence[Pair], varied: Sequence[Pair]) -> None:
        """`varied` are all such pairs so far. They confirm nothing, but may show that a miss was noise."""
        self._varied = [pair for pair in varied if pair != VOID]
        for pair in pairs:
            self.lost.update(check for check in lost_checks(pair) if check in self._thresholds)
            for check, counts in self._counts.items():
                self._counts[check] = counts.plus(pair.baseline[check], pair.candidate[check])
        self.confirmed.update(c for c in self.lost if evidence(self._counts[c]) >= self._thresholds[c])
        promising = tuple(filter(self._is_promising, sorted(self.lost - self.confirmed)))
        self._room -= len(pairs)
        self.open, self.undecided = (promising, ()) if self._room else ((), promising)
        self.promise = max((promise(self._with_first_look(check)) for check in self.open), default=0.0)
        self.pairs_wanted = min(self._room, max(map(self._next_step, self.open), default=0))

    def pairs_to_confirm(self, check: int) -> int:
        return losses_needed(self._counts[check], self._thresholds[check])

    def _is_promising(self, check: int) -> bool:
        return self._with_first_look(check).always_lost or self._promise(check) >= self._floors[check]

    def _promise(self, check: int) -> float:
        exact = pooled = self._with_first_look(check)
        for pair in self._varied:
            pooled = pooled.plus(pair.baseline[check], pair.candidate[check])
        return max(promise(exact), promise(pooled))

    def _next_step(self, check: int) -> int:
        """Steps grow with the pairs already spent, which keeps rounds few and waste in proportion."""
        fresh, seen = self._counts[check], self._with_first_look(check)
        needed = losses_needed(fresh, self._thresholds[check])
        if seen.always_lost:
            return needed if promise(seen) >= LIKELY else min(needed, seen.pairs)
        return max(1 + fresh.pairs // 2, needed if self._promise(check) >= LIKELY else 1)

    def _with_first_look(self, check: int) -> PassCounts:
        return self._counts[check].plus(self._first.baseline[check], self._first.candidate[check])
