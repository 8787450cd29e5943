"""The team's application, which gives the answer itself and calls its models through the gateway."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from prompt_eval.core import limits
from prompt_eval.core.concurrency import in_thread
from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.media import without_base64
from prompt_eval.core.messages import Message, Model, Reply, Script, Setup
from prompt_eval.core.results import Step
from prompt_eval.core.text import clip, quote, well_formed
from prompt_eval.core.values import as_text, digest, total
from prompt_eval.models.sampler import Sampler
from prompt_eval.programs.processes import POLL_SECONDS
from prompt_eval.programs.program import DoesNotLoad, Program, Session
from prompt_eval.programs.types import Result
from prompt_eval.suites.built import tools_in
from prompt_eval.suites.models import CLOUDS
from prompt_eval.targets.gateway.bodies import shown
from prompt_eval.targets.gateway.server import Call, Calls, Gateway, gateway_of
from prompt_eval.targets.target import Exchange, SampleRequest, Target

SHOWN_CHARACTERS = 20_000
# A case that has hung this often is taken to hang again, and this many end a run in which none has finished.
HANGS_OF_A_CASE, HANGS_IN_ALL = 2, 8
# How often a case is run for an application that stops waiting for a model.
TRIES = 5
LOG_LINE = re.compile(
    r"\[?(\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:|(DEBUG|INFO|WARN(ING)?|TRACE)\b)|\[(?i:debug|info|log|warn)"
)


@dataclass(frozen=True)
class Run:
    """One case in one process. Two are equal if they made the same requests and gave the same results."""

    results: list[Result]  # for each turn
    requests: list[str]
    turns: list[list[Call]] = field(compare=False)
    own_seconds: list[float] = field(compare=False)
    unheard: set[tuple[str, str]] = field(compare=False, default_factory=set)  # replies that came too late

    @property
    def is_repeatable(self) -> bool:
        is_answered = all(call.reply.is_whole for turn in self.turns for call in turn)
        return is_answered and not self.results[-1].crash and not self.unheard


@dataclass(frozen=True)
class AppTarget(Target):
    program: Program
    configured: Model | None  # the suite's, for its endpoint
    code_digest: str
    _hung: Counter[str] = field(default_factory=Counter)
    _hangs: dict[str, Run] = field(default_factory=dict)
    _finished: set[str] = field(default_factory=set)

    @property
    def called(self) -> Setup:
        return (
            Setup(self.configured) if self.configured and self.configured.provider in CLOUDS else self.setup
        )

    @property
    def digest(self) -> str:
        return self.code_digest

    def identity(self, script: Script) -> object:
        return self.code_digest, script

    async def run(self, request: SampleRequest, sampler: Sampler) -> Exchange:
        opening = gateway_of(self.program, sampler, Calls(request.side, self.configured))
        gateway, case = await asyncio.shield(opening), request.case_id
        run = (
            self._hangs[case]
            if self._hung[case] >= HANGS_OF_A_CASE
            else await self._run_in_time(gateway, request)
        )
        if run.results[-1].has_hung:
            self._hung[case], self._hangs[case] = self._hung[case] + 1, run
            if len(self._hung) >= HANGS_IN_ALL and not self._finished and request.side == "candidate":
                raise Problem(f"{quote(self.name)} hangs on every case: {run.results[-1].crash}.")
        else:
            self._finished.add(case)
        return _exchange(run, request.script, is_command=bool(self.program.code.command))

    async def _run_in_time(self, gateway: Gateway, request: SampleRequest) -> Run:
        """What follows a timeout of its own is not the application's answer. The cache is quick enough."""
        late: set[tuple[str, str]] = set()
        for _ in range(TRIES):
            run = await self._run(gateway, request)
            if run.unheard <= late:  # it does not wait for these, however quick they are
                return run
            late |= run.unheard
        raise Problem(
            f"{quote(self.name)} keeps giving up on its model's replies. Raise its client's timeout."
        )

    async def _run(self, gateway: Gateway, request: SampleRequest) -> Run:
        # What confirms a regression must owe nothing to another case.
        is_alone = bool(request.nth and not request.variant)
        try:
            run = await in_thread(partial(self.program.run, partial(self._job, gateway, request), is_alone))
        except DoesNotLoad as fault:
            run = Run([Result(crash=f"it does not load: {fault}")], [], [[]], [0])
        except _Strayed:
            self.program.stop_forking()
            return await self._run(gateway, request)
        if problem := gateway.outside_cases.problem:
            raise _final(problem)
        for call in filter(None, gateway.outside_cases.made):
            if not call.reply.is_whole:
                raise Problem(
                    f"A call that {quote(self.name)} makes as it loads got no answer. {call.reply.detail}"
                )
        return run

    def _job(self, gateway: Gateway, request: SampleRequest, session: Session) -> Run:
        calls = gateway.cases[session.address] = Calls(
            request.side, self.configured, request.salt, request.variant
        )
        arguments, run = json.loads(request.script.messages[0].content), Run([], [], [], [])
        strays = gateway.strays[session.parent]
        try:
            for followup in (*request.script.followups, None):
                started, made = time.monotonic() - calls.waited(), len(calls.made)
                result = session.call(arguments, calls.waited)
                run.unheard.update(_wait_for_the_rest(calls))
                if session.parent and gateway.strays[session.parent] > strays:
                    raise _Strayed
                if calls.problem:
                    raise _final(calls.problem)
                if len(calls.made) >= limits.STEPS:
                    result = Result(crash=f"it made {limits.STEPS} model calls for one case")
                run.results.append(result)
                run.turns.append(list(filter(None, calls.made[made:])))
                run.own_seconds.append(time.monotonic() - calls.waited() - started)
                if followup is None or result.crash:
                    break
                said = ("user", arguments.get("input", "")), ("assistant", _text_of(result.value))
                history = [
                    *arguments.get("history", ()),
                    *({"role": role, "content": text} for role, text in said),
                ]
                arguments |= {"input": followup, "history": history}
        finally:
            del gateway.cases[session.address]
        run.requests.extend(sorted(map(digest, calls.repeats.elements())))
        return run


async def load_app(program: Program, configured: Model | None, sampler: Sampler) -> None:
    """Behind the gateway, as it may make its client or call a model while it loads."""
    await asyncio.shield(gateway_of(program, sampler, Calls("candidate", configured)))
    await in_thread(program.load)


def _wait_for_the_rest(calls: Calls) -> Iterator[tuple[str, str]]:
    """Gives the calls whose whole reply the application did not wait for."""
    under_way = {position for position, call in enumerate(calls.made) if call is None}
    while None in calls.made and not calls.problem:
        time.sleep(POLL_SECONDS)
    for position in under_way | calls.hung_up:
        if (call := calls.made[position]) and call.reply.is_whole:
            yield digest(call.body), call.salt


class _Strayed(Exception):
    """A copy called the gateway in its parent's name, so copies cannot be told apart."""


def _final(error: BaseException) -> BaseException:
    """No other model can stand in for one that the application names."""
    return Problem(str(error)) if isinstance(error, Problem) else error


def _exchange(run: Run, script: Script, is_command: bool) -> Exchange:
    turns, added = [], list[Message]()
    followups = (*script.followups, None)
    for result, calls, seconds, followup in zip(
        run.results, run.turns, run.own_seconds, followups, strict=False
    ):
        replies = [call.reply for call in calls]
        text = (
            "" if result.crash else _printed(result.value, replies) if is_command else _text_of(result.value)
        )
        turns.append([_as_one(well_formed(text), replies, seconds)])
        added += [
            Message("assistant", turns[-1][0].text),
            *[Message("user", followup or "")] * bool(followup and not result.crash),
        ]
    calls = [call for turn in run.turns for call in turn]
    tools = {tool.name: tool for call in calls for tool in _offered(call.body)}
    # A provider's fault is never put down to the application, even if it crashed on it.
    is_answered = all(call.reply.is_whole for call in calls)
    return Exchange(
        turns,
        tuple(added),
        len(turns) <= len(script.followups),
        tuple(tools.values()),
        [(call.request, call.salt) for call in calls if not call.reply.is_whole],
        tuple(map(_step, calls)),
        run.results[-1].crash if is_answered else "",
    )


def _as_one(text: str, replies: Sequence[Reply], own_seconds: float) -> Reply:
    """The application's answer, with what all its calls did and took."""
    fault = next((each for each in replies if not each.is_whole), None)
    amounts = (
        total(getattr(each, name) for each in replies) if replies else None
        for name in ("input_tokens", "output_tokens", "cost")
    )
    input_tokens, output_tokens, cost = amounts
    return Reply(
        "" if fault else text,
        fault.finish if fault else "done",
        fault.detail if fault else "",
        () if fault else tuple(call for each in replies for call in each.tool_calls),
        input_tokens=None if input_tokens is None else int(input_tokens),
        output_tokens=None if output_tokens is None else int(output_tokens),
        seconds=round(own_seconds + sum(each.seconds for each in replies), 4),
        cost=cost,
        drawn_at=min((each.drawn_at for each in replies if each.output_tokens), default=0),
    )


def _text_of(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"role", "content"}:
        value = value["content"]
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            value = "".join(each.get("text", "") for each in value)  # without its reasoning
    return "" if value is None else as_text(value)


def _printed(printed: str, replies: Sequence[Reply]) -> str:
    """Without the command's logs. A line that a model wrote is never one."""
    said = {line for each in replies for line in each.text.splitlines()}
    *before, last = printed.strip().split("\n")
    before = [line for line in before if line in said or not LOG_LINE.match(line)]
    with suppress(ValueError, RecursionError):
        value = json.loads(last)
        if not before or (replies and isinstance(value, dict | list) and said.isdisjoint(before)):
            return value if isinstance(value, str) and last not in said else last
    return "\n".join([*before, last])


def _offered(body: dict[str, Any]) -> Sequence[Any]:
    with suppress(Problem):  # a provider's own tool has no schema
        return tools_in(
            [each for each in body.get("tools") or () if "name" in each or "function" in each], ""
        )
    return ()


def _step(call: Call) -> Step:
    reply = call.reply
    said = [
        reply.text or reply.detail,
        *(f"[tool call] {each.name}({each.arguments})" for each in reply.tool_calls),
    ]
    request, answer = (
        clip(mask(well_formed(each)), SHOWN_CHARACTERS)
        for each in (without_base64(shown(call.body)), "\n".join(filter(None, said)))
    )
    return Step(call.request.setup.model.id, request, answer, digest(call.body))
