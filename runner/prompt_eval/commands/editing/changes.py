"""A change to a case, and the pieces of text that it comes down to."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from prompt_eval.checks.equality import EXACT
from prompt_eval.files.documents.place import Keys, Place


class CannotEdit(Exception):
    """A case needs an edit by hand. The message says why."""


class RowChange(NamedTuple):
    place: Place
    old: dict[str, Any]
    new: dict[str, Any]


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def differences(old: Any, new: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The smallest values that make one into the other. The last of their keys may be a new one."""
    if isinstance(old, dict) and isinstance(new, dict) and old and old.keys() <= new.keys():
        for key, value in new.items():
            yield from differences(old[key], value, (*keys, key)) if key in old else [((*keys, key), value)]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*keys, index))
    elif not EXACT.holds(old, new):
        yield keys, new


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(splices, key=lambda each: each.start):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
