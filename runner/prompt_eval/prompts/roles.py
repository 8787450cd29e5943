"""Splits rendered text into messages, in a way that no value can imitate.

Before rendering, each role marker in the template's own text becomes a token that holds a secret. So a
loop can repeat a marker, while a value with a line `USER:` in it stays in its message.
"""

import re
import secrets

from prompt_eval.conversation import Message, Role

ROLES: tuple[Role, ...] = ("system", "user", "assistant")
# Digits only, which no template filter alters.
_SECRET = f"\0{secrets.randbelow(10**30)}"
_BOUNDARY = re.compile(f"{_SECRET}([0-2])\0")
_SHIELD = f"{_SECRET}9\0"


def boundary(role: Role) -> str:
    """The token that starts a message."""
    return f"{_SECRET}{ROLES.index(role)}\0"


def shield(value: object) -> object:
    """Keeps the white space at a value's edges from being trimmed with that of its message."""
    if isinstance(value, str) and (value[:1].isspace() or value[-1:].isspace()):
        return f"{_SHIELD}{value}{_SHIELD}"
    return value


def split_messages(text: str, first_role: Role) -> tuple[Message, ...]:
    """The trimmed messages of rendered text. Empty ones are dropped."""
    pieces = _BOUNDARY.split(text)
    roles = [first_role, *(ROLES[int(index)] for index in pieces[1::2])]
    contents = (piece.strip().replace(_SHIELD, "") for piece in pieces[::2])
    return tuple(Message(role, content) for role, content in zip(roles, contents, strict=True) if content)
