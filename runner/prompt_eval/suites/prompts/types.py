"""A prompt, whatever format it was written in, and the two ways in which one cannot be used.

A broken prompt would fail in production too, so a pull request that breaks one gets `fail`. An unsupported
one may work well there: it only cannot be measured, which is `error`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from prompt_eval.core.errors import BadInput, BrokenPrompt, ManyProblems, Problem
from prompt_eval.core.messages import Message, OutputFormat, Tool
from prompt_eval.files.documents.read import Document
from prompt_eval.files.trees.tree import Tree

Syntax = Literal["jinja", "format", "replace", "dollar", "none"]
Values = Mapping[str, Any]
MATCHED_CHARACTERS = 30
PRINTED = "{{}}"
GIVE_IT = "Give the case that variable, or correct the name."


class PromptFile(NamedTuple):
    """What a format's reader is given."""

    tree: Tree
    path: str
    key: str = ""  # what follows `#` in the config: a key of a data file, or a constant's name
    syntax: Syntax | None = None  # None unless the config sets it
    first_line: int = 1  # where the template starts in the file
    branches: list[str] | None = None  # if given, its templates add theirs: see `Prompt.branches`

    def text(self, path: str = "") -> str:
        """Its text, or that of a file it includes, with every kind of line end as Python reads it."""
        return self.tree.text(path or self.path).replace("\r", "\n")

    def place(self, template: str, line: int) -> str:
        """Where a line of the template stands in the file. Quoting may have moved it, so its text decides."""
        wanted = "".join(template.split("\n")[line - 1 : line]).strip()[:MATCHED_CHARACTERS]
        lines = self.text().split("\n")
        likeliest = self.first_line + line - 1
        for start in (likeliest, self.first_line):
            for number, text in enumerate(lines[start - 1 :], start):
                if wanted in text:
                    return f"{self.path}:{number}"
        return f"{self.path}:{self.first_line}"

    def place_of(self, template: str, offset: int) -> str:
        return self.place(template, template.count("\n", 0, offset) + 1)


class Style(NamedTuple):
    """How a format tells the template's own text from the values in it."""

    mark: Callable[[str], str] = str  # applied to the template's text, before it is parsed
    wrap: Callable[[Any], Any] | None = None  # applied to each value that the template prints
    is_lenient: bool = False  # Jinja only: what is missing may be tested and looped over
    is_nunjucks: bool = False  # Jinja only: `for key, value in mapping` works


PLAIN = Style()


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
    # What the file sets in a way that we cannot follow, by the key of the config that can stand in for it:
    # `model`, `tools`, `output_schema` or `params.NAME`. It is a problem only if the config does not.
    unresolved: Mapping[str, Problem] = field(default_factory=dict)
    defaults: Values = field(default_factory=dict)
    cases: Document | None = None  # a golden set inside the file, as rows with our own keys
    is_whole: bool = False  # True if an `input` that it does not use is not sent either
    # The texts inside its `if` and `for` blocks, with `PRINTED` for each value. None for code, which has
    # branches that cannot be listed.
    branches: Sequence[str] | None = ()


def unsupported(place: object, what: str, advice: str) -> BadInput:
    return BadInput(place, f"{what} is not supported. {advice}")


def only_text(place: object, what: str) -> BadInput:
    return unsupported(
        place, what, "A prompt holds text, images and PDFs. Tool calls go in a case's `input`."
    )


@contextmanager
def as_broken() -> Iterator[None]:
    """Inside this, a file that is missing or does not parse is the prompt's fault."""
    try:
        yield
    except (BadInput, ManyProblems) as problem:
        place, _, message = str(problem).partition(": ")
        raise BrokenPrompt(place, message) from None
