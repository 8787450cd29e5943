"""A prompt, whatever format it was written in."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from prompt_eval.conversation import Message, OutputFormat, Tool
from prompt_eval.documents.read import Document
from prompt_eval.trees.tree import Tree

Syntax = Literal["jinja", "format", "dollar", "none"]
Values = Mapping[str, Any]


class PromptFile(NamedTuple):
    """What a format's reader is given."""

    tree: Tree
    path: str
    key: str = ""  # what follows `#` in the config: a key of a data file, or a constant's name
    syntax: Syntax | None = None  # None unless the config sets it


class Template(NamedTuple):
    """Text with variables. `fill` raises BrokenPrompt."""

    fill: Callable[[Values], str]
    uses: Set[str]
    is_dynamic: bool = False  # which files it includes depends on the case


@dataclass(frozen=True)
class Prompt:
    render: Callable[[Values], tuple[Message, ...]]  # raises BrokenPrompt
    uses: Set[str]
    # False for plain text, which is the user's message unless one follows it.
    has_roles: bool = True
    is_dynamic: bool = False
    # What the file itself may set. The config and the flags override it.
    model: str | None = None  # provider:id
    params: Mapping[str, Any] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()
    output: OutputFormat | None = None
    defaults: Values = field(default_factory=dict)
    cases: Document | None = None  # a golden set inside the file, as rows with our own keys
