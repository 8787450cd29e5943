"""A call through OpenAI's or Anthropic's SDK, which have the same shape."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from prompt_eval.conversation import Reply, Request, Setup
from prompt_eval.sampling.faults import NoConnection, Transient, classify, error_inside

CONNECT_SECONDS = 10
# About 1,024 tokens: providers cache no shorter prefix.
CACHEABLE_CHARACTERS = 4096
NO_KEY = "none"  # the SDKs insist on one, even for a server that takes none


@dataclass(frozen=True)
class SdkProvider:
    sdk: ModuleType
    client: Any
    path: str
    write: Callable[[Request], dict[str, Any]]
    read: Callable[[dict[str, Any]], Reply]

    async def call(self, request: Request, timeout: float) -> Reply:
        # Plain JSON both ways: the SDKs' typed layer costs a fifth of a call's CPU time, and it turns
        # an error inside a 200 into an empty answer.
        content = json.dumps(self.write(request)).encode()
        try:
            async with asyncio.timeout(timeout):
                raw = await self.client.post(self.path, content=content, cast_to=bytes)
        except self.sdk.APIStatusError as error:
            raise classify(error.status_code, error.body, error.response.headers) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            fault = NoConnection if type(cause).__name__ in ("ConnectError", "ConnectTimeout") else Transient
            raise fault(f"{str(cause).rstrip('.') or type(cause).__name__}.") from None
        try:
            body = json.loads(raw)
            if body.get("error"):
                raise error_inside(body["error"])
            return self.read(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Transient(
                f"the response is not a model's reply: {raw[:2000].decode(errors='replace')}"
            ) from None

    async def close(self) -> None:
        await self.client.close()


def client_options(sdk: ModuleType, address: str, key: str) -> dict[str, Any]:
    """Retries and the time for a reply are ours to decide, so the SDK does neither."""
    return {
        "base_url": address,
        "api_key": key or NO_KEY,
        "max_retries": 0,
        "timeout": sdk.Timeout(None, connect=CONNECT_SECONDS),
        "http_client": sdk.DefaultAioHttpClient(follow_redirects=False),
    }


def renamed(setup: Setup, names: dict[str, str]) -> dict[str, Any]:
    """The parameters under a protocol's own names. A dot in a name nests the value."""
    params = {name: value for name, value in setup.params.items() if name not in names}
    for name in names.keys() & setup.params.keys():
        outer, _, inner = names[name].partition(".")
        value = setup.params[name]
        params[outer] = {**params.get(outer, {}), inner: value} if inner else value
    return params


def forced_tool(choice: Any) -> str | None:
    """The tool that a `tool_choice` names, in any provider's spelling."""
    if isinstance(choice, dict):
        name: str | None = choice.get("function", choice).get("name")
        return name
    return None if choice in (None, "auto", "none", "required", "any") else str(choice)


def cache_point(request: Request) -> int | None:
    """The position of the last message that all cases share, if the prefix is long enough to cache."""
    setup = request.setup
    shared = request.messages[: setup.shared_messages]
    size = sum(len(message.content) for message in shared) + (len(repr(setup.tools)) if setup.tools else 0)
    return len(shared) - 1 if shared and size >= CACHEABLE_CHARACTERS else None


def without_none(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
