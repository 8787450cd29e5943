"""A model's answer, and how each wire protocol writes it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tests.support.loopback import Json
from tests.support.provider_calls import Call


@dataclass(frozen=True)
class Answer:
    text: str = ""
    tool_calls: Sequence[tuple[str, Json | str]] = ()  # text is sent as it is, so it can be broken JSON
    finish: Literal["done", "truncated", "refused", "filtered"] = "done"
    reasoning: str | None = None
    model: str | None = None  # default: the model that was asked for
    input_tokens: int = 10
    output_tokens: int = 5
    delay: float = 0

    def body_for(self, call: Call) -> Json:
        if call.protocol == "app":
            return {"output": self.text}
        write = {"chat": _chat, "responses": _responses, "messages": _messages}[call.protocol]
        return {"model": self.model or call.model} | write(self, call)


def _tool_calls(answer: Answer, call: Call) -> Iterator[tuple[str, str, str]]:
    """(id, name, arguments). An id is unique in its dialogue and the same in every run."""
    for index, (name, arguments) in enumerate(answer.tool_calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{len(call.messages)}_{index}", name, text


def _chat(answer: Answer, call: Call) -> Json:
    message: Json = {"role": "assistant", "content": answer.text, "refusal": None}
    reasons = {"truncated": "length", "filtered": "content_filter"}
    reason = reasons.get(answer.finish, "tool_calls" if answer.tool_calls else "stop")
    if answer.finish == "refused":
        message |= {"content": None, "refusal": answer.text or "I can't help with that."}
    if answer.reasoning:
        message["reasoning"] = answer.reasoning
    if answer.tool_calls:
        message["content"] = answer.text or None
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in _tool_calls(answer, call)
        ]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }


def _responses(answer: Answer, call: Call) -> Json:
    reason = {"truncated": "max_output_tokens", "filtered": "content_filter"}.get(answer.finish)
    status = "incomplete" if reason else "completed"
    output: list[Json] = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary})
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": status}
    if answer.finish == "refused":
        refusal = answer.text or "I can't help with that."
        output.append({**message, "content": [{"type": "refusal", "refusal": refusal}]})
    elif answer.text:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        output.append({**message, "content": [part]})
    output += [
        {"type": "function_call", "id": f"fc_{call_id}", "status": status}
        | {"call_id": call_id, "name": name, "arguments": arguments}
        for call_id, name, arguments in _tool_calls(answer, call)
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }


def _messages(answer: Answer, call: Call) -> Json:
    content: list[Json] = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    # This protocol sends arguments as an object, so it cannot carry broken JSON.
    content += [
        {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}
        for call_id, name, arguments in _tool_calls(answer, call)
    ]
    done = "tool_use" if answer.tool_calls else "end_turn"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": {"done": done, "truncated": "max_tokens"}.get(answer.finish, "refusal"),
        "stop_sequence": None,
        "usage": {"input_tokens": answer.input_tokens, "output_tokens": answer.output_tokens},
    }
