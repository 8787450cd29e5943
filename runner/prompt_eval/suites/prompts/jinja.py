"""Jinja templates, in a sandbox, with their includes read from the same tree."""

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache, wraps
from types import BuiltinMethodType, GeneratorType
from typing import Any

import jinja2
from jinja2 import Undefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment
from jinja2.utils import missing

from prompt_eval.core.errors import BadInput, BrokenPrompt, MissingFile, Problem
from prompt_eval.core.text import quote
from prompt_eval.core.values import javascript_json
from prompt_eval.files.trees.tree import NotFetched
from prompt_eval.suites.prompts.bounds import ENDLESS, RenderLimits, joined
from prompt_eval.suites.prompts.roles import ANY_TOKEN, without_edges
from prompt_eval.suites.prompts.types import (
    GIVE_IT,
    PRINTED,
    PromptFile,
    Style,
    Template,
    Values,
    unsupported,
)

OTHER_SYNTAX = re.compile(r"\$\{?([A-Za-z_]\w*)\}?|(?<!\{)\{([A-Za-z_]\w*)\}(?!\})")
# `str.format` would reject this.
BARE_JSON = re.compile(r'(?<!\{)\{\s*"')
# Where an application puts the user's text, under a name that the golden set may not share.
INPUT_SLOT = re.compile(r"(?:^|: )\{\w*(?:input|text|query|question|document)\}$", re.MULTILINE)
LITERAL_BRACES = (
    "For literal braces, use `{% raw %}` or set `syntax: none`; for doubled ones, `syntax: format`."
)
NOT_BUILT_IN = re.compile(r"No (filter|test) named '([^']*)'")
ADDRESS = re.compile(r" at 0x\w+")
# A template of nothing but these ends by itself, and so needs no `RenderLimits`.
PLAIN_NODES = (nodes.Output, nodes.TemplateData, nodes.Name, nodes.Getattr, nodes.If, nodes.Not)
CHANGING_METHODS = {"append", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"}


class Sandbox(ImmutableSandboxedEnvironment):
    """For templates that a pull request wrote: no Python internals. `RenderLimits` bounds the rest."""

    # Jinja would otherwise work out `'a' * 10**8` while compiling, and keep the result in the template.
    intercepted_binops = frozenset({"*", "**"})
    # One case's values are rendered again for the other side, so only a copy of them may be changed.
    gets_copies = False

    def __init__(self, **options: Any) -> None:
        super().__init__(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options)
        self.filters["dump"] = _dump
        self.filters = {name: _on_plain_text(each) for name, each in self.filters.items()}
        del self.globals["lipsum"]

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        rules = SandboxedEnvironment if self.gets_copies else ImmutableSandboxedEnvironment
        return rules.is_safe_attribute(self, obj, attr, value)


def _on_plain_text(apply: Callable[..., Any]) -> Callable[..., Any]:
    """The output of a macro or a `set` block has its values marked, which a filter must not see."""
    return wraps(apply)(lambda *args, **options: apply(*map(without_edges, args), **options))


def _dump(value: Any, indent: int | None = None) -> str:
    """Nunjucks' name for JSON, which promptfoo's prompts use."""
    if isinstance(value, Undefined):
        value()  # raises the error that names it
    return javascript_json(value, indent)


class _Lenient(jinja2.Undefined):
    """As Jinja's default, except that printing a variable that the case lacks is still an error."""

    def __init__(
        self, hint: str | None = None, obj: Any = missing, name: str | None = None, **options: Any
    ) -> None:
        super().__init__(hint, obj, name, **options)
        self._variable = name if obj is missing and not hint else None

    def __str__(self) -> str:
        if self._variable:
            raise jinja2.UndefinedError(f"{self._variable!r} is undefined")
        return ""


class _Includes(Sandbox):
    """Loads templates from a tree, and notes what they use."""

    def __init__(self, file: PromptFile, style: Style) -> None:
        undefined = _Lenient if style.is_lenient else jinja2.StrictUndefined
        loader = jinja2.FunctionLoader(self._load)
        super().__init__(loader=loader, undefined=undefined, finalize=self._print, auto_reload=False)
        self.filters["pairs"] = lambda value: value.items() if isinstance(value, dict) else value
        self.file, self.style = file, style
        self.uses: set[str] = set()
        self.paths: set[str] = set()
        self.is_dynamic = self.needs_limits = self.changes_values = False
        self._included: set[str] = set()
        self._locate = cache(file.tree.locate)

    def _print(self, value: Any) -> Any:
        # `{{ text.title }}` prints a method, whose address would make every request a new one.
        if isinstance(value, BuiltinMethodType | GeneratorType):
            value = ADDRESS.sub("", str(value))
        return self.style.wrap(value) if self.style.wrap else value

    def join_path(self, template: str, parent: str) -> str:
        try:
            return self._locate(template, parent)
        except MissingFile:
            raise jinja2.TemplateNotFound(template) from None

    def study(self, text: str, path: str) -> nodes.Template:
        parsed = self.parse(self.style.mark(text), path, path)
        self.paths.add(path)
        for node in list(parsed.find_all(nodes.Node)):
            self.needs_limits |= not isinstance(node, PLAIN_NODES)
            self.changes_values |= isinstance(node, nodes.Getattr) and node.attr in CHANGING_METHODS
            if (
                self.style.is_nunjucks
                and isinstance(node, nodes.For)
                and isinstance(node.target, nodes.Tuple)
            ):
                node.iter = nodes.Filter(node.iter, "pairs", [], [], None, None, environment=self)
        try:
            self.uses |= meta.find_undeclared_variables(parsed)
        except jinja2.TemplateAssertionError as error:  # such as an unknown filter, which names no file
            error.filename = path
            raise
        for name in meta.find_referenced_templates(parsed):
            if name is None:
                self.is_dynamic = True
                continue
            # A missing file is an error only if rendering reaches it.
            with suppress(jinja2.TemplateNotFound):
                self._study_file(self.join_path(name, path))
        if self.file.branches is not None:
            self.file.branches.extend(map(_wording, self._in_branches(parsed, path)))
        return parsed

    def _in_branches(self, parsed: nodes.Template, path: str) -> Iterator[nodes.Output]:
        for branch in parsed.find_all((nodes.If, nodes.For)):
            yield from branch.find_all(nodes.Output)
            for each in branch.find_all(nodes.Include):
                if isinstance(each.template, nodes.Const) and isinstance(name := each.template.value, str):
                    with suppress(jinja2.TemplateNotFound):
                        text = self.file.text(self.join_path(name, path))
                        yield from self.parse(self.style.mark(text)).find_all(nodes.Output)

    def build(self, text: str) -> jinja2.Template:
        path = self.file.path
        code = self.compile(self.study(text, path), path, path)
        self.gets_copies = self.changes_values
        return self.template_class.from_code(self, code, dict(self.globals))

    def _study_file(self, path: str) -> None:
        if path not in self._included:
            self._included.add(path)
            self.study(self.file.text(path), path)

    def _load(self, path: str) -> tuple[str, str, None]:
        self._study_file(path)
        return self.style.mark(self.file.text(path)), path, None


def _wording(output: nodes.Output) -> str:
    text = "".join(each.data if isinstance(each, nodes.TemplateData) else PRINTED for each in output.nodes)
    return ANY_TOKEN.sub("\n\n", text)


def compile_jinja(text: str, file: PromptFile, style: Style) -> Template:
    environment, limits = _Includes(file, style), RenderLimits()
    found = () if file.syntax else OTHER_SYNTAX.finditer(text)
    strays = {each[1] or each[2]: each for each in found}

    def broken(error: Exception) -> BadInput:
        if isinstance(error, jinja2.TemplateSyntaxError):
            path, line = error.filename or file.path, error.lineno
        else:
            frames = [
                each
                for each in traceback.extract_tb(error.__traceback__)
                if each.filename in environment.paths
            ]
            path, line = (frames[-1].filename, frames[-1].lineno or 1) if frames else (file.path, 1)
        place = file.place(text, line) if path == file.path else f"{path}:{line}"
        if isinstance(error, jinja2.TemplateError) and (name := NOT_BUILT_IN.match(str(error.message))):
            # The application may well define it, so the prompt cannot be called broken.
            advice = "Only Jinja's own can run here. If it is one of those, correct the name."
            return unsupported(place, f"the {name[1]} {quote(name[2])}", advice)
        return BrokenPrompt(place, _explain(error, next(iter(strays.values()), None)))

    try:
        template = limits.run(environment.build, text)
    except (BrokenPrompt, NotFetched):
        raise
    except Exception as error:
        raise broken(error) from None
    unfilled = {name: each for name, each in strays.items() if name not in environment.uses}
    slot = None if file.syntax or environment.uses else INPUT_SLOT.search(text)

    def render(values: Values) -> str:
        return joined(template.generate(deepcopy(values) if environment.gets_copies else values))

    def fill(values: Values) -> str:
        for name, stray in unfilled.items():
            if name in values:
                advice = f"{_syntax_advice(stray)} If it is meant as text, set `syntax: jinja`."
                raise BrokenPrompt(
                    file.place_of(text, stray.start()), f"Jinja leaves {quote(stray[0])} as it is. {advice}"
                )
        if slot and "input" in values:
            advice = "Give `input` that name in the cases or, if it is meant as text, set `syntax: jinja`."
            unsent = quote(slot[0].lstrip(": "))
            raise BrokenPrompt(file.place_of(text, slot.start()), f"no case fills {unsent} in. {advice}")
        try:
            return limits.run(render, values) if environment.needs_limits else render(values)
        except NotFetched:
            raise
        except Exception as error:  # a template can raise whatever Python's operators do
            raise broken(error) from None

    return Template(fill, environment.uses, environment.is_dynamic)


def _syntax_advice(stray: re.Match[str]) -> str:
    syntax = "dollar" if stray[1] else "replace" if BARE_JSON.search(stray.string) else "format"
    return f"If the application fills {quote(stray[0])} in, set `syntax: {syntax}`."


def _explain(error: Exception, stray: re.Match[str] | None) -> str:
    if isinstance(error, jinja2.TemplateSyntaxError):
        message = str(error.message).rstrip(".")
        if message == "unexpected '.'":
            return (
                "this is not valid Jinja. Go templates are not supported: write `{{.Name}}` as `{{ Name }}`."
            )
        return f"this is not valid Jinja: {message}. {_syntax_advice(stray) if stray else LITERAL_BRACES}"
    if isinstance(error, jinja2.TemplateNotFound):
        return f"it includes {quote(error.name)}, and there is no such file. Check the path."
    if isinstance(error, jinja2.UndefinedError):
        return f"{error}. {GIVE_IT}"
    if isinstance(error, RecursionError):
        return ENDLESS
    return str(error) if isinstance(error, Problem) else f"it cannot be rendered: {error}."
