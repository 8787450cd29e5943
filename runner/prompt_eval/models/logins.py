"""Credentials that expire. Each vendor's library exchanges and renews its own, and loads only for that."""

import logging
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from prompt_eval.core.masking import MASK, learn_key, mask
from prompt_eval.core.text import clip

SECONDS = 10  # for one answer of a token service
# Any of these says that the environment has a login of its own, which comes before GitHub's.
OWN_AWS_LOGIN = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE")
OWN_AZURE_LOGIN = ("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE")
ADVICE = {
    "bedrock": "In a workflow, set `AWS_ROLE_ARN` to a role that trusts the repository. "
    "Elsewhere, renew your AWS login, or set `AWS_BEARER_TOKEN_BEDROCK`.",
    "vertex": "In a workflow, run `google-github-actions/auth` first, with a provider that trusts the "
    "repository. Elsewhere, run `gcloud auth application-default login`.",
    "azure": "In a workflow, set `AZURE_CLIENT_ID` and `AZURE_TENANT_ID` to an identity that trusts the "
    "repository. Elsewhere, run `az login`, or set `AZURE_OPENAI_API_KEY`.",
    "openai": "Check that `OPENAI_IDENTITY_PROVIDER_ID` and `OPENAI_SERVICE_ACCOUNT_ID` trust the "
    "repository. Outside a workflow, set `OPENAI_API_KEY`.",
    "anthropic": "Check that `ANTHROPIC_FEDERATION_RULE_ID` trusts the repository. "
    "Outside a workflow, set `ANTHROPIC_API_KEY`.",
}
JWT = re.compile(r"eyJ[\w.-]{20,}")


class Credentials(NamedTuple):
    token: str | None  # AWS's long-term keys have none
    access_key: str = ""
    secret_key: str = ""


Source = Callable[[], Credentials]


class LoginFailed(Exception):
    pass


class _Missing(Exception):
    """Its message is the whole advice."""


class Login:
    def __init__(self, provider: str, start: Callable[[], Source]) -> None:
        self._advice = ADVICE[provider]
        self._source = cache(start)
        self._lock = threading.Lock()  # one call renews for all

    def current(self) -> Credentials:
        """It blocks while they are renewed."""
        try:
            with self._lock:
                credentials = self._source()()
        except _Missing as missing:
            raise LoginFailed(str(missing)) from None
        except Exception as error:  # five libraries, with no error in common
            said = " ".join(JWT.sub(MASK, mask(str(error) or type(error).__name__)).split())
            raise LoginFailed(f"{clip(said, 300).rstrip('.')}. {self._advice}") from None
        for secret in credentials:
            learn_key(secret or "")
        return credentials


@cache
def login_to(provider: str, where: str) -> Login:
    """`where` is the region for Bedrock, and the address for Anthropic."""
    for library in ("azure", "google", "anthropic"):  # they would print what our own error says
        logging.getLogger(library).addHandler(logging.NullHandler())
    start = {"bedrock": _aws, "vertex": _google, "azure": _azure, "openai": _openai, "anthropic": _anthropic}
    return Login(provider, partial(start[provider], where))


def _github_token(audience: str) -> str:
    """A new one for each exchange, since it lasts only minutes."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    url, token = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
    if not (url and token):
        raise _Missing(
            "GitHub's OIDC token is not available. Add `id-token: write` to the job's `permissions`. "
            "A fork's pull request never gets one."
        )
    with requests.Session() as session:
        session.mount(
            url, HTTPAdapter(max_retries=Retry(2, backoff_factor=1, status_forcelist=range(500, 505)))
        )
        headers = {"Authorization": f"Bearer {token}"}
        response = session.get(url, params={"audience": audience}, headers=headers, timeout=SECONDS)
    response.raise_for_status()
    issued: str = response.json()["value"]
    learn_key(issued)
    return issued


def _uses_github(identity: str, own_login: tuple[str, ...]) -> bool:
    return all(map(os.environ.get, ("GITHUB_ACTIONS", identity))) and not any(map(os.environ.get, own_login))


def _required(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise _Missing(f"`{variable}` is not set. Set it under the step's `env`.")
    return value


def _aws(region: str) -> Source:
    from botocore import credentials as aws
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, NoCredentialsError
    from botocore.session import Session

    # A secret that a workflow lacks is set, and empty. Anthropic's client would send it.
    if not os.environ.get("AWS_BEARER_TOKEN_BEDROCK", "").strip():
        os.environ.pop("AWS_BEARER_TOKEN_BEDROCK", None)
    session = Session()
    session.set_default_client_config(
        Config(region, connect_timeout=SECONDS / 2, read_timeout=SECONDS, retries={"total_max_attempts": 2})
    )
    if _uses_github("AWS_ROLE_ARN", OWN_AWS_LOGIN):
        fetcher = aws.AssumeRoleWithWebIdentityCredentialFetcher(
            session.create_client,
            partial(_github_token, "sts.amazonaws.com"),
            _required("AWS_ROLE_ARN"),
            {"RoleSessionName": "prompt-eval"},
        )
        found = aws.DeferredRefreshableCredentials(fetcher.fetch_credentials, "github")
    elif (found := session.get_credentials()) is None:
        raise NoCredentialsError
    elif not isinstance(found, aws.RefreshableCredentials) and found.token:
        # Only AWS knows whether such a session has expired. Asking is free, but a network may not allow it.
        with suppress(BotoCoreError):
            session.create_client("sts").get_caller_identity()

    def current() -> Credentials:
        frozen = found.get_frozen_credentials()
        return Credentials(frozen.token, frozen.access_key, frozen.secret_key)

    return current


def _google(_: str) -> Source:
    """The file that Google's own Action leaves in the workspace says how to ask GitHub for new tokens."""
    import google.auth
    from google.auth.transport.requests import Request

    request: Any = partial(Request(), timeout=SECONDS)
    found: Any = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"], request)[0]

    def current() -> Credentials:
        if not found.valid:
            found.refresh(request)
        return Credentials(found.token)

    return current


def _azure(_: str) -> Source:
    from azure import identity

    patience: dict[str, Any] = {"connection_timeout": SECONDS, "read_timeout": SECONDS, "retry_total": 2}
    found: identity.ClientAssertionCredential | identity.DefaultAzureCredential
    if _uses_github("AZURE_CLIENT_ID", OWN_AZURE_LOGIN):
        assertion = partial(_github_token, "api://AzureADTokenExchange")
        found = identity.ClientAssertionCredential(
            _required("AZURE_TENANT_ID"), _required("AZURE_CLIENT_ID"), assertion, **patience
        )
    else:
        found = identity.DefaultAzureCredential(**patience)
    token = identity.get_bearer_token_provider(found, "https://cognitiveservices.azure.com/.default")
    return lambda: Credentials(token())


def _openai(_: str) -> Source:
    from openai.auth import WorkloadIdentityAuth

    audience = os.environ.get("OPENAI_WIF_AUDIENCE") or "https://api.openai.com/v1"
    exchange = WorkloadIdentityAuth(
        workload_identity={
            "identity_provider_id": _required("OPENAI_IDENTITY_PROVIDER_ID"),
            "service_account_id": _required("OPENAI_SERVICE_ACCOUNT_ID"),
            "provider": {"token_type": "jwt", "get_token": partial(_github_token, audience)},
        }
    )
    return lambda: Credentials(exchange.get_token())


def _anthropic(address: str) -> Source:
    from anthropic.lib.credentials import TokenCache, WorkloadIdentityCredentials

    exchange = WorkloadIdentityCredentials(
        identity_token_provider=partial(_github_token, "https://api.anthropic.com"),
        federation_rule_id=_required("ANTHROPIC_FEDERATION_RULE_ID"),
        organization_id=_required("ANTHROPIC_ORGANIZATION_ID"),
        service_account_id=os.environ.get("ANTHROPIC_SERVICE_ACCOUNT_ID") or None,
        workspace_id=os.environ.get("ANTHROPIC_WORKSPACE_ID") or None,
    )
    tokens = TokenCache(exchange.for_base_url(address))
    return lambda: Credentials(tokens.get_token())
