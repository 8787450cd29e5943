"""Changes cases in their file, and proves by reading it back that nothing else changes."""

from collections.abc import Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prompt_eval.checks.equality import EXACT
from prompt_eval.commands.editing.changes import CannotEdit, RowChange, Splice, spliced
from prompt_eval.commands.editing.files import EditedTree, encoded_like, filled, why_read_only
from prompt_eval.commands.editing.json_text import JsonText
from prompt_eval.commands.editing.table_text import TableText
from prompt_eval.commands.editing.yaml_text import YamlText
from prompt_eval.core.errors import Problem
from prompt_eval.files.documents.place import Keys
from prompt_eval.files.documents.read import extension, is_table
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.cases.rows import read_rows

UNSAFE = "the file would not read back as it is meant"


class Edited(NamedTuple):
    content: bytes
    refused: dict[Keys, str]  # the cases that are left as they are, each with why


def with_changes(root: Path, path: str, prompt_uses: Set[str], changes: Sequence[RowChange]) -> Edited:
    """Writes nothing."""
    if why := why_read_only(WorkingTree(root), path):
        return Edited(b"", {each.place.keys: why for each in changes})
    content = WorkingTree(root).read(path)

    def rows_in(content: bytes) -> dict[Keys, object]:
        rows = read_rows(EditedTree(root, path, content), path, prompt_uses)
        return {place.keys: filled(row) for row, place in rows}

    old = rows_in(content)
    refused = {
        each.place.keys: "the case has just been edited"
        for each in changes
        if not EXACT.holds(filled(each.old), old.get(each.place.keys))
    }
    while changes := [each for each in changes if each.place.keys not in refused]:
        editor, splices = _editor(content.decode("utf-8-sig"), path, prompt_uses, changes), list[Splice]()
        wrong: dict[Keys, str] = {}
        for change in changes:
            try:
                splices += editor.splices(change)
            except CannotEdit as why_not:
                wrong[change.place.keys] = str(why_not)
        if not wrong:
            new, found = encoded_like(content, spliced(editor.text, splices)), {}
            with suppress(Problem):
                found = rows_in(new)
            meant = old | {each.place.keys: filled(each.new) for each in changes}
            misread = {keys for keys in {*meant, *found} if not EXACT.holds(meant.get(keys), found.get(keys))}
            if not misread:
                return Edited(new, refused)
            own = {each.place.keys for each in changes}
            wrong = dict.fromkeys(own & misread or own, UNSAFE)
        refused |= wrong
    return Edited(content, refused)


def _editor(
    text: str, path: str, prompt_uses: Set[str], changes: Sequence[RowChange]
) -> JsonText | TableText | YamlText:
    if is_table(path):
        return TableText(text, path, prompt_uses, changes)
    return JsonText(text, extension(path) == ".jsonl") if "json" in extension(path) else YamlText(text)
