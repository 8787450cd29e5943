"""The files that the Action leaves, and the ones that it must not believe."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_eval.action.commits import Commits


def is_committed(folder: Path | None, workspace: Path, commits: Commits) -> bool:
    """Whether the candidate supplies anything in a folder, or a link on the way to it."""
    if folder is None:
        return False
    for path in {Path(os.path.normpath(folder)), folder.resolve()}:
        if path.is_relative_to(workspace):
            inside = path.relative_to(workspace)
            for each in (inside, *inside.parents[:-1]):
                entry = commits.git.run("ls-tree", commits.candidate, "--", each.as_posix())
                if entry and (each == inside or entry.split()[1] != "tree"):
                    return True
    return False


@contextmanager
def handed_over(paths: Iterable[Path], workspace: Path) -> Iterator[None]:
    """Gives what is written at these paths to the workspace's owner.

    A container runs as root, and neither later steps nor the next checkout could change root's files.
    """
    owner = workspace.stat()
    # The highest folder that this run will create, if there is one.
    tops = {next((each for each in path.parents[::-1] if not each.exists()), path) for path in paths}
    try:
        yield
    finally:
        for top in tops if os.geteuid() == 0 and owner.st_uid != 0 else ():
            for each in (top, *(() if top.is_symlink() else top.rglob("*"))):
                with suppress(OSError):
                    os.lchown(each, owner.st_uid, owner.st_gid)


def prepare_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # whoever writes there says what that means
            folder.mkdir(parents=True, exist_ok=True)
