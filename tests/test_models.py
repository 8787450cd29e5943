"""Changes of the model: who served a reply, what caused a regression, `migrate` and `drift`."""

import json
import random

import pytest

from tests.support import shop
from tests.support.fake_provider import Answer, Fault
from tests.support.scoring import scored, serve
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, case, cases, config, ids, open_shop

WRONG = '{"total": -1}'
BASELINE = "prompt-eval-baseline.json"


def test_a_baseline_from_before_the_model_moved_is_sampled_afresh(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: Answer(shop.model(call), model="shop-1-january")
    repo.run("--all")
    provider.answer = lambda call: Answer(
        WRONG if call.last == "item 2" else shop.model(call), model="shop-1-june"
    )
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.verdict, ids(result.suite["failing"]), result.suite["flaky"]) == ("pass", ["c2"], [])
    assert result.suite["baseline"]["served_by"] == result.suite["candidate"]["served_by"] == ["shop-1-june"]
    assert repo.run().report["usage"]["calls"] == 0


def test_sides_that_stay_on_different_models_are_an_error(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: Answer(shop.model(call), model="big" if call.system == GOOD else "small")
    repo.write({PROMPT: "wrong 1"})
    result = repo.run()
    assert result.verdict == "error"
    assert "served the baseline as `big` and the candidate as `small`" in result.stderr


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("openai:gpt-5.5", "Pin `openai:gpt-5.5-2026-04-23`"),
        ("openai:chat-latest", "is an alias"),
        ("openai:gpt-4o-2024-08-06", "retire"),
        ("openai:gpt-6-luna", None),
        ("anthropic:claude-sonnet-5-6", None),
    ],
)
def test_aliases_and_retiring_models_are_flagged(repo, provider, model, advice):
    open_shop(repo, provider, {CONFIG: config(model=model)})
    notes = [note for note in repo.run("--all").suite["notes"] if model in note]
    assert [advice in note for note in notes] == ([True] if advice else [])


def test_each_regression_has_its_cause_when_prompt_and_model_both_change(repo, provider):
    open_shop(repo, provider)

    def answer(call):
        is_new = call.model == "shop-2"
        breaks = {"item 2": is_new, "item 3": is_new and "wrong" in call.text}
        return WRONG if breaks.get(call.last) else shop.model(call)

    provider.answer = answer
    repo.write({PROMPT: "wrong 1", CONFIG: config(model="openai:shop-2")})
    result = repo.run()
    assert {each["id"]: each["cause"] for each in result.suite["regressions"]} == {
        "c1": "prompt",
        "c2": "model",
        "c3": "both",
    }
    assert "| `c2` (cause: model) |" in result.markdown


def test_a_context_without_the_answer_points_to_retrieval(repo, provider):
    golden = [
        {"id": name, "input": "Who?", "context": text, "must_include": ["Acme"]}
        for name, text in [("has", "ACME did."), ("lacks", "Nobody knows.")]
    ]
    open_shop(repo, provider, {CASES: golden, PROMPT: "{{ context }}"})
    provider.answer = lambda call: call.system
    assert "The context of `lacks` lacks the expected answer" in repo.run("--all").markdown


def test_migrate_reports_regressions_and_cost(repo, provider):
    open_shop(repo, provider, {CONFIG: config(model="openai:gpt-6-luna")})
    provider.answer = lambda call: (
        WRONG if call.protocol == "messages" and call.last == "item 4" else shop.model(call)
    )
    result = repo.reported("migrate", "--to", "anthropic:claude-sonnet-5-6")
    assert not result.stderr
    assert (result.code, [(each["id"], each["cause"]) for each in result.suite["regressions"]]) == (
        1,
        [("c4", "model")],
    )
    assert result.suite["candidate"]["cost"] == pytest.approx(20 * result.suite["baseline"]["cost"])
    assert "| Latency |" in result.markdown


def test_migrate_to_a_model_that_cannot_be_used_is_an_error(repo, provider):
    open_shop(repo, provider)
    assert repo.reported("migrate", "--to", "anthropic:m", env={"ANTHROPIC_API_KEY": None}).verdict == "error"


def test_migrate_to_a_model_that_refuses_a_parameter_is_an_error_until_it_is_left_out(repo, provider):
    open_shop(repo, provider, {CONFIG: config(params={"seed": 1, "max_tokens": 50})})
    provider.answer = lambda call: (
        Fault.bad_request("No seed") if call.model == "new" and "seed" in call.body else shop.model(call)
    )
    refused = repo.reported("migrate", "--to", "openai:new")
    assert refused.code == 2 and "`seed`, `max_tokens`. To leave one out" in refused.report["error"]
    result = repo.reported("migrate", "--to", "openai:new", "--param", "seed=null", "--param", "top_p=0.5")
    assert (result.verdict, result.suite["baseline"]["params"], result.suite["candidate"]["params"]) == (
        "pass",
        {"seed": 1, "max_tokens": 50},
        {"max_tokens": 50, "top_p": 0.5},
    )


def test_drift_is_found_through_noise_and_can_be_rebaselined(repo, provider):
    open_shop(repo, provider, {CASES: cases(30)})
    broken = set()

    def answer(call):
        is_unlucky = call.last[-1] in "12" and random.Random(f"{call.text}{call.repeat}").random() < 0.4
        return WRONG if is_unlucky or call.last in broken else shop.model(call)

    provider.answer = answer
    assert repo.cli("drift", "--rebaseline").code == 0
    assert json.loads((repo.path / BASELINE).read_text())["format_version"] == 1
    assert repo.reported("drift").verdict == "pass"
    broken.add("item 7")
    result = repo.reported("drift")
    assert (result.code, ids(result.suite["regressions"])) == (1, ["c7"])
    assert "| Recorded | Today |" in result.markdown
    repo.cli("drift", "--rebaseline")
    assert repo.reported("drift").verdict == "pass"


def test_drift_says_what_has_changed_since_the_recording(repo, provider):
    open_shop(repo, provider)
    repo.cli("drift", "--rebaseline")
    repo.write({CASES: [*cases(), case(9)], PROMPT: "Please."})
    result = repo.reported("drift")
    assert result.verdict == "pass"
    assert "have changed since" in result.markdown
    assert "no baseline for 1 case" in result.markdown


@pytest.mark.parametrize("content", [None, "{", {"suites": {}}], ids=["no file", "broken", "no such suite"])
def test_drift_without_a_usable_baseline_is_an_error(repo, provider, content):
    open_shop(repo, provider, {BASELINE: content} if content else {})
    result = repo.reported("drift")
    assert (result.code, provider.calls, "--rebaseline" in result.stderr) == (2, [], True)


def test_drift_says_that_the_judge_has_changed_and_refuses_a_damaged_recording(repo, provider):
    open_shop(repo, provider, {CONFIG: config(judge="openai:judge-1", rubric="Kind.")})
    serve(provider, shop.model, lambda call: scored(5))
    repo.cli("drift", "--rebaseline")
    assert "have changed since" in repo.reported("drift", "--judge", "openai:judge-2").markdown
    repo.write({BASELINE: (repo.path / BASELINE).read_text().replace("111 111", "111 1")})
    assert "not a baseline that this version can read" in repo.reported("drift").report["error"]
