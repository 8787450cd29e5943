"""Finds the instructions that matter to some case, without a pass over the cases for each.

A case is run with a whole group of instructions gone. If nothing happens, it misses none of them. Otherwise
the group is halved until one is left. An instruction that is settled stays in the prompt from then on.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from prompt_eval.compare.coverage.instructions import Instruction, Instructions
from prompt_eval.compare.coverage.trials import Steps, Trial, Trials
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.core.coverage import Effect, Example, InstructionResult
from prompt_eval.core.options import Progress
from prompt_eval.core.results import Sample
from prompt_eval.stats.types import spread

Group = tuple[Instruction, ...]
# More cases at once would often find the same instruction, each at its own cost.
HUNTING_SHARE, LEAST_HUNTING = 1 / 8, 6
# A group that this many cases miss, though they miss no single member, is too large to be of use.
FRUITLESS = 3
# If the replies of this many cases in a row vary anyway, no more are compared.
UNSTEADY = 8
# What an instruction and a case take, roughly.
CALLS_PER_INSTRUCTION, CALLS_PER_CASE = 12, 4


@dataclass
class Hunt:
    """For the instructions whose absence shows in one way."""

    trials: Trials
    groups: list[Group]
    shows: Callable[[Trial], Steps[object]]
    repeats: Callable[[Trial], Steps[bool]]
    settles: Callable[[int, Instruction], Steps[bool]]
    settled: set[Instruction] = field(default_factory=set)
    _in_hand: set[Instruction] = field(default_factory=set)  # being settled by another case
    _fruitless: Counter[Group] = field(default_factory=Counter)

    def split(self, group: Group) -> None:
        """Neighbours are parted, as a rule and its exception hide each other when both are gone."""
        if len(members := [each for each in group if each not in self.settled]) > 1 and group in self.groups:
            self.groups = [each for each in self.groups if each != group]
            self.groups += tuple(members[::2]), tuple(members[1::2])

    def through(self, case: int, groups: Sequence[Group] = ()) -> Steps[None]:
        for group in groups or self.groups:
            members = self._open(case, group)
            trial = Trial(case, frozenset(members))
            if not members or not (yield from self.shows(trial)):
                continue
            # Noise and luck would cost a whole descent.
            if len(members) > 2 and not (yield from self.repeats(trial)):
                continue
            yield from self._descend(case, members)
            self._fruitless[group] += len(members) > 2 and self._open(case, members) == members
            if self._fruitless[group] >= FRUITLESS:
                self.split(group)

    def _descend(self, case: int, group: Group) -> Steps[None]:
        """Into a group whose absence shows, or must, since that of its other half does not."""
        if len(group) == 1 and self._open(case, group):
            self._in_hand.update(group)
            if (yield from self.settles(case, group[0])):
                self.settled.add(group[0])
            self._in_hand.difference_update(group)
        elif len(group) > 1:
            first, second = group[: len(group) // 2], group[len(group) // 2 :]
            is_explained = yield from self._try(case, first)
            if is_explained or self._open(case, group) != group:
                yield from self._try(case, second)
            else:
                yield from self._descend(case, second)

    def _try(self, case: int, group: Group) -> Steps[bool]:
        members = self._open(case, group)
        if not members or not (yield from self.shows(Trial(case, frozenset(members)))):
            return False
        yield from self._descend(case, members)
        return True

    def _open(self, case: int, group: Group) -> Group:
        sent, taken = self.trials.cases[case].spans, self.settled | self._in_hand
        return tuple(each for each in group if each in sent and each not in taken)


class Coverage:
    def __init__(self, suite: SuiteSamples, instructions: Instructions) -> None:
        self._limits = suite.limits
        self._all = instructions.all
        self._instructions = [each for each in self._all if each in instructions.sent]
        self._trials = Trials(suite, instructions.cases)
        self._cases = sorted(range(len(instructions.cases)), key=spread)
        # By instruction and case, the allowances that its loss would count against.
        self._losses: dict[Instruction, dict[int, set[str]]] = {each: {} for each in instructions.all}
        self._changed: dict[Instruction, int] = {}  # a case whose reply it changes
        self._unsteady: set[int] = set()
        self._steady: set[int] = set()

    async def measure(self, progress: Progress) -> list[InstructionResult]:
        trials, everyone = self._trials, len(self._cases)
        few = max(LEAST_HUNTING, round(HUNTING_SHARE * everyone))

        async def each_case(work: Callable[[int], Steps[object]], width: int, stage: str) -> None:
            await trials.run(list(map(work, self._cases)), width, partial(progress, stage))

        await each_case(trials.passing, everyone, "Running the whole prompt")
        losses = Hunt(trials, [tuple(self._instructions)], trials.lost, self._is_lost_again, self._is_blocked)
        losses.split(losses.groups[0])
        await each_case(losses.through, few, "Taking instructions away")
        # Again, with those that are covered left in: their absence may have hidden that of another.
        if len(losses.groups) == 2:  # no group has proved too large
            losses.groups = [tuple(self._instructions)]
        await each_case(losses.through, 4 * few, "Trying the rest again")
        changes = Hunt(trials, [], self._changes_reply, self._changes_again, self._changes_steadily)
        changes.settled.update(losses.settled)
        await each_case(partial(self._look_for_changes, changes, self._cleared()), few, "Comparing replies")
        wavering = self._wavering()
        return [self._result(each, each in losses.settled, wavering.get(each)) for each in self._all]

    def failing(self) -> list[str]:
        """The cases of which the whole prompt passes no check."""
        samples, cases = self._trials.samples, self._trials.cases
        passing = {trial.case for trial, each in samples.items() if not trial.removed and any(each.passed)}
        return [each.paired.id for case, each in enumerate(cases) if case not in passing]

    def _is_blocked(self, case: int, instruction: Instruction) -> Steps[bool]:
        """By the gate's own allowances, once this case's loss is counted."""
        if checks := (yield from self._trials.missed(case, instruction)):
            shapes = self._limits.shape_of(self._trials.cases[case].paired).checks
            self._losses[instruction][case] = {name for check in checks for name in shapes[check].against}
        return min(self._limits.room(self._losses[instruction].values()).values()) < 0

    def _is_lost_again(self, trial: Trial) -> Steps[bool]:
        """Under a variant, by a case that is solid. To confirm the loss takes the same samples of that."""
        samples, whole = self._trials.samples, [Trial(trial.case, variant=each) for each in (1, 2)]
        if not (checks := (yield from self._trials.lost(trial._replace(variant=1)))):
            return False
        yield whole
        return any(all(samples[each].passed[check] for each in whole) for check in checks)

    def _cleared(self) -> dict[int, set[Instruction]]:
        """By case, the instructions that it has given its usual reply without."""
        samples, found = self._trials.samples, {case: set[Instruction]() for case in self._cases}
        for trial, sample in samples.items():
            if not _differ(samples[Trial(trial.case)], sample):
                found[trial.case] |= trial.removed
        return found

    def _look_for_changes(self, hunt: Hunt, cleared: dict[int, set[Instruction]], case: int) -> Steps[None]:
        if self._steady or len(self._unsteady) < UNSTEADY:
            yield from hunt.through(
                case, [tuple(each for each in self._instructions if each not in cleared[case])]
            )
            self._steady.update({case} - self._unsteady)

    def _changes_reply(self, trial: Trial) -> Steps[bool]:
        samples, usual = self._trials.samples, self._trials.samples[Trial(trial.case)]
        yield [trial]
        # A lost check that has not counted so far was lost by luck.
        if not _differ(usual, samples[trial]) or (yield from self._trials.lost(trial)):
            return False
        for varied in (Trial(trial.case, variant=each) for each in (1, 2)):
            yield [varied]
            if _differ(usual, samples[varied]):
                self._unsteady.add(trial.case)
                return False
        return True

    def _changes_again(self, trial: Trial) -> Steps[bool]:
        return self._changes_reply(trial._replace(variant=1))

    def _changes_steadily(self, case: int, instruction: Instruction) -> Steps[bool]:
        usual = self._trials.samples[Trial(case)]

        def differ(whole: Sample, without: Sample) -> bool:
            return not _differ(usual, whole) and _differ(usual, without)

        if not (yield from self._changes_reply(Trial(case, frozenset({instruction})))):
            return False
        # Where some replies vary anyway, this one may have been steady by chance.
        if (yield from self._trials.holds(case, instruction, differ, 6 if self._unsteady else 2)):
            self._changed[instruction] = case
        return instruction in self._changed

    def _wavering(self) -> dict[Instruction, int]:
        """With a solid case that failed more often than not while it was gone, perhaps among others."""
        samples, found = self._trials.samples, dict[Instruction, int]()
        shaky = {trial.case for trial, each in samples.items() if not trial.removed and not all(each.passed)}
        # A covered instruction that was gone too explains the failure.
        explained = {(each, case) for each, cases in self._losses.items() for case in cases}
        failed: dict[tuple[Instruction, int], list[bool]] = {}
        for trial, sample in samples.items():
            gone = [(each, trial.case) for each in trial.removed]
            if trial.case not in shaky and explained.isdisjoint(gone):
                for key in gone:
                    failed.setdefault(key, []).append(not all(sample.passed))
        for (instruction, case), own in failed.items():
            if sum(own) > max(1, len(own) / 2) and Trial(case, frozenset({instruction})) in samples:
                found[instruction] = case
        return found

    def _result(self, instruction: Instruction, is_covered: bool, wavering: int | None) -> InstructionResult:
        cases, samples, missing = self._trials.cases, self._trials.samples, list(self._losses[instruction])
        senders = [case for case in self._cases if instruction in cases[case].spans]
        effect: Effect = "none" if 2 * len(self._steady.intersection(senders)) > len(senders) else "unclear"
        effect, example = effect if senders else "unsent", None
        if (shown := missing[0] if missing else self._changed.get(instruction)) is not None:
            effect = "caught" if is_covered else "tolerated" if missing else "unnoticed"
            replies = samples[Trial(shown)].output, samples[Trial(shown, frozenset({instruction}))].output
            example = Example(cases[shown].paired.id, *replies)
        elif wavering is not None:
            effect, missing = "wavering", [wavering]
        names = [cases[case].paired.id for case in missing]
        return InstructionResult(
            instruction.spot.file, instruction.spot.line, instruction.text, is_covered, effect, names, example
        )


def likely_calls(instructions: Instructions) -> int:
    cases = len(instructions.cases)
    return CALLS_PER_CASE * cases + CALLS_PER_INSTRUCTION * len(instructions.sent)


def _differ(one: Sample, other: Sample) -> bool:
    return one.output.split() != other.output.split()
