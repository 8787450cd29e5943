"""llama.cpp's server with a small real model. It speaks Chat Completions, Responses and Messages."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.slow.rigs.tools import conda, free_port, installed, serving, sh
from tests.support.fake_provider import provider_env

SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"


@dataclass(frozen=True)
class LlamaServer:
    url: str
    model: str = "smollm2"

    @property
    def env(self) -> dict[str, str]:
        return provider_env(self.url)


@contextmanager
def llama_server() -> Iterator[LlamaServer]:
    program = conda("llama.cpp", "llama.cpp=*=cpu*") / "llama-server"
    weights = installed("smollm2", _convert) / "model.gguf"
    port = free_port()
    server = LlamaServer(f"http://127.0.0.1:{port}")
    options = (
        f"--alias {server.model} --host 127.0.0.1 --port {port} -t 1 -c 4096 --jinja --offline --no-webui"
    )
    with serving([program, "--model", weights, *options.split()], f"{server.url}/health"):
        yield server


def _convert(folder: Path) -> None:
    folder.mkdir()
    with tempfile.TemporaryDirectory() as venv:
        sh(sys.executable, "-m", "venv", venv)
        python = Path(venv, "bin", "python")
        sh(python, "-m", "pip", "install", "gguf", "huggingface-hub", "safetensors")
        sh(python, Path(__file__).with_name("write_gguf.py"), SOURCE, folder / "model.gguf")
