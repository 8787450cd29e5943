"""Finds the JSON in a reply, even with prose or a fence around it."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

OPENING = re.compile(r"[{\[]")
FENCED = re.compile(r"```[a-zA-Z0-9]*[ \t]*\n(.*?)```", re.DOTALL)
# Each try can read to the end of the reply, so their number is bounded.
TRIES = 50


class FoundJson(NamedTuple):
    value: Any
    is_whole_reply: bool


def _refuse(constant: str) -> None:
    raise ValueError(constant)


_decoder = json.JSONDecoder(parse_constant=_refuse)


def parse_whole(text: str) -> FoundJson | None:
    try:
        return FoundJson(_decoder.decode(text), True)
    except (ValueError, RecursionError):
        return None


def repaired(text: str) -> Any:
    """What a helper of ours, such as the judge, meant to write. A reply under test gets no such help."""
    import json_repair

    with suppress(RecursionError, ValueError):
        return json_repair.loads(text)
    return None


def broken_at(text: str) -> str:
    """The text around the first fault of a reply that starts as JSON, or nothing."""
    try:
        _decoder.raw_decode(text := text.strip())
    except json.JSONDecodeError as error:
        start = max(error.pos - 16, 0)
        return "…" * bool(start) + text[start : error.pos + 20] if OPENING.match(text) else ""
    except (ValueError, RecursionError):
        pass
    return ""


def find_json(text: str) -> FoundJson | None:
    if whole := parse_whole(text):
        return whole
    for block in FENCED.findall(text)[:TRIES]:
        if fenced := parse_whole(block):
            return FoundJson(fenced.value, False)
    return _longest_embedded(text)


def _longest_embedded(text: str) -> FoundJson | None:
    best, best_length, position = None, 0, 0
    for _ in range(TRIES):
        opening = OPENING.search(text, position)
        if not opening:
            break
        start = opening.start()
        try:
            value, position = _decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # What parses inside a broken object is a part of it, not the answer.
            position = max(error.pos, start + 1)
            continue
        except (ValueError, RecursionError):
            break
        if position - start > best_length:
            best, best_length = FoundJson(value, False), position - start
    return best
