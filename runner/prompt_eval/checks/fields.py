"""Checks on single fields of a JSON reply."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from prompt_eval.checks.arguments import flag, terms, tolerance
from prompt_eval.checks.structure import not_json
from prompt_eval.checks.types import Answer, Built, Miss, Options, Source, Test
from prompt_eval.phrases import quote, quote_json, some, unknown
from prompt_eval.values import is_number, normal, same, type_name

ABSENT = object()
INDEX = re.compile(r"\[(\d+)\]")
TYPES: dict[str, Callable[[Any], bool]] = {
    name: fits
    for names, fits in {
        "str string": lambda value: isinstance(value, str),
        "float number": is_number,
        "int integer": lambda value: is_number(value) and value % 1 == 0,
        "bool boolean": lambda value: isinstance(value, bool),
        "list array": lambda value: isinstance(value, list),
        "dict object": lambda value: isinstance(value, dict),
        "null none": lambda value: value is None,
        "any": lambda value: True,
    }.items()
    for name in names.split()
}


def look_up(value: Any, path: str) -> Any:
    """The value at a dotted path such as `items.0.price` or `items[0].price`, or ABSENT."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in INDEX.sub(r".\1", normal(path)).lstrip(".").split("."):
        if isinstance(value, dict):
            value = {normal(key): item for key, item in value.items()}.get(step, ABSENT)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value


def leaves(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested mapping as dotted paths."""
    for key, value in mapping.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def mismatch(path: str, expected: Any, actual: Any, options: Options) -> Miss | None:
    if actual is ABSENT:
        return _missing(path)
    if same(expected, actual, unordered=flag(options, "unordered"), tolerance=tolerance(options, expected)):
        return None
    fault = "wrong" if type_name(expected) == type_name(actual) else f"now {type_name(actual)}"
    reason = f"{quote(path)}: expected {quote_json(expected)}, got {quote_json(actual)}"
    return Miss(reason, f"{quote(path)} is {fault}")


def field(value: Any, options: Options, source: Source) -> Built:
    path, expected = value
    flag(options, "unordered"), tolerance(options, expected)  # refuse bad options before any call
    test = _on_field(path, lambda actual: mismatch(path, expected, actual, options))
    return Built(f"has {quote(path)} = {quote_json(expected)}", test)


def field_type(value: Any, options: Options, source: Source) -> Built:
    path, written = value
    if isinstance(written, list):
        written = "list"
    names = [name.strip().lower() for name in str(written).split("|")]
    for name in names:
        if name not in TYPES:
            raise ValueError(unknown("type", name, TYPES))

    def test(actual: Any) -> Miss | None:
        if any(TYPES[name](actual) for name in names):
            return None
        reason = f"{quote(path)}: expected {quote(written)}, got {type_name(actual)}, {quote_json(actual)}"
        return Miss(reason, f"{quote(path)} is now {type_name(actual)}")

    claim = f"has {quote(path)}" + ("" if names == ["any"] else f" of type {quote(written)}")
    return Built(claim, _on_field(path, test))


def only_fields(value: Any, options: Options, source: Source) -> Built:
    allowed = [INDEX.sub(r".\1", path) for path in terms(value)]

    def is_allowed(path: str) -> bool:
        return any(f"{path}.".startswith(f"{each}.") or each.startswith(f"{path}.") for each in allowed)

    def test(answer: Answer) -> Miss | None:
        if answer.json is None or not isinstance(answer.json.value, dict):
            return Miss(f"expected a JSON object, got {quote(answer.text)}", "not a JSON object", final=True)
        extra = [path for path, _ in leaves(answer.json.value) if not is_allowed(normal(path))]
        return Miss(f"extra fields: {some(extra)}", "there are extra fields") if extra else None

    return Built(f"has no fields but {some(allowed)}", test)


def _missing(path: str) -> Miss:
    return Miss(f"{quote(path)} is missing", f"{quote(path)} is missing")


def _on_field(path: str, test: Callable[[Any], Miss | None]) -> Test:
    def on_answer(answer: Answer) -> Miss | None:
        if answer.json is None:
            return not_json(answer, final=True)
        actual = look_up(answer.json.value, path)
        return _missing(path) if actual is ABSENT else test(actual)

    return on_answer
