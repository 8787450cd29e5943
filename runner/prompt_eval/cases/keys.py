"""The keys that a case may have."""

from functools import cache

from prompt_eval.cases.shorthands import SHORTHANDS
from prompt_eval.checks.build import NAMES
from prompt_eval.documents.place import Place
from prompt_eval.documents.tables import column_key
from prompt_eval.errors import BadInput
from prompt_eval.phrases import nearest, quote

OWN_KEYS = {
    *("id", "category", "vars", "critical", "bug_reference", "turns", "tool_results", "checks"),
    *SHORTHANDS,
}
# A check's name may be a key of the case itself, except for names that data often has.
CHECK_KEYS = NAMES - {"number", "python", "fields", "json"}
# These are for people. A judge that saw a note about the bug would be told what to think.
NOTE_KEYS = {"description", "note", "notes"}
PLAIN_KEYS = {"input", "context", "source", "name", "tags", "metadata", *NOTE_KEYS}
OTHER_NAMES = dict.fromkeys(
    ("expected_output", "expected_answer", "expected_response", "expected_result"), "expected"
) | dict.fromkeys(("asserts", "assertions"), "checks")
MISSPELT_LIKENESS = 0.8


def refuse_if_misspelt(key: str, place: Place, home_of_variables: str = "under `vars`") -> None:
    if key not in PLAIN_KEYS and (meant := _misspelling_of(column_key(key))):
        advice = f"A variable that the prompt does not use goes {home_of_variables}."
        raise BadInput(place, f"nothing reads the key {quote(key)}. Did you mean `{meant}`? {advice}")


@cache
def _misspelling_of(key: str) -> str | None:
    if key in OTHER_NAMES:
        return OTHER_NAMES[key]
    if key.startswith(("expect", "must_", "should_")):
        return nearest(key, [*SHORTHANDS, *CHECK_KEYS], cutoff=0)
    # Common names of data, such as `answer`, are too like some of ours.
    known = (OWN_KEYS | CHECK_KEYS | {"input"}) - {"id", "vars", "answered", "not_answered"}
    return nearest(key, known, MISSPELT_LIKENESS)
