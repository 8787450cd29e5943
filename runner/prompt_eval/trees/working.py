"""The files on disk, committed or not."""

from pathlib import Path

from prompt_eval.errors import BadInput
from prompt_eval.trees.tree import OUTSIDE, Tree, refuse_if_large


class WorkingTree(Tree):
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def _load(self, path: str) -> bytes | None:
        try:
            file = self._resolve(path)
            if not file.is_file():
                return None
            refuse_if_large(path, file.stat().st_size)
            return file.read_bytes()
        except (OSError, RuntimeError) as error:  # a loop of links is a RuntimeError
            raise BadInput(path, f"the file cannot be read: {error}") from None

    def _list(self, folder: str, recursive: bool) -> list[str]:
        try:
            top = self._resolve(folder)
            entries = top.glob("**/*" if recursive else "*")
            return [entry.relative_to(top).as_posix() for entry in entries if entry.is_file()]
        except (OSError, RuntimeError) as error:
            raise BadInput(folder, f"the folder cannot be read: {error}") from None

    def _resolve(self, path: str) -> Path:
        file = (self.root / path).resolve()
        # A checkout keeps its token under .git.
        if not file.is_relative_to(self.root) or ".git" in file.relative_to(self.root).parts:
            raise BadInput(path, OUTSIDE)
        return file
