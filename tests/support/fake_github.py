"""A loopback GitHub for the real PyGithub: authentication, a request log and injected faults."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tests.support.github_routes import NOT_FOUND, dispatch, refusal
from tests.support.github_state import BOT, REPOSITORY, GitHubState
from tests.support.loopback import Delivery, Loopback, Request, Response

__all__ = ["BOT", "READ_ONLY_TOKEN", "REPOSITORY", "TOKEN", "FakeGitHub"]

TOKEN = "ghs_test0123456789abcdef"
READ_ONLY_TOKEN = "ghs_fork0123456789abcdef"


@dataclass
class _Fault:
    method: str
    path: str
    response: Response
    times: float
    after_write: bool


class FakeGitHub(Loopback, GitHubState):
    def __init__(self, prefix: str = "") -> None:
        """GitHub Enterprise Server has the prefix /api/v3."""
        Loopback.__init__(self)
        GitHubState.__init__(self, self.origin + prefix)
        self.prefix = prefix
        self.read_only = False
        self.requests: list[Request] = []  # their paths are without the prefix
        self.refused: list[tuple[Request, Response]] = []  # the invalid (422) and the unknown (404)
        self._faults: list[_Fault] = []
        self._is_racing = False
        self._lock = threading.Lock()

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.method != "GET"]

    def fail(
        self,
        method: str = ".*",
        path: str = "",
        *,
        status: int = 502,
        times: float = float("inf"),
        after_write: bool = False,
        message: str = "Server Error",
        headers: Mapping[str, str] | None = None,
        delivery: Delivery = "whole",
    ) -> None:
        """Fails the requests that match both patterns. With `after_write` they take effect first."""
        response = replace(refusal(status, message), headers=headers or {}, delivery=delivery)
        self._faults.append(_Fault(method, path, response, times, after_write))

    def race_next_comment(self) -> None:
        """Another run posts the same comment a moment before the next one."""
        self._is_racing = True

    def recover(self) -> None:
        self._faults.clear()

    def respond(self, request: Request) -> Response:
        if not request.path.startswith(self.prefix):
            return NOT_FOUND
        request = replace(request, path=request.path.removeprefix(self.prefix))
        with self._lock:
            self.requests.append(request)
            for fault in self._faults:
                if (
                    fault.times
                    and re.fullmatch(fault.method, request.method)
                    and re.search(fault.path, request.path)
                ):
                    fault.times -= 1
                    if fault.after_write:
                        self._serve(request)
                    return fault.response
            if self._is_racing and request.method == "POST" and request.path.endswith("/comments"):
                self._is_racing = False
                self._serve(request)
            response = self._serve(request)
            if response.status in (404, 422):
                self.refused.append((request, response))
            return replace(response, body=response.payload())

    def _serve(self, request: Request) -> Response:
        token = request.headers.get("authorization", "").rpartition(" ")[2]
        if token not in (TOKEN, READ_ONLY_TOKEN):
            return refusal(401, "Bad credentials")
        read_only = self.read_only or token == READ_ONLY_TOKEN
        if request.path == "/user" or (read_only and request.method != "GET"):
            return refusal(403, "Resource not accessible by integration")
        return dispatch(self, request)
