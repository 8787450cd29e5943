"""Parses Handlebars, and finds the line of a fault."""

import re

from dotpromptz_handlebars import Node
from dotpromptz_handlebars._render import compile_template

from prompt_eval.errors import BrokenPrompt
from prompt_eval.phrases import quote
from prompt_eval.prompts.faults import unsupported
from prompt_eval.prompts.types import PromptFile

TAG = re.compile(
    r"(?<!\\)\{\{~?\s*(?:!--.*?--~?|(?P<kind>#[>*]?|[/^!]?)\s*(?P<name>[^\s{}~]*)[^{}]*)\}\}", re.DOTALL
)
# Where the engine departs from Handlebars.js without a word: it takes such a tag to be alone on its line,
# and ignores the condition of such an `else`.
NOT_ALONE = re.compile(r"^[ \t]*\{\{~?(?:[#/>!^]|else\b)[^{}]*(?<!~)\}\}(?=[ \t]+\{\{)", re.MULTILINE)
CHAINED_ELSE = re.compile(r"\{\{~?\s*else\s+(?!if\s|unless\s)(\w+)")
CLOSE_THEM = "Close each tag and block. Literal braces are written `\\{{`."


def parse(text: str, file: PromptFile) -> list[Node]:
    if chained := CHAINED_ELSE.search(text):
        advice = "Open the block inside a plain `{{else}}`."
        raise unsupported(file.place_of(text, chained.start()), quote(f"else {chained[1]}"), advice)
    try:
        return compile_template(NOT_ALONE.sub(r'\g<0>{{""}}', text.replace("{{^}}", "{{else}}")))
    except (ValueError, IndexError) as error:
        reason = error if isinstance(error, ValueError) else "a tag lacks its name"
        fault = f"this is not valid Handlebars: {reason}. {CLOSE_THEM}"
        raise BrokenPrompt(file.place_of(text, _faulty_tag(text)), fault) from None


def _faulty_tag(text: str) -> int:
    """Where the template goes wrong, which the engine does not say."""
    opened: list[re.Match[str]] = []
    for tag in TAG.finditer(text):
        if tag["kind"] == "/":
            if not opened or opened[-1]["name"] != tag["name"]:
                return tag.start()
            opened.pop()
        elif tag["kind"] and tag["kind"] != "!" and tag["name"]:
            opened.append(tag)
        elif tag["name"] != "else":
            try:
                compile_template(tag[0])
            except (ValueError, IndexError):
                return tag.start()
    return opened[-1].start() if opened else max(TAG.sub(lambda tag: " " * len(tag[0]), text).find("{{"), 0)
