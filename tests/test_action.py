"""The Action's main job, run as the runner would: a shallow test merge, a loopback GitHub."""

import pytest

from tests.support.fake_github import FakeGitHub
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Repo, finish
from tests.support.shop import GOOD, PROMPT, ids, open_shop
from tests.support.workflow_run import Workflow


@pytest.mark.parametrize("github", ["", "/api/v3"], indirect=True, ids=["github.com", "enterprise"])
def test_one_comment_goes_from_red_to_green(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    first = workflow.pull_request()
    red = first.result(*finish(first.start()))

    assert (red.code, ids(red.suite["regressions"])) == (1, ["c2"]), red.output
    assert red.outputs == {
        "verdict": "review",
        "baseline-pass-rate": "1.0",
        "candidate-pass-rate": "0.8333",
        "regressions": "1",
        "promoted": "",
        "report": "prompt-eval-reports/prompt-eval.json",
    }
    [comment] = github.bodies()
    for text in (comment, red.summary):
        assert "1 case regressed in `shop`" in text
        assert "add the label `prompt-eval:accept`" in text
        assert "prompt-eval run --base main --suite shop" in text
    assert [each["state"] for each in github.statuses[first.head_sha]] == ["pending", "failure"]
    [annotation] = red.commands
    assert (annotation.name, annotation.properties["file"]) == ("error", PROMPT)
    assert "c2" in annotation.message

    repo.commit({PROMPT: f"{GOOD} Please."})
    second = workflow.pull_request()
    green = second.run()

    assert (green.code, green.verdict, green.commands) == (0, "pass", [])
    [comment] = github.bodies()
    assert "no regression in `shop`" in comment
    assert github.state(second.head_sha) == "success"
    assert not github.refused
    assert repo.git("status", "--porcelain", cwd=green.workspace) == ""
