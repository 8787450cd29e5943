"""Logged requests and replies, as OpenAI, Anthropic, LangChain and OpenTelemetry spell them."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from prompt_eval.core.messages import Message, ToolCall
from prompt_eval.core.text import well_formed
from prompt_eval.core.values import as_text
from prompt_eval.suites.prompts.roles import ROLES as PROMPT_ROLES
from prompt_eval.traffic.records import decoded

ROLES = {**PROMPT_ROLES, "tool": "tool", "function": "tool"}
TEXTS = ("text", "input_text", "output_text", "refusal")
CALLS = ("tool_use", "tool_call", "function_call")
RESULTS = ("tool_result", "tool_call_response", "function_call_output")
THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
SYSTEM_KEYS = ("system", "instructions")
FINISH_KEYS = ("finish_reason", "stop_reason")
# Stands for a part that no case can take from a log, such as an image.
NOT_TEXT = "\0not text\0"


def first(record: Any, *keys: str) -> Any:
    """The first of these that is filled."""
    if isinstance(record, dict):
        for key in keys:
            if (value := record.get(key)) is not None and value != "":
                return value
    return None


def request_messages(request: Any) -> list[Message]:
    """Those of a request's body, or of a bare list. Anything else has none."""
    request = decoded(request)
    if not isinstance(request, dict) or _fields(request):
        return messages_of(request)
    said = first(request, "messages", "input", "prompts", "prompt")
    if isinstance(said, list) and len(said) == 1 and not _fields(said[0]):
        said = said[0]  # LangChain logs a batch of one
    messages = messages_of(decoded(said))
    if isinstance(said, str) and not messages and first(request, "model", "prompts", *SYSTEM_KEYS):
        messages = [Message("user", well_formed(said))]
    system = first(request, *SYSTEM_KEYS)
    return messages_of({"role": "system", "content": system}) + messages if system and messages else messages


def messages_of(written: Any) -> list[Message]:
    """None, unless it is a message or a list of them."""
    items = [written] if isinstance(written, dict) else written if isinstance(written, list) else []
    found = list(map(_fields, items))
    if not any(found):
        return []
    messages: list[Message] = []
    for item, fields in zip(items, found, strict=True):
        # Langfuse lists the definitions of tools among the messages.
        if fields and fields["role"] == "tool" and first(fields.get("content"), "function", "input_schema"):
            continue
        # The Responses API has items without a role, such as calls of tools.
        for message in _messages(fields or {"role": "assistant", "content": [item]}):
            last = messages[-1] if messages else None
            if last and not fields and last.role == message.role == "assistant":
                calls = last.tool_calls + message.tool_calls
                messages[-1] = Message("assistant", last.content + message.content, calls)
            else:
                messages.append(message)
    return messages


def _fields(item: Any) -> dict[str, Any] | None:
    """A message with one of our roles under `role`, or None if it is no message."""
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and item[0] in ROLES:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    role = item.get("role")
    if role is None:
        if "lc" in item and isinstance(item.get("kwargs"), dict) and isinstance(item.get("id"), list):
            named = "".join(map(str, item["id"][-1:])).removesuffix("Chunk").removesuffix("Message")
            return _fields({"role": named, **item["kwargs"]})
        role = item.get("type")
        item = item["data"] if isinstance(item.get("data"), dict) else item
    own = ROLES.get(str(role).lower())
    is_message = own and not item.keys().isdisjoint(("content", "parts", "tool_calls", "refusal"))
    return item | {"role": own} if is_message else None


def _messages(fields: dict[str, Any]) -> Iterator[Message]:
    """One, after the results of tools that some formats keep among its parts."""
    role, content = fields["role"], first(fields, "content", "parts", "refusal")
    listed = fields.get("tool_calls") or first(fields.get("additional_kwargs"), "tool_calls") or []
    calls = [_call(each) for each in listed] if isinstance(listed, list) else []
    texts, has_results = [], False
    for part in content if isinstance(content, list) else [] if content is None else [as_text(content)]:
        kind = part.get("type", "text") if isinstance(part, dict) else None
        if kind in CALLS:
            calls += [] if listed else [_call(part)]
        elif kind in RESULTS:
            has_results = True
            result = _text(first(part, "content", "response", "result", "output"))
            yield Message("tool", result, (), str(first(part, "tool_use_id", "call_id", "id") or ""))
        elif kind not in THOUGHTS:
            texts.append(_part(part) if role != "tool" else _text([part]))
    if texts or calls or not has_results:
        text = well_formed(("" if role == "assistant" else "\n").join(texts))
        answers = str(first(fields, "tool_call_id", "id") or "") if role == "tool" else ""
        # Most calls repeat one system prompt, which then takes memory once.
        yield Message(role, sys.intern(text) if role == "system" else text, tuple(calls), answers)


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    text = next((part[key] for key in ("text", "content", "refusal") if isinstance(part.get(key), str)), None)
    return text if text is not None and part.get("type", "text") in TEXTS else NOT_TEXT


def _text(result: Any) -> str:
    if isinstance(result, list) and all(isinstance(each, str) or first(each, "type") for each in result):
        return well_formed("\n".join(map(_part, result)))
    return "" if result is None else well_formed(as_text(result))


def _call(written: Any) -> ToolCall:
    function = first(written, "function") or written
    arguments = first(function, "arguments", "args", "input") or {}
    name = str(first(function, "name") or "")
    return ToolCall(str(first(written, "call_id", "id") or ""), name, well_formed(as_text(arguments)))


def reply_facts(response: Any) -> dict[str, Any]:
    """A reply's `output` and what else it tells, by the names of a plain log."""
    if response is None:
        return {}
    value = decoded(response)
    if isinstance(value, dict):
        value = _fields(value) or value
        facts = {
            "output_tokens": tokens_in(first(value, "usage", "usage_metadata")),
            "finish_reason": first(value, *FINISH_KEYS)
            or first(first(value, "generation_info", "response_metadata"), *FINISH_KEYS)
            or first(value.get("incomplete_details"), "reason"),
        }
        if (inner := _inside(value)) is not None:
            return reply_facts(inner) | filled(facts)
    else:
        facts = {"finish_reason": first(value[0], *FINISH_KEYS)} if isinstance(value, list) and value else {}
    items = value if isinstance(value, list) else [value]
    is_blocks = all(first(each, "type") for each in items) and any(
        first(each, "type") in (*TEXTS[:3], *CALLS) and each.keys() & {"text", "name"} for each in items
    )
    said = messages_of(value) or (messages_of({"role": "assistant", "content": items}) if is_blocks else [])
    if not said:  # the reply itself, whose spelling the checks must see
        return {"output": as_text(value if isinstance(value, str) else response)}
    is_refused = any(first(each, "refusal") or _has_refusal(first(each, "content")) for each in items)
    return filled(facts | {"refused": is_refused or None}) | message_facts(said[-1])


def tokens_in(usage: Any) -> Any:
    return first(decoded(usage), "output_tokens", "completion_tokens", "output")


def message_facts(reply: Message) -> dict[str, Any]:
    calls = [{"name": each.name, "arguments": each.arguments} for each in reply.tool_calls]
    return filled({"output": reply.content.replace(NOT_TEXT, ""), "tool_calls": calls or None})


def _inside(envelope: dict[str, Any]) -> Any:
    """What a provider's or LangChain's envelope holds, or None for anything else."""
    choices = first(envelope, "choices", "generations")
    if isinstance(choices, list) and choices:
        choice = choices[0][0] if isinstance(choices[0], list) and choices[0] else choices[0]
        if isinstance(choice, dict) and (
            "message" in choice or "finish_reason" in choice or "generations" in envelope
        ):
            return choice
    if _fields(envelope.get("message")):
        return envelope["message"]
    if "text" in envelope and envelope.keys() & {"finish_reason", "generation_info"}:
        return {"role": "assistant", "content": envelope["text"]}
    output = first(envelope, "output", "messages")
    is_response = envelope.get("object") == "response" or messages_of(output)
    return (output or "") if is_response else None


def _has_refusal(content: Any) -> bool:
    return isinstance(content, list) and any(first(part, "type") == "refusal" for part in content)


def filled(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value is not None}


def as_row(message: Message) -> dict[str, Any]:
    """As a case's `input` lists it."""
    calls = [
        filled({"id": each.id or None, "name": each.name, "arguments": decoded(each.arguments)})
        for each in message.tool_calls
    ]
    content = message.content if message.content or not calls else None
    own = {"content": content, "tool_calls": calls or None, "tool_call_id": message.tool_call_id or None}
    return filled({"role": message.role, **own})
