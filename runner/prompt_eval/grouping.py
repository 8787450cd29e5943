"""Says a fault once, however many cases share it."""

import re
from collections import Counter
from collections.abc import Iterable

from prompt_eval.phrases import count

PLACED = re.compile(r"(?P<place>(?P<file>.+?)(?::(?P<line>\d+))?): (?P<text>.*)", re.DOTALL)
# What differs between two faults of one kind, such as two ids that are each taken.
PARTICULARS = re.compile(r"`[^`]*`|\d+")
SHOWN_LINES = 3
SHOWN_OF_A_KIND = 10


def summarise(messages: Iterable[str]) -> list[str]:
    """One entry for each fault of each file, at the first place that has it."""
    alike: dict[tuple[str, str], list[re.Match[str]]] = {}
    entries = []
    for message in messages:
        if found := PLACED.fullmatch(message):
            alike.setdefault((found["file"], found["text"]), []).append(found)
        else:
            entries.append(message)
    kinds = {(file, text): (file, PARTICULARS.sub("", text)) for file, text in alike}
    total, seen = Counter(kinds.values()), Counter[tuple[str, str]]()
    for fault, (first, *others) in alike.items():
        kind = kinds[fault]
        seen[kind] += 1
        if seen[kind] <= SHOWN_OF_A_KIND:
            entries.append(first[0] + _also_at([each["line"] for each in others]))
        if seen[kind] == SHOWN_OF_A_KIND < total[kind]:
            entries[-1] += f"\n  This file has {count(total[kind] - SHOWN_OF_A_KIND, 'more fault')} like it."
    return entries


def _also_at(lines: list[str]) -> str:
    if not lines:
        return ""
    rest = f" and {len(lines) - SHOWN_LINES:,} more" if len(lines) > SHOWN_LINES else ""
    return f"\n  The same at line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:SHOWN_LINES]))}{rest}."
