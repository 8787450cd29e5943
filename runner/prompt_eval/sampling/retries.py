"""When one call is tried again, and when it is given up."""

import random
import time

from prompt_eval.sampling.faults import NoConnection, Transient

DEFAULT_TIMEOUT = 50.0
# A server that answers nobody for this long is down.
OUTAGE_SECONDS = 100.0
# A rate limit is waited out for as long as other calls get through, up to this.
RATE_LIMIT_SECONDS = 900.0
ATTEMPTS = 8
# An address that has never answered is more likely wrong than busy.
FIRST_CONTACT_ATTEMPTS = 4
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0


class Retries:
    """`last_answer` is when the server last answered any call, or 0 if it never has."""

    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout or DEFAULT_TIMEOUT
        self._patience = max(OUTAGE_SECONDS, 2 * self.timeout)
        self._started = time.monotonic()
        self._failures = 0

    def time_for_attempt(self, last_answer: float) -> float:
        return max(min(self.timeout, self._time_left(last_answer)), 1e-3)

    def wait_after(self, fault: Transient, last_answer: float) -> float | None:
        """How long to wait before the next attempt, or None if there is to be none."""
        self._failures += 1
        # The jitter keeps calls that failed together from coming back together.
        if fault.wait is not None and fault.wait >= 0:
            wait = max(fault.wait, 0.01) + random.uniform(0, min(fault.wait, 1) / 20)
        else:
            wait = min(FIRST_WAIT * 2.0 ** min(self._failures - 1, 10), LONGEST_WAIT) * random.uniform(
                0.75, 1.25
            )
        if fault.is_rate_limit:
            self._failures = min(self._failures, ATTEMPTS - 3)  # it still backs off, but only time ends it
        attempts = FIRST_CONTACT_ATTEMPTS if is_unreachable(fault, last_answer) else ATTEMPTS
        return wait if wait < self._time_left(last_answer) and self._failures < attempts else None

    def _time_left(self, last_answer: float) -> float:
        outage = max(self._started, last_answer) + self._patience
        return min(outage, self._started + max(RATE_LIMIT_SECONDS, self._patience)) - time.monotonic()


def is_unreachable(fault: Transient, last_answer: float) -> bool:
    return isinstance(fault, NoConnection) and not last_answer
