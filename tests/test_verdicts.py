"""What each kind of change in the replies leads to."""

import random

import pytest

from tests.support import shop
from tests.support.fake_provider import Answer
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, ids, open_shop, rules


def test_a_harmless_edit_passes_with_two_calls_a_case(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: GOOD + " Please."})
    result = repo.run()
    assert (result.code, result.verdict) == (0, "pass")
    assert result.report["usage"]["calls"] == len(provider.calls) == 12
    assert result.report["format_version"] == 1
    assert result.suite["baseline"]["pass_rate"] == result.suite["candidate"]["pass_rate"] == 1
    assert "PASS: no regression in shop" in result.stdout


def test_a_broken_case_is_named_with_its_evidence(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 3"})
    result = repo.run()
    assert (result.code, result.verdict, rules(result.report)) == (1, "review", {"max_regressions"})
    [regression] = result.suite["regressions"]
    assert (regression["id"], regression["reason"]) == ("c3", "`total`: expected `3`, got `-1`")
    assert regression["baseline"]["passed"] == regression["baseline"]["samples"] >= 5
    assert regression["candidate"]["passed"] == 0
    assert regression["cause"] == "prompt"
    assert result.suite["candidate"]["pass_rate"] == pytest.approx(5 / 6)
    assert "expected 3, got -1" in result.stdout


def test_prose_around_json_fails_format_and_its_fields_are_still_scored(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "prose 2"})
    result = repo.run()
    assert (result.code, result.verdict) == (1, "fail")
    assert result.suite["regressions"][0]["dimensions"] == ["format"]
    assert result.suite["candidate"]["field_accuracy"] == 1


def test_broken_json_is_shown_where_it_breaks(repo, provider):
    open_shop(repo, provider)
    broken = '{"vendor": "A name that is long enough to hide the fault", "total": 2,480.75}'
    provider.answer = lambda call: broken if "Please" in call.text else shop.model(call)
    repo.write({PROMPT: "Please."})
    assert '"total": 2,480.75}`' in repo.run().suite["regressions"][0]["reason"]


def test_lenient_json_allows_prose(repo, provider):
    open_shop(repo, provider, {CONFIG: config(json="lenient")})
    repo.write({PROMPT: "prose all"})
    assert repo.run().verdict == "pass"


def test_a_case_that_fails_on_both_sides_is_listed_and_never_blocks(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 1"})
    repo.write({PROMPT: "Please: wrong 1"})
    result = repo.run()
    assert (result.verdict, ids(result.suite["failing"])) == ("pass", ["c1"])
    assert "Failing on both sides (1)" in result.markdown


def test_a_case_that_already_fails_one_check_can_regress_on_another(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 1"})
    repo.write({PROMPT: "wrong 1 prose 1"})
    result = repo.run()
    assert (result.verdict, ids(result.suite["regressions"])) == ("fail", ["c1"])


def test_fixing_two_cases_does_not_pay_for_breaking_two(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 0,1"})
    repo.write({PROMPT: "wrong 2,3"})
    result = repo.run()
    assert (result.verdict, result.suite["total"]["change"]) == ("review", 0)
    assert (ids(result.suite["regressions"]), ids(result.suite["fixed"])) == (["c2", "c3"], ["c0", "c1"])
    assert all(each["confirmed"] for each in result.suite["fixed"])


def test_a_flip_that_does_not_repeat_is_not_a_regression(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: (
        "{}" if "Please" in call.text and call.last == "item 4" and not call.repeat else shop.model(call)
    )
    repo.write({PROMPT: GOOD + " Please."})
    result = repo.run()
    assert (result.verdict, ids(result.suite["flaky"]), result.suite["regressions"]) == ("pass", ["c4"], [])
    assert "1 case flipped, but that was not confirmed" in result.markdown


def test_with_one_sample_a_side_a_flip_counts(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"resample": False})})
    repo.write({PROMPT: "wrong 4"})
    result = repo.run()
    assert (result.verdict, ids(result.suite["regressions"]), len(provider.calls)) == ("review", ["c4"], 12)


def test_a_prompt_that_breaks_most_cases_is_not_resampled_in_full(repo, provider):
    open_shop(repo, provider, {CASES: cases(100)})
    repo.write({PROMPT: "wrong " + ",".join(map(str, range(80)))})
    result = repo.run()
    assert len(result.suite["regressions"]) + len(result.suite["not_resampled"]) == 80
    assert len(provider.calls) < 450
    assert "80 broke" in result.markdown.splitlines()[0]
    assert "80 cases: `total` is wrong" in result.markdown


@pytest.mark.parametrize("mark", [{"critical": True}, {"bug_reference": "BUG-7"}])
def test_a_critical_regression_fails_whatever_the_allowance(repo, provider, mark):
    open_shop(
        repo,
        provider,
        {CONFIG: config(gate={"max_regressions": 3, "tolerance": "50%"}), CASES: cases(c2=mark)},
    )
    repo.write({PROMPT: "wrong 2"})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == ("fail", {"critical"})


def test_a_critical_case_gets_five_samples_a_side(repo, provider):
    open_shop(repo, provider, {CASES: cases(c2={"critical": True})})
    repo.write({PROMPT: GOOD + " Please."})
    assert repo.run().verdict == "pass"
    assert sum(call.last == "item 2" for call in provider.calls) == 10


@pytest.mark.parametrize(
    ("gate", "prompt", "verdict", "broken"),
    [
        ({"max_regressions": 2, "tolerance": "20%"}, "wrong 1,2", "pass", set()),
        ({"max_regressions": "10%", "tolerance": "20%"}, "wrong 1,2", "pass", set()),
        ({"max_regressions": "10%", "tolerance": "20%"}, "wrong 1,2,3", "review", {"max_regressions"}),
        ({"max_regressions": 10}, "wrong 1,2,3,4", "review", {"tolerance.correctness"}),
        ({"max_regressions": 1, "tolerance": {"format": "5%"}}, "prose 1", "pass", set()),
        ({"max_regressions": 5, "tolerance": {"format": "5%"}}, "prose 1,2", "fail", {"tolerance.format"}),
        (
            {"max_regressions": 2, "tolerance": "20%", "min_pass_rate": "95%"},
            "wrong 1,2",
            "fail",
            {"min_pass_rate"},
        ),
    ],
)
def test_policy(repo, provider, gate, prompt, verdict, broken):
    open_shop(repo, provider, {CONFIG: config(gate=gate), CASES: cases(20)})
    repo.write({PROMPT: prompt})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == (verdict, broken)
    assert all(f"`{rule}`" in result.markdown for rule in broken)


def test_a_suite_that_was_under_the_floor_already_does_not_block(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"min_pass_rate": "95%"}), PROMPT: "wrong 1"})
    repo.write({PROMPT: "Please: wrong 1"})
    assert repo.run().verdict == "pass"


def test_report_only_keeps_the_verdict_and_exits_with_zero_unless_nothing_was_measured(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"report_only": True})})
    repo.write({PROMPT: "wrong 3"})
    result = repo.run()
    assert (result.code, result.verdict) == (0, "review")
    assert "(report only)" in result.markdown
    assert repo.run(env={"OPENAI_API_KEY": None}).code == 2


def test_a_suite_in_which_no_case_passes_needs_review(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong all"})
    repo.write({PROMPT: "Please: wrong all"})
    result = repo.run()
    assert (result.verdict, rules(result.report)) == ("review", {"no_case_passes"})


def test_a_thin_drop_that_no_single_case_shows_is_blocked(repo, provider):
    open_shop(repo, provider, {CASES: cases(100), CONFIG: config(gate={"max_regressions": 50})})

    def answer(call):
        is_lost = "thin" in call.text and random.Random(f"{call.text}{call.repeat}").random() < 0.2
        return '{"total": -1}' if is_lost else shop.model(call)

    provider.answer = answer
    repo.write({PROMPT: "thin"})
    result = repo.run()
    assert result.verdict == "review"
    assert "tolerance.correctness" in rules(result.report)


def test_a_category_that_falls_while_the_total_holds_is_called_out(repo, provider):
    golden = [shop.case(n, category="refunds" if n < 2 else "orders") for n in range(8)]
    open_shop(repo, provider, {CASES: golden, PROMPT: "wrong 6,7"})
    repo.write({PROMPT: "wrong 0,1"})
    result = repo.run()
    assert result.suite["notes"][0].startswith("The category `refunds` fell from 100% to 0%, which the total")
    refunds = next(each for each in result.suite["categories"] if each["name"] == "refunds")
    assert (refunds["cases"], refunds["change"]) == (2, -1)
    assert refunds["baseline_interval"][0] == pytest.approx(0.342, abs=0.001)


@pytest.mark.parametrize(("count", "is_small"), [(29, True), (30, False)])
def test_a_small_set_says_what_it_cannot_show(repo, provider, count, is_small):
    open_shop(repo, provider, {CASES: cases(count)})
    repo.write({PROMPT: GOOD + " Please."})
    assert ("can miss a fault that affects up to 10%" in repo.run().markdown) == is_small


def test_longer_replies_block_only_when_tokens_have_a_tolerance(repo, provider):
    open_shop(repo, provider, {CASES: cases(20)})
    provider.answer = lambda call: Answer(
        shop.model(call), output_tokens=60 if "verbose" in call.text else 30
    )
    repo.write({PROMPT: "verbose"})
    result = repo.run()
    assert result.verdict == "pass"
    assert "| Output tokens | 30 | 60 | +100% |" in result.markdown
    repo.write({PROMPT: GOOD})
    repo.switch("main")
    repo.commit({CONFIG: config(gate={"tolerance": {"output_tokens": "50%"}})})
    repo.write({PROMPT: "verbose"})
    assert rules(repo.run().report) == {"tolerance.output_tokens"}


def test_a_candidate_gains_no_rank_by_leaving_hard_cases_unanswered(repo, provider):
    provider.answer = lambda call: (
        "" if "mute" in call.text and call.last in ("item 1", "item 2") else shop.model(call)
    )
    repo.write({"old.txt": "mute .", "a.txt": "mute", "b.txt": "wrong 1", "cases.json": cases(20)})
    result = repo.reported(
        "compare", "old.txt", "a.txt", "b.txt", "--cases", "cases.json", "--model", "openai:m"
    )
    assert [(each["name"], each["pass_rate"]) for each in result.report["ranking"]] == [
        ("b.txt", 0.95),
        ("a.txt", 0.9),
    ]
    assert "2 cases got no answer" in result.stdout
