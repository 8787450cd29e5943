"""The golden file that drafts go into, and which of them it takes."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prompt_eval.change.planner import make_plan
from prompt_eval.change.types import Comparison, Scope
from prompt_eval.commands.add_case.add import Addition, NewCases, add_cases, choose_suite, files_of
from prompt_eval.commands.add_case.vetting import loaded
from prompt_eval.commands.draft.writer import Row
from prompt_eval.commands.editing.files import EditedTree, why_read_only
from prompt_eval.commands.editing.table_text import into_table
from prompt_eval.core.errors import BadInput, ManyProblems, Problem, ProblemList
from prompt_eval.core.text import quote
from prompt_eval.core.values import digest, normal
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document, is_table
from prompt_eval.suites.golden import sound_cases
from prompt_eval.suites.project import Side, Suite
from prompt_eval.suites.prompt_spec import highest_version, load_spec
from prompt_eval.traffic.duplicates import inputs_of, is_near_duplicate


class GoldenFile:
    def __init__(self, side: Side, root: Path, suite: str | None, path: str | None) -> None:
        """Raises whatever would keep drafts from being written, so that it costs no call."""
        self._side, self._root = side, root
        with_file = replace(side, tree=EditedTree(root, path, b"")) if path else side
        chosen = choose_suite(with_file, suite, path)
        self.path = path or _file_for_drafts(chosen)
        self._name = chosen.name
        self.suite = replace(chosen, tree=EditedTree(root, self.path, self.add([], is_dry_run=True).content))
        self.spec = load_spec(self.suite, highest_version(self.suite), self.suite.tree)
        self.cases = sound_cases(self.suite, self.spec.prompt.uses, self.spec.prompt.cases, ProblemList())
        self.inputs = list(map(inputs_of, self.cases))
        self.last_fault = ""
        self._ids = {each.id for each in self.cases}
        self._requests: set[str] = set()

    def admits(self, row: Row) -> bool:
        """Whether a written case is new and sound. If so, it gets an id of its own."""
        if is_near_duplicate(row, self.inputs, keeps_numbers=True):
            self.last_fault = "the suite has such cases already"
            return False
        try:
            [case] = loaded(self.suite, self.spec, [Document(row, Place(self.path))])
            request = digest([normal(each.content.strip()) for each in self.spec.messages(case)])
        except (BadInput, ManyProblems) as problem:  # any other is no fault of the writer's
            self.last_fault = f"its cases do not load. {problem}"
            return False
        if request in self._requests:
            return False
        self.name(row)
        self.inputs.append(row)
        self._requests.add(request)
        return True

    def has_columns_for(self, rows: Sequence[Row]) -> bool:
        try:
            if is_table(self.path):
                into_table(self.suite.tree.text(self.path), rows, self.path, self.spec.prompt.uses)
        except BadInput:
            return False
        return True

    def name(self, row: Row) -> None:
        name, number = row["id"], 1
        while row["id"] in self._ids:
            number += 1
            row["id"] = f"{name}-{number}"
        self._ids.add(row["id"])

    def add(self, rows: Sequence[Row], is_dry_run: bool) -> Addition:
        documents = [Document(row, Place(self.path)) for row in rows]
        return add_cases(self._side, self._root, NewCases(documents, self._name, self.path, True, is_dry_run))

    def comparison_with(self, rows: Sequence[Row]) -> Comparison:
        tree = EditedTree(self._root, self.path, self.add(rows, is_dry_run=True).content)
        return make_plan(Scope(None, replace(self._side, tree=tree), only=[self._name])).comparisons[0]


def _file_for_drafts(suite: Suite) -> str:
    def is_writable(path: str) -> bool:
        with suppress(Problem):
            return not why_read_only(suite.tree, path)
        return True  # adding to it will say what is wrong

    def rank(path: str) -> tuple[bool, ...]:
        name = posixpath.basename(path).lower()
        return "draft" not in name, "regression" in name, is_table(path)

    if files := sorted(filter(is_writable, files_of(suite)), key=rank):
        return files[0]
    advice = "List one such as `drafts.yml` under its `cases`, and it will be made."
    raise BadInput(suite.place, f"the suite {quote(suite.name)} has no file that can take drafts. {advice}")
