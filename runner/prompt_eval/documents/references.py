"""Values that stand in another file, written `file://path`."""

from typing import Any

from prompt_eval.documents.place import Place
from prompt_eval.documents.read import READERS, extension, is_table, read_document
from prompt_eval.errors import MissingFile
from prompt_eval.trees.tree import Tree

PREFIX = "file://"


def locate(reference: str, tree: Tree, place: Place) -> str:
    try:
        return tree.locate(reference.removeprefix(PREFIX), near=place.path)
    except MissingFile as missing:
        raise MissingFile(place, missing.message) from None


def load_reference(reference: str, tree: Tree, place: Place) -> Any:
    """A JSON or YAML file's value, or any other file's text without its last line end."""
    path = locate(reference, tree, place)
    if extension(path) in READERS and not is_table(path):
        return read_document(tree, path).value
    return tree.text(path).removesuffix("\n")


def resolve(value: Any, tree: Tree, place: Place, *keys: str) -> Any:
    """A value, or a list of values, with its references replaced by what they refer to."""
    if isinstance(value, list):
        return [resolve(item, tree, place, *keys) for item in value]
    if isinstance(value, str) and value.startswith(PREFIX):
        return load_reference(value, tree, place.at(*keys))
    return value
