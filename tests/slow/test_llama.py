"""The three wire protocols, through the command line and the real SDKs, against llama.cpp's server."""

from collections.abc import Iterator

import pytest

from tests.slow.rigs.llama import LlamaServer, llama_server
from tests.support.repo import Repo
from tests.support.shop import ids

pytestmark = pytest.mark.slow

PROMPT = """SYSTEM: Answer with the city alone.
USER: What is the capital of Italy?
ASSISTANT: Rome
USER: What is the capital of {{ country }}?
"""
CASES = [{"id": "france", "vars": {"country": "France"}, "must_include": "Paris"}]


@pytest.fixture(scope="module")
def server() -> Iterator[LlamaServer]:
    with llama_server() as running:
        yield running


@pytest.mark.parametrize(
    ("vendor", "api"), [("openai", "chat"), ("openai", "responses"), ("anthropic", None)]
)
def test_a_harmless_edit_passes_and_a_bad_one_is_blocked(
    repo: Repo, server: LlamaServer, vendor: str, api: str | None
) -> None:
    config = {
        "model": {"id": f"{vendor}:{server.model}", "api": api},
        "params": {"temperature": 0, "max_tokens": 16},
        "suites": {"capitals": {"prompt": "prompt.txt", "cases": "cases.json"}},
    }
    repo.commit({"prompt-eval.yml": config, "prompt.txt": PROMPT, "cases.json": CASES})

    repo.write({"prompt.txt": PROMPT.replace("Answer", "Reply")})
    harmless = repo.run(env=server.env)
    assert (harmless.code, harmless.suite["candidate"]["pass_rate"]) == (0, 1), harmless.output
    spent = harmless.report["usage"]
    assert (spent["calls"], spent["retries"]) == (2, 0)
    assert spent["candidate"]["input_tokens"] > 20 and spent["candidate"]["output_tokens"] > 0

    repo.write({"prompt.txt": PROMPT.replace("capital of {{", "currency of {{").replace("city", "currency")})
    bad = repo.run(env=server.env)
    assert (bad.code, ids(bad.suite["regressions"])) == (1, ["france"]), bad.output
