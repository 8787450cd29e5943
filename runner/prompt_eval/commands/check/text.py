"""What `check` says about the suites that are sound: their size, their cost, and what a case sends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from prompt_eval.change.types import Comparison, PairedCase
from prompt_eval.checks.types import Question
from prompt_eval.commands.check.inspection import Inspection, Sound
from prompt_eval.compare.scoring.answers import request_of
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import named
from prompt_eval.core.messages import Reply, Setup
from prompt_eval.core.text import count, quote, some
from prompt_eval.models.advice import advice_on
from prompt_eval.models.prices import cost_of, price_of
from prompt_eval.suites.config import BudgetSettings
from prompt_eval.targets.target import APP_MODEL

SIDES = 2
CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS = 200
JUDGE_INSTRUCTION_TOKENS, JUDGE_REPLY_TOKENS = 150, 60
ASSUMPTIONS = (
    f"The estimate is for a changed prompt and an empty cache: one sample a side, {CHARACTERS_PER_TOKEN} "
    f"characters a token, and {REPLY_TOKENS} tokens a reply (or `max_tokens`, if less). "
    "Re-sampling, reasoning, tool rounds and `min_kappa` add to it."
)


@dataclass
class Estimate:
    """The use of one model in comparing a changed prompt with its base, before any re-sampling."""

    setup: Setup
    calls: int = 0
    input_tokens: float = 0
    output_tokens: float = 0

    def add(self, input_tokens: float, output_tokens: float) -> None:
        self.calls += SIDES
        self.input_tokens += SIDES * input_tokens
        self.output_tokens += SIDES * output_tokens

    @property
    def dollars(self) -> float | None:
        tokens = Reply("", input_tokens=round(self.input_tokens), output_tokens=round(self.output_tokens))
        return cost_of(tokens, price_of(self.setup))


def estimate_model(comparison: Comparison) -> Estimate:
    setup = comparison.candidate.setup
    estimate, reply = Estimate(setup), _reply_tokens(setup)
    attached = _tokens(*(str(each) for each in (*setup.tools, setup.output) if each))
    for paired in comparison.cases:
        sent = attached + _tokens(*(message.content for message in paired.candidate.messages))
        estimate.add(sent, reply)
        for followup in paired.candidate.followups:
            sent += reply + _tokens(followup)
            estimate.add(sent, reply)
    return estimate


def estimate_judge(comparison: Comparison, judge: Setup, is_pairwise: bool) -> Estimate:
    estimate, reply = Estimate(judge), _reply_tokens(comparison.candidate.setup)
    for paired in comparison.cases:
        questions = [check.test for check in paired.checks if isinstance(check.test, Question)]
        if not questions and not is_pairwise:
            continue
        sent = JUDGE_INSTRUCTION_TOKENS + _tokens(request_of(paired.case)) + reply
        for question in questions:
            asked = _tokens(question.criteria, question.context, question.reference)
            estimate.add(sent + asked, JUDGE_REPLY_TOKENS)
        if is_pairwise:  # both replies, once in each order
            estimate.add(sent + reply, JUDGE_REPLY_TOKENS)
    return estimate


def _tokens(*texts: str) -> float:
    return sum(map(len, texts)) / CHARACTERS_PER_TOKEN


def _reply_tokens(setup: Setup) -> int:
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    limits = [limit for name in names if isinstance(limit := setup.params.get(name), int)]
    return min([REPLY_TOKENS, *limits])


def describe(inspection: Inspection, today: date) -> Iterator[str]:
    estimates: list[Estimate] = []
    for suite in inspection.suites:
        comparison, own = suite.comparison, _estimates(suite)
        checks = sum(len(paired.checks) for paired in comparison.cases)
        size = f"{count(len(comparison.cases), 'case')}, {count(checks, 'check')}"
        yield f"{comparison.name}: {comparison.candidate.name}, {size}"
        for role, estimate in zip(
            ("model", "judge")[comparison.candidate.setup.model == APP_MODEL :], own, strict=False
        ):
            yield f"  {role} {estimate.setup.model.id}: {_spending([estimate])}"
        if skipped := dict.fromkeys(name for paired in comparison.cases for name in paired.case.skipped):
            yield f"  left out by `skip_unsupported`: {some(skipped)}"
        estimates += own
    if len(estimates) > 1:
        yield f"In all: {_spending(estimates)}"
    if estimates:
        yield ASSUMPTIONS
    models = dict.fromkeys(each.setup.model for each in estimates)
    notes = [note for model in models for note in advice_on(model, (), today)]
    yield from (f"Note: {note}" for note in dict.fromkeys([*notes, *_over(inspection.budget, estimates)]))


def show_case(comparisons: Sequence[Comparison], wanted: str) -> Iterator[str]:
    """`wanted` is a case's id or, if no case has that id, its number in the suite."""
    cases = [
        (comparison, paired)
        for comparison in comparisons
        for paired in comparison.cases
        if paired.case.id == wanted
    ]
    if not cases and wanted.isdecimal():
        cases = [
            (comparison, comparison.cases[int(wanted) - 1])
            for comparison in comparisons
            if 0 < int(wanted) <= len(comparison.cases)
        ]
    if not cases:
        known = some(paired.case.id for comparison in comparisons for paired in comparison.cases)
        raise Problem(f"--show: there is no case {quote(wanted)}. Give a number from 1, or one of {known}.")
    for comparison, paired in cases:
        yield f"{comparison.name}: case {paired.case.id} ({paired.case.place})"
        yield from _exchange(paired)
        yield ""


def _exchange(paired: PairedCase) -> Iterator[str]:
    for message in paired.candidate.messages:
        yield f"--- {message.role} ---\n{named(message.content)}"
    for followup in paired.candidate.followups:
        yield f"--- user, after the model's reply ---\n{followup}"
    yield "--- checks ---"
    yield from (f"{check.dimension}: {check.label}" for check in paired.checks)


def _estimates(suite: Sound) -> list[Estimate]:
    judge = suite.rules.judge
    judged = estimate_judge(suite.comparison, judge.setup, bool(suite.rules.pairwise)) if judge else None
    # Only running an application shows which calls it makes.
    own = [] if suite.comparison.candidate.setup.model == APP_MODEL else [estimate_model(suite.comparison)]
    return [*own, *([judged] if judged and judged.calls else [])]


def _spending(estimates: Sequence[Estimate]) -> str:
    calls, costs = count(sum(each.calls for each in estimates), "call"), [each.dollars for each in estimates]
    if None in costs:
        return f"{calls}, cost unknown" + (" (set the model's `price`)" if len(costs) == 1 else "")
    dollars = sum(filter(None, costs))
    return f"{calls}, " + ("under $0.01" if 0 < dollars < 0.01 else f"about ${dollars:,.2f}")


def _over(budget: BudgetSettings, estimates: Sequence[Estimate]) -> Iterator[str]:
    for key, limit, needed in (
        ("calls", budget.calls, sum(each.calls for each in estimates)),
        ("dollars", budget.dollars, sum(each.dollars or 0 for each in estimates)),
    ):
        if limit and needed > limit:
            yield f"The estimate is over `budget.{key}` ({limit:g}). A run that spends it ends in `error`."
