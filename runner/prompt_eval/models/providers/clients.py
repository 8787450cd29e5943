"""Which of an SDK's clients serves a route, and how it is given the credentials."""

import os
import re
from types import ModuleType
from typing import Any
from urllib.parse import parse_qs, urlsplit

from prompt_eval.models.logins import Credentials
from prompt_eval.models.routes import Route

NO_KEY = "none"  # the SDKs insist on one, even for a server that takes none


def client_for(sdk: ModuleType, route: Route, credentials: Credentials | None, **options: Any) -> Any:
    """Without `credentials`, it has the route's key."""
    headers = dict(route.headers)
    if route.cloud:
        # What the environment holds for a provider's own service is not for a cloud.
        names = re.findall(
            r"(?m)^\s*([^:\s]+)\s*:", os.environ.get(f"{sdk.__name__.upper()}_CUSTOM_HEADERS", "")
        )
        headers = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], sdk.Omit()) | headers
    make = _anthropic if route.protocol == "messages" else _openai
    return make(route, credentials, default_headers=headers, **options)


def _anthropic(route: Route, credentials: Credentials | None, **options: Any) -> Any:
    import anthropic
    from anthropic.lib.credentials import StaticToken

    cloud, token = route.cloud, credentials and credentials.token
    options["base_url"] = route.address
    if cloud is None:
        login: Any = {"credentials": StaticToken(token)} if token else {"api_key": route.key or NO_KEY}
        return anthropic.AsyncAnthropic(**login, **options)
    if cloud.service == "vertex":
        return anthropic.AsyncAnthropicVertex(
            region=cloud.region, project_id=cloud.project, access_token=token or route.key, **options
        )
    if cloud.service == "azure":
        return anthropic.AsyncAnthropicFoundry(**_azure_login(route, token), **options)
    is_mantle = cloud.service == "bedrock-mantle"
    kind = anthropic.AsyncAnthropicBedrockMantle if is_mantle else anthropic.AsyncAnthropicBedrock
    login = _aws_login(route, credentials, "aws_session_token", "aws_access_key", "aws_secret_key")
    return kind(aws_region=cloud.region, **login, **options)


def _openai(route: Route, credentials: Credentials | None, **options: Any) -> Any:
    import openai

    cloud, token = route.cloud, credentials and credentials.token
    if cloud is None:
        return openai.AsyncOpenAI(base_url=route.address, api_key=token or route.key or NO_KEY, **options)
    if cloud.service == "azure":
        [version, *_] = parse_qs(urlsplit(route.address).query).get("api-version", ["v1"])
        login = _azure_login(route, token)
        return openai.AsyncAzureOpenAI(base_url=route.address, api_version=version, **login, **options)
    from openai.providers import bedrock, vertex

    if cloud.service == "vertex":
        provider = vertex(base_url=route.address, token_provider=lambda: token or route.key)
    else:
        provider = bedrock(
            endpoint="mantle" if cloud.service == "bedrock-mantle" else "runtime",
            region=cloud.region,
            base_url=route.address,
            **_aws_login(route, credentials, "session_token", "access_key_id", "secret_access_key"),
        )
    return openai.AsyncOpenAI(provider=provider, **options)


def _aws_login(route: Route, credentials: Credentials | None, *names: str) -> dict[str, Any]:
    return dict(zip(names, credentials, strict=True)) if credentials else {"api_key": route.key}


def _azure_login(route: Route, token: str | None) -> dict[str, Any]:
    return {"azure_ad_token_provider": lambda: token} if token else {"api_key": route.key}
