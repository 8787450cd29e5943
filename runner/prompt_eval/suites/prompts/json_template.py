"""promptfoo's kind of chat prompt, which is JSON only once it has been rendered.

Each printed value is set apart by a secret token. Inside a string it is escaped, and outside one it must be a
single JSON value. So the structure is the template's alone.
"""

import json
import re
from typing import Any

from jinja2 import Undefined

from prompt_eval.core.errors import BadInput, BrokenPrompt
from prompt_eval.core.messages import Message
from prompt_eval.core.text import quote
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.json_values import parse_json
from prompt_eval.files.documents.place import Place
from prompt_eval.suites.prompts.data import read_data
from prompt_eval.suites.prompts.jinja import compile_jinja
from prompt_eval.suites.prompts.messages import messages_in
from prompt_eval.suites.prompts.roles import EDGE
from prompt_eval.suites.prompts.types import Prompt, PromptFile, Style, Values

TAG = re.compile(r"\{\{[^{}]*\}\}")
CONTENT = re.compile(r'"(?:content|text)"\s*:\s*("(?:[^"\\]|\\.)*")')
ESCAPE = re.compile(r"\\.", re.DOTALL)


def read_json(file: PromptFile) -> Prompt:
    text = file.text()
    if file.key or _is_json(text) or not ("{%" in text or "{#" in text or _is_json(TAG.sub("0", text))):
        return read_data(file)
    style = Style(wrap=_set_apart, is_lenient=True, is_nunjucks=True)
    branches: list[str] = []
    fill, uses, is_dynamic = compile_jinja(text, file._replace(syntax="jinja", branches=branches), style)
    if file.branches is not None:
        file.branches.extend(each for branch in branches for each in _texts_in(branch))

    def render(values: Values) -> tuple[Message, ...]:
        rendered = _with_values(fill(values), file.path)
        try:
            written = parse_json(rendered, file.path)
        except BadInput as problem:
            raise BrokenPrompt(file.path, f"once it is rendered, {problem.message}") from None
        return tuple(each for each in messages_in(written, Place(file.path)) if each.content)

    return Prompt(render, uses, is_dynamic=is_dynamic)


def _texts_in(branch: str) -> list[str]:
    """A branch lies inside one string, or else holds whole messages."""
    quoted = [f'"{branch}"', *CONTENT.findall(branch)]
    return [json.loads(each) for each in quoted if _is_json(each)]


def _set_apart(value: Any) -> str:
    text = str(value) if isinstance(value, Undefined) else "" if value is None else as_text(value)
    return text if EDGE in text else f"{EDGE}{text}{EDGE}"  # a macro's values are set apart already


def _with_values(rendered: str, path: str) -> str:
    pieces, in_string = rendered.split(EDGE), False
    for position, piece in enumerate(pieces):
        if position % 2 == 0:
            in_string ^= (ESCAPE.sub("", piece) if "\\" in piece else piece).count('"') % 2 == 1
        elif in_string:
            pieces[position] = json.dumps(piece, ensure_ascii=False)[1:-1]
        elif piece.strip() not in ("", ",") and not _is_json(piece):
            fault = f"the value {quote(piece, 40)} stands outside any string, and is not JSON."
            raise BrokenPrompt(path, f"{fault} Write `{{{{ name | dump }}}}`.")
    return "".join(pieces)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
