"""Builds a client of OpenAI's or Anthropic's SDK for many calls that differ only in their body."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType
from typing import Any

import httpx2

from prompt_eval.sampling.routes import Route

CONNECT_SECONDS = 10
NO_KEY = "none"  # the SDKs insist on one, even for a server that takes none


class _NoPlatformHeaders:
    def platform_headers(self) -> dict[str, str]:
        """The provider has no need to know this machine's system and processor."""
        return {}


class _SameRequestAgain(httpx2.AsyncClient):
    """Parsing the URL and merging the headers anew is a tenth of a call's processor time."""

    _last: tuple[object, httpx2.Request] | None = None

    def build_request(self, method: str, url: Any, *, content: Any = None, **rest: Any) -> httpx2.Request:
        asked = method, url, rest
        if self._last is None or self._last[0] != asked:
            self._last = asked, super().build_request(method, url, content=content, **rest)
        like, stream = self._last[1], httpx2.ByteStream(content)
        request = httpx2.Request(
            method, like.url, headers=like.headers, stream=stream, extensions=like.extensions
        )
        request.headers["Content-Length"] = str(len(request.read()))
        return request


def sdk_client(sdk: ModuleType, kind: type, route: Route) -> Any:
    # Loading the system's certificates takes a tenth of a second, and plain HTTP has no use for them.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if route.address.startswith("http://") else True
    transport = type("HttpClient", (_SameRequestAgain, sdk.DefaultAioHttpClient), {})
    with _without_settings_of(sdk) if route.is_from_config else nullcontext():
        # Retries and the time for a reply are ours to decide, so the SDK does neither.
        return type(kind.__name__, (_NoPlatformHeaders, kind), {})(
            base_url=route.address,
            api_key=route.key or NO_KEY,
            max_retries=0,
            timeout=sdk.Timeout(None, connect=CONNECT_SECONDS),
            http_client=transport(follow_redirects=False, verify=verify),
        )


@contextmanager
def _without_settings_of(sdk: ModuleType) -> Iterator[None]:
    """An SDK takes headers, tokens and account ids from the environment, and has no switch against it."""
    prefix = f"{sdk.__name__.upper()}_"
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    try:
        yield
    finally:
        os.environ.update(hidden)
