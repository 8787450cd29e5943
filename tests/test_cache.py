"""No call is paid for twice, and the cache never changes a verdict."""

import random
import signal
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from tests.support import shop
from tests.support.fake_provider import Answer, Fault
from tests.support.repo import finish
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, ids, open_shop


def store(repo):
    [file] = repo.home.glob(".cache/prompt-eval/*.sqlite3")
    return file


def sql(repo, statement, *values):
    with closing(sqlite3.connect(store(repo), isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def noisy(call):
    if call.last == "item 3":
        return shop.model(call)
    return '{"total": -1}' if random.Random(f"{call.text}{call.repeat}").random() < 0.15 else shop.model(call)


def without_usage(result):
    return {key: value for key, value in result.report.items() if key != "usage"}


def test_the_same_commit_again_makes_no_call_and_imports_no_sdk(repo, provider):
    open_shop(repo, provider, {CASES: cases(20)})
    provider.answer = noisy
    repo.write({PROMPT: "wrong 3"})
    first, paid = repo.run(), len(provider.calls)
    second = repo.run()
    assert without_usage(second) == without_usage(first)
    assert (second.report["usage"]["calls"], second.report["usage"]["cached"]) == (0, paid)
    command = [sys.executable, "-X", "importtime", "-m", "prompt_eval", "run"]
    code, _, imports = finish(repo.spawn(command, repo.path, None))
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert (code, len(provider.calls), "sqlite3" in names) == (1, paid, True)
    assert not names & {"openai", "anthropic", "genai_prices", "httpx2"}


def test_the_next_push_pays_only_for_the_requests_that_changed(repo, provider):
    open_shop(repo, provider, {PROMPT: "A. {{ input }}"})
    repo.write({PROMPT: "B. {{ input }}"})
    repo.run()
    repo.write({PROMPT: "B. {{ 'Mind: ' if input == 'item 4' }}{{ input }}"})
    assert repo.run().report["usage"]["calls"] == 1


def test_a_run_on_the_base_branch_warms_the_baseline(repo, provider):
    open_shop(repo, provider)
    repo.run("--all")
    repo.write({PROMPT: "Please."})
    usage = repo.run().report["usage"]
    assert (usage["baseline"]["calls"], usage["candidate"]["calls"], usage["cached"]) == (0, 6, 6)


@pytest.mark.parametrize("gate", [{}, {"resample": False}])
def test_a_stale_baseline_confirms_nothing(repo, provider, gate):
    open_shop(repo, provider, {CASES: cases(40), CONFIG: config(gate=gate)})
    repo.run("--all")
    provider.answer = lambda call: '{"total": -1}' if call.last[-1] in "123" else shop.model(call)
    repo.write({PROMPT: "Please."})
    result = repo.run()
    assert (result.verdict, result.suite["regressions"]) == ("pass", [])


def test_no_cache_neither_reads_nor_writes(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    repo.run("--no-cache")
    assert not (repo.home / ".cache").exists()
    repo.run()
    assert repo.run("--no-cache").report["usage"]["calls"] == 12


@pytest.mark.parametrize("damage", ["garbage", "cut", "altered reply", "expired", "not a folder"])
def test_a_damaged_cache_costs_calls_and_not_the_verdict(repo, provider, damage):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    repo.run()
    file = store(repo)
    if damage == "garbage":
        file.write_bytes(b"not a database" * 500)
    elif damage == "cut":
        file.write_bytes(file.read_bytes()[:5000])
    elif damage == "altered reply":
        sql(repo, "UPDATE replies SET body = CAST(replace(CAST(body AS TEXT), 'total', 'tutal') AS BLOB)")
    elif damage == "expired":
        sql(repo, "UPDATE replies SET created = ?", time.time() - 31 * 24 * 3600)
    else:
        file.unlink()
        file.parent.rmdir()
        file.parent.write_text("")
    result = repo.run()
    assert (result.verdict, result.suite["candidate"]["pass_rate"], result.report["usage"]["calls"]) == (
        "pass",
        1,
        12,
    )
    assert repo.run().report["usage"]["calls"] == (12 if damage == "not a folder" else 0)


def test_old_replies_are_dropped(repo, provider):
    open_shop(repo, provider)
    repo.run("--all")
    sql(repo, "UPDATE replies SET created = ?", time.time() - 31 * 24 * 3600)
    repo.commit({PROMPT: "Other."})
    repo.reported("run", "--base", "change", "--all")
    assert sql(repo, "SELECT count(*) FROM replies") == [(6,)]


def test_errors_are_never_stored(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: Fault.bad_request("No.") if call.last == "item 1" else shop.model(call)
    assert ids(repo.run("--all").suite["unmeasured"]) == ["c1"]
    provider.answer = shop.model
    assert repo.run("--all").suite["unmeasured"] == []


def test_two_runs_can_share_a_cache(repo, provider):
    open_shop(repo, provider, {CASES: cases(60)})
    repo.write({PROMPT: "Please."})
    assert [finish(each)[0] for each in [repo.start("run"), repo.start("run")]] == [0, 0]
    assert repo.run().report["usage"]["calls"] == 0


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 2), (signal.SIGTERM, 2), (signal.SIGKILL, -9)])
def test_a_signal_loses_no_finished_call(repo, provider, sent, code):
    open_shop(repo, provider)
    provider.answer = lambda call: Fault.hang() if len(provider.calls) > 7 else shop.model(call)
    repo.write({PROMPT: GOOD + " Please."})
    process = repo.start("run", "--concurrency", "1")
    provider.wait_for_calls(8)
    process.send_signal(sent)
    exit_code, _, errors = finish(process)
    assert (exit_code, "Interrupted" in errors, "Traceback" in errors) == (code, code == 2, False)
    provider.answer = shop.model
    usage = repo.run().report["usage"]
    assert (usage["cached"], usage["calls"]) == (7, 5)


def test_spend_is_reported_for_each_side_and_the_judge(repo, provider):
    judge = {"id": "openai:judge", "price": {"input": 2, "output": 10}}
    open_shop(repo, provider, {CONFIG: config(model="openai:gpt-6-luna", judge=judge, rubric="Right.")})
    provider.answer = lambda call: Answer(
        '{"score": 5}' if call.model == "judge" else shop.model(call), input_tokens=1000, output_tokens=100
    )
    repo.write({PROMPT: "Please."})
    usage = repo.run().report["usage"]
    assert (
        usage["baseline"]
        == usage["candidate"]
        == {"calls": 6, "input_tokens": 6000, "output_tokens": 600, "cost": pytest.approx(0.0009)}
    )
    assert (usage["judge"]["cost"], usage["cost"]) == (pytest.approx(0.018), pytest.approx(0.0198))


def test_an_unknown_price_is_shown_as_unknown_and_cannot_be_capped(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    assert (repo.run("--max-dollars", "1").verdict, provider.calls) == ("error", [])
    result = repo.run()
    assert result.report["usage"]["cost"] is None
    assert "cost unknown" in result.markdown


@pytest.mark.parametrize(("budget", "most"), [({"calls": 9}, 9), ({"dollars": 0.045}, 5)])
def test_a_spent_budget_is_an_error(repo, provider, budget, most):
    model = {"id": "openai:m", "price": {"input": 10, "output": 0}}
    open_shop(repo, provider, {CONFIG: config(model=model, budget=budget)})
    provider.answer = lambda call: Answer(shop.model(call), input_tokens=1000)
    repo.write({PROMPT: "Please.", CONFIG: config(model=model)})
    result = repo.run()
    assert (result.code, "budget" in result.stderr) == (2, True)
    assert len(provider.calls) <= most


def test_runs_that_reach_the_cap_lose_no_call_and_get_there_in_the_end(repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: time.sleep(0.1) or shop.model(call)
    repo.write({PROMPT: "wrong 1,2"})
    results = [repo.run("--max-calls", "25") for _ in range(4)]
    assert (results[0].verdict, results[-1].verdict) == ("error", "review")
    assert sum(each.report["usage"]["calls"] for each in results) == len(provider.calls)


@pytest.mark.parametrize(("edit", "verdict"), [("Right.", "pass"), ("prose 11", "fail")])
def test_confirming_fixes_gives_way_to_the_cap(repo, provider, edit, verdict):
    open_shop(repo, provider, {CASES: cases(12), PROMPT: "wrong 1,2,3,4,5,6,7,8"})
    repo.write({PROMPT: edit})
    result = repo.run("--max-calls", "150")
    assert (result.verdict, len(provider.calls)) == (verdict, 150)
    assert "could be confirmed as fixed" in result.markdown


def run_shards(repo, numbers):
    folder = repo.scratch / "shards"
    for number in numbers:
        assert repo.run("--no-cache", "--shard", f"{number}/3", "--shard-dir", folder).code == 0
    return folder


def test_merged_shards_equal_the_unsharded_run(repo, provider):
    open_shop(repo, provider, {CASES: cases(20), PROMPT: "wrong 1,2"})
    repo.write({PROMPT: "wrong 2,3"})
    whole = repo.run("--no-cache")
    provider.calls.clear()
    folder = run_shards(repo, (1, 2, 3))
    assert len(provider.calls) == 40
    merged = repo.run("--no-cache", "--shard-dir", folder)
    assert merged.report["usage"] == whole.report["usage"]
    assert merged.report["usage"]["calls"] == len(provider.calls)
    for key in ("verdict", "reasons", "total", "regressions", "fixed", "failing"):
        assert merged.suite[key] == whole.suite[key]


@pytest.mark.parametrize(
    ("fault", "said"),
    [("missing", "lacks shard 2/3"), ("cut", "damaged"), ("other commit", "another commit")],
)
def test_a_shard_that_is_not_whole_is_never_green(repo, provider, fault, said):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    folder = run_shards(repo, (1, 3) if fault == "missing" else (1, 2, 3))
    if fault == "cut":
        file = folder / "shard-2-of-3.jsonl"
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    if fault == "other commit":
        repo.write({PROMPT: "Thanks."})
    result = repo.run("--shard-dir", folder)
    assert (result.code, said in result.stderr) == (2, True)
