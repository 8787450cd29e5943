"""`prompt-eval migrate`: every suite on its present model and on another."""

from dataclasses import replace
from pathlib import Path

import click

from prompt_eval.cli.flags import Flags, measuring, suite_flag
from prompt_eval.pipeline import evaluate
from prompt_eval.plan.types import Scope
from prompt_eval.results import Report
from prompt_eval.trees.git import project_root
from prompt_eval.trees.working import WorkingTree


@click.command("migrate")
@click.option("--to", "target", required=True, metavar="PROVIDER:ID", help="The model to move to.")
@suite_flag
@measuring
def command(flags: Flags, target: str, suites: tuple[str, ...]) -> Report:
    """See what a switch of model would break, and what it would cost."""
    root = project_root(Path.cwd())
    current = flags.side(WorkingTree(root), root)
    with flags.options() as options:
        report = evaluate(Scope(current, replace(current, model=target), only=suites, run_all=True), options)
    return replace(report, sides=("Current", "New"))
