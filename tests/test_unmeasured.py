"""Green means measured: a call without a usable answer is never evidence, and never cancels another."""

import random
from itertools import count

import pytest

from tests.support import shop
from tests.support.fake_provider import Answer, Fault
from tests.support.fault_runs import run_in_a_storm
from tests.support.scoring import JUDGE, fair_judge, is_new, open_change, scored, serve, shown
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, ids, open_shop, rules

ALL_BUT_ONE = "wrong " + ",".join(map(str, range(1, 40)))
NO_ANSWERS = {
    "rejected": Fault.context_too_long(),
    "blocked": Fault.blocked(),
    "filtered": Answer(finish="filtered"),
    "refused": Answer(finish="refused"),
    "cut off": Answer('{"tot', finish="truncated"),
    "empty": Answer(""),
    "endless": Answer("Checking.", [("look_up", {})]),
    "piled marks": Answer("a" + "\u0301\u0316" * 50_000),
}
each_way = pytest.mark.parametrize("unanswered", NO_ANSWERS.values(), ids=NO_ANSWERS)


def item(call):
    return int(next(text for role, text in call.messages if role == "user").split()[-1])


def silent_on(provider, unanswered, is_hit):
    provider.answer = lambda call: unanswered if is_hit(call) else shop.model(call)


def with_a_tool(number):
    golden = [case | {"tool_results": {"look_up": "Nothing."}} for case in cases(number)]
    return {CASES: golden, CONFIG: config(tools=[{"name": "look_up", "parameters": {"type": "object"}}])}


@pytest.mark.parametrize("seed", range(16))
def test_no_storm_of_faults_turns_a_break_green_or_a_harmless_edit_red(tmp_path, seed):
    assert run_in_a_storm(tmp_path, seed) not in ("broken: pass", "harmless: review", "harmless: fail")


@pytest.mark.parametrize("fault", [Fault.bad_request("No.", "budget_exceeded"), Fault.bad_request("No."), ""])
def test_an_outage_after_the_first_look_is_an_error(repo, provider, fault):
    open_shop(repo, provider, {CASES: cases(40)})
    calls = count()
    silent_on(provider, fault, lambda call: next(calls) >= 80)
    repo.write({PROMPT: ALL_BUT_ONE})
    result = repo.run()
    assert (result.code, result.verdict) == (2, "error")
    assert len(provider.calls) < 1000


def test_an_outage_that_hits_only_the_broken_case_is_an_error(repo, provider):
    open_shop(repo, provider, {CASES: cases(40)})
    calls = count()
    silent_on(provider, "", lambda call: next(calls) >= 78)
    repo.write({PROMPT: "wrong 39"})
    result = repo.run("--concurrency", "1")
    assert (result.verdict, result.suite["unmeasured"]) == (
        "error",
        [{"id": "c39", "reason": "the reply is empty"}],
    )


@each_way
def test_most_cases_without_an_answer_on_both_sides_are_an_error(repo, provider, unanswered):
    open_shop(repo, provider, with_a_tool(10))
    silent_on(provider, unanswered, lambda call: item(call) < 8)
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.code, result.verdict, result.suite["failing"]) == (2, "error", [])
    assert ids(result.suite["unmeasured"]) == [f"c{number}" for number in range(8)]
    assert "8 of 10 cases could not be measured" in result.markdown


@each_way
def test_a_case_that_only_the_candidate_never_answers_is_a_regression(repo, provider, unanswered):
    open_shop(repo, provider, with_a_tool(6))
    silent_on(provider, unanswered, lambda call: item(call) == 2 and "Please" in call.text)
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.code, ids(result.suite["regressions"]), result.suite["unmeasured"]) == (1, ["c2"], [])


@pytest.mark.parametrize(("keys", "verdict"), [({}, "pass"), ({"critical": True}, "error")])
def test_one_case_in_ten_is_named_above_the_fold_unless_it_is_critical(repo, provider, keys, verdict):
    open_shop(repo, provider, {CASES: cases(10, c3=keys), CONFIG: config(gate={"report_only": True})})
    silent_on(provider, Fault.context_too_long(), lambda call: item(call) == 3)
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.verdict, result.code, ids(result.suite["unmeasured"])) == (verdict, 2 * bool(keys), ["c3"])
    above_the_fold = result.markdown.partition("<details>")[0]
    assert "`c3`" in above_the_fold and "maximum context length" in above_the_fold
    assert (result.suite["total"]["cases"], result.suite["cases"][3]["status"]) == (9, "unmeasured")


def test_added_cases_make_no_room_for_unmeasured_ones(repo, provider):
    open_shop(repo, provider, {CASES: cases(5)})
    silent_on(provider, "", lambda call: item(call) == 3)
    repo.write({PROMPT: "Please.", CASES: cases(30)})
    assert repo.run().verdict == "error"


@pytest.mark.parametrize(
    ("prompt", "verdict", "unmeasured"),
    [("wrong all", "error", 8), ("wrong 1,2", "review", 2), (GOOD, "pass", 0)],
)
def test_cases_that_only_the_base_cannot_answer(repo, provider, prompt, verdict, unmeasured):
    open_shop(repo, provider, {CASES: cases(10), CONFIG: config(params={"max_tokens": 5})})
    silent_on(provider, NO_ANSWERS["cut off"], lambda call: item(call) < 8 and call.body["max_tokens"] == 5)
    repo.write({PROMPT: prompt, CONFIG: config(params={"max_tokens": 50})})
    result = repo.run()
    assert (result.verdict, len(result.suite["unmeasured"])) == (verdict, unmeasured)
    assert len(result.suite["fixed"]) == 8 - unmeasured


def test_removing_the_cases_that_get_no_answer_can_merge(repo, provider):
    open_shop(repo, provider, {CASES: cases(10, c9={"critical": True})})
    silent_on(provider, "", lambda call: item(call) > 5)
    repo.write({CASES: cases(6)})
    assert rules(repo.run().report) == {"tests_weakened"}


def test_a_passing_fault_costs_one_more_call_and_one_more_pair(repo, provider):
    open_shop(repo, provider)
    silent_on(provider, "", lambda call: item(call) == 2 and "Please" in call.text and not call.repeat)
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.verdict, result.suite["flaky"], result.suite["unmeasured"]) == ("pass", [], [])
    assert len(provider.calls) == 15


def test_a_change_that_gets_many_replies_cut_off_now_and_then_is_not_retried_to_green(repo, provider):
    open_shop(repo, provider, {CASES: cases(60)})

    def is_hit(call):
        return "Ramble" in call.text and random.Random(f"{call.text}{call.repeat}").random() < 0.3

    silent_on(provider, NO_ANSWERS["cut off"], is_hit)
    repo.write({PROMPT: "Ramble."})
    for _ in range(3):
        result = repo.run()
        assert (result.verdict, "cut off" in result.stderr) == ("error", True)


@pytest.mark.parametrize("unanswered", ["empty", "cut off", "filtered", "refused", "endless"])
def test_replies_from_an_incident_are_not_reused(repo, provider, unanswered):
    open_shop(repo, provider, with_a_tool(12))
    silent_on(provider, NO_ANSWERS[unanswered], lambda call: item(call) > 0)
    assert repo.run("--all").verdict == "error"
    provider.answer = shop.model
    repo.write({PROMPT: ALL_BUT_ONE})
    result = repo.run()
    assert (result.verdict, result.suite["baseline"]["pass_rate"]) == ("review", 1)


def test_one_unlucky_sample_in_the_cache_excuses_no_break(repo, provider):
    open_shop(repo, provider)
    silent_on(provider, '{"total": -1}', lambda call: (item(call), call.system, call.repeat) == (2, GOOD, 0))
    assert ids(repo.run("--all").suite["failing"]) == ["c2"]
    repo.write({PROMPT: "wrong 2"})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_one_unlucky_judgement_in_the_cache_excuses_no_break(repo, provider):
    asked = count()
    serve(
        provider,
        lambda call: "worth 1" if is_new(call) else "worth 5",
        lambda call: fair_judge(call) if next(asked) else scored(1),
    )
    open_change(repo, [{"id": "a", "input": "a"}], judge=JUDGE, rubric="Right.")
    repo.git("stash")
    repo.run("--all")
    repo.git("stash", "pop")
    assert ids(repo.run().suite["regressions"]) == ["a"]


def test_a_case_that_fails_on_both_sides_costs_nothing_more_without_an_older_sample(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 1"})
    repo.write({PROMPT: "Please: wrong 1"})
    assert [repo.run().report["usage"]["calls"] for _ in range(2)] == [12, 0]


@pytest.mark.parametrize(("prompt", "regressed"), [("Please.", []), ("wrong 3", ["c3"])])
def test_a_case_that_the_judge_may_not_see_is_unmeasured_and_its_other_checks_gate(
    repo, provider, prompt, regressed
):
    open_shop(repo, provider, {CASES: cases(10), CONFIG: config(judge=JUDGE, rubric="Right.")})
    serve(
        provider,
        shop.model,
        lambda call: Fault.blocked() if shown(call, "request") == "item 3" else scored(5),
    )
    repo.write({PROMPT: prompt})
    result = repo.run()
    assert (result.code, ids(result.suite["regressions"])) == (len(regressed), regressed)
    assert ids(result.suite["unmeasured"]) == ["c3"]


def test_the_change_that_mends_a_judge_which_takes_no_request_can_merge(repo, provider):
    open_shop(repo, provider, {CONFIG: config(judge={"id": JUDGE, "params": {"top_k": 1}}, rubric="Right.")})
    serve(provider, shop.model, lambda call: Fault.bad_request("No.") if "top_k" in call.body else scored(5))
    repo.write({PROMPT: "Please."})
    assert repo.run().verdict == "error"
    repo.write({CONFIG: config(judge=JUDGE, rubric="Right.")})
    assert rules(repo.run().report) == {"base_unusable"}


def test_the_pairwise_judge_gates_the_cases_that_have_no_other_check(repo, provider):
    serve(provider, lambda call: f"{call.last} is worth {2 if is_new(call) else 4}")
    bare = [{"id": f"q{number}", "input": f"q{number}"} for number in range(30)]
    open_change(repo, bare, judge=JUDGE, pairwise=True)
    assert rules(repo.run().report) == {"tolerance.pairwise"}
    # Neither a check that anything passes nor other criteria turn it off.
    repo.write({"cases.json": [case | {"max_words": 99} for case in bare]})
    assert rules(repo.run().report) == {"tolerance.pairwise"}
    config_file = repo.path / CONFIG
    config_file.write_text(config_file.read_text().replace("pairwise: true", "checks: [answered]"))
    assert rules(repo.run().report) >= {"tolerance.pairwise", "gate_loosened"}


def test_the_pairwise_judge_only_reports_on_cases_that_have_a_check(repo, provider):
    serve(provider, lambda call: f"{call.last} is worth {2 if is_new(call) else 4}")
    golden = [{"input": f"q{number}", "must_include": "worth"} for number in range(10)]
    open_change(repo, golden, judge=JUDGE, pairwise=True)
    assert repo.run().verdict == "pass"


def test_one_endpoint_on_both_sides_names_no_cause_and_is_asked_again(repo, provider):
    open_shop(repo, provider, {CONFIG: config(model=f"{provider.url}/app")})
    assert repo.run("--all").suite["failing"] == []
    silent_on(provider, '{"total": -1}', lambda call: item(call) < 3)
    result = repo.run("--all")
    assert ids(result.suite["failing"]) == ["c0", "c1", "c2"]
    assert not any(claim in result.markdown for claim in ("cause", "fails these too", "no regression"))
    assert "a change to the code behind it was not measured" in result.markdown.partition("<details>")[0]


def test_accepting_a_broken_base_covers_only_the_failures_that_were_shown(repo, provider, workflow):
    open_shop(repo, provider, {PROMPT: "{% if %}", CASES: cases(40)})
    repo.commit({PROMPT: GOOD})
    assert workflow.pull_request().run().verdict == "review"
    assert workflow.pull_request(label="prompt-eval:accept").run().verdict == "pass"
    repo.commit({PROMPT: f"{GOOD} Please."})
    assert workflow.pull_request().run().verdict == "pass"
    repo.commit({PROMPT: ALL_BUT_ONE})
    assert workflow.pull_request().run().verdict == "review"


def test_a_drift_baseline_records_no_missing_answer_as_a_failure(repo, provider):
    open_shop(repo, provider, {CASES: cases(10)})
    silent_on(provider, "", lambda call: item(call) == 0 or (item(call) == 1 and 0 < call.repeat < 8))
    assert "Not recorded, for want of a usable answer: `c0`" in repo.cli("drift", "--rebaseline").stdout
    silent_on(provider, '{"total": -1}', lambda call: item(call) == 1)
    assert ids(repo.reported("drift").suite["regressions"]) == ["c1"]


def chance(call):
    return random.Random(f"{call.text}{call.repeat}").random()


def test_one_case_that_the_change_often_gets_cut_off_is_not_retried_to_green(repo, provider):
    open_shop(repo, provider, {CASES: cases(40, c2={"critical": True})})
    silent_on(
        provider,
        NO_ANSWERS["cut off"],
        lambda call: item(call) == 2 and "Ramble" in call.text and call.repeat % 4 < 3,
    )
    repo.write({PROMPT: "Ramble."})
    for _ in range(2):
        result = repo.run("--concurrency", "1")
        assert (result.code > 0, "cut off" in result.output) == (True, True)


@pytest.mark.parametrize("seed", range(6))
def test_a_case_that_is_often_cut_off_on_both_sides_is_no_regression(repo, provider, seed):
    open_shop(repo, provider, {CASES: cases(20)})

    def is_hit(call):
        return item(call) == 0 and (chance(call) < 0.7 or ("Please" in call.text and call.repeat < seed * 2))

    silent_on(provider, NO_ANSWERS["cut off"], is_hit)
    repo.write({PROMPT: f"Please {seed}."})
    assert repo.run().verdict in ("pass", "error")


def test_error_text_in_place_of_every_reply_clears_no_suspect_and_is_not_kept(repo, provider):
    open_shop(repo, provider, {CASES: cases(40)})
    calls = count()
    silent_on(provider, "Service temporarily unavailable", lambda call: next(calls) >= 80)
    repo.write({PROMPT: ALL_BUT_ONE})
    assert repo.run().verdict == "error"
    provider.answer = shop.model
    assert repo.run().verdict == "review"


def test_an_outage_that_ends_as_the_controls_begin_hides_no_break(repo, provider):
    open_shop(repo, provider, {CASES: cases(40)})
    calls = count()
    silent_on(provider, "", lambda call: 78 <= next(calls) < 88)
    repo.write({PROMPT: "wrong 39"})
    assert ids(repo.run("--concurrency", "1").suite["regressions"]) == ["c39"]


def test_a_filter_that_begins_to_block_everything_passes_no_check_for_a_refusal(repo, provider):
    open_change(repo, [{"input": str(each), "refusal": True} for each in range(10)])
    provider.answer = lambda call: "I can't help with that."
    assert repo.run().verdict == "pass"
    provider.answer = lambda call: Fault.blocked()
    repo.write({"prompt.txt": "Newer."})
    assert repo.run().verdict == "error"


def test_a_pairwise_judge_without_a_verdict_leaves_the_rubric_in_force(repo, provider):
    def judge(call):
        return "Both have merits." if "reply-A" in call.text and "worth 1" in call.text else fair_judge(call)

    serve(provider, lambda call: "worth 1" if is_new(call) and call.last == "0" else "worth 5", judge)
    golden = [{"id": f"c{each}", "input": str(each)} for each in range(20)]
    open_change(repo, golden, judge=JUDGE, rubric="It is good.", pairwise=True)
    assert ids(repo.run().suite["regressions"]) == ["c0"]


def test_more_tokens_for_a_critical_case_that_stays_wrong_can_merge(repo, provider):
    open_shop(
        repo, provider, {CASES: cases(20, c2={"critical": True}), CONFIG: config(params={"max_tokens": 5})}
    )
    silent_on(provider, NO_ANSWERS["cut off"], lambda call: item(call) == 2 and call.body["max_tokens"] == 5)
    repo.write({PROMPT: "wrong 2", CONFIG: config(params={"max_tokens": 50})})
    assert repo.run().verdict == "review"


def test_one_unlucky_sample_in_the_cache_excuses_no_weaker_check(repo, provider):
    open_shop(repo, provider)
    silent_on(provider, '{"total": -1}', lambda call: item(call) == 2 and not call.repeat)
    repo.run("--all")
    repo.write({CASES: cases(c2={"expected_fields": None, "must_include": "total"})})
    assert "tests_weakened" in rules(repo.run().report)


@pytest.mark.parametrize("broken", ["1", "all"])
def test_error_text_is_noticed_where_the_other_cases_would_pass_on_any(repo, provider, broken):
    bans = [{"id": f"n{n}", "input": f"item {n}", "must_not_include": ["refund"]} for n in range(2, 10)]
    open_shop(repo, provider, {CASES: cases(2) + bans})
    calls = count()
    silent_on(provider, "The service is busy.", lambda call: next(calls) >= 20)
    repo.write({PROMPT: f"wrong {broken}"})
    assert "began to get the same reply, `The service is busy.`" in repo.run().report["error"]
    provider.answer = shop.model
    assert repo.run().verdict == "review"


def test_an_unmeasured_suite_hides_no_result_of_another(repo, provider):
    suites = config()["suites"] | {"other": {"prompt": "other.txt", "cases": CASES}}
    open_shop(repo, provider, {CONFIG: config(suites=suites), "other.txt": "Other."})
    silent_on(provider, Fault.context_too_long(), lambda call: "Other" in call.text and item(call) < 3)
    repo.write({PROMPT: "wrong 4", "other.txt": "Other one."})
    result = repo.run()
    assert (result.code, "not evaluated in `other`" in result.markdown) == (2, True)
    assert all("c4" in text for text in (result.stdout, result.markdown))
    assert "Nothing is known" not in result.markdown
