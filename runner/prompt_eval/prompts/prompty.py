"""Microsoft's `.prompty`, versions 1 and 2: front matter, then Jinja with a role on a line of its own.

Its runtime looks for roles after rendering, so that a loop can write `{{item.role}}:`. So do we, but only at
a colon that the template itself put after a role's name or after an expression for one.
"""

import re
from dataclasses import replace

from prompt_eval.conversation import Message
from prompt_eval.documents.place import Place
from prompt_eval.prompts.faults import only_text
from prompt_eval.prompts.front_matter import split_front_matter
from prompt_eval.prompts.jinja import compile_jinja
from prompt_eval.prompts.messages import messages_in
from prompt_eval.prompts.prompty_settings import is_version_1, threads_in, with_prompty_settings
from prompt_eval.prompts.roles import BOUNDARIES, ROLES, split_messages, token
from prompt_eval.prompts.types import Prompt, PromptFile, Style, Values

COLON, THREAD = token(3), token(4)
NAMES = "system|developer|user|assistant|function"
STATEMENT = r"\{[%#][^{}\n]*[%#]\}"
ROLE_EXPRESSION = rf"""\{{\{{(?=[^{{}}\n]*(?:\brole\b|["'](?:{NAMES})["'] +if\b))[^{{}}\n]*\}}\}}"""
MARKER = re.compile(
    rf"^((?:[ \t#]|{STATEMENT}|{NAMES}|{ROLE_EXPRESSION})++)"
    r"(?:\[\w+ *=[^\]\n]*\])?"  # attributes, such as a name, are not sent
    rf"[ \t]*:(?=(?:[ \t]|{STATEMENT})*+$)",
    re.MULTILINE | re.IGNORECASE,
)
RENDERED_ROLE = re.compile(rf"[ \t]*#?[ \t]*({NAMES})[ \t]*", re.IGNORECASE | re.ASCII)
LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")


def read_prompty(file: PromptFile) -> Prompt:
    settings, body, file = split_front_matter(file)
    style = Style(lambda text: MARKER.sub(lambda found: found[1] + COLON, text), is_lenient=True)
    bare = with_prompty_settings(Prompt(lambda values: (), set()), settings, file)
    fill, uses, is_dynamic = compile_jinja(body, file._replace(syntax="jinja"), style)
    threads, is_old = threads_in(settings, file), is_version_1(settings)
    stand_ins = {name: f"{THREAD}{name}{THREAD}" for name in threads}

    def trim(text: str) -> str:
        return text.strip() if is_old else text.strip("\n")

    def render(values: Values) -> tuple[Message, ...]:
        text = _with_boundaries(fill({**values, **stand_ins} if threads else values), file.path)
        messages = split_messages(text, "system", trim)
        return _with_threads(messages, threads, values, Place(file.path)) if threads else messages

    return replace(bare, render=render, uses={*uses, *threads}, is_dynamic=is_dynamic)


def _with_boundaries(rendered: str, path: str) -> str:
    pieces = rendered.split(COLON)
    for position in range(len(pieces) - 1):
        above, line_break, line = pieces[position].rpartition("\n")
        name, end = RENDERED_ROLE.fullmatch(line), LINE_END.match(pieces[position + 1])
        if not name or not end:
            pieces[position] += ":"
        elif name[1].lower() == "function":
            raise only_text(path, "a message of the role `function`")
        else:
            pieces[position] = above + line_break + BOUNDARIES[ROLES[name[1].lower()]]
            pieces[position + 1] = pieces[position + 1].lstrip(" \t")
    return "".join(pieces)


def _with_threads(
    messages: tuple[Message, ...], names: list[str], values: Values, place: Place
) -> tuple[Message, ...]:
    """Puts each input of the kind `thread` where the template prints it, or else at the end."""
    if not any(THREAD in message.content for message in messages):
        messages += tuple(Message("user", f"{THREAD}{name}{THREAD}") for name in names)
    result: list[Message] = []
    for message in messages:
        pieces = message.content.split(THREAD)
        for position, piece in enumerate(pieces):
            if position % 2:
                result += messages_in(values.get(piece) or [], place)
            elif piece.strip():
                result.append(Message(message.role, piece.strip() if len(pieces) > 1 else piece))
    return tuple(result)
