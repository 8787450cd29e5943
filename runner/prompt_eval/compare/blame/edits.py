"""Cuts the difference between what two sides send into edits, any of which can be undone.

It works on what is sent, so it serves every format of prompt and every builder alike. Each edit is then
traced to the changed line that looks most like it.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from prompt_eval.change.types import ChangedFile
from prompt_eval.core.messages import Attached, Message, OutputFormat, Script, Setup, Tool
from prompt_eval.core.results import Line
from prompt_eval.core.text import clip


class Param(NamedTuple):
    name: str
    value: Any


# Text is a line or a sentence. A message is empty, and marks where one starts.
Piece = str | Message | Tool | OutputFormat | Param
LONG_LINE = 120
AFTER_SENTENCE = re.compile(r"(?<=[.!?] )(?=\S)|(?<=[。！？])")
LEAST_LIKENESS = 60
# Diffing is quadratic at worst.
MOST_PIECES = 5000


class Source(NamedTuple):
    """A line that the change adds or removes. One that is gone has the number of the one in its place."""

    file: str
    line: int
    text: str
    is_removed: bool


class Edit(NamedTuple):
    old: Sequence[Piece]
    new: Sequence[Piece]
    line: Line | None  # None: it is no edit, as both are the same


def changed_lines(files: Sequence[ChangedFile]) -> list[Source]:
    found: list[Source] = []
    for path, *texts in files:
        old, new = (text.splitlines()[:MOST_PIECES] for text in texts)
        for kind, *at in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                found += (Source(path, number + 1, new[number], False) for number in range(at[2], at[3]))
                for offset, text in enumerate(old[at[0] : at[1]]):
                    found.append(
                        Source(path, max(1, min(at[2] + offset + 1, at[3] + 1, len(new))), text, True)
                    )
    return [each for each in found if each.text.strip()]


class Difference:
    """Between the two sides' requests for one case."""

    def __init__(
        self, old: tuple[Script, Setup], new: tuple[Script, Setup], sources: Sequence[Source]
    ) -> None:
        self._script = new[0]
        self._edits: list[Edit] = []
        before, after = list(_pieces(*old)), list(_pieces(*new))
        if max(len(before), len(after)) > MOST_PIECES:
            return
        matcher = SequenceMatcher(None, list(map(repr, before)), list(map(repr, after)), autojunk=False)
        for kind, *at in matcher.get_opcodes():
            own = before[at[0] : at[1]], after[at[2] : at[3]]
            parts = [] if kind == "equal" else _paired(*own)
            self._edits += [Edit(*each, _line_of(*each, sources)) for each in parts] or [Edit(*own, None)]

    @property
    def lines(self) -> list[Line]:
        return list(dict.fromkeys(each.line for each in self._edits if each.line))

    def without(self, undone: Collection[Line]) -> Script:
        """It holds all its settings itself, so it is for a target that has none."""
        messages: list[Message] = []
        pieces = [piece for each in self._edits for piece in (each.old if each.line in undone else each.new)]
        for piece in pieces:
            if isinstance(piece, Message):
                messages.append(piece)
            elif isinstance(piece, str):
                last = messages.pop() if messages else Message("system", "")
                messages.append(last._replace(content=last.content + piece))
        tools = tuple(each for each in pieces if isinstance(each, Tool))
        output = next((each for each in pieces if isinstance(each, OutputFormat)), None)
        params = dict(each for each in pieces if isinstance(each, Param))
        kept = tuple(
            each._replace(content=each.content[:-1])
            for each in messages
            if each.content.strip() or each.role != "system"
        )
        return replace(self._script, stored=kept, attached=Attached(params, tools, output, ""))


def _pieces(script: Script, setup: Setup) -> Iterator[Piece]:
    for message in script.messages:
        yield message._replace(content="")
        for line in (f"{each}\n" for each in message.content.split("\n")):
            yield from filter(None, AFTER_SENTENCE.split(line)) if len(line) > LONG_LINE else [line]
    setup = script.applied_to(setup)
    yield from setup.tools
    yield from [setup.output] if setup.output else []
    yield from (Param(*each) for each in sorted(setup.params.items()))


def _paired(old: Sequence[Piece], new: Sequence[Piece]) -> list[tuple[Sequence[Piece], Sequence[Piece]]]:
    """Neighbouring lines are edits of their own, but messages come and go whole."""
    if any(isinstance(each, Message) for each in (*old, *new)):
        return [(old, new)]
    found: list[tuple[Sequence[Piece], Sequence[Piece]]] = []
    for piece in new if len(old) != len(new) else ():
        likeness = [fuzz.ratio(_text([piece]), _text([each])) for each in old]
        at = likeness.index(max(likeness)) if max(likeness, default=0) >= LEAST_LIKENESS else -1
        found += [*(([each], []) for each in old[: max(at, 0)]), (old[max(at, 0) : at + 1], [piece])]
        old = old[at + 1 :]
    rest = zip_longest(old, new if not found else ())
    return found + [([gone] if gone else [], [own] if own else []) for gone, own in rest]


def _text(pieces: Sequence[Piece]) -> str:
    texts = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in pieces
        if not isinstance(each, Message)
    )
    return "".join(texts).strip()


def _line_of(old: Sequence[Piece], new: Sequence[Piece], sources: Sequence[Source]) -> Line | None:
    """Blank lines stay as the change has them. An edit that no line looks like has no file."""
    # A line that only loses some words is known by those.
    before, after = _text(old).split(), _text(new).split()
    edits = [
        each
        for each in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if each[0] != "equal"
    ]
    gone = " ".join(before[edits[0][1] : edits[0][2]]) if [each[0] for each in edits] == ["delete"] else ""
    is_removed = not after or (bool(gone) and any(each.is_removed and gone in each.text for each in sources))
    text = (gone if after else _text(old)) if is_removed else _text(new)
    if not text:
        return None

    def likeness(source: Source) -> tuple[float, float]:
        own = source.text.strip()
        # A short line is found in almost any text.
        return fuzz.partial_ratio(text, own) * min(1, 0.6 + len(own) / min(len(text), 20)), fuzz.ratio(
            text, own
        )

    best = max((each for each in sources if each.is_removed == is_removed), key=likeness, default=None)
    if best is None or likeness(best)[0] < LEAST_LIKENESS:
        # Logic that adds or drops text does not look like that text.
        others = [each for each in sources if not each.is_removed] or sources
        best = others[0] if len(others) == 1 else None
    if best is None:
        return Line("", 0, "", is_removed)
    # What is sent may hold a case's own words, so only the file's are quoted.
    return Line(best.file, best.line, clip(text if text in best.text else best.text.strip(), 200), is_removed)
