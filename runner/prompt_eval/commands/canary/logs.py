"""Reads production logs and traces into the replies that the checks see."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from prompt_eval.checks.fields import ABSENT, look_up
from prompt_eval.checks.types import Answer
from prompt_eval.core.messages import Finish, Tool, ToolCall
from prompt_eval.core.text import count
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.read import Document
from prompt_eval.models.reasoning import without_reasoning
from prompt_eval.suites.project import Suite
from prompt_eval.suites.prompt_spec import highest_version, load_spec
from prompt_eval.traffic.calls import VERSION_KEYS, Call, call_of_row
from prompt_eval.traffic.messages import as_row, first
from prompt_eval.traffic.read import rows_and_calls
from prompt_eval.traffic.reasons import LeftOut, Reason
from prompt_eval.traffic.records import Records
from prompt_eval.traffic.recovery import Recovery

FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "truncated"),
    **dict.fromkeys(("refusal", "content_filter"), "refused"),
}
CALLS = ("tool_use", "function_call")
BLOCKS = (*CALLS, "text", "output_text", "message", "thinking", "redacted_thinking", "reasoning", "refusal")
WORDS_FOR_NO = {"", "false", "no", "none", "null", "0"}


def _in_response(*paths: str) -> tuple[str, ...]:
    """A provider's response may be the line itself, or stand under `response`."""
    return tuple(prefix + path for path in paths for prefix in ("", "response."))


# Where each field is looked for. The first that is there and not null counts.
FIELDS: dict[str, tuple[str, ...]] = {
    "version": VERSION_KEYS,
    "id": ("id", "request_id", "trace_id"),
    "input": ("input", "question", "query"),
    "vars": ("vars", "variables"),
    "output": (
        *("output", "reply", "completion"),
        *_in_response("choices.0.message.content", "content"),
        *("response.output", "response.text", "response"),
    ),
    "error": _in_response("error"),
    "refused": ("refused", "refusal", *_in_response("choices.0.message.refusal")),
    "escalated": ("escalated", "escalation"),
    "finish_reason": _in_response(
        "finish_reason", "stop_reason", "choices.0.finish_reason", "incomplete_details.reason"
    ),
    "tool_calls": ("tool_calls", *_in_response("choices.0.message.tool_calls")),
    "output_tokens": (
        *("output_tokens", "completion_tokens"),
        *_in_response("usage.output_tokens", "usage.completion_tokens"),
    ),
    "seconds": ("seconds", "latency_s"),
    "cost": ("cost",),
}


class Entry(NamedTuple):
    fields: dict[str, Any]  # by our names
    row: Document | None = None  # of a plain log


class LogReader:
    def __init__(self, mapped: Mapping[str, str], suite: Suite) -> None:
        self.mapped, self._suite = mapped, suite
        self._paths = FIELDS | {name: (path,) for name, path in mapped.items()}
        # Lines come in a few shapes, so which paths are worth trying is worked out once for each.
        self._paths_for = lru_cache(maxsize=256)(self._possible_paths)
        self.notes: list[str] = []
        self.left_out = 0  # lines that cannot be read, less the one that a log may end in

    def entries(self, log: str) -> Iterator[Entry]:
        records, calls = Records(log), []
        for each in rows_and_calls(records, self._beside_the_call):
            if isinstance(each, Call):
                calls.append(each)
            else:
                yield Entry(self._fields(each.value), each)
        yield from self._traced(calls) if calls else ()
        self.left_out += max(records.unreadable - 1, 0)
        self.notes += records.notes

    def _beside_the_call(self, record: dict[str, Any]) -> dict[str, Any]:
        """What no tracer knows of: an escalation, and the fields that the user points at."""
        own = {name: look_up(record, path) for name, path in self.mapped.items()}
        for holder in (record, record.get("metadata")):
            if (flag := first(holder, *FIELDS["escalated"])) is not None:
                own.setdefault("escalated", flag)
        return {name: value for name, value in own.items() if value is not ABSENT}

    def _traced(self, calls: list[Call]) -> Iterator[Entry]:
        """Traces also hold the calls of other prompts, which this suite's checks do not fit."""
        spec = load_spec(self._suite, highest_version(self._suite), self._suite.tree)
        rows = Recovery(spec).rows(calls, lambda _: False)
        versions = [as_text((call.facts | call.fields).get("version")) for call in calls]
        # A version that is unlike the prompt throughout has been rewritten.
        known = {version for version, row in zip(versions, rows, strict=True) if isinstance(row, dict)}
        left_out, unlike = LeftOut(), 0
        for call, version, row in zip(calls, versions, rows, strict=True):
            if row is Reason.ANOTHER_PROMPT and version in known:
                left_out.add(row, call.place)
                continue
            unlike += row is Reason.ANOTHER_PROMPT
            found = {"id": call.id or None, **call.facts, **(row if isinstance(row, dict) else {})}
            yield Entry({name: own for name, own in found.items() if name not in self.mapped} | call.fields)
        self.notes += left_out.lines()
        if unlike:
            why = "since no call of that version is like it. If some are of other prompts, filter those out."
            self.notes.append(f"Counted {count(unlike, 'call')} unlike the suite's prompt, {why}")

    def _fields(self, row: dict[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, path in self._paths_for(tuple(row)):
            if fields.get(name) is not None:
                continue
            value = row[path] if path in row else look_up(row, path)
            # Taken for the reply, an envelope around it would always parse.
            is_envelope = path == "response" and isinstance(value, dict) and name not in self.mapped
            if value is not ABSENT and not is_envelope:
                fields[name] = value
        return fields

    def _possible_paths(self, keys: tuple[str, ...]) -> list[tuple[str, str]]:
        return [
            (name, path)
            for name, paths in self._paths.items()
            for path in paths
            if path in keys or path.replace("[", ".").partition(".")[0] in keys
        ]


def inputs_of(entry: Entry) -> dict[str, Any]:
    """What `add-case` needs to repeat the call, or nothing."""
    given = {"input": entry.fields.get("input"), "vars": entry.fields.get("vars") or {}}
    is_request = entry.row and (given["input"] is None or "instructions" in entry.row.value)
    if entry.row and is_request and (messages := call_of_row(*entry.row).messages):
        return given | {"input": None, "messages": list(map(as_row, messages))}
    return given if given["input"] is not None or given["vars"] else {}


def is_set(flag: Any) -> bool:
    """A flag may be a boolean, or the message or reason itself."""
    return flag.strip().lower() not in WORDS_FOR_NO if isinstance(flag, str) else bool(flag)


def logged_answer(fields: Mapping[str, Any], tools: tuple[Tool, ...]) -> Answer:
    text, blocks = _content(fields.get("output"))
    text = without_reasoning(text)
    is_refused = is_set(fields.get("refused")) or any(each["type"] == "refusal" for each in blocks)
    finish = "refused" if is_refused else FINISHES.get(str(fields.get("finish_reason")))
    calls = fields.get("tool_calls") or [each for each in blocks if each["type"] in CALLS]
    return Answer(
        text=text,
        said=text,
        finish=finish or "done",
        tool_calls=tuple(map(_tool_call, calls)) if isinstance(calls, list) else (),
        tools=tools,
        output_tokens=_amount(fields.get("output_tokens")),
        seconds=_amount(fields.get("seconds")),
        cost=_amount(fields.get("cost")),
    )


def _content(output: Any) -> tuple[str, list[dict[str, Any]]]:
    """The text, and the blocks if it came in blocks. Any other object is a reply that was logged parsed."""
    if _is_message(output):
        output = output.get("content")
    if not _are_blocks(output):
        return "" if output is None else as_text(output), []
    parts = [
        _content(each) if _is_message(each) else (as_text(each.get("text") or ""), [each]) for each in output
    ]
    return "".join(text for text, _ in parts), [block for _, blocks in parts for block in blocks]


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.get("role") == "assistant"


def _are_blocks(value: Any) -> bool:
    """Providers keep adding kinds, such as `web_search_call`, so one known kind among them is enough."""
    if not isinstance(value, list) or not all(isinstance(each, dict) and "type" in each for each in value):
        return False
    return any(each["type"] in BLOCKS for each in value)


def _tool_call(written: Any) -> ToolCall:
    call = written.get("function", written) if isinstance(written, dict) else written
    if not isinstance(call, dict):
        return ToolCall("", as_text(call), "{}")
    return ToolCall("", as_text(call.get("name")), as_text(call.get("arguments", call.get("input", {}))))


def _amount(value: Any) -> float | None:
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < math.inf else None
