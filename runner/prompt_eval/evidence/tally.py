"""What the passes and failures of one check say.

Two figures come from the same counts. `evidence` confirms, and is valid whatever the noise is like.
`promise` only steers spending, so it may rest on a guess about the noise.
"""

from functools import cache
from math import exp, lgamma
from typing import NamedTuple

# The ways in which a check may have broken: (weight, baseline's pass chance, candidate's pass chance).
BREAKS = ((0.4, 0.99, 0.01), (0.35, 0.99, 0.5), (0.25, 0.75, 0.01))
# The guess about noise: an unchanged check's pass chance is Beta-distributed with this shape.
NOISE_SHAPE = 0.5


class Tally(NamedTuple):
    """How many pairs were drawn, and how often each side passed."""

    pairs: int = 0
    baseline: int = 0
    candidate: int = 0

    def plus(self, baseline: bool, candidate: bool) -> "Tally":
        return Tally(self.pairs + 1, self.baseline + baseline, self.candidate + candidate)

    def mirrored(self) -> "Tally":
        return Tally(self.pairs, self.candidate, self.baseline)

    @property
    def always_lost(self) -> bool:
        return self.baseline == self.pairs and self.candidate == 0


@cache
def evidence(tally: Tally) -> float:
    """An e-value against "both sides pass with the same chance", whatever that chance is.

    Each break (p, q) is compared with both sides at m = (p + q) / 2. If both really pass with chance t,
    one pair's ratio has mean (1 + x)(1 - x) <= 1, where x = (p - m)(t - m) / (m (1 - m)).
    """
    return sum(
        weight * _likelihood(tally, p, q) / _likelihood(tally, (p + q) / 2, (p + q) / 2)
        for weight, p, q in BREAKS
    )


@cache
def promise(tally: Tally) -> float:
    """How much better a break explains the tally than typical noise does (a Bayes factor)."""
    passes = tally.baseline + tally.candidate
    failures = 2 * tally.pairs - passes
    noise = _beta(NOISE_SHAPE + passes, NOISE_SHAPE + failures) / _beta(NOISE_SHAPE, NOISE_SHAPE)
    return sum(weight * _likelihood(tally, p, q) for weight, p, q in BREAKS) / noise


@cache
def losses_needed(tally: Tally, bar: float) -> int:
    """The fewest further pairs that could lift the evidence to `bar`."""
    needed = 0
    while evidence(tally) < bar:
        tally, needed = tally.plus(True, False), needed + 1
    return needed


def _likelihood(tally: Tally, p: float, q: float) -> float:
    pairs, baseline, candidate = tally
    return p**baseline * (1 - p) ** (pairs - baseline) * q**candidate * (1 - q) ** (pairs - candidate)


def _beta(a: float, b: float) -> float:
    return exp(lgamma(a) + lgamma(b) - lgamma(a + b))
