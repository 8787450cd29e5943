"""A suite whose request is built by the team's code, or whose answer is."""

import json
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from prompt_eval.core.errors import BadInput, BrokenPrompt
from prompt_eval.core.messages import Message, Script
from prompt_eval.core.text import quote, some
from prompt_eval.files.documents.place import Place
from prompt_eval.files.trees.tree import Tree
from prompt_eval.programs.program import DoesNotLoad, Program, program_of
from prompt_eval.programs.signatures import signature_of
from prompt_eval.programs.types import Result
from prompt_eval.suites.built import BuiltRequest, printed_value, read_built
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.project import Suite
from prompt_eval.suites.prompt_spec import PromptSpec, Version, merged_params, spec_of
from prompt_eval.suites.prompts.types import GIVE_IT, Prompt

HISTORY = "history"
# `init` puts this in an adapter that a person must finish. Run, it would only fail alike on both sides.
UNFINISHED = "TODO(prompt-eval):"


@dataclass(frozen=True)
class CodeSpec(PromptSpec):
    program: Program
    takes: frozenset[str] | None  # None: any variable
    optional: frozenset[str]
    required: frozenset[str]

    def sends(self, variable: str) -> bool:
        return self.takes is None or variable in self.takes

    @property
    def defaulted(self) -> Set[str]:
        return self.optional | {HISTORY}

    def messages(self, case: Case) -> tuple[Message, ...]:
        return self.script(case).messages

    def arguments(self, case: Case) -> dict[str, Any]:
        """The user's last message is a dialogue's `input`, and those before it are its `history`."""
        values: dict[str, Any] = ({HISTORY: []} if self.takes else {}) | self.values_of(case)
        if case.history:
            before, last, _ = case.around_input
            values |= {"input": last, HISTORY: list(map(_written, before))}
        return {name: value for name, value in values.items() if self.takes is None or name in self.takes}


def _written(message: Message) -> dict[str, Any]:
    """As Chat Completions has it."""
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        written["tool_calls"] = [
            {"id": each.id, "type": "function", "function": {"name": each.name, "arguments": each.arguments}}
            for each in message.tool_calls
        ]
    return written | ({"tool_call_id": message.tool_call_id} if message.tool_call_id else {})


class Building(NamedTuple):
    result: Result

    @property
    def is_repeatable(self) -> bool:
        return not self.result.crash


@dataclass(frozen=True)
class BuilderSpec(CodeSpec):
    configured_params: Mapping[str, Any]
    _built: dict[str, BuiltRequest | Result] = field(default_factory=dict)

    def sends(self, variable: str) -> bool:
        return variable == "input" or super().sends(variable)

    def script(self, case: Case) -> Script:
        built = self._build(self.arguments(case))
        if case.history and self.sends(HISTORY):
            case = replace(case, history=case.history[len(case.around_input[0]) :])
        # From here it is a prompt like any other, which an `input` that it does not take follows.
        prompt = replace(self.prompt, render=lambda _: built.messages, has_roles=built.has_roles)
        messages = PromptSpec.messages(replace(self, prompt=prompt), case)
        attached = built.attached
        if attached:  # the config's parameters are the target's, and `null` there takes one away
            params = merged_params(attached.params, dict.fromkeys(self.configured_params))
            attached = attached._replace(params=params)
        return Script(self.finished(messages), case.followups, case.tool_results, attached)

    def _build(self, arguments: dict[str, Any]) -> BuiltRequest:
        key = json.dumps(arguments)
        if key not in self._built:
            # One hang is enough to know, and each would take the whole limit.
            self._built[key] = self._built.get("") or self._call(arguments)
        if isinstance(built := self._built[key], BuiltRequest):
            return built
        if built.has_hung:
            self._built[""] = built
        raise BrokenPrompt(Place(self.program.code.name), f"{built.crash}.")

    def _call(self, arguments: dict[str, Any]) -> BuiltRequest | Result:
        """The request, or else the crash."""
        code = self.program.code
        try:
            result = self.program.run(lambda session: Building(session.call(arguments, float))).result
        except DoesNotLoad as fault:
            return Result(crash=f"it does not load: {fault}")
        if result.crash:
            return result
        built = read_built(printed_value(result.value) if code.command else result.value, Place(code.name))
        # Files become marks before the request is kept, or memory would hold them all.
        return built._replace(messages=tuple(map(self.with_files, built.messages)))


@dataclass(frozen=True)
class AppSpec(CodeSpec):
    def script(self, case: Case) -> Script:
        """Its one message holds the application's arguments."""
        if case.history:
            before, _, after = case.around_input
            if after:
                advice = "An `app` runs its own tools, so end the case with the user's message."
                raise BadInput(case.place, f"this dialogue ends in a tool's result. {advice}")
            if before and not self.sends(HISTORY):
                advice = f"Give {quote(self.program.code.name)} a parameter `{HISTORY}`."
                raise BrokenPrompt(
                    case.place, f"the earlier messages would not reach the application. {advice}"
                )
        arguments = self.arguments(case)
        # It would crash alike on both sides, and so test nothing.
        if lacking := sorted(self.required - arguments.keys()):
            raise BrokenPrompt(self.program.code.name, f"it requires {some(lacking)}. {GIVE_IT}")
        return Script((Message("user", json.dumps(arguments, ensure_ascii=False, indent=1)),), case.followups)


def load_code(suite: Suite, version: Version, tree: Tree) -> CodeSpec:
    """Runs nothing."""
    code, lender = suite.code, suite.host.candidate
    assert code is not None
    source = (
        ""
        if code.command
        else (tree if not lender or tree.find(code.file) is not None else lender).text(code.file)
    )
    for line, text in enumerate(source.split("\n") if UNFINISHED in source else (), start=1):
        if UNFINISHED in text:
            work = text.partition(UNFINISHED)[2].strip(" \"');")
            raise BadInput(f"{code.file}:{line}", f"this adapter is not finished. {work}")
    signature = signature_of(code, source)
    prompt = Prompt(lambda _: (), {"input"} if signature.takes is None else signature.takes, branches=None)
    plain = vars(spec_of(suite, version, prompt, tree))
    own: dict[str, Any] = {"program": program_of(suite.tree, code, suite.host), **signature._asdict()}
    if code.kind == "builder":
        return BuilderSpec(**plain | own, configured_params=suite.settings.params)
    return replace(AppSpec(**plain | own), params={}, tools=(), output=None)
