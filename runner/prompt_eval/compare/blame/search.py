"""Two rounds of calls: one tries each edit alone, and the next tests what that suggests."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from prompt_eval.compare.blame.edits import Difference
from prompt_eval.compare.blame.lines import changed_lines
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.types import CaseSamples
from prompt_eval.core.concurrency import in_parallel
from prompt_eval.core.messages import Setup
from prompt_eval.core.results import Blame, How, Line
from prompt_eval.stats.types import Checks

# Of the samples that the verdict took, less those of the base, which may have come from the cache.
SHARE = 0.25
FIRST_ROUND_SHARE = 0.55
MOST_CASES, MOST_SUSPECTS = 25, 3
# An undoing mends a case if the case passes this share of its samples.
MENDED_SHARE = 0.75
Undone = frozenset[Line]


@dataclass(eq=False)
class Subject:
    case: CaseSamples
    checks: Checks
    difference: Difference
    passes_on_base: bool

    def known(self, undone: Undone) -> bool | None:
        """Whether it passes, if the undoing gives one of the two requests that the verdict has measured."""
        if undone.isdisjoint(self.difference.lines):
            return not self.passes_on_base
        return self.passes_on_base if self.difference.is_one_edit else None


class Try(NamedTuple):
    subject: Subject
    undone: Undone
    variant: int = 0


class Search:
    def __init__(self, suite: SuiteSamples, can_vary: bool) -> None:
        comparison = suite.comparison
        self._suite = suite
        self._can_vary = can_vary
        self._sources = changed_lines(comparison.changed_files)
        self._target = replace(comparison.candidate, setup=Setup(comparison.candidate.setup.model))
        drawn = sum(2 * (len(case.pairs) + len(case.varied)) - 1 for case in suite.cases)
        self._room = int(SHARE * drawn)
        self._passed: dict[tuple[Subject, Undone], list[bool]] = {}

    async def blames(
        self, regressed: Sequence[tuple[CaseSamples, Checks]], fixed: Sequence[tuple[CaseSamples, Checks]]
    ) -> tuple[list[Blame], list[str]]:
        """With the ids of the cases for which the search came to an end."""
        subjects, fixes = self._subjects(regressed, True), self._subjects(fixed, False)
        several = [each for each in subjects if not each.difference.is_one_edit]
        probed = await self._try_each_edit(several)
        suspects = {each: self._suspects(each) for each in probed}
        usual = Counter(tuple(each) for each in suspects.values() if each).most_common(1)
        suspects |= {each: list(usual[0][0]) for each in several if each not in probed and usual}
        suspects |= {each: [frozenset(each.difference.lines)] for each in subjects if each not in several}
        await self._test(suspects, fixes)
        mended: dict[tuple[Undone, ...], list[Subject]] = {}
        searched = []
        for subject in subjects:
            own = suspects.get(subject) or [frozenset({line}) for line in subject.difference.lines]
            if found := tuple(each for each in suspects.get(subject, ()) if self._mends(subject, each)):
                mended.setdefault(found, []).append(subject)
            if found or all(self._mends(subject, each) is not None for each in own):
                searched.append(subject.case.paired.id)
        blames = (self._blame(*each, subjects, fixes) for each in mended.items())
        return [each for each in blames if all(line.file for line in each.lines)], searched

    def _subjects(self, cases: Sequence[tuple[CaseSamples, Checks]], passes_on_base: bool) -> list[Subject]:
        baseline, candidate = self._suite.comparison.baseline, self._suite.comparison.candidate
        assert baseline is not None
        found = [
            Subject(
                case,
                checks,
                Difference((old, baseline.setup), (case.paired.candidate, candidate.setup), self._sources),
                passes_on_base,
            )
            for case, checks in cases[:MOST_CASES]
            if (old := case.paired.baseline) and case.paired.form == "current"
        ]
        return [each for each in found if each.difference.lines]

    async def _try_each_edit(self, subjects: Sequence[Subject]) -> list[Subject]:
        """As far as there is room: each edit undone, each edit alone, and each undone under a variant."""
        fewest = min((len(each.difference.lines) for each in subjects), default=0)
        room, tries = max(FIRST_ROUND_SHARE * self._room, min(self._room - 1, fewest)), list[Try]()
        for way, subject in sorted(
            product(range(3), subjects), key=lambda each: each[0] + subjects.index(each[1]) / 2
        ):
            lines = frozenset(subject.difference.lines)
            own = [
                Try(subject, lines - {line} if way == 1 else frozenset({line}), int(way == 2))
                for line in subject.difference.lines
            ]
            if len(tries) + len(own) <= room and (not way or any(each.subject is subject for each in tries)):
                tries += own
        await self._run(list(dict.fromkeys(tries)))
        return list(dict.fromkeys(each.subject for each in tries))

    def _suspects(self, subject: Subject) -> list[Undone]:
        """Edits whose undoing may mend it or, if there is none, all those that break it alone."""
        lines = subject.difference.lines
        singles = [frozenset({line}) for line in lines]
        if menders := [each for each in singles if any(self._passed.get((subject, each), ()))]:
            return menders if len(menders) <= MOST_SUSPECTS else []
        alone = frozenset(
            line for line in lines if not all(self._passed.get((subject, frozenset(lines) - {line}), ()))
        )
        return [alone] if 1 <= len(alone) <= MOST_SUSPECTS else []

    async def _test(self, suspects: Mapping[Subject, Sequence[Undone]], fixes: Sequence[Subject]) -> None:
        """Two samples for each suspicion come first, then one for each fix, then more."""
        pairs = [(subject, undone) for subject, own in suspects.items() for undone in own]
        samples = [[Try(*each, variant) for each in pairs] for variant in (2, 3, 0, 4)]
        likeliest = Counter(undone for _, undone in pairs).most_common(1)
        for_fixes = [Try(each, undone) for undone, _ in likeliest for each in fixes]
        tries = (
            [each for both in zip(*samples[:2], strict=True) for each in both]
            + for_fixes
            + samples[2]
            + samples[3]
        )
        unknown = [each for each in tries if each.subject.known(each.undone) is None]
        await self._run(
            [each for each in unknown if each.variant or each[:2] not in self._passed][: self._room]
        )

    async def _run(self, tries: Sequence[Try]) -> None:
        suite = self._suite

        async def passes(one: Try) -> bool | None:
            paired = one.subject.case.paired
            hybrid = replace(paired, candidate=one.subject.difference.without(one.undone))
            # Where an extra line is no fair test, a fresh sample stands in for it.
            variant = one.variant if one.subject.case.varied and self._can_vary else 0
            sample = await suite.sample(
                self._target, hybrid, "candidate", suite.salt(paired, -100 - one.variant), variant
            )
            return None if sample.unanswered else all(sample.passed[check] for check in one.subject.checks)

        self._room -= len(tries)
        for one, passed in zip(
            tries, await in_parallel(passes, tries, suite.sampler.concurrency), strict=True
        ):
            if passed is not None:  # a sample without a usable answer is no evidence
                self._passed.setdefault(one[:2], []).append(passed)

    def _mends(self, subject: Subject, undone: Undone) -> bool | None:
        """None if there are too few samples to tell."""
        passed = self._passed.get((subject, undone), [])
        if passed in ([], [True]):
            return subject.known(undone)
        return sum(passed) >= MENDED_SHARE * len(passed)

    def _keeps(self, fix: Subject, undone: Undone) -> bool | None:
        passed = self._passed.get((fix, undone))
        return passed[0] if passed else fix.known(undone)

    def _blame(
        self,
        menders: Sequence[Undone],
        mended: Collection[Subject],
        subjects: Sequence[Subject],
        fixes: Sequence[Subject],
    ) -> Blame:
        lines = sorted(frozenset().union(*menders), key=lambda line: (line.file, line.line))
        how: How = "alone" if len(lines) == 1 else "together" if len(menders) > 1 else "each"
        # What is said of "any one" must have been seen for each.
        tried = sum(all(self._mends(each, undone) is not None for undone in menders) for each in subjects)
        results = ({self._keeps(each, undone) for undone in menders} for each in fixes)
        kept = [True in each for each in results if each in ({True}, {False})]
        names = tuple(each.case.paired.id for each in mended)
        return Blame(tuple(lines), how, names, tried, len(kept), sum(kept))
