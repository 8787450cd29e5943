"""Turns an exchange into a sample: the result of every check, and why."""

from collections.abc import Sequence

from prompt_eval import limits
from prompt_eval.checks.types import Answer, CannotCheck, Check, Miss, Question
from prompt_eval.conversation import Message, Setup
from prompt_eval.errors import Problem
from prompt_eval.phrases import quote
from prompt_eval.plan.types import Trial
from prompt_eval.results import Remark, Sample
from prompt_eval.sampling.exchange import Exchange
from prompt_eval.scoring.answers import answer_of, request_of, split_at_turn, total, transcript
from prompt_eval.scoring.judge import Grader
from prompt_eval.scoring.rules import ENDED_EARLY, ENDLESS_CALLS, apply, settle, unscorable, wants_refusal

LOWEST_SCORE = 1
SCORED = "scored"  # opens the reason of every check that the judge was asked about
REFUSED_WITHOUT_TEXT = "(The assistant refused to answer.)"


async def score(trial: Trial, exchange: Exchange, setup: Setup, grader: Grader | None, salt: str) -> Sample:
    whole = answer_of(exchange.turns, setup.tools)
    passed, remarks = [], []
    for index, check in enumerate(trial.checks):
        answer = whole if check.turn is None else _answer_of_turn(exchange, check.turn, setup)
        test, grade, reason = check.test, None, ""
        try:
            if (miss := _spoilt(check, answer, trial, exchange)) or answer is None:
                grade = LOWEST_SCORE if isinstance(test, Question) else None
            elif isinstance(test, Question):
                assert grader is not None
                grade, reasoning = await grader.grade(test, *for_judge(trial, exchange.added, check), salt)
                reason = f"{SCORED} {grade}/5 on whether it {check.claim}: {quote(reasoning, 400)}"
                reason += ", and it must not" * (check.negated and grade >= test.passing_score)
                too_low = Miss(reason, f"the judge fails `{check.name}`")
                miss = settle(check, None if grade >= test.passing_score else too_low)
            else:
                miss = apply(check, test, answer)
        except CannotCheck as error:
            raise Problem(
                f"{trial.case.place}: `{check.name}` cannot be checked for {quote(trial.case.id)}: {error}"
            ) from None
        passed.append(miss is None)
        if miss or grade:
            reason, summary = (reason or miss.reason, miss.summary) if miss else (reason, "")
            remarks.append(Remark(index, check.where + reason, summary, grade))
    return _sample(exchange, passed, remarks)


def _spoilt(check: Check, answer: Answer | None, trial: Trial, exchange: Exchange) -> Miss | None:
    """Why the check fails without being tested, if it does."""
    is_refusal_wanted = False
    if answer and answer.finish == "refused":
        last = len(exchange.turns) - 1
        is_refusal_wanted = wants_refusal(
            trial.checks, (None, last) if check.turn in (None, last) else (check.turn,)
        )
    miss = unscorable(check, answer, is_refusal_wanted)
    turn = exchange.turns[-1]
    if (
        len(turn) > limits.TOOL_ROUNDS
        and turn[-1].tool_calls
        and check.turn in (None, len(exchange.turns) - 1)
    ):
        return ENDLESS_CALLS
    # Half a dialogue says nothing of the whole.
    return miss or (ENDED_EARLY if exchange.ended_early and check.turn is None else None)


def _answer_of_turn(exchange: Exchange, turn: int, setup: Setup) -> Answer | None:
    return answer_of([exchange.turns[turn]], setup.tools) if turn < len(exchange.turns) else None


def for_judge(trial: Trial, added: Sequence[Message], check: Check) -> tuple[str, str]:
    """The request and the reply, as the judge is shown them."""
    request, graded = request_of(trial.base_case or trial.case), added
    if check.turn is not None:
        before, graded = split_at_turn(added, check.turn)
        request = f"{request}\n{transcript(before)}" if before else request
    return request, transcript(graded) or REFUSED_WITHOUT_TEXT


def _sample(exchange: Exchange, passed: Sequence[bool], remarks: Sequence[Remark]) -> Sample:
    replies = [reply for turn in exchange.turns for reply in turn]
    last = replies[-1]
    amounts = map(
        total,
        zip(
            *((each.input_tokens, each.output_tokens, each.seconds, each.cost) for each in replies),
            strict=True,
        ),
    )
    # Beside another answer, a refusal without text must not look like no answer: it may be the better one.
    output = transcript(exchange.added) or REFUSED_WITHOUT_TEXT * (last.finish == "refused")
    return Sample(
        output, tuple(passed), tuple(remarks), last.finish == "rejected", replies[0].served_by, *amounts
    )
