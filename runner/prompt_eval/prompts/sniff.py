"""Says whether a file looks like a prompt, and how a config would name it."""

import posixpath
import re
from typing import NamedTuple

from prompt_eval.errors import Problem
from prompt_eval.prompts.types import Syntax
from prompt_eval.trees.tree import Tree

OWN_ENDINGS = (".prompt.yml", ".prompt.yaml", ".prompty", ".prompt")
TEXT_ENDINGS = (".txt", ".md", ".j2", ".jinja", ".jinja2")


class Found(NamedTuple):
    reference: str  # `path` or `path#key`
    syntax: Syntax | None  # None: the config need not set it


def sniff(tree: Tree, path: str) -> list[Found]:
    """The prompts in a file. A file that cannot be read has none."""
    name = posixpath.basename(path).lower()
    if name.endswith(OWN_ENDINGS) and not name.startswith("_"):
        return [Found(path, None)]
    if not name.endswith(TEXT_ENDINGS) or "prompt" not in path.lower() or name.startswith("readme"):
        return []
    try:
        text = tree.text(path)
    except Problem:
        return []
    if "${" in text:
        return [Found(path, "dollar")]
    return [Found(path, "format" if re.search(r"(?<!\{)\{\w+\}", text) else None)]
