"""Calls one server, and retries within a deadline."""

import asyncio
import random
import time
from collections.abc import Callable

from prompt_eval.conversation import Model, Reply, Request
from prompt_eval.errors import Problem
from prompt_eval.phrases import clip
from prompt_eval.results import Usage
from prompt_eval.sampling.faults import Fatal, ModelUnusable, NoConnection, Rejected, Transient
from prompt_eval.sampling.limiter import Limiter
from prompt_eval.sampling.providers.base import Provider, connect
from prompt_eval.sampling.routes import Route

DEFAULT_TIMEOUT = 55.0
# A server that answers nobody for this long is down.
OUTAGE_SECONDS = 110.0
# A rate limit is waited out for as long as other calls get through, up to this.
RATE_LIMIT_SECONDS = 900.0
ATTEMPTS = 8
# An address that has never answered is more likely wrong than busy.
FIRST_CONTACT_ATTEMPTS = 4
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0
MESSAGE_CHARACTERS = 500


class Connection:
    def __init__(self, route: Route, concurrency: int, usage: Usage, scrub: Callable[[str], str]) -> None:
        self.route = route
        self.limiter = Limiter(concurrency)
        self._usage = usage
        self._scrub = scrub
        self._provider: Provider | None = None
        self._last_answer = 0.0

    async def call(self, request: Request) -> Reply:
        """A reply, or a Problem that ends the run. The caller holds a place in `limiter`."""
        model = request.setup.model
        timeout = model.timeout or DEFAULT_TIMEOUT
        patience, first_start, failures = max(OUTAGE_SECONDS, 2 * timeout), time.monotonic(), 0

        def time_left() -> float:
            return (
                min(
                    max(first_start, self._last_answer) + patience,
                    first_start + max(RATE_LIMIT_SECONDS, patience),
                )
                - time.monotonic()
            )

        while True:
            try:
                self._provider = self._provider or connect(self.route)
                started = time.monotonic()
                reply = await self._provider.call(request, max(min(timeout, time_left()), 1e-3))
            except Rejected as rejection:
                reply = Reply("", "rejected", self._tidy(rejection))
            except Fatal as fatal:
                raise self._problem(model, self._tidy(fatal), fatal.is_about_model) from None
            except (Transient, TimeoutError) as error:
                fault = (
                    error
                    if isinstance(error, Transient)
                    else Transient(f"no reply in {timeout:g} s. For a slow model, raise `timeout`.")
                )
                if fault.is_rate_limit:
                    self.limiter.pushed_back(started)
                failures += not fault.is_rate_limit or self._last_answer < first_start
                wait = _wait(fault, failures)
                is_unreachable = isinstance(fault, NoConnection) and not self._last_answer
                if wait >= time_left() or (
                    failures >= (FIRST_CONTACT_ATTEMPTS if is_unreachable else ATTEMPTS)
                    and not fault.is_rate_limit
                ):
                    advice = "Check the base URL and the network." if is_unreachable else "Run again later."
                    raise self._problem(
                        model, f"gave up after retries: {self._tidy(fault)} {advice}", is_unreachable
                    ) from None
                self._usage.retries += 1
                await asyncio.sleep(wait)
                continue
            self._last_answer = time.monotonic()
            self.limiter.succeeded()
            return reply._replace(seconds=round(self._last_answer - started, 4))

    async def close(self) -> None:
        if self._provider:
            await self._provider.close()

    def _tidy(self, fault: Exception) -> str:
        """A server's words may echo a key, and may be a whole web page."""
        text = " ".join(self._scrub(str(fault)).split())
        return text if len(text) <= MESSAGE_CHARACTERS else clip(text, MESSAGE_CHARACTERS - 100) + text[-100:]

    def _problem(self, model: Model, text: str, is_about_model: bool) -> Problem:
        message = f"`{model.id}` at {self.route.host}: {text}"
        return ModelUnusable(model, message) if is_about_model else Problem(message)


def _wait(fault: Transient, failures: int) -> float:
    # The jitter keeps calls that failed together from coming back together.
    if fault.wait is not None and fault.wait >= 0:
        return max(fault.wait, 0.01) + random.uniform(0, min(fault.wait, 1) / 10)
    return min(FIRST_WAIT * 2.0 ** max(failures - 1, 0), LONGEST_WAIT) * random.uniform(0.75, 1.25)
