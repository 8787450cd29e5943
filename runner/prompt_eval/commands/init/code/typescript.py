"""The definitions of a TypeScript or JavaScript file, by its strings, its brackets and its indentation."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from prompt_eval.commands.init.code.definitions import COMPUTED, Definition, Parameter
from prompt_eval.commands.init.cues import LONG, is_prose

IN_CODE = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|[`{}]"""
    r"|(?:(?<=[(,=])|(?<=[(,=:] ))/(?:[^/\\\n]|\\.)++/"  # a regular expression may hold a backtick
)
IN_TEMPLATE = re.compile(r"(?s:[^`\\$]|\\.|\$(?!\{))*+")
FOR_PEOPLE = re.compile(
    r"(?:(?:console|log|logger|toast)\.\w+\(|Error\(|\.describe\(|\bt\(|\bcn\("
    r"|(?:description|placeholder|className|label|title|message|error)\s*[:=]\s*\{?)\s*\Z"
)
STATEMENT = re.compile(
    r"^(?=[A-Za-z_$@])(?P<export>export\s+(?P<default>default\s+)?)?(?:async\s+|abstract\s+)?"
    r"(?:(?P<keyword>function\b\s*\*?|const\b|let\b|var\b|class\b)\s*(?P<name>[\w$]+))?",
    re.MULTILINE,
)
MEMBER = (
    r"(?m)^{}(?:(?:public|private|protected|static|readonly|override|async|get)\s+)*"
    r"\*?(?P<name>[\w$]+)(?=\s*[(<=:])"
)
FUNCTION = re.compile(r"\s*(?:(?::[^=]*)?=\s*(?:async\s*)?(?:function\b\s*)?)?(?:<[^()]*>)?\(")
ARROW = re.compile(r"\s*=\s*(?:async\s+)?([\w$]+)\s*=>")
TEXT = re.compile(r"\s*(?::\s*string\s*)?=\s*(?:dedent|[\w$]+\s*\+\s*)?[`'\"]|(?s:.*)\]\s*\.join\(")
PLAIN_TYPES = re.compile(r"(?:string|number|boolean|any|unknown|null|undefined|Record|Array|\w+\??:|\W)*+")


def read(path: str, source: str) -> Iterator[Definition]:
    code, texts = _without_text(source)
    starts = [start for start, _ in texts]

    def define(name: str, start: int, end: int) -> Definition:
        """`start` is where its name ends."""
        end = start + len(code[start:end].rstrip())  # the comment that follows is about the next
        # A component's text is for people, unless it is as long as a prompt.
        is_component = path.endswith("x") and bool(re.fullmatch(r"[A-Z]\w*[a-z]\w*", name))
        own = texts[bisect_left(starts, start) : bisect_left(starts, end)]
        own = [(at, text) for at, text in own if len(text) > LONG or not is_component]
        prose = (
            text for at, text in own if is_prose(text) and not FOR_PEOPLE.search(code, max(at - 40, 0), at)
        )
        return _with_shape(Definition(path, name, source[start:end], "\n".join(prose)), code[start:end])

    listed = " ".join(re.findall(r"(?:\bexport|module\.exports\s*=)\s*\{([^}]*)\}", code))
    exported = set(re.findall(r"(?<!as )\b([\w$]+)\b(?! as\b|:)", listed))
    for found, end in _spans(list(STATEMENT.finditer(code)), len(code)):
        name = found["name"] or ""
        if found["keyword"] == "class":
            indent = re.compile(r"\n([ \t]+)\S").search(code, found.end(), end)
            members = re.compile(MEMBER.format(indent[1])).finditer(code, found.end(), end) if indent else ()
            for member, member_end in _spans(list(members), end):
                method = define(f"{name}.{member['name']}", member.end(), member_end)
                method.obstacle = f"Make the {name} as your application does"
                yield method
        elif (definition := define(name, found.end(), end)).text or name:
            if found["default"] or not (found["export"] or name in exported):
                definition.obstacle = f"Export {name} from its file, by that name"
            yield definition


def _spans(found: list[re.Match[str]], end: int) -> Iterator[tuple[re.Match[str], int]]:
    """Each ends where the next begins."""
    return zip(found, [*(each.start() for each in found[1:]), end], strict=False)


def _without_text(source: str) -> tuple[str, list[tuple[int, str]]]:
    """The source with blanks for its comments and inside its strings, and each string with its place."""
    code, texts = list[str](), dict[int, list[str]]()
    opened: list[int | None] = []  # for each open brace, the start of the template that it interrupts
    at = 0
    while found := IN_CODE.search(source, at):
        token, start = found[0], found.start()
        code.append(source[at:start])
        template = start if token == "`" else opened.pop() if token == "}" and opened else None
        at = found.end()
        if template is not None:
            piece = IN_TEMPLATE.match(source, at)
            assert piece
            ending = "${" if source.startswith("${", piece.end()) else "`"
            texts.setdefault(template, []).append(piece[0])
            opened += [template] * (ending == "${")
            code.append(token + " " * len(piece[0]) + ending)
            at = piece.end() + len(ending)
        elif token in "{}":
            opened += [None] * (token == "{")
            code.append(token)
        elif token[0] == "/":
            code.append(" " * len(token))
        else:
            texts[start] = [token[1:-1]]
            code.append(f'"{" " * (len(token) - 2)}"')
    joined = [(start, COMPUTED.join(pieces).replace("\\n", "\n")) for start, pieces in texts.items()]
    return "".join(code) + source[at:], joined


def _with_shape(found: Definition, code: str) -> Definition:
    """`code` follows the name."""
    if single := ARROW.match(code):
        written = [single[1]]
    elif opening := FUNCTION.match(code):
        written = _items(code, opening.end())
    else:
        found.gives_text = bool(TEXT.match(code))
        return found
    found.takes_names = not written or (len(written) == 1 and written[0].startswith("{"))
    if written and found.takes_names:
        names = (_parameter(each) for each in _items(written[0], 1))
        found.parameters = tuple(each._replace(is_plain=True) for each in names)
    else:
        found.parameters = tuple(map(_parameter, written))
    found.gives_text = bool(re.search(r"\breturn\b|=>\s*[^\s{]", code))
    return found


def _parameter(written: str) -> Parameter:
    declared, *default = re.split(r"=(?!>)", written, maxsplit=1)
    name, _, kind = (each.strip() for each in declared.partition(":"))
    is_optional = bool(default) or name.endswith("?") or name.startswith("...")
    if not (plain_name := name.strip("?.")).isidentifier():
        return Parameter("options", False, False)
    return Parameter(plain_name, bool(PLAIN_TYPES.fullmatch(kind)) and "=>" not in kind, is_optional)


def _items(code: str, start: int) -> list[str]:
    """What stands between commas, from `start` to the bracket that closes there."""
    depth, cuts = 0, [start - 1]
    for mark in re.compile(r"=>|[,(){}\[\]<>]").finditer(code, start):
        depth += (mark[0] in "({[<") - (mark[0] in ")}]>")
        cuts += [mark.start()] * (depth < 0 or (depth == 0 and mark[0] == ","))
        if depth < 0:
            break
    return [item for left, right in pairwise(cuts) if (item := code[left + 1 : right].strip())]
