"""Confirms gained cases: the trial of a regression, with the sides swapped."""

from collections.abc import Sequence
from itertools import islice

from prompt_eval.evidence.bars import FALSE_ALARM
from prompt_eval.evidence.samples import Checks, Samples, mirrored
from prompt_eval.evidence.suspects import LISTED
from prompt_eval.evidence.trial import Trial
from prompt_eval.evidence.types import Pair


class Fixes:
    """A fix never blocks, so a suite's fixes have a chance of error of their own."""

    def __init__(self, samples: Samples) -> None:
        tried = dict(islice(samples.gained.items(), LISTED))
        self._trials = {
            case: Trial(
                mirrored(samples.first[case]),
                bars=dict.fromkeys(checks, len(tried) * len(checks) / FALSE_ALARM),
                limit=samples.limit,
                doubt=1.0,
            )
            for case, checks in tried.items()
        }

    def add(self, case: int, pairs: Sequence[Pair]) -> None:
        if case in self._trials:
            self._trials[case].add([mirrored(pair) for pair in pairs])

    def wanted(self) -> dict[int, int]:
        return {case: trial.pairs_wanted for case, trial in self._trials.items() if trial.open}

    def fixed(self) -> dict[int, Checks]:
        return {case: tuple(sorted(t.confirmed)) for case, t in self._trials.items() if t.confirmed}
