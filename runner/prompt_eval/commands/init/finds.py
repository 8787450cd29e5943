"""A prompt that `init` has found, and could write a suite for."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from prompt_eval.commands.init.code.definitions import Definition
from prompt_eval.commands.init.cues import Likeness, words_of
from prompt_eval.core.errors import Problem
from prompt_eval.files.trees.recording import RecordingTree
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.prompts.load import load_prompt
from prompt_eval.suites.prompts.types import Prompt, Syntax
from prompt_eval.suites.versions import versions

# The words of a path that do not tell one prompt from another, and those that do not tell golden sets apart.
FILLER = (
    r"v\d*|\d+|prompts?|prompty|system|user|templates?|src|lib|utils?|index|init"
    r"|get|build|make|create|construct|generate|to|promptfoo(config)?|github"
)
ANY_FILLER = FILLER + "|evals?|golden|tests?|cases?|data(sets?)?|regressions?|sets?"


@dataclass(eq=False)
class Find:
    references: tuple[str, ...]  # one file or pattern, or a system and a user file
    syntax: Syntax | None
    prompt: Prompt | None  # None if it does not load
    reads: set[str]  # its own files, and those that it includes
    cases: list[str] = field(default_factory=list)
    model: str | None = None  # as another tool's config has it
    model_in_code: str | None = None  # a guess, from the code that uses it
    params: dict[str, Any] = field(default_factory=dict)
    kind: Literal["prompt", "builder", "app"] = "prompt"
    definition: Definition | None = None  # if it is in source code
    text: str = ""
    likeness: Likeness = Likeness.SURE
    part_of: str = ""  # the reference of a prompt that includes it, or a builder that joins it with others
    why: list[str] = field(default_factory=list)  # the reasons for its rank

    @property
    def reference(self) -> str:
        return self.references[-1]

    @property
    def is_proposed(self) -> bool:
        return self.has_cases or (self.likeness is Likeness.SURE and not self.part_of)

    @property
    def left_to_do(self) -> str:
        """What a person must write into its adapter."""
        return self.definition.left_to_do if self.definition and self.kind != "prompt" else ""

    @property
    def needs(self) -> set[str]:
        """The variables that a case must give."""
        if self.definition and self.kind != "prompt":
            return set(self.definition.variables)
        return set(self.prompt.uses) - set(self.prompt.defaults) if self.prompt else set()

    @property
    def has_cases(self) -> bool:
        return bool(self.cases or (self.prompt and self.prompt.cases and self.prompt.cases.value))

    @property
    def name(self) -> str:
        return "-".join(telling_words(self.reference, FILLER)[-4:]) or "prompt"


def find_of(tree: Tree, references: Sequence[str], syntaxes: Sequence[Syntax | None]) -> Find:
    """With the first syntax in which it loads. A prompt that loads in none is still a find."""
    recording = RecordingTree(tree)
    for syntax in syntaxes:
        try:
            highest = [(versions(tree, each) or [each])[-1] for each in references]
            prompt = load_prompt(highest, recording, syntax)
        except Problem:
            continue
        return Find(tuple(references), syntax, prompt, set(recording.files))
    return Find(tuple(references), syntaxes[0], None, set())


def telling_words(reference: str, filler: str = ANY_FILLER) -> list[str]:
    """The words of the key, the file's name or the nearest folder: the first of these that has any."""
    path, _, key = reference.partition("#")
    for part in (key, *reversed(posixpath.splitext(path)[0].split("/"))):
        if words := [word for word in words_of(part) if not re.fullmatch(filler, word)]:
            return words
    return []
