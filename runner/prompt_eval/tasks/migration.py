"""Runs every suite on its present model and on another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from prompt_eval.documents.place import Place
from prompt_eval.gate.verdict import not_measured
from prompt_eval.options import Options
from prompt_eval.phrases import some
from prompt_eval.pipeline import evaluate
from prompt_eval.plan.types import Scope
from prompt_eval.results import Report, SuiteResult
from prompt_eval.suites.models import ModelSettings, spell_out
from prompt_eval.suites.project import Side


def migrate(
    current: Side, target: str, params: Mapping[str, Any], only: Sequence[str], options: Options
) -> Report:
    """`params` are laid over each suite's for the new model. None takes one away."""
    ModelSettings.read(spell_out(target), Place("--to"))
    new = replace(current, model=target, params=params)
    report = evaluate(Scope(current, new, only=only, run_all=True), options)
    # A model that took no request has not been tried, so nothing is known to regress.
    if refusals := list(filter(None, map(_refusal, report.suites))):
        report = not_measured("\n".join(refusals), [suite.name for suite in report.suites], report.usage)
    return replace(report, sides=("Current", "New"))


def _refusal(suite: SuiteResult) -> str | None:
    samples = [sample for case in suite.cases for sample in case.candidate]
    if not suite.candidate or not samples or not all(sample.is_rejected for sample in samples):
        return None
    text = f"`{suite.candidate.model}` took no request of `{suite.name}`: {samples[0].remarks[0].reason}."
    if params := suite.candidate.params:
        text += f" It was sent {some(params, len(params))}. To leave one out, pass `--param NAME=null`."
    return text
