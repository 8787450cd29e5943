"""The definitions of a Python file."""

import ast
import re
from collections.abc import Iterator, Sequence

from prompt_eval.commands.init.code.definitions import COMPUTED, Definition, Parameter
from prompt_eval.commands.init.cues import is_prose
from prompt_eval.suites.prompts.python_file import Function, parsed

FOR_PEOPLE = re.compile(
    r"print\w*|input|debug|info|warn(ing)?|error|exception|log\w*|echo|secho|confirm|add_argument|Field"
    r"|markdown|caption|text_(input|area)|execute|compile|_|\w*(Error|Exception)"
)
DOCUMENTING_KEYS = ("help", "help_text", "description", "placeholder", "detail", "json_schema_extra")
PLAIN_TYPES = re.compile(
    r"(?i)(?:str|int|float|bool|list|dict|tuple|sequence|mapping|iterable|optional|union|any|none|typing"
    r"|literal\[[^]]*|\W)*+"
)
TEXT_CALLS = ("dedent", "cleandoc", "strip", "lstrip", "rstrip", "join", "format", "replace")


def read(path: str, source: str) -> Iterator[Definition]:
    try:
        module = parsed(source)
    except (SyntaxError, ValueError):
        return
    lines, loose = source.split("\n"), list[ast.stmt]()

    def source_of(statements: Sequence[ast.stmt]) -> str:
        return "\n".join(line for each in statements for line in lines[each.lineno - 1 : each.end_lineno])

    def within(body: Sequence[ast.stmt], owner: str) -> Iterator[Definition]:
        for node in body:
            match node:
                case ast.ClassDef(name):
                    yield from within(node.body, f"{owner}{name}.")
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    found = Definition(path, owner + name, source_of([node]), _prose(node.body))
                    yield _as_function(found, node, owner)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    gives_text = _is_text(value)
                    yield Definition(path, owner + name, source_of([node]), _prose([value]), None, gives_text)
                case _ if not owner:
                    loose.append(node)

    yield from within(module.body, "")
    yield Definition(path, "", source_of(loose), _prose(loose))


def _as_function(found: Definition, node: Function, owner: str) -> Definition:
    decorators, signature = {ast.unparse(each) for each in node.decorator_list}, node.args
    positional = [*signature.posonlyargs, *signature.args]
    optional = positional[len(positional) - len(signature.defaults) :] + [
        each for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if default
    ]
    found.parameters = tuple(
        Parameter(each.arg, _is_plain(each, found.source), each in optional)
        for each in positional[bool(owner and "staticmethod" not in decorators) :] + signature.kwonlyargs
    )
    is_text_type = not node.returns or re.search(r"(?i)str|list|message|prompt", ast.unparse(node.returns))
    found.gives_text = bool(is_text_type and re.search(r"\breturn \S", found.source))
    if owner and not decorators & {"staticmethod", "classmethod"}:
        found.obstacle = f"Make the {owner[:-1]} as your application does"
    elif signature.posonlyargs or any("." in each and "cache" not in each for each in decorators):
        found.obstacle = "Call it as your application does"
    return found


def _is_plain(parameter: ast.arg, source: str) -> bool:
    if parameter.annotation:
        return bool(PLAIN_TYPES.fullmatch(ast.unparse(parameter.annotation)))
    attributes = re.findall(rf"(?<![\w.]){parameter.arg}\.(\w+)", source)
    return all(hasattr(str, each) or hasattr(dict, each) for each in attributes)


def _is_text(node: ast.expr) -> bool:
    is_call = isinstance(node, ast.Call) and _called(node) in TEXT_CALLS
    return is_call or isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)


def _called(node: ast.Call) -> str:
    return getattr(node.func, "id", None) or getattr(node.func, "attr", "")


def _prose(nodes: Sequence[ast.AST]) -> str:
    texts, pending = [], list(reversed(nodes))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            texts += [node.value] if isinstance(node.value, str) else []
        elif isinstance(node, ast.JoinedStr):
            texts.append(
                "".join(str(x.value) if isinstance(x, ast.Constant) else COMPUTED for x in node.values)
            )
        elif isinstance(node, ast.Dict):
            items = zip(node.keys, node.values, strict=True)
            pending += [item for key, item in items if getattr(key, "value", "") not in DOCUMENTING_KEYS][
                ::-1
            ]
        elif not _is_for_people(node):
            pending += reversed(list(ast.iter_child_nodes(node)))
    return "\n".join(filter(is_prose, texts))


def _is_for_people(node: ast.AST) -> bool:
    match node:
        case ast.Name() | ast.Raise() | ast.Assert() | ast.Expr(ast.Constant()):
            return True
        case ast.keyword(str(key)):
            return key in DOCUMENTING_KEYS
    return isinstance(node, ast.Call) and bool(FOR_PEOPLE.fullmatch(_called(node)))
