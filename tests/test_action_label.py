"""Accepting a `review` with the label."""

from typing import Any

import pytest

from prompt_eval.action.github.comment import Shown
from prompt_eval.action.github.label import LABEL
from tests.support import shop
from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Repo
from tests.support.shop import CASES, PROMPT, open_shop
from tests.support.workflow_run import Job, Workflow


@pytest.fixture
def shown(repo: Repo, provider: FakeProvider, workflow: Workflow) -> Job:
    """A pull request whose comment shows that c2 regressed."""
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    assert job.run().verdict == "review"
    return job


def test_the_label_covers_what_was_shown_until_it_is_removed(
    shown: Job, repo: Repo, github: FakeGitHub, workflow: Workflow
) -> None:
    def push(files: dict[str, Any]) -> int:
        repo.commit(files)
        return workflow.pull_request().run().code

    accepted = workflow.pull_request(label=LABEL).run()
    assert (accepted.code, accepted.verdict, github.state(shown.head_sha)) == (0, "pass", "success")
    assert "Accepted by `maintainer` (`max_regressions`): 1 case regressed" in github.bodies()[0]
    assert "`c2`" in github.bodies()[0]

    assert workflow.pull_request(label="docs").run().code == 0
    assert push({"README.md": "Hello"}) == 0
    assert push({PROMPT: "{{ broken"}) == 1
    assert push({PROMPT: "Reworded, and wrong 2"}) == 0

    assert push({PROMPT: "wrong 2,4"}) == 1
    assert "before this was shown" in github.bodies()[0]
    assert push({"README.md": "Showing it twice accepts nothing."}) == 1

    github.remove_label(LABEL)
    labelled = workflow.pull_request(label=LABEL)
    assert labelled.run().code == 0

    assert workflow.pull_request(label=LABEL, action="unlabeled").run().code == 1
    assert labelled.run().code == 1  # a re-run's event still has the label
    assert len(github.bodies()) == 1


@pytest.mark.parametrize("actor", ["triager", "labeller[bot]"])
def test_only_a_person_with_write_access_accepts(
    shown: Job, github: FakeGitHub, workflow: Workflow, actor: str
) -> None:
    github.roles["labeller[bot]"] = "write"
    assert workflow.pull_request(label=LABEL, sender=actor).run().code == 1
    assert "it takes a person with write access" in github.bodies()[0]


def test_a_push_just_before_the_label_is_not_covered(shown: Job, repo: Repo, workflow: Workflow) -> None:
    repo.commit({PROMPT: "wrong 2,4"})
    pushed, labelled = workflow.pull_request(), workflow.pull_request(label=LABEL)
    assert (pushed.run().code, labelled.run().code) == (1, 1)

    repo.commit({PROMPT: "wrong 2"})
    assert workflow.pull_request().run().code == 0


def test_a_label_in_advance_covers_nothing_and_none_clears_fail_or_error(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    early = workflow.pull_request(label=LABEL)
    assert (early.run().code, early.run().code) == (1, 1)

    github.remove_label(LABEL)
    assert workflow.pull_request(label=LABEL).run(env={"OPENAI_API_KEY": None}).code == 2
    assert workflow.pull_request(action="reopened").run().code == 0  # the error lost no acceptance

    repo.commit({PROMPT: "prose 2"})
    assert workflow.pull_request().run().verdict == "fail"
    github.remove_label(LABEL)
    assert workflow.pull_request(label=LABEL).run().verdict == "fail"
    assert "A reviewer cannot accept this" in github.bodies()[0]


def test_an_edited_comment_widens_nothing(
    shown: Job, repo: Repo, github: FakeGitHub, workflow: Workflow
) -> None:
    repo.commit({PROMPT: "wrong 2,4"})
    keys = "".join(workflow.pull_request(number=2).run().suite["reasons"][0]["keys"])
    [ours] = github.comments[1]
    ours["body"] = ours["body"].replace(" -->", f"{keys} -->", 1)
    # A status with the right seal counts for nothing if a person set it.
    [record] = Shown.all_in(ours["body"])
    github.add_status(
        shown.head_sha, "failure", creator="author", context="prompt-eval",
        target_url=f"https://github.example/actions/runs/1#-{record.seal(1)}",
    )  # fmt: skip

    assert workflow.pull_request(label=LABEL).run().code == 1


def test_an_unrelated_event_does_not_give_noise_another_try(
    shown: Job, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    provider.answer = lambda call: shop.model(call).replace("-1", "2")
    before = len(provider.calls), len(github.writes)

    for job in (workflow.pull_request(label="docs"), workflow.pull_request(action="edited")):
        result = job.run()
        assert (result.code, result.outputs["verdict"]) == (1, "review")
        assert "needs review in shop" in result.summary
    assert (len(provider.calls), len(github.writes)) == before
    assert job.run().code == 0  # a re-run measures


def test_another_labels_run_stands_in_for_one_that_github_dropped(
    shown: Job, github: FakeGitHub, workflow: Workflow
) -> None:
    github.add_label(LABEL)
    assert workflow.pull_request(label="docs").run().code == 0
    github.remove_label(LABEL)
    assert workflow.pull_request(label="urgent").run().code == 1


def test_a_label_that_cannot_be_checked_accepts_nothing_and_is_not_lost(
    shown: Job, github: FakeGitHub, workflow: Workflow
) -> None:
    job = workflow.pull_request(label=LABEL)
    github.fail("GET", "/permission", status=403)
    assert job.run().code == 1
    assert "re-run the job" in github.bodies()[0]
    assert github.state(job.head_sha) == "failure"
    github.recover()
    assert job.run().code == 0


def test_the_merge_queue_follows_the_pull_requests_label(
    shown: Job, repo: Repo, github: FakeGitHub, workflow: Workflow
) -> None:
    assert workflow.merge_group().run().code == 1
    assert workflow.pull_request(label=LABEL).run().code == 0
    comments = github.bodies()
    repo.switch("main")
    repo.commit({CASES: shop.cases(8)})

    queued = workflow.merge_group()

    assert (queued.run().code, github.state(queued.sha), github.bodies()) == (0, "success", comments)
