"""The keys that a case may have."""

from functools import cache

from prompt_eval.cases.shorthands import OTHER_NAMES, SHORTHANDS
from prompt_eval.checks.build import NAMES
from prompt_eval.documents.place import Place
from prompt_eval.documents.tables import column_key
from prompt_eval.errors import BadInput
from prompt_eval.phrases import nearest, quote

OWN_KEYS = {
    *("id", "category", "vars", "critical", "bug_reference", "turns", "tool_results", "checks"),
    *SHORTHANDS,
}
# These are checks unless the prompt uses them. Names that data often has are left out.
CHECK_KEYS = (NAMES - {"number", "python", "fields", "json"}) | OTHER_NAMES.keys()
# These are for people. A judge that saw a note about the bug would be told what to think.
NOTE_KEYS = {"description", "note", "notes"}
PLAIN_KEYS = {"input", "context", "source", "reference", "name", "tags", "metadata", *NOTE_KEYS}
# These may mean our key, or something else, so the user is asked.
NEAR_NAMES = {
    **dict.fromkeys(("asserts", "assertions"), "checks"),
    **dict.fromkeys(("criteria", "evaluation_criteria"), "rubric"),
    **dict.fromkeys(("inputs", "variables"), "vars"),
}
MISSPELT_LIKENESS = 0.8


def refuse_if_misspelt(key: str, place: Place, home_of_variables: str = "under `vars`") -> None:
    if key not in PLAIN_KEYS and (hint := _hint_for(column_key(key))):
        advice = f"A variable that the prompt does not use goes {home_of_variables}."
        raise BadInput(place, f"nothing reads the key {quote(key)}. {hint} {advice}")


@cache
def _hint_for(key: str) -> str | None:
    if meant := NEAR_NAMES.get(key) or _misspelling_of(key):
        return f"Did you mean `{meant}`?"
    if key in ("ignore_case", "tolerance", "unordered", "no_extra", "min_score"):
        return "It is an option of a check: put it beside one, under `checks`."
    if key.startswith("expected_"):
        field = quote(key.removeprefix("expected_"))
        return f"Name it `expected` if it is the whole answer, or put {field} under `expected_fields`."
    if key.startswith(("expect", "must_", "should_")):
        return "It looks like a check: use `expected`, `must_include`, `expected_behavior` or `checks`."
    return None


def _misspelling_of(key: str) -> str | None:
    # Common names of data, such as `answer`, are too like some of ours.
    known = (OWN_KEYS | CHECK_KEYS | {"input"}) - {"id", "vars", "answered", "not_answered"}
    is_demand = key.startswith(("expect", "must", "should"))
    meant = nearest(key, sorted(known if is_demand else known - OTHER_NAMES.keys()), MISSPELT_LIKENESS)
    # A shared `expected_` alone makes `expected_tone` much like `expected_tool`.
    if meant and key.startswith("expected_") and meant.startswith("expected_"):
        meant = meant if nearest(key.partition("_")[2], [meant.partition("_")[2]]) else None
    return meant and OTHER_NAMES.get(meant, meant)
