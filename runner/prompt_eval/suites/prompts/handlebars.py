"""Handlebars, rendered by dotprompt's own engine, with its helpers and with partials from the same tree.

The engine tells neither what a template reads nor where it is wrong, so one pass over the tags finds out.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dotpromptz_handlebars import Handlebars, HelperFn, HelperOptions

from prompt_eval.core import limits
from prompt_eval.core.errors import BrokenPrompt, MissingFile
from prompt_eval.core.text import quote
from prompt_eval.core.values import is_number, javascript_json
from prompt_eval.files.documents.place import Place
from prompt_eval.suites.prompts.bounds import ENDLESS, RenderLimits, refuse_if_long
from prompt_eval.suites.prompts.messages import messages_in
from prompt_eval.suites.prompts.roles import BOUNDARIES, ROLES, role_named
from prompt_eval.suites.prompts.types import PRINTED, PromptFile, Template, Values, unsupported

Locate = Callable[[], str]
BLOCKS = ("if", "unless", "each", "with")
TAG = re.compile(
    r"(?<!\\)\\\{\{|\{{4}raw\}{4}.*?\{{4}/raw\}{4}|\{\{~?!--.*?--~?\}\}|\{\{~?\s*!.*?\}\}"  # no tags in these
    r"|(?P<start>\{\{~?\{*\s*(?P<kind>#\*inline|#>|[#/^>]|else(?=[\s~}])|&?)\s*)"
    r"(?P<call>.*?)(?P<end>(?: as \|[^|}]*\|)?\s*(?:\}?~)?\}\}+)",
    re.DOTALL,
)
QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
FIRST_WORD = re.compile(rf"({QUOTED.pattern}|(?:\[[^\]]*\]|\S)+)")
CALLEE = re.compile(r"\(\s*([^\s()]+)")
NAME = re.compile(r"(?<![\w./-])(?:\.\./|\./|this\.|@root\.|@)*([^\W\d][\w-]*)(?![\w=-])")
# Unlike Handlebars.js, the engine knows no `length`, takes such a tag to be alone on its line, and takes an
# empty partial block for none.
LENGTH = re.compile(rf"""{QUOTED.pattern}|(?<![^\s(=])([^\s()="']+)\.length(?![^\s)])""")
NOT_ALONE = re.compile(r"^[ \t]*\{\{~?(?:[#/>!^]|else\b)[^{}]*(?<!~)\}\}(?=[ \t]+\{\{)", re.MULTILINE)
EMPTY_BODY = re.compile(r"(\{\{~?\s*#>[^{}]*\}\}([ \t]*\n(?!\s*\{\{~))?)(?=\s*\{\{~?\s*/)")
CLOSE_THEM = "Close each tag and block. Literal braces are written `\\{{`."
LARGEST_INDENT = 10  # as in JavaScript


def compile_handlebars(text: str, file: PromptFile) -> tuple[Template, dict[str, Locate]]:
    """The template, and the variables that it prints whatever the case holds."""
    reader, render_limits = _Reader(file), RenderLimits()

    def run(work: Callable[[], Any]) -> Any:
        try:
            return render_limits.run(work)
        except RecursionError:
            raise BrokenPrompt(file.path, ENDLESS) from None
        except (ValueError, OverflowError) as error:
            raise BrokenPrompt(file.path, f"it cannot be rendered: {error}.") from None

    def render(values: Values) -> str:
        # `@state` and its like come from the application's context. Here they are variables too.
        rendered: str = program(values, data={**values, "root": values, "partial-block": None})
        refuse_if_long(len(rendered))
        return rendered

    program = run(lambda: reader.engine.compile(reader.read(text, file, reader.printed)))
    return Template(lambda values: run(partial(render, values)), reader.uses), reader.printed


class _Reader:
    """Checks a template and its partials, notes what they use, and gives them to the engine."""

    def __init__(self, file: PromptFile) -> None:
        self.engine = Handlebars(escape_html=False, max_depth=2 * limits.NESTING)
        self.helpers = _helpers(file.path)
        for name, helper in self.helpers.items():
            self.engine.register_helper(name, helper)
        self.uses: set[str] = set()
        self.printed: dict[str, Locate] = {}
        self._partials = {"@partial-block"}

    def read(self, text: str, file: PromptFile, printed: dict[str, Locate]) -> str:
        """The source for the engine. The variables outside any block go to `printed`."""
        self._parse(text, file)
        if file.branches is not None:
            file.branches.extend(_in_blocks(text))
        depth = 0

        def read_tag(tag: re.Match[str]) -> str:
            nonlocal depth
            if not tag["call"]:
                return tag[0]
            kind, place = tag["kind"], partial(file.place_of, text, tag.start())
            _, name, rest = FIRST_WORD.split(tag["call"], maxsplit=1)
            depth += kind.startswith(("#", "^")) - (kind == "/")
            if kind == "#*inline":
                self._partials.add(name.strip("\"'"))
            elif kind.endswith(">"):
                self._add_partial(name.strip("\"'"), file, place, has_fallback=kind == "#>")
            elif kind == "else" and name not in ("if", "unless"):  # the engine would ignore its condition
                raise unsupported(place(), quote(f"else {name}"), "Open the block inside a plain `{{else}}`.")
            elif rest:
                self._check_helper(name, place)
                if name == "role" and QUOTED.fullmatch(role := rest.strip()) and role[1:-1] not in ROLES:
                    role_named(role[1:-1], place())
            elif kind != "/" and (name == "history" or name not in self.helpers):
                self.uses.update(NAME.findall(name))
                variable = re.match(r"(?!this\b|history$)[^\W\d][\w-]*", name.lstrip("\"'"))
                if variable and not depth:
                    printed.setdefault(variable[0], place)
                if kind in ("", "&") and name.endswith(".length"):
                    name = f'lookup {name.removesuffix(".length")} "length"'
            return tag["start"] + name + self._arguments(rest, place) + tag["end"]

        source = TAG.sub(read_tag, text).replace("{{^}}", "{{else}}")
        return EMPTY_BODY.sub(r'\1{{#*inline ""}}\2{{/inline}}\2', NOT_ALONE.sub(r'\g<0>{{""}}', source))

    def _arguments(self, written: str, place: Locate) -> str:
        unquoted = QUOTED.sub(" ", written)
        for name in CALLEE.findall(unquoted):
            self._check_helper(name, place)
        self.uses.update(NAME.findall(CALLEE.sub(" ", unquoted)))
        return LENGTH.sub(lambda found: f'(lookup {found[1]} "length")' if found[1] else found[0], written)

    def _check_helper(self, name: str, place: Locate) -> None:
        if name == "media":
            raise unsupported(place(), "`media`", "Write the variable alone, and give it a `file://` path.")
        if name not in self.helpers and name not in BLOCKS:
            advice = "Helpers that the application defines cannot run here. Use `#each`, `#if` or `json`."
            raise unsupported(place(), f"the helper {quote(name)}", advice)

    def _add_partial(self, name: str, file: PromptFile, place: Locate, has_fallback: bool) -> None:
        if name.startswith("("):
            raise unsupported(place(), "a partial with a computed name", "Choose it with `#if`.")
        if name in self._partials:
            return
        wanted = posixpath.join(posixpath.dirname(name), f"_{posixpath.basename(name)}.prompt")
        try:
            path = file.tree.locate(wanted, near=file.path)
        except MissingFile:
            if has_fallback:
                return
            fault = f"the partial {quote(name)} has no file. Add {quote(wanted)}, or correct the name."
            raise BrokenPrompt(place(), fault) from None
        self._partials.add(name)  # before reading it, as a partial may use itself
        own = PromptFile(file.tree, path, branches=file.branches)
        self.engine.register_partial(name, self.read(own.text(), own, {}))

    def _parse(self, text: str, file: PromptFile) -> None:
        try:
            self.engine.compile(text.replace("{{^}}", "{{else}}"))
        except (ValueError, IndexError) as error:
            reason = error if isinstance(error, ValueError) else "a tag lacks its name"
            fault = f"this is not valid Handlebars: {reason}. {CLOSE_THEM}"
            raise BrokenPrompt(file.place_of(text, self._faulty_tag(text)), fault) from None

    def _faulty_tag(self, text: str) -> int:
        opened: list[tuple[str, int]] = []
        for tag in TAG.finditer(text):
            name = "inline" if tag["kind"] == "#*inline" else (tag["call"] or "").partition(" ")[0]
            if tag["kind"] == "/":
                if not opened or opened.pop()[0] != name:
                    return tag.start()
            elif name and tag["kind"].startswith(("#", "^")):
                opened.append((name, tag.start()))
            elif tag["kind"] not in (None, "else", "^"):
                try:
                    self.engine.compile(tag[0])
                except (ValueError, IndexError):
                    return tag.start()
        return opened[-1][1] if opened else max(text.rfind("{{"), 0)


def _in_blocks(text: str) -> Iterator[str]:
    depth, end, wording = 0, 0, ""
    for tag in TAG.finditer(text):
        kind, wording, end = tag["kind"] or "", wording + text[end : tag.start()], tag.end()
        if tag["call"] and kind in ("", "&") and not tag["call"].startswith("role "):
            wording += PRINTED
            continue
        if depth:
            yield wording
        wording = ""
        depth += bool(tag["call"]) * (kind.startswith(("#", "^")) - (kind == "/"))


def _helpers(path: str) -> dict[str, HelperFn]:
    """A role is a secret token here, where dotprompt's runtime uses text that a value could hold."""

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
    }


def _json(args: list[Any], options: HelperOptions) -> str:
    indent = options.hash.get("indent")
    indent = min(indent, LARGEST_INDENT) if isinstance(indent, int) and indent > 0 else None
    return javascript_json(args[0] if args else None, indent)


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
