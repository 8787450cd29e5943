"""A provider that is one wire format, posted through OpenAI's or Anthropic's SDK."""

import json
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, cast

import httpx2

from prompt_eval.core.concurrency import in_thread
from prompt_eval.core.messages import Reply, Request
from prompt_eval.core.text import clip
from prompt_eval.models.faults import Fatal, NoConnection, Transient, classify, error_inside
from prompt_eval.models.logins import LoginFailed
from prompt_eval.models.providers.base import Answered
from prompt_eval.models.providers.clients import NO_KEY, client_for
from prompt_eval.models.routes import Route

CONNECT_SECONDS = 10
OWN_HEADERS = re.compile(
    r"host|accept.*|connection|content-.*|user-agent|anthropic-(version|beta)|openai-beta|x-stainless-.*"
)


class SdkClient:
    """One operation of one server, such as `/responses`."""

    def __init__(self, sdk: ModuleType, route: Route, path: str) -> None:
        self.route = route
        self._sdk = sdk
        self._path = path
        self._built: httpx2.Request | None = None
        # Loading the system's certificates takes a tenth of a second, and plain HTTP has no use for them.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if route.address.startswith("http://") else True
        hooks = {
            "request": [partial(_only_own_headers, route)] if route.is_from_config and not route.cloud else []
        }
        self._http: httpx2.AsyncClient = sdk.DefaultAioHttpClient(
            follow_redirects=False, verify=verify, event_hooks=hooks
        )
        # Retries and the time for a reply are ours to decide, so the SDK does neither.
        timeout = sdk.Timeout(None, connect=CONNECT_SECONDS)
        self._client_for = lru_cache(1)(
            partial(client_for, sdk, route, max_retries=0, timeout=timeout, http_client=self._http)
        )

    async def post(self, content: bytes, headers: Mapping[str, str]) -> httpx2.Response:
        """The response, whatever its status."""
        client = await self._client()
        try:
            if self._built is None or headers:
                return await self._build_and_post(client, content, headers)
            # Calls differ only in their body, and building each anew is a third of its processor time.
            return await self._http.send(_with_body(self._built, content))
        except Exception as error:  # the transport lets some of aiohttp's own errors through
            cause = error.__cause__ if isinstance(error, self._sdk.APIConnectionError) else error
            fault = (
                NoConnection if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) else Transient
            )
            raise fault(f"{str(cause or error).rstrip('.') or type(cause).__name__}.") from None

    async def close(self) -> None:
        await self._http.aclose()

    async def _client(self) -> Any:
        """A new one whenever the credentials have been renewed."""
        login = self.route.login
        try:
            return self._client_for(await in_thread(login.current) if login else None)
        except LoginFailed as failure:  # it has worked before, so it may again
            raise Transient(f"could not sign in again: {failure}") from None
        except Exception as error:  # the SDK refuses the settings
            raise Fatal(f"{error} Check the base URL and the region.") from None

    async def _build_and_post(
        self, client: Any, content: bytes, headers: Mapping[str, str]
    ) -> httpx2.Response:
        route = self.route
        post = partial(client.post, cast_to=httpx2.Response, options={"headers": headers})
        try:
            if route.cloud and route.protocol == "messages":  # these clients move the model into the URL
                response = await post(self._path, body=json.loads(content))
            else:
                response = await post(route.url(self._path), content=content)
            if not (headers or route.cloud or route.login):  # a signature or a token is not for copying
                self._built = response.request
        except self._sdk.APIStatusError as error:
            response = error.response  # its request is no pattern: the SDK has taken the key out
        return cast(httpx2.Response, response)


def _with_body(like: httpx2.Request, content: bytes) -> httpx2.Request:
    stream = httpx2.ByteStream(content)
    request = httpx2.Request(
        like.method, like.url, headers=like.headers, stream=stream, extensions=like.extensions
    )
    request.headers.encoding = like.headers.encoding  # or it is worked out anew for every call
    request.headers["Content-Length"] = str(len(request.read()))
    return request


async def _only_own_headers(route: Route, request: httpx2.Request) -> None:
    """An SDK takes headers, tokens and account ids from the environment, and has no switch against it."""
    for name in [name for name in request.headers if not OWN_HEADERS.fullmatch(name)]:
        del request.headers[name]
    request.headers["authorization"] = f"Bearer {route.key or NO_KEY}"
    request.headers.update({name: value for name, value in route.headers if not OWN_HEADERS.fullmatch(name)})


@dataclass(frozen=True)
class SdkProvider:
    client: SdkClient
    write: Callable[[Request], dict[str, Any]]
    read: Callable[[dict[str, Any]], Reply]

    async def call(self, request: Request) -> Answered:
        # Plain JSON both ways: the SDKs' typed layer turns an error inside a 200 into an empty answer.
        content = (request.body or json.dumps(self.write(request))).encode()
        response = await self.client.post(content, dict(request.headers))
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(response.content)
        if not response.is_success:
            is_login = self.client.route.login is not None
            raise classify(response.status_code, body or response.text, response.headers, is_login=is_login)
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if isinstance(body, dict):
                if body.get("error"):
                    raise error_inside(body["error"])
                reply = self.read(body)
                return reply._replace(body=response.text) if request.body else reply, dict(
                    response.headers.items()
                )
        raise Transient(f"the response is not a model's reply: {clip(response.text, 2000)}")

    async def close(self) -> None:
        await self.client.close()
