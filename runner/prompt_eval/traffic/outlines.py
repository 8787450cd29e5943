"""Learns where a prompt puts its variables, by rendering it with markers for values."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

from prompt_eval.core.errors import BadInput
from prompt_eval.core.messages import Message
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.place import Place
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.prompt_spec import PromptSpec
from prompt_eval.traffic.wording import TELLING_WORDS, Pattern, sentences

# How a variable is printed: as it is, as JSON, as a list of texts, or as the earlier messages.
Form = Literal["text", "json", "list", "messages"]
FORMS: tuple[Form, ...] = ("messages", "text", "json", "list")
# A value of the suite's `vars` that is longer is a part of the prompt, whose old text no case should keep.
SHARED_CHARACTERS = 200
MOST_OPTIONAL = 6
SLOT = re.compile("\0(.*?)\0")


@dataclass(frozen=True)
class Outline:
    """One way in which the prompt renders."""

    system: Pattern | None
    turns: list[Pattern]  # the other messages that have variables
    fixed: list[Message]  # and those that have none, such as examples
    takes_input: bool  # the user's message follows the prompt
    empty: dict[str, Any]  # the variables whose part of the prompt is left out

    @cached_property
    def wording(self) -> str:
        return "\n".join(each.wording for each in (self.system, *self.turns) if each)

    @cached_property
    def instructions(self) -> set[str]:
        return {each for each in sentences(self.wording) if len(each.split()) >= TELLING_WORDS}


class Outlines:
    def __init__(self, spec: PromptSpec) -> None:
        self._spec = spec
        shared = spec.shared_values
        defaults = {name for name, value in spec.prompt.defaults.items() if shared[name] is value}
        fixed = {name for name, value in shared.items() if len(as_text(value)) > SHARED_CHARACTERS} - defaults
        names = sorted(spec.prompt.uses - fixed)
        self.forms: dict[str, Form] = {}
        self.separators: dict[str, str] = {}  # between the items of a list
        blanks = {name: shared.get(name, "") for name in names if name not in spec.defaulted}
        # One variable may be printed only if another is set, so they are tried twice.
        for name in names * 2:
            if name not in self.forms:
                self._learn(name, blanks)
        # Those that only steer the template, or that it changes or takes apart, leave no text to read back.
        unprinted = set(names) - self.forms.keys() - shared.keys()
        self.hidden = unprinted - spec.defaulted
        # Where such a variable has a default, another value would look like another wording.
        self.assumed = (unprinted - self.hidden) | (defaults.intersection(names) - self.forms.keys())
        self.history = next((name for name, form in self.forms.items() if form == "messages"), "")
        self.all = list({(each.wording, each.takes_input): each for each in self._outlines()}.values())

    @cached_property
    def whole_wordings(self) -> set[str]:
        """Those of the messages when no variable is empty."""
        return {
            own.wording for each in self.all if not each.empty for own in (each.system, *each.turns) if own
        }

    def render(self, values: dict[str, Any]) -> tuple[Message, ...]:
        """Nothing if the prompt does not render with them."""
        with suppress(BadInput):
            return self._spec.messages(Case("", Place(""), values, ()))
        return ()

    def _markers(self) -> dict[str, Any]:
        return {name: _marker(name, form) for name, form in self.forms.items()}

    def _learn(self, name: str, blanks: dict[str, Any]) -> None:
        one, other = _marker(name, "list")
        for form in FORMS:
            messages = self.render(blanks | self._markers() | {name: _marker(name, form)})
            texts = [each.content for each in messages]
            text = "\n".join(texts)
            between = text.partition(one)[2].partition(other)
            is_printed = {
                "messages": one in texts and other in texts,
                "text": one in text,
                "json": json.dumps(one) in text,
                "list": text.count(one) == 1 and between[1] and between[0],
            }
            if is_printed[form]:
                self.forms[name], self.separators[name] = form, between[0]
                return

    def _outlines(self) -> Iterator[Outline]:
        values: dict[str, Any] = (
            dict.fromkeys(self.hidden, "") | self._markers() | ({self.history: []} if self.history else {})
        )
        whole = self._outline(values, {})
        optional = [
            name
            for name in self.forms
            if whole and name != self.history and self._loses_text(whole, values, name)
        ]
        may_follow = "input" not in self._spec.prompt.uses and self._spec.sends("input")
        for size in range(len(optional[:MOST_OPTIONAL]) + 1):
            for names in combinations(optional[:MOST_OPTIONAL], size):
                empty = {name: self._empty(name) for name in names}
                for following in ({}, {"input": "-"}) if may_follow else ({},):
                    outline = self._outline(values | following, empty, bool(following))
                    if outline and (outline.turns or following or (outline.system and outline.system.slots)):
                        yield outline

    def _empty(self, name: str) -> Any:
        return [] if self.forms[name] == "list" else ""

    def _loses_text(self, whole: Outline, values: dict[str, Any], name: str) -> bool:
        without = self._outline(values, {name: self._empty(name)})
        return bool(without and _letters(without) != _letters(whole))

    def _outline(
        self, values: dict[str, Any], empty: dict[str, Any], follows: bool = False
    ) -> Outline | None:
        messages = self.render(values | empty)
        if not messages:
            return None
        marked = [
            each._replace(content=self._slotted(each.content)) for each in messages[: -1 if follows else None]
        ]
        system = "\n\n".join(each.content for each in marked if each.role == "system")
        others = [each for each in marked if each.role != "system"]
        return Outline(
            system=_pattern(system) if system else None,
            turns=[_pattern(each.content) for each in others if "\0" in each.content],
            fixed=[each for each in others if "\0" not in each.content],
            takes_input=follows,
            empty=empty,
        )

    def _slotted(self, text: str) -> str:
        text = text.replace("\0", "").replace("\r\n", "\n")
        for name, form in self.forms.items():
            one, other = _marker(name, "list")
            printed = {"json": json.dumps(one), "list": one + self.separators[name] + other}
            text = text.replace(printed.get(form, one), f"\0{name}\0")
        return text


def _marker(name: str, form: Form) -> Any:
    """Its letter case and its quotes show whether the template prints a value unchanged."""
    one, other = (f'Zq{number}"{name.encode().hex()}"qZ' for number in (1, 2))
    if form == "messages":
        return [{"role": "user", "content": one}, {"role": "assistant", "content": other}]
    return [one, other] if form == "list" else one


def _letters(outline: Outline) -> Counter[str]:
    return Counter(
        "".join([*outline.wording.split(), *(w for each in outline.fixed for w in each.content.split())])
    )


def _pattern(text: str) -> Pattern:
    pieces = SLOT.split(text)
    return Pattern(pieces[::2], pieces[1::2])
