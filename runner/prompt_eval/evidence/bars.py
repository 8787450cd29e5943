"""Divides a pull request's chance of a false alarm among all the claims that could be made about it.

A claim with a share `s` is confirmed when its e-value reaches the bar `1 / s`. By Ville's inequality a
false claim ever gets there with a chance of at most `s`, and the shares add up to `FALSE_ALARM` at most.
They depend on the first look alone, and the e-values on fresh pairs alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from prompt_eval.evidence.samples import Checks
from prompt_eval.evidence.types import Subject

FALSE_ALARM = 0.01

# The weight of each kind of claim. A kind that has no claims leaves its part to the others.
SUSPECTS, WATCHES, CRITICAL, OTHERS = 5, 4, 1, 1


@dataclass(frozen=True, slots=True)
class Bars:
    """The bar for one case or watch of each kind. A case's share is split again among its checks."""

    suspect: float  # a case's checks that were lost at the first look
    watch: float
    critical: float  # the remaining checks of a critical case
    other: float  # the remaining checks of any other case

    def of_check(self, subject: Subject, lost_at_first: Checks, check: int) -> float:
        if check in lost_at_first:
            return self.suspect * len(lost_at_first)
        return (self.critical if subject.critical else self.other) * len(subject.checks)


def set_bars(*, suspects: int, watches: int, subjects: Sequence[Subject]) -> Bars:
    """The bars for a whole pull request, from what all its suites hold."""
    critical = sum(subject.critical for subject in subjects)
    kinds = (
        (suspects, SUSPECTS),
        (watches, WATCHES),
        (critical, CRITICAL),
        (len(subjects) - critical, OTHERS),
    )
    total = sum(weight for claims, weight in kinds if claims)
    return Bars(*(claims * total / (weight * FALSE_ALARM) for claims, weight in kinds))
