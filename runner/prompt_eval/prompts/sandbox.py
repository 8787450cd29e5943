"""Jinja for templates that a pull request wrote: no Python internals, and nothing huge built in one step.

A timer stops a slow template, but only between steps. So a step that multiplies its input is sized first.
"""

import json
import re
from collections.abc import Callable, Iterable, Sized
from functools import wraps
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

from prompt_eval.prompts.bounds import TOO_LARGE, joined, refuse_if_long
from prompt_eval.prompts.roles import without_edges

LARGEST_NUMBER_BITS = 100_000
WIDTH = re.compile(r"[%:][^%{}\s\d]{0,4}(?:\d{1,20}\.)?(\d{7,20})")
# Filters and methods, by what makes their result large.
TAKE_A_SIZE = {"center", "ljust", "rjust", "zfill", "batch", "slice", "round", "to_bytes"}
REPEAT_PER_LINE = {"indent": "\n", "expandtabs": "\t"}
GROWING = {*TAKE_A_SIZE, *REPEAT_PER_LINE, "replace", "join", "format", "format_map", "tojson", "dump"}


class _Generator(CodeGenerator):
    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.write("environment.concat(map(str, (")
        for part in node.nodes:
            self.visit(part, frame)
            self.write(", ")
        self.write(")))")


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    concat = staticmethod(joined)
    intercepted_binops = frozenset({"*", "**", "+", "%"})
    # One case's values are rendered again for the other side, so only a copy of them may be changed.
    gets_copies = False

    def __init__(self, **options: Any) -> None:
        super().__init__(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options)
        self.filters["dump"] = _dump
        self.filters = {name: _guarded(name, each) for name, each in self.filters.items()}
        del self.globals["lipsum"]

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        rules = SandboxedEnvironment if self.gets_copies else ImmutableSandboxedEnvironment
        return rules.is_safe_attribute(self, obj, attr, value)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > LARGEST_NUMBER_BITS:
                raise OverflowError(TOO_LARGE)
        elif operator == "*":
            repeated, times = (right, left) if isinstance(left, int) else (left, right)
            refuse_if_long(_size(repeated) * times if isinstance(times, int) else 0)
        elif operator == "+":
            refuse_if_long(_size(left) + _size(right))
        elif operator == "%":
            _refuse_growth("format", left, list(right) if isinstance(right, tuple) else [right])
        return SandboxedEnvironment.call_binop(self, context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **options: Any) -> Any:
        # `str.format` arrives inside the sandbox's own wrapper.
        owner = getattr(getattr(function, "__dict__", {}).get("__wrapped__", function), "__self__", None)
        if isinstance(owner, str | int) and function.__name__ in GROWING:
            if function.__name__ == "join" and args:
                args = (list(args[0]),)
                _refuse_growth("join", args[0], [owner])
            else:
                _refuse_growth(function.__name__, owner, [*args, *options.values()])
        elif isinstance(owner, list):
            refuse_if_long(len(owner))
        return super().call(context, function, *args, **options)


def _guarded(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    start = 1 if hasattr(apply, "jinja_pass_arg") else 0  # some filters get Jinja's context first

    @wraps(apply)
    def guarded(*args: Any, **options: Any) -> Any:
        # The output of a macro or a `set` block has its values marked, which a filter must not see.
        subject, rest = without_edges(args[start]), args[start + 1 :]
        if name in GROWING:
            subject = list(subject) if name == "join" else subject
            _refuse_growth(name, subject, [*rest, *options.values()])
        return apply(*args[:start], subject, *rest, **options)

    return guarded


def _refuse_growth(name: str, subject: Any, arguments: list[Any]) -> None:
    number = max((abs(each) for each in arguments if isinstance(each, int)), default=0)
    text = max((len(each) for each in arguments if isinstance(each, str)), default=0)
    if name in REPEAT_PER_LINE:
        refuse_if_long((str(subject).count(REPEAT_PER_LINE[name]) + 1) * max(number, text))
    elif name == "replace" and len(arguments) > 1:
        refuse_if_long(str(subject).count(str(arguments[0])) * len(str(arguments[1])))
    elif name == "join":
        refuse_if_long(_size(subject) + len(subject) * text)
    elif name.startswith("format") and isinstance(subject, str):
        is_width = "*" in subject or ":{" in subject
        refuse_if_long(sum(map(int, WIDTH.findall(subject))) + (number if is_width else 0))
    else:
        refuse_if_long(number)


def _size(value: Any) -> int:
    if isinstance(value, list | tuple):
        return len(value) + sum(len(each) for each in value if isinstance(each, str | list | tuple))
    return len(value) if isinstance(value, Sized) else 0


def _dump(value: Any, indent: int | None = None) -> str:
    """Nunjucks' name for JSON, which promptfoo's prompts use."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def pairs(value: Iterable[Any]) -> Iterable[Any]:
    return value.items() if isinstance(value, dict) else value
