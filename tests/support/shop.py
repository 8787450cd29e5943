"""A small suite that most tests start from, and a model that obeys the words in its prompt.

Case `cN` asks for "item N" and expects `{"total": N}`. A prompt that says `wrong 3` gets item 3 wrong,
`prose 3` wraps its answer in a sentence, and `rename` answers every item with `amount` for `total`.
"""

import json
import re
from typing import Any

from tests.support.fake_provider import Call, FakeProvider
from tests.support.repo import Content, Repo

PROMPT, CASES, CONFIG = "prompts/shop.txt", "prompts/eval/shop_golden.json", "prompt-eval.yml"
GOOD = "Give the total as JSON."


def model(call: Call) -> str:
    item = int(re.findall(r"item (\d+)", call.text)[-1])

    def says(word: str) -> bool:
        return bool(re.search(rf"\b{word} (all|[\d,]*\b{item}\b)", call.text))

    answer = json.dumps({"amount" if "rename" in call.text else "total": -1 if says("wrong") else item})
    return f"Sure! Here it is: {answer}" if says("prose") else answer


def case(number: int, **keys: Any) -> dict[str, Any]:
    return {"id": f"c{number}", "input": f"item {number}", "expected_fields": {"total": number}} | keys


def cases(count: int = 6, **changed: dict[str, Any]) -> list[dict[str, Any]]:
    """`cases(c2={...})` lays those keys over case c2."""
    return [case(number, **changed.get(f"c{number}", {})) for number in range(count)]


def config(suite: dict[str, Any] | None = None, **top: Any) -> dict[str, Any]:
    return {
        "model": "openai:shop-1",
        "suites": {"shop": {"prompt": PROMPT, "cases": CASES} | (suite or {})},
    } | top


def open_shop(repo: Repo, provider: FakeProvider, files: dict[str, Content] | None = None) -> None:
    """Commits the suite, with `files` laid over it, on main, and switches to the branch `change`."""
    provider.answer = model
    repo.commit({CONFIG: config(), PROMPT: GOOD, CASES: cases()} | (files or {}))
    repo.branch("change")


def ids(findings: list[dict[str, Any]]) -> list[str]:
    return [each["id"] for each in findings]


def rules(report: dict[str, Any]) -> set[str]:
    """The rules that the change breaks, in any suite or none."""
    return {reason["rule"] for part in (report, *report["suites"]) for reason in part["reasons"]}
