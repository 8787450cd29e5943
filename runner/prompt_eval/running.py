"""Carries out a plan, and plans again if one of the base's models turns out to be unusable."""

import shlex
from dataclasses import replace
from datetime import date

from prompt_eval.comparison.measure import Measured, measure
from prompt_eval.comparison.summary import summarise
from prompt_eval.conversation import Model
from prompt_eval.gate.reasons import reasons_for
from prompt_eval.options import Options
from prompt_eval.plan.planner import make_plan
from prompt_eval.plan.types import Plan, Scope
from prompt_eval.results import SuiteResult, Usage
from prompt_eval.sampling.faults import ModelUnusable
from prompt_eval.sampling.sampler import Sampler
from prompt_eval.sampling.session import with_sampler


def run_plan(plan: Plan, scope: Scope, options: Options, usage: Usage) -> tuple[Plan, list[SuiteResult]]:
    """The plan that was carried out in the end, and its results."""

    async def work(sampler: Sampler) -> tuple[Plan, list[Measured]]:
        current, unusable = plan, dict[Model, str]()
        while True:
            try:
                sampler.prepare(models_of(current))
                return current, await measure(current.suites, sampler, options.progress)
            except ModelUnusable as problem:
                # The change may be the very one that replaces this model, and it must have a way to merge.
                unusable[problem.model] = str(problem)
                current = make_plan(scope, unusable)
                if unusable.keys() & models_of(current):
                    raise

    final, measured = with_sampler(work, options, plan.budget, usage)
    return final, [_result(each, options) for each in measured]


def models_of(plan: Plan) -> list[Model]:
    parts = (
        part
        for suite in plan.suites
        if suite.trials
        for part in (suite.candidate, suite.baseline, suite.rules.judge)
    )
    return list(dict.fromkeys(part.setup.model for part in parts if part))


def _result(measured: Measured, options: Options) -> SuiteResult:
    result = summarise(measured, date.today())
    reproduce = options.reproduce and f"{options.reproduce} --suite {shlex.quote(measured.plan.suite)}"
    return replace(result, reasons=reasons_for(measured, result), reproduce=reproduce)
