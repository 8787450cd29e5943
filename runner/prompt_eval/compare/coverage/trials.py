"""Runs cases with instructions taken away, and says whether a case would miss one."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from prompt_eval.compare.coverage.instructions import Instruction, Marked
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.core.concurrency import in_parallel
from prompt_eval.core.errors import Problem
from prompt_eval.core.results import Sample
from prompt_eval.core.text import percent

Removed = frozenset[Instruction]
NOTHING: Removed = frozenset()
# An effect is real if it shows under this many variants, and this many more for each that hides it.
VARIANTS, VARIANTS_PER_MISS, MOST_VARIANTS = 4, 3, 14


class Trial(NamedTuple):
    case: int
    removed: Removed = NOTHING
    variant: int = 0


Found = TypeVar("Found")
# A piece of work that yields the trials it needs next, and finds their samples in `Trials.samples`.
Steps = Generator[Sequence[Trial], None, Found]


class Trials:
    def __init__(self, suite: SuiteSamples, cases: Sequence[Marked], unanswered_share: float = 0.1) -> None:
        """Where more than that share of the samples have no answer, nothing is measured."""
        self._unanswered_share = unanswered_share
        self.cases = cases
        self.samples: dict[Trial, Sample] = {}
        self._suite = suite

    async def run(
        self, tasks: Sequence[Steps[object]], width: int, progress: Callable[[int, int], None]
    ) -> None:
        """Up to `width` at once. They move in step, so that another run makes the same calls."""
        waiting, active = list(reversed(tasks)), list[Steps[object]]()
        while waiting or active:
            progress(len(tasks) - len(waiting) - len(active), len(tasks))
            active += [waiting.pop() for _ in range(min(len(waiting), width - len(active)))]
            asked = {task: trials for task in active if (trials := self._next(task))}
            active, wanted = list(asked), list(dict.fromkeys(each for own in asked.values() for each in own))
            samples = await in_parallel(self._sample, wanted, self._suite.sampler.concurrency)
            self.samples.update(zip(wanted, samples, strict=True))
            self._check_answered(samples)

    def passing(self, case: int) -> Steps[set[int]]:
        """The checks that the whole prompt passes. One unlucky sample must not write a case off."""
        first, second = Trial(case), Trial(case, variant=1)
        yield [first]
        if all(self.samples[first].passed):
            return set(range(len(self.samples[first].passed)))
        yield [second]
        both = zip(self.samples[first].passed, self.samples[second].passed, strict=True)
        return {check for check, passed in enumerate(both) if any(passed)}

    def lost(self, trial: Trial) -> Steps[list[int]]:
        """The checks that pass with the whole prompt, and fail in this trial."""
        if not (checks := (yield from self.passing(trial.case))):
            return []
        yield [trial]
        return [check for check in sorted(checks) if not self.samples[trial].passed[check]]

    def missed(self, case: int, instruction: Instruction) -> Steps[list[int]]:
        """The checks that are lost without it, and not by the luck of a wording or a sample."""

        def is_lost(check: int, whole: Sample, without: Sample) -> bool:
            return whole.passed[check] and not without.passed[check]

        found = []
        for check in (yield from self.lost(Trial(case, frozenset({instruction})))):
            if (yield from self.holds(case, instruction, partial(is_lost, check), VARIANTS)):
                found.append(check)
        return found

    def holds(
        self, case: int, instruction: Instruction, differ: Callable[[Sample, Sample], bool], least: int
    ) -> Steps[bool]:
        """Whether the samples with and without the instruction differ under nearly every variant."""
        depth = min(2, least)
        while depth <= MOST_VARIANTS:
            pairs = [
                (Trial(case, NOTHING, variant), Trial(case, frozenset({instruction}), variant))
                for variant in range(1, depth + 1)
            ]
            yield [each for pair in pairs for each in pair]
            misses = sum(not differ(self.samples[whole], self.samples[without]) for whole, without in pairs)
            needed = least + (1 + VARIANTS_PER_MISS) * misses
            if depth >= needed or (misses > 1 and 3 * misses >= depth):
                return depth >= needed
            depth = min(needed, 2 * depth)
        return False

    def _next(self, task: Iterable[Sequence[Trial]]) -> list[Trial]:
        """Empty when the task is done."""
        for trials in task:
            if missing := [each for each in trials if each not in self.samples]:
                return missing
        return []

    async def _sample(self, trial: Trial) -> Sample:
        marked, target = self.cases[trial.case], self._suite.comparison.candidate
        paired = replace(marked.paired, candidate=marked.without(trial.removed))
        # Without a salt, `run` finds these replies in the cache, and this finds those of `run`.
        sample = await self._suite.sample(target, paired, "candidate", "", trial.variant)
        if sample.unanswered:
            sample = await self._suite.sample(target, paired, "candidate", "again", trial.variant)
        return sample

    def _check_answered(self, latest: Sequence[Sample]) -> None:
        """A provider that has begun to fail must not read as a prompt that has."""
        if not any(each.unanswered for each in latest):
            return
        whole = {trial: each.unanswered for trial, each in self.samples.items() if not trial.removed}
        lost = [each for each in whole.values() if each]
        rejected = [each.unanswered for each in latest if each.unanswered and each.unanswered.of == "judge"]
        rejected += [each.unanswered for each in latest if each.unanswered and each.is_rejected]
        for faults, among in ((lost, whole), (rejected, latest)):
            if len(faults) > self._unanswered_share * max(len(among), len(self.cases)):
                share = percent(len(faults) / len(among))
                name = self._suite.comparison.name
                raise Problem(
                    f"`{name}` was not measured: {share} of its samples failed: {faults[-1].reason}."
                )
