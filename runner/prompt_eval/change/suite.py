"""Plans one comparison: a version of a prompt against its baseline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from prompt_eval.change.cases import CandidateBroke, Joined, join_cases
from prompt_eval.change.loaded import LoadedSuite, golden_differs
from prompt_eval.change.rules import Projects
from prompt_eval.change.types import Change, ChangeKind, Comparison, PairedCase, Rules
from prompt_eval.checks.tools import has_misspelt_name, vet_tools
from prompt_eval.checks.types import Check
from prompt_eval.core.errors import BrokenPrompt, Problem
from prompt_eval.core.messages import DEFAULT_TIMEOUT, Model, Script, Setup, shared_start
from prompt_eval.core.text import count, quote, some
from prompt_eval.suites.cases.keys import CHECK_KEYS
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.judge import no_judge
from prompt_eval.suites.prompt_spec import PromptSpec, no_model
from prompt_eval.targets.prompt import PromptTarget
from prompt_eval.targets.target import APP_MODEL, Target


@dataclass(frozen=True)
class SuitePlanner:
    name: str
    baseline: LoadedSuite | None
    candidate: LoadedSuite
    rules: Rules
    projects: Projects
    is_new: bool = False  # the base may have the prompt, but it has no suite for it
    is_dropped: bool = False  # the pull request has the prompt, but it has no suite for it
    _changes: list[Change] = field(default_factory=list)

    def plan(self) -> tuple[Comparison, list[Change]]:
        baseline = self._baseline_spec()
        try:
            candidate = self._candidate_spec(baseline)
            on_base, cases = self._cases()
            if offered := (*candidate.tools, *(baseline.tools if baseline else ())):
                named = ((case.place, case.checks, case.tool_results or ()) for case in cases)
                vet_tools(named, candidate.tools, self.candidate.suite.place)
                if on_base is not cases:  # a misspelt name protects nothing, so correcting it is free
                    on_base = _keeping(on_base, lambda check: not has_misspelt_name(check, offered))
            if self._has_code:
                from prompt_eval.change.code import build_ahead

                build_ahead([baseline, candidate], cases)
            joined = join_cases(on_base, cases, baseline, candidate)
        except CandidateBroke as broke:
            assert baseline is not None
            return self._assemble(baseline, baseline, [], broken=str(broke)), self._changes
        if joined.baseline_problem:
            self._base_is_broken("prompt", joined.baseline_problem)
        self._changes.extend(self._edits(joined))
        comparison = self._assemble(baseline, candidate, joined.cases)
        if self._has_code:
            comparison = self._with_code(comparison, baseline, candidate)
        return comparison, [*self._changes, *self._unused_variables(joined.cases)]

    @property
    def _has_code(self) -> bool:
        return any(side and side.suite.code for side in (self.baseline, self.candidate))

    def _with_code(
        self, comparison: Comparison, baseline: PromptSpec | None, candidate: PromptSpec
    ) -> Comparison:
        from prompt_eval.change.code import with_code

        comparison, changes = with_code(comparison, baseline, candidate, self.candidate)
        self._changes.extend(changes)
        return comparison

    def _change(self, kind: ChangeKind, text: str, subject: object = None) -> Change:
        return Change(kind, text, self.candidate.suite.name, subject)

    def _baseline_spec(self) -> PromptSpec | None:
        try:
            return self.baseline.spec if self.baseline else None
        except Problem as problem:
            self._base_is_broken("prompt", problem)
            return None

    def _candidate_spec(self, baseline: PromptSpec | None) -> PromptSpec:
        try:
            return self.candidate.spec
        except BrokenPrompt as problem:
            if baseline is None:
                raise
            raise CandidateBroke(str(problem)) from None

    def _cases(self) -> tuple[Sequence[Case], Sequence[Case]]:
        """The base's cases and the change's: one and the same list if they cannot differ."""
        baseline, on_base = self.baseline, self._base_cases()
        if self.is_dropped:
            return on_base, ()
        if baseline and on_base and not golden_differs(baseline, self.candidate):
            return on_base, on_base
        # A fork's custom checks may only be those that the base runs too.
        allowed = None if self.projects.trusted else baseline.functions if baseline else set()
        cases = self.candidate.cases(baseline.uses if baseline else frozenset(), allowed)
        # With no judge to ask, a change that removes the judged checks must still be able to merge.
        if self.rules.judge is None and any(check.is_judged for case in on_base for check in case.checks):
            text = "The base's judged checks have no judge, so they were left out of the comparison."
            self._changes.append(self._change("broken_base", text))
            on_base = _keeping(on_base, lambda check: not check.is_judged)
        return on_base, cases

    def _base_cases(self) -> Sequence[Case]:
        if self.baseline is None or self.is_new:
            return ()
        try:
            # Variables that the candidate adds are no misspelt keys, but they never displace a check.
            return self.baseline.cases(self.candidate.uses - CHECK_KEYS)
        except Problem as problem:
            if golden_differs(self.baseline, self.candidate):
                self._base_is_broken("golden set", problem)
            return ()

    def _base_is_broken(self, what: str, problem: object) -> None:
        if not self.is_new:
            text = f"The base's {what} cannot be used, so it was left out of the comparison. {problem}"
            self._changes.append(self._change("broken_base", text))

    def _edits(self, joined: Joined) -> Iterator[Change]:
        for cases, what in (
            ([] if self.is_dropped else joined.removed, "removes {}"),
            (joined.rewritten, "rewrites the inputs of {}"),
            (joined.no_longer_critical, "takes `critical` off {}"),
            (joined.quarantined, "puts {} in quarantine"),
        ):
            if names := [case.id for case in cases]:
                text = f"This change {what.format(count(len(cases), 'case'))}: {some(names)}."
                yield self._change("cases_edited", text, names)

    def _unused_variables(self, paired: Sequence[PairedCase]) -> Iterator[Change]:
        """A variable that the prompt stops reading takes the point out of the cases that give it."""
        gone = sorted(self.baseline.uses - self.candidate.uses) if self.baseline else []
        if unused := [
            name for name in gone if any(each.is_current and _gives(each.case, name) for each in paired)
        ]:
            text = f"{quote(self.candidate.label)} no longer uses {some(unused)}, which its cases still give."
            if "input" in unused and self.candidate.spec.sends("input"):
                text += (
                    " `input` now goes as the user's message. Make sure that the application does the same."
                )
            yield self._change("input_unused" if "input" in unused else "variable_unused", text)

    def _assemble(
        self,
        baseline: PromptSpec | None,
        candidate: PromptSpec,
        cases: Sequence[PairedCase],
        broken: str = "",
    ) -> Comparison:
        suite, own_model = self.candidate.suite, self._own_model(baseline, candidate)
        base_model, model, change = self.projects.models(suite, self._base_model(baseline), own_model)
        self._changes.extend(filter(None, [change]))
        # The change may be the very one that gives a slow model enough time.
        if (own_model.timeout or DEFAULT_TIMEOUT) > (base_model.timeout or DEFAULT_TIMEOUT):
            base_model, model = (each._replace(timeout=own_model.timeout) for each in (base_model, model))
        # Parameters belong to their model, so a side that runs on the other's model takes them too.
        if baseline and model.id != own_model.id and not suite.settings.app:
            candidate = replace(candidate, params=baseline.params)
        if baseline and baseline.model and baseline.model.id != base_model.id:
            baseline = replace(baseline, params=candidate.params)
        scripts = [each.baseline for each in cases if each.baseline]
        return Comparison(
            name=self.name,
            suite=suite.name,
            baseline=_target(self.baseline, baseline, base_model, scripts)
            if self.baseline and baseline and (broken or scripts)
            else None,
            candidate=_target(self.candidate, candidate, model, [each.candidate for each in cases]),
            cases=cases,
            rules=self._rules_in_use(cases, is_compared=bool(scripts)),
            is_new=self.is_new,
            weights=suite.settings.weights,
            diff=self.candidate.diff_from(self.baseline) if self.baseline else "",
            changed_files=self.candidate.changed_files(self.baseline)
            if self.baseline and suite.settings.blame
            else (),
            sources=self.candidate.sources,
            branches=candidate.prompt.branches,
            broken=broken,
        )

    def _own_model(self, baseline: PromptSpec | None, candidate: PromptSpec) -> Model:
        """The model that the change asks for."""
        if self.candidate.suite.settings.app:
            return candidate.model or APP_MODEL
        if candidate.model:
            return candidate.model
        if not (baseline and baseline.model):
            raise no_model(self.candidate.suite)
        text = f"This change leaves the suite without a model, so it ran on the base's `{baseline.model.id}`."
        self._changes.append(
            self._change("model_removed", f"{text} The next change could name any endpoint.")
        )
        return baseline.model

    def _base_model(self, baseline: PromptSpec | None) -> Model | None:
        if self.baseline is None or self.is_new:
            return None
        settings = self.baseline.suite.settings
        written = settings.model.to_model(settings.api) if settings.model else None
        model = baseline.model if baseline else written
        return model or (APP_MODEL if settings.app else None)

    def _rules_in_use(self, cases: Sequence[PairedCase], is_compared: bool) -> Rules:
        """With the base's pairwise criteria where they gate, and without a judge that nothing needs."""
        rules = self.rules
        criteria = self.baseline and not self.is_new and self.baseline.suite.settings.pairwise
        is_changed = criteria != rules.pairwise and rules.judge
        if (
            criteria
            and is_changed
            and ("pairwise" in rules.policy.tolerance or any(each.is_bare for each in cases))
        ):
            self._changes.append(
                self._change("pairwise_changed", "The pairwise criteria change.", rules.pairwise)
            )
            rules = replace(rules, pairwise=criteria)
        judged = next((each for each in cases if any(check.is_judged for check in each.checks)), None)
        if not judged and not (rules.pairwise and is_compared):
            return replace(rules, judge=None, pairwise=False)
        if rules.judge is None:
            raise no_judge(judged.case.place if judged else self.candidate.suite.place)
        self.projects.vetted(rules.judge.setup.model)
        return rules


def _keeping(cases: Sequence[Case], is_kept: Callable[[Check], bool]) -> list[Case]:
    return [replace(case, checks=tuple(filter(is_kept, case.checks))) for case in cases]


def _gives(case: Case, variable: str) -> bool:
    """The last message of a history stands for `input`."""
    return variable in case.values or (variable == "input" and bool(case.history))


def _target(loaded: LoadedSuite, spec: PromptSpec, model: Model, scripts: Sequence[Script]) -> Target:
    if loaded.suite.settings.app:
        from prompt_eval.change.code import app_target

        return app_target(spec, model)
    setup = Setup(model, spec.params, spec.tools, spec.output, _shared_messages(scripts))
    firsts = (script.messages[0].content for script in scripts if len(scripts) > 1)
    opening = next(firsts, "")
    for text in firsts:
        opening = opening if text.startswith(opening) else opening[: shared_start(text, opening)]
    return PromptTarget(loaded.label, setup, opening, loaded.suite.settings.max_tool_rounds)


def _shared_messages(scripts: Sequence[Script]) -> int:
    """How many leading messages all scripts have in common, short of the last."""
    opening = scripts[0].messages[:-1] if len(scripts) > 1 else ()
    for index, message in enumerate(opening):
        if any(script.messages[index : index + 1] != (message,) for script in scripts):
            return index
    return len(opening)
