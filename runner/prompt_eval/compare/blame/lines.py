"""Traces text that is sent to the changed line that looks most like it. Where in doubt, it names none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import NamedTuple

from rapidfuzz import fuzz

from prompt_eval.change.types import ChangedFile
from prompt_eval.core.results import Line
from prompt_eval.core.text import clip

LEAST_LIKENESS = 60
# Diffing is quadratic at worst.
MOST_LINES = 5000
NEIGHBOURS, NEIGHBOUR_CHARACTERS, QUOTED = 3, 120, 200
# Edits that cannot be traced are tried like any other, and never reported.
NO_LINE = Line("", 0, "", False)


class Passage(NamedTuple):
    """Text that the change adds or removes, with what stands around it on the side that has it."""

    text: str
    is_removed: bool
    above: str
    below: str

    @classmethod
    def at(cls, lines: Sequence[str], index: int, is_removed: bool) -> "Passage":
        above, below = (
            " ".join(" ".join(each).split())
            for each in (lines[max(0, index - NEIGHBOURS) : index], lines[index + 1 : index + 1 + NEIGHBOURS])
        )
        return cls(
            lines[index].strip(), is_removed, above[-NEIGHBOUR_CHARACTERS:], below[:NEIGHBOUR_CHARACTERS]
        )


class Source(NamedTuple):
    """A passage of a file, and the line of the change that adds or removes it."""

    passage: Passage
    line: Line


def changed_lines(files: Sequence[ChangedFile]) -> list[Source]:
    edited = [source for each in files if not each.is_only_named for source in _sources(each)]
    found = list(edited)
    for file in (each for each in files if each.is_only_named):
        # Its text comes or goes with the line that names it, such as an `include`.
        name = re.compile(rf"(?<![\w.-]){re.escape(PurePosixPath(file.path).name)}\b")
        naming = [line for _, line in edited if line.is_removed == (not file.new) and name.search(line.text)]
        found += (each._replace(line=naming[0] if len(naming) == 1 else NO_LINE) for each in _sources(file))
    return found


def _sources(file: ChangedFile) -> Iterator[Source]:
    old, new = (text.splitlines()[:MOST_LINES] for text in (file.old, file.new))
    for kind, *at in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        numbered = [(Passage.at(new, index, False), index + 1) for index in range(at[2], at[3])]
        # A line that is gone has the number of the one in its place.
        numbered += (
            (Passage.at(old, index, True), max(1, min(at[2] + offset + 1, at[3] + 1, len(new))))
            for offset, index in enumerate(range(at[0], at[1]))
        )
        for each, number in numbered:
            yield Source(each, Line(file.path, number, each.text, each.is_removed))


def trace(sent: Passage, sources: Sequence[Source]) -> Line:
    def likeness(source: Source) -> tuple[float, float]:
        text, own = sent.text, source.passage.text
        if not text:
            return (0, 0) if own else (100, 100)
        # A short line is found in almost any text.
        weight = min(1, 0.6 + len(own) / min(len(text), 20))
        return fuzz.partial_ratio(text, own) * weight, fuzz.ratio(text, own)

    same_side = [each for each in sources if each.passage.is_removed == sent.is_removed]
    best = max(same_side, key=likeness, default=None)
    if best is None or likeness(best)[0] < LEAST_LIKENESS:
        return only_line(sources)
    twins = [each for each in same_side if each.passage.text == best.passage.text]
    line = best.line if len(twins) == 1 and sent.text else _by_neighbours(sent, twins)
    # What is sent may hold a case's own words, so only the file's are quoted.
    is_quoted = sent.text in line.text and line.text == best.passage.text
    return replace(line, text=clip(sent.text if is_quoted else line.text, QUOTED))


def only_line(sources: Sequence[Source]) -> Line:
    """Logic that adds or drops text does not look like that text, so it is known only if it is alone."""
    lines = [line for passage, line in sources if passage.text]
    if len({(each.file, each.line) for each in lines}) != 1:
        return NO_LINE
    return replace(lines[0], text=clip(lines[0].text, QUOTED))


def _by_neighbours(sent: Passage, twins: Sequence[Source]) -> Line:
    """Equal lines, and blank ones, are told apart by where they stand."""

    def likeness(source: Source) -> tuple[float, float]:
        sides = fuzz.ratio(sent.above, source.passage.above), fuzz.ratio(sent.below, source.passage.below)
        return max(sides), min(sides)

    best = max(map(likeness, twins))
    lines = {each.line for each in twins if likeness(each) == best}
    return lines.pop() if len(lines) == 1 and best[0] >= LEAST_LIKENESS else NO_LINE


def span(lines: Sequence[Line]) -> Line:
    """The stretch of one file that holds them all."""
    first, *others = sorted(set(lines), key=lambda each: (each.line, each.text))
    if not others:
        return first
    if not first.file or any(each.file != first.file for each in others):
        return NO_LINE
    text = clip(" ".join(each.text for each in (first, *others)), QUOTED)
    last = others[-1].line if others[-1].line > first.line else None
    return replace(first, text=text, last_line=last)
