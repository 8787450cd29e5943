"""How many calls one server gets at a time: many at first, fewer when it pushes back."""

import asyncio
import time
from collections import deque


class Limiter:
    """Additive increase, multiplicative decrease, as in TCP."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._allowed = float(most)
        self._under_way = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._last_cut = 0.0

    async def __aenter__(self) -> None:
        if self._under_way < int(self._allowed) and not self._waiting:
            self._under_way += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        await turn

    async def __aexit__(self, *_: object) -> None:
        self._under_way -= 1
        while self._waiting and self._under_way < int(self._allowed):
            turn = self._waiting.popleft()
            if not turn.done():
                self._under_way += 1
                turn.set_result(None)

    def succeeded(self) -> None:
        self._allowed = min(self._most, self._allowed + 1 / self._allowed)

    def pushed_back(self, started: float) -> None:
        # Calls that started before the last cut say nothing about the present limit.
        if started > self._last_cut:
            self._allowed = max(1, self._allowed * 0.7)
            self._last_cut = time.monotonic()
