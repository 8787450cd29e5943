"""Tries out a file's new content, and puts it in place."""

import codecs
import os
import posixpath
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from prompt_eval.core.errors import BadInput
from prompt_eval.files.documents.read import extension, read_document
from prompt_eval.files.trees.tree import Tree
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.cases.rows import OWN, SPREADSHEET, dialect_of


class EditedTree(WorkingTree):
    """The working tree as it would be with one file replaced."""

    def __init__(self, root: Path, path: str, content: bytes) -> None:
        super().__init__(root)
        self._path, self._content = path, content

    def _load(self, path: str) -> bytes | None:
        return self._content if path == self._path else super()._load(path)

    def _list(self, folder: str, recursive: bool) -> list[str]:
        own = posixpath.relpath(self._path, folder or ".")
        is_listed = not own.startswith("../") and (recursive or "/" not in own)
        return list({*super()._list(folder, recursive), *([own] if is_listed else [])})


@contextmanager
def replacing(file: Path) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that replaces the file's content in one step.

    As with git, the unfinished file is also a lock, so that two commands at once lose no case.
    """
    file = file.resolve()  # a link stays a link
    lock = file.with_name(f".{file.name}.lock")

    def write(content: bytes) -> None:
        with lock.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, lock)
        lock.replace(file)
        cleanup.pop_all()  # from here on the name may be another command's lock

    try:
        with ExitStack() as cleanup:
            file.parent.mkdir(parents=True, exist_ok=True)
            lock.touch(exist_ok=False)
            cleanup.callback(lock.unlink, missing_ok=True)
            yield write
    except FileExistsError:
        raise BadInput(lock, "another command is writing. If none is, delete this file.") from None
    except OSError as error:
        raise BadInput(file, f"the file cannot be written: {error.strerror}. It is unchanged.") from None


def why_read_only(tree: Tree, path: str) -> str:
    """Empty for a golden file that we may edit."""
    if extension(path) == ".xlsx":
        return "a workbook cannot be edited without harm to its layout"
    dialect = dialect_of(read_document(tree, path))
    is_ours = dialect in (OWN, SPREADSHEET)
    return "" if is_ours else f"this file is in the format of {dialect.name}, which reads it too"


def encoded_like(content: bytes, text: str) -> bytes:
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return mark + text.encode(errors="replace")  # what that changes is caught when it is read back


def filled(row: dict[str, Any]) -> dict[str, Any]:
    """A new column gives the old rows an empty cell."""
    return {key: value for key, value in row.items() if value != ""}
