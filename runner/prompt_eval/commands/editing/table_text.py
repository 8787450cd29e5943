"""Adds and changes rows in the text of a CSV or TSV file, with the columns that they need."""

import csv
import io
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import accumulate
from typing import Any

from prompt_eval.checks.equality import EXACT
from prompt_eval.commands.editing.changes import CannotEdit, RowChange, Splice
from prompt_eval.commands.editing.json_text import Rows, as_json, ended, line_end
from prompt_eval.core.errors import BadInput
from prompt_eval.core.text import quote
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.delimited import TableStyle, guarded, read_delimited, records
from prompt_eval.files.documents.place import Place
from prompt_eval.suites.cases.spreadsheet import JSON_MARK, Column, columns_of


def into_table(text: str, rows: Rows, path: str, prompt_uses: Set[str]) -> str:
    table, style = read_delimited(text, path)
    header = _Header(table.header[1], prompt_uses, Place(path))
    written = [dict(cell for key, value in row.items() for cell in header.cells(key, value)) for row in rows]
    if not table.header[1]:
        text = _line(header.names, style) + line_end(text)
    elif added := header.names[len(table.header[1]) :]:
        text = _widened(text, path, style, table.header, added)
    lines = (_line([cells.get(name, "") for name in header.names], style) for cells in written)
    return ended(text) + "".join(line + line_end(text) for line in lines)


class TableText:
    def __init__(self, text: str, path: str, prompt_uses: Set[str], changes: Sequence[RowChange]) -> None:
        """Adds the columns that the changes need."""
        table, self._style = read_delimited(text, path)
        self._header = _Header(table.header[1], prompt_uses, Place(path))
        for change in changes:
            with suppress(CannotEdit):
                self._cells(change)
        if added := self._header.names[len(table.header[1]) :]:
            text = _widened(text, path, self._style, table.header, added)
        self.text = text
        line_starts = [0, *accumulate(map(len, io.StringIO(text, newline="")))]
        self._row_starts = [line_starts[number - 1] for number in table.numbers]
        quoted = "" if self._style.quoting == csv.QUOTE_NONE else '"(?:[^"]|"")*+"|'
        padding = " *" * self._style.padded
        self._cell = re.compile(rf"{padding}({quoted}[^{re.escape(self._style.separator)}\r\n]*)")

    def splices(self, change: RowChange) -> Iterator[Splice]:
        spans = self._spans(self._row_starts[int(change.place.keys[0])])
        cells = {self._header.names.index(name): cell for name, cell in self._cells(change).items()}
        for index, (start, end) in enumerate(spans):
            if index in cells:
                is_quoted = self.text.startswith('"', start)
                yield Splice(start, end, _field(cells[index], self._style, is_quoted))
        # A row may leave out its last cells.
        if more := [cells.get(index, "") for index in range(len(spans), max(cells) + 1)]:
            yield Splice(spans[-1][1], spans[-1][1], _line(["", *more], self._style))

    def _cells(self, change: RowChange) -> dict[str, str]:
        """Those that change, by the names of their columns."""
        keys = [key for key, value in change.new.items() if value is not change.old.get(key)]
        try:
            old, new = (
                dict(cell for key in keys if key in row for cell in self._header.present_cells(key, row[key]))
                for row in (change.old, change.new)
            )
        except BadInput:
            raise CannotEdit("its column cannot hold this value") from None
        cells = {name: cell for name, cell in new.items() if cell != old.get(name)}
        if self._style.quoting == csv.QUOTE_NONE and re.search(r"[\t\r\n]", "".join(cells.values())):
            raise CannotEdit("a file without quoting cannot hold a tab or a line break")
        return cells

    def _spans(self, position: int) -> list[tuple[int, int]]:
        spans = []
        while cell := self._cell.match(self.text, position):
            spans.append(cell.span(1))
            if not self.text.startswith(self._style.separator, cell.end()):
                break
            position = cell.end() + 1
        return spans


class _Header:
    def __init__(self, names: list[str], prompt_uses: Set[str], place: Place) -> None:
        self.names, self._prompt_uses, self._place = list(names), prompt_uses, place
        columns = columns_of(filter(None, names), prompt_uses, place)
        self._columns = {(column.key, column.entry): column for column in columns}

    def cells(self, key: str, value: Any, entry: str = "") -> Iterator[tuple[str, str]]:
        """The names of the columns that a key's value goes to, each with its cell."""
        if key == "vars" and not entry:
            for name, item in value.items():
                has_column = (name, "") in self._columns or name in self._prompt_uses
                is_own = has_column and ("vars", name) not in self._columns
                yield from self.cells(name, item) if is_own else self.cells("vars", item, name)
        elif (
            isinstance(value, dict) and not entry and any(own == key and part for own, part in self._columns)
        ):
            for name, item in value.items():
                yield from self.cells(key, item, name)
        else:
            column = self._columns.get((key, entry)) or self._add(key, entry, value)
            yield column.name, self._cell(column, value)

    def present_cells(self, key: str, value: Any) -> Iterator[tuple[str, str]]:
        """As `cells`, but entries without a column of their own stay in that of the whole mapping."""
        if isinstance(value, dict) and (key, "") in self._columns:
            own = {name: item for name, item in value.items() if (key, name) in self._columns}
            yield from self.cells(key, own) if own else ()
            whole = self._columns[key, ""]
            yield whole.name, self._cell(whole, {name: value[name] for name in value if name not in own})
        else:
            yield from self.cells(key, value)

    def _add(self, key: str, entry: str, value: Any) -> Column:
        name = f"{key}.{entry}" if entry else key
        [column] = columns_of([name], self._prompt_uses, self._place)
        if column.read is str and not isinstance(value, str):
            [column] = columns_of([name + JSON_MARK], self._prompt_uses, self._place)
        self.names.append(column.name)
        return self._columns.setdefault((key, entry), column)

    def _cell(self, column: Column, value: Any) -> str:
        """The plainest spelling that reads back as the value."""
        if column.read in (str, str.strip) and not isinstance(value, dict | list):
            return as_text(value)
        plain = as_json(value) if isinstance(value, dict) else as_text(value)
        spellings = [" | ".join(map(as_text, value)) if isinstance(value, list) else plain]
        for meant in (value, [value]):
            for spelling in (*spellings, as_json(meant)):
                with suppress(ValueError):
                    if spelling.strip() and EXACT.holds(meant, column.read(spelling)):
                        return spelling
        advice = "Add this case to a YAML or JSON file of the suite, with `--file`."
        raise BadInput(self._place, f"the column {quote(column.name)} cannot hold {quote(value)}. {advice}")


def _line(cells: list[str], style: TableStyle) -> str:
    return (style.separator + " " * style.padded).join(_field(cell, style) for cell in cells)


def _field(cell: str, style: TableStyle, is_quoted: bool = False) -> str:
    cell = guarded(cell)
    is_quoted = is_quoted or cell[:1] == " " or not {*cell}.isdisjoint({*',;\t"\r\n', style.separator})
    return '"' + cell.replace('"', '""') + '"' if is_quoted and style.quoting != csv.QUOTE_NONE else cell


def _widened(text: str, path: str, style: TableStyle, header: tuple[int, list[str]], added: list[str]) -> str:
    """Gives the header more names, and each row below it as many empty cells."""
    lines = io.StringIO(text, newline="").readlines()
    found = [record for record in records(text, style, path) if record[0] >= header[0]]
    ends = [start - 1 for start, _ in found[1:]] + [len(lines)]
    for (_, cells), end in zip(found, ends, strict=True):
        if any(map(str.strip, cells)):
            is_header = cells == found[0][1]
            more = added if is_header else [""] * (len(header[1]) + len(added) - len(cells))
            body = lines[end - 1].rstrip("\r\n")
            lines[end - 1] = body + _line(["", *more], style).rstrip(" ") + lines[end - 1][len(body) :]
    return "".join(lines)
