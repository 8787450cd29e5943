"""Jinja templates, with their includes read from the same tree."""

import re
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress

import jinja2
from jinja2 import meta

from prompt_eval.errors import BrokenPrompt, MissingFile, Problem
from prompt_eval.phrases import quote
from prompt_eval.prompts.roles import shield
from prompt_eval.prompts.sandbox import Sandbox, refuse_if_long, time_limit
from prompt_eval.prompts.types import PromptFile, Template, Values

OTHER_SYNTAX = re.compile(r"(?P<dollar>\$)?(?<!\{)\{(?P<name>[A-Za-z_]\w*)\}(?!\})")


class _Includes(Sandbox):
    """Loads templates from a tree, and notes which variables they use."""

    def __init__(self, file: PromptFile, mark: Callable[[str], str] | None) -> None:
        loader = jinja2.FunctionLoader(self._load)
        super().__init__(loader=loader, undefined=jinja2.StrictUndefined, finalize=shield if mark else None)
        self.file = file
        self.mark = mark or str
        self.uses: set[str] = set()
        self.paths: set[str] = set()
        self.is_dynamic = False
        self.has_blocks = False
        self._included: set[str] = set()

    def join_path(self, template: str, parent: str) -> str:
        try:
            return self.file.tree.locate(template, near=parent)
        except MissingFile:
            raise jinja2.TemplateNotFound(template) from None

    def study(self, text: str, path: str) -> str:
        source = self.mark(text)
        parsed = self.parse(source, path, path)
        self.paths.add(path)
        self.has_blocks |= "{%" in source
        self.uses |= meta.find_undeclared_variables(parsed)
        for name in meta.find_referenced_templates(parsed):
            if name is None:
                self.is_dynamic = True
                continue
            # A missing file is an error only if rendering reaches it.
            with suppress(jinja2.TemplateNotFound):
                self._study_file(self.join_path(name, path))
        return source

    def _study_file(self, path: str) -> None:
        if path not in self._included:
            self._included.add(path)
            self.study(self.file.tree.text(path), path)

    def _load(self, path: str) -> tuple[str, str, None]:
        self._study_file(path)
        return self.mark(self.file.tree.text(path)), path, None


def compile_jinja(
    text: str, file: PromptFile, mark: Callable[[str], str] | None, first_line: int
) -> Template:
    environment = _Includes(file, mark)
    strays = {} if file.syntax else {found["name"]: found for found in OTHER_SYNTAX.finditer(text)}

    def place(path: str, line: int) -> str:
        return f"{path}:{line + first_line - 1 if path == file.path else line}"

    def broken(error: Exception) -> BrokenPrompt:
        if isinstance(error, jinja2.TemplateSyntaxError):
            advice = _syntax_advice(next(iter(strays.values()))) if strays else _LITERAL_BRACES
            where = place(error.filename or file.path, error.lineno)
            return BrokenPrompt(where, f"this is not valid Jinja: {str(error.message).rstrip('.')}. {advice}")
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.filename in environment.paths
        ]
        where = place(frames[-1].filename, frames[-1].lineno or 1) if frames else file.path
        return BrokenPrompt(where, _explain(error))

    try:
        code = environment.compile(environment.study(text, file.path), file.path, file.path)
        template = environment.template_class.from_code(environment, code, environment.make_globals(None))
    except Exception as error:
        raise broken(error) from None

    def fill(values: Values) -> str:
        for name, found in strays.items():
            if name in values and name not in environment.uses:
                where = place(file.path, text.count("\n", 0, found.start()) + 1)
                raise BrokenPrompt(where, f"Jinja leaves {quote(found[0])} as it is. {_syntax_advice(found)}")
        pieces, length = [], 0
        try:
            with time_limit() if environment.has_blocks else nullcontext():
                for piece in template.generate(values):
                    pieces.append(piece)
                    refuse_if_long(length := length + len(piece))
        except Exception as error:  # a template can raise whatever Python's operators do
            raise broken(error) from None
        return "".join(pieces)

    return Template(fill, environment.uses, environment.is_dynamic)


_LITERAL_BRACES = "For literal braces, use `{% raw %}` or set `syntax: none`."


def _syntax_advice(found: re.Match[str]) -> str:
    syntax = "dollar" if found["dollar"] else "format"
    return f"If the application fills {quote(found[0])} in, set `syntax: {syntax}`."


def _explain(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateNotFound):
        return f"it includes {quote(error.name)}, and there is no such file. Check the path."
    if isinstance(error, jinja2.UndefinedError):
        return f"{error}. Give the case that variable, or correct the name."
    if isinstance(error, RecursionError):
        return "it includes or calls itself without end. Break the cycle."
    return str(error) if isinstance(error, Problem) else f"it cannot be rendered: {error}."
