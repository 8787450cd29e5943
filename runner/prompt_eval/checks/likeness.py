"""Compares an expected JSON value with an actual one, as loosely as a check's options allow."""

from typing import Any, NamedTuple

from prompt_eval.checks.arguments import amount, flag
from prompt_eval.checks.types import Miss, Options
from prompt_eval.phrases import quote, quote_json
from prompt_eval.values import normal, same, share, type_name


class Likeness(NamedTuple):
    unordered: bool = False
    ignore_case: bool = False
    distance: float = 0
    relative: float = 0  # a share of each expected number

    def holds(self, expected: Any, actual: Any) -> bool:
        if self.ignore_case:
            expected, actual = _folded(expected), _folded(actual)
        return same(
            expected, actual, unordered=self.unordered, tolerance=self.distance, relative=self.relative
        )

    def difference(self, path: str, expected: Any, actual: Any) -> Miss | None:
        """The first place where the two differ: a long value cut short might not show it."""
        if self.holds(expected, actual):
            return None
        prefix = f"{path}." if path else ""
        if isinstance(expected, dict) and isinstance(actual, dict):
            wanted, found = ({normal(key): item for key, item in each.items()} for each in (expected, actual))
            for key, item in wanted.items():
                if key not in found:
                    return missing(prefix + key)
                if miss := self.difference(prefix + key, item, found[key]):
                    return miss
            for key in found:
                if key not in wanted:
                    return Miss(f"extra field: {quote(prefix + key)}", "there are extra fields")
        where = f"{quote(path)}: " if path else ""
        fault = "wrong" if type_name(expected) == type_name(actual) else f"now {type_name(actual)}"
        summary = f"{quote(path) if path else 'the answer'} is {fault}"
        if isinstance(expected, list) and isinstance(actual, list):
            if len(expected) != len(actual):
                where += f"the length is {len(actual)}, not {len(expected)}: "
            elif not self.unordered:
                for index, pair in enumerate(zip(expected, actual, strict=True)):
                    if miss := self.difference(f"{prefix}{index}", *pair):
                        return Miss(miss.reason, summary)
        return Miss(f"{where}expected {quote_json(expected)}, got {quote_json(actual)}", summary)


EXACT = Likeness()


def likeness(options: Options) -> Likeness:
    if not options:
        return EXACT
    loose = Likeness(flag(options, "unordered"), flag(options, "ignore_case"))
    tolerance = options.get("tolerance", 0)
    if isinstance(tolerance, str) and tolerance.endswith("%"):
        return loose._replace(relative=share(tolerance))
    return loose._replace(distance=amount(tolerance))


def missing(path: str) -> Miss:
    text = f"{quote(path)} is missing"
    return Miss(text, text)


def _folded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _folded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_folded, value))
    return value.casefold() if isinstance(value, str) else value
