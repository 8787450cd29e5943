"""Recognises golden sets, and gives each to the prompt that it is most likely for."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from prompt_eval.commands.init.finds import Find, telling_words
from prompt_eval.core.errors import Problem
from prompt_eval.files.documents.read import Document, is_table
from prompt_eval.files.documents.tables import column_key
from prompt_eval.suites.cases.dialect import listed_rows
from prompt_eval.suites.cases.keys import CHECK_KEYS
from prompt_eval.suites.cases.shorthands import SHORTHANDS

SAMPLED_ROWS = 50
SIGNS_OF_CHECKS = {*SHORTHANDS, *CHECK_KEYS, "checks", "assert", "asserts", "assertions", "ideal"}
FOR_PROMPTS = re.compile("eval|golden|prompt", re.IGNORECASE)


class Golden(NamedTuple):
    path: str
    variables: set[str]  # in the form that `_plain` gives
    has_checks: bool


def as_golden(document: Document) -> Golden | None:
    """What the first rows of a data file hold, if it has rows."""
    keys: set[str] = set()
    with suppress(Problem):
        for row, _ in islice(listed_rows(document), SAMPLED_ROWS):
            if isinstance(row, dict):
                keys.update(row, row["vars"] if isinstance(row.get("vars"), dict) else ())
    names = {column_key(key).partition(":")[0] for key in keys}
    has_checks = any(each.partition(".")[0] in SIGNS_OF_CHECKS or "__expected" in each for each in names)
    variables = _plain("input" if name == "turns" else name.removeprefix("vars.") for name in names)
    return Golden(document.place.path, variables, has_checks) if keys else None


def pair(finds: Sequence[Find], sets: Iterable[Golden]) -> list[Golden]:
    """Adds to the finds' cases. Returns the golden sets that seem to be for no prompt, or for any."""
    left = []
    traits = [(each, set(telling_words(each.references[-1])), _plain(each.needs)) for each in finds]
    for golden in sorted(sets, key=lambda each: not each.has_checks):
        words = set(telling_words(golden.path))
        scored = [
            (score, each)
            for each, name, needs in traits
            # Among the many prompts of a program, one is bound to have the variables of any file.
            if (golden.has_checks or not (each.has_cases or (each.definition and not name & words)))
            and (score := _fit(golden, words, each.references[-1], name, needs))
        ]
        best = max((score for score, _ in scored), default=None)
        chosen = [each for score, each in scored if score == best]
        if len(chosen) == 1 or (best and best.shared_variables):
            for each in chosen:
                each.cases.append(golden.path)
        elif golden.has_checks and (
            FOR_PROMPTS.search(golden.path) or is_table(golden.path) or "/" not in golden.path
        ):
            left.append(golden)
    return left


class Fit(NamedTuple):
    """The greater is the likelier."""

    has_same_name: bool
    shared_words: int
    shared_variables: int
    shared_folders: int


def _fit(golden: Golden, words: set[str], reference: str, name: set[str], needs: set[str]) -> Fit | None:
    gives_all = needs <= golden.variables if needs else "input" in golden.variables
    is_named_for_it = bool(name) and name <= words
    if not (gives_all or (is_named_for_it and golden.has_checks)):
        return None
    folders = [posixpath.dirname(path.partition("#")[0]) for path in (golden.path, reference)]
    is_near = folders[0] in ("", folders[1]) or bool(FOR_PROMPTS.search(golden.path))
    own_variables = len(needs - {"input"}) if gives_all else 0
    # The fixtures of ordinary tests have `input` and `expected` too, and any data may have a `text`.
    signs = (is_named_for_it, is_near or is_table(golden.path), bool(own_variables), golden.has_checks)
    if sum(signs) < 2 or not (golden.has_checks or is_near or is_named_for_it):
        return None
    common = posixpath.commonpath(folders)
    return Fit(is_named_for_it and name == words, len(name & words), own_variables, len(common))


def _plain(names: Iterable[str]) -> set[str]:
    return {column_key(name).replace("_", "") for name in names}
