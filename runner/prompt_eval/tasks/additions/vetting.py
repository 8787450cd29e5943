"""Loads new rows as their suite would, and tells which of them it has already."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from prompt_eval.cases.types import Case
from prompt_eval.documents.place import Place
from prompt_eval.documents.read import Document
from prompt_eval.documents.references import PREFIX
from prompt_eval.errors import BadInput, BrokenPrompt, Problem, ProblemList
from prompt_eval.phrases import quote, some
from prompt_eval.suites.contract import Contract
from prompt_eval.suites.golden import cases_of_rows, sound_cases
from prompt_eval.suites.project import Suite
from prompt_eval.tasks.additions.entries import COMMAND_LINE
from prompt_eval.values import digest, normal


def sort_out(
    suite: Suite, contract: Contract, rows: Sequence[Document], path: str
) -> tuple[list[tuple[Case, Any]], list[str]]:
    """The new cases with their rows, and why the others are duplicates."""
    uses, problems = contract.prompt.uses, ProblemList()
    existing = sound_cases(suite, suite.tree, uses, contract.prompt.cases, None, problems)
    problems.raise_any()
    by_id, by_request = {case.id: case for case in existing}, dict[str, Case]()
    for case in existing:
        with suppress(BrokenPrompt):
            by_request.setdefault(_request(case, contract), case)
    added, duplicates = [], []
    for row, place in rows:
        with problems.collect():
            for text in _references(row):
                raise BadInput(place, f"{quote(text)} would be read as the name of a file. Change its start.")
            case = _new_case(suite, contract, Document(row, place), path)
            try:
                asked = _request(case, contract)
            except BrokenPrompt as problem:
                why = _lacking_flags(case, contract) if place == COMMAND_LINE else ""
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


def _lacking_flags(case: Case, contract: Contract) -> str:
    lacking = sorted(contract.prompt.uses - {*case.values, *contract.shared_values})
    return f"\nThe case lacks {some(f'--var {name}=...' for name in lacking)}." if lacking else ""


def _new_case(suite: Suite, contract: Contract, row: Document, path: str) -> Case:
    # A path in a check starts from the file that the case will stand in.
    try:
        [case] = loaded(suite, contract, [Document(row.value, Place(path))])
    except Problem as problem:
        raise Problem(str(problem).replace(f"{path}: ", f"{row.place}: ")) from None
    return replace(case, place=row.place)


def loaded(suite: Suite, contract: Contract, rows: Sequence[Document]) -> list[Case]:
    problems = ProblemList()
    cases = cases_of_rows(suite, suite.tree, contract.prompt.uses, rows, None, problems)
    problems.raise_any()
    return cases


def _request(case: Case, contract: Contract) -> str:
    """Equal for cases that ask the model the same, however they are written."""
    said = [*(message.content for message in contract.messages(case)), *case.followups]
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
