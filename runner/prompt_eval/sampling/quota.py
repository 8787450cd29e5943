"""Reads a provider's rate-limit headers, so that calls slow down before they are refused."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

# For each allowance, its headers with `{}` for limit, remaining and reset, and what a call takes from it.
ALLOWANCES = (
    ("x-ratelimit-{}-requests", "requests"),
    ("x-ratelimit-{}-tokens", "tokens"),
    ("anthropic-ratelimit-requests-{}", "requests"),
    ("anthropic-ratelimit-input-tokens-{}", "input"),
    ("anthropic-ratelimit-output-tokens-{}", "output"),
)
DURATION = re.compile(r"([\d.]+)(ms|h|m|s|$)")
UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}
LONGEST_SPACING = 10.0


def spacing(headers: Mapping[str, str], input_tokens: int, output_tokens: int, under_way: int) -> float:
    """The seconds to leave between calls like this one: 0 while every allowance has room for them."""
    taken = {
        "requests": 1,
        "tokens": input_tokens + output_tokens,
        "input": input_tokens,
        "output": output_tokens,
    }
    seconds = 0.0
    for name, unit in ALLOWANCES:
        if name.format("remaining") in headers:
            with suppress(KeyError, ValueError):
                limit, remaining = (float(headers[name.format(part)]) for part in ("limit", "remaining"))
                if remaining <= taken[unit] * under_way and remaining < limit / 2:
                    # What is used up comes back by the reset, which gives the rate of refilling.
                    refill = _seconds_until(headers[name.format("reset")]) / (limit - remaining)
                    seconds = max(seconds, taken[unit] * refill)
    return min(seconds, LONGEST_SPACING)


def _seconds_until(reset: str) -> float:
    if "T" in reset:
        return datetime.fromisoformat(reset).timestamp() - time.time()
    return sum(float(number) * UNITS[unit] for number, unit in DURATION.findall(reset))
