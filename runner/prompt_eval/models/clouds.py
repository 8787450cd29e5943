"""Where each cloud serves a model. No SDK is needed to know that, so a run from the cache loads none."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from prompt_eval.core.errors import ModelUnusable
from prompt_eval.core.messages import Model
from prompt_eval.core.text import quote

# Bedrock has two services. Mantle takes the bare ids, and Runtime the profiles, ARNs and versioned ids.
RUNTIME_ID = re.compile(r"^(global|[a-z]{2}|apac|us-gov)\.|:|-v\d+$")
REGION = r"[a-z0-9-]+"


class Cloud(NamedTuple):
    service: str  # bedrock-runtime, bedrock-mantle, vertex or azure
    region: str = ""
    project: str = ""


def locate(model: Model, protocol: str, env: Mapping[str, str]) -> tuple[Cloud, str]:
    """The cloud, and the base URL for its SDK. A `base_url` without a path gets the cloud's own."""
    find = {"bedrock": _bedrock, "vertex": _vertex, "azure": _azure}[model.provider]
    cloud, origin, path = find(model, protocol, env)
    if model.endpoint.base_url is None:
        return cloud, origin + path
    parts = urlsplit(model.endpoint.base_url)
    return cloud, parts._replace(path=parts.path.rstrip("/") or path).geturl()


def _bedrock(model: Model, protocol: str, env: Mapping[str, str]) -> tuple[Cloud, str, str]:
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or _region_of_profile()
    region = _setting(model, {"AWS_REGION": region}, "AWS_REGION", REGION, "us-east-1")
    named = re.search(r"bedrock-(runtime|mantle)", model.endpoint.base_url or "")
    if named[1] == "runtime" if named else RUNTIME_ID.search(model.name):
        path = "" if protocol == "messages" else "/openai/v1"
        return Cloud("bedrock-runtime", region), f"https://bedrock-runtime.{region}.amazonaws.com", path
    path = "/anthropic" if protocol == "messages" else "/openai/v1"
    return Cloud("bedrock-mantle", region), f"https://bedrock-mantle.{region}.api.aws", path


def _region_of_profile() -> str:
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        return Session().get_config_variable("region") or ""
    except BotoCoreError:
        return ""


def _vertex(model: Model, protocol: str, env: Mapping[str, str]) -> tuple[Cloud, str, str]:
    project = _setting(model, env, "GOOGLE_CLOUD_PROJECT", r"\w[\w.:-]*", "my-project")
    region = _setting(model, env, "GOOGLE_CLOUD_LOCATION", REGION, "global")
    several = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    origin = f"https://{several.get(region, f'{region}-aiplatform')}.googleapis.com"
    publisher = "publishers/openai/v1" if protocol == "responses" else "endpoints/openapi"
    path = "/v1" if protocol == "messages" else f"/v1/projects/{project}/locations/{region}/{publisher}"
    return Cloud("vertex", region, project), origin, path


def _azure(model: Model, protocol: str, env: Mapping[str, str]) -> tuple[Cloud, str, str]:
    example = "https://my-resource.services.ai.azure.com"
    written = model.endpoint.base_url or _setting(
        model, env, "AZURE_OPENAI_ENDPOINT", r"https?://\S+", example
    )
    # Azure's portal shows the address with any of these paths.
    origin = re.sub(r"(?<!/)/((openai|anthropic|api/projects)([/?].*)?)?$", "", written)
    return Cloud("azure"), origin, "/anthropic" if protocol == "messages" else "/openai/v1"


def _setting(model: Model, env: Mapping[str, str], variable: str, pattern: str, example: str) -> str:
    value = env.get(variable, "").strip()
    if not re.fullmatch(pattern, value):
        found = f"is {quote(value)}" if value else "is not set"
        raise ModelUnusable(
            model, f"`{model.id}` needs `{variable}`, which {found}. Set it to a value like `{example}`."
        )
    return value
