"""Splits rendered text into messages, in a way that no value can imitate.

Before rendering, each role marker in the template's own text becomes a token that holds a secret. So a
loop can repeat a marker, while a value with a line `USER:` in it stays in its message.
"""

import re
import secrets
from collections.abc import Callable
from typing import Any

from prompt_eval.core.errors import BrokenPrompt
from prompt_eval.core.messages import Message, Role
from prompt_eval.core.text import quote, unknown
from prompt_eval.suites.prompts.types import only_text

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
# Digits only, which no template filter alters.
_SECRET = f"\0{secrets.randbelow(10**30)}"


def token(number: int) -> str:
    """Text that no value can hold. 0 to 2 start a message, and formats use 3 to 8 as they like."""
    return f"{_SECRET}{number}\0"


_NUMBERED: dict[str, Role] = {"0": "system", "1": "user", "2": "assistant"}
BOUNDARIES = {role: token(int(number)) for number, role in _NUMBERED.items()}
_BOUNDARY = re.compile(f"{_SECRET}([0-2])\0")
# Prompty leaves the name of the role in front of its token.
ANY_TOKEN = re.compile(f"(?:{'|'.join(ROLES)})?{_SECRET}[0-9]\0", re.IGNORECASE)
EDGE = token(9)  # stands on both sides of a value


def role_named(name: object, place: object) -> Role:
    word = str(name).strip().lower()
    if word in ("tool", "function"):
        raise only_text(place, f"a message of the role {quote(word)}")
    if word not in ROLES:
        raise BrokenPrompt(place, unknown("role", str(name), ("system", "user", "assistant")))
    return ROLES[word]


def shield(value: Any) -> Any:
    """Keeps the white space at a value's edges from being trimmed with that of its message."""
    # A macro's output passes through here as well, and its markers show that it is no value.
    if isinstance(value, str) and (value[:1].isspace() or value[-1:].isspace()) and _SECRET not in value:
        return f"{EDGE}{value}{EDGE}"
    return value


def without_edges(value: Any) -> Any:
    return value.replace(EDGE, "") if isinstance(value, str) and EDGE in value else value


def with_lead_inside(text: str) -> str:
    """Rendered text in which what stands above the first message opens that message."""
    lead, *others = _BOUNDARY.split(text, maxsplit=1)
    return f"{token(int(others[0]))}{lead.strip()}\n{others[1].lstrip()}" if others else text


def split_messages(
    text: str, first_role: Role, trim: Callable[[str], str] = str.strip
) -> tuple[Message, ...]:
    """The messages of rendered text. Those in which the template put nothing but white space are dropped."""
    pieces = _BOUNDARY.split(text)
    roles = [first_role, *(_NUMBERED[number] for number in pieces[1::2])]
    return tuple(
        Message(role, trim(piece).replace(EDGE, ""))
        for role, piece in zip(roles, pieces[::2], strict=True)
        if piece and not piece.isspace()
    )
