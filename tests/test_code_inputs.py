"""What the team's code gets for a case's files and earlier messages, and what comes of them."""

import json
from base64 import b64encode

import pytest

from tests.support.code_suites import ADAPTER, open_code, saying
from tests.support.shop import CASES, ids
from tests.test_media import FILES, SCANS, read_it

READING = """
import base64, os
from shop.rules import RULES
def parts(scan):
    content = open(scan, "rb").read()
    data = base64.b64encode(content).decode()
    kind = "application/pdf" if scan.endswith(".pdf") else "image/png"
    return [{"type": "text", "text": RULES}, PART]
"""
AS_URL = '{"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}'
AS_SOURCE = '{"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}'
CALLING = """
import json, urllib.request
def answer(scan):
    body = {"model": "shop-1", "max_tokens": 9, "messages": [{"role": "user", "content": parts(scan)}]}
    reply = json.load(urllib.request.urlopen(urllib.request.Request(URL, json.dumps(body).encode())))
    return reply["content"][0]["text"] if "content" in reply else reply["choices"][0]["message"]["content"]
"""
JAVASCRIPT = """
import { readFileSync } from "node:fs";
export const answer = ({ scan }) => [{ role: "user", content: [
  { type: "text", text: readFileSync("shop/rules.py", "utf8") }, { type: "image", image: readFileSync(scan) },
] }];
"""
BUILDING = 'def answer(scan):\n    return [{"role": "user", "content": parts(scan)}]'
CALL = {"id": "t1", "type": "function", "function": {"name": "price", "arguments": "{}"}}
USED_A_TOOL = [
    {"role": "user", "content": "item 1"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "costs 1", "tool_call_id": "t1"},
]
DIALOGUE = [*USED_A_TOOL, {"role": "assistant", "content": "One."}, {"role": "user", "content": "item 2"}]


def open_scans(repo, provider, kind, file, text):
    open_code(repo, provider, kind, FILES | {file: text, CASES: SCANS}, entry=f"{file}:answer")
    provider.answer = lambda call: "?" if "Squint" in json.dumps(call.body) else read_it(call)
    repo.write(saying("Squint."))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (ADAPTER, "from shop.rules import RULES\ndef answer(scan):\n    return f'{RULES} {scan}now'"),
        (ADAPTER, READING.replace("PART", AS_URL) + BUILDING),
        (ADAPTER, READING.replace("PART", '{"type": "image", "image": content}') + BUILDING),
        (ADAPTER, READING.replace("PART", '{"type": "image", "image": data}') + BUILDING),
        ("ask.mjs", JAVASCRIPT),
    ],
    ids=["path", "data URL", "bytes", "base64", "Buffer"],
)
def test_a_builder_gets_a_files_path_and_may_return_it_in_any_form(repo, provider, file, text):
    open_scans(repo, provider, "builder", file, text)
    result = repo.run()
    assert (ids(result.suite["regressions"]), provider.objections) == (list(FILES), [])
    assert "[a.png " in result.suite["diff"]


@pytest.mark.parametrize(
    ("part", "url"),
    [
        (AS_URL, "os.environ['OPENAI_BASE_URL'] + '/chat/completions'"),
        (AS_SOURCE, "os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages'"),
    ],
    ids=["OpenAI", "Anthropic"],
)
def test_an_application_gets_a_files_path_and_its_steps_name_the_file(repo, provider, part, url):
    adapter = READING.replace("PART", part).replace("RULES}", "RULES + scan}") + CALLING.replace("URL", url)
    open_scans(repo, provider, "app", ADAPTER, adapter)
    result = repo.run("--html", page := repo.scratch / "report.html")
    assert ids(result.suite["regressions"]) == list(FILES)
    assert "[a.png]" in result.suite["cases"][0]["candidate"][0]["steps"][0]["request"]
    encoded = b64encode(FILES["a.png"]).decode()
    assert encoded not in json.dumps(result.report) + result.markdown + result.output
    assert page.read_text().count(encoded) == 1  # the case's picture
    assert repo.run().report["usage"]["calls"] == 0


def test_an_images_base64_does_not_count_against_the_budget(repo, provider):
    adapter = READING.replace("PART", AS_URL) + CALLING.replace('"shop-1", "max_tokens": 9', '"gpt-6-luna"')
    adapter = adapter.replace("URL", "os.environ['OPENAI_BASE_URL'] + '/chat/completions'")
    files = {ADAPTER: adapter, CASES: SCANS[:1], "a.png": FILES["a.png"] + b"fern" * 2**19}
    open_code(repo, provider, "app", files)
    provider.answer = read_it
    result = repo.run("--all", "--max-dollars", "0.01")
    assert result.verdict == "pass", result.output


@pytest.mark.parametrize(
    "adapter",
    [
        "def answer(input):\n    return [['system', 'Total.'], ['user', input]]",
        "def answer(history):\n    return [['system', 'Total.'], *history]",
        "def answer(input, history):\n    return [['system', 'Total.'], *history, ['user', input]]",
        "def answer(**v):\n    return [['system', 'Total.'], *v.get('history', []), ['user', v['input']]]",
    ],
    ids=["input", "history", "both", "any"],
)
def test_each_earlier_message_is_sent_once_whatever_a_builder_takes(repo, provider, adapter):
    dialogues = [DIALOGUE, USED_A_TOOL, DIALOGUE[-1:]]
    open_code(
        repo,
        provider,
        "builder",
        {ADAPTER: adapter, CASES: [{"input": each, "must_include": "total"} for each in dialogues]},
    )
    assert repo.run("--all").verdict == "pass"
    sent = {tuple(each["content"] or "" for each in call.body["messages"]) for call in provider.calls}
    assert sent == {("Total.", *(each["content"] for each in dialogue)) for dialogue in dialogues}


def test_an_application_gets_earlier_tool_calls_or_the_case_is_refused(repo, provider):
    case = {"input": DIALOGUE, "must_include": "item"}
    open_code(
        repo,
        provider,
        "app",
        {ADAPTER: "def answer(input, history):\n    return [*history, input]", CASES: [case]},
    )
    output = repo.run("--all").suite["cases"][0]["candidate"][0]["output"]
    assert json.loads(output) == [*DIALOGUE[:-1], "item 2"]
    repo.write({ADAPTER: "def answer(input):\n    return input"})
    assert "a parameter `history`" in repo.cli("check").output
    repo.write({CASES: [case | {"input": USED_A_TOOL}]})
    assert "end the case with the user's message" in repo.cli("check").output
