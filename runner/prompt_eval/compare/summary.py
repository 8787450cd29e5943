"""Sums up one comparison: its rates, its findings, and what else a reader should know."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from prompt_eval.change.types import Comparison
from prompt_eval.checks.types import DIMENSIONS
from prompt_eval.compare.findings import correction_of, sort_cases
from prompt_eval.compare.rates import TOTAL, by_category, by_dimension, contests, observe, rate, side_result
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.steps import first_diff, notes_on_steps
from prompt_eval.compare.types import CaseSamples
from prompt_eval.core.results import NO_CATEGORY, Cause, SuiteResult, Unmeasured
from prompt_eval.core.text import count, percent, quote, some
from prompt_eval.models.advice import advice_on
from prompt_eval.stats.types import Evidence
from prompt_eval.targets.target import APP_MODEL

SMALL_SET = 30


def summarise(
    suite: SuiteSamples,
    comparable: Sequence[CaseSamples],
    evidence: Evidence,
    causes: Mapping[int, Cause | None],
    on_judge: Sequence[str],
) -> SuiteResult:
    comparison = suite.comparison
    is_app = comparison.candidate.setup.model == APP_MODEL
    baseline, weights = comparison.baseline, comparison.weights
    observed = list(observe(suite.cases, max(evidence.passes, comparison.samples)))
    findings, cases = sort_cases(suite, comparable, evidence, causes)
    candidate = side_result(comparison.candidate, [own for _, own in observed], weights)
    result = SuiteResult(
        name=comparison.name,
        has_equal_sides=comparison.has_equal_sides,
        baseline=side_result(baseline, [own for own, _ in observed if own], weights) if baseline else None,
        candidate=candidate,
        judge=comparison.rules.judge.setup.model.id if comparison.rules.judge else None,
        total=rate(TOTAL, observed) if observed else None,
        dimensions=by_dimension(observed),
        categories=by_category(observed),
        pairwise=list(contests(suite.cases)),
        corrected=list(filter(None, map(correction_of, suite.cases))),
        declines=evidence.drops,
        overall=evidence.overall if comparable and not comparison.is_partial else None,
        fragile=findings["fragile"],
        quarantined=findings["quarantined"],
        regressions=findings["regressed"],
        unmeasured=[
            Unmeasured(each.paired.id, each.unmeasured)
            for each in suite.cases
            if each.unmeasured and each.paired.is_current and not each.paired.case.quarantine
        ],
        not_resampled=findings["not_resampled"],
        flaky=findings["flaky"],
        fixed=findings["fixed"],
        failing=findings["failing"],
        diff=first_diff(suite.cases) if is_app and comparison.is_live else comparison.diff,
        promoted=comparison.promoted,
        cases=cases,
    )
    notes = [
        *comparison.notes,
        *(baseline.notes(candidate.served_by) if baseline else ()),
        *_on_results(result, suite.limits.tolerances["default"]),
        *_on_open_questions(evidence, comparable),
        *_on_the_set(result, comparison),
        *(notes_on_steps(suite.cases) if is_app and comparison.is_live else ()),
        *on_judge,
        *_on_models(comparison, candidate.served_by),
    ]
    return replace(result, notes=list(dict.fromkeys(notes)))


def _on_results(result: SuiteResult, tolerance: float) -> Iterator[str]:
    has_dropped = any(each.confirmed for each in result.declines)
    total_holds = not has_dropped and result.total and (result.total.change or 0) >= -tolerance - 1e-9
    hit = {each.category or NO_CATEGORY for each in result.regressions}
    for each in result.categories if total_holds else ():
        if (
            each.change
            and each.change_interval
            and each.change < -tolerance
            and (each.name in hit or each.change_interval[1] < 0)
        ):
            fall = f"from {percent(each.baseline or 0)} to {percent(each.candidate or 0)}"
            yield f"The category {quote(each.name)} fell {fall}, which the total hides."
    if blind := [each.id for each in (*result.regressions, *result.failing) if each.context_lacks_answer]:
        yield f"The context of {some(blind)} lacks the expected answer. Look at retrieval first."


def _on_open_questions(evidence: Evidence, cases: Sequence[CaseSamples]) -> Iterator[str]:
    if evidence.is_variation_unfair:
        yield "Even a harmless extra line may break this prompt, so only the exact prompts were judged."
    if evidence.unvaried:
        names = some(cases[case].paired.id for case in evidence.unvaried)
        yield f"With an added line there was no answer for {names}, so the exact prompts decided there."
    if evidence.fallen:
        parts = "the suite" if "" in evidence.fallen else some(evidence.fallen)
        yield f"On the exact prompts {parts} lost more cases than luck would, so none there is fragile."
    for drop in evidence.drops:
        if not drop.confirmed:
            yield (
                f"`{drop.name}` looks worse than its tolerance allows, and the samples ran out before "
                "that was sure. This golden set is too small or too noisy to show such a change."
            )
    if evidence.undecided:
        names = some(cases[case].paired.id for case in evidence.undecided)
        yield f"The samples ran out while {names} still looked worse: too noisy to be sure either way."
    if evidence.gains_left:
        left_over = count(evidence.gains_left, "case")
        yield f"The budget ran out before {left_over} that now passed could be confirmed as fixed."
    if left := [drop.name for drop in evidence.not_followed if drop.name not in DIMENSIONS]:
        yield f"At first look, {some(left)} also got worse. That was not re-sampled: the verdict was sure."


def _on_the_set(result: SuiteResult, comparison: Comparison) -> Iterator[str]:
    cases = result.total.cases if result.total else 0
    if 0 < cases < SMALL_SET and not comparison.is_partial:
        # The commonest fault that this many cases still miss one time in twenty.
        missed = 1 - 0.05 ** (1 / cases)
        yield (
            f"A set of {count(cases, 'case')} can show that one broke, but not a small change of rate: "
            f"it can miss a fault that affects up to {missed:.0%} of real inputs."
        )
    alone = sum(not each.baseline for each in comparison.cases)
    if alone and comparison.baseline and not comparison.is_partial:
        yield f"There is no baseline for {count(alone, 'case')}, so there is nothing to compare there."
    if added := sum(not each.is_on_base for each in comparison.cases):
        yield f"This change adds {count(added, 'case')}."
    if skipping := [each.case.skipped for each in comparison.cases if each.case.skipped]:
        left_out = some(dict.fromkeys(name for names in skipping for name in names), 20)
        size = count(len(skipping), "case")
        yield f"`skip_unsupported` left {left_out} out of {size}: that was not measured."
    if not comparison.rules.policy.resample:
        yield "`resample` is off: each case has one sample a side, so a flip may be noise."


def _on_models(comparison: Comparison, served_by: tuple[str, ...]) -> Iterator[str]:
    model, today = comparison.candidate.setup.model, date.today()
    yield from advice_on(model, served_by, today)
    output = comparison.candidate.setup.output
    if (model.provider == "anthropic" or model.api == "messages") and output and not output.schema:
        yield "Anthropic has no JSON mode without a schema, so `json_object` was not sent."
    if (
        model.provider == "http"
        and comparison.baseline
        and comparison.baseline.setup.model.endpoint == model.endpoint
    ):
        yield "One endpoint answered for both sides, so a change to the code behind it was not measured."
    if judge := comparison.rules.judge:
        yield from advice_on(judge.setup.model, (), today)
        if judge.setup.model.id == model.id:
            yield f"The judge is the model under test, `{model.id}`, and may favour its own style."
