"""A case that was lost by the luck of a wording is fragile. One that broke is a regression."""

from random import Random

import pytest

from benchmarks.gate import SOURCES, over_wordings
from benchmarks.gate_wording import HARMS
from tests.support import shop
from tests.support.fake_provider import Answer, Fault
from tests.support.provider_calls import EXTRA_LINE
from tests.support.scoring import JUDGE, is_new, open_change, serve
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, ids, open_shop, rules

WRONG = '{"total": -1}'


def item(call):
    return int(call.last.split()[-1])


def fails_when(provider, fails, reply=WRONG):
    provider.answer = lambda call: reply if fails(call) else shop.model(call)


def borderline(lost=(), gained=()):
    """These cases go by the toss of a coin under any text but the two exact prompts."""

    def fails(call):
        if call.is_varied:
            return item(call) in (*lost, *gained) and Random(call.text).random() < 0.5
        return item(call) in (lost if "Please" in call.text else gained)

    return fails


def reword(repo, provider, fails, files=None, edit="", reply=WRONG):
    open_shop(repo, provider, {CASES: cases(40)} | (files or {}))
    fails_when(provider, fails, reply)
    repo.write({PROMPT: f"Please. {edit}"})
    return repo.run()


def test_a_rewording_passes_and_its_fragile_cases_are_shown(repo, provider):
    result = reword(repo, provider, borderline(lost=(3, 7), gained=(5,)))
    suite = result.suite
    assert (result.code, ids(suite["fragile"]), suite["regressions"]) == (0, ["c3", "c7"], [])
    assert (suite["fixed"], suite["overall"], suite["cases"][3]["status"]) == ([], "level", "fragile")
    for text in (result.markdown, result.stdout):
        assert "Fragile, not broken" in text
        assert "critical: true" in text
    assert len(provider.calls) < 150
    assert repo.run().report["usage"]["calls"] == 0


def test_nothing_is_varied_if_nothing_flips(repo, provider):
    assert reword(repo, provider, borderline()).report["usage"]["calls"] == 80


def test_one_broken_case_is_named_beside_fragile_ones_and_many_fixes(repo, provider):
    base = {PROMPT: "wrong " + ",".join(map(str, range(20, 32)))}
    result = reword(repo, provider, borderline(lost=(3, 7), gained=(5,)), base, edit="wrong 1")
    suite = result.suite
    assert (result.verdict, ids(suite["regressions"]), ids(suite["fragile"])) == (
        "review",
        ["c1"],
        ["c3", "c7"],
    )
    assert [each["confirmed"] for each in suite["fixed"]] == [True] * 12
    assert "Better overall: 12 fixed, 1 broke" in result.markdown


@pytest.mark.parametrize(
    ("files", "reply", "rule"),
    [
        ({CASES: cases(40, c3={"critical": True})}, WRONG, "critical"),
        ({}, "Three.", "tolerance.format"),
        ({CONFIG: config(gate={"fragile": "review"})}, WRONG, "fragile"),
    ],
)
def test_what_is_judged_on_the_exact_prompts_alone(repo, provider, files, reply, rule):
    result = reword(repo, provider, borderline(lost=(3,)), files, reply=reply)
    assert (result.code, rule in rules(result.report)) == (1, True)


def test_no_variant_is_spent_on_a_case_whose_format_is_broken(repo, provider):
    result = reword(repo, provider, lambda call: "Please" in call.text and item(call) == 3, reply="No JSON.")
    assert (result.verdict, len(result.suite["regressions"][0]["checks"])) == ("fail", 2)
    assert not any(call.is_varied for call in provider.calls)


def test_a_fragile_case_stays_so_in_a_partial_run_and_is_not_updated(repo, provider):
    assert ids(reword(repo, provider, borderline(lost=[3])).suite["fragile"]) == ["c3"]
    partial = repo.run("--case", "c3")
    assert (partial.code, "1 case still failing" in partial.stdout) == (0, True)
    assert "`c3` alone: the case is fragile" in repo.cli("update", "--yes").stdout


def test_noise_is_not_fragile_where_that_would_block(repo, provider):
    def fails(call):
        return item(call) == 3 and "Please" in call.text and call.repeat < 2 and not call.is_varied

    result = reword(repo, provider, fails, {CONFIG: config(gate={"fragile": "review"})})
    assert (result.verdict, ids(result.suite["flaky"])) == ("pass", ["c3"])


def test_letting_fragile_cases_pass_loosens_the_gate(repo, provider):
    open_shop(repo, provider, {CONFIG: config(gate={"fragile": "review"})})
    repo.write({CONFIG: config()})
    assert rules(repo.run().report) == {"gate_loosened"}


@pytest.mark.parametrize("reply", [WRONG, "", Answer("{", finish="truncated"), Fault.context_too_long()])
@pytest.mark.parametrize("share", [1, 0.5])
def test_a_prompt_that_an_added_line_ruins_hides_no_break(repo, provider, reply, share):
    def fails(call):
        return call.is_varied and Random(call.text).random() < share

    result = reword(repo, provider, fails, edit="wrong 1", reply=reply)
    assert (result.verdict, ids(result.suite["regressions"])) == ("review", ["c1"])


def test_a_line_that_ruins_only_the_broken_case_does_not_hide_it(repo, provider):
    result = reword(
        repo, provider, lambda call: item(call) == 1 and EXTRA_LINE.search(call.text), edit="wrong 1"
    )
    assert ids(result.suite["regressions"]) == ["c1"]


def test_fixes_do_not_pay_for_a_fall(repo, provider):
    base = {PROMPT: "wrong " + ",".join(map(str, range(20, 28)))}
    assert reword(repo, provider, borderline(lost=range(8)), base).verdict == "review"


def test_fragile_cases_do_not_take_a_suite_under_its_floor_unseen(repo, provider):
    result = reword(repo, provider, borderline(lost=(3, 7)), {CONFIG: config(gate={"min_pass_rate": "97%"})})
    assert (result.verdict, rules(result.report)) == ("review", {"min_pass_rate"})


@pytest.mark.parametrize(("old", "new", "overall"), [(5, 4, "worse"), (4, 5, "better"), (4, 4, "level")])
def test_overall_follows_the_judge_where_no_check_flips(repo, provider, old, new, overall):
    serve(provider, lambda call: f"worth {new if is_new(call) else old}")
    open_change(repo, [{"input": str(each)} for each in range(8)], judge=JUDGE, rubric="It is good.")
    assert repo.run().suite["overall"] == overall


def test_a_prompt_that_an_added_line_ruins_can_still_be_mended(repo, provider):
    result = reword(repo, provider, lambda call: call.is_varied, {PROMPT: "wrong 1,2,3,4"})
    assert (result.verdict, len(result.suite["fixed"])) == ("pass", 4)
    assert "Even a harmless extra line may break this prompt" in result.markdown


@pytest.mark.parametrize("broken", [3, 8, 40])
def test_a_prompt_that_fails_only_without_an_added_line_is_blocked(repo, provider, broken):
    result = reword(repo, provider, lambda call: call.system == "Please. " and item(call) < broken)
    assert (result.verdict, result.suite["fragile"], result.suite["overall"]) == ("review", [], "worse")


def test_a_category_that_falls_is_not_excused_by_gains_elsewhere(repo, provider):
    golden = [each | {"category": "ab"[number >= 10]} for number, each in enumerate(cases(60))]
    result = reword(repo, provider, borderline(lost=range(8), gained=range(20, 25)), {CASES: golden})
    assert (result.verdict, len(result.suite["regressions"])) == ("review", 8)


@pytest.mark.parametrize(
    ("prompt", "keeps"),
    [
        ("Please.", 0),
        ("USER: Please give the total of this as JSON: {{ input }}", 0),
        ("USER: {{ input }}", 0),
        ("Please.\n" + "Mind this rule.\n" * 1000, 14_000),
    ],
)
def test_a_variant_is_one_line_that_leaves_the_case_and_a_long_prefix_alone(repo, provider, prompt, keeps):
    open_shop(repo, provider, {PROMPT: "Old.", CONFIG: config(blame=False)})
    fails_when(provider, lambda call: "Old." not in call.text and item(call) < 2)
    repo.write({PROMPT: prompt})
    assert repo.run().verdict == "review"
    exact = {call.text for call in provider.calls if not call.is_varied}
    varied = [call for call in provider.calls if call.is_varied]
    assert {EXTRA_LINE.sub("", call.text) for call in varied} <= exact
    assert all(EXTRA_LINE.search(call.text).start() >= keeps for call in varied if "Old." not in call.text)
    assert not any(call.last.startswith("item") and "\n" in call.last for call in varied)
    assert len({EXTRA_LINE.search(call.text)[0].strip() for call in varied}) * 4 == len(varied)


def test_drift_excuses_a_case_that_wavers_today(repo, provider):
    open_shop(repo, provider, {PROMPT: "Please.", CASES: cases(40)})
    repo.cli("drift", "--rebaseline", "--samples", "8")
    fails_when(provider, lambda call: item(call) == 1 or borderline(lost=(3,))(call))
    suite = repo.reported("drift").suite
    assert (ids(suite["regressions"]), ids(suite["fragile"])) == (["c1"], ["c3"])


def test_a_case_in_quarantine_runs_and_never_gates(repo, provider):
    golden = cases(c2={"quarantine": "The vendor's bug", "critical": True}, c3={"quarantine": "Empty"})
    open_shop(repo, provider, {CASES: golden, CONFIG: config(gate={"min_pass_rate": "100%"})})
    fails_when(provider, lambda call: item(call) == 3, "")
    repo.write({PROMPT: "prose 2"})
    result = repo.run()
    assert (result.verdict, ids(result.suite["quarantined"])) == ("pass", ["c2", "c3"])
    assert (result.suite["total"]["cases"], "The vendor's bug" in result.markdown) == (4, True)
    repo.write({CASES: cases()})
    fails_when(provider, lambda call: False)
    assert repo.run().verdict == "fail"


def test_a_change_cannot_put_its_own_break_in_quarantine(repo, provider):
    open_shop(repo, provider)
    repo.write({CASES: cases(7, c2={"quarantine": "Later"}, c6={"quarantine": "New"})})
    assert rules(repo.run().report) == {"tests_weakened"}
    repo.write({PROMPT: "wrong 2,6"})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_a_suite_that_is_all_in_quarantine_is_not_green(repo, provider):
    open_shop(repo, provider, {CASES: [each | {"quarantine": "Later"} for each in cases()]})
    repo.write({PROMPT: f"{GOOD} Please."})
    assert rules(repo.run().report) == {"no_case_passes"}


@pytest.mark.parametrize("world", ["Small edit", "Noisy model"])
def test_the_benchmarks_figures_hold(world):
    harmless, one, half, thin = (over_wordings(SOURCES[world], harm, 150) for harm in HARMS.values())
    assert harmless[0] <= 0.05
    assert harmless[1] <= 310
    assert one[0] >= 0.99
    assert half[0] >= 0.7
    assert thin[0] >= 0.95
