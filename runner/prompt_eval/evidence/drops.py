"""Follows up a measure that looked worse over the whole suite, though no single case need be broken.

There are two questions. Is it worse at all? Bets on fresh pairs answer that, and cheap probes of the most
telling cases supply them. Is it worse by more than the tolerance? Only whole passes can say.
"""

from collections.abc import Sequence
from math import ceil, exp, fsum, log, log1p, sqrt
from statistics import fmean, variance

from prompt_eval.evidence.measures import Means, means, worsening, worsenings
from prompt_eval.evidence.samples import Samples
from prompt_eval.evidence.types import Drop, Pair, Watch

# The shares of its wealth that each of several gamblers bets on "the candidate is worse".
BETS = (0.15, 0.35, 0.6, 0.85)
# Bets are this much smaller on a case whose baseline has scored zero: it is noisy, or cannot fall.
UNSTEADY = 0.3
PROBE_SHARE, MIN_PROBE, MAX_PROBES = 0.25, 20, 12
MAX_PASSES = 4
# When to follow up and when to give up. None of these can cause a false alarm.
MIN_NET_LOSSES = 2
SLACK = 0.5
MAX_HEAD_START = 3.0
FLOOR, PACE = -0.3, 0.3


def looks_worse(watch: Watch, first: Sequence[Pair]) -> bool:
    """Whether the first look gives reason to spend calls on the measure."""
    changes = worsenings(watch, first)
    net, spread = fsum(changes), sqrt(fsum(change**2 for change in changes))
    if net <= SLACK * spread or net < MIN_NET_LOSSES * _typical_size(changes):
        return False
    return means(watch, first).excess > -SLACK * spread / len(changes)


class Lead:
    """One measure that is being followed up."""

    def __init__(self, watch: Watch, samples: Samples, bar: float) -> None:
        self.watch = watch
        self._samples = samples
        self._log_bar = log(bar)
        self._cases = [case for case, pair in enumerate(samples.first) if watch.name in pair.measures]
        changes = worsenings(watch, samples.first)
        self._unit = _typical_size(changes)
        first_look = [fsum(log1p(bet * self._outcome(change)) for change in changes) for bet in BETS]
        self._head_start = min(_log_mean(first_look), MAX_HEAD_START)
        self._log_wealth = [0.0] * len(BETS)
        self._unsteady = {case for case in self._cases if self._scored_zero(samples.first[case])}
        self._probes = 0
        self._is_worse = False
        self.closed = False
        self.drop: Drop | None = None

    def add(self, case: int, pairs: Sequence[Pair]) -> None:
        """Bets on fresh pairs, whatever they were drawn for. Each bet is sized before its pair is read."""
        for pair in pairs:
            if self.watch.name not in pair.measures:
                continue
            outcome = self._outcome(worsening(self.watch, *pair.measures[self.watch.name]))
            outcome *= UNSTEADY if case in self._unsteady else 1
            for gambler, bet in enumerate(BETS):
                self._log_wealth[gambler] += log1p(bet * outcome)
            if self._scored_zero(pair):
                self._unsteady.add(case)

    def advance(self) -> dict[int, int]:
        """By case, how many more pairs to draw now. If none, the lead is closed and `drop` is final."""
        self._is_worse |= _log_mean(self._log_wealth) >= self._log_bar
        wanted = self._measure() if self._is_worse else self._probe()
        self.closed = not wanted
        return wanted

    def _probe(self) -> dict[int, int]:
        samples, log_evidence = self._samples, _log_mean(self._log_wealth)
        lagging = self._probes > 0 and self._head_start + log_evidence < FLOOR + PACE * self._probes
        available = [case for case in self._cases if samples.depth(case) < samples.limit]
        if lagging or self._probes >= MAX_PROBES or not available:
            seen = self._means(range(self._passes() + 1))
            if not lagging and seen.excess > 0:
                self.drop = seen.as_drop(confirmed=False)
            return {}
        steady = [case for case in available if case not in self._unsteady]
        cases = sorted(steady if len(steady) >= MIN_PROBE else available, key=self._turn)
        # A lead that is doing well gets a double probe, to save a round.
        probes = 2 if self._probes and log_evidence > 1 else 1
        self._probes += probes
        return dict.fromkeys(cases[: probes * max(MIN_PROBE, ceil(PROBE_SHARE * len(self._cases)))], 1)

    def _measure(self) -> dict[int, int]:
        samples, passes = self._samples, self._passes()
        if passes:
            fresh = self._means(range(1, passes + 1))
            error = self._error_of_one_pass(passes) / sqrt(passes)
            last = passes >= min(MAX_PASSES, samples.limit)
            if fresh.excess > (0 if last else error):
                self.drop = fresh.as_drop(confirmed=True)
                return {}
            seen = self._means(range(passes + 1))
            if last or seen.excess <= -error / 2:
                self.drop = seen.as_drop(confirmed=False) if seen.excess > 0 else None
                return {}
        return {case: 1 for case in range(len(samples.first)) if samples.depth(case) == passes}

    def _passes(self) -> int:
        return self._samples.passes()

    def _means(self, passes: range) -> Means:
        histories = map(self._samples.history, self._cases)
        return means(self.watch, (history[nth] for history in histories for nth in passes))

    def _error_of_one_pass(self, passes: int) -> float:
        """The standard error of a pass's mean, from how each case varies between passes."""
        by_case = (worsenings(self.watch, self._samples.history(case)[: passes + 1]) for case in self._cases)
        return sqrt(fsum(variance(changes) for changes in by_case if len(set(changes)) > 1)) / len(
            self._cases
        )

    def _turn(self, case: int) -> tuple[int, float]:
        """Least sampled first. The golden ratio spreads a probe evenly over the file's categories."""
        return self._samples.depth(case), case * 0.6180339887 % 1

    def _outcome(self, change: float) -> float:
        """In [-1, 1], and negated by swapping the sides: so its mean is zero if they are alike."""
        return max(-1.0, min(1.0, change / self._unit))

    def _scored_zero(self, pair: Pair) -> bool:
        return not self.watch.is_cost and pair.measures[self.watch.name][0] == 0


def _typical_size(changes: Sequence[float]) -> float:
    return fmean(abs(change) for change in changes if change)


def _log_mean(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + log(fmean(exp(value - top) for value in logs))
