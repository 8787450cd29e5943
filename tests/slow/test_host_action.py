"""host/action.yml under act in host mode, with a loopback GitHub and model."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.slow.rigs.tools import conda, installed, sh
from tests.support.code_suites import open_code, saying
from tests.support.fake_github import TOKEN, FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import PROJECT, Repo, finish
from tests.support.workflow_run import Workflow

pytestmark = pytest.mark.slow

WORKFLOW = """
on: pull_request
jobs:
  prompt-eval:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: '[[ $GITHUB_API_URL == http://127.0.0.1:* ]]'
      - name: Install a dependency that only the job has, on a Python that is too old for the runner
        run: |
          "$OLD_PYTHON" -m venv --without-pip "$RUNNER_TEMP/team"
          touch "$RUNNER_TEMP/team/lib/python3.9/site-packages/only_here.py"
          echo "$RUNNER_TEMP/team/bin" >> "$GITHUB_PATH"
      - id: eval
        uses: org/prompt-eval-action/host@v1
        with: {max-calls: 100}
      - if: always()
        run: echo "Found ${{ steps.eval.outputs.verdict }} with ${{ steps.eval.outputs.regressions }}."
"""
# act makes up its own values for these, unless it is given them.
FROM_THE_EVENT = ("API_URL", "SERVER_URL", "REPOSITORY", "REF", "RUN_ID", "WORKFLOW_REF")


def wheels() -> Path:
    """So that the job itself needs no network."""
    locks = (f"--requirement={PROJECT}/requirements/{name}.txt" for name in ("image", "runtime"))
    download = (sys.executable, "-m", "pip", "download", "--no-deps", *locks)
    return installed("wheels", lambda folder: sh(*download, "--dest", folder))


def test_it_blocks_a_regression_in_code_on_the_jobs_own_python(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow, tmp_path: Path
) -> None:
    action, act, packages = tmp_path / "action", conda("act", "act") / "act", str(wheels())
    for name in ("host", "runner", "requirements"):
        shutil.copytree(PROJECT / name, action / name)
    shutil.copy(PROJECT / "entrypoint.py", action)
    files = {".github/workflows/prompt-eval.yml": WORKFLOW, "shop/__init__.py": "import only_here"}
    open_code(repo, provider, "app", files)
    repo.commit(saying("wrong 2"))
    job = workflow.pull_request()
    usual = job.prepare()
    given = {f"GITHUB_{name}": usual[f"GITHUB_{name}"] for name in FROM_THE_EVENT} | provider.env
    given |= {"SHA_REF": job.sha, "OLD_PYTHON": str(conda("python3.9", "python=3.9") / "python")}
    given |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": packages, "UV_OFFLINE": "1", "UV_FIND_LINKS": packages}
    command = [
        *(act, "pull_request", "--eventpath", usual["GITHUB_EVENT_PATH"], f"--secret=GITHUB_TOKEN={TOKEN}"),
        *("--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-", "--action-offline-mode"),
        *("--no-cache-server", "--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"),
        f"--local-repository=org/prompt-eval-action@v1={action}",
        *(f"--env={name}={value}" for name, value in given.items()),
    ]
    env = {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    env["PATH"] = f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.environ['PATH']}"
    code, log, errors = finish(repo.spawn(command, job.workspace, env))
    assert (code, "Found review with 1." in log) == (1, True), log + errors
    [comment] = github.comments[1]
    assert "c2" in comment["body"]
    assert github.refused == []
