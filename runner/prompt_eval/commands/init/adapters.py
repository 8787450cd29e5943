"""The short file through which a suite calls code that it cannot call as it is."""

import json
import keyword
import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath
from textwrap import indent
from typing import NamedTuple

from prompt_eval.commands.init.code.definitions import Definition
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.code_spec import UNFINISHED

PYTHON_MANIFESTS = ("uv.lock", "requirements.txt", "pyproject.toml", "setup.py")
RETURNS = {
    "build": "It returns what the model gets: text, messages or a request's body.",
    "answer": "It returns the application's answer.",
}


class Adapter(NamedTuple):
    path: str
    function: str
    text: str


def needs_adapter(code: Definition) -> bool:
    is_callable = code.parameters is not None and code.takes_names and "." not in code.name
    return bool(code.left_to_do) or not is_callable


def adapter_for(tree: Tree, code: Definition, suite: str) -> Adapter:
    """It lies in the code's own project, where its imports are found."""
    function, name = "answer" if code.is_app else "build", suite.replace("-", "_")
    about = f"prompt-eval calls `{function}` with each case's variables.\n{RETURNS[function]}"
    variables = [each for each in code.variables if not keyword.iskeyword(each)]
    variables = variables or ["input"] * code.is_app
    if code.path.endswith(".py"):
        folder, module = _import_root(tree, code.path)
        path = posixpath.join(folder, "evals", f"{name}_adapter.py")
        return Adapter(path, function, _python(code, module, indent(about, "# "), function, variables))
    # As JavaScript it can import TypeScript, and stays out of the project's type check.
    path = posixpath.join(nearest(tree, code.path, ["package.json"])[0], "evals", f"{name}_adapter.mjs")
    module = posixpath.relpath(code.path, posixpath.dirname(path))
    module = module if module.startswith("../") else f"./{module}"
    return Adapter(path, function, _javascript(code, module, indent(about, "// "), function, variables))


def nearest(tree: Tree, path: str, names: Sequence[str]) -> tuple[str, str]:
    """The closest folder above `path` that has one of the files, and which. Both are empty if none has."""
    for folder in PurePosixPath(path).parents:
        for name in names:
            if tree.glob(str(folder / name)):
                return "" if not folder.parts else str(folder), name
    return "", ""


def _import_root(tree: Tree, path: str) -> tuple[str, str]:
    """The folder from which a Python file is imported, and its name from there."""
    root = PurePosixPath(nearest(tree, path, PYTHON_MANIFESTS)[0])
    parts = PurePosixPath(path).relative_to(root).with_suffix("").parts
    packages = [
        n for n in range(len(parts) - 1) if tree.glob(str(root.joinpath(*parts[: n + 1], "__init__.py")))
    ]
    unusable = [n + 1 for n, part in enumerate(parts[:-1]) if not part.isidentifier()]
    start = max([*packages[:1], *unusable], default=0)
    # A `src` beside the adapter's folder is searched too.
    folder = "/".join([*root.parts, *parts[:start]])
    folder = posixpath.dirname(folder) if posixpath.basename(folder) == "src" else folder
    return folder, ".".join(parts[start:]).removesuffix(".__init__")


def _python(code: Definition, module: str, about: str, function: str, variables: Sequence[str]) -> str:
    owner, dot, rest = code.name.partition(".")
    lines = [about, ""]
    if owner and all(part.isidentifier() and not keyword.iskeyword(part) for part in module.split(".")):
        lines += [f"from {module} import {owner}{' as own' * (owner == function)}", ""]
    elif owner:
        lines += [
            "from importlib import import_module",
            "",
            f"own = import_module({json.dumps(module)}).{owner}",
            "",
        ]
    used = "own" if lines[-2].endswith(" as own") or lines[-2].startswith("own = ") else owner
    used += "()" * bool(dot and code.obstacle) + dot + rest
    if code.parameters is not None:
        used += (
            f"({', '.join(f'{each.name}={each.name}' for each in code.parameters if not each.is_optional)})"
        )
    lines += ["", f"def {function}({', '.join(variables)}):"]
    if code.left_to_do:
        lines.append(f"    raise NotImplementedError({_unfinished(code)})")
    return "\n".join(lines + [f"    return {used}"] * bool(owner)) + "\n"


def _javascript(code: Definition, module: str, about: str, function: str, variables: Sequence[str]) -> str:
    owner, dot, rest = code.name.partition(".")
    used = "own" if owner == function else owner
    lines = [
        about,
        *[f"import {{ {owner}{' as own' * (used != owner)} }} from {json.dumps(module)};"] * bool(owner),
    ]
    used = f"new {used}().{rest}" if dot else used
    if code.parameters is not None:
        given = [
            "undefined" if each.is_optional else each.name
            for each in code.parameters
            if not (each.is_optional and code.takes_names)
        ]
        while given[-1:] == ["undefined"]:
            given.pop()
        used += (
            f"({{ {', '.join(given)} }})" if code.takes_names and code.parameters else f"({', '.join(given)})"
        )
    lines += ["", f"export function {function}({{ {', '.join(variables)} }}) {{".replace("{  }", "{}")]
    if code.left_to_do:
        lines.append(f"  throw new Error({_unfinished(code)});")
    return "\n".join([*lines, *[f"  return {used};"] * bool(owner), "}"]) + "\n"


def _unfinished(code: Definition) -> str:
    return json.dumps(f"{UNFINISHED} {code.left_to_do}, and delete this line.")
