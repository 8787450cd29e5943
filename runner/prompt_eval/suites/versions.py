"""Orders the files that match a pattern of versions, so that v2.10 comes after v2.9."""

import re
from typing import Any

from prompt_eval.errors import BadInput
from prompt_eval.phrases import some
from prompt_eval.trees.tree import WILDCARD, Tree

# An editor's or a merge's leftovers, and a prompt's companions.
NOT_PROMPTS = ("~", ".bak", ".orig", ".rej", ".swp", ".schema.json", ".tools.json")
VERSION = re.compile(r"\d+(?:[._-]\d+)*")
PRERELEASE = re.compile(r"[._-]?(?:alpha|beta|rc|draft|dev|pre)", re.IGNORECASE)


def versions(tree: Tree, reference: str) -> list[str]:
    """The matching files, lowest version first. Each keeps the reference's `#key`."""
    pattern, mark, key = reference.partition("#")
    paths = tree.glob(pattern)
    if wildcard := WILDCARD.search(pattern):
        paths = [path for path in paths if not path.endswith(NOT_PROMPTS)]
        # The version starts at the wildcard, or with the digits just before it, as in `v2.*.txt`.
        start = len(pattern[: wildcard.start()].rstrip("0123456789._-"))
        ranked = {
            path: _rank(path[start:]) for path in paths if VERSION.search(_without_extension(path[start:]))
        }
        if len(paths) > 1 and (not ranked or len({rank[0] for rank in ranked.values()}) > 1):
            raise BadInput(pattern, f"{some(paths)} are not versions of one prompt. Give each a suite.")
        paths = sorted(ranked, key=ranked.__getitem__) or paths
    return [path + mark + key for path in paths]


def is_pattern(reference: str) -> bool:
    return bool(WILDCARD.search(file_of(reference)))


def are_versions_of_one_prompt(one: str, other: str) -> bool:
    """Whether two names differ in their numbers, and otherwise at most in their extensions."""
    one, other = _without_extension(one), _without_extension(other)
    return one != other and VERSION.split(one) == VERSION.split(other)


def file_of(reference: str) -> str:
    return reference.partition("#")[0]


def _without_extension(path: str) -> str:
    return re.sub(r"\.[A-Za-z]\w*$", "", path)


def _rank(tail: str) -> tuple[Any, ...]:
    name, version, suffix = re.split(f"({VERSION.pattern})", _without_extension(tail), maxsplit=1)
    in_order = [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", suffix)]
    return (
        name,
        [int(part) for part in re.findall(r"\d+", version)],
        not PRERELEASE.match(suffix),
        in_order,
        tail,
    )
