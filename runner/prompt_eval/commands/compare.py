"""`prompt-eval compare`: two prompt files, with no need for git or a config."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from prompt_eval.change.types import Scope
from prompt_eval.commands.flags import Flags, inside, measuring
from prompt_eval.compare.ranking import ranked
from prompt_eval.core.errors import MissingFile
from prompt_eval.core.results import Report
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.pipeline import evaluate
from prompt_eval.suites.project import Side, Suite, load_project
from prompt_eval.suites.prompt_spec import highest_version, load_spec
from prompt_eval.suites.prompts.types import Syntax
from prompt_eval.suites.versions import file_of, versions


@click.command("compare")
@click.argument("old")
@click.argument("new", nargs=-1, required=True)
@click.option(
    "--cases", multiple=True, metavar="FILE", help="The golden set.  [default: that of NEW's suite]"
)
@click.option("--syntax", type=click.Choice(get_args(Syntax)), help="How the prompts write their variables.")
@measuring
def command(
    flags: Flags, old: str, new: tuple[str, ...], cases: tuple[str, ...], syntax: str | None
) -> Report:
    """Compare a prompt file with another on one golden set, or with several and rank them."""
    for name in (old, *new):
        if not Path(file_of(name)).is_file():
            raise MissingFile(name, "there is no such file. Check the path.")
    paths = [old, *new, *cases, *([str(flags.config)] if flags.config else [])]
    named = [Path(name).absolute().parent.resolve() for name in paths]
    root = Path(os.path.commonpath([Path.cwd().resolve(), *named]))
    side = flags.side(WorkingTree(root), root)
    old_path, *new_paths = (inside(root, Path(name)) for name in (old, *dict.fromkeys(new)))

    known = _suite_of(side, old_path, *new_paths)
    own: dict[str, Any] = {
        "cases": [inside(root, Path(name)) for name in cases] or list(known.case_files if known else [])
    }
    own |= {"syntax": syntax} if syntax else {}
    name = known.name if known else Path(file_of(new[0])).name.partition(".")[0] or "compare"
    # Each candidate is a suite. Their baselines send the same requests, which are paid for once.
    prompts = dict(zip(new_paths if new_paths[1:] else [name], new_paths, strict=True))
    baseline = replace(side, like=name, suites={each: own | {"prompt": old_path} for each in prompts})
    candidate = replace(baseline, suites={each: own | {"prompt": path} for each, path in prompts.items()})
    # There is no pull request here that could be the one to mend a broken baseline.
    suite = next(iter(load_project(baseline).suites.values()))
    load_spec(suite, highest_version(suite), suite.tree)
    with flags.options() as options:
        report = evaluate(Scope(baseline, candidate, run_all=True, sides=("Old", "New")), options)
    return ranked(report) if new_paths[1:] else report


def _suite_of(side: Side, *prompts: str) -> Suite | None:
    """The suite that one of the prompts belongs to, if there is a config or a layout here."""
    for suite in load_project(side).suites.values():
        if set(prompts) & set(versions(suite.tree, suite.prompts[-1])):
            return suite
    return None
