"""Adds cases to a suite's file, once the suite is known to load with them."""

import codecs
import posixpath
from collections.abc import Sequence, Set
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from prompt_eval.commands.add_case.vetting import loaded, sort_out
from prompt_eval.commands.editing.files import EditedTree, encoded_like, filled, replacing, why_read_only
from prompt_eval.commands.editing.json_text import Rows, into_json, into_jsonl
from prompt_eval.commands.editing.table_text import into_table
from prompt_eval.commands.editing.yaml_text import into_yaml
from prompt_eval.core.errors import BadInput, ManyProblems, Problem
from prompt_eval.core.text import quote, some
from prompt_eval.files.documents.read import Document, extension, is_table
from prompt_eval.files.documents.workbooks import split_sheet
from prompt_eval.files.trees.tree import WILDCARD
from prompt_eval.suites.cases.rows import read_rows
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.project import Side, Suite, load_project, select_suites
from prompt_eval.suites.prompt_spec import PromptSpec, highest_version, load_spec

WRITERS = {".json": into_json, ".jsonl": into_jsonl, ".yaml": into_yaml, ".yml": into_yaml}
ELSEWHERE = "List a file such as `regression_cases.yml` under the suite's `cases`, and it will be used."


class NewCases(NamedTuple):
    rows: Sequence[Document]  # each with the place that it came from
    suite: str | None = None
    path: str | None = None
    skips_duplicates: bool = False
    is_dry_run: bool = False


class Addition(NamedTuple):
    path: str
    added: list[tuple[Case, dict[str, Any]]]
    duplicates: list[str]
    content: bytes  # of the file with them


def suite_to_add_to(side: Side, root: Path, name: str | None, path: str | None) -> Suite:
    # A file that is yet to be made can already belong to a suite, by a pattern or by the layout.
    with_file = replace(side, tree=EditedTree(root, path, b"")) if path else side
    return replace(choose_suite(with_file, name, path), tree=side.tree)


def add_cases(side: Side, root: Path, request: NewCases) -> Addition:
    suite = suite_to_add_to(side, root, request.suite, request.path)
    path = request.path or regression_file(suite)
    side.tree.find(path)  # refuses a path that leads outside, before anything is created there
    with nullcontext(lambda content: None) if request.is_dry_run else replacing(root / path) as write:
        old = side.tree.find(path) or b""
        spec = load_spec(suite, highest_version(suite), suite.tree)
        uses = spec.prompt.uses
        if not old.removeprefix(codecs.BOM_UTF8).strip() and extension(path) == ".json":
            old = b"[]\n"
        before = EditedTree(root, path, old)
        if why := why_read_only(before, path):
            raise BadInput(path, f"{why}. {ELSEWHERE}")
        added, duplicates = sort_out(replace(suite, tree=before), spec, request.rows, path)
        if duplicates and not request.skips_duplicates:
            raise ManyProblems(
                [f"{each} Edit that case, or pass `--skip-duplicates`." for each in duplicates]
            )
        new = _appended(old, [row for _, row in added], path, uses) if added else old
        if added:
            _verify(suite, spec, before, EditedTree(root, path, new), path, [case for case, _ in added])
            write(new)
    return Addition(path, added, duplicates, new)


def _appended(content: bytes, rows: Rows, path: str, uses: Set[str]) -> bytes:
    text = content.decode("utf-8-sig")
    new = into_table(text, rows, path, uses) if is_table(path) else WRITERS[extension(path)](text, rows)
    return encoded_like(content, new)


def _verify(
    suite: Suite, spec: PromptSpec, before: EditedTree, after: EditedTree, path: str, added: list[Case]
) -> None:
    """Reads the new text back: the old rows must be as they were, and the new ones as they were meant."""
    uses = spec.prompt.uses
    old = [row for row, _ in read_rows(before, path, uses)]
    with suppress(Problem):
        rows = list(read_rows(after, path, uses))
        cases = loaded(replace(suite, tree=after), spec, rows[len(old) :])
        meant, found = ([_meaning(case, spec) for case in each] for each in (added, cases))
        if meant == found and [filled(row) for row in old] == [filled(row) for row, _ in rows[: len(old)]]:
            return
    raise BadInput(path, f"the case cannot be added to this file without changing its meaning. {ELSEWHERE}")


def _meaning(case: Case, spec: PromptSpec) -> object:
    checks = sorted(check.label for check in case.checks)
    return (
        [message.content.replace("\r\n", "\n") for message in spec.messages(case)],
        case.followups,
        checks,
    )


def files_of(suite: Suite) -> list[str]:
    """The suite's golden files, with those that its config names and that do not exist yet."""
    patterns = [split_sheet(pattern)[0] for pattern in suite.case_files]
    found = (suite.tree.glob(each) if WILDCARD.search(each) else [each] for each in patterns)
    return list(dict.fromkeys(path for paths in found for path in paths))


def choose_suite(side: Side, name: str | None, path: str | None) -> Suite:
    suites = select_suites(side, load_project(side), [name] if name else [])
    if path:
        suites = [suite for suite in suites if path in files_of(suite)]
        if not suites:
            whose = f"the suite {quote(name)}" if name else "any suite"
            raise Problem(
                f"{quote(path)} is not among the `cases` of {whose}, so it would never run. Add it there."
            )
    if len(suites) > 1:
        raise Problem(f"Say with `--suite` which suite is meant: {some((each.name for each in suites), 20)}.")
    return suites[0]


def regression_file(suite: Suite) -> str:
    files = files_of(suite)
    files = [path for path in files if "regression" in posixpath.basename(path).lower()] or files
    if not files:
        raise Problem(f"The suite {quote(suite.name)} has no golden file. Name one under its `cases`.")
    if len(files) > 1:
        raise Problem(f"Say with `--file` which file is meant: {some(files, 20)}.")
    return files[0]
