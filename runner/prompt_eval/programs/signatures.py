"""Which variables a function takes, read from its source so that planning runs no code."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple

from prompt_eval.programs.types import NODE_ENDINGS, Code

# The names in `function build({ a, b = 1 })` or `const build = async ({ a, b }) =>`. `build()` has none.
DESTRUCTURED = (
    r"(?:function\s*\*?\s*{0}|\b{0}\s*=\s*(?:async\s*)?(?:function\s*)?)"
    r"\s*\(\s*(?:\)|\{{([^{{}}()\[\]'\"`]*)\}})"
)


class Signature(NamedTuple):
    takes: frozenset[str] | None = None  # None: any variable
    optional: frozenset[str] = frozenset()  # those with a default
    required: frozenset[str] = frozenset()  # those without which the call is sure to fail


def signature_of(code: Code, source: str) -> Signature:
    if code.command:
        return Signature()
    if code.file.endswith(NODE_ENDINGS):
        found = re.search(DESTRUCTURED.format(re.escape(code.function)), source)
        if not found or "..." in (names := found[1] or "") or "/" in names:
            return Signature()
        return Signature(
            takes=frozenset(re.findall(r"(?:^|,)\s*(\w+)", names)),
            optional=frozenset(re.findall(r"(?:^|,)\s*(\w+)\s*=", names)),
        )
    with suppress(SyntaxError, ValueError):
        module = ast.parse(source)
        for node in reversed(module.body):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.function:
                # A decorator or `answer = partial(answer, ...)` may supply arguments.
                is_wrapped = bool(node.decorator_list) or any(
                    isinstance(each, ast.Name) and each.id == node.name and isinstance(each.ctx, ast.Store)
                    for statement in module.body
                    if isinstance(statement, ast.Assign | ast.AnnAssign)
                    for each in ast.walk(statement)
                )
                return _of_python(node.args, is_wrapped)
    return Signature()


def _of_python(args: ast.arguments, is_wrapped: bool) -> Signature:
    named = frozenset(each.arg for each in (*args.args, *args.kwonlyargs))
    defaults = (
        *zip(reversed(args.args), reversed(args.defaults), strict=False),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    )
    optional = frozenset(each.arg for each, default in defaults if default)
    return Signature(None if args.kwarg else named, optional, frozenset() if is_wrapped else named - optional)
