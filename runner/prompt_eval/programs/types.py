"""Which code a suite names, what the run knows of the change, and what comes back from a call."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from prompt_eval.files.trees.git import History
from prompt_eval.files.trees.tree import Tree, matches

NODE_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
RELATIVE_PATH = re.compile(r"[\w.-]+/[\w./-]*")


@dataclass(frozen=True)
class Code:
    """A function or a command. Paths are from the repository's root."""

    kind: Literal["builder", "app"]
    folder: str  # the config's, in which it runs
    file: str  # empty for a command that names no file of the repository
    function: str
    command: tuple[str, ...]
    setup: str
    watch: tuple[str, ...]  # empty: every file
    timeout: float
    # Those that the suite's model or judge signs in to. It says nothing of which code this is.
    our_clouds: frozenset[str] = field(repr=False)

    @property
    def name(self) -> str:
        return " ".join(self.command) or f"{self.file}:{self.function}"

    @property
    def paths(self) -> list[str]:
        """Its file, and the words of its commands that look like a path, as in `go run ./evals`."""
        words = (each for each in (*self.command, *self.setup.split()) if RELATIVE_PATH.fullmatch(each))
        paths = (posixpath.normpath(posixpath.join(self.folder, each)) for each in words)
        return [each for each in (self.file, *paths) if each and not each.startswith("..")]

    def watches(self, path: str) -> bool:
        is_named = any(matches(path, each) or path.startswith(f"{each}/") for each in self.watch)
        return is_named or not self.watch or path == self.file


@dataclass(frozen=True)
class Host:
    """What is the same for both sides."""

    candidate: Tree | None = None  # lends the base an adapter that it does not have yet
    history: History | None = field(default=None, compare=False)
    refusal: str = ""  # why no code may run
    advice: str = "Install it, or add a `setup` to the suite."  # for something that is missing

    @cached_property
    def changed(self) -> list[str]:
        return self.history.changed_under(".") if self.history else []


class Result(NamedTuple):
    value: Any = None
    crash: str = ""  # the exception, or how else it ended without a value
    has_hung: bool = False
