"""The `model` and `judge` settings."""

import os
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from prompt_eval.core.masking import learn_address, learn_variable
from prompt_eval.core.messages import Endpoint, Header, Model, Price
from prompt_eval.core.text import quote
from prompt_eval.suites.strict import Section

# Each with the variables that may hold a key to it.
CLOUDS = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "vertex": (),
    "azure": ("AZURE_OPENAI_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"),
}
PROVIDERS = ("openai", "anthropic", *CLOUDS, "local", "http")
Api = Literal["responses", "chat"]
# A request's own parts, which the suite decides.
NOT_PARAMS = {"model", "messages", "input", "system", "instructions", "stream", "n", "tools"}


def _check_params(params: dict[str, Any]) -> dict[str, Any]:
    for name in params.keys() & NOT_PARAMS:
        raise ValueError(f"`{name}` is not a decoding parameter. Remove it from `params`.")
    return params


Params = Annotated[dict[str, Any], AfterValidator(_check_params)]


def _check_url(url: str) -> str:
    learn_address(url)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole URL, such as `http://localhost:11434/v1`.")
    if parts.username or parts.password:
        raise ValueError("a URL may not hold a password. Name the key's variable in `api_key_env`.")
    return url


def _check_id(written: str) -> str:
    provider, _, name = written.partition(":")
    if provider not in PROVIDERS or not name.strip():
        example = f"openai:{written}" if written and not name else "openai:gpt-6-luna"
        raise ValueError(
            f"{quote(written)} is not `provider:id`, such as {quote(example)}. "
            f"The providers are {', '.join(PROVIDERS)}."
        )
    return written


class FromEnvironment(Section):
    env: str = Field(description="The environment variable that holds the value.")


def _check_headers(written: Any) -> Any:
    if not isinstance(written, dict):
        raise ValueError("write each header as `NAME: VALUE` or `NAME: {env: VARIABLE}`.")
    checked: dict[str, Any] = {}
    for key, value in written.items():
        name = str(key).lower()
        if not re.fullmatch(r"[a-z0-9_.-]+", name) or name in ("host", "content-length", "transfer-encoding"):
            raise ValueError(f"{quote(key)} is not a header that can be set. Remove it.")
        if name in checked:
            raise ValueError(f"{quote(key)} is there twice. Remove one.")
        if isinstance(value, int | float):
            value = str(value).lower()
        if isinstance(value, str) and value.isascii() and value.isprintable() and "${" not in value:
            learn_address(f"{name}: {value}")
            checked[name] = value.strip()
        elif isinstance(value, dict) and list(value) == ["env"] and str(value["env"] or "").isidentifier():
            learn_variable(str(value["env"]))
            checked[name] = value
        else:
            raise ValueError(
                f"give {quote(key)} one line of ASCII, or write `{{env: VARIABLE}}` for a secret."
            )
    return checked


Headers = Annotated[
    dict[str, str | FromEnvironment],
    BeforeValidator(_check_headers, json_schema_input_type=dict[str, str | float | bool | FromEnvironment]),
]


class PriceSettings(Section):
    input: float = Field(ge=0, description="Dollars per million input tokens.")
    output: float = Field(ge=0, description="Dollars per million output tokens.")


class ModelSettings(Section):
    id: Annotated[str, AfterValidator(_check_id)] = Field(description="`provider:id`.")
    base_url: Annotated[str, AfterValidator(_check_url)] | None = Field(
        default=None, description="Where calls go."
    )
    api_key_env: str | None = Field(default=None, description="The environment variable that holds the key.")
    headers: Headers = Field(default={}, description="Extra headers for each call.")
    api: Literal[Api, "messages"] | None = Field(
        default=None, description="Which protocol to speak. `messages` is for Claude on a cloud."
    )
    reply_path: str | None = Field(
        default=None, description="For `http`: the field that holds the reply's text."
    )
    timeout: PositiveFloat | None = Field(default=None, description="Seconds to wait for one reply.")
    price: PriceSettings | None = Field(default=None, description="Overrides the known price.")

    @property
    def provider(self) -> str:
        return self.id.partition(":")[0]

    @property
    def signs_in(self) -> bool:
        """Whether it is on a cloud, and has no key to it."""
        has_key = any(os.environ.get(each, "").strip() for each in CLOUDS.get(self.provider, ()))
        return self.provider in CLOUDS and not (self.api_key_env or has_key)

    @model_validator(mode="after")
    def _check_endpoint(self) -> Self:
        if self.id.startswith("http:") and not self.base_url:
            raise ValueError("an `http` model needs `base_url`: the address of your endpoint.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("`api_key_env` is the name of an environment variable, never the key itself.")
        provider = self.provider
        if provider == "openai" and self.api == "messages":
            raise ValueError(
                "an `openai` model speaks `responses` or `chat`. Write `anthropic:` for Messages."
            )
        if provider in CLOUDS and "authorization" in self.headers:
            raise ValueError(
                "a cloud's client sets `Authorization`. Name a token's variable in `api_key_env`."
            )
        for variable in (self.api_key_env or "", *CLOUDS.get(provider, ())):
            learn_variable(variable)
        return self

    def to_model(self, api: str | None) -> Model:
        provider, _, name = self.id.partition(":")
        own = self.price
        price = Price(own.input, own.output, own.input, own.input) if own else None
        headers = (
            Header(key, value) if isinstance(value, str) else Header(key, variable=value.env)
            for key, value in self.headers.items()
        )
        endpoint = Endpoint(self.base_url, self.api_key_env, self.reply_path, tuple(sorted(headers)))
        if provider in CLOUDS and "claude" in name.lower():
            api = "messages"
        elif api == "messages":  # another model's
            api = None
        api = (self.api or api) if provider in ("openai", *CLOUDS) else None
        name = re.sub("^gemini", "google/gemini", name.strip()) if provider == "vertex" else name.strip()
        return Model(provider, name, endpoint, api, self.timeout, price)


class JudgeSettings(ModelSettings):
    params: Params = Field(default={}, description="The judge's decoding parameters.")
    template: str | None = Field(default=None, description="A file with your own judging prompt.")
    labels: str | None = Field(default=None, description="A file of people's labels, for `gate.min_kappa`.")


def spell_out(written: Any) -> Any:
    """`openai:x` is short for `{id: openai:x}`, and a URL for an `http` model at that address."""
    if not isinstance(written, str):
        return written
    if written.startswith(("http://", "https://")):
        return {"id": f"http:{urlsplit(written).hostname}", "base_url": written}
    return {"id": written}


def overridden(configured: Any, flag: str) -> dict[str, Any]:
    """A flag names another model. The configured endpoint still holds if the provider is the same."""
    old, new = spell_out(configured) or {}, spell_out(flag)
    if str(old.get("id")).partition(":")[0] != new["id"].partition(":")[0]:
        kept = {key: old[key] for key in ("template", "labels") if key in old}
    else:
        kept = {key: value for key, value in old.items() if key != "price" or old["id"] == new["id"]}
    return {**kept, **new}
