"""The real frameworks and toolchains that the team's code runs on."""

import os
import sys
from pathlib import Path

from tests.slow.rigs.tools import conda, installed, sh

PYTHON_PACKAGES = (
    *("langgraph==1.3.6", "langchain==1.7.1", "langchain-openai==1.8.11", "langchain-anthropic==1.9.3"),
    *("pydantic-ai-slim[openai,anthropic]==2.85.0", "openai-agents==0.30.0", "litellm==1.115.1"),
)
VERCEL = ("ai@7.1.21", "@ai-sdk/openai@4.0.145", "@ai-sdk/anthropic@4.0.129", "zod@4.6.7", "tsx@4.23.18")
# Or LiteLLM would fetch its price list.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def python_frameworks() -> Path:
    """The bin folder of a virtual environment."""

    def install(folder: Path) -> None:
        sh(sys.executable, "-m", "venv", folder)
        sh(folder / "bin/pip", "install", *PYTHON_PACKAGES)

    return installed("frameworks", install) / "bin"


def node() -> Path:
    return conda("node", "nodejs=24")


def node_modules(*packages: str) -> Path:
    env = os.environ | {"PATH": f"{node()}{os.pathsep}{os.environ['PATH']}"}
    name = "-".join(each for each in packages if "/" not in each)
    return (
        installed(name, lambda at: sh("npm", "install", "--prefix", at, *packages, env=env)) / "node_modules"
    )


def go() -> Path:
    return conda("go", "go-nocgo")
