"""The team's own endpoint: the rendered prompt goes there as JSON, in the shape of a chat request."""

import requests
from requests.adapters import HTTPAdapter

from prompt_eval.checks.fields import ABSENT, look_up
from prompt_eval.core.concurrency import in_thread
from prompt_eval.core.messages import Reply, Request
from prompt_eval.core.text import clip
from prompt_eval.core.values import as_text
from prompt_eval.models.faults import Fatal, NoConnection, Transient, classify, error_inside
from prompt_eval.models.providers import chat_format
from prompt_eval.models.providers.base import Answered
from prompt_eval.models.routes import Route

DEFAULT_REPLY_PATH = "output"
KEPT_CONNECTIONS = 256


class OwnEndpoint:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._session = requests.Session()
        self._session.mount(route.address, HTTPAdapter(pool_maxsize=KEPT_CONNECTIONS))
        # Without an `auth` of its own, requests would send whatever login ~/.netrc has.
        self._session.auth = self._authorize

    async def call(self, request: Request) -> Answered:
        return await in_thread(lambda: self._post(request)), {}

    async def close(self) -> None:
        self._session.close()

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._route.key:
            request.headers["Authorization"] = f"Bearer {self._route.key}"
        request.headers.update(self._route.headers)
        return request

    def _post(self, request: Request) -> Reply:
        try:
            body = chat_format.write(request)
            response = self._session.post(self._route.address, json=body, allow_redirects=False)
        except requests.RequestException as error:
            # Its text would repeat the whole URL, which may hold a secret.
            fault = (
                NoConnection
                if "NewConnectionError" in str(error) or "NameResolution" in str(error)
                else Transient
            )
            raise fault(f"{type(error).__name__}.") from None
        text = response.content.decode(errors="replace")
        if not 200 <= response.status_code < 300:
            raise classify(response.status_code, text, response.headers)
        kind = response.headers.get("content-type", "")
        if kind.startswith("text/plain"):
            return Reply(text)
        try:
            return self._read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Transient(f"the response is neither JSON nor plain text: {clip(text, 2000)}") from None

    def _read(self, body: object) -> Reply:
        path = self._route.reply_path
        found = look_up(body, path or DEFAULT_REPLY_PATH)
        if found is not ABSENT and found is not None:
            return Reply(as_text(found))
        if isinstance(body, dict) and body.get("error"):
            raise error_inside(body["error"])
        if isinstance(body, dict) and "choices" in body and not path:
            return chat_format.read(body)
        if found is None:
            return Reply("")
        raise Fatal(
            f"the response has no `{path or DEFAULT_REPLY_PATH}`. Set `reply_path` to the right field."
        )


def connect(route: Route) -> OwnEndpoint:
    return OwnEndpoint(route)
