"""Cuts what a prompt sends into instructions, traces each to its line, and takes any of them away.

It works on what is sent, so it serves every format of prompt and every builder alike. Only the branches that
no case reaches are read from the template.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from prompt_eval.change.types import Comparison, PairedCase
from prompt_eval.core import limits
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import MARK
from prompt_eval.core.messages import Message, Script

# Stand for a character of a case's own text, and for an instruction that is gone.
VALUE, GONE = "\0", "\1"
VARIABLE = re.compile(rf"\{{\{{[^{{}}\n]*\}}\}}|\$?\{{[\w.\[\]]+\}}|\$[a-z_]\w*|{VALUE}+")
BULLET = r"(?:[-*+•]|\d+[.)])"
BLOCK = re.compile(
    rf"```.*?```|^(?P<indent>[ \t]*+)(?!```)(?P<bullet>{BULLET}[ \t]+)?(?P<text>[^\n]+)", re.S | re.M
)
SENTENCE_GAP = re.compile(
    r"""(?<=[。！？]) | (?:(?<=[.!?])|(?<=[.!?]["'”)*]))
    (?<!\b[ei]\.[ge]\.) (?<!\b(?:Dr|Mr|Ms|St|No|vs)\.) (?<!\bMrs\.) \s+ (?=[^\sa-z])""",
    re.VERBOSE,
)
# A heading, a tag, or the label of a value.
NO_INSTRUCTION = re.compile(rf"#+\s.*|</?[^<>]*>|\W*(\w+\W+){{0,2}}\w+\W*:\W*|<\w+>{VALUE}*</\w+>")
FILES_BETWEEN_SENTENCES = re.compile(rf"(?:^|(?<=[.!?。！？]))(?: *{MARK.pattern})+", re.MULTILINE)
EMPTIED_LINE = re.compile(rf"^[ \t]*{BULLET}?[ \t{GONE}]*{GONE}[ \t]*(\n|\Z)", re.MULTILINE)
LEAST_LETTERS, LEAST_LIKENESS, WRAPPED_LINE = 4, 72, 50
# A shorter value that the prompt's files also spell out may be the prompt's own words.
LONG_VALUE = 20


class Spot(NamedTuple):
    file: str
    line: int  # 0 if no line looks like it
    offset: int
    is_near: bool = False  # the file's words there are only much the same


class Instruction(NamedTuple):
    spot: Spot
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
            # An image or a PDF stays, or a case would miss that and not the words.
            files = "".join(each[0] for each in MARK.finditer(texts[at], start, end))
            texts[at] = texts[at][:start] + GONE + files + texts[at][end:]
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
        self._templates = {file: VARIABLE.sub(VALUE, text) for file, text in self.sources.items()}
        # A file may say the same elsewhere, as in an older prompt. What it says once shows which is meant.
        self._anchors = [spots[0] for each in self._common if len(spots := self._exact_spots(each)) == 1]
        self._found: dict[Spot, Instruction] = {}
        self._spots = cache(self._spots_of)
        self.cases = [self._marked(each) for each in cases]
        self.sent = set(self._found.values())
        for words in _unsent(comparison.branches or (), cases):
            if spot := next((each for each in self._spots(words) if each not in self._found), None):
                self._instruction(spot, words)
        files = [*self.sources, self._name]
        self.all = sorted(self._found.values(), key=lambda each: (files.index(each.spot.file), each.spot))

    def _marked(self, paired: PairedCase) -> Marked:
        values = sorted(set(_texts_in(paired.case.values)), key=len, reverse=True)
        own = [
            each
            for each in values
            if len(each) >= LONG_VALUE or not any(each in text for text in self.sources.values())
        ]
        said: dict[str, list[Span]] = {}
        for at, text in _instructing(paired):
            text = FILES_BETWEEN_SENTENCES.sub(lambda found: " " * len(found[0]), text)
            for value in own:
                text = text.replace(value, VALUE * len(value))
            for start, end in _sentences(text):
                said.setdefault(_words(text[start:end]), []).append(Span(at, start, end))
        spans: dict[Instruction, list[Span]] = {}
        for words, sent in said.items():
            # The same words twice are two instructions if the file has them twice. In a loop they are one.
            spots = sorted(self._spots(words)[: len(sent)]) if words not in values else []
            for index, span in enumerate(sent if spots else ()):
                spans.setdefault(self._instruction(spots[min(index, len(spots) - 1)], words), []).append(span)
        return Marked(paired, spans)

    def _instruction(self, spot: Spot, words: str) -> Instruction:
        # A sentence with a variable in it is one instruction, however each case fills it.
        for known in () if spot in self._found else self._found.values():
            is_beside = (known.spot.file, known.spot.line) == (spot.file, spot.line)
            if (
                is_beside
                and (spot.is_near or known.spot.is_near)
                and fuzz.ratio(known.text, words) >= LEAST_LIKENESS
            ):
                return known
        if spot not in self._found and len(self._found) == limits.INSTRUCTIONS:
            raise Problem(f"`{self._name}` has over {limits.INSTRUCTIONS} instructions, too many to try.")
        return self._found.setdefault(spot, Instruction(spot, words.replace(VALUE, "…")))

    def _spots_of(self, words: str) -> list[Spot]:
        """Where the files have these words, the likeliest first."""
        if sum(map(str.isalpha, words)) < LEAST_LETTERS or NO_INSTRUCTION.fullmatch(words):
            return []
        if spots := self._exact_spots(words):
            return sorted(spots, key=self._distance_to_anchors)
        for file, text in self._templates.items():
            near = fuzz.partial_ratio_alignment(words, text, score_cutoff=LEAST_LIKENESS)
            if near and len(text) >= len(words):
                return [self._spot(file, (near.dest_start + near.dest_end) // 2)._replace(is_near=True)]
        # What only some cases send, and no file has, is their data.
        is_common = any(words in each for each in self._common)
        return [Spot(self._name, 0, self._spots.cache_info().currsize)] if is_common else []

    def _exact_spots(self, words: str) -> list[Spot]:
        pattern = re.compile(r"\s+".join(map(re.escape, words.split())))
        for file, text in self._templates.items():
            if found := [self._spot(file, each.start()) for each in pattern.finditer(text)]:
                return found
        return []

    def _spot(self, file: str, offset: int) -> Spot:
        return Spot(file, self._templates[file].count("\n", 0, offset) + 1, offset)

    def _distance_to_anchors(self, spot: Spot) -> int:
        return min(
            (abs(each.line - spot.line) for each in self._anchors if each.file == spot.file), default=0
        )


def _words(sentence: str) -> str:
    return " ".join(VARIABLE.sub(VALUE, sentence).split())


def _unsent(branches: Sequence[str], cases: Sequence[PairedCase]) -> Iterator[str]:
    """The sentences of the template's branches that are in no case's request."""
    messages = (message for each in cases if branches for message in each.candidate.messages)
    sent = {" ".join(each.content.split()) for each in messages}
    sentences = (_words(text[start:end]) for text in branches for start, end in _sentences(text))
    for words in dict.fromkeys(sentences):
        pieces = [each.strip() for each in words.split(VALUE)]
        if not any(all(each in text for each in pieces) for text in sent):
            yield words


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    for start, end in _paragraphs(text):
        is_fenced = text.startswith("```", start)
        for gap in () if is_fenced else SENTENCE_GAP.finditer(text, start, end):
            yield start, gap.start()
            start = gap.end()
        yield start, end


def _paragraphs(text: str) -> list[tuple[int, int]]:
    """Fenced blocks and lines, without their bullets. A line that was wrapped goes on in the next."""
    found: list[tuple[int, int]] = []
    last, bullet_indent = "", None
    for block in BLOCK.finditer(text):
        line, is_next = (
            block["text"] or "",
            bool(found) and text[found[-1][1] : block.start()].count("\n") == 1,
        )
        hangs = bullet_indent is not None and len(block["indent"] or "") > bullet_indent
        is_wrapped = len(last) >= WRAPPED_LINE and re.match(r"[a-z]+\b(?!:)", line)
        if is_next and line and not block["bullet"] and last[-1:] not in ".!?:;" and (hangs or is_wrapped):
            found[-1] = found[-1][0], block.end()
        else:
            found.append(block.span("text") if line else block.span())
            bullet_indent = len(block["indent"]) if block["bullet"] else None
        last = line.rstrip()
    return found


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
