"""Turns logged calls back into what the suite's prompt was given: variables, an input, earlier turns."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rapidfuzz.fuzz import ratio

from prompt_eval.core.errors import BrokenPrompt
from prompt_eval.core.messages import Message
from prompt_eval.core.text import some
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.suites.code_spec import HISTORY, AppSpec, CodeSpec
from prompt_eval.suites.prompt_spec import PromptSpec
from prompt_eval.suites.prompts.messages import messages_in
from prompt_eval.traffic.calls import Call
from prompt_eval.traffic.messages import NOT_TEXT, as_row, first
from prompt_eval.traffic.outlines import Outline, Outlines
from prompt_eval.traffic.reasons import Reason
from prompt_eval.traffic.records import decoded
from prompt_eval.traffic.wording import (
    ALIKE_LINES,
    TELLING_WORDS,
    Pattern,
    likeness,
    phrases,
    sentences,
    shared_lines,
)

SAME_PROMPT = 0.4  # the least likeness of two wordings of one prompt
ENOUGH_VALUES = 5  # to tell what they all share from chance
Row = dict[str, Any]


@dataclass(slots=True)
class Match:
    """A call, read by one outline of the prompt."""

    outline: Outline
    values: dict[str, str] = field(default_factory=dict)
    others: list[Message] = field(default_factory=list)  # those that the prompt did not write
    before: int = 0  # how many of them stand before its last message
    wording: str = ""
    is_exact: bool = True
    likeness: float = 0


class Recovery:
    def __init__(self, spec: PromptSpec) -> None:
        self._spec = spec
        self.needs = spec.prompt.uses - spec.shared_values.keys()
        # If the code has a default for everything, a call must still give it something.
        self._required = self.needs - spec.defaulted or self.needs
        self._learnt: Outlines | None = None
        self.reworded = 0  # calls that were read although their wording is not the prompt's

    @property
    def _outlines(self) -> Outlines:
        # Learning runs a builder, which a log of plain inputs need not wait for.
        self._learnt = self._learnt or Outlines(self._spec)
        return self._learnt

    def advice(self) -> str:
        """On the calls whose variables could not be told, if it is known why."""
        names = f"by name, under `vars`: {some(sorted(self.needs - {HISTORY}), 20)}."
        if isinstance(self._spec, AppSpec):
            why = "An application's calls do not show what it was given."
            return f"{why} Export traces that have its own span, or log its arguments {names}"
        if self._learnt and (unread := self._learnt.hidden or self._learnt.assumed):
            return f"The text does not show the value of {some(sorted(unread))}. Log all variables {names}"
        return ""

    def rows(self, calls: Sequence[Call], is_ours: Callable[[Call], bool]) -> list[Row | Reason]:
        """For each call, a case's `input` and `vars`, or why it has none.

        A call that `is_ours` is known to be of this prompt, however little it looks like it.
        """
        logs_system = any(each.role == "system" for call in calls for each in call.messages)
        found = [self._read(call, is_ours(call), logs_system) for call in calls]
        matches = [each for each in found if isinstance(each, Match)]
        _drop_old_lines(matches)
        best: dict[str, float] = {}  # by trace
        for call, each in zip(calls, found, strict=True):
            if call.trace and isinstance(each, Match):
                best[call.trace] = max(each.likeness, best.get(call.trace, 0))
        rows: list[Row | Reason] = []
        for call, each in zip(calls, found, strict=True):
            # One request meets one wording of a prompt, so a second that is less like it is another's.
            if isinstance(each, Match) and each.likeness < best.get(call.trace, 0) and not is_ours(call):
                rows.append(Reason.ANOTHER_PROMPT)
                continue
            row = self._row(each, call) if isinstance(each, Match) else each
            if row is Reason.NO_VARIABLES and call.messages:
                row = self._from_named(call) or row
            if isinstance(row, dict):
                row = fault_of(row, call) or row
            self.reworded += isinstance(row, dict) and isinstance(each, Match) and not each.is_exact
            rows.append(row)
        return rows

    def _read(self, call: Call, is_ours: bool, logs_system: bool) -> Match | Row | Reason:
        if not call.messages or isinstance(self._spec, AppSpec):
            return self._as_sent(call) or self._as_given(call)
        system = "\n\n".join(each.content for each in call.messages if each.role == "system")
        said = [each for each in call.messages if each.role != "system"]
        while said and said[-1].role == "assistant":  # the start of the reply
            said.pop()
        # Some logs leave the system prompt out of every call.
        told = system if logs_system else None
        tried = [self._match(outline, told, said) for outline in self._outlines.all]
        if not said:  # some applications send a whole prompt as the system's
            tried += [
                self._match(each, "", [Message("user", system)]) for each in self._outlines.all if each.turns
            ]
        best = max(filter(None, tried), key=lambda each: (each.is_exact, each.likeness), default=None)
        if best and (is_ours or best.likeness >= SAME_PROMPT):
            return best
        if not is_ours and not self._resembles(call):
            return Reason.ANOTHER_PROMPT
        turns = (each.turns[-1] for each in self._outlines.all if each.turns)
        is_later_turn = len(said) > 1 and any(turn.split(said[-1].content) for turn in turns)
        return Reason.NO_PLACE if is_later_turn and not best else Reason.NO_VARIABLES

    def _resembles(self, call: Call) -> bool:
        """For a call whose values cannot be told from its wording."""
        text, outlines = "\n".join(each.content for each in call.messages), self._outlines.all
        return not outlines or any(_holds(text, each) for each in outlines)

    def _match(self, outline: Outline, system: str | None, said: list[Message]) -> Match | None:
        match, count = Match(outline), len(outline.turns)
        said = _without_examples(said, outline)
        if len(said) < count + outline.takes_input:
            return None
        at = list(range(count))
        if count and ("input" in self._spec.prompt.uses or self._outlines.history):
            at[-1] = max((n for n, each in enumerate(said) if each.role == "user"), default=0)
            match.before = at[-1] - count + 1
        match.others = [each for n, each in enumerate(said) if n not in at]
        pairs = [(pattern, said[n].content) for pattern, n in zip(outline.turns, at, strict=True)]
        if outline.system and (system is not None or outline.system.slots):
            pairs.insert(0, (outline.system, system or ""))
        wordings = []
        for pattern, text in pairs:
            split = pattern.split(text)
            # In an older wording, the part that seems to be left out may only look different.
            if split is None or not (split.is_exact or pattern.wording in self._outlines.whole_wordings):
                return None
            for name, value in zip(pattern.slots, split.values, strict=True):
                if match.values.setdefault(name, value) != value:
                    return None
            wordings.append(split.wording)
            match.is_exact &= split.is_exact
        match.wording = "\n".join(wordings)
        own = "\n".join(pattern.wording for pattern, _ in pairs)
        match.likeness = 1 if match.is_exact else likeness(own, match.wording)
        if outline.system and not own.strip():  # nothing was compared
            text = "\n".join(each.content for each in said)
            if (
                outline.empty
                or self._has_prompt_text(match)
                or (outline.instructions and _holds(text, outline))
            ):
                return None
        return match if match.before >= 0 else None

    def _has_prompt_text(self, match: Match) -> bool:
        """Whether an instruction ended up among the user's words, as one that has been moved does."""
        texts = [*match.values.values(), *(each.content for each in match.others if each.role == "user")]
        return any(not match.outline.instructions.isdisjoint(sentences(text)) for text in texts)

    def _row(self, match: Match, call: Call) -> Row | Reason:
        outlines, outline = self._outlines, match.outline
        is_doubtful = not match.is_exact and (outlines.assumed or self._has_prompt_text(match))
        if outlines.hidden or is_doubtful:
            return Reason.NO_VARIABLES
        # A default stands in only for a value that the log does not name.
        named = {name: own for name, own in self._named(call).items() if name in outlines.assumed}
        values = outline.empty | named
        try:
            values |= {name: self._value(name, text) for name, text in match.values.items()}
        except (ValueError, RecursionError):
            return Reason.NO_VARIABLES
        shared = self._spec.shared_values
        values = {
            name: own for name, own in values.items() if name not in shared or as_text(shared[name]) != own
        }
        before, after = match.others[: match.before], match.others[match.before :]
        if outlines.history:
            values[outlines.history], before = list(map(as_row, before)), []
        if "input" in self._spec.prompt.uses:
            if not before and not after:
                return _case(values)
            if (
                not outline.turns
                or "input" not in outline.turns[-1].slots
                or not isinstance(values.get("input"), str)
            ):
                return Reason.NO_PLACE
            said = [*before, Message("user", values["input"]), *after]
        else:
            said = after
            if said and (not self._spec.sends("input") or _repeats(outline.turns, said)):
                return Reason.NO_PLACE
        if isinstance(self._spec, CodeSpec) and any(each.role == "tool" for each in said):
            return Reason.NO_PLACE
        return _case(values | ({"input": input_of(said)} if said else {}))

    def _value(self, name: str, text: str) -> Any:
        form = self._outlines.forms[name]
        if form == "list":
            return text.split(self._outlines.separators[name])
        return json.loads(text) if form == "json" else text

    def _named(self, call: Call) -> Row:
        """What the log has under the names of the prompt's variables."""
        inner = decoded(call.row.get("input"))
        named = {**(inner if isinstance(inner, dict) else {}), **call.variables}
        uses = self._spec.prompt.uses
        return {name: own for name, own in (call.row | named).items() if name in uses and own is not None}

    def _as_sent(self, call: Call) -> Match | None:
        """Beside `model`, an `input` may be the user's words or the whole filled prompt."""
        text = call.row.get("input")
        if "model" not in call.row or not isinstance(text, str) or isinstance(self._spec, AppSpec):
            return None
        worded = (each for each in self._outlines.all if any(turn.wording.strip() for turn in each.turns))
        tried = (self._match(outline, None, [Message("user", text)]) for outline in worded)
        return next((each for each in tried if each and each.likeness >= SAME_PROMPT), None)

    def _as_given(self, call: Call) -> Row | Reason:
        """A row or a trace that has the application's input, and not what the model was sent."""
        values, spec = self._named(call), self._spec
        if call.kind == "model" and not (call.messages or call.variables):
            return Reason.NO_CONTENT
        if call.messages and call.kind != "model":
            values["input"] = input_of([each for each in call.messages if each.role != "system"])
        rest = {name: own for name, own in (call.row | call.variables).items() if name not in values}
        text = first(rest, "input", "question", "query")
        if isinstance(text, dict) and text.keys() & values.keys():
            text = None
        lacking = sorted(self._required - values.keys())
        if text is not None and len(lacking) == 1:
            values[lacking.pop()] = text
        elif text is not None and spec.sends("input"):
            values.setdefault("input", text)
        if not values:
            return Reason.NO_VARIABLES if call.variables or call.messages else Reason.NO_CONTENT
        is_whole = not lacking or (not isinstance(spec, CodeSpec) and self._outlines.render(values))
        return _case(values) if is_whole else Reason.NO_VARIABLES

    def _from_named(self, call: Call) -> Row | None:
        """The variables that the log names, if they give what the model was sent."""
        uses = self._spec.prompt.uses
        values = {name: call.nearby[name] for name in uses if name in call.nearby} | self._named(call)
        said = [each for each in call.messages if each.role != "system"]
        for own in (values, values | {"input": input_of(said)}) if values and said else ():
            if isinstance(own.get("input"), list):
                continue
            rendered = self._outlines.render(own)
            ours, logged = (_by_role(each) for each in (rendered, call.messages))
            texts = [text for text in map(" ".join, map(str.split, _texts(values))) if text in ours[0]]
            is_same_system = not ours[0] or likeness(ours[0], logged[0]) >= SAME_PROMPT
            if (
                rendered
                and ours[1] == logged[1]
                and is_same_system
                and all(text in logged[0] for text in texts)
            ):
                return _case(own)
        return None


def _holds(text: str, outline: Outline) -> bool:
    own = phrases(outline.wording)
    return len(own & phrases(text)) >= SAME_PROMPT * len(own)


def input_of(said: Sequence[Message]) -> Any:
    return said[0].content if len(said) == 1 and said[0].role == "user" else list(map(as_row, said))


def _case(values: Row) -> Row:
    named = {name: values[name] for name in sorted(values) if name != "input"}
    return ({"input": values["input"]} if "input" in values else {}) | ({"vars": named} if named else {})


def _by_role(messages: Sequence[Message]) -> tuple[str, list[list[str]]]:
    system = " ".join(word for each in messages if each.role == "system" for word in each.content.split())
    return system, [each.content.split() for each in messages if each.role != "system"]


def _without_examples(said: list[Message], outline: Outline) -> list[Message]:
    """The prompt's own examples come first. The user's last message is never one of them."""
    room = min(len(outline.fixed) + len(outline.turns), max(len(said) - 1, 0))
    own = [
        each
        for each in said[:room]
        if not any(
            each.role == fixed.role and ratio(each.content, fixed.content, score_cutoff=ALIKE_LINES)
            for fixed in outline.fixed
        )
    ]
    return own + said[room:]


def _repeats(turns: list[Pattern], said: list[Message]) -> bool:
    """Whether a later turn went through the template too. A case fills it only once."""
    worded = [each for each in turns if each.wording.strip()]
    return any(turn.split(each.content) for turn in worded for each in said if each.role == "user")


def _drop_old_lines(matches: Iterable[Match]) -> None:
    """An instruction that stood beside a variable, and is gone, starts or ends its value in every call."""
    groups: dict[tuple[str, str], list[Match]] = {}
    for match in matches:
        for name in () if match.is_exact else match.values:
            groups.setdefault((match.wording, name), []).append(match)
    for (_, name), group in groups.items():
        values = {match.values[name] for match in group}
        if len(values) < ENOUGH_VALUES:
            continue
        lines = next(iter(values)).split("\n")
        leading, trailing = shared_lines(values)
        leading *= len(" ".join(lines[:leading]).split()) >= TELLING_WORDS
        trailing *= len(" ".join(lines[len(lines) - trailing :]).split()) >= TELLING_WORDS
        for match in group if leading or trailing else ():
            match.values[name] = "\n".join(
                match.values[name].split("\n")[leading : -trailing or None]
            ).strip()


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)
        ]
    return [value] if isinstance(value, str) else []


def fault_of(row: Row, call: Call) -> Reason | None:
    texts = _texts(row)
    if call.continues:
        return Reason.CONTINUES
    if any(NOT_TEXT in text for text in texts):
        return Reason.NOT_TEXT
    # What a user of the product typed must not pull one of the repository's files into a prompt.
    if any(text.startswith(PREFIX) for text in texts):
        return Reason.NAMES_A_FILE
    if call.messages and isinstance(row.get("input"), list):
        try:
            messages_in(row["input"], call.place)
        except BrokenPrompt:
            return Reason.BROKEN_TOOLS
    return None
