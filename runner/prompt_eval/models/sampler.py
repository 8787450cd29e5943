"""The one way to a reply: through the cache, the budget and the server's connection."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from hashlib import blake2b

from prompt_eval.core.errors import ModelUnusable
from prompt_eval.core.masking import mask
from prompt_eval.core.messages import Model, Reply, Request, Setup, ToolCall, keys_of
from prompt_eval.core.text import well_formed
from prompt_eval.models.budget import Budget
from prompt_eval.models.cache import Cache
from prompt_eval.models.connection import Connection
from prompt_eval.models.context import TRUNCATES, ContextLimit
from prompt_eval.models.prices import cost_of, price_of
from prompt_eval.models.providers.base import cache_point
from prompt_eval.models.routes import Route, route_to

DEFAULT_CONCURRENCY = 64
# A salt that starts so takes the unsalted reply if this very run drew it, and otherwise draws its own.
NOT_OLDER = "not older:"


class Sampler:
    def __init__(
        self, cache: Cache, budget: Budget, env: Mapping[str, str], concurrency: int | None = None
    ) -> None:
        self.concurrency = concurrency or DEFAULT_CONCURRENCY
        self.cache = cache
        self.closing = AsyncExitStack()  # for whatever else lasts as long as the connections
        self._budget = budget
        self.env = env
        self._by_route: dict[Route, Connection] = {}
        self._by_model: dict[Model, Connection] = {}
        self._under_way: dict[str, asyncio.Future[Reply]] = {}
        self._context_limits: dict[Model, ContextLimit] = defaultdict(ContextLimit)
        self._prefixes: dict[object, asyncio.Event] = {}

    def prepare(self, setups: Iterable[Setup]) -> None:
        """Finds every key before the first call is paid for."""
        for model in (each.model for each in setups if each.model not in self._by_model):
            route = route_to(model, self.env)
            if route not in self._by_route:
                # An embedded model has the processor to itself.
                most = 1 if route.protocol == "local" else self.concurrency
                self._by_route[route] = Connection(route, most, self._budget.usage, self.env)
            self._by_model[model] = self._by_route[route]

    async def sample(self, request: Request, salt: str, payer: str) -> Reply:
        """The same request and salt give the same reply, if it was whole. Another salt gives another sample.

        `payer` is `baseline`, `candidate` or `judge`.
        """
        model = request.setup.model
        connection, key = self._by_model[model], self._key(request, salt)
        if key in self._under_way:
            return await asyncio.shield(self._under_way[key])
        cached = self.cache.get(key)
        if not cached and salt.startswith(NOT_OLDER):
            unsalted = self.cache.get(self._key(request, ""))
            if cached := unsalted if unsalted and unsalted.is_from_this_run else None:
                self.cache.put(key, cached.reply)
        # A team's own endpoint is no pinned model: other code may be behind it by now.
        if cached and cached.reply.is_whole and (cached.is_from_this_run or model.provider != "http"):
            self._budget.usage.cached += not cached.is_from_this_run
            reply = cached.reply
            return reply._replace(cost=cost_of(reply, model.price)) if model.price else reply
        # If the call fails, the run ends and cancels whoever waits for it.
        shared = self._under_way[key] = asyncio.get_running_loop().create_future()
        try:
            reply = await self._call(connection, request, payer)
        finally:
            del self._under_way[key]
        if reply.is_whole:
            self.cache.put(key, reply)
            # Replies that arrive together are written together, before anything else is waited for.
            asyncio.get_running_loop().call_soon(self.cache.flush)
        shared.set_result(reply)
        return reply

    def forget(self, request: Request, salt: str) -> None:
        """For a reply that turned out to be of no use, so that asking again gives another."""
        self.cache.forget(self._key(request, salt))

    async def close(self) -> None:
        await self.closing.aclose()
        for connection in self._by_route.values():
            await connection.close()

    def _key(self, request: Request, salt: str) -> str:
        route = self._by_model[request.setup.model].route
        whole = json.dumps(
            (
                route.protocol,
                route.address,
                route.reply_path,
                request.setup.digest,
                request.body or keys_of(request.messages),
                salt,
                *request.setup.model.endpoint.headers,  # as they are written: a new secret keeps the cache
            )
        )
        return blake2b(whole.encode(), digest_size=16).hexdigest()

    async def _call(self, connection: Connection, request: Request, payer: str) -> Reply:
        model = request.setup.model
        prefix_is_cached = await self._wait_for_prefix(connection, request)
        try:
            reserved = await self._budget.admit(request)
            try:
                reply = await connection.call(request)
            finally:
                self._budget.release(reserved)
        finally:
            if prefix_is_cached:
                prefix_is_cached.set()
        reply = _cleaned(reply, cost_of(reply, price_of(request.setup, reply.served_by)))
        self._budget.record(payer, model, reply)
        if self._context_limits[model].shows_in(request, reply):
            self.cache.forget_this_run()
            raise ModelUnusable(model, f"`{model.id}` {TRUNCATES.format(reply.input_tokens)}")
        return reply

    async def _wait_for_prefix(self, connection: Connection, request: Request) -> asyncio.Event | None:
        """The first call with a long shared prefix goes alone, so that the others find it in the provider's
        cache instead of each paying to write it. That call gets the event to set."""
        point = cache_point(request) if connection.route.protocol in ("responses", "messages") else None
        if point is None:
            return None
        prefix = request.setup.digest, request.messages[: point + 1]
        if prefix in self._prefixes:
            await self._prefixes[prefix].wait()
            return None
        return self._prefixes.setdefault(prefix, asyncio.Event())


def _cleaned(reply: Reply, cost: float | None) -> Reply:
    """What the model said keeps its keys, or no check could catch a leak."""
    return reply._replace(
        cost=cost,
        text=well_formed(reply.text),
        tool_calls=tuple(ToolCall(*map(well_formed, call)) for call in reply.tool_calls),
        detail=mask(well_formed(reply.detail)),
        served_by=mask(well_formed(reply.served_by)),
    )
