"""The files of one commit, read without checking it out."""

import os
import weakref
from typing import IO, cast

from prompt_eval.errors import BadInput
from prompt_eval.trees.git import Git, GitFailed
from prompt_eval.trees.tree import OUTSIDE, Tree, refuse_if_large


class Revision(Tree):
    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        # One process answers every question: starting git for each file would cost more than the rest.
        process = git.start("cat-file", "--batch", "--follow-symlinks")
        self._questions = cast(IO[bytes], process.stdin)
        self._answers = cast(IO[bytes], process.stdout)
        weakref.finalize(self, process.communicate)
        if self._object("")[0] != "tree":
            raise GitFailed(f"git cannot read commit {commit}. Fetch it and try again.")

    def _load(self, path: str) -> bytes | None:
        kind, _, content = self._object(path)
        return content if kind == "blob" else None

    def _list(self, folder: str, recursive: bool) -> list[str]:
        kind, name, _ = self._object(folder)
        if kind != "tree":
            return []
        entries = self._git.names("ls-tree", "-z", *(["-r"] if recursive else []), name)
        return [entry.split("\t", 1)[1] for entry in entries if entry.split(" ", 2)[1] == "blob"]

    def _object(self, path: str) -> tuple[str, str, bytes]:
        """The kind, id and content of whatever is at a path."""
        self._questions.write(os.fsencode(f"{self._commit}:{path}\n"))
        self._questions.flush()
        header = os.fsdecode(self._answers.readline()).split()
        if not header:
            raise GitFailed(f"git stopped while reading `{path}`. Check the clone with `git fsck`.")
        if not header[-1].isdecimal():  # `missing`, or `submodule`
            return "missing", "", b""
        size = int(header[-1])
        # The answer is always read to its end, or the next one would start in the middle of it.
        content = self._answers.read(size + 1)[:-1]
        refuse_if_large(path, size)
        if header[0] == "symlink":
            raise BadInput(path, OUTSIDE)
        return header[-2], header[0], content
