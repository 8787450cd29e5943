"""`prompt-eval run`: the working tree against its merge base."""

import shlex
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from prompt_eval.change.types import Scope
from prompt_eval.commands.flags import FOLDER, Flags, measuring, suite_flag
from prompt_eval.core.errors import BadInput, Problem
from prompt_eval.core.options import parse_shard
from prompt_eval.core.results import Report
from prompt_eval.core.text import some
from prompt_eval.core.values import key_of
from prompt_eval.files.trees.git import Git, History
from prompt_eval.files.trees.revision import Revision
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.pipeline import evaluate
from prompt_eval.reports.files import shard_output
from prompt_eval.suites.cases.types import Case


def _shard_file(shard: str | None, shard_dir: Path | None, **_: object) -> dict[str, Path]:
    with suppress(BadInput):  # the command reports that
        return shard_output(parse_shard(shard or ""), shard_dir)
    return {}


@click.command("run")
@click.option("--base", metavar="REF", help="The branch to compare with.  [default: the main branch]")
@click.option("--all", "run_all", is_flag=True, help="Also run the suites that did not change.")
@suite_flag
@click.option("--case", "ids", multiple=True, metavar="ID", help="Only this case. May be repeated.")
@click.option("--category", "categories", multiple=True, metavar="NAME", help="Only this category's cases.")
@click.option("--failed", is_flag=True, help="Only the cases that blocked the last run.")
@click.option("--shard", metavar="K/N", help="Only sample the Kth of N parts, into --shard-dir.")
@click.option("--shard-dir", type=FOLDER, help="Where shards go. Without --shard, merge those and decide.")
@partial(measuring, other_outputs=_shard_file)
def command(
    flags: Flags,
    base: str | None,
    run_all: bool,
    suites: tuple[str, ...],
    ids: tuple[str, ...],
    categories: tuple[str, ...],
    failed: bool,
    shard: str | None,
    shard_dir: Path | None,
) -> Report:
    """Compare the working tree's prompts with the base branch's."""
    if shard and not shard_dir:
        raise BadInput("--shard", "give `--shard-dir` too: the folder that the last job will read.")
    part = parse_shard(shard) if shard else None
    git = Git.around(Path.cwd())
    candidate = flags.side(WorkingTree(git.root), git.root)
    if base is None and git.commit("HEAD") is None:  # nothing is committed yet, so every suite is new
        scope = Scope(None, candidate, only=suites)
    else:
        base = base or git.default_branch()
        commit = git.merge_base(base)
        scope = Scope(
            flags.side(Revision(git, commit), git.root), candidate, History(git, commit), suites, run_all
        )
    blocked = _blocked_last_time(git) if failed else {}
    if ids or categories or failed:
        if shard_dir:
            raise BadInput("--shard-dir", "a partial run cannot be sharded. Leave it out.")
        inputs = {(suite, key) for (suite, _), key in blocked.items()}  # they find a case that is renamed

        def selects(suite: str, case: Case) -> bool:
            is_blocked = (suite, case.id) in blocked or (failed and (suite, key_of(case.inputs)) in inputs)
            return is_blocked or case.id in ids or case.category in categories

        # A change that has been undone altogether has mended its cases too.
        scope = replace(scope, selects=selects, run_all=True)
    with flags.options("prompt-eval run" + (f" --base {shlex.quote(base)}" if base else "")) as options:
        report = evaluate(scope, replace(options, shard=part, shard_dir=shard_dir))
    if any(suite.cases for suite in report.suites):
        from prompt_eval.commands.last_run import keep_last_run

        keep_last_run(git, candidate, report)
    ran = {mark for suite in report.suites for case in suite.cases for mark in (case.id, case.inputs_key)}
    gone = [name for (suite, name), key in blocked.items() if key not in ran and suite in (suites or [suite])]
    unknown = [each for each in (*ids, *gone) if ran and each not in ran]
    return replace(report, notes=[*report.notes, f"There is no case {some(unknown)}."]) if unknown else report


def _blocked_last_time(git: Git) -> dict[tuple[str, str], str]:
    """By suite and id, the key of each case's inputs."""
    from prompt_eval.commands.last_run import read_last_run

    suites = read_last_run(git).suites.items()
    if blocked := {
        (suite, name): case.inputs_key
        for suite, cases in suites
        for name, case in cases.items()
        if case.has_blocked
    }:
        return blocked
    raise Problem("No case blocked the last run by itself. Run it whole, without `--failed`.")
