"""Every test gets its own servers, repository and home folder, so tests can run in parallel."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Repo
from tests.support.shop import PROMPT, open_shop
from tests.support.workflow_job import Job
from tests.support.workflow_run import Workflow


@pytest.fixture
def provider() -> Iterator[FakeProvider]:
    with FakeProvider() as server:
        yield server


@pytest.fixture
def repo(tmp_path: Path, provider: FakeProvider) -> Iterator[Repo]:
    with closing(Repo(tmp_path, provider.env)) as repository:
        yield repository


@pytest.fixture
def github(request: pytest.FixtureRequest) -> Iterator[FakeGitHub]:
    """Parametrise it indirectly with "/api/v3" for GitHub Enterprise Server."""
    with FakeGitHub(getattr(request, "param", "")) as server:
        yield server


@pytest.fixture
def workflow(repo: Repo, github: FakeGitHub) -> Workflow:
    return Workflow(repo, github)


@pytest.fixture
def job(repo: Repo, provider: FakeProvider, workflow: Workflow) -> Job:
    """The job of a pull request that breaks the shop's case `c2`."""
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    return workflow.pull_request()
