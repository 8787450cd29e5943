"""What the checks, the judge and the reports see of an exchange."""

from collections.abc import Iterable, Iterator, Sequence

from prompt_eval.checks.judged import CONTEXT_KEYS
from prompt_eval.checks.types import Answer
from prompt_eval.core.messages import Message, Reply, Tool
from prompt_eval.core.values import as_text, total
from prompt_eval.suites.cases.types import Case


def answer_of(turns: Sequence[Sequence[Reply]], tools: tuple[Tool, ...]) -> Answer:
    replies = [reply for turn in turns for reply in turn]
    last = replies[-1]
    if len(replies) == 1:
        return Answer(
            last.text,
            last.text,
            last.finish,
            last.detail,
            last.tool_calls,
            tools,
            last.output_tokens,
            last.seconds,
            last.cost,
        )

    def most(amounts: Iterable[float | None]) -> float | None:
        known = [each for each in amounts if each is not None]
        return max(known) if len(known) == len(turns) else None

    return Answer(
        text=last.text,
        said="\n".join(reply.text for reply in replies),
        finish=last.finish,
        detail=last.detail,
        tool_calls=tuple(call for reply in replies for call in reply.tool_calls),
        tools=tools,
        output_tokens=most(total(reply.output_tokens for reply in turn) for turn in turns),
        seconds=most(total(reply.seconds for reply in turn) for turn in turns),
        cost=most(total(reply.cost for reply in turn) for turn in turns),
        earlier=tuple(reply.text for reply in replies[:-1] if reply.text.strip()),
    )


def transcript(messages: Sequence[Message]) -> str:
    """A lone reply as it is, and anything more with its roles."""
    if len(messages) == 1 and not messages[0].tool_calls:
        return messages[0].content
    return "\n".join(_with_roles(messages))


def last_reply(output: str) -> str:
    """The text that a transcript ends in, or nothing if it ends in a tool call."""
    if not output.startswith(("[assistant] ", "[tool call] ")):
        return output
    _, role, text = f"\n{output}".rpartition("\n[assistant] ")
    return text if role and "\n[tool call] " not in text else ""


def _with_roles(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if message.content or not message.tool_calls:
            yield f"[{message.role}] {message.content}"
        yield from (f"[tool call] {call.name}({call.arguments})" for call in message.tool_calls)


def split_at_turn(messages: Sequence[Message], turn: int) -> tuple[Sequence[Message], Sequence[Message]]:
    """What came before the model's part of a turn, and that part."""
    starts = [
        0,
        *(index + 1 for index, message in enumerate(messages) if message.role == "user"),
        len(messages) + 1,
    ]
    return messages[: starts[turn]], messages[starts[turn] : starts[turn + 1] - 1]


def request_of(case: Case) -> str:
    """What the user asked. The judge sees this and never the prompt, which could talk to it."""
    values = {name: value for name, value in case.values.items() if name not in CONTEXT_KEYS}
    if values.keys() == {"input"} and not case.history:
        return as_text(values["input"])
    lines = [f"{name}: {as_text(value)}" for name, value in values.items()]
    return "\n".join([*lines, *_with_roles(case.history)])
