"""Cuts the difference between what two sides send into edits, any of which can be undone.

It works on what is sent, so it serves every format of prompt and every builder alike. Each edit is then
traced to a changed line.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from prompt_eval.compare.blame.lines import (
    LEAST_LIKENESS,
    MOST_LINES,
    Passage,
    Source,
    only_line,
    span,
    trace,
)
from prompt_eval.core.messages import Attached, Message, OutputFormat, Script, Setup, Tool
from prompt_eval.core.results import Line


class Param(NamedTuple):
    name: str
    value: Any


# Text is a line or a sentence. A message is empty, and marks where one starts.
Piece = str | Message | Tool | OutputFormat | Param
LONG_LINE = 120
AFTER_SENTENCE = re.compile(r"(?<=[.!?] )(?=\S)|(?<=[。！？])")


class Edit(NamedTuple):
    old: Sequence[Piece]
    new: Sequence[Piece]
    line: Line | None  # None: it is no edit, as both are the same


class Difference:
    """Between the two sides' requests for one case."""

    def __init__(
        self, old: tuple[Script, Setup], new: tuple[Script, Setup], sources: Sequence[Source]
    ) -> None:
        self._script = new[0]
        # These are not cut into edits, so no undoing brings back the base's.
        rests = [(setup.model, script.followups, script.tool_results) for script, setup in (old, new)]
        self._is_rest_same = rests[0] == rests[1]
        before, after = list(_pieces(*old)), list(_pieces(*new))
        is_too_long = max(len(before), len(after)) > MOST_LINES
        self._edits = [] if is_too_long else _with_moves(list(_edits(before, after, sources)))

    @property
    def is_one_edit(self) -> bool:
        """Whether undoing a single line gives the base's request."""
        return len(self.lines) == 1 and self._is_rest_same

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


def _edits(before: Sequence[Piece], after: Sequence[Piece], sources: Sequence[Source]) -> Iterator[Edit]:
    """Every piece that differs is in an edit that has a line, so to undo them all leaves none behind."""
    old_texts, new_texts = ([_text([each]) for each in side] for side in (before, after))
    matcher = SequenceMatcher(None, list(map(repr, before)), list(map(repr, after)), autojunk=False)
    for kind, old_at, old_end, new_at, new_end in matcher.get_opcodes():
        own = before[old_at:old_end], after[new_at:new_end]
        if kind == "equal":
            yield Edit(*own, None)
            continue
        for old, new in _paired(*own):
            removed = [Passage.at(old_texts, at, True) for at in _contents(old, old_at)]
            added = [Passage.at(new_texts, at, False) for at in _contents(new, new_at)]
            yield Edit(old, new, _line_of(removed, added, sources))
            old_at, new_at = old_at + len(old), new_at + len(new)


def _contents(pieces: Sequence[Piece], start: int) -> list[int]:
    """The positions of those that are more than the start of a message."""
    return [at for at, each in enumerate(pieces, start) if not isinstance(each, Message)]


def _with_moves(edits: Sequence[Edit]) -> list[Edit]:
    """Text that goes in one place and comes in another is one edit, known by where it now stands."""
    added = [_text(each.new) if not each.old else "" for each in edits]
    removed = [_text(each.old) if not each.new else "" for each in edits]
    found = list(edits)
    for text in set(added) & set(removed) - {""}:
        if added.count(text) == removed.count(text) == 1 and (line := edits[added.index(text)].line):
            for at in (added.index(text), removed.index(text)):
                found[at] = edits[at]._replace(line=replace(line, is_moved=True))
    return found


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


def _line_of(removed: Sequence[Passage], added: Sequence[Passage], sources: Sequence[Source]) -> Line:
    if len(removed) == len(added) == 1:
        lost = _lost_words(removed[0].text, added[0].text)
        # A line that only loses some words is known by those.
        if lost and any(passage.is_removed and lost in passage.text for passage, _ in sources):
            return trace(removed[0]._replace(text=lost), sources)
    with_text = [each for each in added if each.text] or [each for each in removed if each.text]
    lines = [trace(each, sources) for each in with_text or added or removed]
    return span(lines) if lines else only_line(sources)


def _lost_words(old: str, new: str) -> str:
    """Empty unless one run of words is all that differs."""
    words = old.split()
    matcher = SequenceMatcher(None, words, new.split(), autojunk=False)
    edits = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    return " ".join(words[edits[0][1] : edits[0][2]]) if [each[0] for each in edits] == ["delete"] else ""
