"""The JSON objects or table rows of a traffic file, each with its line."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import click

from prompt_eval.core import limits
from prompt_eval.core.errors import BadInput, ProblemList
from prompt_eval.core.text import count
from prompt_eval.files.documents.delimited import read_delimited
from prompt_eval.files.documents.json_values import nests_too_deep, parse_json
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document, extension
from prompt_eval.files.documents.slips import TOO_DEEP, advice_for, refuse_if_fenced
from prompt_eval.files.documents.tables import column_key
from prompt_eval.files.trees.tree import refuse_if_large

LINE_CHARACTERS = 16 * 2**20
# A log that is being written may end in half a line. More than this could hide a change.
UNREADABLE_SHARE = 0.01
NOT_TEXT = {
    **dict.fromkeys((".gz", ".zip", ".zst"), "Unpack it first."),
    **dict.fromkeys((".parquet", ".xlsx", ".pb", ".binpb"), "Export it as JSON, JSONL or CSV."),
}
OPENS_A_DOCUMENT = re.compile(r"\s*(\[\s*(\{|\]|$)|\{\s*$)")
BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."
NO_OBJECT = 'a row of a log is an object, such as `{"input": "..."}`.'
_LINE = itemgetter(0)
_value_at = json.JSONDecoder().raw_decode


class Records:
    """`-` is standard input. JSON Lines are read one at a time, so such a file may have any size."""

    def __init__(self, path: str, is_strict: bool = False) -> None:
        self.path = path
        self._is_strict = is_strict  # then no line may be left out
        self.unreadable = 0
        self._first_fault = ""

    @property
    def notes(self) -> list[str]:
        note = f"{self._first_fault}: left out {count(self.unreadable, 'line')} with no JSON object."
        return [note] if self.unreadable else []

    def __iter__(self) -> Iterator[Document]:
        if advice := NOT_TEXT.get(extension(self.path)):
            raise BadInput(self.path, f"this kind of file cannot be read as a log. {advice}")
        try:
            with click.open_file(self.path, "rb") as raw:
                stream = io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape")
                yield from self._read(stream)
        except OSError as error:
            raise BadInput(self.path, f"the file cannot be read: {error.strerror}. Check the path.") from None

    def _read(self, stream: TextIO) -> Iterator[Document]:
        lines, head = iter(lambda: stream.readline(LINE_CHARACTERS + 1), ""), []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        first, kind = "".join(head[-1:]), extension(self.path)
        if kind in (".csv", ".tsv"):
            return self._rows(self._whole(head, stream))
        if OPENS_A_DOCUMENT.match(first) or (kind == ".json" and not isinstance(decoded(first), dict)):
            return self._values(self._whole(head, stream))
        return self._lines(chain(head, lines))

    def _place(self, line: int) -> Place:
        return Place(self.path, _LINE, (line,))

    def _whole(self, head: list[str], stream: TextIO) -> str:
        if self.path != "-":
            refuse_if_large(self.path, Path(self.path).stat().st_size)
        text = "".join(head) + stream.read(limits.FILE_BYTES + 1)
        refuse_if_large(self.path, len(text))
        if found := UNDECODED.search(text):
            raise BadInput(self._place(text.count("\n", 0, found.start()) + 1), NOT_UTF8)
        refuse_if_fenced(text, self.path)
        return text

    def _rows(self, text: str) -> Iterator[Document]:
        table, _ = read_delimited(text, self.path)
        # A spreadsheet's `Trace ID` is also `trace_id`.
        others = {column_key(name): name for name in table.header[1] if name[:1].isupper() or " " in name}
        for row, number in zip(table.rows, table.numbers, strict=True):
            yield Document({key: row[name] for key, name in others.items()} | row, self._place(number))

    def _values(self, text: str) -> Iterator[Document]:
        """A list, or objects one after another, as an SDK prints them."""
        end, counted, line = 0, 0, 1
        while (start := BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, start), start
            try:
                value, end = _value_at(text, start)
            except json.JSONDecodeError as error:
                usual = "If the file was cut off or has other output in it, export it again."
                found = f"{error.msg.removesuffix(' at')} at column {error.colno}"
                advice = advice_for(text, error.lineno, usual)
                raise BadInput(
                    self._place(error.lineno), f"this is not valid JSON: {found}. {advice}"
                ) from None
            except (RecursionError, ValueError):
                raise BadInput(self._place(line), TOO_DEEP) from None
            if not isinstance(value, dict) or nests_too_deep(value):
                raise BadInput(self._place(line), TOO_DEEP if isinstance(value, dict) else NO_OBJECT)
            yield Document(value, self._place(line))

    def _lines(self, lines: Iterator[str]) -> Iterator[Document]:
        number, problems = 0, ProblemList()
        for number, line in enumerate(lines, start=1):
            place = self._place(number)
            if len(line) > LINE_CHARACTERS:
                text = f"the line is longer than {LINE_CHARACTERS // 2**20} MiB."
                raise BadInput(place, f"{text} Give each object a line, or name a single value `.json`.")
            is_text = line.isascii() or not UNDECODED.search(line)
            if not self._is_strict and is_text and isinstance(row := decoded(line), dict):
                yield Document(row, place)
            elif not line.strip():
                continue
            elif self._is_strict:
                with problems.collect():
                    row = parse_json(line, self.path, number) if is_text else None
                    if not isinstance(row, dict):
                        raise BadInput(place, NO_OBJECT if is_text else NOT_UTF8)
                    yield Document(row, place)
            else:
                self.unreadable, self._first_fault = self.unreadable + 1, self._first_fault or str(place)
        problems.raise_any()
        if self.unreadable > max(1, UNREADABLE_SHARE * number) or self.unreadable == number > 0:
            advice = "A log is UTF-8 text with one JSON object a line. Filter the rest out."
            text = f"{self.unreadable:,} of {number:,} lines cannot be read. {advice}"
            raise BadInput(self._first_fault, text)


def decoded(value: Any) -> Any:
    """What a text holds, if that is JSON. Exports keep structures in texts, and some encode those again."""
    if isinstance(value, str) and value.lstrip(" \t\n\ufeff")[:1] in ("{", "[", '"'):
        with suppress(ValueError, RecursionError):
            inner = json.loads(value.removeprefix("\ufeff"))
            if value.count("{") + value.count("[") <= limits.NESTING or not nests_too_deep(inner):
                return decoded(inner)
    return value
