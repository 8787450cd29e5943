"""The one pipeline behind every front: plan, compare, decide."""

import shlex
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from prompt_eval.change.planner import make_plan
from prompt_eval.change.rules import Unusable
from prompt_eval.change.types import Plan, Scope
from prompt_eval.compare.types import Outcome
from prompt_eval.core.errors import ModelUnusable, Problem
from prompt_eval.core.messages import Model
from prompt_eval.core.options import Options
from prompt_eval.core.results import Report, Usage
from prompt_eval.core.values import digest
from prompt_eval.gate.acceptance import Acceptance, fingerprint_of
from prompt_eval.gate.limits import limits_of
from prompt_eval.gate.verdict import decide, not_measured

INTERRUPTED = "Interrupted. With the cache on, running again goes on from here."


def evaluate(scope: Scope, options: Options, acceptance: Acceptance | None = None) -> Report:
    """Never raises: whatever keeps it from measuring gives the verdict `error`."""
    usage, names = Usage(), list[str]()
    if scope.recording:  # the question is what the model says today, which no cached reply can answer
        options = replace(options, cache_dir=None)
    try:
        plan = make_plan(scope)
        names = [each.name for each in plan.comparisons]
        plan, outcomes = measure(plan, options, usage, partial(make_plan, scope)) if names else (plan, [])
        if options.shard:
            note = "Shard {}/{} is sampled. The job that merges the shards gives the verdict."
            return Report(verdict="skip", exit_code=0, notes=[note.format(*options.shard)], usage=usage)
        report = decide(plan, outcomes, usage, acceptance)
    except (Exception, KeyboardInterrupt) as error:
        report = not_measured(explain(error), names, usage, error)
    else:
        commands = (f"{options.reproduce} --suite {shlex.quote(each.suite)}" for each in plan.comparisons)
        suites = zip(report.suites, commands, strict=True)
        report = replace(
            report, suites=[replace(suite, reproduce=options.reproduce and line) for suite, line in suites]
        )
    return replace(report, sides=scope.sides, is_partial=scope.selects is not None)


def measure(
    plan: Plan, options: Options, usage: Usage, replan: Callable[[Unusable], Plan] | None = None
) -> tuple[Plan, list[Outcome]]:
    """The plan that was carried out in the end, and its outcomes. A shard has none."""
    # Most pull requests change no prompt, and should not wait for these to load.
    from prompt_eval.compare.compare import compare
    from prompt_eval.models.sampler import Sampler
    from prompt_eval.models.session import with_sampler

    async def work(sampler: Sampler) -> tuple[Plan, list[Outcome]]:
        current, unusable = plan, dict[Model, str]()
        while True:
            comparisons = [(each, limits_of(each)) for each in current.comparisons]
            try:
                return current, await compare(comparisons, sampler, options.progress, options.shard)
            except ModelUnusable as problem:
                # The change may be the very one that replaces this model, and it must have a way to merge.
                unusable[problem.model] = str(problem)
                tried, current = _setups_of(current, problem.model), replan(unusable) if replan else current
                if tried & _setups_of(current, problem.model):
                    raise

    identity = digest([fingerprint_of(each) for each in plan.comparisons]) if options.shard_dir else ""
    return with_sampler(work, options, plan.budget, usage, identity)


def _setups_of(plan: Plan, model: Model) -> set[str]:
    return {setup.digest for each in plan.comparisons for setup in each.setups if setup.model == model}


def explain(error: BaseException) -> str:
    if isinstance(error, Problem):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    # Python's own exit code for this would be 1, which means that the prompt got worse.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"prompt-eval has a bug; please report it: {type(error).__name__} at {where}: {error}"
