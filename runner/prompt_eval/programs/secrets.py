"""What the team's code is not given: our keys, the job's tokens, and the login to our models' clouds."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from prompt_eval.core.masking import KEY_VARIABLES
from prompt_eval.programs.types import Code

NO_KEY = "sk-prompt-eval-holds-the-key"
# With the files through which a step speaks to the runner.
WITHHELD = re.compile(
    r"(OPENAI|ANTHROPIC)_(?!.*(MODEL|VERSION)).*(KEY|TOKEN|HEADERS).*|INPUT_.*|ACTIONS_.*|GH_TOKEN"
    r"|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)|GIT_(DIR|WORK_TREE|INDEX_FILE)"
)


class Login(NamedTuple):
    variables: str  # a pattern
    folder: str  # in the home folder


LOGINS = {
    "bedrock": Login(
        r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(SESSION|SECURITY)_TOKEN|ROLE_ARN|WEB_IDENTITY_TOKEN_FILE"
        r"|(DEFAULT_)?PROFILE|(CONFIG|CREDENTIAL|SHARED_CREDENTIALS)_FILE|CONTAINER_.*)",
        ".aws",
    ),
    "vertex": Login(
        r"GOOGLE_(APPLICATION_CREDENTIALS|GHA_CREDS_PATH)|CLOUDSDK_(AUTH_.*|CONFIG)", ".config/gcloud"
    ),
    "azure": Login(
        r"AZURE_(CLIENT_.*|FEDERATED_TOKEN_FILE|USERNAME|PASSWORD|CONFIG_DIR)"
        r"|IDENTITY_(ENDPOINT|HEADER)|MSI_(ENDPOINT|SECRET)",
        ".azure",
    ),
}


def without_secrets(code: Code) -> dict[str, str]:
    """Our environment. A key leaves a stand-in, without which an SDK would not start."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not WITHHELD.fullmatch(name) and not _is_login(name, code)
    }
    return env | dict.fromkeys({"OPENAI_API_KEY", "ANTHROPIC_API_KEY", *KEY_VARIABLES & env.keys()}, NO_KEY)


def login_files(code: Code) -> Iterator[Path]:
    named = (value for name, value in os.environ.items() if _is_login(name, code))
    return (Path(each).resolve() for each in named if os.path.isfile(each))  # noqa: PTH113 (a token may be too long for Path)


def _is_login(variable: str, code: Code) -> bool:
    return any(re.fullmatch(LOGINS[cloud].variables, variable) for cloud in code.our_clouds)
