"""Finds the versions below the highest that a change edits. An application may still use any of them."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from prompt_eval.errors import Problem
from prompt_eval.phrases import quote
from prompt_eval.plan.loaded import Loaded
from prompt_eval.suites.contract import Version
from prompt_eval.suites.versions import are_versions_of_one_prompt, file_of, is_pattern, versions
from prompt_eval.trees.recording import file_differs
from prompt_eval.trees.tree import WILDCARD, Tree


class EditedVersion(NamedTuple):
    name: str
    old: Loaded
    new: Loaded


def edited_versions(old: Loaded, new: Loaded, notes: list[str]) -> Iterator[EditedVersion]:
    """`old` and `new` are the highest versions. What else happened to any version goes to `notes`."""
    # Counting from the end, as every suite has a user file, and some a system file before it.
    for position in range(-min(len(old.version), len(new.version)), 0):
        for original, reference in _with_originals(old, new, position):
            path, is_highest = file_of(reference), reference in new.version
            if original is None:
                if not is_highest:
                    notes.append(
                        f"{quote(path)} is new but not the highest version, so it was not evaluated."
                    )
            elif file_differs(file_of(original), old.suite.tree, new.suite.tree, path):
                notes.append(
                    f"{quote(path)} is a released version, edited in place, so it cannot be rolled back to."
                )
                if not is_highest:
                    yield EditedVersion(
                        _short_name(path, new.suite.prompts[position]),
                        Loaded(old.suite, _with(original, position, old.version)),
                        Loaded(new.suite, _with(reference, position, new.version)),
                    )


def _with_originals(old: Loaded, new: Loaded, position: int) -> Iterator[tuple[str | None, str]]:
    """The change's versions, each after its copy on the base if there is one."""
    old_pattern, pattern = old.suite.prompts[position], new.suite.prompts[position]
    found = {file_of(each): each for each in versions(new.suite.tree, pattern)} if is_pattern(pattern) else {}
    moved = {}
    if old_pattern != pattern:
        moved = {_number(each, old_pattern): each for each in versions(old.suite.tree, old_pattern)}
        # Pinning the suite to one version must not hide an edit of another that it covered until now.
        for each in _versions_if_any(new.suite.tree, old_pattern):
            if are_versions_of_one_prompt(file_of(each), file_of(new.version[position])):
                found.setdefault(file_of(each), each)
    for path, reference in found.items():
        is_on_base = old.suite.tree.find(path) is not None
        yield reference if is_on_base else moved.get(_number(reference, pattern)), reference


def _versions_if_any(tree: Tree, pattern: str) -> list[str]:
    with suppress(Problem):
        return versions(tree, pattern)
    return []


def _fixed_part(pattern: str) -> str:
    return WILDCARD.split(pattern)[0]


def _number(reference: str, pattern: str) -> str:
    """The part of a version's name that stays when all versions are moved or renamed."""
    return posixpath.splitext(file_of(reference).removeprefix(_fixed_part(pattern)))[0]


def _short_name(path: str, pattern: str) -> str:
    return path.removeprefix(posixpath.dirname(_fixed_part(pattern)) + "/")


def _with(reference: str, position: int, version: Version) -> Version:
    files = list(version)
    files[position] = reference
    return tuple(files)
