"""The Action asks no more of the runner and of GitHub than it needs."""

import json
from pathlib import Path

import pytest

from prompt_eval.action.github.label import LABEL
from tests.support import shop
from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Repo
from tests.support.shop import GOOD, PROMPT
from tests.support.workflow_run import Job, Workflow


def test_a_few_variables_and_fields_are_enough(job: Job, github: FakeGitHub) -> None:
    pull = job.payload["pull_request"]
    sides = {side: {"sha": pull[side]["sha"]} for side in ("base", "head")}
    variables = job.prepare()
    Path(variables["GITHUB_EVENT_PATH"]).write_text(json.dumps({"number": 1, "pull_request": sides}))
    spare = ("SERVER_URL", "WORKSPACE", "RUN_ID", "RUN_ATTEMPT", "WORKFLOW_REF", "REF", "JOB", "ACTOR")

    result = job.run_step(variables | {f"GITHUB_{name}": None for name in spare})

    assert (result.code, github.state(job.head_sha)) == (1, "failure")
    assert "1 case regressed" in github.bodies()[0]
    assert f"[run]({github.origin}/" in github.bodies()[0]


@pytest.mark.parametrize("origin", [None, {"full_name": "someone/else"}], ids=["deleted", "by name"])
def test_a_fork_is_known_without_ids(job: Job, origin: dict[str, str] | None) -> None:
    job.payload["pull_request"]["head"]["repo"], job.restricted = origin, True
    del job.payload["pull_request"]["base"]["repo"]
    assert "A maintainer who has read this commit" in job.run().summary


def test_a_maintainers_run_asks_for_the_default_branch(job: Job, workflow: Workflow) -> None:
    manual = workflow.workflow_dispatch()
    del manual.payload["repository"]
    assert manual.run({"pull-request": "1", "commit": job.head_sha}).verdict == "review"


def test_deleting_a_branch_changes_no_prompt(job: Job, workflow: Workflow) -> None:
    push = workflow.push(before=job.head_sha)
    push.payload |= {"deleted": True, "after": "0" * 40}
    assert push.run().verdict == "skip"


def test_all_goes_on_when_the_pull_request_cannot_be_read(
    job: Job, repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    github.fail("GET", "/pulls/", status=404)
    assert job.run().code == 1
    assert "1 case regressed" in github.bodies()[0]

    provider.answer = lambda call: shop.model(call).replace("-1", "2")
    assert workflow.pull_request(label="docs").run().code == 1
    provider.answer = shop.model

    labelled = workflow.pull_request(label=LABEL)
    assert labelled.run().code == 0
    github.remove_label(LABEL)
    assert labelled.run().code == 1  # its event still has the label

    repo.commit({PROMPT: f"{GOOD} Please."})
    workflow.pull_request().run()
    job.run()
    [comment] = github.bodies()
    assert "no regression" in comment


def test_a_label_accepts_under_an_apps_token(job: Job, github: FakeGitHub, workflow: Workflow) -> None:
    github.login = "some-app[bot]"
    job.run()
    assert workflow.pull_request(label=LABEL).run().code == 0
    assert "regressions in `shop`, accepted by `maintainer`" in github.bodies()[0]


def test_a_job_that_cannot_set_a_status_says_why_no_label_helps(
    job: Job, github: FakeGitHub, workflow: Workflow
) -> None:
    github.fail(path="/statuses", status=403)
    github.fail(path="/user", status=404)
    job.run()
    assert workflow.pull_request(label=LABEL).run().code == 1
    [comment] = github.bodies()
    assert "takes the permission `statuses: write`" in comment


def test_no_token_gives_one_warning(job: Job) -> None:
    result = job.run({"github-token": ""})
    assert (result.code, [each.name for each in result.annotations]) == (1, ["warning", "error"])
