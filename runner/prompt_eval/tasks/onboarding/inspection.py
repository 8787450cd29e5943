"""Plans every suite as a run would, and goes on past each fault so as to name them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from prompt_eval.documents.read import Document
from prompt_eval.errors import Problem, ProblemList
from prompt_eval.plan.loaded import Loaded
from prompt_eval.plan.rules import Referee
from prompt_eval.plan.suite_plan import Matchup
from prompt_eval.plan.types import Rules, SuitePlan
from prompt_eval.suites.config import Budget, Config
from prompt_eval.suites.contract import highest_version
from prompt_eval.suites.project import Project, Side, Suite, build_project, read_config, select_suites
from prompt_eval.tasks.onboarding.diagnosis import check_plan, diagnose


class Sound(NamedTuple):
    """A suite that has no fault."""

    plan: SuitePlan  # without a baseline, so it has dropped the rules that need one
    rules: Rules


@dataclass
class Inspection:
    suites: list[Sound] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)
    problems: ProblemList = field(default_factory=ProblemList)


def inspect(side: Side, only: Sequence[str] = ()) -> Inspection:
    found = Inspection()
    with found.problems.collect():
        config, has_config = read_config(side)
        try:
            project = build_project(side, config, has_config)
        except Problem as problem:
            found.problems.add(problem)
            _diagnose_the_rest(side, config, only, found.problems)
            return found
        found.budget = project.config.budget
        for suite in select_suites(side, project, only):
            _inspect_suite(project, suite, found)
    return found


def _inspect_suite(project: Project, suite: Suite, found: Inspection) -> None:
    problems, referee = ProblemList(), Referee(None, project, {}, trusted=True, is_review=False)
    try:
        loaded, rules = Loaded(suite, highest_version(suite)), referee.rules(suite, None)
        plan = Matchup(suite.name, None, loaded, rules, referee, is_new=True).plan()
    except Problem as first:
        # The planner stops at the first fault.
        diagnose(project, suite, problems)
        if not problems.messages:
            problems.add(first)
    else:
        check_plan(project, suite, plan, problems)
        if not problems.messages:
            found.suites.append(Sound(plan, rules))
    with found.problems.collect():
        problems.raise_any()


def _diagnose_the_rest(side: Side, config: Document, only: Sequence[str], problems: ProblemList) -> None:
    """A typo in the config need not hide the faults of the files that it names."""
    if not isinstance(config.value, dict):
        return
    project = build_project(side, config._replace(value=_without_faults(config.value)), has_config=True)
    for suite in project.suites.values():
        if not only or suite.name in only:
            diagnose(project, suite, problems, is_config_whole=False)


def _without_faults(written: dict[str, Any]) -> dict[str, Any]:
    """The config less its faulty keys, and less the suites that are left without a prompt."""
    try:
        Config.model_validate(written)
    except ValidationError as failure:
        faulty = {error["loc"][: 3 if error["loc"][:1] == ("suites",) else 1] for error in failure.errors()}
    else:
        return written
    kept = {key: value for key, value in written.items() if (key,) not in faulty}
    if kept.get("suites"):
        kept["suites"] = {
            name: {key: value for key, value in own.items() if ("suites", name, key) not in faulty}
            for name, own in kept["suites"].items()
            if not faulty & {("suites", name), ("suites", name, "prompt")}
        }
    return kept
