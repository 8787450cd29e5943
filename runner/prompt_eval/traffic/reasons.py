"""Why a logged call becomes no case, and how that is told."""

from collections import Counter
from enum import Enum

from prompt_eval.core.text import count
from prompt_eval.files.documents.place import Place


class Reason(Enum):
    """Each completes "Left out 3 calls ..."."""

    ANOTHER_PROMPT = "of another prompt"
    NO_VARIABLES = "whose variables cannot be told from the prompt's text"
    NO_CONTENT = "logged without messages, or with them cut off"
    NO_PLACE = "with earlier turns that a case of this prompt has no place for"
    CONTINUES = "whose earlier turns are not in the log"
    NOT_TEXT = "with an image or another part that is not text"
    BROKEN_TOOLS = "whose tool calls and results do not pair up"
    NAMES_A_FILE = "whose text starts with `file://`"
    NO_COLUMN = "with earlier turns or a list, which the table's columns cannot hold"
    KNOWN = "much like a case of the suite"
    REPEATED = "much like another call"
    SURPLUS = "beyond the number asked for"


ADVICE = {
    Reason.ANOTHER_PROMPT: "Check that the log is of this suite.",
    Reason.NO_VARIABLES: "Log them by name, under `vars`, or use a log of the present wording.",
    Reason.NO_CONTENT: "A row needs `input`, `vars` or `messages`, and a tracer must record content.",
}


class LeftOut:
    def __init__(self, on_variables: str = "") -> None:
        """`on_variables` is advice that fits this suite, and so is always given."""
        self._own_advice = {Reason.NO_VARIABLES: on_variables} if on_variables else {}
        self.counts = Counter[Reason]()
        self._first: dict[Reason, Place] = {}

    def add(self, reason: Reason, place: Place) -> None:
        self.counts[reason] += 1
        self._first.setdefault(reason, place)

    def lines(self, with_advice: bool = False) -> list[str]:
        advice = (ADVICE if with_advice else {}) | self._own_advice
        return [
            f"Left out {count(self.counts[reason], 'call')} {reason.value}"
            + ("." if reason is Reason.SURPLUS else f", as at {self._first[reason]}.")
            + (f" {advice[reason]}" if reason in advice else "")
            for reason in Reason
            if reason in self._first
        ]


def nothing_usable(left_out: LeftOut) -> str:
    why = left_out.lines(with_advice=True) or [
        "It holds no call of a model: it is empty, or has only other spans."
    ]
    return "\n  ".join(["nothing in this file makes a case.", *why])


def reworded_note(calls: int) -> list[str]:
    note = f"Read {count(calls, 'call')} made with another wording of the prompt. Check the inputs."
    return [note] if calls else []
