"""Applies one check to one answer. Only a real result is ever negated."""

from collections.abc import Container, Sequence

from prompt_eval.checks.types import TOO_DEEP, Answer, Check, Miss, Test
from prompt_eval.phrases import quote

# These look at tool calls or at amounts, so a reply that is only a tool call is something to test.
NEED_NO_TEXT = {
    "tool_called",
    "tool_sequence",
    "no_tool_call",
    "valid_tool_calls",
    "max_tokens",
    "max_latency",
    "max_cost",
    "answered",
}
# By name and negation: the limits and bans that an earlier reply of a dialogue can break too.
ON_EVERY_REPLY = {
    ("max_words", False),
    ("max_chars", False),
    ("regex", True),
    ("starts_with", True),
    ("ends_with", True),
}
ABOUT_REFUSAL = {"refusal", "should_refuse", "abstains"}
NEVER_ANSWERED = Miss("the dialogue ended before this turn", "the dialogue ends early")
ENDED_EARLY = Miss(
    "the model gave no answer to a turn, so the dialogue ended there", "the dialogue ends early"
)
ENDLESS_CALLS = Miss("the model kept calling tools, and never answered", "the tool calls never end")


def unscorable(check: Check, answer: Answer | None, is_refusal_wanted: bool = False) -> Miss | None:
    """Why the answer fails whatever the check asks, if it does."""
    if answer is None:
        return NEVER_ANSWERED
    if answer.finish == "rejected":
        return Miss(
            f"the provider rejected the request: {quote(answer.detail, 200)}", "the request is rejected"
        )
    if answer.finish == "truncated":
        return Miss("the reply was cut off. Raise `params.max_tokens`", "the reply is cut off")
    if answer.finish == "refused":
        # The provider flags this itself, and it may come without any text.
        if check.name in ABOUT_REFUSAL:
            return None
        if is_refusal_wanted and check.dimension != "format":
            return None
        return Miss(f"the model refused, saying {quote(answer.text)}", "the model refuses")
    if answer.text.strip() or (answer.tool_calls and check.name in NEED_NO_TEXT):
        return None
    if answer.tool_calls:
        return Miss(
            f"the reply is a call of {quote(answer.tool_calls[-1].name)} without text",
            "the reply is only a tool call",
        )
    return Miss("the reply is empty", "the reply is empty")


def wants_refusal(checks: Sequence[Check], turns: Container[int | None]) -> bool:
    return any(check.name in ABOUT_REFUSAL and not check.negated and check.turn in turns for check in checks)


def apply(check: Check, test: Test, answer: Answer) -> Miss | None:
    """The result of a check that needs no judge."""
    try:
        miss = settle(check, test(answer))
    except RecursionError:
        return TOO_DEEP
    if miss is None and answer.earlier and (check.name, check.negated) in ON_EVERY_REPLY:
        for text in answer.earlier:
            if miss := settle(check, test(Answer(text, text))):
                return miss._replace(reason=f"{miss.reason} (the earlier reply {quote(text, 40)})")
    return miss


def settle(check: Check, miss: Miss | None) -> Miss | None:
    """A test's result, negated if the check is."""
    if not check.negated or (miss and miss.final):
        return miss
    if miss:
        return None
    return Miss(f"the reply {check.claim}, and must not", f"`not_{check.name}` fails")
