"""Dotprompt's helpers. A role is a secret token here, where its runtime uses text that a value could hold."""

import json
from collections.abc import Callable
from typing import Any

from dotpromptz_handlebars import HelperOptions

from prompt_eval.documents.place import Place
from prompt_eval.prompts.bounds import refuse_if_long
from prompt_eval.prompts.messages import messages_in
from prompt_eval.prompts.roles import BOUNDARIES, role_named
from prompt_eval.values import is_number

Helper = Callable[[list[Any], HelperOptions], Any]
COUNTED = "counted output"  # no template can write this name
LARGEST_INDENT = 10  # as in JavaScript


def helpers_for(path: str) -> dict[str, Helper]:
    def history(args: list[Any], options: HelperOptions) -> str:
        messages = messages_in(options.data["root"].get("history") or [], Place(path))
        return "".join(BOUNDARIES[each.role] + each.content for each in messages) + BOUNDARIES["assistant"]

    return {
        "role": lambda args, options: BOUNDARIES[role_named(args[0] if args else "", path)],
        "history": history,
        "json": _json,
        "ifEquals": lambda args, options: options.fn() if _equal(args) else options.inverse(),
        "unlessEquals": lambda args, options: options.inverse() if _equal(args) else options.fn(),
        "lookup": _lookup,
        "section": lambda args, options: "",  # a mark for the application, which no model sees
        "log": lambda args, options: "",
        COUNTED: _counted,
    }


def _json(args: list[Any], options: HelperOptions) -> str:
    indent = options.hash.get("indent")
    indent = min(indent, LARGEST_INDENT) if isinstance(indent, int) and indent > 0 else None
    value = args[0] if args else None
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def _equal(args: list[Any]) -> bool:
    """JavaScript's `===`."""
    if len(args) != 2:
        raise ValueError("`ifEquals` and `unlessEquals` take two values")
    left, right = args
    if isinstance(left, list | dict):
        return left is right
    return is_number(left) == is_number(right) and bool(left == right)


def _lookup(args: list[Any], options: HelperOptions) -> Any:
    within, key = [*args, None, None][:2]
    if isinstance(within, dict):
        return within.get(str(key))
    if not isinstance(within, list | str):
        return None
    if key == "length":
        return len(within)
    return within[int(str(key))] if str(key).isdecimal() and int(str(key)) < len(within) else None


def _counted(args: list[Any], options: HelperOptions) -> str:
    """Renders its block, and keeps the sum of all that has been rendered within the limit."""
    total = options.data[COUNTED]
    before = total[0]
    text = options.fn()
    total[0] = before + len(text)
    refuse_if_long(total[0])
    return text
