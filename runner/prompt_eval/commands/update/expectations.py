"""What a case would have to expect for a reply to be right."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_eval.checks.build import build_checks
from prompt_eval.checks.fields import ABSENT, look_up
from prompt_eval.checks.types import Answer, Check, Source
from prompt_eval.compare.scoring.rules import apply
from prompt_eval.core.errors import Problem
from prompt_eval.files.documents.references import resolve
from prompt_eval.files.documents.yaml_values import plain_scalar
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.cases.row import ANSWER_KEYS, PROSE_WORDS
from prompt_eval.suites.cases.types import Case

Path = tuple[str, ...]  # a key of a case, and the keys of a field below it
Values = dict[Path, Any]
FIELD_KEYS = ("expected_fields", "expected_values", "required_fields")
PROSE_CHARACTERS = 50


def corrections(row: dict[str, Any], case: Case, tree: Tree, reply: str) -> Values:
    """New values for those of the case's expectations that the reply fails, and has a value for."""
    answer, found = Answer(reply, reply), {}
    identities = {check.identity for check in case.checks}
    for path, expected in _expectations(row, case, tree):
        field = ".".join(path[1:])
        written = {"fields": {field: expected}} if field else {"equals": expected}
        with suppress(Problem):
            [built] = build_checks(written, Source(tree, case.place))
            # The key may also be a variable of the prompt, or only an example for the judge.
            if built.identity in identities and fails(built, reply):
                found[path] = _field(answer, field) if field else _whole(answer, like=expected)
    return {path: value for path, value in found.items() if value is not ABSENT}


def fails(check: Check, reply: str) -> bool:
    return callable(check.test) and bool(apply(check, check.test, Answer(reply, reply)))


def first_expectation(reply: str) -> Values:
    """Of an object with free text in it, only the other fields are worth expecting."""
    found = Answer(reply, reply).json
    if not (found and found.is_whole_reply and isinstance(found.value, dict | list)):
        return {("expected",): _scalar(reply)}
    fields = found.value if isinstance(found.value, dict) and is_free_text(found.value) else {}
    short = {name: value for name, value in fields.items() if not is_free_text(value)}
    return {("expected_fields",): short} if short else {("expected",): found.value}


def is_free_text(value: Any) -> bool:
    """Whether it holds text that a model would hardly write twice in the same words."""
    if isinstance(value, dict | list):
        return any(map(is_free_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and (len(value.split()) >= PROSE_WORDS or len(value) > PROSE_CHARACTERS)


def value_at(row: Any, path: Path) -> Any:
    return value_at(row.get(path[0]), path[1:]) if path else row


def with_values(row: dict[str, Any], values: Values) -> dict[str, Any]:
    for (key, *below), value in values.items():
        row = row | {key: with_values(row[key], {tuple(below): value}) if below else value}
    return row


def _expectations(row: dict[str, Any], case: Case, tree: Tree) -> Iterator[tuple[Path, Any]]:
    for key, value in row.items():
        if key in ANSWER_KEYS and value is not None:
            yield (key,), resolve(value, tree, case.place)
        elif key in FIELD_KEYS and isinstance(value, dict):
            yield from _fields(value, (key,))


def _fields(mapping: dict[str, Any], path: Path) -> Iterator[tuple[Path, Any]]:
    for name, value in mapping.items():
        is_nested = isinstance(value, dict) and value
        yield from _fields(value, (*path, name)) if is_nested else [((*path, name), value)]


def _field(answer: Answer, field: str) -> Any:
    return look_up(answer.json.value, field) if answer.json else ABSENT


def _whole(answer: Answer, like: Any) -> Any:
    found, was_json = answer.json, isinstance(like, dict | list)
    if found and isinstance(found.value, dict | list) and (found.is_whole_reply or was_json):
        return found.value
    if was_json:  # the format broke, which no new value mends
        return ABSENT
    # A YAML block ends in a line end, which is not compared, and keeps its `|`.
    return answer.text.strip() + "\n" * like.endswith("\n") if isinstance(like, str) else _scalar(answer.text)


def _scalar(reply: str) -> Any:
    value = plain_scalar(reply.strip())
    return reply.strip() if value is None else value
