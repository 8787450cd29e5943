"""The files of a repository that are its own."""

import os
from collections.abc import Iterator
from pathlib import Path

from prompt_eval.trees.git import Git

OTHER_PEOPLES = {"node_modules", "site-packages", "vendor", "third_party", "venv", "dist", "__pycache__"}


def own_files(root: Path) -> list[str]:
    """What git does not ignore, less dependencies and hidden folders."""
    if (root / ".git").exists():
        paths = Git(root).names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    else:
        paths = list(_walk(root))
    is_own = {folder: all(map(_is_own, folder.split("/"))) for folder in {_folder(path) for path in paths}}
    return sorted({path for path in paths if is_own[_folder(path)]})


def _walk(root: Path) -> Iterator[str]:
    for top, folders, names in os.walk(root):
        folders[:] = filter(_is_own, folders)
        folder = Path(top).relative_to(root).as_posix()
        yield from (f"{folder}/{name}".removeprefix("./") for name in names)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _is_own(folder: str) -> bool:
    # GitHub Models prompts are often kept under .github.
    return folder == ".github" or not (folder.startswith(".") or folder in OTHER_PEOPLES)
