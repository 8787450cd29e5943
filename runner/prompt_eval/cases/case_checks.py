"""Collects the checks of a case: its own, its turns' and its suite's."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from typing import Any

from prompt_eval.cases.shorthands import SHORTHANDS
from prompt_eval.checks.arguments import listed
from prompt_eval.checks.build import NAMES, build_checks
from prompt_eval.checks.table import KINDS
from prompt_eval.checks.types import Check, Source
from prompt_eval.documents.read import Document
from prompt_eval.errors import BadInput
from prompt_eval.phrases import nearest

OWN_KEYS = {
    "id",
    "category",
    "vars",
    "critical",
    "bug_reference",
    "turns",
    "tool_results",
    "checks",
    *SHORTHANDS,
}
# A check's name may be a key of the case itself, except for names that data often has.
CHECK_KEYS = NAMES - {"number", "python", "fields", "json"}
PLAIN_KEYS = {"input", "context", "source", "description", "name", "tags", "note", "notes", "metadata"}
MISSPELT_LIKENESS = 0.8


class CaseChecks:
    def __init__(
        self, suite_checks: Sequence[Document], rubric: Document | None, prompt_uses: Set[str]
    ) -> None:
        self._suite_checks = suite_checks
        self._rubric = rubric
        self._prompt_uses = prompt_uses
        self._shared: dict[object, list[Check]] = {}

    def is_variable(self, key: str) -> bool:
        # A prompt never sees the expected answer.
        return key not in SHORTHANDS and (
            key in self._prompt_uses or not (key in OWN_KEYS or key in CHECK_KEYS)
        )

    def of_suite(self, row: Mapping[str, Any], source: Source) -> Iterator[Check]:
        shared = (
            self._suite_checks
            if row.get("rubric") or not self._rubric
            else [*self._suite_checks, self._rubric]
        )
        for index, (written, place) in enumerate(shared):
            yield from self._shared.get(index) or self._once(
                index, written, source._replace(place=place), None
            )

    def of_row(self, row: Mapping[str, Any], source: Source, turn: int | None = None) -> Iterator[Check]:
        for key, value in row.items():
            if key in PLAIN_KEYS or (key in self._prompt_uses and key not in OWN_KEYS):
                continue
            here = source._replace(place=source.place.at(key))
            if key == "checks":
                for index, written in enumerate(listed(value or [])):
                    yield from self._build(written, here._replace(place=here.place.at(index)), turn)
            elif key in SHORTHANDS or key in CHECK_KEYS:
                for written in _written_checks(key, value, here):
                    yield from self._build(written, here, turn)
            elif key not in OWN_KEYS and (meant := _misspelling_of(key)):
                advice = f"Did you mean `{meant}`? A variable that the prompt does not use goes under `vars`."
                raise BadInput(here.place, f"nothing reads the key `{key}`. {advice}")

    def _build(self, written: Any, source: Source, turn: int | None) -> list[Check]:
        if isinstance(written, str):
            return self._once((written, turn), written, source, turn)
        return build_checks(written, source, turn)

    def _once(self, key: object, written: Any, source: Source, turn: int | None) -> list[Check]:
        """Builds a check that many cases have in common only once."""
        if key in self._shared:
            return self._shared[key]
        checks = build_checks(written, source, turn)
        if not any(KINDS[check.name].reads_case for check in checks):
            self._shared[key] = checks
        return checks


def _written_checks(key: str, value: Any, source: Source) -> list[Any]:
    # Golden sets often carry every key in every case, empty where it does not apply.
    if value is None or (key != "expected" and value in ([], {})):
        return []
    try:
        return SHORTHANDS[key](value) if key in SHORTHANDS else [{key: value}]
    except ValueError as error:
        raise BadInput(source.place, str(error)) from None


@cache
def _misspelling_of(key: str) -> str | None:
    if key.lower().startswith(("expect", "must_", "should_")):
        return nearest(key, [*SHORTHANDS, *CHECK_KEYS], cutoff=0)
    return nearest(key, (OWN_KEYS | CHECK_KEYS | {"input"}) - {"id", "vars"}, MISSPELT_LIKENESS)
