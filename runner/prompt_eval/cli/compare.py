"""`prompt-eval compare`: two prompt files, with no need for git or a config."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from prompt_eval.cli.flags import Flags, inside, measuring
from prompt_eval.errors import MissingFile
from prompt_eval.pipeline import evaluate
from prompt_eval.plan.types import Scope
from prompt_eval.prompts.types import Syntax
from prompt_eval.results import Report
from prompt_eval.suites.contract import highest_version, load_contract
from prompt_eval.suites.project import Side, Suite, load_project
from prompt_eval.suites.versions import file_of, versions
from prompt_eval.trees.working import WorkingTree


@click.command("compare")
@click.argument("old")
@click.argument("new")
@click.option(
    "--cases", multiple=True, metavar="FILE", help="The golden set.  [default: that of NEW's suite]"
)
@click.option("--syntax", type=click.Choice(get_args(Syntax)), help="How the prompts write their variables.")
@measuring
def command(flags: Flags, old: str, new: str, cases: tuple[str, ...], syntax: str | None) -> Report:
    """Compare two prompt files on one golden set."""
    for name in (old, new):
        if not Path(file_of(name)).is_file():
            raise MissingFile(name, "there is no such file. Check the path.")
    paths = [old, new, *cases, *([str(flags.config)] if flags.config else [])]
    named = [Path(name).absolute().parent.resolve() for name in paths]
    root = Path(os.path.commonpath([Path.cwd().resolve(), *named]))
    project_side = flags.side(WorkingTree(root), root)
    before, after = inside(root, Path(old)), inside(root, Path(new))

    known = _suite_of(project_side, before, after)
    own: dict[str, Any] = {
        "cases": [inside(root, Path(name)) for name in cases] or list(known.case_files if known else [])
    }
    own |= {"syntax": syntax} if syntax else {}
    name = known.name if known else Path(file_of(new)).name.partition(".")[0] or "compare"
    base, head = (
        replace(project_side, suites={name: {**own, "prompt": prompt}}) for prompt in (before, after)
    )
    # There is no pull request here that could be the one to mend a broken baseline.
    suite = load_project(base).suites[name]
    load_contract(suite, highest_version(suite), suite.tree)
    with flags.options() as options:
        return replace(evaluate(Scope(base, head, run_all=True), options), sides=("Old", "New"))


def _suite_of(side: Side, *prompts: str) -> Suite | None:
    """The suite that one of the prompts belongs to, if there is a config or a layout here."""
    for suite in load_project(side).suites.values():
        if set(prompts) & set(versions(suite.tree, suite.prompts[-1])):
            return suite
    return None
