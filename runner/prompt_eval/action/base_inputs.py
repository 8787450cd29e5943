"""The inputs that the base branch's workflow gives this job.

The runner only tells us the pull request's. Using those for both sides would hide a change of model, and
let a pull request pick its own judge.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from prompt_eval.action.inputs import suites_in
from prompt_eval.action.job import Job
from prompt_eval.github.workflow_files import (
    EXPRESSION,
    Step,
    inputs_of_calls,
    read_workflow,
    steps_in,
    without_versions,
)
from prompt_eval.phrases import quote, some
from prompt_eval.plan.types import Concern
from prompt_eval.trees.tree import Tree

# No pull request can change what these stand for.
SETTLED = re.compile(r"(vars|secrets)\.\w+")
MEASURED_WITH = ("config", "model", "judge")
UNKNOWN = "${{ unknown }}"


@dataclass
class BaseInputs:
    values: dict[str, str]
    concerns: list[Concern] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def base_inputs(job: Job, own: Mapping[str, str], base: Tree, head: Tree) -> BaseInputs:
    before, after = (_steps(job, tree) for tree in (base, head))
    step = max(
        (each for each in after if all(_fits(each.inputs[name], own[name]) for name in own)),
        key=lambda each: (each.job == job.variable("JOB"), each.file == job.workflow_file),
        default=None,
    )
    # Without a step, the inputs are given somewhere out of sight, such as another repository's workflow.
    passed_on = inputs_of_calls(read_workflow(base, job.workflow_file))
    unseen = {name: UNKNOWN if value or name in passed_on else "" for name, value in own.items()}
    new = step or Step(job.workflow_file, job.variable("JOB"), unseen)
    old = _counterpart(new, own, before, after)
    if old is None and step is None and read_workflow(base, new.file):
        old = new
    if old is None:
        return _of_a_new_job(own)
    is_reworked = any(
        without_versions(read_workflow(base, path)) != without_versions(read_workflow(head, path))
        for path in {job.workflow_file, old.file, new.file}
    )
    found = BaseInputs(dict(own))
    for name in (*MEASURED_WITH, "suite"):
        text = old.inputs[name]
        expressions = EXPRESSION.findall(text)
        if not expressions:
            found.values[name] = text
        elif text != new.inputs[name] or (is_reworked and not all(map(SETTLED.fullmatch, expressions))):
            why = f"The workflow changes, and the base's input `{name}` cannot be worked out from it."
            found.concerns.append(
                Concern("base_unusable", f"{why} Both sides use {quote(own[name])}.", subject=own[name])
            )
    suites, base_suites = suites_in(own["suite"]), suites_in(found.values["suite"])
    if suites and not (base_suites and set(base_suites) <= set(suites)):
        found.concerns.append(Concern("gate_loosened", f"This job now runs only {some(suites)}."))
    return found


def unmeasured_changes(job: Job, base: Tree, head: Tree) -> list[Concern]:
    """A maintainer's run has the default branch's inputs, so it cannot measure a change to them."""
    before, after = (
        sorted({tuple(each.inputs.values()) for each in _steps(job, tree)}) for tree in (base, head)
    )
    text = "This change edits the Action's inputs in a workflow, which was not measured."
    return [] if before == after else [Concern("inputs_changed", text, subject=after)]


def _steps(job: Job, tree: Tree) -> list[Step]:
    return steps_in(tree, job.workflow_folder, job.variable("ACTION_REPOSITORY"))


def _fits(written: str, value: str) -> bool:
    return "${{" in written or written == value


def _counterpart(
    new: Step, own: Mapping[str, str], before: Sequence[Step], after: Sequence[Step]
) -> Step | None:
    """The base's step that this one continues, however its job or file is named now."""
    if new in before:
        return new
    # A step that the pull request still has is continued by that one.
    gone = [each for each in before if each not in after]

    def likeness(old: Step) -> tuple[bool, ...]:
        same = {name: old.inputs[name] in (new.inputs[name], own[name]) for name in own}
        return (
            all(same.values()),
            same["name"] and bool(own["name"]),
            same["config"],
            same["suite"],
            old.job == new.job,
            old.file == new.file,
            same["model"],
        )

    return max(gone, key=likeness, default=None)


def _of_a_new_job(own: Mapping[str, str]) -> BaseInputs:
    """The base has only its config. Where that sets no model or judge, the pull request's applies."""
    given = [name for name in ("model", "judge") if own[name]]
    note = f"This job is new, so its input for {some(given)} has no value on the base to be held against."
    return BaseInputs({**own, "model": "", "judge": ""}, notes=[note] if given else [])
