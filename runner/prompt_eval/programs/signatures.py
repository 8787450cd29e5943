"""Which variables a function takes, read from its source so that planning runs no code."""

import ast
import re
from contextlib import suppress

from prompt_eval.programs.types import NODE_ENDINGS, Code

# The names in `function build({ a, b = 1 })` or `const build = async ({ a, b }) =>`. `build()` has none.
DESTRUCTURED = (
    r"(?:function\s*\*?\s*{0}|\b{0}\s*=\s*(?:async\s*)?(?:function\s*)?)"
    r"\s*\(\s*(?:\)|\{{([^{{}}()\[\]'\"`]*)\}})"
)


def variables_of(code: Code, source: str) -> frozenset[str] | None:
    """None if it may take any."""
    if code.command:
        return None
    if code.file.endswith(NODE_ENDINGS):
        found = re.search(DESTRUCTURED.format(re.escape(code.function)), source)
        if not found or "..." in (names := found[1] or "") or "/" in names:
            return None
        return frozenset(re.findall(r"(?:^|,)\s*(\w+)", names))
    with suppress(SyntaxError, ValueError):
        for node in reversed(ast.parse(source).body):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.function:
                named = frozenset(each.arg for each in (*node.args.args, *node.args.kwonlyargs))
                return None if node.args.kwarg else named
    return None
