"""An application gives the answer itself, and calls its models through the gateway."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from tests.support import shop
from tests.support.code_suites import ADAPTER, APP, code_config, is_running, open_code, saying
from tests.support.fake_provider import ANTHROPIC_KEY, OPENAI_KEY, Answer, Fault
from tests.support.repo import finish
from tests.support.shop import CASES, CONFIG, cases, ids, rules
from tests.test_wording import borderline, fails_when

CHAIN = APP.replace("return chat(RULES, input)", "chat('Plan.', input)\n    return chat(RULES, input)")
SDKS = """
import anthropic, openai
from shop.rules import RULES
client, claude = openai.OpenAI(), anthropic.AsyncAnthropic()
INDEX = client.embeddings.create(model="e", input=["the catalogue"], encoding_format="float").data
TOOL = {"name": "look_up", "parameters": {"type": "object"}}

async def answer(input):
    user = [{"role": "user", "content": input}]
    client.embeddings.create(model="e", input=[input], encoding_format="float")
    with client.chat.completions.stream(model="a", messages=user, tools=[{"type": "function", "function": TOOL | {"strict": True}}]) as chat:
        first = chat.get_final_completion().choices[0].message.tool_calls[0].function.arguments
    with client.responses.stream(model="b", input=user, tools=[{"type": "function", **TOOL}]) as stream:
        second = stream.get_final_response().output[-1].arguments
    async with claude.messages.stream(model="c", max_tokens=9, messages=user, tools=[{"name": "look_up", "input_schema": {"type": "object"}}]) as stream:
        third = (await stream.get_final_message()).content[-1].input
    assert first == second == '{"n": 1}' and third == {"n": 1}
    with client.responses.stream(model="d", input=user, instructions=RULES) as stream:
        text = "".join(each.delta for each in stream if each.type == "response.output_text.delta")
    async with claude.messages.stream(model="e", max_tokens=9, system=RULES, messages=user) as stream:
        assert "".join([each async for each in stream.text_stream]) == text
    return text
"""


def test_a_shared_step_is_paid_for_once_and_the_first_that_differs_is_shown(repo, provider):
    open_code(repo, provider, "app", {ADAPTER: CHAIN})
    repo.write(saying("Please."))
    result = repo.run()
    assert (result.verdict, len(provider.calls), result.suite["candidate"]["model"]) == (
        "pass",
        18,
        "openai:shop-1",
    )
    repo.write(saying("wrong 2"))
    result = repo.run()
    [regression] = result.suite["regressions"]
    assert (regression["id"], regression["divergence"]["step"]) == ("c2", 2)
    assert "Step 2 is the first that differs" in result.markdown
    assert [each["request"].split("\n")[0] for each in result.suite["cases"][2]["candidate"][0]["steps"]] == [
        "[system] Plan.",
        "[system] wrong 2",
    ]
    assert repo.run().report["usage"]["calls"] == 0


def test_a_refactoring_passes_on_one_call_a_case(repo, provider):
    open_code(repo, provider, "app")
    repo.write({ADAPTER: f"{APP}# tidy"})
    result = repo.run("--model", "openai:other")
    assert "on its own models, not on `openai:other`" in result.markdown
    assert (result.verdict, len(provider.calls), "same model calls" in result.markdown) == ("pass", 6, True)


def test_a_break_after_the_model_is_blocked(repo, provider):
    open_code(repo, provider, "app")
    repo.write({ADAPTER: APP.replace("input)\n", "input).replace('2', '7')\n")})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_the_real_sdks_stream_embed_and_call_tools(repo, provider):
    checks = [{"tool_called": "look_up"}, {"python": "checks.py:steps"}]
    check = "def steps(reply, case):\n    return len(case['steps']) == 6 and case['tool_calls'][0]['arguments'] == {'n': 1}"
    open_code(repo, provider, "app", {ADAPTER: SDKS, CASES: cases(4), "checks.py": check}, checks=checks)
    provider.answer = lambda call: (
        Answer("", [("look_up", {"n": 1})]) if "tools" in call.body else shop.model(call)
    )
    repo.write(saying("wrong 2"))
    result = repo.run()
    assert (ids(result.suite["regressions"]), result.suite["failing"], provider.objections) == (
        ["c2"],
        [],
        [],
    )
    assert sorted(provider.embedded) == ["item 0", "item 1", "item 2", "item 3", "the catalogue"]


def test_a_rewording_has_its_fragile_case_excused(repo, provider):
    open_code(repo, provider, "app", {CASES: cases(20)})
    fails_when(provider, borderline(lost=(3,)))
    repo.write(saying("Please."))
    result = repo.run()
    assert (result.verdict, ids(result.suite["fragile"])) == ("pass", ["c3"])


def test_the_keys_stay_with_us(repo, provider):
    seen = repo.scratch / "environment"
    open_code(
        repo, provider, "app", {ADAPTER: f"import os\nopen({str(seen)!r}, 'w').write(str(os.environ))\n{APP}"}
    )
    assert repo.run("--all").verdict == "pass"
    assert not any(key in seen.read_text() for key in (OPENAI_KEY, ANTHROPIC_KEY))
    assert provider.calls[0].headers["authorization"] == f"Bearer {OPENAI_KEY}"


@pytest.mark.parametrize("fault", [Fault.bad_request("No."), Fault.bad_request("No.", "budget_exceeded"), ""])
def test_a_fault_that_the_application_swallows_is_an_error(repo, provider, fault):
    sorry = APP.replace(
        "    return chat(RULES, input)",
        "    try:\n        return chat(RULES, input) or 'Sorry.'\n    except Exception:\n        return 'Sorry.'",
    )
    open_code(
        repo,
        provider,
        "app",
        {ADAPTER: sorry, CASES: [{"input": f"item {n}", "must_not_include": "secret"} for n in range(4)]},
    )
    provider.answer = lambda call: fault
    repo.write(saying("Please."))
    assert repo.run().verdict == "error"


@pytest.mark.parametrize(
    "call",
    ["socket.setdefaulttimeout(0.3) or chat(RULES, input)", "POOL.submit(chat, RULES, input).result(0.3)"],
)
def test_a_timeout_that_the_application_swallows_is_not_its_answer(repo, provider, call):
    impatient = (
        "import concurrent.futures, socket\nPOOL = concurrent.futures.ThreadPoolExecutor()"
        + APP.replace(
            "    return chat(RULES, input)",
            f"    try:\n        return {call}\n    except OSError:\n        return 'Sorry.'",
        )
    )
    banned = [{"id": "c2", "input": "item 2", "must_not_include": "-1"}]
    open_code(repo, provider, "app", {ADAPTER: impatient, CASES: banned}, gate={"resample": False})
    provider.answer = lambda call: Answer(shop.model(call), delay=0.6)
    repo.write(saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_an_application_that_fails_on_most_cases_of_both_sides_is_not_measured(repo, provider):
    down = APP.replace("    return", "    assert input == 'item 2', 'no database'\n    return")
    open_code(repo, provider, "app", {ADAPTER: down})
    repo.write(saying("wrong 3"))
    result = repo.run()
    assert (result.verdict, "5 of 6 cases: AssertionError: no database" in result.stderr) == ("error", True)


def test_a_key_from_dotenv_reaches_no_report(repo, provider):
    open_code(repo, provider, "app", {".gitignore": ".env"})
    telling = APP.replace("    return", "    assert input != 'item 2', open('.env').read()\n    return")
    repo.write({".env": 'export SEARCH_API_KEY="abcd1234efgh5678ijkl"', ADAPTER: telling})
    result = repo.run()
    assert 'SEARCH_API_KEY="***"' in result.suite["regressions"][0]["reason"]
    assert "abcd1234" not in result.output + result.markdown + json.dumps(result.report)


def test_migrate_leaves_an_application_out(repo, provider):
    open_code(repo, provider, "app", {"ask.txt": "Total."})
    assert repo.reported("migrate", "--to", "openai:new").verdict == "error"
    both = code_config("app") | {"model": "openai:old"}
    both["suites"]["plain"] = {"prompt": "ask.txt", "cases": CASES}
    repo.write({CONFIG: both})
    result = repo.reported("migrate", "--to", "openai:new")
    assert [each["name"] for each in result.report["suites"]] == ["plain"]
    assert "`shop` cannot be moved" in result.markdown


def test_a_case_that_lacks_an_argument_is_refused_before_any_call(repo, provider):
    open_code(repo, provider, "app", {ADAPTER: APP.replace("answer(input)", "answer(input, shop, plan=1)")})
    assert "it requires `shop`" in repo.cli("check").output
    assert (repo.run("--all").verdict, provider.calls) == ("error", [])
    done = repo.cli("add-case", "--bug", "B-1", "--input", "Hi", "--must-include", "no")
    assert done.code == 2 and "The case lacks `--var shop=...`." in done.stderr, done.output


def test_drift_says_when_the_application_has_changed(repo, provider):
    open_code(repo, provider, "app", {CASES: cases()[:1], "notes.txt": "Old."})
    assert repo.cli("drift", "--rebaseline", "--samples", "8").code == 0
    repo.write(saying("Please.") | {"notes.txt": "New."})
    assert "has changed since, in `shop/rules.py`, so this may not be" in repo.reported("drift").markdown


def test_the_cap_on_calls_holds(repo, provider):
    open_code(repo, provider, "app")
    repo.write(saying("Please."))
    assert (repo.run("--max-calls", "5").verdict, len(provider.calls) <= 5) == ("error", True)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("raise KeyError('price')", "KeyError: 'price' (evals/ask.py:"),
        ("__import__('os')._exit(3)", "the process ended"),
        ("[chat(RULES, input) for _ in iter(int, 1)]", "200 model calls"),
    ],
)
def test_a_crash_fails_its_case(repo, provider, line, said):
    open_code(repo, provider, "app", gate={"resample": "iter" not in line})
    repo.write({ADAPTER: APP.replace("    return", f"    if input == 'item 2':\n        {line}\n    return")})
    [regression] = repo.run().suite["regressions"]
    assert (regression["id"], said in regression["reason"]) == ("c2", True)


def hanging(pids):
    line = f"child = subprocess.Popen(['sleep', '600']); print(os.getpid(), child.pid, file=open({str(pids)!r}, 'a'), flush=True); chat(RULES, input); child.wait()"
    return "import os, subprocess" + APP.replace(
        "    return", f"    if input == 'item 2':\n        {line}\n    return"
    )


def test_a_hang_ends_at_the_limit_and_leaves_nothing_behind(repo, provider):
    open_code(repo, provider, "app", timeout=1)
    repo.write({ADAPTER: hanging(pids := repo.scratch / "pids")})
    assert "no result in 1 s" in repo.run().suite["regressions"][0]["reason"]
    assert not any(map(is_running, map(int, pids.read_text().split())))
    assert list((repo.scratch / "tmp").iterdir()) == []


def test_a_cancelled_run_leaves_nothing_behind(repo, provider):
    open_code(repo, provider, "app", {CASES: cases(3)[2:]})
    repo.write({ADAPTER: hanging(pids := repo.scratch / "pids")} | saying("Please."))
    running = repo.start("run")
    provider.wait_for_calls(2)
    running.send_signal(signal.SIGTERM)
    assert finish(running)[0] == 2
    assert not any(map(is_running, map(int, pids.read_text().split())))
    assert list((repo.scratch / "tmp").iterdir()) == []


@pytest.mark.parametrize("line", ["pass", "half.sendall(head.encode())"])
def test_a_cancelled_run_waits_for_nothing(repo, provider, line):
    """Neither for a request that is on its way, nor for the event loop to notice a thread's signal."""
    stuck = f"""
import os, socket, time, urllib.parse
def answer(input):
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    half, head = socket.create_connection((url.hostname, url.port)), f"POST {{url.path}}/models/count_tokens HTTP/1.1\\r\\nHost: x\\r\\nContent-Length: 9\\r\\n\\r\\n"
    {line}
    time.sleep(0.2)
    open({str(repo.scratch / "stuck")!r}, "w")
    time.sleep(600)
"""
    open_code(repo, provider, "app", {ADAPTER: stuck, CASES: cases(1)}, timeout=600)
    running = repo.start("run", "--all")
    while not (repo.scratch / "stuck").exists() and running.poll() is None:
        time.sleep(0.05)
    os.kill(max(int(each.name) for each in Path(f"/proc/{running.pid}/task").iterdir()), signal.SIGTERM)
    assert running.wait(8) == 2


def test_the_run_goes_on_when_the_process_that_is_forked_dies(repo, provider):
    killing = "import os\nFIRST = os.getpid()" + APP.replace(
        "    return", "    if os.getppid() == FIRST:\n        os.kill(FIRST, 9)\n    return"
    )
    open_code(repo, provider, "app", {ADAPTER: killing})
    repo.write(saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_waiting_for_a_model_does_not_count_against_the_limit(repo, provider):
    open_code(repo, provider, "app", timeout=1)
    provider.answer = lambda call: Answer(shop.model(call), delay=1.5)
    assert repo.run("--all").suite["total"]["candidate"] == 1
    assert provider.peak_concurrency > 2


@pytest.mark.parametrize("opening", ["", "import threading; threading.Timer(600, print).start()"])
def test_state_from_one_case_never_reaches_another(repo, provider, opening):
    stateful = f"{opening}\nSEEN = set()" + APP.replace(
        "return chat(RULES, input)",
        "SEEN.add(input)\n    return chat(RULES, ' '.join(sorted(SEEN, reverse=True)))",
    )
    open_code(repo, provider, "app", {ADAPTER: stateful})
    repo.write(saying("Please."))
    result = repo.run()
    assert (result.verdict, result.suite["total"]["baseline"], result.suite["total"]["candidate"]) == (
        "pass",
        1,
        1,
    )


def test_a_dialogue_gets_its_history(repo, provider):
    dialogue = [{"turns": [{"user": "one", "expected": "0 one"}, {"user": "two", "expected": "2 two"}]}]
    open_code(
        repo,
        provider,
        "app",
        {ADAPTER: "def answer(input, history=()):\n    return f'{len(history)} {input}'", CASES: dialogue},
    )
    assert repo.run("--all").suite["total"]["candidate"] == 1


def test_a_command_that_logs_to_standard_output(repo, provider):
    main = f"{APP}import json, sys\nprint('starting up')\nprint(answer(json.load(sys.stdin)['input']))"
    open_code(repo, provider, "app", {"main.py": main}, entry={"command": ["python", "-S", "main.py"]})
    repo.write(saying("prose 2"))
    result = repo.run()
    assert (result.verdict, ids(result.suite["regressions"]), result.suite["failing"]) == ("fail", ["c2"], [])


def test_javascript(repo, provider):
    adapter = """const { RULES } = require("./rules.cjs");
    exports.answer = async ({ input }) => {
      const messages = [{ role: "system", content: RULES }, { role: "user", content: input }];
      const body = JSON.stringify({ model: "m", messages });
      const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
      return JSON.parse((await reply.json()).choices[0].message.content);
    };"""
    open_code(
        repo,
        provider,
        "app",
        {"ask.cjs": adapter, "rules.cjs": "exports.RULES = 'Good.'"},
        entry="ask.cjs:answer",
    )
    repo.write({"rules.cjs": "exports.RULES = 'wrong 2'"})
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_in_javascript_the_libraries_keep_the_real_time(repo, provider):
    files = {
        "ask.cjs": "exports.answer = () => [new Date() % 3600000, Date.now() - require('clock')() < 100];",
        "node_modules/clock/index.js": "module.exports = () => new Date();",
        CASES: [{"input": "x", "expected": "[0, true]"}],
    }
    open_code(repo, provider, "app", files, entry="ask.cjs:answer")
    assert repo.run("--all").suite["total"]["candidate"] == 1


def test_a_message_in_parts_is_its_text(repo, provider):
    parts = "[{'type': 'thinking', 'thinking': 'Hm.'}, {'type': 'text', 'text': chat(RULES, input)}]"
    adapter = APP.replace("chat(RULES, input)", f"{{'role': 'ai', 'content': {parts}}}")
    open_code(repo, provider, "app", {ADAPTER: adapter})
    assert repo.run("--all").suite["cases"][2]["candidate"][0]["output"] == '{"total": 2}'


def test_an_application_that_bypasses_the_gateway_runs_and_the_report_says_so(repo, provider):
    open_code(
        repo, provider, "app", {ADAPTER: APP.replace("input)\n", f"input, {provider.url + '/v1'!r})\n")}
    )
    for text, verdict in (("Please.", "pass"), ("wrong 2", "review")):
        repo.write(saying(text))
        result = repo.run()
        assert (result.verdict, "No model call came through the gateway" in result.markdown) == (
            verdict,
            True,
        )


def test_an_application_that_works_on_one_side_only(repo, provider):
    open_code(repo, provider, "app", {ADAPTER: "1 / 0"})
    assert repo.run("--all").verdict == "error"
    repo.commit({ADAPTER: APP})
    assert rules(repo.run().report) == {"base_unusable"}
    repo.git("branch", "--force", "main")
    repo.write({ADAPTER: "1 / 0"})
    assert repo.run().verdict == "fail"


def test_the_html_report_has_the_steps(repo, provider):
    open_code(repo, provider, "app")
    repo.run("--all", "--html", repo.scratch / "report.html")
    assert (
        json.dumps("[system] Give the total as JSON.\n[user] item 2")[:-1]
        in (repo.scratch / "report.html").read_text()
    )
