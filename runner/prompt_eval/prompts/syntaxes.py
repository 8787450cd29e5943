"""The ways of writing a variable in text."""

import re
from collections.abc import Callable
from string import Formatter
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedFormatter

from prompt_eval.errors import BrokenPrompt
from prompt_eval.phrases import quote
from prompt_eval.prompts.jinja import compile_jinja
from prompt_eval.prompts.roles import shield
from prompt_eval.prompts.sandbox import Sandbox, refuse_if_long
from prompt_eval.prompts.types import PromptFile, Syntax, Template, Values

Mark = Callable[[str], str]
DOLLAR = re.compile(r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<braced>[A-Za-z_][\w.]*)\})", re.ASCII)
DOUBLE_THEM = "With `syntax: format`, literal braces are doubled: `{{` and `}}`."


def compile_template(text: str, file: PromptFile, mark: Mark | None = None, first_line: int = 1) -> Template:
    """`mark` turns role markers into boundaries; with it, the result is for `split_messages`."""
    return SYNTAXES[file.syntax or "jinja"](text, file, mark, first_line)


class _Formatter(SandboxedFormatter):
    def __init__(self, is_marked: bool) -> None:
        super().__init__(Sandbox(undefined=StrictUndefined))
        self._is_marked = is_marked

    def format_field(self, value: Any, format_spec: str) -> str:
        refuse_if_long(max(map(int, re.findall(r"\d+", format_spec)), default=0))
        text = format(value, format_spec)
        return str(shield(text)) if self._is_marked else text


def _format(text: str, file: PromptFile, mark: Mark | None, first_line: int) -> Template:
    source, formatter = mark(text) if mark else text, _Formatter(mark is not None)
    try:
        fields = [field for _, field, _, _ in Formatter().parse(source) if field is not None]
    except ValueError as error:
        raise BrokenPrompt(file.path, f"`str.format` rejects it: {error}. {DOUBLE_THEM}") from None

    def place(field: str) -> str:
        return f"{file.path}:{first_line + text.count(chr(10), 0, max(text.find('{' + field), 0))}"

    names = {re.split(r"[.\[]", field)[0]: field for field in fields}
    for name, field in names.items():
        if not name or name.isdecimal() or re.match(r"""[\s"']""", name):
            raise BrokenPrompt(
                place(field), f"`str.format` takes {quote('{' + field)} for a variable. {DOUBLE_THEM}"
            )

    def fill(values: Values) -> str:
        for name, field in names.items():
            if name not in values:
                raise BrokenPrompt(
                    place(field), f"'{name}' is undefined. Give the case that variable, or correct the name."
                )
        try:
            filled = formatter.vformat(source, (), values)
            refuse_if_long(len(filled))
        except (ValueError, TypeError, LookupError, OverflowError, TemplateError) as error:
            raise BrokenPrompt(file.path, f"it cannot be rendered: {error}.") from None
        return filled

    return Template(fill, names.keys())


def _dollar(text: str, file: PromptFile, mark: Mark | None, first_line: int) -> Template:
    def as_field(found: re.Match[str]) -> str:
        name = found["bare"] or found["braced"]
        return f"\1{name}\2" if name else "$"

    # `str.format` can say all that this syntax can, so it does the work.
    escaped = DOLLAR.sub(as_field, text).replace("{", "{{").replace("}", "}}")
    return _format(re.sub("\1([\\w.]+)\2", r"{\1}", escaped), file, mark, first_line)


def _none(text: str, file: PromptFile, mark: Mark | None, first_line: int) -> Template:
    source = mark(text) if mark else text
    return Template(lambda values: source, frozenset())


SYNTAXES: dict[Syntax, Callable[[str, PromptFile, Mark | None, int], Template]] = {
    "jinja": compile_jinja,
    "format": _format,
    "dollar": _dollar,
    "none": _none,
}
