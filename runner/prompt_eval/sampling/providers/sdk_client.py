"""Posts through OpenAI's or Anthropic's SDK, which have the same shape."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType
from typing import Any, cast

import httpx2

from prompt_eval.sampling.faults import NoConnection, Transient
from prompt_eval.sampling.routes import Route

CONNECT_SECONDS = 10
NO_KEY = "none"  # the SDKs insist on one, even for a server that takes none


class SdkClient:
    """One operation of one server, such as `/responses`."""

    def __init__(self, sdk: ModuleType, kind: Any, route: Route, path: str) -> None:
        self._sdk = sdk
        self._url = route.url(path)
        self._built: httpx2.Request | None = None
        # Loading the system's certificates takes a tenth of a second, and plain HTTP has no use for them.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if route.address.startswith("http://") else True
        self._http: httpx2.AsyncClient = sdk.DefaultAioHttpClient(follow_redirects=False, verify=verify)
        with _without_settings_of(sdk) if route.is_from_config else nullcontext():
            # Retries and the time for a reply are ours to decide, so the SDK does neither.
            self._client = kind(
                base_url=route.address,
                api_key=route.key or NO_KEY,
                max_retries=0,
                timeout=sdk.Timeout(None, connect=CONNECT_SECONDS),
                http_client=self._http,
            )

    async def post(self, content: bytes) -> httpx2.Response:
        """The response, whatever its status."""
        try:
            if self._built is None:
                return await self._build_and_post(content)
            # Calls differ only in their body, and building each anew is a third of its processor time.
            return await self._http.send(_with_body(self._built, content))
        except Exception as error:  # the transport lets some of aiohttp's own errors through
            cause = error.__cause__ if isinstance(error, self._sdk.APIConnectionError) else error
            fault = (
                NoConnection if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) else Transient
            )
            raise fault(f"{str(cause or error).rstrip('.') or type(cause).__name__}.") from None

    async def close(self) -> None:
        await self._client.close()

    async def _build_and_post(self, content: bytes) -> httpx2.Response:
        try:
            response = await self._client.post(self._url, content=content, cast_to=httpx2.Response)
            self._built = response.request
        except self._sdk.APIStatusError as error:
            response = error.response  # its request is no pattern: the SDK has taken the key out
        return cast(httpx2.Response, response)


def _with_body(like: httpx2.Request, content: bytes) -> httpx2.Request:
    stream = httpx2.ByteStream(content)
    request = httpx2.Request(
        like.method, like.url, headers=like.headers, stream=stream, extensions=like.extensions
    )
    request.headers["Content-Length"] = str(len(request.read()))
    return request


@contextmanager
def _without_settings_of(sdk: ModuleType) -> Iterator[None]:
    """An SDK takes headers, tokens and account ids from the environment, and has no switch against it."""
    prefix = f"{sdk.__name__.upper()}_"
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    try:
        yield
    finally:
        os.environ.update(hidden)
