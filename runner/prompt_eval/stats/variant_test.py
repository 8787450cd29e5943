"""The test of one lost check under variants: is it broken, or was it lost by the luck of a wording?

A broken check is lost under nearly every variant. Any other pair is a *miss*. Nothing here can confirm a
regression, which only exact pairs do. It can only excuse one.
"""

from collections.abc import Sequence
from math import ceil, log
from typing import NamedTuple

from prompt_eval.stats.types import Pair


class Contrast(NamedTuple):
    """How often a pair is a miss under two explanations, and the odds at which the first is believed."""

    broken: float
    fragile: float
    odds: float

    def log_ratio(self, pairs: int, misses: int) -> float:
        return (pairs - misses) * self.step + misses * log(self.broken / self.fragile)

    @property
    def step(self) -> float:
        return log((1 - self.broken) / (1 - self.fragile))

    def pairs_needed(self, pairs: int, misses: int, luck_odds: float) -> int:
        return max(0, ceil((log(self.odds * luck_odds) - self.log_ratio(pairs, misses)) / self.step))


# Where exact pairs miss too, the model or the judge is noisy, and a few misses are not the variants' doing.
STEADY, NOISY = Contrast(0.02, 0.2, 15), Contrast(0.2, 0.5, 150)
# The case never passes now, and the base fails only now and then. Exact pairs often miss such noise.
ONE_SIDED = Contrast(0.1, 0.35, 500)
# A wording with more luck than this makes such cases too.
LITTLE_LUCK = 4
FIRST_PAIRS = 3
# Under these likelihood ratios a check is excused.
STEADY_FLOOR, NOISY_FLOOR, ONE_SIDED_FLOOR = log(0.1), log(0.7), log(0.22)
# After this many exact pairs without a miss, there is no noise to blame.
QUIET_PAIRS = 10


class Standing(NamedTuple):
    """If it is not excused and wants no varied pair, the check is broken under variants."""

    is_excused: bool = False
    varied: int = 0  # how many fresh pairs of each kind it wants in all
    exact: int = 0


def standing(
    check: int, varied: Sequence[Pair], exact: Sequence[Pair], luck_odds: float, limit: int
) -> Standing:
    """`luck_odds` is the odds that a lost check which has held so far was lost by luck."""
    pairs, misses, is_noisy = len(varied), misses_in(varied, check), bool(misses_in(exact, check))
    if not pairs:
        return Standing(varied=FIRST_PAIRS)
    is_one_sided = (
        luck_odds <= LITTLE_LUCK
        and not any(pair.candidate[check] for pair in (*varied, *exact))
        and ONE_SIDED.log_ratio(pairs, misses) >= ONE_SIDED_FLOOR
    )
    contrasts = [STEADY, *[NOISY] * is_noisy, *[ONE_SIDED] * is_one_sided]
    needed = min(each.pairs_needed(pairs, misses, luck_odds) for each in contrasts)
    # The last pair must decide, so where there is little luck it does at lower odds.
    if not needed or (
        pairs >= limit and (not misses or STEADY.log_ratio(pairs, misses) >= 2 * log(luck_odds))
    ):
        return Standing()
    is_quiet = not (is_noisy or is_one_sided) and len(exact) >= QUIET_PAIRS
    if (
        pairs >= limit
        or NOISY.log_ratio(pairs, misses) < NOISY_FLOOR
        or (is_quiet and STEADY.log_ratio(pairs, misses) < STEADY_FLOOR)
    ):
        return Standing(is_excused=True)
    if not misses:
        return Standing(varied=pairs + needed)
    # Steps grow with the pairs already spent, which keeps rounds few and waste in proportion.
    depth = pairs + min(pairs, max(needed, pairs // 2))
    return Standing(varied=depth, exact=0 if is_noisy or pairs <= FIRST_PAIRS else QUIET_PAIRS)


def misses_in(pairs: Sequence[Pair], check: int) -> int:
    return sum(pair.candidate[check] or not pair.baseline[check] for pair in pairs)
