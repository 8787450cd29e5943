"""Plans the suites that a change touches, and states what else the change does."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from prompt_eval.change.loaded import LoadedSuite, golden_differs, is_touched, watched_changes
from prompt_eval.change.older_versions import changed_versions, refuse_new_strays
from prompt_eval.change.renames import pair_suites
from prompt_eval.change.rules import Projects, Unusable, load_base
from prompt_eval.change.suite import SuitePlanner
from prompt_eval.change.types import Change, Comparison, PairedCase, Plan, PolicyChange, Rules, Scope
from prompt_eval.change.unguarded import (
    left_behind,
    other_code_beside,
    survivors,
    uncovered_changes,
    version_if_any,
)
from prompt_eval.core.errors import Problem, ProblemList
from prompt_eval.core.text import quote, some
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.judge import load_judge
from prompt_eval.suites.project import Suite, load_project, select_suites
from prompt_eval.suites.prompt_spec import highest_version
from prompt_eval.suites.versions import file_of, is_pattern, versions


def make_plan(scope: Scope, unusable: Unusable | None = None) -> Plan:
    plan = _Planner(_with_host(scope), unusable or {}).plan()
    if scope.selects:
        plan = _part_of(plan, scope.selects)
    if scope.recording:
        from prompt_eval.change.recorded import against_recording

        return against_recording(plan, scope.recording)
    return plan


def _part_of(plan: Plan, selects: Callable[[str, Case], bool]) -> Plan:
    """Only those cases. What else the change does is left to a whole run."""
    parts = []
    for each in plan.comparisons:
        cases = [_as_it_stands(own) for own in each.cases if own.is_current and selects(each.name, own.case)]
        baseline = each.baseline if each.broken or any(own.baseline for own in cases) else None
        parts.append(replace(each, baseline=baseline, cases=cases, is_partial=True))
    if not (chosen := [each for each in parts if each.cases or each.broken]):
        known = some(paired.id for each in plan.comparisons for paired in each.cases)
        raise Problem(f"No case fits the selection. The cases are {known}.")
    return replace(plan, comparisons=chosen, changes=[], policy_changes=[], notes=[])


def _as_it_stands(paired: PairedCase) -> PairedCase:
    """A case whose checks the change edits has nothing on the base to be compared with. It must pass."""
    if not paired.dropped:
        return paired
    own = paired.case
    added = frozenset(range(len(own.checks)))
    return PairedCase(own, None, paired.candidate, own.checks, own.critical, added=added)


def _with_host(scope: Scope) -> Scope:
    host = replace(scope.host, candidate=scope.candidate.tree, history=scope.history)
    baseline = scope.baseline and replace(scope.baseline, host=host)
    return replace(scope, baseline=baseline, candidate=replace(scope.candidate, host=host))


class _Planner:
    def __init__(self, scope: Scope, unusable: Unusable) -> None:
        self.scope = scope
        self.project = load_project(scope.candidate)
        self.changes: list[Change] = []
        try:
            self.base = load_base(scope.baseline, self.project)
        except Problem as problem:
            self.base = None
            text = f"The base's config cannot be used, so this change's settings apply. {problem}"
            self.changes.append(Change("broken_config", text))
        self.changes += scope.changes
        self.projects = Projects(self.base, self.project, unusable, scope.trusted, scope.history is not None)
        self.policy_changes: list[PolicyChange] = []
        self.notes: list[str] = []
        self.covered = {self.project.path}  # the files that some suite accounts for

    def plan(self) -> Plan:
        only, ruling = self.scope.only, self.base or self.project
        on_base, dropped = pair_suites(self.base.suites if self.base else {}, self.project.suites)
        comparisons: list[Comparison] = []
        problems = ProblemList()
        for suite in select_suites(self.scope.candidate, self.project, only, [each.name for each in dropped]):
            with problems.collect():
                comparisons += self._plan_suite(suite, on_base.get(suite.name))
        for suite in dropped:
            if not only or suite.name in only:
                with problems.collect():
                    comparisons += self._plan_dropped(suite)
        problems.raise_any()
        self._compare_configs(has_kept_suites=bool(on_base))
        self._find_uncovered_files()
        # After a rename, a suite that stays and one that is dropped can have the same name.
        suites = [
            *(on_base if self.base else ruling.suites).items(),
            *((each.name, each) for each in dropped),
        ]
        return Plan(
            comparisons,
            self.changes,
            self.policy_changes,
            [("", ruling.config.gate), *((name, suite.settings.gate) for name, suite in suites)],
            self.projects.is_review,
            self.notes,
            ruling.config.budget,
        )

    def _plan_suite(self, suite: Suite, on_base: Suite | None) -> list[Comparison]:
        rules, change = self.projects.rules(suite, on_base)
        self.changes += filter(None, [change])
        self.policy_changes.append(PolicyChange(suite.name, rules.policy, suite.settings.gate))
        candidate, is_new = LoadedSuite(suite, highest_version(suite)), on_base is None
        self.covered.update(file_of(each) for files in suite.prompts for each in versions(suite.tree, files))
        baseline = self._baseline_of(on_base, candidate) if on_base else self._before_adoption(candidate)
        compared = baseline if baseline and (on_base or _is_another_prompt(baseline, candidate)) else None
        found = self._plan_if_touched(
            SuitePlanner(suite.name, compared, candidate, rules, self.projects, is_new)
        )
        if found and suite.settings.app and (model := self.scope.candidate.model):
            self.notes.append(
                f"{quote(suite.name)} is an application, so it ran on its own models, not on `{model}`."
            )
        is_promoted = baseline is None or baseline.version != candidate.version
        if on_base and is_promoted and any(map(is_pattern, suite.prompts)):
            found = [replace(each, promoted=candidate.label) for each in found]
        if self.scope.baseline and self.projects.is_review and not suite.code:
            others = {file_of(each) for other in self.project.suites.values() for each in other.prompts}
            refuse_new_strays(suite, self.scope.baseline.tree, self.covered | others)
            # Where the base's suite is broken, the verdict is `review` already.
            for version in changed_versions(baseline, candidate, self.notes) if baseline or is_new else ():
                name = f"{suite.name}@{version.name}" if found else suite.name
                found += self._plan_older_version(
                    SuitePlanner(name, version.baseline, version.candidate, rules, self.projects, is_new)
                )
        return found

    def _baseline_of(self, on_base: Suite, candidate: LoadedSuite) -> LoadedSuite | None:
        name = candidate.suite.name
        try:
            baseline = LoadedSuite(on_base, highest_version(on_base))
        except Problem as problem:
            self.changes.append(
                Change("broken_base", f"The base has no prompt to compare with. {problem}", name)
            )
            return None
        for reference in left_behind(candidate.suite, baseline.version, candidate.version):
            text = f"The suite now tests {some(candidate.version)}, and {quote(reference)} stays without it."
            self.changes.append(Change("suite_removed", text, name))
        return baseline

    def _before_adoption(self, candidate: LoadedSuite) -> LoadedSuite | None:
        """The base's copy of a new suite's prompt, if it has one."""
        if self.scope.baseline is None:
            return None
        suite = replace(candidate.suite, tree=self.scope.baseline.tree)
        version, code = version_if_any(suite), suite.code
        source = suite.tree.find(code.file) if code and code.function else None
        if code and source is not None and code.function.partition(".")[0].encode() not in source:
            return None  # the function is new
        return LoadedSuite(suite, version) if version else None

    def _plan_older_version(self, planner: SuitePlanner) -> list[Comparison]:
        try:
            return self._plan_if_touched(planner)
        except Problem as problem:
            # The cases have moved on with the highest version, so no edit could make them fit this one.
            edited = planner.candidate
            text = (
                f"The change to {quote(edited.label)} was not measured, as it cannot run the cases. {problem}"
            )
            diff = edited.diff_from(planner.baseline or edited)
            self.changes.append(Change("broken_base", text, edited.suite.name, diff))
            return []

    def _plan_if_touched(self, planner: SuitePlanner) -> list[Comparison]:
        baseline, candidate, found = planner.baseline, planner.candidate, []
        is_wanted = (
            self.scope.run_all or planner.is_new or baseline is None or is_touched(baseline, candidate)
        )
        # Whether a judge that is removed will be missed depends on the cases.
        loses_judge = planner.rules.judge and not candidate.suite.settings.judge
        if is_wanted or loses_judge:
            comparison, changes = planner.plan()
            self.changes += changes
            if loses_judge and comparison.rules.judge:
                text = "This change removes a judge that the suite needs, so the next could name any."
                self.changes.append(Change("judge_changed", text, candidate.suite.name))
            # A prompt that is in code, or is built by it, is not touched by every edit of that code.
            is_bystander = (
                baseline
                and ("#" in candidate.label or candidate.suite.code)
                and not planner.is_new
                and comparison.has_equal_sides
                and not golden_differs(baseline, candidate)
            )
            if self.scope.run_all or (is_wanted and not is_bystander):
                found.append(comparison)
            else:
                self.notes += comparison.notes
        self.notes += other_code_beside(baseline, candidate) if baseline and is_wanted else []
        for side in filter(None, (baseline, candidate)):
            self.covered.update(watched_changes(side.suite))
            self.covered.update(side.prompt_files.files, side.golden_files.files)
        return found

    def _plan_dropped(self, suite: Suite) -> list[Comparison]:
        assert self.base is not None
        version = version_if_any(suite)
        left = survivors(suite, version, self.project.tree, self.scope.history)
        is_whole = len(left) == len(suite.prompts)
        # What is left of a pair of files may be a part that other suites share.
        if not is_whole and self.covered.issuperset(map(file_of, left)):
            self.notes.append(f"The suite {quote(suite.name)} is deleted with its prompt.")
            return []
        how = " with the config" if self.base.has_config and not self.project.has_config else ""
        text = f"This change removes the suite {quote(suite.name)}{how}, but keeps its prompt {some(left)}."
        self.changes.append(Change("suite_removed", text, suite.name))
        self.covered.update(map(file_of, left))
        # What the change breaks is shown if the suite can still run.
        with suppress(Problem):
            baseline, own = LoadedSuite(suite, version), suite.settings
            candidate = LoadedSuite(replace(suite, tree=self.project.tree), left)
            if version and is_whole and baseline.prompt_differs_from(candidate):
                rules = Rules(own.gate, load_judge(own, suite.tree, self.base.path), own.pairwise)
                planner = SuitePlanner(suite.name, baseline, candidate, rules, self.projects, is_dropped=True)
                comparison, changes = planner.plan()
                self.changes += changes
                return [comparison]
        return []

    def _compare_configs(self, has_kept_suites: bool) -> None:
        """New suites inherit the top of the config, whatever the others set."""
        if self.base and (self.project.has_config or not self.base.has_config):
            self.policy_changes.append(PolicyChange("", self.base.config.gate, self.project.config.gate))
        elif self.base and has_kept_suites:
            text = f"This change removes {quote(self.base.path)}, and with it the rules for its suites."
            self.changes.append(Change("config_removed", text))

    def _find_uncovered_files(self) -> None:
        history = None if self.scope.only else self.scope.history
        if history and (files := uncovered_changes(history, self.project.folder, self.covered)):
            text = f"No suite covers {some(files)}, so that change was not measured."
            self.changes.append(Change("files_uncovered", text, "", files))


def _is_another_prompt(baseline: LoadedSuite, candidate: LoadedSuite) -> bool:
    with suppress(Problem):
        # Which files a dynamic prompt reads is not known until it is rendered.
        return baseline.prompt_differs_from(candidate) or baseline.spec.prompt.is_dynamic
    return False
