"""Chat Completions through OpenAI's SDK: OpenAI itself, Azure and compatible servers."""

from dataclasses import replace
from functools import partial

import openai

from prompt_eval.core.messages import Request
from prompt_eval.models.faults import Rejected
from prompt_eval.models.providers import chat_format
from prompt_eval.models.providers.base import Answered
from prompt_eval.models.providers.sdk import SdkClient, SdkProvider
from prompt_eval.models.routes import Route

NEWER_LIMIT = "max_completion_tokens"


class Chat:
    """Some compatible servers silently ignore the newer name of `max_tokens`, while OpenAI's reasoning
    models refuse the older one and say so. So the older one goes first."""

    def __init__(self, route: Route) -> None:
        client = SdkClient(openai, route, "/chat/completions")
        self._older = SdkProvider(client, chat_format.write, chat_format.read)
        self._newer = replace(self._older, write=partial(chat_format.write, token_limit=NEWER_LIMIT))
        self._want_newer: set[str] = set()

    async def call(self, request: Request) -> Answered:
        model = request.setup.model.name
        if model not in self._want_newer:
            try:
                return await self._older.call(request)
            except Rejected as rejection:
                if request.body or NEWER_LIMIT not in str(rejection):
                    raise
                self._want_newer.add(model)
        return await self._newer.call(request)

    async def close(self) -> None:
        await self._older.close()


def connect(route: Route) -> Chat:
    return Chat(route)
