"""A model that runs inside this process, through mistral.rs."""

import os
from typing import Any

from prompt_eval.core.concurrency import in_thread
from prompt_eval.core.errors import Problem
from prompt_eval.core.messages import Reply, Request
from prompt_eval.models.faults import Fatal, Rejected
from prompt_eval.models.providers import hub
from prompt_eval.models.providers.base import (
    TOKEN_LIMITS,
    Answered,
    renamed,
)
from prompt_eval.models.routes import Route

# The library logs to the terminal unless this is set before it loads.
os.environ["RUST_LOG"] = "off"

try:
    import mistralrs
except ImportError:
    raise Problem(hub.NEEDS_EXTRA) from None

NAMES = dict.fromkeys(TOKEN_LIMITS, "max_tokens") | {"stop": "stop_seqs"}


class LocalModel:
    def __init__(self, name: str) -> None:
        folder = hub.fetch(name)
        try:
            # Not quantised: that reads a prompt three times slower, and crawls when other programs are busy.
            which: Any = mistralrs.Which.Plain(model_id=str(folder), dtype=mistralrs.ModelDType.F32)
            self._runner = mistralrs.Runner(which, token_source="none")
        except Exception as error:  # the library raises many kinds
            raise Fatal(
                f"it does not load: {str(error).strip()} Give a Hugging Face id or a folder with safetensors."
            ) from None

    async def call(self, request: Request) -> Answered:
        # No time limit: the work cannot be interrupted, so a retry would only queue behind it.
        return await in_thread(lambda: self._generate(request)), {}

    async def close(self) -> None:
        del self._runner

    def _generate(self, request: Request) -> Reply:
        setup = request.setup
        if setup.tools or setup.output:
            raise Fatal(
                "it has no tools or structured output here. Serve it with an OpenAI-compatible server."
            )
        messages: Any = [{"role": message.role, "content": message.content} for message in request.messages]
        try:
            chat = mistralrs.ChatCompletionRequest(
                model="default", messages=messages, **renamed(setup, NAMES)
            )
            response: Any = self._runner.send_chat_completion_request(chat)
        except (TypeError, ValueError) as error:
            raise Rejected(str(error)) from None
        choice = response.choices[0]
        return Reply(
            text=choice.message.content or "",
            finish="truncated" if choice.finish_reason == "length" else "done",
            served_by=setup.model.name,
            input_tokens=response.usage.prompt_tokens,
            output_tokens=response.usage.completion_tokens,
        )


def connect(route: Route) -> LocalModel:
    return LocalModel(route.address)
