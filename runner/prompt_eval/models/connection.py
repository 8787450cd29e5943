"""Calls one server until it answers, or until it is clear that it will not."""

import asyncio
import random
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from prompt_eval.core.errors import ModelUnusable, Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.messages import DEFAULT_TIMEOUT, Model, Reply, Request
from prompt_eval.core.results import Usage
from prompt_eval.core.text import clip
from prompt_eval.models.faults import Blocked, Fatal, NoConnection, Rejected, Transient
from prompt_eval.models.pacing import Limiter, spacing
from prompt_eval.models.providers.base import Provider, connect
from prompt_eval.models.routes import Route

MESSAGE_CHARACTERS = 500
# A server that answers nobody for this long is down.
OUTAGE_SECONDS = 100.0
# A rate limit is waited out for as long as other calls get through, up to this.
RATE_LIMIT_SECONDS = 900.0
ATTEMPTS = 8
# An address that has never answered is more likely wrong than busy.
FIRST_CONTACT_ATTEMPTS = 4
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0
BUSY = re.compile(r"HTTP 503: .*(busy|slot|queue|pending)", re.IGNORECASE)
LOCALHOST = re.compile(r"(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(:|$)")
WRONG_ADDRESS = "Check the base URL and the network."
IN_CONTAINER = (
    "In the Docker Action, `localhost` is its own container. Use `org/prompt-eval-action/host@v1`, or run "
    "the server under the job's `services` and give its name as the host."
)


class Retries:
    """`last_answer` is when the server last answered any call, or 0 if it never has."""

    def __init__(self) -> None:
        self._first_start = 0.0
        self._failures = 0

    def wait_after(self, fault: Transient, started: float, last_answer: float) -> float | None:
        """How long to wait before the next attempt, or None if there is to be none."""
        self._first_start, self._failures = self._first_start or started, self._failures + 1
        # The jitter keeps calls that failed together from coming back together.
        if fault.wait is not None and fault.wait >= 0:
            wait = max(fault.wait, 0.01) + random.uniform(0, min(fault.wait, 1) / 20)
        else:
            wait = min(FIRST_WAIT * 2.0 ** min(self._failures - 1, 10), LONGEST_WAIT) * random.uniform(
                0.75, 1.25
            )
        if fault.is_rate_limit:
            self._failures = min(self._failures, ATTEMPTS - 3)  # it still backs off, but only time ends it
        now, attempts = (
            time.monotonic(),
            FIRST_CONTACT_ATTEMPTS if is_unreachable(fault, last_answer) else ATTEMPTS,
        )
        give_up = min(
            max(self._first_start, last_answer) + OUTAGE_SECONDS, self._first_start + RATE_LIMIT_SECONDS
        )
        # The next attempt may take as long to fail as this one did. A server that works always gets a second.
        has_time = now + wait + (now - started) < give_up or (
            last_answer and self._failures == 1 and wait < OUTAGE_SECONDS
        )
        return wait if has_time and self._failures < attempts else None


class Connection:
    def __init__(self, route: Route, concurrency: int, usage: Usage, env: Mapping[str, str]) -> None:
        self.route = route
        self._limiter = Limiter(concurrency)
        is_in_container = "INPUT_GITHUB-TOKEN" in env and not env.get("PROMPT_EVAL_ON_HOST")
        self._if_unreachable = (
            IN_CONTAINER if is_in_container and LOCALHOST.match(route.host) else WRONG_ADDRESS
        )
        self._timers: dict[asyncio.Timeout, asyncio.TimerHandle] = {}
        self._answered: deque[tuple[float, float]] = deque(maxlen=256)  # when each began and ended
        self._usage = usage
        self._provider: Provider | None = None
        self._last_answer = 0.0
        self._without_structured_output: set[str] = set()

    async def call(self, request: Request) -> Reply:
        """A reply, or a Problem that ends the run."""
        setup, name = request.setup, request.setup.model.name
        may_help = (
            self.route.protocol not in ("local", "http") and name not in self._without_structured_output
        )
        if not (setup.helpful_output and may_help):
            return await self._call(request)
        reply = await self._call(request._replace(setup=replace(setup, output=setup.helpful_output)))
        if reply.finish == "rejected" and (reply := await self._call(request)).finish != "rejected":
            self._without_structured_output.add(name)
        return reply

    async def _call(self, request: Request) -> Reply:
        model, retries = request.setup.model, Retries()
        self._provider = self._provider or connect(self.route)
        while True:
            started = 0.0
            try:
                async with self._limiter as started:
                    return await self._attempt(self._provider, request, started)
            except Rejected as rejection:
                self._last_answer = time.monotonic()
                is_blocked = isinstance(rejection, Blocked)
                return Reply("", "blocked" if is_blocked else "rejected", self._tidy(rejection))
            except Fatal as fatal:
                raise self._problem(model, self._tidy(fatal), fatal.is_about_model) from None
            except Transient as fault:
                wait = retries.wait_after(fault, started, self._last_answer)
                if wait is None:
                    is_wrong = is_unreachable(fault, self._last_answer)
                    advice = self._if_unreachable if is_wrong else "Run again later."
                    text = f"gave up after retries: {self._tidy(fault)} {advice}"
                    raise self._problem(model, text, is_wrong) from None
            self._usage.retries += 1
            await asyncio.sleep(wait)

    async def close(self) -> None:
        if self._provider:
            await self._provider.close()

    async def _attempt(self, provider: Provider, request: Request, started: float) -> Reply:
        timeout = request.setup.model.timeout or DEFAULT_TIMEOUT
        try:
            async with asyncio.timeout(None) as deadline:
                self._look_again(timeout, deadline, started, timeout)
                try:
                    reply, headers = await provider.call(request)
                finally:
                    self._timers.pop(deadline).cancel()
        except TimeoutError:
            raise Transient(f"no reply in {timeout:g} s. For a slow model, raise `timeout`.") from None
        except Transient as fault:
            if fault.is_rate_limit or BUSY.match(str(fault)):
                self._limiter.pushed_back(started)
            raise
        reply = _well_typed(reply)
        self._last_answer = time.monotonic()
        self._answered.append((started, self._last_answer))
        tokens = reply.input_tokens or 0, reply.output_tokens or 0
        self._limiter.succeeded(started, spacing(headers, *tokens, self._limiter.under_way))
        # Only the attempt that was answered is timed, so retries do not distort latency.
        return reply._replace(seconds=round(self._last_answer - started, 4), drawn_at=int(time.time()))

    def _look_again(self, seconds: float, deadline: asyncio.Timeout, started: float, timeout: float) -> None:
        later = asyncio.get_running_loop().call_later
        self._timers[deadline] = later(seconds, self._end_unless_queued, deadline, started, timeout)

    def _end_unless_queued(self, deadline: asyncio.Timeout, started: float, timeout: float) -> None:
        """While calls that came before one are being answered, it is only waiting its turn."""
        ahead = max((ended for began, ended in self._answered if began < started), default=0)
        if (left := ahead + timeout - time.monotonic()) > 0:
            self._look_again(left, deadline, started, timeout)
        else:
            deadline.reschedule(0)

    def _tidy(self, fault: Exception) -> str:
        """A server's words may echo a key, and may be a whole web page."""
        text = " ".join(mask(str(fault)).split())
        return text if len(text) <= MESSAGE_CHARACTERS else clip(text, MESSAGE_CHARACTERS - 100) + text[-100:]

    def _problem(self, model: Model, text: str, is_about_model: bool) -> Problem:
        message = f"`{model.id}` at {self.route.host}: {text}"
        return ModelUnusable(model, message) if is_about_model else Problem(message)


def _well_typed(reply: Reply) -> Reply:
    """Servers that only resemble a protocol put anything in its fields."""
    texts = reply.text, reply.served_by, *(part for call in reply.tool_calls for part in call)
    if not all(isinstance(text, str) for text in texts):
        raise Transient("the response is not a model's reply: it has something else where text belongs.")
    counts = reply.input_tokens, reply.output_tokens, reply.cache_read_tokens, reply.cache_write_tokens
    if all(count is None or (type(count) is int and 0 <= count < 2**53) for count in counts):
        return reply
    return reply._replace(input_tokens=None, output_tokens=None, cache_read_tokens=0, cache_write_tokens=0)


def is_unreachable(fault: Transient, last_answer: float) -> bool:
    return isinstance(fault, NoConnection) and not last_answer
