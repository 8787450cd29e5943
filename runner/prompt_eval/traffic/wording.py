"""Finds the values in a message that was made from a template, or from an older wording of it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

# Scripts without spaces count a character as a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
SENTENCE_END = re.compile(r"\n|(?<=[.!?]) ")
LONG_WORD = 4  # shorter ones are in every text
TELLING_WORDS = 4  # a line with fewer may be anybody's
ANCHOR_WORDS = (12, 6, 3, 2, 1)
ALIKE_LINES = 75  # of 100
LABEL_START = r"(?:[A-Za-z'#]{1,20} ){0,2}?"
Span = tuple[int, int]


class Split(NamedTuple):
    values: list[str]
    wording: str  # all but the values
    is_exact: bool


class Pattern:
    """A message of the prompt: its own texts, with a slot for a value between each two."""

    def __init__(self, texts: Sequence[str], slots: Sequence[str]) -> None:
        self.slots = slots
        texts = [texts[0].lstrip(), *texts[1:]]
        self.texts = [*texts[:-1], texts[-1].rstrip()]
        self.wording = "\n".join(self.texts)
        self._before = [_Edge(text, is_before=True) for text in self.texts[:-1]]
        self._after = [_Edge(text, is_before=False) for text in self.texts[1:]]

    def split(self, message: str) -> Split | None:
        """None if the text does not tell for certain where each value starts and ends."""
        if not self.slots:
            return Split([], message, message.strip() == self.texts[0])
        if not self.wording.strip() and len(self.slots) == 1:
            return Split([message], "", True)
        message = message.replace("\r\n", "\n")
        # An empty value at the end leaves the white space before it.
        exact = self._exactly(message.strip()) or self._exactly(message.lstrip())
        if exact:
            earliest, latest = exact
            values = [message.lstrip()[start:end] for start, end in earliest]
            return Split(values, self.wording, True) if earliest == latest else None
        spans = self._by_edges(message)
        if spans is None:
            return None
        cuts = [0, *(at for span in spans for at in span), len(message)]
        pieces = [message[start:end] for start, end in pairwise(cuts)]
        return Split([each.strip() for each in pieces[1::2]], "\n".join(map(str.strip, pieces[::2])), False)

    def _exactly(self, message: str) -> tuple[list[Span], list[Span]] | None:
        """The values if each text stands as early as it can, and as late."""
        opening, *inner, closing = self.texts
        start, end = len(opening), len(message) - len(closing)
        if start > end or not (message.startswith(opening) and message.endswith(closing)):
            return None
        earliest, at = [], start
        for text in inner:
            if (found := message.find(text, at, end)) < 0:
                return None
            earliest.append((at, found))
            at = found + len(text)
        earliest.append((at, end))
        latest, at = [], end
        for text in reversed(inner):
            found = message.rfind(text, start, at)
            latest.append((found + len(text), at))
            at = found
        return earliest, [(start, at), *reversed(latest)]

    def _by_edges(self, message: str) -> list[Span] | None:
        spans, at = [], 0
        for index, (before, after) in enumerate(zip(self._before, self._after, strict=True)):
            is_first, is_last = index == 0, index == len(self.slots) - 1
            opening = (0, 0) if is_first and not before.line else before.find(message, at)
            if opening is None:
                return None
            start = opening[1]
            closing = (len(message), 0) if is_last and not after.line else after.find(message, start)
            if closing is None:
                return None
            at = closing[0]
            spans.append((start, at))
        return spans


class _Edge:
    """The line of the prompt's text that comes before a value, or after it."""

    def __init__(self, text: str, is_before: bool) -> None:
        lines = text.strip().split("\n")
        self.line = lines[-1 if is_before else 0].strip()
        gap = text[len(text.rstrip()) :] if is_before else text[: len(text) - len(text.lstrip())]
        self._is_before, self._has_own_line = is_before, "\n" in gap
        words = self.line.split()
        # A line such as `.` is known only by what follows it.
        runs = [
            each[-size:] if is_before else each[:size]
            for each, sizes in ((text.split(), ANCHOR_WORDS[:2]), (words, ANCHOR_WORDS))
            for size in sizes
        ]
        # A plain word or two could be the user's. With punctuation it is a label or a tag.
        anchors = [run for run in runs if len(run) > 2 or run == words or not "".join(run).isalnum()]
        self._anchors = [
            re.compile(self._bounded(run), re.IGNORECASE | re.MULTILINE)
            for run in dict.fromkeys(map(tuple, anchors if words else ()))
        ]

    def _bounded(self, words: Sequence[str]) -> str:
        own = r"\s+".join(map(re.escape, words))
        own = r"\b" * words[0][0].isalnum() + own + r"\b" * words[-1][-1].isalnum()
        if not self._has_own_line:
            return own
        if self._is_before:
            return rf"{own}[ \t]*$"
        # `Question:` may have been `Your question:`.
        return rf"^[ \t]*{LABEL_START * self.line.endswith(':')}{own}"

    def find(self, message: str, start: int) -> Span | None:
        """Where it stands, if that is in one place only."""
        for anchor in self._anchors:
            if found := anchor.search(message, start):
                return None if anchor.search(message, found.end()) else found.span()
        if not self._has_own_line or not self.line:
            return None
        lines = re.compile(r"[^\n]+").finditer(message, start)
        alike = [each.span() for each in lines if ratio(self.line, each[0], score_cutoff=ALIKE_LINES)]
        return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=64)
def phrases(text: str) -> frozenset[object]:
    """What a wording is known by: its long words, and its pairs of words."""
    words = WORD.findall(text.casefold())
    return frozenset((*(word for word in words if len(word) >= LONG_WORD), *pairwise(words)))


@lru_cache(maxsize=256)
def likeness(one: str, other: str) -> float:
    """From 0 to 1."""
    own, others = phrases(one), phrases(other)
    if not own or not others:
        return float(one.split() == other.split())
    return len(own & others) / sqrt(len(own) * len(others))


def sentences(text: str) -> list[str]:
    return [each.strip() for each in SENTENCE_END.split(text)]


def shared_lines(values: Iterable[str]) -> tuple[int, int]:
    """How many lines all of them start with, and end with. Each keeps a line of its own."""
    texts = [value.split("\n") for value in values]
    room = min(map(len, texts)) - 1
    leading = next((n for n in range(room) if len({lines[n] for lines in texts}) > 1), room)
    room -= leading
    return leading, next((n for n in range(room) if len({lines[-1 - n] for lines in texts}) > 1), room)
