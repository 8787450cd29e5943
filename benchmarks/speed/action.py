"""The same job as a pull request's step, on the tests' stand-ins for the runner and for GitHub."""

import time
from contextlib import closing
from pathlib import Path

from benchmarks.speed.timing import Server
from benchmarks.speed.workload import repository
from tests.support.fake_github import FakeGitHub
from tests.support.repo import Repo, finish
from tests.support.workflow_run import Workflow


def time_job(folder: Path, count: int, edit: bool, on: Server) -> float:
    env = {"OPENAI_BASE_URL": on.url, "OPENAI_API_KEY": "benchmark"}
    with FakeGitHub("") as github, closing(Repo(folder, env)) as repo:
        repository(repo.path, count, edit=edit)
        repo.branch("change")
        repo.commit()
        job = Workflow(repo, github).pull_request()
        started = time.perf_counter()
        code, *output = finish(job.start())
        seconds = time.perf_counter() - started
    if code:
        raise SystemExit("".join(output))
    return seconds
