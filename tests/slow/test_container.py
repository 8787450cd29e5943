"""The real Dockerfile, built with buildah, on a workspace that another user owns."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import pytest

from tests.slow.rigs.container import RUNNER_USER, STAND_IN, Buildah, buildah
from tests.slow.rigs.tools import free_port, serving, sh
from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import PROJECT, Repo
from tests.support.shop import GOOD, PROMPT, ids, open_shop
from tests.support.workflow_run import Workflow

pytestmark = pytest.mark.slow

USER, GROUP = RUNNER_USER.split(":")
AS_RUNNER = ("setpriv", f"--reuid={USER}", f"--regid={GROUP}", "--clear-groups")


class Built(NamedTuple):
    builder: Buildah
    image: str


@pytest.fixture(scope="module")
def built() -> Iterator[Built]:
    """As a release builds it, which is every step of the Dockerfile."""
    with buildah() as builder:
        yield Built(builder, builder.build(PROJECT, BYTECODE="yes"))


def test_the_main_job_runs_and_leaves_a_usable_workspace(
    built: Built, repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    # The user's own modules may have the names of ours.
    namesakes = ("yaml.py", "click.py", "sitecustomize.py", "prompt_eval/__init__.py")
    open_shop(repo, provider, dict.fromkeys(namesakes, "raise SystemExit('from the workspace')"))
    repo.env["PYTHONPATH"] = "."
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    red = built.builder.run_job(built.image, job, {"html": "out/report.html", "junit": "out/junit.xml"})

    assert (red.code, ids(red.suite["regressions"])) == (1, ["c2"]), red.output
    assert github.state(job.head_sha) == "failure"
    assert any(job.folder.glob("temp/**/*.sqlite3")) and (job.workspace / "out/report.html").is_file()
    assert sh("find", job.folder, "-not", "-uid", USER) == ""
    # A later step commits, and the next job on this runner clears everything away.
    later = "git add --force . && git -c user.name=CI -c user.email=ci@example.invalid commit -m Reports"
    mounts = {job.folder / "temp": "/github/runner_temp"}
    script = f"{later} && rm -r .git ./* /github/runner_temp/*"
    step = built.builder.run(built.image, job.workspace, {}, mounts, [*AS_RUNNER, "sh", "-c", script])
    assert step.code == 0, step.output

    repo.commit({PROMPT: f"{GOOD} Please."})
    job = workflow.pull_request()
    green = built.builder.run_job(built.image, job, {"model": "anthropic:shop-1"})
    assert (green.code, green.verdict) == (0, "pass"), green.output
    [comment] = github.bodies()
    assert "no regression" in comment


def test_git_can_fetch_over_http(built: Built, repo: Repo) -> None:
    """The image holds only a part of git, and the job above fetches from a folder."""
    commit, port = repo.commit(), free_port()
    repo.git("update-server-info")
    url = f"http://127.0.0.1:{port}/"
    script = f"git init && git fetch {url} main && git rev-parse FETCH_HEAD"
    script += " && test -x $(git --exec-path)/git-remote-https"
    with serving(
        [sys.executable, "-m", "http.server", "--bind=127.0.0.1", str(port)], url, cwd=repo.path / ".git"
    ):
        done = built.builder.run(built.image, repo.scratch, {}, program=["sh", "-c", script])
    assert done.code == 0 and commit in done.stdout, done.output


def test_the_image_adds_at_most_260_megabytes(built: Built) -> None:
    assert 0 < built.builder.size(built.image) - built.builder.size(STAND_IN) <= 260e6
