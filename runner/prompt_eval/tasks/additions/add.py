"""Adds cases to a suite's file, once the suite is known to load with them."""

import codecs
from collections.abc import Sequence, Set
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from prompt_eval.cases.rows import OWN, SPREADSHEET, dialect_of, read_rows
from prompt_eval.cases.types import Case
from prompt_eval.documents.read import Document, extension, is_table, read_document
from prompt_eval.errors import BadInput, ManyProblems, Problem
from prompt_eval.suites.contract import Contract, highest_version, load_contract
from prompt_eval.suites.project import Side, Suite
from prompt_eval.tasks.additions.draft import Draft, replacing
from prompt_eval.tasks.additions.into_json import Rows, into_json, into_jsonl
from prompt_eval.tasks.additions.into_table import into_table
from prompt_eval.tasks.additions.into_yaml import into_yaml
from prompt_eval.tasks.additions.target import choose_suite, regression_file
from prompt_eval.tasks.additions.vetting import loaded, sort_out

WRITERS = {".json": into_json, ".jsonl": into_jsonl, ".yaml": into_yaml, ".yml": into_yaml}
ELSEWHERE = "List a file such as `regression_cases.yml` under the suite's `cases`, and it will be used."


class Request(NamedTuple):
    rows: Sequence[Document]  # each with the place that it came from
    suite: str | None = None
    path: str | None = None
    skips_duplicates: bool = False
    is_dry_run: bool = False


class Outcome(NamedTuple):
    suite: str
    path: str
    added: list[tuple[Case, dict[str, Any]]]
    duplicates: list[str]


def add_cases(side: Side, root: Path, request: Request) -> Outcome:
    # A file that is yet to be made can already belong to a suite, by a pattern or by the layout.
    with_file = replace(side, tree=Draft(root, request.path, b"")) if request.path else side
    suite = replace(choose_suite(with_file, request.suite, request.path), tree=side.tree)
    path = request.path or regression_file(suite)
    side.tree.find(path)  # refuses a path that leads outside, before anything is created there
    with nullcontext(lambda content: None) if request.is_dry_run else replacing(root / path) as write:
        old = side.tree.find(path) or b""
        contract = load_contract(suite, highest_version(suite), suite.tree)
        uses = contract.prompt.uses
        if not old.removeprefix(codecs.BOM_UTF8).strip() and extension(path) == ".json":
            old = b"[]\n"
        before = Draft(root, path, old)
        _require_writable(before, path)
        added, duplicates = sort_out(replace(suite, tree=before), contract, request.rows, path)
        if duplicates and not request.skips_duplicates:
            raise ManyProblems(
                [f"{each} Edit that case, or pass `--skip-duplicates`." for each in duplicates]
            )
        if added:
            new = _appended(old, [row for _, row in added], path, uses)
            _verify(suite, contract, before, Draft(root, path, new), path, [case for case, _ in added])
            write(new)
    return Outcome(suite.name, path, added, duplicates)


def _require_writable(tree: Draft, path: str) -> None:
    if extension(path) == ".xlsx":
        raise BadInput(path, f"a workbook cannot be added to without harm to its layout. {ELSEWHERE}")
    dialect = dialect_of(read_document(tree, path))
    if dialect not in (OWN, SPREADSHEET):
        raise BadInput(path, f"this file is in the format of {dialect.name}, which reads it too. {ELSEWHERE}")


def _appended(content: bytes, rows: Rows, path: str, uses: Set[str]) -> bytes:
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    text = content.decode("utf-8-sig")
    new = into_table(text, rows, path, uses) if is_table(path) else WRITERS[extension(path)](text, rows)
    return mark + new.encode(errors="replace")  # what that changes is caught when it is read back


def _verify(
    suite: Suite, contract: Contract, before: Draft, after: Draft, path: str, added: list[Case]
) -> None:
    """Reads the new text back: the old rows must be as they were, and the new ones as they were meant."""
    uses = contract.prompt.uses
    old = [row for row, _ in read_rows(before, path, uses)]
    with suppress(Problem):
        rows = list(read_rows(after, path, uses))
        cases = loaded(replace(suite, tree=after), contract, rows[len(old) :])
        meant, found = ([_meaning(case, contract) for case in each] for each in (added, cases))
        if meant == found and [_filled(row) for row in old] == [_filled(row) for row, _ in rows[: len(old)]]:
            return
    raise BadInput(path, f"the case cannot be added to this file without changing its meaning. {ELSEWHERE}")


def _meaning(case: Case, contract: Contract) -> object:
    checks = sorted(check.label for check in case.checks)
    return (
        [message.content.replace("\r\n", "\n") for message in contract.messages(case)],
        case.followups,
        checks,
    )


def _filled(row: dict[str, Any]) -> dict[str, Any]:
    """A new column gives the old rows an empty cell."""
    return {key: value for key, value in row.items() if value != ""}
