"""`prompt-eval migrate`: every suite on its present model and on another."""

from dataclasses import replace
from typing import Any

import click

from prompt_eval.change.types import Scope
from prompt_eval.commands.flags import Flags, measuring, suite_flag
from prompt_eval.core.errors import BadInput, Problem
from prompt_eval.core.results import Report, SuiteResult
from prompt_eval.core.text import some
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.yaml_values import parse_yaml
from prompt_eval.gate.verdict import not_measured
from prompt_eval.pipeline import evaluate
from prompt_eval.suites.models import ModelSettings, spell_out
from prompt_eval.suites.project import load_project, select_suites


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
    ModelSettings.read(spell_out(target), Place("--to"))
    current = flags.working_side()
    new = replace(current, model=target, params=dict(map(_param, params)))
    chosen = select_suites(current, load_project(current), suites)
    apps = [each.name for each in chosen if each.settings.app]
    left_out = (
        f"{some(apps)} cannot be moved: an `app` names its models. Change them in its code, and use `run`."
    )
    if len(apps) == len(chosen):
        raise Problem(left_out)
    suites = tuple(each.name for each in chosen if each.name not in apps)
    scope = Scope(current, new, only=suites, run_all=True, sides=("Current", "New"))
    with flags.options() as options:
        report = evaluate(scope, options)
    # A model that took no request has not been tried, so nothing is known to regress.
    if refusals := list(filter(None, map(_refusal, report.suites))):
        report = not_measured("\n".join(refusals), [suite.name for suite in report.suites], report.usage)
    return replace(report, sides=scope.sides, notes=[*report.notes, *[left_out] * bool(apps)])


def _refusal(suite: SuiteResult) -> str | None:
    samples = [sample for case in suite.cases for sample in case.candidate]
    if not suite.candidate or not samples or not all(sample.is_rejected for sample in samples):
        return None
    text = f"`{suite.candidate.model}` took no request of `{suite.name}`: {samples[0].remarks[0].reason}."
    if params := suite.candidate.params:
        text += f" It was sent {some(params, len(params))}. To leave one out, pass `--param NAME=null`."
    return text
