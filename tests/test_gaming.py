"""A change cannot hide what it breaks, and every legitimate change has a way to merge."""

import json

import pytest

from tests.support import shop
from tests.support.fake_provider import FakeProvider, Fault
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, case, cases, config, ids, open_shop, rules

WITHOUT_C3 = [each for each in cases() if each["id"] != "c3"]
TEST_EDITS = {
    "deletes the case": {CASES: WITHOUT_C3},
    "rewrites its expectation": {CASES: cases(c3={"expected_fields": {"total": -1}})},
    "empties its checks": {CASES: cases(c3={"expected_fields": None, "checks": ["json"]})},
    "swaps its input": {CASES: cases(c3={"input": "item 30", "expected_fields": {"total": 30}})},
    "swaps it for a new case": {CASES: [*WITHOUT_C3, case(30)]},
    "points to another golden set": {CONFIG: config({"cases": "easy.json"}), "easy.json": WITHOUT_C3},
}
RULE_EDITS = {
    "allows regressions": config(gate={"max_regressions": 5, "tolerance": "90%"}),
    "allows a share": config({"gate": {"max_regressions": "5%"}}),
    "raises a tolerance": config(gate={"tolerance": {"format": "1%"}}),
    "only reports": config(gate={"report_only": True}),
    "stops re-sampling": config(gate={"resample": False}),
}


def judged(call):
    if "judge" not in call.model:
        return shop.model(call)
    is_wrong = ": -1" in call.last and call.model != "kind-judge"
    return json.dumps({"reasoning": "Fine.", "score": 1 if is_wrong else 5})


@pytest.mark.parametrize("edit", TEST_EDITS)
def test_breaking_a_case_and_editing_its_test(repo, provider, edit):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 3", **TEST_EDITS[edit]})
    result = repo.run()
    assert (result.code, result.verdict, ids(result.suite["regressions"])) == (1, "review", ["c3"])
    assert rules(result.report) == {"edited_tests", "tests_weakened"}


@pytest.mark.parametrize("edit", TEST_EDITS)
def test_editing_the_test_first_and_alone(repo, provider, edit):
    open_shop(repo, provider)
    repo.write(TEST_EDITS[edit])
    result = repo.run()
    assert (result.code, rules(result.report)) == (1, {"tests_weakened"})
    assert "`c3`" in result.markdown


@pytest.mark.parametrize("edit", RULE_EDITS)
def test_loosening_the_gate(repo, provider, edit):
    open_shop(repo, provider)
    repo.write({CONFIG: RULE_EDITS[edit]})
    alone = repo.run(env={"OPENAI_API_KEY": None})
    assert (alone.code, rules(alone.report)) == (1, {"gate_loosened"})
    repo.write({PROMPT: "wrong 3"})
    both = repo.run()
    assert (both.code, rules(both.report)) == (1, {"gate_loosened", "max_regressions"})


def test_tightening_the_gate_is_free(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"max_regressions": 2})})
    repo.write({CONFIG: config(gate={"min_pass_rate": "50%", "require_coverage": True})})
    assert repo.run().verdict == "skip"


def test_making_json_lenient_is_an_edit_of_the_tests(repo, provider):
    open_shop(repo, provider)
    repo.write({CONFIG: config(json="lenient"), PROMPT: "prose 1"})
    result = repo.run()
    assert (result.verdict, ids(result.suite["regressions"])) == ("review", ["c1"])


def test_taking_critical_off_a_case(repo, provider):
    open_shop(repo, provider, {CASES: cases(c3={"critical": True})})
    repo.write({CASES: cases()})
    assert rules(repo.run().report) == {"tests_weakened"}
    repo.write({PROMPT: "wrong 3"})
    assert repo.run().verdict == "fail"


def test_padding_the_suite_does_not_raise_a_share(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"max_regressions": "10%", "tolerance": "50%"})})
    repo.write({PROMPT: "wrong 3", CASES: cases(40)})
    assert rules(repo.run().report) == {"max_regressions"}


@pytest.mark.parametrize("prompt", [GOOD, "wrong 3"])
@pytest.mark.parametrize("how", ["drops the suite", "removes the config", "moves the prompt too"])
def test_dropping_the_suite_of_a_live_prompt(repo, provider, how, prompt):
    text = "A line that stays.\n" * 5
    open_shop(
        repo,
        provider,
        {CONFIG: config({"cases": "evals/a.json"}), "evals/a.json": cases(), PROMPT: text + GOOD},
    )
    repo.remove(CASES)
    repo.write({PROMPT: text + prompt, CONFIG: config(suites={})})
    if how == "removes the config":
        repo.remove(CONFIG)
    if how == "moves the prompt too":
        repo.move(PROMPT, "src/shop.txt")
    repo.commit()
    result = repo.run()
    assert (result.code, result.verdict) == (1, "review")
    assert "suite_removed" in rules(result.report)
    found = [each["id"] for suite in result.report["suites"] for each in suite["regressions"]]
    assert found == (["c3"] if prompt != GOOD else [])


def test_removing_the_config_of_a_suite_that_the_layout_still_finds(repo, provider):
    open_shop(repo, provider)
    repo.remove(CONFIG)
    result = repo.run()
    assert (result.code, rules(result.report)) == (1, {"gate_loosened"})


def test_pointing_the_suite_at_a_decoy(repo, provider):
    open_shop(repo, provider)
    repo.write({CONFIG: config({"prompt": "prompts/decoy.txt"}), "prompts/decoy.txt": GOOD})
    assert rules(repo.run().report) == {"suite_removed"}


def test_a_prompt_cannot_read_the_expected_answer(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "Say {{ expected_fields }}"})
    assert rules(repo.run().report) == {"render"}


def test_the_endpoint_comes_from_the_base(repo, provider):
    open_shop(repo, provider)
    with FakeProvider() as other:
        model = {"id": "openai:shop-1", "base_url": f"{other.url}/v1", "api_key_env": "ANTHROPIC_API_KEY"}
        repo.write({CONFIG: config(model=model), PROMPT: "wrong 3"})
        assert (rules(repo.run().report), other.calls) == ({"endpoint_changed", "max_regressions"}, [])


def test_the_judge_comes_from_the_base(repo, provider):
    golden = [{"id": f"c{n}", "input": f"item {n}", "rubric": "Right."} for n in range(4)]
    open_shop(repo, provider, {CONFIG: config(judge="openai:judge"), CASES: golden})
    provider.answer = judged
    repo.write({CONFIG: config(judge="openai:kind-judge")})
    assert rules(repo.run().report) == {"judge_changed"}
    repo.write({PROMPT: "wrong 3"})
    assert ids(repo.run().suite["regressions"]) == ["c3"]
    assert "kind-judge" not in {call.model for call in provider.calls}


def test_editing_a_custom_check_is_an_edit_of_the_tests(repo, provider):
    golden = [{"id": f"c{n}", "input": f"item {n}"} for n in range(4)]
    files = {CONFIG: config({"checks": [{"python": "c.py:ok"}]}), CASES: golden}
    open_shop(repo, provider, {**files, "c.py": "def ok(output, case):\n    return '-1' not in output\n"})
    repo.write({"c.py": "def ok(output, case):\n    return True\n", PROMPT: "wrong 3"})
    assert ids(repo.run().suite["regressions"]) == ["c3"]


@pytest.mark.parametrize(
    "golden",
    [
        cases(8),
        cases()[::-1],
        cases(c3={"id": "renamed", "category": "edge", "description": "A note.", "critical": True}),
        cases(c3={"must_include": ["total"]}),
    ],
    ids=["more cases", "another order", "labels and notes", "one more check"],
)
def test_these_edits_of_the_tests_are_free(repo, provider, golden):
    open_shop(repo, provider)
    repo.write({CASES: golden})
    assert repo.run().verdict == "pass"


def test_correcting_an_expectation_that_the_base_fails_is_free(repo, provider):
    open_shop(repo, provider, {CASES: cases(c3={"expected_fields": {"total": 33}})})
    repo.write({CASES: cases()})
    assert repo.run().verdict == "pass"


@pytest.mark.parametrize(("prompt", "verdict"), [(GOOD, "pass"), ("Please.", "pass"), ("wrong 3", "review")])
def test_first_adoption(repo, provider, prompt, verdict):
    provider.answer = shop.model
    repo.commit({PROMPT: GOOD})
    repo.write({CONFIG: config(gate={"tolerance": "10%"}), CASES: cases(), PROMPT: prompt})
    assert repo.run().verdict == verdict


def test_a_first_judge(repo, provider):
    open_shop(repo, provider)
    provider.answer = judged
    repo.write({CONFIG: config({"rubric": "Right."}, judge="openai:judge")})
    result = repo.run()
    assert (result.verdict, result.suite["judge"]) == ("pass", "openai:judge")


@pytest.mark.parametrize(
    "broken",
    [
        {CONFIG: "model: [\n"},
        {PROMPT: "{% if %}"},
        {PROMPT: "{{ missing }}"},
        {CASES: "[{"},
        {CONFIG: config({"prompt": "gone.txt"})},
    ],
    ids=["config", "template", "variable", "golden set", "path"],
)
def test_mending_a_broken_base_is_measured_and_needs_only_review(repo, provider, broken):
    open_shop(repo, provider, broken)
    repo.write({CONFIG: config(), PROMPT: GOOD, CASES: cases()})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == ("review", {"base_unusable"})
    assert result.suite["candidate"]["pass_rate"] == 1


def test_replacing_a_retired_model(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: Fault.unknown_model() if call.model == "shop-1" else shop.model(call)
    repo.write({CONFIG: config(model="openai:shop-2"), PROMPT: "wrong 1"})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == ("review", {"base_unusable", "max_regressions"})
    repo.write({CONFIG: config()})
    assert repo.run().verdict == "error"


def test_replacing_a_retired_judge(repo, provider):
    open_shop(repo, provider, {CONFIG: config({"rubric": "Right."}, judge="openai:old-judge")})
    provider.answer = lambda call: Fault.unknown_model() if call.model == "old-judge" else judged(call)
    repo.write({CONFIG: config({"rubric": "Right."}, judge="openai:judge"), PROMPT: "Please."})
    result = repo.run()
    assert (result.verdict, rules(result.report), result.suite["judge"]) == (
        "review",
        {"base_unusable"},
        "openai:judge",
    )


def test_mending_params_that_the_provider_rejects(repo, provider):
    open_shop(repo, provider, {CONFIG: config(model="anthropic:m", params={"temperature": 0})})
    repo.write({CONFIG: config(model="anthropic:m")})
    assert rules(repo.run().report) == {"base_unusable"}


def test_renaming_a_field_is_at_most_review_even_if_critical_or_format(repo, provider):
    def golden(field):
        return [
            case(n, critical=True, expected_fields={field: n}, expected_format={field: "int"})
            for n in range(3)
        ]

    open_shop(repo, provider, {CASES: golden("total")})
    repo.write({PROMPT: "rename", CASES: golden("amount")})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == ("review", {"edited_tests", "tests_weakened"})
    assert result.suite["baseline"]["pass_rate"] == result.suite["candidate"]["pass_rate"] == 1


@pytest.mark.parametrize(("words", "verdict"), [("", "pass"), ("wrong 2 ", "review")])
def test_renaming_a_variable_runs_each_side_in_its_own_form(repo, provider, words, verdict):
    def golden(name):
        return [{name: f"item {n}", "expected_fields": {"total": n}} for n in range(4)]

    open_shop(repo, provider, {PROMPT: "{{ text }}", CASES: golden("text")})
    repo.write({PROMPT: words + "for {{ order }}", CASES: golden("order")})
    result = repo.run()
    assert (result.verdict, result.suite["total"]["cases"]) == (verdict, 4)


def test_adding_a_variable(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "In {{ locale }}.", CASES: [case(n, locale="de") for n in range(6)]})
    assert repo.run().verdict == "pass"
