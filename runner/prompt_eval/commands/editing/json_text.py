"""Adds and changes rows in the text of a JSON or JSONL file, in the file's own layout."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from prompt_eval.commands.editing.changes import RowChange, Splice, differences
from prompt_eval.core.values import TypedFloat
from prompt_eval.files.documents.place import Keys
from prompt_eval.suites.cases.dialect import list_key

Rows = Sequence[dict[str, Any]]
BETWEEN_VALUES = re.compile(r"[\s,:]*")
INDENT = re.compile(r"\n([ \t]*)")
_scan = json.JSONDecoder().raw_decode


def line_end(text: str) -> str:
    found = re.search(r"\r\n|\n|\r", text)
    return found[0] if found else "\n"


def ended(text: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + line_end(text)


def as_json(value: Any, indent: str | None = None) -> str:
    """`json.dumps`, except that 1.10 stays 1.10."""
    if isinstance(value, TypedFloat) or not isinstance(value, dict | list) or not value:
        return str(value) if isinstance(value, TypedFloat) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        brackets, items = "{}", [f"{as_json(key)}: {as_json(item, indent)}" for key, item in value.items()]
    else:
        brackets, items = "[]", [as_json(item, indent) for item in value]
    if indent is None:
        return brackets[0] + ", ".join(items) + brackets[1]
    return brackets[0] + ("\n" + ",\n".join(items)).replace("\n", "\n" + indent) + "\n" + brackets[1]


def into_jsonl(text: str, rows: Rows) -> str:
    return ended(text) + "".join(as_json(row) + line_end(text) for row in rows)


def into_json(text: str, rows: Rows) -> str:
    text = text if text.strip() else "[]\n"
    start, end = _list_span(text)
    inside = text[start + 1 : end - 1].rstrip() if text[start] == "[" else ""
    if not inside:
        margin = (INDENT.findall(text, 0, start) or [""])[-1]
        written = as_json(list(rows), margin or "  ").replace("\n", line_end(text) + margin)
        return text[:start] + written + text[end:]
    first = len(inside) - len(inside.lstrip())
    margins = INDENT.findall(inside, 0, first)
    margin = margins[-1] if margins else (INDENT.findall(text, 0, start) or [""])[-1]
    deeper = INDENT.search(inside, first, _scan(inside, first)[1])
    indent = deeper[1].removeprefix(margin) if deeper else None
    gap = "\n" + margin if margins else " "
    added = "".join("," + gap + as_json(row, indent).replace("\n", "\n" + margin) for row in rows)
    position = start + 1 + len(inside)
    return text[:position] + added.replace("\n", line_end(text)) + text[position:]


def _list_span(text: str) -> tuple[int, int]:
    """Where the list of cases starts and ends, in a file that is known to have one."""
    value, start, end = _next_value(text, 0)
    if not isinstance(value, dict):
        return start, end
    member = _members(text, start)[list_key(value) or ""]
    return member.start, member.end


class _Member(NamedTuple):
    """Where an item of a list, or a key and its value, stand."""

    key_start: int
    key_end: int
    start: int
    end: int


def _next_value(text: str, position: int) -> tuple[Any, int, int]:
    start = _past_gap(text, position)
    value, end = _scan(text, start)
    return value, start, end


def _past_gap(text: str, position: int) -> int:
    gap = BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _members(text: str, opening: int) -> dict[str | int, _Member]:
    found: dict[str | int, _Member] = {}
    end = opening + 1
    while text[position := _past_gap(text, end)] not in "]}":
        is_keyed = text[opening] == "{"
        key, key_start, key_end = _next_value(text, end) if is_keyed else (len(found), position, position)
        _, start, end = _next_value(text, key_end)
        found[key] = _Member(key_start, key_end, start, end)
    return found


class JsonText:
    def __init__(self, text: str, has_row_on_each_line: bool) -> None:
        self.text, self._newline = text, line_end(text)
        self._members = cache(lambda opening: _members(text, opening))
        lines = re.finditer(r"\S[^\r\n]*", text) if has_row_on_each_line else ()
        self._rows = [line.start() for line in lines]

    def splices(self, change: RowChange) -> Iterator[Splice]:
        for keys, value in differences(change.old, change.new, change.place.keys):
            opening = self._opening(keys[:-1])
            members = self._members(opening)
            if own := members.get(keys[-1]):
                yield Splice(own.start, own.end, self._like(self.text[own.start : own.end], value))
            else:
                last = next(reversed(members.values()))
                before = self.text[opening : last.key_start]
                gap, colon = before[len(before.rstrip()) :], self.text[last.key_end : last.start]
                gap = gap or " " * (len(members) == 1 and colon.endswith(" "))
                yield Splice(last.end, last.end, f",{gap}{as_json(keys[-1])}{colon}{as_json(value)}")

    def _opening(self, keys: Keys) -> int:
        position = self._rows[int(keys[0])] if self._rows else _past_gap(self.text, 0)
        for key in keys[bool(self._rows) :]:
            position = self._members(position)[key].start
        return position

    def _like(self, old: str, value: Any) -> str:
        """On one line or on several, as the old value is."""
        margins = INDENT.findall(old)
        if len(margins) < 2:
            return as_json(value)
        return as_json(value, margins[0].removeprefix(margins[-1])).replace("\n", self._newline + margins[-1])
