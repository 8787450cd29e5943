"""Takes an application's calls and answers them through the sampler, so that the real key stays with us."""

import asyncio
import json
import secrets
import signal
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakSet

from aiohttp import web

from prompt_eval.core import limits
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import without_base64
from prompt_eval.core.messages import Message, Model, Reply, Request, Setup
from prompt_eval.core.text import quote
from prompt_eval.models.providers.base import TOKEN_LIMITS
from prompt_eval.models.sampler import Sampler
from prompt_eval.programs.program import Program
from prompt_eval.suites.models import CLOUDS
from prompt_eval.targets.gateway.bodies import WRITES_TEXT, varied_body
from prompt_eval.targets.gateway.streams import as_stream

# By the path's end, since clients differ in where they put `/v1`.
OPERATIONS = {"chat/completions": "chat"} | {
    name: name for name in ("responses", "messages", "embeddings", "moderations")
}
PASSED_ON = ("anthropic-beta", "openai-beta")
PRICED = (*TOKEN_LIMITS, "service_tier")
LOOPBACK = "127.0.0.1"


class Call(NamedTuple):
    body: dict[str, Any]  # without the variant
    request: Request
    salt: str
    reply: Reply


@dataclass
class Calls:
    """Those of one case, in the order in which they were made."""

    side: str
    configured: Model | None  # the suite's, which gives the address and the key for its provider
    salt: str = ""
    variant: int = 0
    made: list[Call | None] = field(default_factory=list)  # None until it is answered
    repeats: Counter[str] = field(default_factory=Counter)
    hung_up: set[int] = field(default_factory=set)  # the positions of those that it did not wait for
    problem: BaseException | None = None  # it ends the run, whatever the application made of it
    _under_way: int = 0
    _waited: float = 0
    _since: float = 0

    def waited(self) -> float:
        return self._waited + (time.monotonic() - self._since if self._under_way else 0)

    def count_wait(self, change: int) -> None:
        self._waited, self._since = self.waited(), time.monotonic()
        self._under_way += change


class Gateway:
    def __init__(self, program: Program, sampler: Sampler, outside_cases: Calls) -> None:
        self.cases: dict[str, Calls] = {}  # by the address of the worker
        self.outside_cases = outside_cases  # made while the code loads
        self.strays: Counter[str] = Counter()
        self._program = program
        self._sampler = sampler
        self._secret = secrets.token_hex(16)  # other users of the machine must not spend the key
        self._port = 0
        self._answering: WeakSet[asyncio.Task[Any]] = WeakSet()

    async def start(self) -> "Gateway":
        application = web.Application(client_max_size=limits.RESULT_BYTES)
        application.router.add_route("*", f"/{self._secret}/{{worker}}/{{path:.*}}", self._handle)
        # Closing must not wait for a request that was half sent, whose rest is no longer read.
        runner = web.AppRunner(application, access_log=None, keepalive_timeout=3600, shutdown_timeout=0.05)
        # With any handler, a signal that reaches one of the many threads wakes the loop too.
        asyncio.get_running_loop().add_signal_handler(signal.SIGURG, lambda: None)
        await runner.setup()
        self._sampler.closing.push_async_callback(self._close, runner)
        await web.TCPSite(runner, LOOPBACK, 0, backlog=1024).start()
        self._port = runner.addresses[0][1]
        self._program.gateway = self.url_of
        return self

    async def _close(self, runner: web.AppRunner) -> None:
        for task in self._answering:
            task.cancel()
        await runner.cleanup()

    def url_of(self, address: str) -> str:
        return f"http://{LOOPBACK}:{self._port}/{self._secret}/{address}"

    async def _handle(self, asked: web.Request) -> web.Response:
        worker = asked.match_info["worker"] if asked.remote == LOOPBACK else str(asked.remote)
        calls, path = self.cases.get(worker, self.outside_cases), asked.match_info["path"]
        operation = next((name for ending, name in OPERATIONS.items() if path.endswith(ending)), None)
        if operation is None:
            text = f"The gateway does not pass on {quote(f'{asked.method} /{path}')}."
            is_needed = asked.method == "POST" and not path.endswith("count_tokens")
            calls.problem = calls.problem or (Problem(text) if is_needed else None)
            response = _error(404, text)
        else:
            calls.count_wait(1)
            self._answering.update(filter(None, [asyncio.current_task()]))
            try:
                response = await self._answer(operation, asked, calls)
            except Exception as error:
                calls.problem = calls.problem or error
                response = _error(400, "prompt-eval could not get a reply, and the run ends.")
            finally:
                calls.count_wait(-1)
        if calls is self.outside_cases:
            self.strays[worker] += 1
            response.force_close()  # the copies of this process must not share a connection
        return response

    async def _answer(self, operation: str, asked: web.Request, calls: Calls) -> web.Response:
        text, checkout = (await asked.read()).decode(errors="replace"), self._program.checkout
        assert checkout is not None
        try:
            body = json.loads(checkout.placeless(text))
            name = str(body.get("model", ""))
            is_stream, options = body.pop("stream", None), body.pop("stream_options", None)
            sent = (
                varied_body(operation, body, calls.variant)
                if calls.variant and operation in WRITES_TEXT
                else body
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            return _error(400, "This is not a request of that protocol.")
        if calls.problem or (len(calls.made) >= limits.STEPS and calls is not self.outside_cases):
            return _error(400, f"prompt-eval ends a case after a fault, or after {limits.STEPS} calls.")
        written = json.dumps(sent)
        setup = Setup(
            _model(operation, name, calls.configured), {key: sent[key] for key in PRICED if key in sent}
        )
        headers = tuple((key, asked.headers[key]) for key in PASSED_ON if key in asked.headers)
        request = Request(setup, (Message("user", without_base64(written)),), written, headers)
        # An application that asks the same again wants another sample. A vector is always the same.
        repeat = calls.repeats[written] if calls is not self.outside_cases else 0
        salt = calls.salt + f" again {repeat}" * bool(repeat) if operation in WRITES_TEXT else ""
        calls.repeats[written] += 1
        position = len(calls.made)
        calls.made.append(None)
        self._sampler.prepare([setup])
        reply = await self._sampler.sample(request, salt, calls.side)
        calls.made[position] = Call(body, request, salt, reply)
        if asked.transport is None:
            calls.hung_up.add(position)
        if not reply.body:
            return _error(400, reply.detail)
        answer = checkout.placed(reply.body, like=text)
        if not is_stream:
            return web.Response(text=answer, content_type="application/json")
        events = as_stream(operation, json.loads(answer), bool(options and options.get("include_usage")))
        return web.Response(text=events, content_type="text/event-stream")


_gateways: dict[tuple[Program, Sampler], asyncio.Task[Gateway]] = {}


def gateway_of(program: Program, sampler: Sampler, outside_cases: Calls) -> asyncio.Task[Gateway]:
    """One for each program, which several suites may share."""
    if (program, sampler) not in _gateways:
        _gateways[program, sampler] = asyncio.create_task(Gateway(program, sampler, outside_cases).start())
    return _gateways[program, sampler]


def _model(operation: str, name: str, configured: Model | None) -> Model:
    model = Model("anthropic", name) if operation == "messages" else Model("openai", name, api=operation)
    if (
        configured
        and configured.provider in CLOUDS
        and (configured.api == "messages") == (operation == "messages")
    ):
        model = Model(configured.provider, name, api=operation)
    if configured is None or configured.provider != model.provider:
        return model
    price = configured.price if configured.name == name else None
    return model._replace(endpoint=configured.endpoint, timeout=configured.timeout, price=price)


def _error(status: int, message: str) -> web.Response:
    error = {"type": "invalid_request_error", "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)
