"""`prompt-eval calibrate`, and `gate.min_kappa`."""

import csv
import json
import random

import pytest

from prompt_eval.compare.calibration.agreement import agreement_of
from tests.support.repo import read
from tests.support.scoring import (
    JUDGE,
    is_new,
    judge_calls,
    open_change,
    prefers,
    run_new,
    scored,
    serve,
    shown,
    suite_files,
)
from tests.support.shop import ids, rules

RUBRIC = "Is it kind?"
# The label, and the score that the judge will give. 70% agree where 50% would by chance, so κ is 0.4.
TEXTBOOK = [("yes", 5)] * 20 + [("yes", 1)] * 5 + [("no", 4)] * 10 + [("no", 3)] * 15


def labels(pairs=TEXTBOOK):
    return [
        {"output": f"{number} is worth {score}", "label": label}
        for number, (label, score) in enumerate(pairs)
    ]


def calibrate(repo, *args):
    result = repo.cli("calibrate", *args, "--json", repo.scratch / "result.json")
    return result, json.loads(read(repo.scratch / "result.json") or "null")


def test_agreement_kappa_matrix_and_disagreements(repo, provider):
    serve(provider, None)
    rows = "".join(f"Why?;{row['output']};{row['label'].title()}\r\n" for row in labels())
    repo.write({"labels.csv": f"\ufeffQuestion;Said;Fine?\r\n{rows}Why?;Not yet labelled;\r\n"})
    args = (
        "labels.csv",
        "--judge",
        JUDGE,
        "--rubric",
        RUBRIC,
        "--column",
        "label=Fine?",
        "--column",
        "output=said",
    )
    result, found = calibrate(repo, *args)
    assert (result.code, found["rows"], found["unlabelled"], found["agreement"]) == (0, 50, 1, 0.7)
    assert found["kappa"] == pytest.approx(0.4)
    assert found["confusion"] == {"pass": {"pass": 20, "fail": 5}, "fail": {"pass": 10, "fail": 15}}
    assert found["kappa_interval"] == pytest.approx([0.14, 0.63], abs=0.01)
    assert len(found["disagreements"]) == 15
    assert "`labels.csv:22`: labelled pass, judged fail (1)" in result.stdout
    assert "Agreement 70%, κ 0.400 (95% interval" in result.stdout
    assert RUBRIC in provider.calls[0].system and shown(provider.calls[0], "request") == "Why?"
    assert calibrate(repo, *args)[1]["usage"]["cached"] == len(provider.calls) == 50


def test_the_interval_covers_the_true_kappa_and_is_never_a_point():
    chance = random.Random(1)
    cells = [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("fail", "fail")]
    samples = (chance.choices(cells, [45, 5, 5, 45], k=30) for _ in range(500))
    intervals = [agreement_of(sample, ("pass", "fail")).kappa_interval for sample in samples]
    assert 0.92 < sum(low <= 0.8 <= high for low, high in intervals) / 500 < 0.995
    perfect = agreement_of([cells[0], cells[3]] * 5, ("pass", "fail"))
    assert perfect.kappa == perfect.kappa_interval[1] == 1 and perfect.kappa_interval[0] < 0.6


def test_scores_are_held_against_the_pass_mark_and_the_suites_own_rubric(repo, provider):
    serve(provider, None)
    repo.write(
        suite_files(
            [{"input": "x"}], judge=JUDGE, checks=["should_not_refuse", {"rubric": RUBRIC, "min_score": 3}]
        )
    )
    repo.write({"labels.yml": [*labels([(3, 5), (4.0, 4), (2, 2), (1, 3)]), {"output": "", "label": 1}]})
    _, found = calibrate(repo, "labels.yml")
    assert found["confusion"] == {"pass": {"pass": 2, "fail": 0}, "fail": {"pass": 1, "fail": 2}}
    assert (found["scores"]["agreement"], found["scores"]["confusion"]["3"]["5"]) == (0.6, 1)
    assert [RUBRIC in call.system for call in provider.calls] == [True] * 4


def test_ones_and_zeros_are_pass_and_fail(repo, provider):
    serve(provider, None)
    repo.write({"labels.jsonl": labels([(1, 5), (0, 1), (True, 4)])})
    assert calibrate(repo, "labels.jsonl", "--judge", JUDGE, "--rubric", RUBRIC)[1]["kappa"] == 1


def test_pairs_are_judged_in_both_orders(repo, provider):
    pairs = [(5, 1, 1), (1, 5, "b"), (3, 3, "Tie"), (5, 1, 2)]
    rows = [
        {"input": str(n), "output_1": f"is worth {a}", "output_2": f"worth {b}", "label": label}
        for n, (a, b, label) in enumerate(pairs)
    ]
    repo.write({"pairs.json": rows})
    serve(provider, None)
    _, found = calibrate(repo, "pairs.json", "--judge", JUDGE)
    assert (found["agreement"], found["confusion"]["B"], len(provider.calls)) == (
        0.75,
        {"A": 1, "B": 1, "tie": 0},
        8,
    )
    serve(provider, None, lambda call: prefers("A"))
    _, found = calibrate(repo, "pairs.json", "--judge", JUDGE, "--no-cache")
    assert (found["kappa"], sum(row["tie"] for row in found["confusion"].values())) == (0, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output,label,rubric\na,yes,R\nb,maybe,R\n", "labels.csv:3: `maybe` is no label"),
        ("output,label,rubric\na,0,R\nb,3,R\n", "labels.csv:2: `0` is no label"),
        ("output,verdict\na,yes\n", "pass `--column label=NAME`"),
        ("output,label\na,\n", "no row has a label"),
        ("output,label,rubric\na,yes,R\nb,5,R\n", "every label comes to `pass`"),
        ("output,label\na,yes\nb,no\n", "pass `--rubric`"),
        ("output_a,output_b,label\na,b,yes\n", "Write A or B"),
    ],
)
def test_a_faulty_file_costs_no_call(repo, provider, text, message):
    repo.write({"labels.csv": text})
    result = repo.cli("calibrate", "labels.csv", "--judge", JUDGE)
    assert (result.code, message in result.stderr, provider.calls) == (2, True, [])


def test_a_row_that_the_judge_cannot_grade_is_an_error_and_not_left_out(repo, provider):
    serve(provider, None, lambda call: "Hm." if shown(call).startswith("1 ") else scored(5))
    repo.write({"labels.jsonl": labels([("yes", 5), ("no", 1)])})
    result, found = calibrate(repo, "labels.jsonl", "--judge", JUDGE, "--rubric", RUBRIC)
    assert (result.code, found, "labels.jsonl:2: this row cannot be judged" in result.stderr) == (
        2,
        None,
        True,
    )


def read_sample(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_an_exported_sample_is_blind_safe_and_the_input_once_filled_in(repo, provider):
    serve(provider, lambda call: "" if call.last == "none" else f'=SUM("é";1),\n{call.last}')
    cases = [
        {"input": f"{number} is worth {2 if number < 3 else 5}", "context": "-A1"} for number in range(20)
    ]
    cases += [{"input": "none"}]
    # The labels that the gate asks for do not exist yet.
    repo.write(
        suite_files(
            cases, judge={"id": JUDGE, "labels": "labels.csv"}, rubric=RUBRIC, gate={"min_kappa": 0.9}
        )
    )
    assert repo.cli("calibrate", "--export", "labels.csv", "--size", "8").code == 0
    path = repo.path / "labels.csv"
    rows = read_sample(path)
    assert list(rows[0]) == ["id", "rubric", "min_score", "input", "context", "output", "label"]
    assert {(row["label"], row["context"], row["output"][:5]) for row in rows} == {("", "'-A1", "'=SUM")}
    assert sorted(row["input"][-1] for row in rows) == list("22255555")
    assert "Because" not in path.read_text("utf-8")

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": row["input"][-1]} for row in rows)
    result, found = calibrate(repo)
    assert (result.code, found["kappa"], found["usage"]["calls"]) == (0, 1, 0)  # the run's very requests
    again = repo.cli("calibrate", "--export", "labels.csv")
    assert (again.code, read_sample(path)[0]["label"] != "") == (2, True)


def test_a_sample_from_a_report_has_both_sides_and_single_turns_and_needs_no_call(repo, provider):
    serve(provider, lambda call: f"{'new' if is_new(call) else 'old'} {call.last} is worth 5")
    open_change(
        repo,
        [{"turns": ["one", {"input": "two", "rubric": "The turn."}, "three"], "rubric": "The whole."}],
        judge=JUDGE,
    )
    repo.cli("run", "--base", "main", "--json", "report.json")
    asked = {(shown(call, "request"), shown(call)) for call in judge_calls(provider)}
    result = repo.cli(
        "calibrate", "--export", "sample.jsonl", "--report", "report.json", env={"OPENAI_API_KEY": None}
    )
    rows = list(map(json.loads, read(repo.path / "sample.jsonl").splitlines()))
    assert (result.code, len(rows), {(row["input"], row["output"]) for row in rows}) == (0, 4, asked)
    assert (
        "this is no report" in repo.cli("calibrate", "--export", "other.csv", "--report", "cases.json").stderr
    )


def open_vetted_change(repo, provider, min_kappa, cases=None):
    """The judge has κ 0.4. The change makes every reply worse, and drops `Hello` from the one to `rude`."""
    serve(
        provider,
        lambda call: "worth 5 Hello" if not is_new(call) else "worth 1" + " Hello" * (call.last != "rude"),
    )
    cases = cases or [
        {"id": f"q{number}", "input": f"q{number}", "critical": not number} for number in range(6)
    ]
    gate = {"min_kappa": min_kappa, "min_pass_rate": "50%", "tolerance": {"pairwise": "5%"}}
    judge = {"id": JUDGE, "labels": "labels.json"}
    open_change(repo, cases, {"labels.json": labels()}, judge=judge, rubric=RUBRIC, pairwise=True, gate=gate)


def test_a_judge_that_reaches_min_kappa_gates(repo, provider):
    open_vetted_change(repo, provider, 0.4)
    result = repo.run()
    assert result.verdict == "fail" and "min_kappa" not in rules(result.report)
    assert any("κ 0.400" in note for note in result.suite["notes"])


def test_a_judge_under_min_kappa_is_reported_and_decides_nothing(repo, provider):
    open_vetted_change(repo, provider, 0.6)
    result = repo.run()
    suite = result.suite
    assert (result.code, result.verdict, rules(result.report)) == (1, "review", {"min_kappa"})
    assert (suite["regressions"], suite["declines"], len(suite["flaky"])) == ([], [], 6)
    assert (suite["candidate"]["mean_score"], suite["pairwise"][0]["losses"]) == (1, 6)
    assert "κ 0.400" in result.markdown and "the judge cannot be relied on" in result.markdown
    assert calibrate(repo)[0].code == 1


def test_other_checks_still_gate_beside_a_judge_under_min_kappa(repo, provider):
    cases = [{"id": name, "input": name, "must_include": "Hello"} for name in ("kind", "rude", "calm")]
    open_vetted_change(repo, provider, 0.6, cases)
    result = repo.run()
    [regression] = result.suite["regressions"]
    assert (regression["id"], regression["checks"]) == ("rude", ["contains `Hello`"])
    assert (result.verdict, ids(result.suite["flaky"])) == ("review", ["kind", "calm"])


def test_a_change_cannot_silence_the_judge_with_labels_of_its_own(repo, provider):
    open_vetted_change(repo, provider, 0.4)
    repo.write({"labels.json": labels([("yes", 1), ("no", 5)])})
    result = repo.run()
    assert (result.verdict, rules(result.report) & {"min_kappa", "judge_changed"}) == (
        "fail",
        {"judge_changed"},
    )


@pytest.mark.parametrize(
    ("judge", "message"),
    [(JUDGE, "`gate.min_kappa` needs `judge.labels`"), ({"id": JUDGE, "labels": "gone.csv"}, "gone.csv")],
)
def test_min_kappa_without_labels_costs_no_call(repo, provider, judge, message):
    result = run_new(repo, [{"input": "x"}], judge=judge, rubric=RUBRIC, gate={"min_kappa": 0.6})
    assert (result.verdict, message in result.stderr, provider.calls) == ("error", True, [])


def test_another_wording_replaces_the_files_rubric_and_a_run_names_stale_labels(repo, provider):
    serve(provider, lambda call: "worth 5")
    rows = [row | {"rubric": "Old words."} for row in labels()]
    repo.write({"labels.json": rows, "mixed.json": [*rows, rows[0] | {"rubric": "Other."}]})
    judge = {"id": JUDGE, "labels": "labels.json"}
    result = run_new(repo, [{"input": "x"}], judge=judge, rubric=RUBRIC, gate={"min_kappa": 0.1})
    assert any("a rubric that the suite does not use: 50" in note for note in result.suite["notes"])
    provider.calls.clear()
    calibrate(repo, "--rubric", "New words.")
    assert sum("New words." in call.system for call in provider.calls) == len(rows)
    assert "several rubrics" in calibrate(repo, "mixed.json", "--rubric", "New words.")[0].stderr
