"""Tells inputs that would test the same thing."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from rapidfuzz.fuzz import ratio

from prompt_eval.core.values import as_text
from prompt_eval.suites.cases.types import Case
from prompt_eval.traffic.wording import WORD

ALIKE = 90  # of 100
# Comparing letters takes quadratic time, so longer texts are compared by their words.
LONG_CHARACTERS = 1000
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w.-]++|<[a-z]++_\d++>")  # or what redaction puts for one
NUMBER = re.compile(r"\d+")
TOKEN = re.compile(rf"{WORD.pattern}|[+*/=<>%]")
# By variable, the words of its value.
Gist = dict[str, str]


def inputs_of(case: Case) -> dict[str, Any]:
    """A loaded case as a row, to compare with others."""
    earlier = [{"role": each.role, "content": each.content} for each in case.history]
    return {"input": earlier or None, "vars": dict(case.values), "turns": list(case.followups)}


def gist_of(row: Mapping[str, Any], keeps_numbers: bool = False) -> Gist:
    values = {"input": row.get("input"), "turns": row.get("turns"), **(row.get("vars") or {})}
    texts = {name: _text(value) for name, value in values.items() if value not in (None, "", [])}
    return {name: _words(text, keeps_numbers) for name, text in texts.items()}


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, dict) and "role" in each for each in value):
        return "\n".join(as_text(each.get("content")) for each in value if each["role"] == "user")
    return as_text(value)


def _words(text: str, keeps_numbers: bool) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    text = ADDRESS.sub("address", text) if "@" in text or "<" in text else text
    words = " ".join(TOKEN.findall(text))
    # Where the numbers or the signs are all that is said, they count.
    if not any(map(str.isalpha, words)):
        return text.strip()
    return words if keeps_numbers else NUMBER.sub("0", words)


def are_alike(one: Gist, other: Gist) -> bool:
    return one.keys() == other.keys() and all(_are_alike(one[name], other[name]) for name in one)


def _are_alike(one: str, other: str) -> bool:
    if one == other:
        return True
    if max(len(one), len(other)) <= LONG_CHARACTERS:
        is_alike = bool(ratio(one, other, score_cutoff=ALIKE))
    else:
        own, others = set(one.split()), set(other.split())
        is_alike = len(own & others) * 100 >= ALIKE * len(own | others)
    return is_alike and set(NUMBER.findall(one)) - {"0"} == set(NUMBER.findall(other)) - {"0"}


def is_near_duplicate(
    row: Mapping[str, Any], others: Iterable[Mapping[str, Any]], keeps_numbers: bool = False
) -> bool:
    """Whether one of the others has nearly the same text in `input` and in each of `vars`.

    Letter case, punctuation and addresses make no difference. Nor do numbers, unless `keeps_numbers`:
    two orders are one kind of input, but day 30 and day 31 may be written to test a limit.
    """
    gist = gist_of(row, keeps_numbers)
    return any(are_alike(gist, gist_of(each, keeps_numbers)) for each in others)
