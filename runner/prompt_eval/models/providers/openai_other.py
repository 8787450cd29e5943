"""OpenAI's operations that write no text, which only an application asks for."""

from typing import Any

import openai

from prompt_eval.core.messages import Reply
from prompt_eval.models.providers.sdk import SdkClient, SdkProvider
from prompt_eval.models.routes import Route


def connect(route: Route) -> SdkProvider:
    def read(body: dict[str, Any]) -> Reply:
        results, usage = (
            body["data" if route.protocol == "embeddings" else "results"],
            body.get("usage") or {},
        )
        text = f"({route.protocol}: {len(results)})"
        return Reply(text, input_tokens=usage.get("prompt_tokens", 0), output_tokens=0)

    return SdkProvider(SdkClient(openai, route, f"/{route.protocol}"), lambda _: {}, read)
