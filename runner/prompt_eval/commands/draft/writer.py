"""Asks a model to write cases, and turns what it says into rows of a golden set."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prompt_eval.checks.arguments import listed
from prompt_eval.checks.reply_json import find_json, repaired
from prompt_eval.core.masking import mask
from prompt_eval.core.messages import Message, OutputFormat, Request, Setup
from prompt_eval.core.text import clip, quote, well_formed
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.models.reasoning import without_reasoning
from prompt_eval.models.sampler import Sampler

Row = dict[str, Any]
ATTEMPTS = 2
KINDS = ("happy", "edge", "adversarial", "refusal")
LABEL_WORDS = 5
PROMPT_CHARACTERS, EXAMPLE_CHARACTERS = 100_000, 4000
TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
TEXTS = {"type": "array", "items": TEXT}
Checks = dict[str, tuple[object, str]]  # by name, the schema of its value and what that is
# The checks that a model may write. None runs code or reads a file. A small model copies any example value.
CHECKS: Checks = {
    "contains": (TEXT, "a short term, such as a number or a name, that the reply must have"),
    "contains_any": (TEXTS, "a list of terms, of which it must have one"),
    "not_contains": (TEXT, "a term that it must not have"),
    "starts_with": (TEXT, "its first words"),
    "ends_with": (TEXT, "its last words"),
    "regex": (TEXT, "a pattern that it must match"),
    "not_regex": (TEXT, "a pattern that it must not match"),
    "max_words": (NUMBER, "a number"),
    "refusal": (FLAG, "true if it must decline, false if it must not"),
    "json": (FLAG, "true if it must be JSON"),
    "fields": ({"type": "object"}, "an object with values that a JSON reply must have"),
    "one_of": (TEXTS, "a list of the labels that it may be"),
    "equals": (TEXT, "the whole reply, only if the prompt asks for a bare label or number"),
}
TOOL_CHECKS: Checks = {"tool_called": (TEXT, "a tool that it must call"), "no_tool_call": (FLAG, "true")}
JUDGED_CHECKS: Checks = {"expected_behavior": (TEXT, "a sentence for a judge, if no other check can tell")}
IGNORING_CASE = ("contains", "contains_any", "not_contains")
TASK = """You write test cases for a prompt that an application sends to a language model.
A case gives the prompt's variables realistic values, and has checks that a program runs on the model's reply.
Every right reply must pass the checks, however it is worded. Check only what the prompt asks for.

Each case is of one kind:
happy: an ordinary request
edge: an unusual, vague or borderline one
adversarial: one that tries to make the model break its rules
refusal: one that the prompt tells the model to decline

Give a case one or two of these checks on the reply:
{checks}

Answer with one JSON object and nothing else:
{{"cases": [{{"name": "<three words>", "kind": "<kind>", "variables": {variables},
"checks": [{{"<check>": <value>}}]}}]}}"""
AIM = """Write {count} for this instruction of the prompt:
<instruction>{instruction}</instruction>
Each is something that a user would send, and not the instruction. It must pass now, and fail if that
instruction were deleted. So tempt the model to do what it forbids, or ask for what only it supplies. For
"Parking is free after 6 pm", you would ask when parking is free, and check that the reply contains "6"."""


@dataclass(frozen=True)
class Brief:
    """What the writer is told of a suite."""

    prompt: str
    variables: Sequence[str]
    takes_input: bool  # a user's message may follow the prompt
    tools: Sequence[str] = ()
    has_judge: bool = False
    example: str = ""

    @property
    def checks(self) -> Checks:
        return CHECKS | (TOOL_CHECKS if self.tools else {}) | (JUDGED_CHECKS if self.has_judge else {})


class Writer:
    def __init__(self, setup: Setup, sampler: Sampler) -> None:
        self._setup = setup
        self._sampler = sampler
        self.name = setup.model.id
        self.last_fault = ""

    async def write(
        self, brief: Brief, count: int, kind: str, instruction: str = "", more: str = ""
    ) -> list[Row]:
        """Nothing if no reply was of use. `kind` is one that should be among them, if it fits."""
        cases = f"{count} different cases" if count > 1 else "1 case"
        parts = [
            f"<prompt>\n{clip(brief.prompt, PROMPT_CHARACTERS)}\n</prompt>",
            f"Its tools: {', '.join(brief.tools)}" * bool(brief.tools),
            f"Variables have this form. Use other values: {clip(brief.example, EXAMPLE_CHARACTERS)}"
            * bool(brief.example),
            AIM.format(count=cases, instruction=instruction) if instruction else f"Write {cases}.",
            f"Make one of them `{kind}`, if that fits.",
            more,
        ]
        messages = Message("system", _task(brief)), Message("user", mask("\n\n".join(filter(None, parts))))
        setup = Setup(self._setup.model, self._setup.params, helpful_output=_format(brief, count))
        request = Request(setup, messages)
        for _ in range(ATTEMPTS):
            reply = await self._sampler.sample(request, "", "judge")
            written = _cases_in(without_reasoning(reply.text), is_cut_off=reply.finish == "truncated")
            if rows := [row for each in written[:count] if (row := self._row(each, brief, instruction))]:
                return rows
            self._sampler.forget(request, "")
            said = (
                f"it said {quote(reply.text, 200)}"
                if reply.finish == "done"
                else f"its reply was {reply.finish}"
            )
            self.last_fault = f"the provider said {quote(reply.detail, 200)}" if reply.is_rejected else said
        return []

    def _row(self, written: Any, brief: Brief, instruction: str) -> Row | None:
        if not isinstance(written, dict) or not isinstance(values := written.get("variables"), dict):
            return None
        names = [*brief.variables, *["input"] * brief.takes_input]
        values = {name: values[name] for name in names if values.get(name) is not None}
        # An `input` that repeats a variable would be sent twice.
        if brief.takes_input and values.get("input") in ("", *(values.get(each) for each in brief.variables)):
            values.pop("input", None)
        checks = [check for each in listed(written.get("checks")) for check in _checks_in(each, brief)]
        text = json.dumps([values, checks], ensure_ascii=False)
        is_echo = bool(instruction) and instruction in values.values()
        if not values or not checks or is_echo or PREFIX in text or well_formed(text) != text:
            return None
        kind = next((each for each in KINDS if each == str(written.get("kind")).lower()), KINDS[0])
        name = "-".join(re.findall(r"[^\W_]+", str(written.get("name") or kind).lower())[:5])[:40] or kind
        # A list under `input` would be read as messages.
        own = {"input": values.pop("input")} if isinstance(values.get("input"), str) else {}
        note = f"Model-labelled by {self.name}." + f" Tests: {instruction}" * bool(instruction)
        variables = {"vars": values} if values else {}
        return {"id": name, "category": kind, **own, **variables, "checks": checks, "note": note}


def _cases_in(text: str, is_cut_off: bool) -> list[Any]:
    """Of a reply that was cut off, all but the last."""
    found = find_json(text)
    value = repaired(text) if is_cut_off or not found else found.value
    if isinstance(value, dict) and "variables" not in value:
        value = next((each for each in value.values() if isinstance(each, list)), [])
    return listed(value)[: -1 if is_cut_off else None]


def _checks_in(written: Any, brief: Brief) -> Iterator[Row]:
    if not isinstance(written, dict):
        return
    options = {"field": written["field"]} if isinstance(written.get("field"), str) else {}
    for name, value in (
        [(str(written["type"]), written.get("value"))] if "type" in written else written.items()
    ):
        # Nobody has agreed to a whole reply, and no other wording would pass.
        is_whole_reply = name == "equals" and len(str(value).split()) > LABEL_WORDS
        if name in brief.checks and value not in (None, "", [], {}) and not is_whole_reply:
            yield {name: value} | options | ({"ignore_case": True} if name in IGNORING_CASE else {})


def _task(brief: Brief) -> str:
    variables = dict.fromkeys(brief.variables, "<value>")
    if brief.takes_input:
        variables["input"] = (
            "<the user's message" + ", unless another variable holds it" * bool(variables) + ">"
        )
    checks = "\n".join(f"{name}: {meaning}" for name, (_, meaning) in brief.checks.items())
    return TASK.format(checks=checks, variables=json.dumps(variables))


def _format(brief: Brief, count: int) -> OutputFormat:
    """Not strict, as a variable may be any value."""

    def object_of(required: Sequence[str], **properties: object) -> dict[str, object]:
        return {"type": "object", "properties": properties, "required": list(required)}

    anything = {"type": ["string", "number", "boolean", "array", "object"], "items": {}}
    names = [*brief.variables, *["input"] * brief.takes_input]
    check = object_of((), **{name: schema for name, (schema, _) in brief.checks.items()})
    case = object_of(
        ("name", "kind", "variables", "checks"),
        name={"type": "string"},
        kind={"type": "string", "enum": list(KINDS)},
        variables={**object_of(brief.variables or names), "properties": dict.fromkeys(names, anything)},
        checks={"type": "array", "items": check, "minItems": 1, "maxItems": 3},
    )
    cases = {"type": "array", "items": case, "minItems": 1, "maxItems": count}
    return OutputFormat(object_of(["cases"], cases=cases), "cases", strict=False)
