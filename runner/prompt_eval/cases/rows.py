"""Finds the rows of a golden set in a file."""

from collections.abc import Iterator

from prompt_eval.documents.read import Document, read_document
from prompt_eval.errors import BadInput
from prompt_eval.trees.tree import Tree

LIST_KEYS = ("test_cases", "cases", "tests")


def read_rows(tree: Tree, path: str) -> Iterator[Document]:
    """Each case of the file as a mapping with our own keys, and its place."""
    return rows_of(read_document(tree, path))


def rows_of(document: Document) -> Iterator[Document]:
    value, place = document
    if isinstance(value, dict):
        keys = [key for key in LIST_KEYS if key in value]
        if len(keys) != 1:
            raise BadInput(
                place,
                "a golden set is a list of cases: bare, or under one of `test_cases`, `cases` and `tests`.",
            )
        value, place = value[keys[0]], place.at(keys[0])
    if not isinstance(value, list | None):
        raise BadInput(place, "a golden set is a list of cases. In YAML, start each with `- `.")
    return (Document(row, place.at(index)) for index, row in enumerate(value or []))
