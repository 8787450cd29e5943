"""Draws and keeps the samples of one suite."""

from dataclasses import dataclass, field
from typing import Literal

from prompt_eval.checks.judged import context_of
from prompt_eval.checks.types import CannotCheck
from prompt_eval.conversation import Setup
from prompt_eval.errors import Problem
from prompt_eval.phrases import quote
from prompt_eval.plan.types import Script, SuitePlan, Trial
from prompt_eval.results import Preference, Sample
from prompt_eval.sampling.exchange import play
from prompt_eval.sampling.pool import together
from prompt_eval.sampling.sampler import Sampler
from prompt_eval.scoring.answers import request_of
from prompt_eval.scoring.judge import DEFAULT_CRITERIA, Grader
from prompt_eval.scoring.score import score
from prompt_eval.values import digest


@dataclass(slots=True)
class Record:
    """A trial's samples, by the number of their draw."""

    trial: Trial
    baseline: dict[int, Sample] = field(default_factory=dict)
    candidate: dict[int, Sample] = field(default_factory=dict)
    preference: Preference | None = None


class SuiteSampler:
    def __init__(self, plan: SuitePlan, sampler: Sampler) -> None:
        self.plan = plan
        self.records = [Record(trial) for trial in plan.trials]
        self.paired = [record for record in self.records if record.trial.baseline]
        self._sampler = sampler
        self._grader = Grader(plan.rules.judge, sampler) if plan.rules.judge else None

    async def sample(self, trial: Trial, setup: Setup, script: Script, salt: str, payer: str) -> Sample:
        exchange = await play(self._sampler, setup, script, salt, payer)
        return await score(trial, exchange, setup, self._grader, salt)

    async def draw_alone(self, record: Record) -> None:
        trial = record.trial
        record.candidate[0] = await self.sample(
            trial, self.plan.candidate.setup, trial.candidate, "", "candidate"
        )

    async def draw_pair(self, record: Record, nth: int) -> Preference | None:
        trial, plan = record.trial, self.plan
        assert plan.baseline is not None and trial.baseline is not None
        # A first look is shared with every run that makes the same request. It is never evidence, as its
        # baseline may be older than a change in the model. Evidence belongs to this pair alone.
        salt = self.pair_salt(trial, nth) if nth or not plan.rules.policy.resample else ""
        old, new = (plan.baseline.setup, trial.baseline), (plan.candidate.setup, trial.candidate)
        before, after = await together(
            [self.sample(trial, *old, salt, "baseline"), self.sample(trial, *new, salt, "candidate")]
        )
        if self._were_served_apart(before, after):
            before = await self.sample(trial, *old, digest(salt, after.served_by), "baseline")
        if self._were_served_apart(before, after):  # then it may be the candidate's reply that is old
            after = await self.sample(trial, *new, digest(salt, before.served_by), "candidate")
        if self._were_served_apart(before, after):
            raise Problem(
                f"`{new[0].model.id}` served the baseline as {quote(before.served_by)} and the candidate as "
                f"{quote(after.served_by)}, so the prompts cannot be compared. Pin one snapshot of the model."
            )
        record.baseline[nth], record.candidate[nth] = before, after
        if not plan.rules.pairwise or (nth and plan.rules.policy.tolerance_for("pairwise") is None):
            return None
        preference = await self._prefer(trial, before, after, salt)
        if nth == 0:
            record.preference = preference
        return preference

    def pair_salt(self, trial: Trial, nth: int) -> str:
        assert self.plan.baseline is not None
        setups = self.plan.baseline.setup.digest, self.plan.candidate.setup.digest
        # Two cases with the same inputs must not share evidence either.
        return digest(self.plan.name, trial.case.id, setups, trial.baseline, trial.candidate, nth)

    def _were_served_apart(self, before: Sample, after: Sample) -> bool:
        if before.served_by == after.served_by or not (before.served_by and after.served_by):
            return False
        return (
            self.plan.baseline is not None
            and self.plan.baseline.setup.model.id == self.plan.candidate.setup.model.id
        )

    async def _prefer(self, trial: Trial, before: Sample, after: Sample, salt: str) -> Preference:
        assert self._grader is not None
        answered = bool(before.output.strip()), bool(after.output.strip())
        if not all(answered):
            winner: Literal["baseline", "candidate", "tie"] = (
                "baseline" if answered[0] else "candidate" if answered[1] else "tie"
            )
            return Preference(winner, ("A side gave no answer.",))
        case, criteria = trial.base_case or trial.case, self.plan.rules.pairwise
        try:
            return await self._grader.prefer(
                criteria if isinstance(criteria, str) else DEFAULT_CRITERIA,
                request_of(case),
                context_of(case.values),
                before.output,
                after.output,
                salt,
            )
        except CannotCheck as error:
            raise Problem(
                f"{case.place}: the answers to {quote(case.id)} cannot be compared: {error}"
            ) from None
