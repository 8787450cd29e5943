"""The workflows that `init` writes pass both linters."""

import subprocess

import pytest

from tests.slow.rigs.linters import actionlint, zizmor
from tests.support.repo import Repo

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("branch", "flags"),
    [
        ("main", ("--model", "openai:x")),
        ("release/c++", ("--model", "anthropic:x", "--judge", "openai:y")),
        ("1.0", ("--model", "local:org/model")),
    ],
)
def test_the_linters_find_nothing(repo: Repo, branch: str, flags: tuple[str, ...]) -> None:
    repo.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    repo.commit({"prompts/reply.txt": "Reply."})
    assert repo.cli("init", *flags).code == 0
    lint(repo)


@pytest.mark.parametrize("manifest", ["uv.lock", "requirements.txt", "pnpm-lock.yaml"])
def test_they_find_nothing_in_the_host_workflow(repo: Repo, manifest: str) -> None:
    code = {"api/ask.ts": "export const askPrompt = () => `You are a guide.`;"}
    if manifest != "pnpm-lock.yaml":
        code = {"api/ask.py": 'def ask_prompt(far):\n    return "You are a guide." + str.title(far)\n'}
    repo.commit(code | {f"api/{manifest}": ""})
    assert repo.cli("init").code == 0
    assert f"Install from {manifest}" in lint(repo)


def lint(repo: Repo) -> str:
    workflow = repo.path / ".github/workflows/prompt-eval.yml"
    for command in ([actionlint()], [zizmor(), "--offline"]):
        done = subprocess.run([*command, workflow], cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return workflow.read_text("utf-8")
