"""What every provider offers, how one is picked, and the parts of a request that all need."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Protocol

from prompt_eval.core.messages import Reply, Request, Setup
from prompt_eval.models.routes import Route

# Each module has `connect(route)`. They are imported on first use: an SDK takes a second to load.
MODULES = {
    "responses": "openai_responses",
    "chat": "openai_chat",
    "messages": "anthropic_messages",
    "embeddings": "openai_other",
    "moderations": "openai_other",
    "http": "own_endpoint",
    "local": "local",
}
# A reply, and the headers that came with it.
Answered = tuple[Reply, Mapping[str, str]]
TOKEN_LIMITS = ("max_tokens", "max_output_tokens", "max_completion_tokens")
# About 1,024 tokens: providers cache no shorter prefix.
CACHEABLE_CHARACTERS = 4096


class Provider(Protocol):
    async def call(self, request: Request) -> Answered:
        """One attempt. Raises Transient, Rejected or Fatal."""

    async def close(self) -> None: ...


def connect(route: Route) -> Provider:
    provider: Provider = import_module(f"{__package__}.{MODULES[route.protocol]}").connect(route)
    return provider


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
