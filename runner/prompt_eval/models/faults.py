"""How a call can go wrong, and which of those ways a response shows."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage).limit|billing_(hard|not|error)"
    r"|budget.{0,10}exceeded|exceeded.{0,10}budget",
    re.IGNORECASE,
)
NO_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|invalid model|not a valid model"
    r"|model identifier is invalid|on-demand throughput isn.t supported"
    r"|model.{0,80}(not exist|not found|retired|deprecated|decommissioned)",
    re.IGNORECASE,
)
BLOCKED = re.compile(
    r"content.?(filter|policy|management.policy)|safety.(reasons|system)|requires.moderation"
    r"|(bio|cyber|usage)[_ ]polic|policy_violation|prohibited_content",
    re.IGNORECASE,
)
# These come with the status of a passing fault, but are about the one request.
HOPELESS = re.compile(
    r"request too large|malformed_function_call|context_length_exceeded|invalid_prompt", re.IGNORECASE
)
BAD_KEY = re.compile(r"invalid.api.key|API key not valid|authentication_error", re.IGNORECASE)


class Transient(Exception):
    """A fault that another attempt may not meet."""

    def __init__(self, message: str, wait: float | None = None, *, is_rate_limit: bool = False) -> None:
        super().__init__(message)
        self.wait = wait  # how long the server asks us to
        self.is_rate_limit = is_rate_limit


class NoConnection(Transient):
    pass


class Rejected(Exception):
    """The provider works, but will not take this request."""


class Blocked(Rejected):
    """The provider's safety filter refused on the model's behalf."""


class Fatal(Exception):
    """A fault that every request would meet. The message ends with the remedy."""

    def __init__(self, message: str, *, is_about_model: bool = True) -> None:
        super().__init__(message)
        self.is_about_model = is_about_model


def classify(status: int, body: Any, headers: Mapping[str, str], *, is_login: bool = False) -> Exception:
    """The fault behind an error response. `body` is its JSON or its text. `is_login`: no key was sent."""
    whole, said = str(body)[:4000], f"HTTP {status}: {error_message(body)}"
    if status == 402 or (
        status in (400, 403, 429)
        and NO_CREDIT.search(whole)
        and "rate_limit_exceeded" not in whole
        and not _wait(headers)
    ):
        return Fatal(f"{said} Add credit, or raise the account's spending limit.", is_about_model=False)
    if status in (400, 403, 422, 451) and BLOCKED.search(whole):
        return Blocked(error_message(body))
    if status in (401, 403) or (status == 400 and BAD_KEY.search(whole)):
        what = "that the login has not expired" if is_login else "the API key"
        return Fatal(f"{said} Check {what}, and that it may use this model.")
    if status in (404, 405, 410) or (status == 400 and NO_MODEL.search(whole)):
        return Fatal(f"{said} Check the model's id and the base URL; the model may be retired.")
    if status in (400, 413, 422) or HOPELESS.search(whole):
        return Rejected(error_message(body))
    # 424 is a fault of Bedrock's model, and 498 is Groq's "no capacity" on the flex tier.
    if status in (408, 409, 424, 425, 429, 498) or status >= 500:
        return Transient(said, _wait(headers), is_rate_limit=status in (429, 498))
    return Fatal(f"{said} Check the base URL.")


def error_inside(error: Any) -> Exception:
    """The fault behind an error that arrived with HTTP 200."""
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        return classify(code, error, {})
    if any(kind.search(str(error)) for kind in (NO_CREDIT, BLOCKED, HOPELESS)):
        return classify(400, error, {})
    return Transient(f"an error inside HTTP 200: {error_message(error)}")


def error_message(body: Any) -> str:
    if isinstance(body, list) and len(body) == 1:  # as Google sends it
        body = body[0]
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("Message") or body.get("detail")
    ):
        body = inner
    return " ".join(str(body or "no message").split()).rstrip(".") + "."


def _wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
