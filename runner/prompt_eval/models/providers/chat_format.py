"""The Chat Completions format, which most servers speak."""

import json
import re
from typing import Any

from prompt_eval.core.media import PDF, PDF_NAME, Part, has_media, sendable, split
from prompt_eval.core.messages import Finish, Message, Reply, Request, Tool, ToolCall
from prompt_eval.models.faults import Rejected, Transient, error_inside
from prompt_eval.models.providers.base import (
    forced_tool,
    renamed,
    without_none,
)

# Servers pass on their upstream's own words, and Gemini adds detail: `content_filter: SAFETY`.
FINISHES: dict[str, Finish] = {
    "length|max_(output_)?tokens": "truncated",
    "filter|safety|recitation|prohibited|blocklist|spii|guardrail|sensitive": "blocked",
    "refusal": "refused",
}
FAILED = re.compile(r"error|abort|insufficient_system_resource")


def write(request: Request, token_limit: str = "max_tokens") -> dict[str, Any]:
    setup = request.setup
    # An explicit `max_completion_tokens` is left alone: it is the way to ask for that name.
    names = {"max_tokens": token_limit, "max_output_tokens": token_limit, "effort": "reasoning_effort"}
    body = {
        "model": setup.model.name,
        "messages": list(map(_message, sendable(request.messages))),
        **renamed(setup, names),
    }
    if setup.tools:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in setup.tools]
    if name := forced_tool(body.get("tool_choice")):
        body["tool_choice"] = {"type": "function", "function": {"name": name}}
    if output := setup.output:
        schema = without_none(name=output.name, schema=output.schema, strict=output.strict)
        body["response_format"] = (
            {"type": "json_schema", "json_schema": schema} if output.schema else {"type": "json_object"}
        )
    return body


def function_of(tool: Tool) -> dict[str, Any]:
    return without_none(
        name=tool.name, description=tool.description or None, parameters=tool.parameters, strict=tool.strict
    )


def read(body: dict[str, Any]) -> Reply:
    choice = body["choices"][0]
    reason = " ".join(str(choice.get(key) or "") for key in ("finish_reason", "native_finish_reason")).strip()
    finish = _finish(reason.lower(), choice.get("error"))
    message = choice["message"] if finish == "done" else choice.get("message") or {}
    usage = body.get("usage") or {}
    content, refusal = message.get("content") or "", message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    details = usage.get("prompt_tokens_details") or {}
    calls = [_completed(each, index) for index, each in enumerate(message.get("tool_calls") or ())]
    return Reply(
        text=content or refusal,
        finish="refused" if refusal else finish,
        detail=reason if finish == "blocked" else "",
        tool_calls=tuple(
            ToolCall(each["id"], each["function"]["name"], each["function"]["arguments"]) for each in calls
        ),
        native=(without_none(**message) | {"tool_calls": calls},) if calls else (),
        served_by=body.get("model") or "",
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=_output_tokens(usage),
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )


def _output_tokens(usage: dict[str, Any]) -> Any:
    """Gemini charges for thinking, but counts it only in the total."""
    sent, written, total = (usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    if isinstance(sent, int) and isinstance(written, int) and isinstance(total, int):
        return max(written, total - sent)
    return written


def _finish(reason: str, error: Any) -> Finish:
    if "malformed_function_call" in reason:
        raise Rejected("the model wrote a tool call that the provider could not read.")
    if error:
        raise error_inside(error)
    if reason == "stop":
        return "done"
    finish = next((each for words, each in FINISHES.items() if re.search(words, reason)), None)
    if finish is None and FAILED.search(reason):
        raise Transient(f"the reply ended with `{reason}`.")
    return finish or "done"


def _message(message: Message) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if has_media(message.content):
        written["content"] = list(map(_part, split(message.content)))
    if message.tool_call_id:
        written["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        written["content"] = message.content or None
        written["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    return written | message.native[0] if message.native else written


def _part(part: str | Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media.type == PDF:
        return {"type": "file", "file": {"filename": PDF_NAME, "file_data": part.media.data_url()}}
    return {"type": "image_url", "image_url": without_none(url=part.media.data_url(), detail=part.detail)}


def _completed(call: dict[str, Any], index: int) -> dict[str, Any]:
    """A tool call with the id and the arguments that some servers leave out, and then insist on."""
    arguments = call["function"].get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = call["function"] | {"arguments": text}
    return {"type": "function", **call, "id": call.get("id") or f"call_{index}", "function": function}
