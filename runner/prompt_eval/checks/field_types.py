"""Types as people write them: `int`, `str | null`, `list[str]` or `[{sku: str}]`."""

import re
from collections.abc import Callable
from typing import Any

from prompt_eval.phrases import unknown
from prompt_eval.values import is_number

Fits = Callable[[Any], bool]
TYPES: dict[str, Fits] = {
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
OUTER_BAR = re.compile(r"\|(?![^\[]*\])")
GENERIC = re.compile(r"(list|array|optional)\[(.+)\]")


def read_type(written: Any) -> Fits:
    if isinstance(written, dict):
        fields = {key: read_type(item) for key, item in written.items()}
        return lambda value: (
            isinstance(value, dict) and all(key in value and fits(value[key]) for key, fits in fields.items())
        )
    if isinstance(written, list) and len(written) <= 1:
        fits = read_type(written[0] if written else "any")
        return lambda value: isinstance(value, list) and all(map(fits, value))
    choices = written if isinstance(written, list) else OUTER_BAR.split(str(written))
    if len(choices) > 1:
        either = list(map(read_type, choices))
        return lambda value: any(fits(value) for fits in either)
    name = choices[0].strip().lower()
    if generic := GENERIC.fullmatch(name):
        return read_type([generic[2], "null"] if generic[1] == "optional" else [generic[2]])
    if name not in TYPES:
        raise ValueError(unknown("type", name, TYPES))
    return TYPES[name]
