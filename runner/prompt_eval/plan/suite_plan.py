"""Plans one comparison: a version of a prompt against its baseline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from prompt_eval.cases.keys import CHECK_KEYS, NOTE_KEYS, OWN_KEYS
from prompt_eval.cases.types import Case
from prompt_eval.checks.types import Question
from prompt_eval.conversation import Model, Setup
from prompt_eval.errors import BrokenPrompt, Problem
from prompt_eval.phrases import count, some
from prompt_eval.plan.loaded import Loaded
from prompt_eval.plan.rules import Referee
from prompt_eval.plan.trials import CandidateBroke, Joined, join_cases
from prompt_eval.plan.types import Arm, Rules, Script, SuitePlan
from prompt_eval.suites.contract import Contract, no_model
from prompt_eval.suites.golden import MayRun
from prompt_eval.suites.judge import no_judge
from prompt_eval.suites.models import ModelSettings
from prompt_eval.values import digest

# The settings that decide what is sent and how it is scored. Paths do not: the files' content does.
CASE_SETTINGS = {"json_mode", "rubric", "pairwise", "skip_unsupported"}
REQUEST_SETTINGS = {"api", "params", "syntax", "vars", "truncate", "tools", "output_schema"}


@dataclass
class Matchup:
    name: str
    old: Loaded | None
    new: Loaded
    rules: Rules
    referee: Referee
    is_new: bool = False  # the base may have the prompt, but it has no suite for it
    is_dropped: bool = False  # the pull request has the prompt, but it has no suite for it
    # Found while planning.
    has_same_cases: bool = False
    stops_using_input: bool = False
    _base_functions: set[tuple[str, str]] = field(default_factory=set)

    def is_touched(self) -> bool:
        old, new = self.old, self.new
        if old is None or self.is_new or old.version != new.version or self._settings_differ(old):
            return True
        if old.suite.case_files != new.suite.case_files:
            return True
        # The two sides agree so far, so the base's files tell what both depend on, and no new code runs.
        try:
            return old.reads_anything_else_in(new.suite.tree, self._note_function)
        except Problem:
            return True

    def plan(self) -> SuitePlan:
        baseline = self._baseline_contract()
        try:
            candidate = self._candidate_contract(baseline)
            joined = join_cases(*self._cases(baseline, candidate), baseline, candidate)
        except CandidateBroke as broke:
            assert baseline is not None
            return self._assemble(baseline, replace(baseline, version=self.new.version), Joined(), str(broke))
        self._report_edits(joined)
        self.stops_using_input = bool(baseline and "input" in baseline.prompt.uses - candidate.prompt.uses)
        return self._assemble(baseline, candidate, joined)

    def _settings_differ(self, old: Loaded) -> bool:
        before, after = old.suite.settings, self.new.suite.settings
        if _identity(before.model) != _identity(after.model):
            # A base without any model, as before the workflow existed, takes the pull request's.
            with suppress(Problem):
                if old.contract.model is not None:
                    return True
        return not self._same_checks(old) or any(
            getattr(before, key) != getattr(after, key) for key in REQUEST_SETTINGS
        )

    def _same_checks(self, old: Loaded) -> bool:
        before, after = (
            digest(
                [each.value for each in suite.checks],
                [getattr(suite.settings, key) for key in sorted(CASE_SETTINGS)],
            )
            for suite in (old.suite, self.new.suite)
        )
        return before == after

    def _baseline_contract(self) -> Contract | None:
        try:
            return self.old.contract if self.old else None
        except Problem as problem:
            self._base_is_unusable("prompt", problem)
            return None

    def _candidate_contract(self, baseline: Contract | None) -> Contract:
        try:
            return self.new.contract
        except BrokenPrompt as problem:
            if baseline is None:
                raise
            raise CandidateBroke(str(problem)) from None

    def _cases(self, baseline: Contract | None, candidate: Contract) -> tuple[Sequence[Case], Sequence[Case]]:
        old, new = self.old, self.new
        before: Sequence[Case] = ()
        if old and not self.is_new:
            try:
                # Variables that the candidate adds are no misspelt keys, but they never displace a check.
                before = old.cases(frozenset(candidate.prompt.uses) - CHECK_KEYS, self._note_function)
            except Problem as problem:
                if self._golden_differs(old, baseline, candidate):
                    self._base_is_unusable("golden set", problem)
        if self.is_dropped:
            return before, ()
        if old and before and not self._golden_differs(old, baseline, candidate):
            self.has_same_cases = True
            return before, before
        may_run: MayRun = None if self.referee.trusted else lambda *function: function in self._base_functions
        return before, new.cases(frozenset(baseline.prompt.uses if baseline else ()), may_run)

    def _golden_differs(self, old: Loaded, baseline: Contract | None, candidate: Contract) -> bool:
        newly_used = candidate.prompt.uses - (baseline.prompt.uses if baseline else frozenset())
        return (
            old.suite.case_files != self.new.suite.case_files
            or not self._same_checks(old)
            or bool(newly_used & (CHECK_KEYS | NOTE_KEYS | OWN_KEYS))
            or bool(candidate.prompt.cases or (baseline and baseline.prompt.cases))
            or old.golden_files.differs_from(self.new.suite.tree)
        )

    def _note_function(self, code: str, name: str) -> bool:
        self._base_functions.add((code, name))
        return True

    def _base_is_unusable(self, what: str, problem: object) -> None:
        if not self.is_new:
            text = f"The base's {what} cannot be used, so it was left out of the comparison. {problem}"
            self.referee.raise_concern("base_unusable", text, self.new.suite)

    def _report_edits(self, joined: Joined) -> None:
        if joined.baseline_problem:
            self._base_is_unusable("prompt", joined.baseline_problem)
        for cases, what in (
            ([] if self.is_dropped else joined.removed, "removes {}"),
            (joined.rewritten, "rewrites the inputs of {}"),
            (joined.no_longer_critical, "takes `critical` off {}"),
        ):
            if cases:
                names = [case.id for case in cases]
                text = f"This change {what.format(count(len(cases), 'case'))}: {some(names)}."
                self.referee.raise_concern("tests_weakened", text, self.new.suite, names)

    def _assemble(
        self, baseline: Contract | None, candidate: Contract, joined: Joined, broken: str = ""
    ) -> SuitePlan:
        suite, trials, old = self.new.suite, joined.trials, self.old
        own_model = candidate.model or (baseline.model if baseline else None)
        if own_model is None:
            raise no_model(suite)
        old_model, model = self.referee.models(suite, self._base_model(baseline), own_model)
        # Parameters belong to their model, so a side that runs on the other's model takes them too.
        params = baseline.params if baseline and model.id != own_model.id else candidate.params
        before = None
        if old and baseline and (broken or any(trial.baseline for trial in trials)):
            own_params = baseline.model is None or old_model.id == baseline.model.id
            contract = baseline if own_params else replace(baseline, params=params)
            before = Arm(
                old.label, _setup(contract, old_model, [each.baseline for each in trials if each.baseline])
            )
        after = Arm(
            self.new.label,
            _setup(replace(candidate, params=params), model, [each.candidate for each in trials]),
        )

        rules = self.rules
        judged = (each for each in trials if any(isinstance(check.test, Question) for check in each.checks))
        first_judged = next(judged, None)
        if not first_judged and not (rules.pairwise and before and trials):
            rules = replace(rules, judge=None, pairwise=False)
        elif rules.judge is None:
            raise no_judge(first_judged.case.place if first_judged else suite.place)
        else:
            self.referee.check_judge(rules.judge)
        diff = self.new.diff_from(old) if old else ""
        return SuitePlan(
            self.name,
            suite.name,
            rules,
            before,
            after,
            trials,
            self.is_new,
            suite.settings.weights,
            diff,
            broken=broken,
        )

    def _base_model(self, baseline: Contract | None) -> Model | None:
        if self.old is None or self.is_new:
            return None
        settings = self.old.suite.settings
        return (
            baseline.model if baseline else settings.model.to_model(settings.api) if settings.model else None
        )


def _identity(model: ModelSettings | None) -> object:
    """All that can change a reply, which a price or a timeout cannot."""
    return model and model.model_dump(exclude={"price", "timeout"})


def _setup(contract: Contract, model: Model, scripts: Sequence[Script]) -> Setup:
    shared = 0
    if len(scripts) > 1:
        first = scripts[0].messages[:-1]
        while shared < len(first) and all(
            each.messages[shared : shared + 1] == first[shared : shared + 1] for each in scripts
        ):
            shared += 1
    return Setup(model, contract.params, contract.tools, contract.output, shared)
