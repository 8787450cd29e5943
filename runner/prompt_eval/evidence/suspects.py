"""Decides which of a suite's cases are re-sampled next, and keeps count of the allowances."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import cbrt

from prompt_eval.evidence.bars import Bars
from prompt_eval.evidence.samples import Checks, Samples, lost_checks
from prompt_eval.evidence.trial import Trial
from prompt_eval.evidence.types import Inquiry, Pair

# This many regressions are confirmed for the report's sake, even when fewer decide the verdict.
LISTED = 10
CRITICAL_FRESH_PAIRS = 4
# Gained checks per case in a suite of ordinary noise, and the least doubt that a quieter one earns.
USUAL_NOISE, MIN_DOUBT = 0.05, 0.5
# A critical case is given up this much later than another.
CRITICAL_DOUBT = 0.1
# Each suspect that comes to nothing lets this many more be tried at once.
WIDENING = 8


class Suspects:
    def __init__(self, inquiry: Inquiry, samples: Samples, bars: Bars) -> None:
        self._inquiry = inquiry
        self._samples = samples
        self._bars = bars
        self._critical = [case for case, subject in enumerate(inquiry.subjects) if subject.critical]
        self._doubt = _doubt(samples)
        self._trials = {case: self._open_trial(case) for case in samples.lost}

    def add(self, case: int, pairs: Sequence[Pair]) -> None:
        """Takes note of fresh pairs that `samples` already holds."""
        if case in self._trials:
            self._trials[case].add(pairs)
        elif any(map(lost_checks, pairs)):
            self._trials[case] = self._open_trial(case)
            self._trials[case].add(self._samples.fresh[case])

    def wanted(self) -> dict[int, int]:
        """By case, how many more pairs to draw now."""
        wanted = {case: self._trials[case].pairs_wanted for case in self._next_cases()}
        for case in self._critical:
            missing = min(CRITICAL_FRESH_PAIRS, self._samples.limit) - self._samples.depth(case)
            if missing > wanted.get(case, 0):
                wanted[case] = missing
        return wanted

    def exceeded(self) -> set[str]:
        return {name for name, needed in self._needed_to_exceed().items() if needed <= 0}

    def regressed(self) -> dict[int, Checks]:
        return {case: tuple(sorted(t.confirmed)) for case, t in sorted(self._trials.items()) if t.confirmed}

    def unconfirmed(self, *, still_open: bool) -> dict[int, Checks]:
        """The cases with a loss and no confirmed check: those left open, or those given up."""
        return {
            case: trial.open or tuple(sorted(trial.lost))
            for case, trial in sorted(self._trials.items())
            if not trial.confirmed and bool(trial.open) == still_open
        }

    def undecided(self) -> dict[int, Checks]:
        trials = sorted(self._trials.items())
        return {case: t.undecided for case, t in trials if t.undecided and not t.confirmed}

    def _next_cases(self) -> list[int]:
        """The likeliest open cases: enough to fill the list and exceed each allowance, if they are real."""
        needed = self._needed_to_exceed()
        unlisted = LISTED - len(self.regressed())
        spare = WIDENING * len(self.unconfirmed(still_open=False))
        waiting = [
            (case, trial, self._allowances(case, trial.open))
            for case, trial in self._trials.items()
            if trial.open
        ]
        waiting.sort(key=lambda entry: (-entry[1].promise, -len(entry[2]), entry[0]))
        chosen: list[int] = []
        taken: Counter[str] = Counter()
        for case, trial, names in waiting:
            for_the_list = unlisted > 0 and len(chosen) < unlisted + spare
            for_the_verdict = any(needed[name] > 0 and taken[name] < needed[name] + spare for name in names)
            if trial.confirmed or for_the_list or for_the_verdict:
                chosen.append(case)
                taken.update(names)
        return chosen

    def _needed_to_exceed(self) -> dict[str, int]:
        used = Counter(
            name for case, checks in self.regressed().items() for name in self._allowances(case, checks)
        )
        return {name: allowed + 1 - used[name] for name, allowed in self._inquiry.allowances.items()}

    def _allowances(self, case: int, checks: Iterable[int]) -> set[str]:
        counted = self._inquiry.subjects[case].checks
        return {name for check in checks for name in counted[check] if name in self._inquiry.allowances}

    def _open_trial(self, case: int) -> Trial:
        subject, lost = self._inquiry.subjects[case], self._samples.lost.get(case, ())
        bars = {check: self._bars.of_check(subject, lost, check) for check in range(len(subject.checks))}
        doubt = CRITICAL_DOUBT if subject.critical else self._doubt
        return Trial(self._samples.first[case], bars, self._samples.limit, doubt)


def _doubt(samples: Samples) -> float:
    """How little one loss means here. Noise gains as often as it loses, so the gains are its gauge."""
    noise = (1 + sum(map(len, samples.gained.values()))) / (1 + len(samples.first))
    balance = (2 + len(samples.gained)) / (2 + len(samples.lost))
    return max(MIN_DOUBT, cbrt(balance * noise / USUAL_NOISE))
