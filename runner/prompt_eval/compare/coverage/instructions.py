"""Cuts what a prompt sends into instructions, traces each to its line, and takes any of them away.

It works on what is sent, so it serves every format of prompt and every builder alike.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from prompt_eval.change.types import Comparison, PairedCase
from prompt_eval.core import limits
from prompt_eval.core.errors import Problem
from prompt_eval.core.messages import Message, Script

# Stand for a character of a case's own text, and for an instruction that is gone.
VALUE, GONE = "\0", "\1"
BULLET = r"(?:[-*+•]|\d+[.)])"
PIECE = re.compile(
    rf"""```.*?```
    | (?:{BULLET}[ \t]+)? (?P<sentence>\S.*?) (?:
        (?<=[。！？]) | \Z
        | (?:(?<=[.!?])|(?<=[.!?]["'”)*])) (?<!\be\.g\.) (?<!\bi\.e\.) (?=[ \t]+[^\sa-z])
        # A long line that stops in the middle of a sentence goes on in the next.
        | (?=\n) (?!(?<=[^\n]{{50}}[^.!?:;\n])\n[ \t]*[a-z]+\b(?!:))
    )""",
    re.VERBOSE | re.DOTALL,
)
# A heading, a tag, or the label of a value.
NO_INSTRUCTION = re.compile(rf"#.*|</?[^<>]*>|\W*(\w+\W+){{0,2}}\w+\W*:\W*|<\w+>{VALUE}*</\w+>")
EMPTIED_LINE = re.compile(rf"^[ \t]*{BULLET}?[ \t{GONE}]*{GONE}[ \t]*(\n|\Z)", re.MULTILINE)
LEAST_LETTERS, LEAST_LIKENESS = 6, 72
# A shorter value that the prompt's files also spell out may be the prompt's own words.
LONG_VALUE = 20


class Instruction(NamedTuple):
    file: str
    line: int  # 0 if no line looks like it
    column: int
    text: str


class Span(NamedTuple):
    message: int
    start: int
    end: int


class Marked(NamedTuple):
    """One case, and where each instruction stands in its request."""

    paired: PairedCase
    spans: Mapping[Instruction, Sequence[Span]]

    def without(self, removed: Collection[Instruction]) -> Script:
        script = self.paired.candidate
        if not removed:
            return script
        texts = [each.content for each in script.messages]
        spans = sorted((span for each in removed for span in self.spans[each]), reverse=True)
        for at, start, end in spans:
            texts[at] = texts[at][:start] + GONE + texts[at][end:]
        messages = (
            each._replace(content=re.sub(f" *{GONE}$|{GONE} *", "", EMPTIED_LINE.sub("", text), flags=re.M))
            for each, text in zip(script.messages, texts, strict=True)
        )
        kept = tuple(each for each in messages if each.content.strip() or each.tool_calls)
        return replace(script, stored=kept or (Message("user", "."),))


class Instructions:
    def __init__(self, comparison: Comparison) -> None:
        cases = [each for each in comparison.cases if not each.case.quarantine]
        self._name = comparison.candidate.name
        self._common = _common_lines(cases)
        self.sources = comparison.sources(self._common)
        self._found: dict[object, Instruction] = {}
        self._places = cache(self._places_of)
        self.cases = [self._marked(each) for each in cases]
        files = [*self.sources, self._name]
        self.all = sorted(self._found.values(), key=lambda each: (files.index(each.file), *each[1:3]))

    def _marked(self, paired: PairedCase) -> Marked:
        values = sorted(set(_texts_in(paired.case.values)), key=len, reverse=True)
        own = [
            each
            for each in values
            if len(each) >= LONG_VALUE or not any(each in text for text in self.sources.values())
        ]
        spans: dict[Instruction, list[Span]] = {}
        seen = Counter[object]()
        for at, text in _instructing(paired):
            for value in own:
                text = text.replace(value, VALUE * len(value))
            for piece in PIECE.finditer(text):
                start, end = piece.span("sentence") if piece["sentence"] else piece.span()
                words = " ".join(re.sub(f"{VALUE}+", VALUE, text[start:end]).split())
                if words not in values and (instruction := self._instruction(words, seen)):
                    spans.setdefault(instruction, []).append(Span(at, start, end))
        return Marked(paired, spans)

    def _instruction(self, words: str, seen: Counter[object]) -> Instruction | None:
        places, is_literal = self._places(words)
        if not places:
            return None
        # The same words twice are two instructions if the file has them twice. In a loop they are one.
        seen[words] += 1
        file, line, column = places[min(seen[words], len(places)) - 1]
        # Words that differ from case to case are known by their order on the line.
        seen[file, line] += not is_literal and seen[words] == 1
        key = (file, line, words, column) if is_literal else (file, line, seen[file, line])
        if key not in self._found and len(self._found) == limits.INSTRUCTIONS:
            raise Problem(
                f"`{self._name}` has over {limits.INSTRUCTIONS} instructions, which is too many to try."
            )
        return self._found.setdefault(key, Instruction(file, line, column, words.replace(VALUE, "…")))

    def _places_of(self, words: str) -> tuple[list[tuple[str, int, int]], bool]:
        """Where the files have these words, and whether they have them to the letter."""
        if sum(map(str.isalpha, words)) < LEAST_LETTERS or NO_INSTRUCTION.fullmatch(words):
            return [], False
        pattern = re.compile(r"\s+".join(map(re.escape, words.split())))
        for file, text in self.sources.items():
            if found := [_place(file, text, each.start()) for each in pattern.finditer(text)]:
                return found, True
        for file, text in self.sources.items():
            near = fuzz.partial_ratio_alignment(words, text, score_cutoff=LEAST_LIKENESS)
            if near and len(text) >= len(words):
                return [_place(file, text, (near.dest_start + near.dest_end) // 2)], False
        # What only some cases send, and no file has, is their data.
        return [(self._name, 0, 0)] * any(words in each for each in self._common), True


def _place(file: str, text: str, offset: int) -> tuple[str, int, int]:
    return file, text.count("\n", 0, offset) + 1, offset


def _instructing(paired: PairedCase) -> Iterator[tuple[int, str]]:
    """The messages that may hold instructions: all but examples and earlier turns."""
    for at, (message, following) in enumerate(pairwise([*paired.candidate.messages, None])):
        assert message is not None
        is_answered = following is not None and following.role == "assistant"
        # Without a system message, the instructions open the first example.
        if message.role == "system" or (message.role == "user" and not (is_answered and at)):
            yield at, message.content


def _common_lines(cases: Sequence[PairedCase]) -> list[str]:
    own = ({line.strip() for _, text in _instructing(each) for line in text.split("\n")} for each in cases)
    common = next(own, set())
    for lines in own:
        common &= lines
    return sorted(each for each in common if len(each) >= LEAST_LETTERS)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(each)
    elif isinstance(value, str) and value.strip():
        yield value.strip()
