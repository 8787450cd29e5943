"""Anthropic's Messages protocol."""

import json
from collections.abc import Mapping
from typing import Any

import anthropic

from prompt_eval.core.media import PDF, Part, sendable, split
from prompt_eval.core.messages import Finish, Message, Reply, Request, ToolCall
from prompt_eval.models.faults import Rejected
from prompt_eval.models.providers.base import (
    TOKEN_LIMITS,
    cache_point,
    forced_tool,
    renamed,
    without_none,
)
from prompt_eval.models.providers.sdk import SdkClient, SdkProvider
from prompt_eval.models.routes import Route

# The one parameter that is sent unasked, because Anthropic requires it. Thinking counts against it.
DEFAULT_MAX_TOKENS = 8192
NAMES = (
    dict.fromkeys(TOKEN_LIMITS, "max_tokens")
    | dict.fromkeys(("effort", "reasoning_effort"), "output_config.effort")
    | {"stop": "stop_sequences"}
)
FINISHES: dict[str, Finish] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}
UNFINISHED = ("pause_turn", "schema_enforcement_failed")


def connect(route: Route) -> SdkProvider:
    client = SdkClient(anthropic, route, "/v1/messages")
    return SdkProvider(client, write, _read)


def write(request: Request) -> dict[str, Any]:
    setup, point = request.setup, cache_point(request)
    system: list[dict[str, Any]] = []
    turns: list[dict[str, Any]] = []
    for position, message in enumerate(sendable(request.messages)):
        blocks = _blocks(message)
        if position == point:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
        if message.role == "system":
            system += blocks
        elif message.role == "tool" and request.messages[position - 1].role == "tool":
            turns[-1]["content"] += blocks  # the results of parallel calls go in one message
        else:
            turns.append({"role": "assistant" if message.role == "assistant" else "user", "content": blocks})
    for turn in turns:
        turn["content"] = _simplest(turn["content"])
    body = {
        "model": setup.model.name,
        "max_tokens": DEFAULT_MAX_TOKENS,
        "messages": turns,
        **renamed(setup, NAMES),
    }
    if system:
        body["system"] = _simplest(system)
    if isinstance(body.get("stop_sequences"), str):
        body["stop_sequences"] = [body["stop_sequences"]]
    if setup.tools:
        body["tools"] = [
            without_none(
                name=tool.name,
                description=tool.description or None,
                input_schema=_narrowed(tool.parameters) if tool.strict else tool.parameters,
                strict=tool.strict,
            )
            for tool in setup.tools
        ]
    if name := forced_tool(choice := body.get("tool_choice")):
        body["tool_choice"] = {"type": "tool", "name": name}
    elif isinstance(choice, str):
        body["tool_choice"] = {"type": "any" if choice == "required" else choice}
    if setup.output and setup.output.schema:
        body["output_config"] = {
            **body.get("output_config", {}),
            "format": {"type": "json_schema", "schema": _narrowed(setup.output.schema)},
        }
    return body


def _narrowed(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Anthropic enforces only a part of JSON Schema. Its SDK moves the rest into descriptions."""
    try:
        return anthropic.transform_schema(dict(schema))
    except (ValueError, TypeError) as error:
        raise Rejected(f"Anthropic cannot enforce the schema. {error}") from None


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}]
    if any(block["type"] == "tool_use" for block in message.native):
        return list(message.native)
    text = list(map(_block, split(message.content))) if message.content or not message.tool_calls else []
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in message.tool_calls
    ]
    return [*message.native, *text, *calls]


def _block(part: str | Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media.type, "data": part.media.base64()}
    return {"type": "document" if part.media.type == PDF else "image", "source": source}


def _simplest(blocks: list[dict[str, Any]]) -> Any:
    return blocks[0]["text"] if len(blocks) == 1 and blocks[0].keys() == {"type", "text"} else blocks


def _read(body: dict[str, Any]) -> Reply:
    if (stop := body.get("stop_reason")) in UNFINISHED:
        raise Rejected(f"the reply ended with `{stop}`.")
    blocks, usage = body["content"], body.get("usage") or {}
    calls = tuple(
        ToolCall(each["id"], each["name"], json.dumps(each["input"], ensure_ascii=False))
        for each in blocks
        if each["type"] == "tool_use"
    )
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    fresh = usage.get("input_tokens")
    return Reply(
        text="".join(each["text"] for each in blocks if each["type"] == "text"),
        finish=FINISHES.get(str(stop), "done"),
        tool_calls=calls,
        # Anthropic may send an empty block of text, but does not take one.
        native=tuple(each for each in blocks if each.get("text") != "") if calls else (),
        served_by=body.get("model") or "",
        input_tokens=None if fresh is None else fresh + read + written,
        output_tokens=usage.get("output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
