"""Runs the pipeline on an event's two commits."""

import posixpath
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from prompt_eval.action.base_inputs import (
    MEASURED_WITH,
    BaseInputs,
    base_inputs,
    changes_elsewhere,
    require_same_workflow,
    unmeasured_changes,
)
from prompt_eval.action.commits import Commits, commits_of
from prompt_eval.action.event import Event
from prompt_eval.action.job import Inputs, Job, suites_in
from prompt_eval.action.workspace import is_committed
from prompt_eval.change.types import DRIFT_SIDES, Scope
from prompt_eval.core.errors import BadInput
from prompt_eval.core.masking import is_key
from prompt_eval.core.options import Options, Progress
from prompt_eval.core.results import Report
from prompt_eval.files.trees.git import History
from prompt_eval.files.trees.revision import Revision
from prompt_eval.files.trees.tree import Tree
from prompt_eval.gate.acceptance import Acceptance
from prompt_eval.pipeline import evaluate
from prompt_eval.programs.types import Host
from prompt_eval.suites.project import Side

COMMITTED_CACHE = "The cache was not used: the repository has files in its folder. Remove them from git."
USE_THE_HOST = (
    "The Docker Action has none of your dependencies. Install them in an earlier step, and use "
    "`org/prompt-eval-action/host@v1`."
)
FORKS_CODE = (
    "A fork's code never runs in a job with keys. Review it, and push it to a branch of this repository."
)


def measure(
    job: Job, event: Event, inputs: Inputs, acceptance: Acceptance | None, progress: Progress
) -> Report:
    with commits_of(job, event) as commits:
        scope, notes = _scope(job, event, inputs, commits)
        options = replace(inputs.options, progress=progress, reproduce=_reproduce(event, inputs, commits))
        if is_committed(options.shard_dir, job.workspace, commits):
            raise BadInput("input `shard-dir`", "the repository has files there. Remove them from git.")
        if is_committed(options.cache_dir, job.workspace, commits):
            options, notes = replace(options, cache_dir=None), [*notes, COMMITTED_CACHE]
        if inputs.drift_baseline:
            return _drift(event, scope, inputs.drift_baseline, options)
        report = evaluate(scope, options, acceptance)
    # A `review` asks whether to merge. After the merge it has had its answer.
    exit_code = 0 if event.is_merged and report.verdict == "review" else report.exit_code
    sides = report.sides if event.pull else ("Before", "This commit")
    return replace(report, exit_code=exit_code, sides=sides, notes=[*report.notes, *notes])


def _drift(event: Event, scope: Scope, baseline: Path, options: Options) -> Report:
    # A pull request could bring a recording of its own.
    if event.has_baseline:
        raise BadInput("input `drift-baseline`", "give it only on `schedule` and `workflow_dispatch`.")
    scope = replace(scope, recording=baseline, sides=DRIFT_SIDES)
    return evaluate(scope, replace(options, reproduce="prompt-eval drift"))


def _scope(job: Job, event: Event, inputs: Inputs, commits: Commits) -> tuple[Scope, list[str]]:
    # Both sides are read from git, so neither an earlier step nor the kind of checkout changes them.
    own, candidate = inputs.deciding, Revision(commits.git, commits.candidate, job.workspace)
    scope = Scope(
        None,
        _side(candidate, own),
        only=suites_in(own["suite"]),
        trusted=not event.is_outside,
        host=_host(job, event),
    )
    if commits.baseline is None:
        return scope, []
    if commits.stale_merge and not event.is_on_request:
        require_same_workflow(job, Revision(commits.git, commits.stale_merge), candidate)
    baseline = Revision(commits.git, commits.baseline, job.workspace)
    history = History(commits.git, commits.baseline, commits.candidate)
    if not history.changed_under(job.workflow_folder):
        found = BaseInputs(own)
    elif event.is_on_request:
        found = BaseInputs(own, unmeasured_changes(job, baseline, candidate))
    else:
        found = base_inputs(job, own, baseline, candidate)
    scope = replace(
        scope,
        baseline=_side(baseline, found.values),
        history=history,
        run_all=inputs.run_all,
        changes=found.changes or changes_elsewhere(job, own, baseline, history),
    )
    return scope, found.notes


def _host(job: Job, event: Event) -> Host:
    host = Host() if job.env.get("PROMPT_EVAL_ON_HOST") else Host(advice=USE_THE_HOST)
    # Code can read the environment of the process that started it, so withholding a key would not do.
    has_keys = "ACTIONS_ID_TOKEN_REQUEST_TOKEN" in job.env or any(
        is_key(name, value) and not name.startswith(("INPUT_", "ACTIONS_")) for name, value in job.env.items()
    )
    return (
        replace(host, refusal=FORKS_CODE) if event.is_outside and (has_keys or event.is_on_request) else host
    )


def _side(tree: Tree, inputs: Mapping[str, str]) -> Side:
    path = posixpath.normpath(inputs["config"])
    config, folder = (path, "") if path.endswith((".yml", ".yaml")) else (None, "" if path == "." else path)
    return Side(tree, config, folder, inputs["model"] or None, inputs["judge"] or None)


def _reproduce(event: Event, inputs: Inputs, commits: Commits) -> str:
    given = {"base": event.pull.base_branch if event.pull else commits.baseline}
    given |= {name: inputs.deciding[name] for name in MEASURED_WITH}
    folder = "" if inputs.deciding["config"].endswith((".yml", ".yaml")) else given.pop("config")
    flags = "".join(f" --{name} {shlex.quote(value)}" for name, value in given.items() if value)
    return (f"cd {shlex.quote(folder)} && " if folder else "") + f"prompt-eval run{flags}"
