"""Adds and changes rows in the text of a YAML file, and leaves its comments and layout as they are."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import yaml

from prompt_eval.commands.editing.changes import CannotEdit, RowChange, Splice, differences
from prompt_eval.commands.editing.json_text import Rows, as_json, ended, line_end
from prompt_eval.core.values import TypedFloat
from prompt_eval.files.documents.place import Keys
from prompt_eval.files.documents.yaml_values import plain_scalar
from prompt_eval.suites.cases.dialect import list_key

LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\Z)")
LINE_END = re.compile(r"[\r\n]")
RARE_BREAKS = re.compile("[\x85\u2028\u2029]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.Node:
        # Our reader takes `1e5` for a number, which this writer would not know.
        needs_quotes = RARE_BREAKS.search(text) or plain_scalar(text) != text or text.endswith("\n\n")
        style = '"' if needs_quotes or text.isspace() else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_typed(self, number: TypedFloat) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:float", str(number))


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(TypedFloat, _Dumper.represent_typed)


def as_yaml(value: Any, is_inline: bool = False) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30, default_flow_style=is_inline
    )


def into_yaml(text: str, rows: Rows) -> str:
    lines, newline = LINE.findall(text), line_end(text)

    def offset(mark: Any) -> int:
        return sum(map(len, lines[: mark.line])) + int(mark.column)

    def block(column: int, gap: str = "", dash: str = "- ") -> str:
        items = (dash + textwrap.indent(as_yaml(row), " " * len(dash), _has_text).lstrip() for row in rows)
        written = textwrap.indent("".join(gap + item for item in items), " " * column, _has_text)
        return written.replace("\n", newline)

    root = yaml.compose(text, Loader=yaml.CSafeLoader)
    node, column = root, 0
    if isinstance(root, yaml.MappingNode):
        pairs = {pair[0].value: pair for pair in root.value}
        key, node = pairs[list_key(pairs)]
        column = key.start_mark.column + 2
    if node is None:
        return ended(text) + block(0)
    if not isinstance(node, yaml.SequenceNode) or not node.value:  # `[]`, `null` or nothing
        start, end = offset(node.start_mark), offset(node.end_mark)
        if getattr(root, "flow_style", False) and root is not node:
            return text[:start] + as_yaml(list(rows), True).strip() + text[end:]
        rest = LINE.findall(text, end)[0]
        line = text[:start].rstrip(" ") + rest
        return ended(line) + block(column) + text[end + len(rest) :]
    last = node.value[-1]
    if node.flow_style:
        is_stacked = last.start_mark.line > node.start_mark.line
        gap = newline + " " * last.start_mark.column if is_stacked else " "
        end = offset(last.end_mark)
        return text[:end] + "".join(f",{gap}{as_yaml(row, True).strip()}" for row in rows) + text[end:]

    # A list in block style ends where the next thing starts, and the comments before that belong to it.
    first = next(line for line in lines[node.start_mark.line :] if line.lstrip().startswith("-"))
    column = first.index("-")
    end = len(lines) if offset(node.end_mark) >= len(text) else node.end_mark.line
    while not lines[end - 1].strip() or lines[end - 1][: column + 1].lstrip().startswith("#"):
        end -= 1
    is_spaced = len(node.value) > 1 and not lines[last.start_mark.line - 1].strip()
    dash = re.match(r"- +(?=\w)", first[column:])
    added = block(column, "\n" if is_spaced else "", dash[0] if dash else "- ")
    return ended("".join(lines[:end])) + added + "".join(lines[end:])


def _has_text(line: str) -> bool:
    return line != "\n"


@dataclass(slots=True)
class _Node:
    """Where a value stands. Unlike PyYAML's nodes, it keeps an alias apart from its anchor."""

    event: Any  # its first
    start: int
    end: int
    is_in_braces: bool
    parts: list["_Node"] = field(default_factory=list)  # a list's items, or a mapping's keys and values

    def part(self, key: str | int) -> "_Node | None":
        if isinstance(key, int):
            return self.parts[key]
        pairs = zip(self.parts[::2], self.parts[1::2], strict=True)
        return next((value for name, value in pairs if getattr(name.event, "value", None) == key), None)

    @property
    def is_block(self) -> bool:
        return bool(self.parts) and not self.event.flow_style

    def scalars(self) -> Iterator["_Node"]:
        yield from [scalar for part in self.parts for scalar in part.scalars()] or [self]


class YamlText:
    def __init__(self, text: str) -> None:
        self.text, self._newline = text, line_end(text)
        self._line_starts = [0, *accumulate(map(len, LINE.findall(text)))]
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._root = self._read(next(each for each in self._events if isinstance(each, yaml.NodeEvent)))

    def _read(self, event: Any, is_in_braces: bool = False) -> _Node:
        node = _Node(event, self._offset(event.start_mark), self._offset(event.end_mark), is_in_braces)
        if isinstance(event, yaml.CollectionStartEvent):
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                node.parts.append(self._read(inner, bool(event.flow_style)))
            node.end = node.parts[-1].end if node.is_block else self._offset(inner.end_mark)
        else:  # a block of text takes the line ends after it
            node.end = node.start + len(self.text[node.start : node.end].rstrip())
        return node

    def _offset(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)

    def splices(self, change: RowChange) -> Iterator[Splice]:
        for keys, value in differences(change.old, change.new, change.place.keys):
            parent = self._at(keys[:-1])
            if parent.part(keys[-1]):
                yield from self._replaced(self._at(keys), value, parent.event.start_mark.column)
            else:
                yield self._added(parent, {keys[-1]: value})

    def _at(self, keys: Keys) -> _Node:
        node = self._root
        for key in keys:
            part = node.part(key)
            if part is None or part.event.anchor:
                raise CannotEdit("other cases may share it, through an anchor")
            node = part
        return node

    def _added(self, mapping: _Node, pair: dict[str | int, Any]) -> Splice:
        end, last_key = mapping.parts[-1].end, mapping.parts[-2].event.start_mark
        if mapping.is_block:
            return self._below(end, as_yaml(pair), last_key.column)
        is_stacked = len(mapping.parts) > 2 and last_key.line > mapping.parts[-3].event.end_mark.line
        gap = self._newline + " " * last_key.column if is_stacked else " "
        return Splice(end, end, f",{gap}{as_yaml(pair, True).strip()[1:-1]}")

    def _replaced(self, old: _Node, value: Any, margin: int) -> Iterator[Splice]:
        """`margin` is the column of the mapping or list that holds it."""
        written, style = self.text[old.start : old.end], getattr(old.event, "style", "")
        if old.parts and written.count("#") > sum(
            self.text.count("#", x.start, x.end) for x in old.scalars()
        ):
            raise CannotEdit("the comments in it would be lost")
        column = old.event.start_mark.column
        if old.is_block:
            shift = 0 if column > margin or (isinstance(value, list) and value) else 2
            block = as_yaml(value) if value and isinstance(value, dict | list) else _inline(value)
            yield Splice(old.start, old.end, self._indented(block, column + shift)[column:])
        elif style in ("|", ">"):
            # Its first line may end in a comment, and its text may stand further in than ours would.
            comment, indent = re.findall(r"\A\S*([^\r\n]*)(?:\s*[\r\n])?( *)", written)[0]
            first, rest = _block_scalar(value, style)
            is_measured = indent and not re.search(r"\d", first)
            lines = self._indented(rest, len(indent) - 2 if is_measured else margin)
            yield Splice(old.start, old.end, first + comment + (self._newline + lines if rest else ""))
        else:
            first, rest = (_inline(value), "") if old.is_in_braces else _block_scalar(value)
            if isinstance(value, str) and style and not rest and value.isprintable():
                first = as_json(value) if style == '"' else "'" + value.replace("'", "''") + "'"
            yield Splice(old.start, old.end, " " * (not written) + first)
            yield from [self._below(old.end, rest, margin)] if rest else ()

    def _below(self, position: int, block: str, column: int) -> Splice:
        """New lines, after any comment on that line."""
        found = LINE_END.search(self.text, position)
        end = found.start() if found else len(self.text)
        return Splice(end, end, self._newline + self._indented(block, column))

    def _indented(self, block: str, column: int) -> str:
        return textwrap.indent(block.removesuffix("\n"), " " * column, _has_text).replace("\n", self._newline)


def _inline(value: Any) -> str:
    written = as_yaml([value], True).strip()[1:-1]
    return as_json(value) if "\n" in written else written


def _block_scalar(value: Any, style: str = "") -> tuple[str, str]:
    """What follows the key on its line, and the lines below it. A text keeps a block's style if it can."""
    if not isinstance(value, str):
        return _inline(value), ""
    written = as_yaml({"key": value})
    if style and not written.startswith('key: "'):
        written = yaml.safe_dump({"key": value}, default_style=style, allow_unicode=True, width=2**30)
    first, _, rest = written.partition(": ")[2].partition("\n")
    return first, rest
