"""OpenTelemetry spans and log records: OTLP as JSON, and what the Python SDK prints to a console."""

from collections.abc import Iterator
from typing import Any

from prompt_eval.files.documents.place import Place
from prompt_eval.traffic.calls import VERSION_KEYS, Call, Kind, seconds_of
from prompt_eval.traffic.messages import (
    TEXTS,
    filled,
    first,
    messages_of,
    reply_facts,
    request_messages,
    tokens_in,
)
from prompt_eval.traffic.records import decoded

# Each of OTLP's lists, with the two below it. Protobuf's own JSON may spell them in snake case.
LEVELS = {
    "resourceSpans": ("scopeSpans", "spans"),
    "resource_spans": ("scope_spans", "spans"),
    "resourceLogs": ("scopeLogs", "logRecords"),
    "resource_logs": ("scope_logs", "log_records"),
    "resourceMetrics": ("", ""),
}
KIND_KEYS = (
    *("langfuse.observation.type", "openinference.span.kind", "gen_ai.operation.name"),
    *("llm.request.type", "traceloop.span.kind"),
)
MODEL_KINDS = ("chat", "text_completion", "generate_content", "completion", "llm", "generation")
INPUT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt", "langfuse.observation.input", "input.value")
OUTPUT_KEYS = ("gen_ai.output.messages", "gen_ai.completion", "langfuse.observation.output", "output.value")
VERSIONS = (
    *VERSION_KEYS,
    *("gen_ai.prompt.version", "llm.prompt_template.version", "langfuse.observation.prompt.version"),
    "langfuse.version",
)
TOKEN_KEYS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# OpenInference puts these between the names that a message has everywhere else.
FILLERS = ("message", "message_content", "tool_call")


def is_telemetry(record: dict[str, Any]) -> bool:
    if not LEVELS.keys().isdisjoint(record):
        return True
    if "attributes" not in record or not record.keys().isdisjoint(("input", "output", "messages", "vars")):
        return False
    has_ids = first(record.get("context"), "span_id") or first(record, "spanId", "span_id")
    return bool(has_ids) or any(key.startswith("gen_ai.") for key in _attributes(record))


def calls_of_telemetry(record: dict[str, Any], place: Place) -> Iterator[tuple[Call, dict[str, Any]]]:
    """Each with its attributes. Events give parts of a call, which have its span's id."""
    for span, resource in _spans(record):
        attributes = resource | _attributes(span)
        if "body" in span or _event_name(span, attributes):
            if call := _of_event(span, attributes, _call_at(span, "model", place)):
                yield call, attributes
            continue
        events = [(each, _attributes(each)) for each in span.get("events") or ()]
        parts = [_of_event(*each, _call_at(span, "model", place)) for each in events]
        call = _call_at(span, _kind(span, attributes), place)
        _take_attributes(call, attributes)
        call.facts |= _outcome(span, attributes)
        is_told = bool(call.messages)
        for part in filter(None, parts):
            call.messages += [] if is_told else part.messages
            call.facts = part.facts | call.facts
        yield call, attributes


def _spans(record: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    if LEVELS.keys().isdisjoint(record):
        yield record, _attributes(record.get("resource") or {})
    for top, (middle, bottom) in LEVELS.items():
        for group in record.get(top) or ():
            resource = _attributes(group.get("resource") or {})
            for scope in group.get(middle) or ():
                yield from ((span, resource) for span in scope.get(bottom) or ())


def _attributes(holder: dict[str, Any]) -> dict[str, Any]:
    written = holder.get("attributes")
    return _pairs(written) if isinstance(written, list) else written if isinstance(written, dict) else {}


def _pairs(written: list[Any]) -> dict[str, Any]:
    return {str(first(each, "key")): _plain(first(each, "value")) for each in written}


def _plain(value: Any) -> Any:
    """OTLP wraps each value in the name of its type."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in value.items():
        if kind in ("kvlistValue", "kvlist_value"):
            return _pairs(inner.get("values") or [])
        if kind in ("arrayValue", "array_value"):
            return list(map(_plain, inner.get("values") or []))
        if kind in ("intValue", "int_value"):
            return int(inner)
        return inner if kind.endswith(("Value", "_value")) else value
    return None


def _call_at(span: dict[str, Any], kind: Kind, place: Place) -> Call:
    ids = span.get("context") or span
    found = first(ids, "spanId", "span_id"), first(ids, "traceId", "trace_id"), _parent(span)
    # All zeros means that there is none.
    own, trace, parent = (
        str(each).removeprefix("0x") if str(each or "").strip("0x") else "" for each in found
    )
    return Call(place, kind, own, trace, parent)


def _parent(span: dict[str, Any]) -> Any:
    return first(span, "parentSpanId", "parent_span_id", "parent_id")


def _kind(span: dict[str, Any], attributes: dict[str, Any]) -> Kind:
    if named := first(attributes, *KIND_KEYS):
        is_model = str(named).lower() in MODEL_KINDS
    else:
        is_model = any(
            key.startswith(("gen_ai.prompt", "gen_ai.input", "gen_ai.request")) for key in attributes
        )
    return "model" if is_model else "step" if _parent(span) else "root"


def _take_attributes(call: Call, attributes: dict[str, Any]) -> None:
    written = first(attributes, *INPUT_KEYS)
    # JSON that does not parse was cut off by a limit on an attribute's length.
    if call.kind != "model" or not (isinstance(value := decoded(written), str) and value[:2] in ("[{", '{"')):
        call.take_input(written)
    call.messages = (
        messages_of(_numbered(attributes, "gen_ai.prompt.", "llm.input_messages.")) or call.messages
    )
    system = decoded(attributes.get("gen_ai.system_instructions"))
    if system and call.messages:
        call.messages[:0] = request_messages({"role": "system", "content": system})
    named = decoded(attributes.get("llm.prompt_template.variables"))
    call.variables = named if isinstance(named, dict) else call.variables
    replies = _numbered(attributes, "gen_ai.completion.", "llm.output_messages.")
    reply = [{"role": "assistant", "content": "", **each} for each in replies[-1:]]
    reasons = decoded(first(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason"))
    usage = decoded(attributes.get("langfuse.observation.usage_details"))
    told = {
        "finish_reason": reasons[0] if isinstance(reasons, list) and reasons else reasons or None,
        "output_tokens": first(attributes, *TOKEN_KEYS),
        "version": first(attributes, *VERSIONS),
    }
    call.facts = reply_facts(first(attributes, *OUTPUT_KEYS)) | reply_facts(reply or None)
    call.facts |= filled({"output_tokens": tokens_in(usage)}) | filled(told)


def _numbered(attributes: dict[str, Any], *prefixes: str) -> list[Any]:
    """The messages that attributes such as `gen_ai.prompt.0.content` spell out."""
    top: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefixes) and (steps := key.split(".")[2:])[0].isdecimal() and len(steps) > 1:
            *path, last = (step.replace("contents", "content") for step in steps if step not in FILLERS)
            holder = top
            for step in path:
                if not isinstance(holder.get(step), dict):
                    holder[step] = {}
                holder = holder[step]
            # A content of several parts comes as JSON.
            parts = decoded(value) if last == "content" else None
            is_parts = isinstance(parts, list) and any(first(each, "type") in TEXTS for each in parts)
            holder.setdefault(last, parts if is_parts else value)
    return list(_with_lists(top)) if top else []


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if all(map(str.isdecimal, value)):
        return [_with_lists(value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(item) for key, item in value.items()}


def _outcome(span: dict[str, Any], attributes: dict[str, Any]) -> dict[str, Any]:
    code = first(span.get("status"), "code", "status_code")
    has_failed = code in (2, "ERROR", "STATUS_CODE_ERROR") or "error.type" in attributes
    start, end = (first(span, f"{each}TimeUnixNano", f"{each}_time_unix_nano") for each in ("start", "end"))
    seconds = (int(end) - int(start)) / 1e9 if start and end else seconds_of(span)
    return filled({"error": has_failed, "seconds": seconds})


def _event_name(event: dict[str, Any], attributes: dict[str, Any]) -> str:
    return str(first(event, "eventName", "event_name") or attributes.get("event.name") or "")


def _of_event(event: dict[str, Any], attributes: dict[str, Any], call: Call) -> Call | None:
    name = _event_name(event, attributes) or str(event.get("name"))
    body = decoded(_plain(event.get("body")) or attributes.get("gen_ai.event.content") or attributes)
    if name in MESSAGE_EVENTS:
        call.messages, call.is_part = messages_of({"role": MESSAGE_EVENTS[name], **body}), True
    elif name == "gen_ai.choice":
        said = decoded(body.get("message")) or {}
        reply = {"role": "assistant", **(said if isinstance(said, dict) else {"content": said})}
        call.facts = reply_facts(body | {"message": reply}) if messages_of(reply) else {}
    elif first(attributes, *INPUT_KEYS[:2], *OUTPUT_KEYS[:2]):
        _take_attributes(call, attributes)
    else:
        return None
    return call
