"""OpenAI's Responses protocol."""

import re
from collections.abc import Iterator
from typing import Any

import openai

from prompt_eval.core.media import PDF, PDF_NAME, Part, has_media, sendable, split
from prompt_eval.core.messages import Finish, Message, Reply, Request, ToolCall
from prompt_eval.models.faults import Transient
from prompt_eval.models.providers.base import (
    CACHEABLE_CHARACTERS,
    TOKEN_LIMITS,
    cache_point,
    forced_tool,
    renamed,
    without_none,
)
from prompt_eval.models.providers.chat_format import function_of
from prompt_eval.models.providers.sdk import SdkClient, SdkProvider
from prompt_eval.models.routes import Route

NAMES = dict.fromkeys(TOKEN_LIMITS, "max_output_tokens") | dict.fromkeys(
    ("effort", "reasoning_effort"), "reasoning.effort"
)
INCOMPLETE: dict[str, Finish] = {
    "max_output_tokens": "truncated",
    "reasoning_deadline_exceeded": "truncated",
    "content_filter": "blocked",
}
# These models charge for cache writes, and by default cache up to the part that varies.
HAS_CACHE_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


def connect(route: Route) -> SdkProvider:
    client = SdkClient(openai, route, "/responses")
    return SdkProvider(client, _write, _read)


def _write(request: Request) -> dict[str, Any]:
    setup = request.setup
    items = [item for message in sendable(request.messages) for item in _items(message)]
    # Without `store`, OpenAI would keep the golden set.
    body = {"model": setup.model.name, "input": items, "store": False, **renamed(setup, NAMES)}
    if setup.tools:
        # Here `strict` is on unless it is turned off, unlike in the other protocols.
        body["tools"] = [{"type": "function", "strict": False, **function_of(tool)} for tool in setup.tools]
    if name := forced_tool(body.get("tool_choice")):
        body["tool_choice"] = {"type": "function", "name": name}
    if output := setup.output:
        schema = without_none(
            type="json_schema", name=output.name, schema=output.schema, strict=output.strict
        )
        body["text"] = {
            **body.get("text", {}),
            "format": schema if output.schema else {"type": "json_object"},
        }
    if HAS_CACHE_BREAKPOINTS.match(setup.model.name):
        _mark_shared_prefix(request, body)
    return body


def _mark_shared_prefix(request: Request, body: dict[str, Any]) -> None:
    point = cache_point(request)
    if point is None and sum(len(message.content) for message in request.messages) < CACHEABLE_CHARACTERS:
        return
    # With no mark, this turns caching off: a request that shares nothing would pay for a useless write.
    body.setdefault("prompt_cache_options", {"mode": "explicit"})
    shared = body["input"][: 0 if point is None else point + 1]
    # Only input text can carry the mark, so it goes on the last shared message that is not the model's.
    for item in [
        each for each in shared if each.get("role") in ("system", "user") and isinstance(each["content"], str)
    ][-1:]:
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        item["content"] = [{"type": "input_text", "text": item["content"], **mark}]


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}
        return
    yield from message.native
    if any(item["type"] == "function_call" for item in message.native):
        return
    if message.content or not message.tool_calls:
        # `type` is optional at OpenAI, but llama.cpp refuses an assistant's message without it.
        kind = {"type": "message"} if message.role == "assistant" else {}
        content = list(map(_part, split(message.content))) if has_media(message.content) else message.content
        yield {**kind, "role": message.role, "content": content}
    for call in message.tool_calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _part(part: str | Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.media.type == PDF:
        return {"type": "input_file", "filename": PDF_NAME, "file_data": part.media.data_url()}
    return {"type": "input_image", "image_url": part.media.data_url(), "detail": part.detail or "auto"}


def _returnable(items: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Nothing is stored at OpenAI, so reasoning goes back only with its content, and nothing else by id."""
    for item in items:
        if item["type"] != "reasoning":
            mended = {"arguments": "{}"} if item.get("arguments") == "" else {}
            yield {key: value for key, value in item.items() if key != "id"} | mended
        elif item.get("encrypted_content") or item.get("content"):
            yield item


def _read(body: dict[str, Any]) -> Reply:
    finish: Finish = "done"
    if (status := body.get("status") or "completed") != "completed":
        reason = (body.get("incomplete_details") or {}).get("reason")
        if reason not in INCOMPLETE:
            raise Transient(f"the response ended as `{status}` ({reason}).")
        finish = INCOMPLETE[reason]
    items, usage = body["output"], body.get("usage") or {}
    # Commentary is what the model says on its way to the answer.
    messages = (item for item in items if item["type"] == "message" and item.get("phase") != "commentary")
    parts = [part for item in messages for part in item["content"]]
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    calls = tuple(
        ToolCall(each["call_id"], each["name"], each["arguments"] or "{}")
        for each in items
        if each["type"] == "function_call"
    )
    details = usage.get("input_tokens_details") or {}
    return Reply(
        text="".join(part["text"] for part in parts if part["type"] == "output_text") or refusal,
        finish="refused" if refusal else finish,
        tool_calls=calls,
        detail="content_filter" if finish == "blocked" else "",
        native=tuple(_returnable(items)) if calls else (),
        served_by=body.get("model") or "",
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )
