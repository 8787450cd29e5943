"""Where a model's calls go, with which key and in which protocol."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from prompt_eval.core.errors import ModelUnusable
from prompt_eval.core.messages import Header, Model
from prompt_eval.models.clouds import Cloud, locate
from prompt_eval.models.logins import Login, LoginFailed, login_to
from prompt_eval.suites.models import CLOUDS

OPENAI_HOST = "api.openai.com"
OPENAI_REGION = re.compile(r"[a-z]{2}\.api\.openai\.com")
AZURE_HOST = re.compile(r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)")
# The variables that ask for workload identity in place of a key.
IDENTITIES = {"openai": "OPENAI_IDENTITY_PROVIDER_ID", "anthropic": "ANTHROPIC_FEDERATION_RULE_ID"}
# The variables for the address and the key, and the provider's own address.
DEFAULTS = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", f"https://{OPENAI_HOST}/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
}


class MissingKey(ModelUnusable):
    pass


@dataclass(frozen=True)
class Route:
    protocol: str  # responses, chat, messages, http or local
    address: str  # a base URL or, for `local`, the model
    key: str = field(default="", repr=False)
    reply_path: str | None = None
    is_from_config: bool = False  # the address is the config's, and not the one that the environment is for
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    cloud: Cloud | None = None
    login: Login | None = None  # in place of a key

    def url(self, path: str) -> str:
        """Keeps the address's query, such as an API version."""
        parts = urlsplit(self.address)
        return parts._replace(path=parts.path.rstrip("/") + path).geturl()

    @property
    def host(self) -> str:
        """The address for messages, without anything secret that it may hold."""
        return urlsplit(self.address).netloc.rpartition("@")[2] or "this machine"


def route_to(model: Model, env: Mapping[str, str]) -> Route:
    """It also signs in, so that no call is paid for in a run that cannot finish."""
    if model.provider == "local":
        return Route("local", model.name)
    endpoint, protocol = model.endpoint, protocol_of(model, env)
    cloud, address = (
        locate(model, protocol, env) if model.provider in CLOUDS else (None, own_address(model, env))
    )
    headers = tuple((each.name, _value_of(each, model, env)) for each in endpoint.headers)
    variable = endpoint.api_key_env or _usual_key(model, env)
    key, login = _secret(model, variable, env, "a key") if variable else "", None
    if not key and (cloud or endpoint.base_url is None):
        login = login_to(model.provider, cloud.region if cloud else address)
        try:
            login.current()
        except LoginFailed as failure:
            raise MissingKey(model, f"`{model.id}` could not sign in: {failure}") from None
    is_from_config = endpoint.base_url is not None
    return Route(protocol, address, key, endpoint.reply_path, is_from_config, headers, cloud, login)


def _usual_key(model: Model, env: Mapping[str, str]) -> str | None:
    """The key's variable where the config names none. None if there is to be no key."""
    if model.provider in CLOUDS:
        # On Azure one key serves a whole resource, but Claude's own variable comes first for Claude.
        variables = CLOUDS[model.provider][:: -1 if model.api == "messages" else 1]
        return next((each for each in variables if env.get(each, "").strip()), None)
    # A provider's key goes to an address from the config only if the config names that key.
    if model.endpoint.base_url is not None:
        return None
    variable = DEFAULTS[model.provider][1]
    return None if env.get(IDENTITIES[model.provider]) and not env.get(variable, "").strip() else variable


def _value_of(header: Header, model: Model, env: Mapping[str, str]) -> str:
    name, value, variable = header
    return _secret(model, variable, env, f"the header `{name}`") if variable else value


def _secret(model: Model, variable: str, env: Mapping[str, str], what: str) -> str:
    if not (value := env.get(variable, "").strip()):
        advice = "Set it in the environment; in a workflow, under the step's `env`, from a secret."
        raise MissingKey(model, f"`{model.id}` needs {what}, and `{variable}` is not set. {advice}")
    if not (value.isascii() and value.isprintable()):
        raise ModelUnusable(model, f"`{variable}` holds characters that no key has. Copy the key again.")
    return value


def protocol_of(model: Model, env: Mapping[str, str]) -> str:
    if model.provider not in ("openai", *CLOUDS):
        return "messages" if model.provider == "anthropic" else model.provider
    return model.api or ("responses" if _has_responses(model, env) else "chat")


def _has_responses(model: Model, env: Mapping[str, str]) -> bool:
    """Where it can be had it is the default, since newer models refuse tools on Chat."""
    if model.provider == "azure":
        return "/deployments/" not in (model.endpoint.base_url or "")
    if model.provider in CLOUDS:
        return bool(re.search(r"gpt-\d", model.name))
    parts = urlsplit(own_address(model, env))
    host = parts.hostname or ""
    is_azure = AZURE_HOST.fullmatch(host) and parts.path.rstrip("/").endswith("/openai/v1")
    return bool(host == OPENAI_HOST or OPENAI_REGION.fullmatch(host) or is_azure)


def own_address(model: Model, env: Mapping[str, str]) -> str:
    """That of a model which is not on a cloud."""
    if model.endpoint.base_url is not None:
        return model.endpoint.base_url
    variable, _, usual = DEFAULTS[model.provider]
    return env.get(variable) or usual
