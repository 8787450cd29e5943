"""One comment, whatever GitHub, other people and other runs do."""

import threading
from typing import Any

import pytest

from tests.support import shop
from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import Call, FakeProvider
from tests.support.repo import Repo, finish
from tests.support.shop import GOOD, PROMPT
from tests.support.workflow_run import Job, Workflow


def test_ours_is_found_on_page_two_among_copies_of_its_marker(job: Job, github: FakeGitHub) -> None:
    job.run()
    ours = github.comments[1].pop()
    github.add_comment(ours["body"], author="author")
    github.add_comment(f"Another workflow quotes it:\n{ours['body']}")
    for number in range(120):
        github.add_comment(f"Remark {number}", author="maintainer")
    others = github.bodies()
    github.add_comment(ours["body"].replace("1 case regressed", "Stale"))

    job.run()

    assert github.bodies()[:-1] == others
    assert "1 case regressed" in github.bodies()[-1]


def test_an_apps_token_finds_its_own_comment(job: Job, github: FakeGitHub) -> None:
    github.login = "some-app[bot]"
    job.run()
    job.run()
    github.fail("POST", "/statuses", status=403)
    job.run()
    assert len(github.bodies()) == 1


def test_an_older_commits_run_does_not_replace_the_newer_result(
    job: Job, repo: Repo, github: FakeGitHub, workflow: Workflow
) -> None:
    repo.commit({PROMPT: f"{GOOD} Please."})
    newer = workflow.pull_request()
    newer.run()
    comments = github.bodies()

    assert job.run().code == 1

    assert github.bodies() == comments
    assert (github.state(job.head_sha), github.state(newer.head_sha)) == ("failure", "success")


def test_a_run_that_another_overtook_on_the_same_commit_says_nothing(
    job: Job, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    go_on = threading.Event()

    def slow_and_lenient(call: Call) -> str:
        go_on.wait(60)
        return shop.model(call).replace("-1", "2")

    provider.answer = slow_and_lenient
    older = job.start()
    provider.wait_for_calls(12)
    provider.answer = shop.model
    assert workflow.pull_request(action="reopened").run().code == 1
    go_on.set()

    assert finish(older)[0] == 0
    assert github.state(job.head_sha) == "failure"
    assert "1 case regressed" in github.bodies()[0]


def test_a_rerun_against_a_former_base_says_nothing(
    job: Job, repo: Repo, github: FakeGitHub, workflow: Workflow
) -> None:
    repo.git("branch", "broken")
    former = workflow.pull_request(base="broken")
    assert workflow.pull_request(action="edited").run().code == 1
    writes = len(github.writes)

    assert former.run().verdict == "skip"
    assert len(github.writes) == writes


@pytest.mark.parametrize("after_write", [True, False])
def test_a_failed_post_ends_in_one_comment(job: Job, github: FakeGitHub, after_write: bool) -> None:
    github.fail("POST", "/comments", times=1, after_write=after_write)
    assert job.run().code == 1
    assert len(github.bodies()) == 1
    assert sum(each.path.endswith("/comments") for each in github.writes) == (1 if after_write else 2)


def test_two_first_runs_at_once_end_in_one_comment(job: Job, github: FakeGitHub) -> None:
    github.race_next_comment()
    job.run()
    assert len(github.bodies()) == 1


def test_a_failed_listing_adds_no_second_comment(job: Job, github: FakeGitHub) -> None:
    job.run()
    github.fail("GET", "/comments")
    assert job.run().code == 1
    assert (len(github.bodies()), github.state(job.head_sha)) == (1, "failure")


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ({"method": "POST", "status": 403}, "`pull-requests: write`"),
        ({"status": 401}, "401"),
        ({"status": 429, "headers": {"retry-after": "3600"}}, "429"),
        ({"delivery": "reset"}, "ConnectionError"),
        ({"status": 200}, "Could not"),
    ],
)
def test_the_verdict_stands_when_github_fails(
    job: Job, github: FakeGitHub, fault: dict[str, Any], warning: str
) -> None:
    github.fail(**fault)
    result = job.run()
    assert (result.code, result.outputs["verdict"]) == (1, "review")
    assert "1 case regressed" in result.summary
    assert any(each.name == "warning" and warning in each.message for each in result.annotations)
