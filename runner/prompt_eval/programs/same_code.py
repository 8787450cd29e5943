"""Tells the repository's own code from a dependency, where a side has loaded it from outside its checkout."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from prompt_eval.programs.checkout import Checkout


class SameCode:
    def __init__(self, checkout: Checkout, changed: Sequence[str]) -> None:
        self._checkout = checkout
        self._has_changes = bool(changed)
        # Where each changed file would be if it were installed, by the name of its package.
        self._if_installed: dict[str, list[str]] = defaultdict(list)
        for parts in (path.split("/") for path in changed):
            for depth, name in enumerate(parts):
                if not checkout.root.joinpath(*parts[:depth], "__init__.py").exists():
                    self._if_installed[name].append("/".join(parts[depth:]))

    def is_shared(self, file: str) -> bool:
        """Whether it is the workspace's own file, or part of an installed copy of a changed package."""
        folder, packages, inside = file.rpartition("/site-packages/")
        if packages:
            changed = self._if_installed.get(inside.partition("/")[0], ())
            return any(Path(folder + packages + each).exists() for each in changed)
        inside = file.removeprefix(f"{self._checkout.workspace}/")
        is_dependency = inside.startswith(("/", ".")) or "node_modules/" in inside
        return self._has_changes and not is_dependency and (self._checkout.root / inside).is_file()
