"""The situations that stop a measurement. Each message says what is wrong, where, and what to do."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from prompt_eval.core.messages import Model
from prompt_eval.core.text import count

SHOWN_PROBLEMS = 50
PLACED = re.compile(r"(?P<place>(?P<file>.+?)(?::(?P<line>\d+))?): (?P<text>.*)", re.DOTALL)
# What differs between two faults of one kind, such as two ids that are each taken.
PARTICULARS = re.compile(r"`[^`]*`|\d+")
SHOWN_LINES = 3
SHOWN_OF_A_KIND = 10


class Problem(Exception):
    """Something kept the prompt from being measured. The verdict is `error`."""


class Outage(Problem):
    """Answers fail to come, for a reason that is not in the cases."""

    def __init__(self, message: str, suite: str, unmeasured: Sequence[tuple[str, str]]) -> None:
        super().__init__(message)
        self.suite = suite
        self.unmeasured = unmeasured  # each case's id, and why


class BudgetSpent(Problem):
    pass


class ModelUnusable(Problem):
    """A model that cannot be reached as it is configured. A change may replace it."""

    def __init__(self, model: Model, message: str) -> None:
        super().__init__(message)
        self.model = model


class BadInput(Problem):
    """A file, or a place in one, that cannot be used as it is."""

    def __init__(self, place: object, message: str) -> None:
        super().__init__(f"{place}: {message}")
        self.message = message


class MissingFile(BadInput):
    pass


class BrokenPrompt(BadInput):
    """A prompt that cannot be parsed, or rendered for some case."""


class ManyProblems(Problem):
    def __init__(self, messages: Sequence[str]) -> None:
        self.messages = messages

    def __str__(self) -> str:
        entries = summarise(self.messages)
        rest = len(entries) - SHOWN_PROBLEMS
        return "\n".join(entries[:SHOWN_PROBLEMS] + [f"... and {rest} more"] * (rest > 0))


class ProblemList:
    """Gathers problems, so that one run names them all."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, problem: Problem) -> None:
        messages = problem.messages if isinstance(problem, ManyProblems) else [str(problem)]
        self._messages.update(dict.fromkeys(messages))

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            self.add(problem)

    @property
    def messages(self) -> list[str]:
        return list(self._messages)

    def raise_any(self) -> None:
        if self._messages:
            raise ManyProblems(list(self._messages))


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
