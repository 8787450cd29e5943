"""The repository as it will be, so that a dry run says just what a real one does."""

from pathlib import Path

from prompt_eval.core.errors import BadInput
from prompt_eval.files.trees.working import WorkingTree


class PendingTree(WorkingTree):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.pending: dict[str, str] = {}

    def _load(self, path: str) -> bytes | None:
        return self.pending[path].encode() if path in self.pending else super()._load(path)

    def has(self, path: str) -> bool:
        return path in self.pending or (self.root / path).exists() or (self.root / path).is_symlink()

    def add(self, path: str, text: str) -> None:
        if not (self.root / path).resolve().is_relative_to(self.root):
            raise BadInput(
                path, "a link on this path leads outside the repository, so nothing is written there."
            )
        self.pending[path] = text

    def write(self, path: str) -> None:
        file = (self.root / path).resolve()
        partial = file.with_name(f".{file.name}.partial")  # a full disk must not cost the config
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(self.pending[path], "utf-8", newline="")
            partial.replace(file)
        except OSError as error:
            raise BadInput(
                path, f"it cannot be written: {error.strerror}. Mend that, and run again."
            ) from None
