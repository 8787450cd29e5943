"""Extra headers, which are part of a model's endpoint."""

import pytest

from tests.support.fake_provider import OPENAI_KEY, Fault
from tests.support.shop import CONFIG, PROMPT, config, open_shop, rules

SECRET = "gate-0123456789"
HEADERS = {"X-Team": "shop", "X-Cache": False, "X-Gate": {"env": "GATE"}}
ENV = {"GATE": f"Bearer {SECRET}"}


def with_headers(headers, name="openai:shop-1", **settings):
    return {CONFIG: config(model={"id": name, "headers": headers, **settings})}


@pytest.mark.parametrize(
    ("name", "path"),
    [("openai:a", None), ("openai:a", "/v1"), ("anthropic:a", None), ("anthropic:a", ""), ("http:a", "/app")],
)
def test_every_call_has_them(repo, provider, name, path):
    address = {} if path is None else {"base_url": provider.url + path}
    open_shop(repo, provider, with_headers(HEADERS | {"Authorization": "Basic own"}, name, **address))
    repo.write({PROMPT: "Please."})
    assert repo.run("--concurrency", "2", env=ENV).verdict == "pass"
    names = ("x-team", "x-cache", "x-gate", "authorization")
    assert {tuple(map(call.headers.get, names)) for call in provider.calls} == {
        ("shop", "false", ENV["GATE"], "Basic own")
    }


def test_a_secret_is_needed_first_and_never_shown(repo, provider):
    open_shop(repo, provider, with_headers(HEADERS))
    repo.write({PROMPT: "Please."})
    assert ("the header `x-gate`, and `GATE` is not set" in repo.run().report["error"], provider.calls) == (
        True,
        [],
    )
    provider.answer = lambda call: Fault.bad_key(echo=SECRET)
    result = repo.run(env=ENV)
    assert "***" in result.report["error"]
    assert SECRET not in result.output + result.markdown + str(result.report)


def test_the_cache_knows_them_as_they_are_written(repo, provider):
    open_shop(repo, provider, with_headers(HEADERS))
    repo.write({PROMPT: "Please."})
    paid = repo.run(env=ENV).report["usage"]["calls"]
    assert repo.run(env={"GATE": "another-0123456789"}).report["usage"]["calls"] == 0
    repo.switch("main")
    repo.git("stash")
    repo.commit(with_headers(HEADERS | {"X-Team": "another"}))
    repo.write({PROMPT: "Please."})
    assert repo.run(env=ENV).report["usage"]["calls"] == paid


def test_a_change_needs_review_and_the_bases_apply(repo, provider):
    open_shop(repo, provider, with_headers(HEADERS))
    respelt = {name.upper(): value for name, value in reversed(HEADERS.items())}
    repo.write({PROMPT: "Please."} | with_headers(respelt))
    assert repo.run(env=ENV).verdict == "pass"
    repo.write({PROMPT: "Kindly."} | with_headers(HEADERS | {"X-Team": "new"}))
    result = repo.run(env=ENV)
    assert (result.verdict, rules(result.report)) == ("review", {"endpoint_changed"})
    assert {call.headers["x-team"] for call in provider.calls} == {"shop"}


def test_a_fork_cannot_supply_them(repo, provider, workflow):
    open_shop(repo, provider)
    model = {"id": "openai:shop-1", "headers": {"X-Gate": {"env": "OPENAI_API_KEY"}}}
    new_suite = config()
    new_suite["suites"]["new"] = new_suite["suites"]["shop"] | {"model": model}
    for number, (written, verdict) in enumerate(
        [(config(model=model), "review"), (new_suite, "error")], start=1
    ):
        repo.commit({CONFIG: written, PROMPT: "Please."})
        job = workflow.pull_request(fork=True, number=number)
        job.workflow_run["status"] = "completed"
        assert workflow.on_request(job.head_sha, number=number).verdict == verdict
    assert {call.headers.get("x-gate") for call in provider.calls} == {None}


@pytest.mark.parametrize(
    ("name", "headers", "message"),
    [
        ("openai:a", ["X-Team: shop"], "write each header as"),
        ("openai:a", {"X Team": "shop"}, "is not a header"),
        ("openai:a", {"Host": "shop"}, "is not a header"),
        ("openai:a", {"X-Team": "a", "x-team": "b"}, "is there twice"),
        ("openai:a", {"X-Team": "a\nb"}, "one line of ASCII"),
        ("openai:a", {"X-Team": None}, "one line of ASCII"),
        ("openai:a", {"X-Gate": "${{ secrets.GATE }}"}, "{env: VARIABLE}"),
        ("openai:a", {"X-Gate": {"env": f"{OPENAI_KEY}-2"}}, "{env: VARIABLE}"),
        ("bedrock:a", {"Authorization": "own"}, "`api_key_env`"),
    ],
)
def test_a_slip_is_named(repo, provider, name, headers, message):
    open_shop(repo, provider, with_headers(headers, name))
    result = repo.cli("check")
    assert (result.code, message in result.output, "prompt-eval.yml:" in result.output) == (2, True, True)
