"""The one way to a reply: through the store, the budget and the server's connection."""

import asyncio
import json
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b

from prompt_eval.conversation import Model, Reply, Request, ToolCall
from prompt_eval.phrases import well_formed
from prompt_eval.sampling.connection import Connection
from prompt_eval.sampling.ledger import Ledger
from prompt_eval.sampling.prices import cost_of, price_of
from prompt_eval.sampling.providers.request_parts import cache_point
from prompt_eval.sampling.routes import Route, route_to
from prompt_eval.sampling.store import Store

DEFAULT_CONCURRENCY = 64
# Shorter keys are placeholders such as `ollama`, which a reply may well contain.
SHORTEST_SECRET = 8
BUDGET_POLL_SECONDS = 0.01


class Sampler:
    def __init__(
        self, store: Store, ledger: Ledger, env: Mapping[str, str], concurrency: int | None = None
    ) -> None:
        self.concurrency = concurrency or DEFAULT_CONCURRENCY
        self._store = store
        self._ledger = ledger
        self._env = env
        self._by_route: dict[Route, Connection] = {}
        self._by_model: dict[Model, Connection] = {}
        self._under_way: dict[str, asyncio.Future[Reply]] = {}
        self._prefixes: dict[object, asyncio.Event] = {}
        self._secrets: set[str] = set()

    def prepare(self, models: Iterable[Model]) -> None:
        """Finds every key before the first call is paid for."""
        for model in models:
            route = route_to(model, self._env)
            if len(route.key) >= SHORTEST_SECRET:
                self._secrets.add(route.key)
            if route not in self._by_route:
                # An embedded model has the processor to itself.
                most = 1 if route.protocol == "local" else self.concurrency
                self._by_route[route] = Connection(route, most, self._ledger.usage, self._scrub)
            self._by_model[model] = self._by_route[route]

    async def sample(
        self, request: Request, salt: str, payer: str, is_usable: Callable[[Reply], bool] | None = None
    ) -> Reply:
        """The same request and salt give the same reply. Another salt gives another sample.

        `payer` is `baseline`, `candidate` or `judge`. A reply that fails `is_usable` is not kept.
        """
        model = request.setup.model
        connection = self._by_model[model]
        route = connection.route
        whole = json.dumps(
            (route.protocol, route.address, route.reply_path, request.setup.digest, request.messages, salt)
        )
        key = blake2b(whole.encode(), digest_size=16).hexdigest()
        if key in self._under_way:
            return await asyncio.shield(self._under_way[key])
        if stored := self._store.get(key):
            self._ledger.usage.cached += not stored.is_from_this_run
            return (
                stored.reply._replace(cost=cost_of(stored.reply, model.price))
                if model.price
                else stored.reply
            )
        # If the call fails, the run ends and cancels whoever waits for it.
        shared = self._under_way[key] = asyncio.get_running_loop().create_future()
        try:
            reply = await self._call(connection, request, payer)
        finally:
            del self._under_way[key]
        if reply.finish != "rejected" and (is_usable is None or is_usable(reply)):
            self._store.put(key, reply)
            # Replies that arrive together are written together, before anything else is waited for.
            asyncio.get_running_loop().call_soon(self._store.flush)
        shared.set_result(reply)
        return reply

    async def close(self) -> None:
        for connection in self._by_route.values():
            await connection.close()

    async def _call(self, connection: Connection, request: Request, payer: str) -> Reply:
        model = request.setup.model
        prefix_is_cached = await self._wait_for_prefix(connection, request)
        try:
            async with connection.limiter:
                while self._ledger.is_near_dollar_cap():
                    await asyncio.sleep(BUDGET_POLL_SECONDS)
                self._ledger.admit(model)
                try:
                    reply = await connection.call(request)
                finally:
                    self._ledger.release()
        finally:
            if prefix_is_cached:
                prefix_is_cached.set()
        calls = tuple(
            ToolCall(call.id, self._scrub(call.name), self._scrub(call.arguments))
            for call in reply.tool_calls
        )
        cost = cost_of(reply, price_of(model))
        reply = reply._replace(
            text=self._scrub(reply.text), tool_calls=calls, served_by=self._scrub(reply.served_by), cost=cost
        )
        self._ledger.record(payer, reply)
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

    def _scrub(self, text: object) -> str:
        clean = well_formed(str(text))
        for secret in self._secrets:
            clean = clean.replace(secret, "***")
        return clean
