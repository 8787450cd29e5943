"""Drafts cases for a prompt's instructions, and tries whether each would catch its instruction's deletion."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice

from prompt_eval.change.types import Comparison
from prompt_eval.commands.draft.golden_file import GoldenFile
from prompt_eval.commands.draft.writer import KINDS, Brief, Row, Writer
from prompt_eval.compare.compare import check_requests
from prompt_eval.compare.coverage.instructions import Instruction, Instructions, Marked
from prompt_eval.compare.coverage.trials import Steps, Trial, Trials
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.core.concurrency import in_parallel
from prompt_eval.core.errors import Problem
from prompt_eval.core.options import Progress
from prompt_eval.core.results import Sample
from prompt_eval.core.text import clip
from prompt_eval.gate.limits import limits_of
from prompt_eval.models.sampler import Sampler
from prompt_eval.targets.target import APP_MODEL

# Without `--count`.
PER_INSTRUCTION, FEWEST, MOST = 2, 10, 60
# Instructions that no case covers get this many turns before the others get one.
HEAD_START = 3
FIRST_CASES, PER_CALL = 2, 5
AGAIN = "These cases did not tell whether it is there. Write others, which do:\n{}"
UNSENT = "It is in a branch that no case reaches. Give the variables values with which the prompt sends it."
NOT_THESE = "The suite has these already. Write others:\n{}"


@dataclass(eq=False)
class Draft:
    row: Row
    aim: Instruction | None
    sample: Sample | None = None  # of the present prompt
    without: Sample | None = None  # without its instruction
    catches: bool = False

    @property
    def fails(self) -> bool:
        return not (self.sample and all(self.sample.passed))


class Drafting:
    def __init__(self, file: GoldenFile, writer: Writer, sampler: Sampler, progress: Progress) -> None:
        self._file = file
        self._writer = writer
        self._sampler = sampler
        self._progress = progress
        self._drafts: list[Draft] = []
        self.aims: list[Instruction] = []
        self.notes: list[str] = []

    async def drafts(self, brief: Brief, wanted: int | None, covered: Collection[str]) -> list[Draft]:
        # What a template or a builder sends is known only once there is a case.
        if not self._file.cases:
            await self._write(brief, [(None, FIRST_CASES, "")])
            self._require_drafts()
        comparison = self._comparison()
        brief = await self._with_example(brief, comparison)
        found: list[Instruction] = []
        unsent: set[Instruction] = set()
        if comparison.candidate.setup.model != APP_MODEL:
            instructions = Instructions(comparison)
            found, unsent = instructions.all, set(instructions.all) - instructions.sent
        untested = [each for each in found if each.text not in covered]
        wanted = wanted or min(MOST, max(FEWEST, PER_INSTRUCTION * len(untested)))
        others = [each for each in found if each.text in covered]
        turns: list[Instruction | None] = [*untested * (HEAD_START if others else 1), *others]
        shares = Counter(islice(cycle(turns or [None]), wanted))
        self.aims = [each for each in shares if each]
        await self._write(brief, [(aim, share, UNSENT * (aim in unsent)) for aim, share in shares.items()])
        self._require_drafts()
        await self._try()
        caught = {each.aim for each in self._drafts if each.catches}
        again = [(aim, max(share, PER_INSTRUCTION), self._lesson(aim)) for aim, share in shares.items()]
        if again := [each for each in again if each[0] and each[0] not in caught]:
            await self._write(brief, again)
            await self._try()
        return _best(self._answered(), wanted)

    def _answered(self) -> list[Draft]:
        """A case without an answer would make every later run an error."""
        faults = {
            each: each.sample.unanswered for each in self._drafts if each.sample and each.sample.unanswered
        }
        for fault in list(faults.values())[:1]:
            self.notes.append(f"Left out {len(faults)} of the drafts, which got no answer: {fault.reason}.")
        if faults and len(faults) == len(self._drafts):
            raise Problem(f"{self.notes[-1]} Nothing was written.")
        return [each for each in self._drafts if each not in faults]

    async def _write(self, brief: Brief, orders: Sequence[tuple[Instruction | None, int, str]]) -> None:
        """Each order is an aim, a number of cases and what else the writer should know."""
        calls = [
            (
                aim,
                min(PER_CALL, share - start),
                more + f"\nThis is batch {1 + start // PER_CALL}." * bool(start),
            )
            for aim, share, more in orders
            for start in range(0, share, PER_CALL)
        ]
        done = count(1)

        async def write(at: int) -> list[Draft]:
            aim, share, more = calls[at]
            rows = await self._writer.write(
                brief, share, KINDS[at % len(KINDS)], aim.text if aim else "", more
            )
            self._progress("Writing cases", next(done), len(calls))
            return [Draft(row, aim) for row in rows]

        self._progress("Writing cases", 0, len(calls))
        for drafts in await in_parallel(write, range(len(calls)), self._sampler.concurrency):
            self._drafts += (each for each in drafts if self._file.admits(each.row))

    def _require_drafts(self) -> None:
        if not self._drafts:
            why = self._writer.last_fault or self._file.last_fault
            advice = "Name a stronger model with `--writer`. Nothing was written."
            raise Problem(f"No usable case came from `{self._writer.name}`: {why.rstrip('.')}. {advice}")

    def _comparison(self) -> Comparison:
        """Of the suite with the drafts in it."""
        comparison = self._file.comparison_with([each.row for each in self._drafts])
        check_requests([comparison], self._sampler.env)
        self._sampler.prepare(comparison.setups)
        return comparison

    async def _with_example(self, brief: Brief, comparison: Comparison) -> Brief:
        """Code says less than what it sends."""
        paired = comparison.cases[0]
        # A small model copies an example, so there is one only where a variable is more than text.
        if not all(isinstance(each, str) for each in paired.case.values.values()):
            brief = replace(brief, example=_inputs({"vars": paired.case.values}))
        if comparison.candidate.setup.model == APP_MODEL:
            sample = await self._samples(comparison).sample(comparison.candidate, paired, "candidate", "")
            return replace(brief, prompt="\n\n".join(each.request for each in sample.steps) or brief.prompt)
        if self._file.suite.code:
            sent = "\n\n".join(f"{each.role}: {each.content}" for each in paired.candidate.messages)
            tools = paired.candidate.applied_to(comparison.candidate.setup).tools
            return replace(brief, prompt=sent, tools=[each.name for each in tools])
        return brief

    async def _try(self) -> None:
        if all(each.sample for each in self._drafts):
            return
        comparison = self._comparison()
        marked = {each.id: Marked(each, {}) for each in comparison.cases}
        # One that sends the same as a case of the suite was left out.
        self._drafts = [each for each in self._drafts if each.row["id"] in marked]
        new = [each for each in self._drafts if not each.sample]
        marked |= {each.paired.id: each for each in (Instructions(comparison).cases if self.aims else ())}
        trials = Trials(
            self._samples(comparison), [marked[each.row["id"]] for each in new], unanswered_share=1
        )

        def one_by_one(aim: Instruction | None) -> Steps[None]:
            own = [(case, each) for case, each in enumerate(new) if each.aim == aim]
            yield [Trial(case) for case, _ in own]
            for case, draft in own:
                draft.sample = trials.samples[Trial(case)]
                is_open = not any(each.catches for _, each in own)  # one is enough to know
                if aim and (
                    sent := next((each for each in trials.cases[case].spans if each.spot == aim.spot), None)
                ):
                    draft.catches = is_open and bool((yield from trials.missed(case, sent)))
                    draft.without = trials.samples.get(Trial(case, frozenset({sent})))

        tasks = list(map(one_by_one, dict.fromkeys(each.aim for each in new)))
        await trials.run(tasks, len(tasks), partial(self._progress, "Trying the cases"))

    def _samples(self, comparison: Comparison) -> SuiteSamples:
        return SuiteSamples(comparison, limits_of(comparison), self._sampler)

    def _lesson(self, aim: Instruction | None) -> str:
        tried = [
            {
                "variables": _inputs(each.row),
                "checks": each.row["checks"],
                "reply": clip(each.sample.output, 600),
                "reply without the instruction": clip(each.without.output, 600) if each.without else None,
            }
            for each in self._drafts
            if each.aim == aim and each.sample
        ]
        if tried:
            return AGAIN.format("\n".join(json.dumps(each, ensure_ascii=False) for each in tried[:PER_CALL]))
        return NOT_THESE.format("\n".join(clip(_inputs(each), 200) for each in self._file.inputs[-20:]))


def _inputs(row: Row) -> str:
    values = {"input": row.get("input"), **row.get("vars", {})}
    return json.dumps({name: each for name, each in values.items() if each}, ensure_ascii=False, default=str)


def _best(drafts: Sequence[Draft], wanted: int) -> list[Draft]:
    """First those that catch something. Then each aim has its turn. They stand in the prompt's order."""
    turns, ranks = Counter[Instruction | None](), {}
    for draft in sorted(drafts, key=lambda each: (not each.catches, each.fails)):
        ranks[draft] = not draft.catches, turns[draft.aim], draft.aim is None
        turns[draft.aim] += 1
    kept = set(sorted(drafts, key=ranks.__getitem__)[:wanted])
    return sorted((each for each in drafts if each in kept), key=lambda each: each.aim or ())
