"""Arithmetic on one watched measure."""

from collections.abc import Iterable
from math import fsum, isclose
from typing import NamedTuple

from prompt_eval.evidence.types import Drop, Pair, Watch


class Means(NamedTuple):
    watch: Watch
    baseline: float
    candidate: float

    @property
    def excess(self) -> float:
        """How far the measure worsened past its tolerance; negative when it stayed within."""
        allowed = self.watch.tolerance * (self.baseline if self.watch.is_cost else 1)
        worse = worsening(self.watch, self.baseline, self.candidate)
        # Rounding must not put 3 cases of 100 past a tolerance of 3%.
        return 0.0 if isclose(worse, allowed, abs_tol=1e-12) else worse - allowed

    def as_drop(self, *, confirmed: bool) -> Drop:
        return Drop(self.watch.name, self.baseline, self.candidate, confirmed)


def means(watch: Watch, pairs: Iterable[Pair]) -> Means:
    """Both sides' means over the pairs that have the measure; zero if none has."""
    values = [pair.measures[watch.name] for pair in pairs if watch.name in pair.measures]
    count = len(values) or 1
    return Means(watch, fsum(v[0] for v in values) / count, fsum(v[1] for v in values) / count)


def worsening(watch: Watch, baseline: float, candidate: float) -> float:
    return candidate - baseline if watch.is_cost else baseline - candidate


def worsenings(watch: Watch, pairs: Iterable[Pair]) -> list[float]:
    return [worsening(watch, *pair.measures[watch.name]) for pair in pairs if watch.name in pair.measures]
