"""Walks over the suites of both sides, and plans the ones that the change touches."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from prompt_eval.errors import MissingFile, Problem, ProblemList
from prompt_eval.phrases import quote, some
from prompt_eval.plan.loaded import Loaded
from prompt_eval.plan.pairing import pair_suites
from prompt_eval.plan.rules import Referee, Unusable
from prompt_eval.plan.suite_plan import Matchup
from prompt_eval.plan.types import Concern, Plan, Rules, Scope, SuitePlan
from prompt_eval.suites import layout
from prompt_eval.suites.contract import Version, highest_version
from prompt_eval.suites.project import Project, Suite, load_project, select_suites
from prompt_eval.suites.versions import are_versions_of_one_prompt, file_of, versions
from prompt_eval.trees.recording import file_differs


def make_plan(scope: Scope, unusable: Unusable | None = None) -> Plan:
    return _Planner(scope, unusable or {}).plan()


class _Planner:
    def __init__(self, scope: Scope, unusable: Unusable) -> None:
        self.scope = scope
        self.head = load_project(scope.head)
        self.referee = Referee(None, self.head, unusable, scope.trusted, scope.history is not None)
        self.base = self.referee.base = self._load_base()
        self.referee.concerns += scope.concerns
        self.notes: list[str] = []
        self.covered = {self.head.path}

    def plan(self) -> Plan:
        paired, dropped = pair_suites(self.base.suites if self.base else {}, self.head.suites)
        select_suites(self.scope.head, self.head, self.scope.only, [suite.name for suite in dropped])
        plans: list[SuitePlan] = []
        problems = ProblemList()
        for name, suite in self.head.suites.items():
            if self._is_selected(name):
                with problems.collect():
                    plans += self._plan_suite(suite, paired.get(name))
        for suite in dropped:
            if self._is_selected(suite.name):
                with problems.collect():
                    plans += self._plan_dropped(suite)
        problems.raise_any()
        if self.base and self.base.has_config and not self.head.has_config and paired:
            text = f"This change removes {quote(self.base.path)}, and with it the rules for its suites."
            self.referee.concerns.append(Concern("gate_loosened", text))
        ruling = (self.base or self.head).config
        self._check_coverage(ruling.gate.require_coverage)
        # Comparing two files or two models reviews no change, so there only a broken base matters.
        concerns = [
            each for each in self.referee.concerns if self.scope.history or each.rule == "base_unusable"
        ]
        gates = {
            name: old.settings.gate
            for name, old in [*paired.items(), *((each.name, each) for each in dropped)]
        }
        unique = {
            each[:3]: each._replace(is_enforced=not gates.get(each.suite, ruling.gate).report_only)
            for each in concerns
        }
        return Plan(plans, list(unique.values()), self.notes, ruling.budget)

    def _load_base(self) -> Project | None:
        """The base's project, if it sets any rules."""
        if self.scope.base is None:
            return None
        try:
            base = load_project(self.scope.base)
        except Problem as problem:
            text = f"The base's config cannot be used, so this change's settings apply. {problem}"
            self.referee.concerns.append(Concern("base_unusable", text))
            return None
        # A layout without a model was never gated, so the config that arrives now is the first.
        was_gated = base.has_config or (base.suites and (base.config.model or not self.head.has_config))
        return base if was_gated else None

    def _is_selected(self, name: str) -> bool:
        return not self.scope.only or name in self.scope.only

    def _plan_suite(self, suite: Suite, old: Suite | None) -> Iterator[SuitePlan]:
        rules = self.referee.rules(suite, old)
        version = highest_version(suite)
        self.covered.update(
            file_of(each) for pattern in suite.prompts for each in versions(suite.tree, pattern)
        )
        if old is None:
            matchup = Matchup(
                suite.name,
                self._before_adoption(suite, version),
                Loaded(suite, version),
                rules,
                self.referee,
                is_new=True,
            )
            yield from self._plan_matchup(matchup)
            return
        try:
            old_version = highest_version(old)
        except Problem as problem:
            self.referee.raise_concern(
                "base_unusable", f"The base has no prompt to compare with. {problem}", suite
            )
            old_version = ()
        self._check_left_behind(suite, old_version, version)
        before = Loaded(old, old_version) if old_version else None
        plans = list(
            self._plan_matchup(Matchup(suite.name, before, Loaded(suite, version), rules, self.referee))
        )
        promoted = " + ".join(version) if _is_versioned(suite) and version != old_version else ""
        yield from (replace(plan, promoted=promoted) for plan in plans)
        yield from self._plan_edited_versions(suite, old, version, rules, has_plan=bool(plans))

    def _plan_edited_versions(
        self, suite: Suite, old: Suite, highest: Version, rules: Rules, has_plan: bool
    ) -> Iterator[SuitePlan]:
        for position, pattern in enumerate(suite.prompts if _is_versioned(suite) else ()):
            for reference in versions(suite.tree, pattern):
                path = file_of(reference)
                if not file_differs(path, old.tree, suite.tree):
                    continue
                if old.tree.find(path) is None:
                    if reference not in highest:
                        self.notes.append(
                            f"{quote(path)} is new but not the highest version, so it was not evaluated."
                        )
                    continue
                self.notes.append(
                    f"{quote(path)} is a released version, edited in place, so it cannot be rolled back to."
                )
                if reference not in highest:
                    version = (*highest[:position], reference, *highest[position + 1 :])
                    name = f"{suite.name}@{posixpath.basename(path)}" if has_plan else suite.name
                    has_plan = True
                    yield from self._plan_matchup(
                        Matchup(name, Loaded(old, version), Loaded(suite, version), rules, self.referee)
                    )

    def _plan_matchup(self, matchup: Matchup) -> Iterator[SuitePlan]:
        if self.scope.run_all or matchup.is_touched():
            plan = matchup.plan()
            # A prompt inside a source file is not touched by every edit of that file.
            if self.scope.run_all or not ("#" in matchup.new.label and _changes_nothing(plan, matchup)):
                yield plan
            if matchup.stops_using_input:
                self.notes.append(
                    f"{quote(matchup.new.label)} no longer uses `input`, so it goes as the user's message. "
                    "Make sure that the application does the same."
                )
        for side in filter(None, (matchup.old, matchup.new)):
            self.covered.update(side.prompt_files.files, side.golden_files.files)

    def _before_adoption(self, suite: Suite, version: Version) -> Loaded | None:
        """The base's copy of a new suite's prompt, if it has one and it is not the same."""
        if self.scope.base is None:
            return None
        old = replace(suite, tree=self.scope.base.tree)
        with suppress(Problem):
            before = Loaded(old, highest_version(old))
            if before.prompt_differs_from(Loaded(suite, version)):
                return before
        return None

    def _plan_dropped(self, old: Suite) -> Iterator[SuitePlan]:
        before: Version = ()
        with suppress(Problem):
            before = highest_version(old)
        suite = replace(old, tree=self.head.tree)
        after = self._still_there(suite, before)
        if not after:
            self.notes.append(f"The suite {quote(old.name)} is deleted with its prompt.")
            return
        how = "" if self.head.has_config or not (self.base and self.base.has_config) else " with the config"
        text = f"This change removes the suite {quote(old.name)}{how}, but keeps its prompt {some(after)}."
        self.referee.raise_concern("suite_removed", text, old)
        self.covered.update(map(file_of, after))
        # The verdict is `review` already. What the change breaks is shown if the suite can still run.
        with suppress(Problem):
            baseline, candidate = Loaded(old, before), Loaded(suite, after)
            if before and baseline.prompt_differs_from(candidate):
                rules = self.referee.base_rules(old)
                yield Matchup(old.name, baseline, candidate, rules, self.referee, is_dropped=True).plan()

    def _still_there(self, suite: Suite, before: Version) -> Version:
        """Where a prompt that has lost its suite now is, if anywhere."""
        with suppress(MissingFile):
            return highest_version(suite)
        moved = []
        for reference in before:
            path, mark, key = reference.partition("#")
            if suite.tree.find(path) is None:
                path = (self.scope.history.new_name(path) if self.scope.history else None) or ""
            moved.append(path and path + mark + key)
        return tuple(moved) if all(moved) else ()

    def _check_left_behind(self, suite: Suite, before: Version, after: Version) -> None:
        """Pointing a suite at a copy would leave the prompt that production uses without a gate."""
        in_use = {
            each
            for other in self.head.suites.values()
            for pattern in other.prompts
            for each in versions(other.tree, pattern)
        }
        for reference in set(before) - in_use if before != after else ():
            is_older_version = any(are_versions_of_one_prompt(reference, each) for each in after)
            if suite.tree.find(file_of(reference)) is not None and not is_older_version:
                text = f"The suite now tests {some(after)}, and {quote(reference)} stays without one."
                self.referee.raise_concern("suite_removed", text, suite)

    def _check_coverage(self, is_required: bool) -> None:
        if self.scope.history is None or self.scope.only:
            return
        uncovered = [
            path
            for path in self.scope.history.changed_under(posixpath.join(self.head.folder, layout.FOLDER))
            if path not in self.covered
            and not posixpath.basename(path).lower().startswith((".", "readme"))
            and self.head.tree.glob(path)
        ]
        if uncovered:
            text = f"No suite covers {some(uncovered)}, so that change was not measured."
            if is_required:
                self.referee.concerns.append(Concern("require_coverage", text, "", uncovered))
            else:
                self.notes.append(text)


def _is_versioned(suite: Suite) -> bool:
    return any("*" in pattern or "?" in pattern for pattern in suite.prompts)


def _changes_nothing(plan: SuitePlan, matchup: Matchup) -> bool:
    if not plan.baseline or plan.broken or plan.baseline.setup.digest != plan.candidate.setup.digest:
        return False
    return matchup.has_same_cases and all(trial.baseline == trial.candidate for trial in plan.trials)
