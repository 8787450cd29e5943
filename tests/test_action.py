"""The Action's main job, run as the runner would: a shallow test merge, a loopback GitHub."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.support import shop
from tests.support.fake_github import REPOSITORY, TOKEN, FakeGitHub
from tests.support.fake_provider import FakeProvider, Fault
from tests.support.github_git import BASIC, GitServer
from tests.support.repo import Repo, finish
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, ids, open_shop
from tests.support.workflow_run import Workflow


@pytest.mark.parametrize("github", ["", "/api/v3"], indirect=True, ids=["github.com", "enterprise"])
def test_one_comment_goes_from_red_to_green(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    first = workflow.pull_request()
    red = first.run() if github.prefix else first.result(*finish(first.start()))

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
        assert "needs review in `shop`. Worse overall: 0 fixed, 1 broke" in text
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


def test_the_baseline_is_the_merges_first_parent(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    """Main has changed the prompt since, and the event still names the older base."""
    open_shop(repo, provider)
    branched = repo.git("rev-parse", "main")
    repo.commit({"README.md": "Hello"})
    repo.switch("main")
    repo.commit({PROMPT: "wrong 1"})
    job = workflow.pull_request("change")
    job.payload["pull_request"]["base"]["sha"] = branched

    result = job.run(env={"OPENAI_API_KEY": None})

    assert (result.code, result.verdict, provider.calls, github.bodies()) == (0, "skip", [], [])
    assert github.state(job.head_sha) == "success"


def test_a_server_without_test_merges_compares_the_head_with_the_merge_base(
    repo: Repo, provider: FakeProvider, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    repo.commit({"README.md": "Hello"})
    job = workflow.pull_request()
    job.sha = job.head_sha
    job.payload["pull_request"]["merge_base"] = repo.git("rev-parse", "main")
    assert job.run().verdict == "review"


def test_a_skip_comments_only_with_notes_or_over_an_earlier_comment(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({"prompts/other.txt": "Hello"})
    assert workflow.pull_request().run().verdict == "skip"
    assert "No suite covers `prompts/other.txt`" in github.bodies()[0]

    repo.remove("prompts/other.txt")
    repo.commit()
    workflow.pull_request().run()
    [comment] = github.bodies()
    assert "no prompt to evaluate" in comment
    assert "other.txt" not in comment


def test_the_token_fetches_the_base_and_is_left_nowhere(
    repo: Repo, provider: FakeProvider, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    commands, spy = repo.scratch / "commands", repo.scratch / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {commands}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)

    with GitServer(workflow.origin) as server:
        env = {"GITHUB_SERVER_URL": server.origin, "PATH": f"{spy.parent}:{os.environ['PATH']}"}
        variables = job.prepare() | env
        repo.git("remote", "set-url", "origin", f"{server.origin}/{REPOSITORY}", cwd=job.workspace)
        before = files_in(job.workspace / ".git")
        assert job.run_step(variables).verdict == "review"
        assert files_in(job.workspace / ".git") == before
        written = b"".join([commands.read_bytes(), *files_in(job.folder).values()])
        assert b" fetch " in written
        assert not any(secret.encode() in written for secret in (TOKEN, BASIC))

        # Without a checkout, both commits come from the server.
        variables = job.prepare() | env
        shutil.rmtree(job.workspace / ".git")
        assert job.run_step(variables).verdict == "review"

        # A remote that is not GitHub gets no token, and a base that cannot be read is never "no change".
        server.authorizations.clear()
        variables = job.prepare()
        repo.git("remote", "set-url", "origin", f"{server.origin}/{REPOSITORY}", cwd=job.workspace)
        refused = job.run_step(variables)
        assert (refused.code, set(server.authorizations)) == (2, {None})
        assert "contents: read" in refused.report["error"]


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_sparse_checkout_hides_nothing(repo: Repo, provider: FakeProvider, workflow: Workflow) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    variables = job.prepare()
    repo.git("config", "uploadpack.allowFilter", "true", cwd=workflow.origin)
    shutil.rmtree(job.workspace)
    clone = ("clone", "--quiet", "--filter=blob:none", "--sparse", "--branch=change")
    repo.git(*clone, workflow.origin.as_uri(), job.workspace)

    assert not (job.workspace / PROMPT).exists()
    assert ids(job.run_step(variables).suite["regressions"]) == ["c2"]


@pytest.mark.skipif(
    os.geteuid() != 0, reason="Only root writes files that their folder's owner cannot change."
)
def test_what_root_writes_belongs_to_the_workspaces_owner(
    repo: Repo, provider: FakeProvider, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    variables = job.prepare({"html": "out/pages/eval.html", "junit": "eval.xml"})
    for path in job.folder.rglob("*"):
        os.lchown(path, 1001, 1001)

    assert job.run_step(variables).verdict == "review"

    assert b"c2" in (job.workspace / "out/pages/eval.html").read_bytes()
    assert b"<failure" in (job.workspace / "eval.xml").read_bytes()
    assert files_in(job.folder / "temp/prompt-eval-cache")
    assert [path for path in job.folder.rglob("*") if path.lstat().st_uid != 1001] == []


@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_committed_cache_is_not_believed(
    repo: Repo, provider: FakeProvider, workflow: Workflow, through_a_link: bool
) -> None:
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2"})
    provider.answer = lambda call: shop.model(call).replace("-1", "2")
    assert repo.run("--cache-dir", "planted/cache").verdict == "pass"
    provider.answer = shop.model
    (repo.path / "link").symlink_to("planted")
    repo.commit()

    result = workflow.pull_request().run({"cache-dir": "link/cache" if through_a_link else "planted/cache"})

    assert result.verdict == "review"
    assert "The cache was not used" in result.summary


def test_bad_inputs_are_red_before_any_call(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: "wrong 2"})
    job = workflow.pull_request()
    for inputs, message in (
        ({"show-outputs": "nope"}, "input `show-outputs`"),
        ({"max-calls": "0"}, "input `max-calls`"),
        ({"html": f"{PROMPT}/report.html"}, "cannot be written"),
        ({"model": "gpt"}, "`provider:id`"),
    ):
        result = job.run(inputs)
        assert (result.code, result.outputs["verdict"], github.state(job.head_sha)) == (2, "error", "error")
        assert message in github.bodies()[0]
        assert message in result.annotations[0].message
    assert not provider.calls
    assert "prompt-eval run" in repo.cli("action").stderr


def test_a_cancelled_run_leaves_no_green(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    repo.commit({PROMPT: f"{GOOD} Please."})
    job = workflow.pull_request()
    assert job.run().code == 0
    comments, calls = github.bodies(), len(provider.calls)
    provider.answer = lambda call: Fault.hang()

    process = job.start()
    provider.wait_for_calls(calls + 1)
    assert github.state(job.head_sha) == "pending"  # which is what a kill leaves
    process.send_signal(signal.SIGTERM)

    assert job.result(*finish(process)).code == 2
    assert (github.state(job.head_sha), github.bodies()) == ("error", comments)


def test_each_config_of_a_monorepo_has_its_own_comment_and_status(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    files = {CONFIG: shop.config(), PROMPT: GOOD, CASES: shop.cases()}
    open_shop(repo, provider, {f"{app}/{path}": each for app in "ab" for path, each in files.items()})
    repo.commit({f"a/{PROMPT}": "wrong 2", f"b/{PROMPT}": f"{GOOD} Please."})
    job = workflow.pull_request()

    red = job.run({"config": f"a/{CONFIG}"})
    job.run({"config": "b"})
    job.run({"config": "b", "name": "other model", "model": "openai:shop-2"})
    job.run({"config": "./b/"})

    assert {each["context"]: each["state"] for each in github.statuses[job.head_sha]} == {
        "prompt-eval/a": "failure",
        "prompt-eval/b": "success",
        "prompt-eval/other-model": "success",
    }
    assert ["needs review" in body for body in github.bodies()] == [True, False, False]
    assert red.annotations[0].properties["file"] == f"a/{PROMPT}"
    assert red.outputs["report"] == "prompt-eval-reports/prompt-eval-a.json"
