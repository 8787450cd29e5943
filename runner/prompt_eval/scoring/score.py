"""Turns an exchange into a sample: the result of every check, and why."""

from collections.abc import Sequence

from prompt_eval.checks.types import Answer, CannotCheck, Check, Miss, Question
from prompt_eval.conversation import Setup
from prompt_eval.errors import Problem
from prompt_eval.phrases import quote
from prompt_eval.plan.types import Trial
from prompt_eval.results import Remark, Sample
from prompt_eval.sampling.exchange import Exchange
from prompt_eval.scoring.answers import answer_of, request_of, split_at_turn, total, transcript
from prompt_eval.scoring.judge import Grader
from prompt_eval.scoring.rules import settle, unscorable, wants_refusal

LOWEST_SCORE = 1
REFUSED_WITHOUT_TEXT = "(The assistant refused to answer.)"


async def score(trial: Trial, exchange: Exchange, setup: Setup, grader: Grader | None, salt: str) -> Sample:
    whole = answer_of(exchange.turns, setup.tools)
    is_refusal_wanted = whole.finish == "refused" and wants_refusal(trial.checks)
    passed, remarks = [], []
    for index, check in enumerate(trial.checks):
        answer = whole if check.turn is None else _answer_of_turn(exchange, check.turn, setup)
        test, grade = check.test, None
        try:
            if (miss := unscorable(check, answer, is_refusal_wanted)) or answer is None:
                grade = LOWEST_SCORE if isinstance(test, Question) else None
                reason = miss.reason if miss else ""
            elif isinstance(test, Question):
                assert grader is not None
                grade, reasoning = await grader.grade(test, *_for_judge(trial, exchange, check), salt)
                reason = f"scored {grade}/5 on whether it {check.claim}: {quote(reasoning, 400)}"
                miss = settle(
                    check,
                    None if grade >= test.passing_score else Miss(reason, f"the judge fails `{check.name}`"),
                )
            else:
                miss = settle(check, test(answer))
                reason = miss.reason if miss else ""
        except CannotCheck as error:
            raise Problem(
                f"{trial.case.place}: `{check.name}` cannot be checked for {quote(trial.case.id)}: {error}"
            ) from None
        passed.append(miss is None)
        if miss or grade:
            turn = "" if check.turn is None else f"turn {check.turn + 1}: "
            remarks.append(Remark(index, turn + reason, miss.summary if miss else "", grade))
    return _sample(exchange, passed, remarks)


def _answer_of_turn(exchange: Exchange, turn: int, setup: Setup) -> Answer | None:
    return answer_of([exchange.turns[turn]], setup.tools) if turn < len(exchange.turns) else None


def _for_judge(trial: Trial, exchange: Exchange, check: Check) -> tuple[str, str]:
    """The request and the reply, as the judge is shown them."""
    request, graded = request_of(trial.base_case or trial.case), exchange.added
    if check.turn is not None:
        before, part = split_at_turn(exchange.added, check.turn)
        request, graded = f"{request}\n{transcript(before)}" if before else request, tuple(part)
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
    is_rejected = last.finish == "rejected"
    return Sample(
        transcript(exchange.added), tuple(passed), tuple(remarks), is_rejected, replies[0].served_by, *amounts
    )
