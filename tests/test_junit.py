"""The JUnit report, as junitparser reads it."""

from dataclasses import replace

import pytest
from junitparser import JUnitXml

from benchmarks.reports import made_up
from prompt_eval.reports.junit import render_junit
from tests.support import shop
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, open_shop


def read(xml):
    """The tests that did not simply pass, by name, and the number of all tests."""
    root = JUnitXml.fromstring(xml)
    tests = [test for suite in root for test in suite]
    assert len({(test.classname, test.name) for test in tests}) == len(tests)

    def totals():
        return [(each.tests, each.failures, each.errors) for each in (root, *root)], [
            each.skipped for each in root
        ]

    written = totals()
    root.update_statistics()
    assert written == totals()
    return {test.name: test.result[0] for test in tests if test.result}, len(tests)


def run(repo, **options):
    path = repo.scratch / "junit.xml"
    result = repo.run("--junit", path, **options)
    outcomes, tests = read(path.read_bytes())
    assert bool(result.code) == bool({"Failure", "Error"} & set(kinds(outcomes).values()))
    return outcomes, tests


def kinds(outcomes):
    return {name: type(outcome).__name__ for name, outcome in outcomes.items()}


def test_only_a_regression_is_a_failure(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 0,1"})
    repo.write({PROMPT: "wrong 1,3"})
    outcomes, tests = run(repo)
    assert (kinds(outcomes), tests) == ({"verdict": "Failure", "c1": "Skipped", "c3": "Failure"}, 7)
    assert outcomes["c3"].message == "`total`: expected `3`, got `-1`"
    assert 'Input:\nitem 3\n\nBase:\n{"total": 3}\n\nThis PR:\n{"total": -1}' in outcomes["c3"].text
    assert "shop: Review (`max_regressions`)" in outcomes["verdict"].text


def test_old_failures_and_unconfirmed_flips_stay_green(repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 1"})
    provider.answer = lambda call: (
        "{}" if "Please" in call.text and call.last == "item 4" and not call.repeat else shop.model(call)
    )
    repo.write({PROMPT: "Please: wrong 1"})
    outcomes, _ = run(repo)
    assert kinds(outcomes) == {"c1": "Skipped", "c4": "Skipped"}
    assert outcomes["c1"].message.startswith("Failing on both sides")
    assert outcomes["c4"].message.startswith("Not confirmed")


LENIENT = {"max_regressions": 3, "tolerance": {"default": "100%"}}


@pytest.mark.parametrize(
    ("gate", "prompt", "expected"),
    [
        (LENIENT, "wrong 3", {"c3": "Skipped"}),
        (LENIENT, "wrong 3 prose 2", {"verdict": "Failure", "c2": "Failure", "c3": "Skipped"}),
        ({"report_only": True}, "wrong 3", {"verdict": "Skipped", "c3": "Skipped"}),
    ],
)
def test_a_regression_that_the_gate_allows_is_no_failure(repo, provider, gate, prompt, expected):
    open_shop(repo, provider, {CONFIG: config(gate=gate)})
    repo.write({PROMPT: prompt})
    assert kinds(run(repo)[0]) == expected


def test_an_accepted_regression_is_no_failure_while_another_reason_blocks():
    report = made_up(10)
    [suite], [reason] = report.suites, report.all_reasons
    reasons = [replace(reason, accepted_by="maintainer"), replace(reason, rule="gate_loosened", keys=("x",))]
    outcomes, _ = read(render_junit(replace(report, suites=[replace(suite, reasons=reasons)])))
    assert kinds(outcomes) == {"verdict": "Failure", "inv-3": "Skipped", "inv-7": "Skipped"}


@pytest.mark.parametrize(
    ("files", "env", "kind", "said"),
    [
        ({PROMPT: "{% if %}"}, {}, "Failure", "does not render"),
        ({CASES: cases(5)}, {}, "Failure", "tests_weakened"),
        ({PROMPT: "Other."}, {"OPENAI_API_KEY": None}, "Error", "`OPENAI_API_KEY` is not set"),
        ({PROMPT: GOOD}, {}, "Skipped", "no prompt to evaluate"),
    ],
)
def test_the_verdict_is_a_test_of_its_own(repo, provider, files, env, kind, said):
    open_shop(repo, provider)
    repo.write(files)
    outcomes, _ = run(repo, env=env)
    assert kinds(outcomes) == {"verdict": kind}
    assert said in f"{outcomes['verdict'].message} {outcomes['verdict'].text}"


def test_both_forms_of_a_rewritten_case_are_tests(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 3", CASES: cases(c3=shop.case(9, id="c3"))})
    outcomes, tests = run(repo)
    assert (kinds(outcomes), tests) == ({"verdict": "Failure", "c3 (as the base has it)": "Failure"}, 8)


def test_any_output_gives_valid_xml(repo, provider):
    name, odd = 'a <b> & "c"', "]]> <!-- &amp; 😀 \x00\x0b\x1b\ufffe\uffff\ud800"
    open_shop(repo, provider, {CASES: cases(c3={"id": name})})
    provider.answer = lambda call: (
        odd + "x" * 1_000_000 if "Please" in call.text and call.last == "item 3" else shop.model(call)
    )
    repo.write({PROMPT: GOOD + " Please."})
    failure = run(repo)[0][name]
    assert "]]> <!-- &amp; 😀 " + "\ufffd" * 5 in failure.text
    assert len(failure.text) < 5_000
