"""A prompt in a Python file: a constant, or a function that only returns one. The file is never imported."""

import ast
import inspect
import operator
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

from prompt_eval.core.errors import BrokenPrompt
from prompt_eval.core.messages import Message
from prompt_eval.core.text import quote, some
from prompt_eval.files.documents.place import Keys, Place
from prompt_eval.files.documents.read import Document
from prompt_eval.suites.prompts.bounds import ENDLESS, RenderLimits, joined, refuse_if_long
from prompt_eval.suites.prompts.data import data_prompt, under_key
from prompt_eval.suites.prompts.messages import is_message, messages_in
from prompt_eval.suites.prompts.syntaxes import guess_syntax
from prompt_eval.suites.prompts.types import GIVE_IT, Prompt, PromptFile, Values, unsupported

Names = dict[str, Any]
ON_TEXT: dict[str, Callable[..., str]] = {
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
    "str": str,
    # These hold a template, and leave it as it is.
    "Template": str,
    "PromptTemplate": str,
}
TRIMS = ("strip", "lstrip", "rstrip")
MESSAGE_TEMPLATES = {f"{role}MessagePromptTemplate": role.lower() for role in ("System", "Human", "AI")}
KEYWORDS = ("template", "variable_name", "input_variables", "optional")
Function = ast.FunctionDef | ast.AsyncFunctionDef
READABLE = (
    "The file is read and never run, so a prompt may use only text, other constants of the file, `+`, "
    "`join`, `dedent`, `strip` and plain names in an f-string."
)


class Computed(Exception):
    """The value is known only to a program that runs."""

    def __init__(self, node: ast.AST) -> None:
        self.node: Any = node


class Evaluator:
    """Works out the text that expressions stand for, without running any of the file's code."""

    def __init__(self, names: Names) -> None:
        self.names = names  # a name whose value is unknown holds the Computed that says why

    def run(self, statement: ast.stmt) -> None:
        """Follows an assignment. Whatever another statement may change becomes unknown."""
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                self.names[name] = self._or_unknown(value)
            case ast.AugAssign(ast.Name(name) as target, ast.Add(), value):
                self.names[name] = self._or_unknown(
                    ast.copy_location(ast.BinOp(target, ast.Add(), value), value)
                )
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self.names[name] = statement
            case ast.ClassDef(name, body=body):
                outer, self.names = self.names, dict(self.names)
                for each in body:
                    self.run(each)
                outer[name] = {key: item for key, item in self.names.items() if outer.get(key) is not item}
                self.names = outer
            case ast.AnnAssign():
                pass
            case _:
                self.names.update(dict.fromkeys(self._changed_by(statement), Computed(statement)))

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str() | int() | float() | None as constant):
                return constant
            case ast.Name(name) if name in self.names:
                return known(self.names[name])
            case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
                within = self.value(owner)
                if isinstance(within, dict) and name in within:
                    return known(within[name])
            case ast.List(items) | ast.Tuple(items):
                return [self.value(each) for each in items]
            case ast.Dict(keys, items) if all(keys):
                return {
                    self._text(key): self.value(item) for key, item in zip(keys, items, strict=True) if key
                }
            case ast.BinOp(left, ast.Add(), right):
                one, other = self.value(left), self.value(right)
                if isinstance(one, str | list) and type(one) is type(other):
                    return operator.add(one, other)
            case ast.JoinedStr(parts):
                return joined(map(self._text, parts))
            case ast.FormattedValue(inner, -1, None):
                if not isinstance(printed := self.value(inner), ast.AST):
                    return str(printed)
            case ast.Call():
                return self._call(node)
        raise Computed(node)

    def _call(self, node: ast.Call) -> Any:
        function = node.func
        name = getattr(function, "id", None) or getattr(function, "attr", "")
        arguments = node.args + [
            each.value for each in node.keywords if each.arg in ("template", "variable_name")
        ]
        if isinstance(function, ast.Attribute) and name in TRIMS and len(arguments) < 2:
            return getattr(self._text(function.value), name)(*map(self._text, arguments))
        if len(arguments) != 1 or any(each.arg not in KEYWORDS for each in node.keywords):
            raise Computed(node)
        if name == "from_template" and isinstance(function, ast.Attribute):
            role = MESSAGE_TEMPLATES.get(getattr(function.value, "id", ""))
            return [role, self._text(arguments[0])] if role else self._text(arguments[0])
        if name in ON_TEXT:
            return ON_TEXT[name](self._text(arguments[0]))
        if name in ("from_messages", "ChatPromptTemplate"):
            return self.value(arguments[0])
        if name == "MessagesPlaceholder":
            return ["placeholder", self._text(arguments[0])]
        if isinstance(function, ast.Attribute) and name == "join":
            separator, parts = self._text(function.value), self.value(arguments[0])
            if isinstance(parts, list) and all(isinstance(each, str) for each in parts):
                return separator.join(parts)
        raise Computed(node)

    def _text(self, node: ast.expr) -> str:
        if not isinstance(text := self.value(node), str):
            raise Computed(node)
        return text

    def _or_unknown(self, node: ast.expr) -> Any:
        try:
            return self.value(node)
        except Computed as unknown:
            return unknown

    def _changed_by(self, statement: ast.stmt) -> list[str]:
        changed = []
        for node in ast.walk(statement):
            match node:
                case (
                    ast.Name(name, ast.Store() | ast.Del())
                    | ast.alias(str(name), None)
                    | ast.alias(_, str(name))
                ):
                    changed.append(name)
                case ast.Subscript(ast.Name(name), _, ast.Store()) | ast.Attribute(
                    ast.Name(name), _, ast.Store()
                ):
                    changed.append(name)
                case ast.Attribute(ast.Name(name), "append" | "extend" | "insert" | "update" | "pop"):
                    changed.append(name)
        return changed


def known(value: Any) -> Any:
    if isinstance(value, Computed):
        raise value.with_traceback(None)
    return value


def read_python(file: PromptFile) -> Prompt:
    names, place = read_names(file)
    if not file.key:
        found = [f"#{name}" for name, value in names.items() if isinstance(value, str | list | Function)]
        raise BrokenPrompt(file.path, f"name the prompt after the path, as in {some(found or ['#PROMPT'])}.")
    with _explained(file):
        known(names.get(file.key.partition(".")[0]))
        value, place = under_key(Document(names, place), file.key)
        if isinstance(known(value), Function):
            return _function_prompt(value, names, file)
        texts = RenderLimits().run(lambda: joined(f"{text}\n" for text in dict.fromkeys(texts_in(value))))
    return data_prompt(Document(value, place), file._replace(syntax=file.syntax or guess_syntax(texts)))


def read_names(file: PromptFile) -> tuple[Names, Place]:
    """What the top level of the file defines."""
    text, evaluator = file.text(), Evaluator({})
    lines: dict[str | int, int] = {}

    def read() -> None:
        for statement in parsed(text).body:
            evaluator.run(statement)
            added = islice(reversed(evaluator.names), len(evaluator.names) - len(lines))
            lines.update(dict.fromkeys(added, statement.lineno))

    def line_of(keys: Keys) -> int | None:
        return lines.get(keys[0]) if keys else None

    with _explained(file):
        RenderLimits().run(read)
    return evaluator.names, Place(file.path, line_of)


@lru_cache(maxsize=1)  # one file may hold a hundred prompts
def parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as for `\d` in a string
        return ast.parse(text)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(known(item))
    elif isinstance(value, ast.stmt):
        raise Computed(value)
    elif isinstance(value, str):
        yield value


def _function_prompt(function: Function, names: Names, file: PromptFile) -> Prompt:
    """The function's parameters are the variables, and what it returns is sent as it is."""
    *steps, last = function.body[1:] or function.body if ast.get_docstring(function) else function.body
    for each in (*function.decorator_list, *steps):
        if (
            not isinstance(each, ast.Assign | ast.AnnAssign | ast.AugAssign)
            and ast.unparse(each) != "staticmethod"
        ):
            raise Computed(each)
    if not isinstance(last, ast.Return) or last.value is None:
        raise Computed(last)
    result, signature = last.value, function.args
    place = Place(file.path, lambda keys: last.lineno)
    positional = [each.arg for each in signature.posonlyargs + signature.args]
    written = dict(zip(reversed(positional), reversed(signature.defaults), strict=False))
    written |= {
        each.arg: node for each, node in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if node
    }
    defaults = {name: Evaluator(names).value(node) for name, node in written.items()}
    read = {node.id for each in function.body for node in ast.walk(each) if isinstance(node, ast.Name)}
    uses = read & {*positional, *(each.arg for each in signature.kwonlyargs)}
    constants = {name: names[name] for name in read & names.keys()}
    limits = RenderLimits()

    def call(values: Values) -> Any:
        for name in uses - values.keys():
            raise BrokenPrompt(place, f"'{name}' is undefined. {GIVE_IT}")
        evaluator = Evaluator(constants | {name: values[name] for name in uses})
        for step in steps:
            evaluator.run(step)
        returned = evaluator.value(result)
        refuse_if_long(sum(map(len, texts_in(returned))))
        return returned

    def render(values: Values) -> tuple[Message, ...]:
        with _explained(file):
            returned = limits.run(call, values)
        return messages_in(returned, place) if has_roles else (Message("user", str(returned)),)

    # A dry run shows the shape of the result, and refuses at once what no case could render.
    rendered = limits.run(call, dict.fromkeys(uses, ""))
    has_roles = not isinstance(rendered, str)
    if has_roles and not (isinstance(rendered, list) and all(map(is_message, rendered))):
        raise BrokenPrompt(place, "the function must return text, or a list of messages.")
    return Prompt(render, uses, has_roles, defaults=defaults)


@contextmanager
def _explained(file: PromptFile) -> Iterator[None]:
    try:
        yield
    except Computed as unknown:
        code = ast.get_source_segment(file.text(), unknown.node) or ""
        raise unsupported(
            f"{file.path}:{unknown.node.lineno}", quote(code.partition("\n")[0], 60), READABLE
        ) from None
    except SyntaxError as error:
        version = ".".join(map(str, sys.version_info[:2]))
        raise BrokenPrompt(
            f"{file.path}:{error.lineno or 1}",
            f"this is not valid Python {version}: {error.msg}. Correct it.",
        ) from None
    except RecursionError:
        raise BrokenPrompt(file.path, ENDLESS) from None
    except (OverflowError, ValueError) as error:
        raise BrokenPrompt(file.path, f"it cannot be rendered: {error}.") from None
