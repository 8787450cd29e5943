"""The size and the time that rendering may take, in any syntax."""

import signal
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from prompt_eval import limits

TOO_LARGE = f"it renders to more than {limits.RENDERED_CHARACTERS:,} characters. Shorten it or its values"
TOO_SLOW = f"it takes more than {limits.RENDER_SECONDS} s to render. Check its loops"
ENDLESS = "it includes or calls itself without end, or is nested too deeply. Break the cycle."

Result = TypeVar("Result")


def refuse_if_long(characters: int) -> None:
    if characters > limits.RENDERED_CHARACTERS:
        raise OverflowError(TOO_LARGE)


def joined(pieces: Iterable[str]) -> str:
    """`"".join`, which stops as soon as the text is too long."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > limits.RENDERED_CHARACTERS:
            raise OverflowError(TOO_LARGE)
    return "".join(kept)


class TimeLimit:
    """One template's clock. Once it has run out, the other cases are refused at once.

    It counts processor time, so that a busy machine never makes a prompt look broken.
    """

    def __init__(self) -> None:
        self._has_expired = False

    def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        if self._has_expired:
            raise TimeoutError(TOO_SLOW)
        if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
            return work(*arguments)
        previous = signal.signal(signal.SIGVTALRM, self._expire)
        # It rings again each second, because a template engine may swallow an exception.
        signal.setitimer(signal.ITIMER_VIRTUAL, limits.RENDER_SECONDS, 1)
        try:
            return work(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)

    def _expire(self, *_: object) -> None:
        self._has_expired = True
        raise TimeoutError(TOO_SLOW)
