"""A prompt that is plain text or Markdown, with or without role markers."""

import re
from collections.abc import Callable
from contextlib import suppress

from prompt_eval.conversation import Message
from prompt_eval.errors import BadInput
from prompt_eval.prompts.front_matter import split_front_matter
from prompt_eval.prompts.roles import BOUNDARIES, ROLES, role_named, shield, split_messages
from prompt_eval.prompts.settings import with_table_settings
from prompt_eval.prompts.syntaxes import compile_template
from prompt_eval.prompts.types import Prompt, PromptFile, Style

# Blank lines, and Jinja's comments and statements, do not count as the first line.
PREAMBLE = r"(?:\s|\{#(?>.*?#\})|\{%(?>.*?%\}))*+"
OPENING = re.compile(
    PREAMBLE + r"(?:(?P<word>system|user):|<\|im_start\|>)", re.DOTALL | re.IGNORECASE | re.ASCII
)
BORROWED_OPENING = re.compile(
    r"""(?:\s|\{#(?>.*?#\}))*+\{%-?\s*(?:extends|include)\s+["']([^"'\n]+)["']""", re.DOTALL
)
CHATML = re.compile(r"<\|im_start\|>[ \t]*(\w+)(?:[ \t]+name=[\w-]+)?|<\|im_end\|>")
# Between two rules of Markdown there may be prose as well. Settings start with a key in lower case.
OPENS_WITH_SETTINGS = re.compile(
    r"\s*---[ \t]*\n(?:[ \t]*(?:#[^\n]*)?\n)*+[a-z_][\w.-]*:\s.*?^---", re.M | re.S
)


def read_text(file: PromptFile) -> Prompt:
    return text_prompt(file.text(), file)


def read_markdown(file: PromptFile) -> Prompt:
    if not OPENS_WITH_SETTINGS.match(file.text()):
        return read_text(file)
    settings, body, file = split_front_matter(file)
    return with_table_settings(text_prompt(body.lstrip("\n"), file), settings)


def text_prompt(text: str, file: PromptFile) -> Prompt:
    mark = _marker(_borrowed_opening(text, file), file) or _marker(text, file)
    if mark:
        marked, uses, is_dynamic = compile_template(text, file, Style(mark, shield))
        return Prompt(lambda values: split_messages(marked(values), "user"), uses, True, is_dynamic)
    fill, uses, is_dynamic = compile_template(text, file)
    return Prompt(lambda values: (Message("user", fill(values)),), uses, False, is_dynamic)


def _borrowed_opening(text: str, file: PromptFile) -> str:
    """The file that supplies the first line, if the text starts by extending or including one."""
    if found := BORROWED_OPENING.match(text):
        with suppress(BadInput):  # rendering says what is wrong with it
            return file.text(file.tree.locate(found[1], near=file.path))
    return ""


def _marker(text: str, file: PromptFile) -> Callable[[str], str] | None:
    """What turns this text's role markers into boundaries, if it opens with one."""
    opening = OPENING.match(text)
    if not opening:
        return None
    if not opening["word"]:
        return lambda source: CHATML.sub(lambda found: _chatml_boundary(found, file), source)
    # Under `SYSTEM:`, a line `User:` is more likely part of an example. So markers are spelt like the first.
    spell = str.upper if opening["word"].isupper() else str.lower if opening["word"].islower() else str.title
    words = [form(role) for role in BOUNDARIES for form in (spell, str.upper)]
    indent = text[: opening.start("word")].rpartition("\n")[2]
    indent = indent if indent.isspace() else ""
    marker = re.compile(
        rf"(?:^(?:{indent})?|(?<=[%#]\}})[ \t]*)({'|'.join([opening['word'], *words])}):", re.M
    )
    return lambda source: marker.sub(lambda found: BOUNDARIES[ROLES[found[1].casefold()]], source)


def _chatml_boundary(found: re.Match[str], file: PromptFile) -> str:
    if not found[1]:
        return ""
    role = ROLES.get(found[1].lower()) or role_named(found[1], file.place_of(found.string, found.start()))
    return BOUNDARIES[role]
