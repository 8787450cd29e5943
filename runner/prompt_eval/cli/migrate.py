"""`prompt-eval migrate`: every suite on its present model and on another."""

from pathlib import Path
from typing import Any

import click

from prompt_eval.cli.flags import Flags, measuring, suite_flag
from prompt_eval.documents.yaml_values import parse_yaml
from prompt_eval.errors import BadInput
from prompt_eval.results import Report
from prompt_eval.tasks.migration import migrate
from prompt_eval.trees.git import project_root
from prompt_eval.trees.working import WorkingTree


def _param(written: str) -> tuple[str, Any]:
    name, _, value = written.partition("=")
    if not name or not value:
        raise BadInput("--param", "write NAME=VALUE, such as `effort=low` or `temperature=null`.")
    return name, parse_yaml(value, "--param")


@click.command("migrate")
@click.option("--to", "target", required=True, metavar="PROVIDER:ID", help="The model to move to.")
@click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter for the new model alone. `null` leaves one out. May be repeated.",
)
@suite_flag
@measuring
def command(flags: Flags, target: str, params: tuple[str, ...], suites: tuple[str, ...]) -> Report:
    """See what a switch of model would break, and what it would cost."""
    root = project_root(Path.cwd())
    with flags.options() as options:
        return migrate(
            flags.side(WorkingTree(root), root), target, dict(map(_param, params)), suites, options
        )
