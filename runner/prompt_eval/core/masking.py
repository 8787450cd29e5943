"""Knows the environment's keys, and takes them out of text.

Checks see a reply as it came. One that holds a key is never stored, and is masked wherever it is shown.
"""

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

MASK = "***"
# Names of variables. One that ends in `_FILE` or the like says where a key is.
API_KEY = re.compile(r"API_?KEY$|GITHUB.TOKEN$", re.IGNORECASE)
PERHAPS_KEY = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|_PAT|_AUTH)S?($|_(?!.*(FILE|PATH|DIR|URL|SOCK|NAME)$))",
    re.IGNORECASE,
)
# A URL's password, and a key in its query or in a list of headers.
CREDENTIAL = re.compile(
    r"(?:://(?:[^/:@\s]*:)?(?=[^/\s]*@)"
    r"|(?:key|token|secret|password|auth|authorization|sig|signature|code)(?:=|: ?)(?:\w+ )?)([^\s&,#@]+)",
    re.IGNORECASE,
)
# What `repr`, JSON, Markdown, a URL and HTML make of a symbol.
ESCAPED = r"(?:\\{0,7}%s|\\u\w{4}|\\n|%%\w\w|&#?\w+;)"
SHORTEST_PIECE = 16  # any shorter, and it is the prefix that all of a provider's keys have

KEY_VARIABLES: set[str] = set()  # those that a config names
_keys: dict[str, str] = {}  # each with its longest word, which no escaping changes


def learn_environment(env: Mapping[str, str] = os.environ) -> None:
    for name, written in env.items():
        value = written.strip()
        if re.match(r"[\w+]+://", value) or name.endswith("HEADERS"):
            learn_address(value)
        elif is_key(name, value):
            learn_key(value)


def is_key(name: str, value: str) -> bool:
    is_random = len(value) >= 24 or (len(value) >= 12 and re.search(r"\d", value))
    return bool(value and (API_KEY.search(name) or (is_random and PERHAPS_KEY.search(name))))


def learn_variable(name: str) -> None:
    KEY_VARIABLES.add(name)
    value = os.environ.get(name, "").strip()
    learn_key(value)
    learn_key(value.rpartition(" ")[2])  # a header's value may be `Bearer KEY`


def learn_address(address: str) -> None:
    for key in CREDENTIAL.findall(address):
        learn_key(unquote(key))


def mask(text: str) -> str:
    """Also where a key is escaped, or has lost its start or its end."""
    for key, word in _keys.items():
        if word in text:
            text = re.sub(
                re.sub("[^A-Za-z0-9]", lambda symbol: ESCAPED % re.escape(symbol[0]), key), MASK, text
            )
    for key in _keys:  # only now, since two keys may share a piece
        piece = max(SHORTEST_PIECE, len(key) // 10)  # long tokens share a long header
        if key[:piece] in text:
            text = _mask_starts(text, key, piece)
        if key[-piece:] in text:
            text = _mask_starts(text[::-1], key[::-1], piece)[::-1]
    return text


def learn_key(key: str) -> None:
    global _keys
    # Local servers take any word for a key, such as `ollama` or `anything`.
    is_placeholder = len(key) < (16 if key.isalpha() or key.isdigit() else 8)
    if not is_placeholder and key not in _keys:
        known = _keys | {key: max(re.split("[^A-Za-z0-9]", key), key=len)}
        _keys = {each: known[each] for each in sorted(known, key=len, reverse=True)}  # one may hold another


def _mask_starts(text: str, key: str, piece: int) -> str:
    first, *others = text.split(key[:piece])
    rests = (each.removeprefix(os.path.commonprefix([each, key[piece:]])) for each in others)  # noqa: RUF071
    return MASK.join([first, *rests])
