"""Requests that the real providers answer with 400."""

import re
from collections.abc import Iterator

from tests.support.provider_calls import Call, blocks, input_items

_CHAT_ONLY = "max_tokens max_completion_tokens messages n reasoning_effort response_format seed stop"
_RESPONSES_ONLY = "input instructions max_output_tokens"
_OPENAI_ONLY = "max_completion_tokens max_output_tokens n reasoning_effort response_format seed stop"


def objection(call: Call) -> str | None:
    """Why the real provider would refuse the call, if it would."""
    if call.protocol == "app":
        return None
    if not call.model or not call.messages:
        return "A model and at least one message are required."
    if nulls := [name for name, value in call.body.items() if value is None]:
        return f"Invalid type for '{nulls[0]}': got null."
    return next({"chat": _chat, "responses": _responses, "messages": _messages}[call.protocol](call), None)


def _unsupported(call: Call, names: str) -> Iterator[str]:
    return (f"Unsupported parameter: '{name}'." for name in names.split() if name in call.body)


def _unpaired(calls: list[str], results: list[str]) -> Iterator[str]:
    yield from (f"No tool call found for the result '{name}'." for name in results if name not in calls)
    yield from (f"No result found for the tool call '{name}'." for name in calls if name not in results)


def _sampling(call: Call, effort: str | None) -> Iterator[str]:
    if call.model.startswith("gpt-6") and effort != "none":
        yield from _unsupported(call, "temperature top_p")


def _chat(call: Call) -> Iterator[str]:
    yield from _unsupported(call, _RESPONSES_ONLY)
    yield from _sampling(call, call.body.get("reasoning_effort"))
    if re.match(r"gpt-[56]|o\d", call.model) and "max_tokens" in call.body:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if call.model.startswith("gpt-6"):
        yield from _unsupported(call, "n")
    if call.model in ("gpt-6-luna", "gpt-6.3-astra"):
        yield from _unsupported(call, "stop")
    messages = call.body["messages"]
    yield from _unpaired(
        [tool["id"] for message in messages for tool in message.get("tool_calls") or []],
        [message.get("tool_call_id") for message in messages if message["role"] == "tool"],
    )


def _responses(call: Call) -> Iterator[str]:
    yield from _unsupported(call, _CHAT_ONLY)
    yield from _sampling(call, call.body.get("reasoning", {}).get("effort"))
    items = input_items(call.body)
    if any(item.get("role") == "tool" for item in items):
        yield "Invalid value: 'tool' is not a role."
    yield from _unpaired(
        [item["call_id"] for item in items if item.get("type") == "function_call"],
        [item["call_id"] for item in items if item.get("type") == "function_call_output"],
    )


def _messages(call: Call) -> Iterator[str]:
    messages = call.body.get("messages")
    if "max_tokens" not in call.body:
        yield "max_tokens: Field required"
    yield from _unsupported(call, _OPENAI_ONLY)
    if call.headers.get("anthropic-version") != "2023-06-01" or not re.match(
        r"claude-\w+-4-[56]", call.model
    ):
        yield from _unsupported(call, "temperature top_p top_k")
    if not messages:
        yield "messages: at least one message is required"
        return
    if any(message["role"] not in ("user", "assistant") for message in messages):
        yield "messages: the role must be 'user' or 'assistant'"
    if messages[-1]["role"] == "assistant" and not re.match(r"claude-\w+-4-5", call.model):
        yield "This model does not support assistant message prefill."
    forced = call.body.get("tool_choice", {}).get("type") in ("any", "tool")
    if forced and call.model in ("claude-opus-5-5", "claude-opus-5-6", "claude-sonnet-5-5"):
        yield "tool_choice: this model does not support forced tool use"
    content = [block for message in messages for block in blocks(message)]
    yield from _unpaired(
        [block["id"] for block in content if block["type"] == "tool_use"],
        [block["tool_use_id"] for block in content if block["type"] == "tool_result"],
    )
