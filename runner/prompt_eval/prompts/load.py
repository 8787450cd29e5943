"""Picks the reader for a prompt file. A new format is a module and a row here."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prompt_eval.conversation import Message
from prompt_eval.prompts.text import read_text
from prompt_eval.prompts.types import Prompt, PromptFile, Syntax, Values
from prompt_eval.trees.tree import Tree

# By how the name ends; the first match counts, and any other file is text.
READERS: dict[str, Callable[[PromptFile], Prompt]] = {}


def load_prompt(references: Sequence[str], tree: Tree, syntax: Syntax | None) -> Prompt:
    """One file's prompt, or that of a system file and a user file. A reference may end in `#key`."""
    prompts = [_load_one(reference, tree, syntax) for reference in references]
    return prompts[0] if len(prompts) == 1 else _join(*prompts)


def _load_one(reference: str, tree: Tree, syntax: Syntax | None) -> Prompt:
    path, _, key = reference.partition("#")
    reader = next((read for ending, read in READERS.items() if path.lower().endswith(ending)), read_text)
    return reader(PromptFile(tree, path, key, syntax))


def as_system(prompt: Prompt, messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The prompt's messages when a user's message follows them."""
    return messages if prompt.has_roles else (Message("system", messages[0].content),)


def _join(system: Prompt, user: Prompt) -> Prompt:
    def render(values: Values) -> tuple[Message, ...]:
        return as_system(system, system.render(values)) + user.render(values)

    is_dynamic = system.is_dynamic or user.is_dynamic
    return replace(user, render=render, uses=system.uses | user.uses, has_roles=True, is_dynamic=is_dynamic)
