"""Jinja for templates that a pull request wrote: no Python internals, and bounded size and time."""

import signal
import threading
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any

from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

from prompt_eval import limits

LARGEST_POWER_BITS = 100_000
TOO_LARGE = f"it renders to more than {limits.RENDERED_CHARACTERS:,} characters. Shorten it or its values"


class Sandbox(ImmutableSandboxedEnvironment):
    # Immutable, because one case's values are rendered again for the other side.
    # These two operators do their work in one step, which no timer can interrupt.
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and left.bit_length() * right > LARGEST_POWER_BITS:
            raise OverflowError(TOO_LARGE)
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, Sized) and isinstance(times, int):
                refuse_if_long(len(repeated) * times)
        return SandboxedEnvironment.call_binop(self, context, operator, left, right)


def refuse_if_long(characters: int) -> None:
    if characters > limits.RENDERED_CHARACTERS:
        raise OverflowError(TOO_LARGE)


@contextmanager
def time_limit() -> Iterator[None]:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise TimeoutError(f"it takes more than {limits.RENDER_SECONDS} s to render. Check its loops")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, limits.RENDER_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
