"""What every provider offers, and how one is picked."""

from collections.abc import Mapping
from importlib import import_module
from typing import Protocol

from prompt_eval.conversation import Reply, Request
from prompt_eval.sampling.routes import Route

# Each module has `connect(route)`. They are imported on first use: an SDK takes a second to load.
MODULES = {
    "responses": "openai_responses",
    "chat": "openai_chat",
    "messages": "anthropic_messages",
    "http": "http_target",
    "local": "local",
}
# A reply, and the headers that came with it.
Answered = tuple[Reply, Mapping[str, str]]


class Provider(Protocol):
    async def call(self, request: Request, timeout: float) -> Answered:
        """One attempt. Raises Transient, Rejected or Fatal."""

    async def close(self) -> None: ...


def connect(route: Route) -> Provider:
    provider: Provider = import_module(f"{__package__}.{MODULES[route.protocol]}").connect(route)
    return provider
