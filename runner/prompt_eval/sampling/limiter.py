"""How many calls one server gets at a time: many at first, fewer when it pushes back."""

import asyncio
import time
from collections import deque

CUT = 0.8


class Limiter:
    """Additive increase and multiplicative decrease, as in TCP, with spacing when the server asks for it."""

    def __init__(self, most: int) -> None:
        self.under_way = 0
        self._most = most
        self._allowed = float(most)
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._last_cut = 0.0
        self._spacing = 0.0
        self._next_start = 0.0
        self._pacing = asyncio.Lock()

    async def __aenter__(self) -> None:
        if self.under_way < int(self._allowed) and not self._waiting:
            self.under_way += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # its place was granted just before
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self.under_way -= 1
        while self._waiting and self.under_way < int(self._allowed):
            turn = self._waiting.popleft()
            if not turn.done():
                self.under_way += 1
                turn.set_result(None)

    async def pace(self) -> None:
        if not self._spacing:
            return
        async with self._pacing:
            if self._spacing:
                await asyncio.sleep(self._next_start - time.monotonic())
                # Counting from the plan and not from now keeps late wake-ups from adding up.
                self._next_start = max(self._next_start, time.monotonic() - self._spacing) + self._spacing

    def succeeded(self, spacing: float) -> None:
        self._spacing = spacing
        self._allowed = min(self._most, self._allowed + 1 / self._allowed)

    def pushed_back(self, started: float) -> None:
        # Calls that started before the last cut say nothing about the present limit.
        if started > self._last_cut:
            self._allowed = max(1, self._allowed * CUT)
            self._last_cut = time.monotonic()
