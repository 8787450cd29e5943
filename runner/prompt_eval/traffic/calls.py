"""One logged call of a model, whichever format it came in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from prompt_eval.core.messages import Message
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.place import Place
from prompt_eval.traffic.messages import first, message_facts, reply_facts, request_messages
from prompt_eval.traffic.records import decoded

# A `row` is a line of a plain log, and a `model` a call that a tracer or a batch file recorded.
# A `trace` and a `root` are a whole request to the application, and a `step` is anything else in it.
Kind = Literal["row", "model", "trace", "root", "step"]
VERSION_KEYS = ("prompt_version", "version", "variant")


@dataclass(slots=True)
class Call:
    place: Place
    kind: Kind
    id: str = ""
    trace: str = ""
    parent: str = ""
    messages: list[Message] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)  # its own, or the arguments of its trace
    nearby: dict[str, Any] = field(default_factory=dict)  # those of the trace's steps, which may be anything
    # The reply, under `output`, and what else `canary` measures.
    facts: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)  # what the reader was asked to keep of its record
    continues: bool = False  # its earlier turns are on the provider's server
    is_part: bool = False  # one of the events that each hold a message of the call
    row: dict[str, Any] = field(default_factory=dict)  # a plain row, whole

    @property
    def reply(self) -> str:
        calls = self.facts.get("tool_calls", ())
        return str(
            self.facts.get("output") or "\n".join("{name}({arguments})".format(**each) for each in calls)
        )

    def take_input(self, written: Any) -> None:
        """Takes a request, messages, a function's arguments or a bare text."""
        value = decoded(written)
        self.continues |= bool(first(value, "previous_response_id"))
        if isinstance(value, dict) and value.keys() == {"args", "kwargs"}:  # Langfuse's `@observe`
            unnamed, named = value["args"], value["kwargs"]
            value = unnamed[0] if len(unnamed) == 1 and not named else named
        self.messages = request_messages(value)
        if self.messages or value in (None, ""):
            return
        if self.kind == "model" and isinstance(value, str):
            self.messages = request_messages({"role": "user", "content": value})
        else:
            self.variables = value if isinstance(value, dict) else {"input": value}


def call_of_row(row: dict[str, Any], place: Place) -> Call:
    """A row with `input` or `vars`, or a logged request: the row itself, or under `request` or `body`."""
    call = Call(place, "row", as_text(row["id"]) if "id" in row else "", row=row)
    is_text = isinstance(decoded(row.get("input")), str) and not first(row, "system", "instructions")
    own = [] if is_text else [row, row.get("input"), row.get("request"), row.get("body")]
    for request in map(decoded, own):
        if messages := request_messages(request):
            call.messages, call.continues = messages, bool(first(request, "previous_response_id"))
            break
    named = decoded(first(row, "vars", "variables"))
    call.variables = named if isinstance(named, dict) else {}
    reply = row if "choices" in row else first(row, "output", "reply", "completion", "response")
    call.facts = reply_facts(reply)
    # A whole conversation ends with the reply.
    while call.messages and call.messages[-1].role == "assistant":
        call.facts = message_facts(call.messages.pop())
    return call


def seconds_of(record: dict[str, Any]) -> float | None:
    try:
        start, end = (first(record, f"{each}_time", f"{each}Time") for each in ("start", "end"))
        return (datetime.fromisoformat(decoded(end)) - datetime.fromisoformat(decoded(start))).total_seconds()
    except (TypeError, ValueError):
        return None


def are_of_one_prompt(calls: Iterable[Call]) -> bool:
    """Then it is taken to be the suite's, however little it looks like it."""
    systems = {
        each.messages[0].content if each.messages[0].role == "system" else None
        for each in calls
        if each.messages
    }
    return len(systems) == 1 and None not in systems
