"""The evidence that a measure got worse, gathered over all the cases of a suite."""

from collections.abc import Sequence
from math import exp, fsum, log, log1p
from statistics import fmean

# The share of its wealth that each of several gamblers bets on "the candidate is worse".
BETS = (0.15, 0.35, 0.6, 0.85)


class Wager:
    """The gamblers' mean wealth, which starts at 1, is an e-value against "both sides are alike".

    Swapping the sides negates a pair's outcome, so if they are alike every bet is fair.
    """

    def __init__(self, first_changes: Sequence[float]) -> None:
        """The first look sets the size of change that wins or loses a whole bet: 1 for pass or fail."""
        self._unit = fsum(change**2 for change in first_changes) / fsum(map(abs, first_changes))
        self._log_wealth = [0.0] * len(BETS)

    def settle(self, worsening: float, stake: float = 1.0) -> None:
        """Settles the bets on one pair. `stake`, from 0 to 1, must be chosen before the pair is read."""
        if worsening:
            outcome = stake * max(-1.0, min(1.0, worsening / self._unit))
            for gambler, bet in enumerate(BETS):
                self._log_wealth[gambler] += log1p(bet * outcome)

    @property
    def log_evidence(self) -> float:
        top = max(self._log_wealth)
        return top + log(fmean(exp(wealth - top) for wealth in self._log_wealth))
