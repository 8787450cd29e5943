"""A prompt that is plain text, with or without `SYSTEM:` and `USER:` markers."""

import re
from typing import cast

from prompt_eval.conversation import Message, Role
from prompt_eval.prompts.roles import boundary, split_messages
from prompt_eval.prompts.syntaxes import compile_template
from prompt_eval.prompts.types import Prompt, PromptFile

# Blank lines and Jinja comments above the first marker do not count as the first line.
OPENS_WITH_MARKER = re.compile(r"(?:\s|\{#(?>.*?#\}))*+(?:SYSTEM|USER):", re.DOTALL)
MARKER = re.compile(r"(?:^|(?<=[%#]\}))(SYSTEM|USER|ASSISTANT):", re.MULTILINE)


def read_text(file: PromptFile) -> Prompt:
    return text_prompt(file.tree.text(file.path), file)


def text_prompt(text: str, file: PromptFile, first_line: int = 1) -> Prompt:
    has_roles = bool(OPENS_WITH_MARKER.match(text))
    fill, uses, is_dynamic = compile_template(text, file, _mark if has_roles else None, first_line)
    if has_roles:
        return Prompt(lambda values: split_messages(fill(values), "user"), uses, True, is_dynamic)
    return Prompt(lambda values: (Message("user", fill(values)),), uses, False, is_dynamic)


def _mark(text: str) -> str:
    return MARKER.sub(lambda found: boundary(cast(Role, found[1].lower())), text)
