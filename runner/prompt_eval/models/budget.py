"""What a run has spent, and the caps that stop it."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

from prompt_eval.core.errors import BudgetSpent, Problem
from prompt_eval.core.messages import Model, Reply, Request
from prompt_eval.core.results import Spend, Usage
from prompt_eval.models.prices import price_of
from prompt_eval.models.providers.base import TOKEN_LIMITS

# Fewer than English has, so that a request's cost is rather overestimated.
BYTES_PER_TOKEN = 3
# What is set aside for a reply that has no `max_tokens`, unless a longer one has come.
LONG_REPLY_TOKENS = 8192
SPENT = "and the verdict is not sure. Raise `budget`. With the cache on, running again goes on from here."


@dataclass
class Budget:
    usage: Usage = field(default_factory=Usage)
    max_calls: int | None = None
    max_dollars: float | None = None
    _under_way: int = 0
    _reserved: float = 0
    _call_ended: asyncio.Event = field(default_factory=asyncio.Event)
    # By model: the cost of its dearest call so far, and the tokens of its longest reply.
    _dearest: dict[Model, float] = field(default_factory=dict)
    _longest: Counter[Model] = field(default_factory=Counter)

    async def admit(self, request: Request) -> float:
        """Before each paid call: waits until the budget has room, and returns the dollars set aside."""
        reserved = 0.0 if self.max_dollars is None else await self._room_for(request, self.max_dollars)
        while self.max_calls is not None and self.usage.calls + self._under_way >= self.max_calls:
            if not self._under_way:
                raise BudgetSpent(f"The budget of {self.max_calls:,} calls is spent, {SPENT}")
            await self._end_of_a_call()  # raising would cancel calls that are paid for
        self._under_way += 1
        self._reserved += reserved
        return reserved

    def release(self, reserved: float) -> None:
        """Called when an admitted call has ended, one way or another."""
        self._under_way -= 1
        self._reserved -= reserved
        self._call_ended.set()

    def record(self, payer: str, model: Model, reply: Reply) -> None:
        _add(self.usage, reply)
        _add(getattr(self.usage, payer), reply)
        if self.max_dollars is not None:
            self._dearest[model] = max(self._dearest.get(model, 0), reply.cost or 0)
            self._longest[model] = max(self._longest[model], reply.output_tokens or 0)

    async def _room_for(self, request: Request, cap: float) -> float:
        """Calls run side by side only while the cap holds even if they all turn out long."""
        setup, model = request.setup, request.setup.model
        size = sum(len(each.content.encode()) for each in request.messages) + len(repr(setup.tools))
        limit = next((each for name in TOKEN_LIMITS if type(each := setup.params.get(name)) is int), None)
        while True:
            spent, price = self.usage.cost, price_of(setup)
            if spent is None or price is None:
                raise Problem(
                    f"A budget in dollars needs the price and token counts of `{model.id}`. Set its `price`."
                )
            sent, longest = size / BYTES_PER_TOKEN * price.input, self._longest[model]
            likely, most = (
                max((sent + tokens * price.output) / 1e6, self._dearest.get(model, 0))
                for tokens in (longest, limit or max(longest, LONG_REPLY_TOKENS))
            )
            if not self._under_way:
                if spent + likely > cap + 1e-9:
                    raise BudgetSpent(f"The budget of ${cap:g} is spent, {SPENT}")
                return most
            # The first replies may be the cheap ones, so they vouch for only a few more.
            if self._under_way < 2 * self.usage.calls and spent + self._reserved + most <= cap:
                return most
            await self._end_of_a_call()

    async def _end_of_a_call(self) -> None:
        self._call_ended.clear()
        await self._call_ended.wait()


def _add(spend: Spend, reply: Reply) -> None:
    spend.calls += 1
    spend.input_tokens += reply.input_tokens or 0
    spend.output_tokens += reply.output_tokens or 0
    if reply.cost is not None or not reply.is_rejected:
        spend.cost = None if spend.cost is None or reply.cost is None else spend.cost + reply.cost
