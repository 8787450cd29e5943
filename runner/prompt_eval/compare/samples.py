"""Draws and keeps the samples of one comparison."""

from prompt_eval.change.types import Comparison, PairedCase
from prompt_eval.checks.judged import context_of
from prompt_eval.compare.scoring.answers import request_of
from prompt_eval.compare.scoring.judge import DEFAULT_CRITERIA, Judge, NoVerdict
from prompt_eval.compare.scoring.score import score
from prompt_eval.compare.types import CaseSamples, Limits, Party, SamplePair
from prompt_eval.core.concurrency import together
from prompt_eval.core.errors import Problem
from prompt_eval.core.results import Preference, Sample
from prompt_eval.core.text import quote
from prompt_eval.core.values import digest
from prompt_eval.models.sampler import NOT_OLDER, Sampler
from prompt_eval.stats.types import EXACT, SPACED, VARIED, Kind
from prompt_eval.targets.target import Exchange, SampleRequest, Target

# Both halves of a pair must be from about the same time to count as evidence.
SAME_TIME_SECONDS = 3600


class SuiteSamples:
    def __init__(self, comparison: Comparison, limits: Limits, sampler: Sampler) -> None:
        self.comparison = comparison
        self.limits = limits
        self.sampler = sampler
        self.cases = [CaseSamples(paired) for paired in comparison.cases]
        self.judge = Judge(comparison.rules.judge, sampler) if comparison.rules.judge else None

    async def draw(self, case: CaseSamples, nth: int, kind: Kind = EXACT) -> SamplePair:
        """Another call asks again whoever gave no answer, and takes the others' replies from the cache."""
        paired = case.paired
        # A first look is shared with every run that makes the same request. It is never evidence, as its
        # baseline may be older than a change in the model. Evidence belongs to this pair alone.
        is_shared = nth == 0 and self.comparison.is_live and (self.limits.resample or not paired.baseline)
        salt = "" if is_shared else self.salt(paired, nth) + kind * (kind != EXACT)
        pair = await self.draw_with(paired, nth, salt, {EXACT: 0, VARIED: nth, SPACED: -nth}[kind])
        if is_shared and _fail_together(pair) and (paired.dropped or not self.comparison.is_same_for(paired)):
            await self._recheck(paired, pair)
        if nth and _are_blocked(pair) and not _are_blocked(case.first):
            pair.unanswered.setdefault("baseline", "the provider began to block it")
        if kind == EXACT:
            earlier = case.pairs.get(nth)
            pair.unanswered_at_first = earlier.unanswered_at_first if earlier else pair.unanswered
            case.pairs[nth] = pair
        elif pair.unanswered.keys() <= case.first.unanswered.keys():
            case.varied[kind, nth] = pair
        return pair

    async def draw_with(self, paired: PairedCase, nth: int, salt: str, variant: int = 0) -> SamplePair:
        if paired.baseline:
            pair = SamplePair(*await self._sample_both(paired, nth, salt, variant))
        else:
            pair = SamplePair(None, await self.sample(self.comparison.candidate, paired, "candidate", salt))
        _note_unanswered(pair, "baseline", pair.baseline)
        _note_unanswered(pair, "candidate", pair.candidate)
        is_wanted = self.comparison.rules.pairwise and (nth == 0 or "pairwise" in self.limits.tolerances)
        if is_wanted and pair.baseline and not pair.unanswered:
            try:
                pair.preference = await self._prefer(paired, pair.baseline, pair.candidate, salt)
            except NoVerdict as error:
                pair.unanswered["judge"] = str(error)
        return pair

    async def sample(
        self, target: Target, paired: PairedCase, side: str, salt: str, variant: int = 0
    ) -> Sample:
        """One sample of that side's form of the case, from any target."""
        return await self._score(await self._run(target, paired, side, 0, salt, variant), paired, side, salt)

    def salt(self, paired: PairedCase, nth: int) -> str:
        setups = [each.digest for each in (self.comparison.baseline, self.comparison.candidate) if each]
        scripts = paired.baseline and paired.baseline.key, paired.candidate.key
        # Two cases with the same inputs must not share evidence either.
        return digest(self.comparison.name, paired.id, setups, *scripts, nth)

    async def _sample_both(
        self, paired: PairedCase, nth: int, salt: str, variant: int
    ) -> tuple[Sample, Sample]:
        """Drawn so that they are comparable: at one time, and on one snapshot of the model."""
        assert self.comparison.baseline is not None
        targets = {"baseline": self.comparison.baseline, "candidate": self.comparison.candidate}
        while True:
            runs = await together(
                [self._run(each, paired, side, nth, salt, variant) for side, each in targets.items()]
            )
            times = [each.first.drawn_at for each in runs if isinstance(each, Exchange)]
            if not salt or not all(times) or max(times) - min(times) <= SAME_TIME_SECONDS:
                break
            salt = digest(salt)  # a run was cut off between the two halves
        model = targets["baseline"].setup.model.id
        if model == targets["candidate"].setup.model.id:
            # One side may be from before the model moved. The baseline is the likelier.
            for index, side in enumerate(targets):
                if served := _two_models(runs):
                    runs[index] = await self._run(
                        targets[side], paired, side, nth, digest(salt, served[1 - index]), variant
                    )
            if served := _two_models(runs):
                raise Problem(
                    f"`{model}` served the baseline as {quote(served[0])} and the candidate as "
                    f"{quote(served[1])}, so the prompts cannot be compared. Pin one snapshot of the model."
                )
        scoring = (self._score(each, paired, side, salt) for each, side in zip(runs, targets, strict=True))
        # Without a judge nothing waits, and tasks have a cost.
        baseline, candidate = await together(scoring) if self.judge else [await each for each in scoring]
        return baseline, candidate

    async def _run(
        self, target: Target, paired: PairedCase, side: str, nth: int, salt: str, variant: int = 0
    ) -> Exchange | Sample:
        request = SampleRequest(paired.id, getattr(paired, side), paired.checks, side, nth, salt, variant)
        return await target.run(request, self.sampler)

    async def _score(self, run: Exchange | Sample, paired: PairedCase, side: str, salt: str) -> Sample:
        if isinstance(run, Sample):
            return run
        sample = await score(paired, run, paired.foreign(side, self.comparison.is_new), self.judge, salt)
        if sample.unanswered and sample.unanswered.of == "model":
            # Replies that are whole can lead nowhere too, as in an endless round of tool calls.
            for asked in run.asked:
                self.sampler.forget(*asked)
        return sample

    async def _recheck(self, paired: PairedCase, pair: SamplePair) -> None:
        """One unlucky sample in the cache would otherwise excuse every later change that breaks the case."""
        assert self.comparison.baseline and pair.baseline
        sample = await self.sample(
            self.comparison.baseline, paired, "baseline", NOT_OLDER + self.salt(paired, 0)
        )
        _note_unanswered(pair, "baseline", sample)
        if not sample.unanswered and sample.passed != pair.baseline.passed:
            pair.recheck = sample

    async def _prefer(self, paired: PairedCase, baseline: Sample, candidate: Sample, salt: str) -> Preference:
        assert self.judge is not None
        case, criteria = paired.base_case or paired.case, self.comparison.rules.pairwise
        criteria = criteria if isinstance(criteria, str) else DEFAULT_CRITERIA
        return await self.judge.prefer(
            criteria, request_of(case), context_of(case.values), baseline.output, candidate.output, salt
        )


def _two_models(runs: list[Exchange | Sample]) -> list[str] | None:
    served = [each.first.served_by for each in runs if isinstance(each, Exchange)]
    return served if all(served) and len(set(served)) > 1 else None


def _fail_together(pair: SamplePair) -> bool:
    if not pair.baseline or all(pair.baseline.passed) or pair.baseline.unanswered:
        return False
    return (False, False) in zip(pair.baseline.passed, pair.candidate.passed, strict=True)


def _note_unanswered(pair: SamplePair, side: Party, sample: Sample | None) -> None:
    if sample and sample.unanswered:
        pair.unanswered["judge" if sample.unanswered.of == "judge" else side] = sample.unanswered.reason


def _are_blocked(pair: SamplePair) -> bool:
    return bool(pair.baseline and pair.baseline.is_rejected and pair.candidate.is_rejected)
