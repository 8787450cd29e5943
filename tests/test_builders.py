"""A builder returns the request. From there it is a prompt like any other."""

import pytest

from tests.support.code_suites import ADAPTER, BUILDER, RULES, code_config, open_code, saying
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, ids, open_shop, rules

JS = {
    "shop/rules.mjs": 'export const RULES = "Good.";',
    "evals/ask.mjs": """import { RULES } from "../shop/rules.mjs";
        export const answer = async ({ input }) => { console.log("built");
          return { system: `${RULES} ${new Date().toISOString()} ${Date.now()} ${Math.random()}`, prompt: input }; };""",
}
COMMAND = """#!/bin/sh
echo "building"
printf '[{"role": "system", "content": "%s"}, {"role": "user", "content": "%s"}]' \\
  "$(cat rules.txt) $PWD" "$(sed 's/.*"\\(item [0-9]*\\)".*/\\1/')"
"""


def test_a_break_in_a_helper_is_blocked_with_the_diff_of_what_is_sent(repo, provider):
    open_code(repo, provider, "builder")
    repo.write(saying("wrong 2"))
    result = repo.run()
    assert (result.verdict, ids(result.suite["regressions"])) == ("review", ["c2"])
    assert f"-[system] {GOOD}\n+[system] wrong 2" in result.markdown
    assert repo.run().report["usage"]["calls"] == 0
    assert (list((repo.scratch / "tmp").iterdir()), repo.git("status", "--short")) == ([], f"M {RULES}")


def test_a_refactoring_is_skipped_without_a_call_or_a_key(repo, provider):
    open_code(repo, provider, "builder")
    repo.write({RULES: f"RULES = ' '.join({GOOD.split()})"})
    result = repo.run(env={"OPENAI_API_KEY": None})
    assert (result.verdict, result.report["notes"], provider.calls) == ("skip", [], [])


def test_the_clock_chance_logs_sets_and_its_own_path_do_not_make_the_sides_differ(repo, provider):
    noisy = """
import datetime, logging, random, time
logging.Formatter().formatTime(logging.makeLogRecord({}))
print("loading")
STARTED = datetime.datetime.now()
def answer(input):
    print("building")
    return f"{STARTED} {datetime.date.today()} {time.time()} {random.random()} {set('abcdefg')} {__file__} {input}"
"""
    open_code(repo, provider, "builder", {ADAPTER: noisy})
    repo.write({ADAPTER: f"{noisy}# tidy"})
    assert repo.run().verdict == "skip"


def test_javascript(repo, provider):
    open_code(repo, provider, "builder", JS, entry="evals/ask.mjs:answer")
    repo.write({"shop/rules.mjs": 'export const RULES = "Good" + ".";'})
    assert repo.run().verdict == "skip"
    repo.write({"shop/rules.mjs": 'export const RULES = "wrong 2 .";'})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_a_javascript_function_without_parameters_gives_the_system_message(repo, provider):
    files = {"ask.mjs": 'import role from "./role.json";\nexport const answer = () => role.text;'}
    open_code(repo, provider, "builder", files | {"role.json": {"text": "Be brief."}}, entry="ask.mjs:answer")
    assert "--- system ---\nBe brief.\n--- user ---\nitem 2" in repo.cli("check", "--show", "c2").stdout


def test_a_command(repo, provider):
    open_code(
        repo, provider, "builder", {"ask.sh": COMMAND, "rules.txt": GOOD}, entry={"command": ["sh", "ask.sh"]}
    )
    repo.write({"other.go": "package main"})
    assert repo.run().verdict == "skip"
    repo.write({"rules.txt": "wrong 2"})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_message_objects_a_schema_tools_and_parameters_are_sent(repo, provider):
    body = """
from dataclasses import dataclass
from pydantic import BaseModel, Field
class Total(BaseModel):
    total: int = Field(description="The sum")
class look_up(BaseModel):
    "Finds an item."
    name: str
@dataclass
class Turn:
    role: str
    content: str
async def answer(input, shop="north"):
    messages = [Turn("system", shop), ("human", input)]
    return dict(messages=messages, response_format=Total, tools=[look_up], temperature=0.5, seed=1, stream=True)
"""
    open_code(repo, provider, "builder", {ADAPTER: body}, params={"seed": None})
    repo.write({ADAPTER: body.replace("The sum", "The total")})
    result = repo.run()
    assert (result.verdict, "The total" in result.suite["diff"]) == ("pass", True)
    sent = provider.calls[0].body
    assert ([each["role"] for each in sent["messages"]], sent["temperature"]) == (["system", "user"], 0.5)
    assert (sent["tools"][0]["function"]["name"], sent.keys() & {"seed", "stream"}) == ("look_up", set())
    assert "total" in sent["response_format"]["json_schema"]["schema"]["properties"]


def test_text_from_a_builder_that_takes_no_input_is_the_system_message(repo, provider):
    open_code(repo, provider, "builder", {ADAPTER: "def answer():\n    return 'Be brief.'"})
    assert "--- system ---\nBe brief.\n--- user ---\nitem 2" in repo.cli("check", "--show", "c2").stdout


@pytest.mark.parametrize(
    ("edit", "verdict", "said"),
    [
        (
            "def answer(input):\n    return 1 / 0",
            "fail",
            "ZeroDivisionError: division by zero (evals/ask.py:2)",
        ),
        ("def answer(:", "fail", "SyntaxError"),
        ("def answer(input):\n    return None", "fail", "Return text, messages"),
        ("import not_installed", "error", "No module named 'not_installed'"),
        ("import time\ndef answer(input):\n    time.sleep(60)", "fail", "no result in 1 s"),
    ],
)
def test_a_builder_that_does_not_work_costs_no_call(repo, provider, edit, verdict, said):
    open_code(repo, provider, "builder", timeout=1)
    repo.write({ADAPTER: edit})
    result = repo.run()
    assert (result.verdict, said in result.output, provider.calls) == (verdict, True, [])


def test_a_builder_that_keeps_state_builds_each_case_afresh(repo, provider):
    stateful = "SEEN = []\ndef answer(input):\n    SEEN.append(input)\n    return ', '.join(SEEN)"
    open_code(repo, provider, "builder", {ADAPTER: stateful})
    repo.run("--all")
    assert sorted(call.text for call in provider.calls) == [f"item {each}" for each in range(6)]


def test_only_watched_files_run_the_code_and_narrowing_them_needs_review(repo, provider):
    open_code(repo, provider, "builder", {ADAPTER: "raise SystemExit"}, watch=["shop/**"])
    repo.write({"docs/guide.md": "Hello"})
    assert repo.run().verdict == "skip"
    repo.commit({ADAPTER: BUILDER})
    repo.git("branch", "--force", "main")
    repo.write({CONFIG: code_config("builder", watch=["nothing"])} | saying("wrong 2"))
    assert rules(repo.run().report) == {"gate_loosened", "max_regressions"}


def test_another_model_in_the_body_is_not_passed_over(repo, provider):
    body = "def answer(input):\n    return {'model': 'one', 'input': input}"
    open_code(repo, provider, "builder", {ADAPTER: body})
    repo.write({ADAPTER: body.replace("one", "two")})
    assert rules(repo.run().report) == {"model_in_code"}


def test_migrate_and_drift(repo, provider):
    open_code(repo, provider, "builder")
    assert repo.cli("drift", "--rebaseline", "--samples", "8").code == 0
    usual = provider.answer
    provider.answer = lambda call: (
        '{"total": 0}' if "item 2" in call.text and call.model != "kept" else usual(call)
    )
    assert ids(repo.reported("drift").suite["regressions"]) == ["c2"]
    assert ids(repo.reported("migrate", "--to", "openai:kept").suite["fixed"]) == ["c2"]


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        ({"builder": "a.py:b", "prompt": PROMPT}, "exactly one of"),
        ({}, "exactly one of"),
        ({"builder": "main.go:Build"}, "{command:"),
        ({"app": "gone.py:answer"}, "there is no file `gone.py`"),
        ({"prompt": PROMPT, "setup": "make"}, "`setup` is for a suite with"),
    ],
)
def test_a_faulty_suite_is_named(repo, provider, suite, said):
    repo.write({CONFIG: {"model": "openai:m", "suites": {"shop": suite | {"cases": CASES}}}, CASES: cases()})
    done = repo.cli("check")
    assert (done.code, said in done.stderr, "prompt-eval.yml:" in done.stderr) == (2, True, True)


@pytest.mark.parametrize(("edit", "is_said"), [("TOP_K = 0", True), ("TOP_K = 4  # enough", False)])
def test_other_code_beside_a_plain_prompt_is_pointed_out(repo, provider, edit, is_said):
    source = "ROLE = 'Sell.'\nPROMPT = ROLE + ' Total.'\nTOP_K = 4\n"
    open_shop(repo, provider, {"app.py": source, CONFIG: config({"prompt": "app.py#PROMPT"})})
    for role in ("Sell.", "Buy."):
        repo.write({"app.py": source.replace("TOP_K = 4", edit).replace("Sell.", role)})
        assert ("changed too, and was not measured" in repo.run().markdown) == is_said
