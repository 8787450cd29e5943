"""Loads new rows as their suite would, and tells which of them it has already."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from prompt_eval.commands.add_case.entries import COMMAND_LINE
from prompt_eval.core.errors import BadInput, BrokenPrompt, Problem, ProblemList
from prompt_eval.core.text import quote, some
from prompt_eval.core.values import digest, normal
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.golden import cases_of_rows, sound_cases
from prompt_eval.suites.project import Suite
from prompt_eval.suites.prompt_spec import PromptSpec


def sort_out(
    suite: Suite, spec: PromptSpec, rows: Sequence[Document], path: str
) -> tuple[list[tuple[Case, Any]], list[str]]:
    """The new cases with their rows, and why the others are duplicates."""
    uses, problems = spec.prompt.uses, ProblemList()
    existing = sound_cases(suite, uses, spec.prompt.cases, problems)
    problems.raise_any()
    by_id, by_request = {case.id: case for case in existing}, dict[str, Case]()
    for case in existing:
        with suppress(BrokenPrompt):
            by_request.setdefault(_request(case, spec), case)
    added, duplicates = [], []
    for row, place in rows:
        with problems.collect():
            for text in _references(row):
                raise BadInput(place, f"{quote(text)} would be read as the name of a file. Change its start.")
            case = _new_case(suite, spec, Document(row, place), path)
            try:
                asked = _request(case, spec)
            except BrokenPrompt as problem:
                why = _lacking_flags(case, spec) if place == COMMAND_LINE else ""
                raise BadInput(place, f"the prompt does not render with this case. {problem}{why}") from None
            if other := by_request.get(asked):
                duplicates.append(f"{place}: {quote(other.id)} ({other.place}) has the same input.")
                continue
            if case.id in by_id and place != COMMAND_LINE:  # every log counts from 1 again
                row = row | {"id": f"{case.id}-{asked[:8]}"}
                case = replace(case, id=row["id"])
            if other := by_id.get(case.id):
                raise BadInput(
                    place, f"the id {quote(case.id)} is taken by {other.place}. Give another `--id`."
                )
            by_id[case.id] = by_request[asked] = case
            added.append((case, row))
    problems.raise_any()
    return added, duplicates


def _lacking_flags(case: Case, spec: PromptSpec) -> str:
    lacking = sorted(spec.prompt.uses - {*case.values, *spec.shared_values, *spec.defaulted})
    return f"\nThe case lacks {some(f'--var {name}=...' for name in lacking)}." if lacking else ""


def _new_case(suite: Suite, spec: PromptSpec, row: Document, path: str) -> Case:
    # A path in a check starts from the file that the case will stand in.
    try:
        [case] = loaded(suite, spec, [Document(row.value, Place(path))])
    except Problem as problem:
        raise Problem(str(problem).replace(f"{path}: ", f"{row.place}: ")) from None
    return replace(case, place=row.place)


def loaded(suite: Suite, spec: PromptSpec, rows: Sequence[Document]) -> list[Case]:
    problems = ProblemList()
    cases = cases_of_rows(suite, spec.prompt.uses, rows, problems)
    problems.raise_any()
    return cases


def _request(case: Case, spec: PromptSpec) -> str:
    """Equal for cases that ask the model the same, however they are written."""
    said = [*(message.content for message in spec.messages(case)), *case.followups]
    return digest([normal(text.strip()) for text in said], case.tool_results)


def _references(row: dict[str, Any]) -> Iterator[str]:
    """What a user of the product typed must not pull one of the repository's files into a prompt."""
    variables = row["vars"].values() if isinstance(row.get("vars"), dict) else ()
    pending = [row.get("input"), row.get("context"), *variables]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, str) and value.startswith(PREFIX):
            yield value
