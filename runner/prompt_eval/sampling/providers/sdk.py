"""A call through OpenAI's or Anthropic's SDK, which have the same shape."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import httpx2

from prompt_eval.conversation import Reply, Request
from prompt_eval.sampling.faults import NoConnection, Transient, classify, error_inside
from prompt_eval.sampling.providers.base import Answered

# Left out, these are copied from their defaults or made up, for every call.
OPTIONS: dict[str, Any] = {"params": {}, "headers": {}, "max_retries": 0, "idempotency_key": ""}


@dataclass(frozen=True)
class SdkProvider:
    sdk: ModuleType
    client: Any
    url: str
    write: Callable[[Request], dict[str, Any]]
    read: Callable[[dict[str, Any]], Reply]

    async def call(self, request: Request, timeout: float) -> Answered:
        # Plain JSON both ways: the SDKs' typed layer costs a fifth of a call's CPU time, and it turns
        # an error inside a 200 into an empty answer.
        content = json.dumps(self.write(request)).encode()
        try:
            async with asyncio.timeout(timeout):
                response = await self.client.post(
                    self.url, content=content, cast_to=httpx2.Response, options=OPTIONS
                )
        except self.sdk.APIStatusError as error:
            raise classify(error.status_code, error.body, error.response.headers) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            fault = NoConnection if type(cause).__name__ in ("ConnectError", "ConnectTimeout") else Transient
            raise fault(f"{str(cause).rstrip('.') or type(cause).__name__}.") from None
        try:
            body = json.loads(response.content)
            if body.get("error"):
                raise error_inside(body["error"])
            return self.read(body), dict(response.headers.items())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Transient(f"the response is not a model's reply: {response.text[:2000]}") from None

    async def close(self) -> None:
        await self.client.close()
