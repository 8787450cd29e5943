"""A small agent on each real framework, over both vendors' protocols, with and without streaming."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.slow.rigs.frameworks import OFFLINE, VERCEL, node, node_modules, python_frameworks
from tests.support.fake_provider import Answer, Call, FakeProvider
from tests.support.repo import Repo
from tests.support.shop import CASES, CONFIG, case, ids

pytestmark = pytest.mark.slow

APPS = sorted(Path(__file__).with_name("apps").glob("with_*"))
SHOP = {
    ".py": 'RULES = "Give the total."\ndef price(item: int) -> str:\n    "The price."\n'
    '    return f"costs {item * 1}"\n',
    ".ts": 'export const RULES = "Give the total.";\n'
    "export const price = (item: number) => `costs ${item * 1}`;\n",
}


def asks_for_the_price(call: Call) -> Answer | str:
    if found := re.search(r"costs (\d+)", call.last):
        return json.dumps({"total": int(found[1])})
    return Answer(tool_calls=[("price", {"item": int(re.findall(r"item (\d+)", call.last)[0])})])


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.stem)
def test_a_refactoring_passes_and_a_bug_in_a_tool_is_blocked(
    repo: Repo, provider: FakeProvider, app: Path
) -> None:
    provider.answer = asks_for_the_price
    is_python, shop, text = app.suffix == ".py", f"shop{app.suffix}", SHOP[app.suffix]
    programs = python_frameworks() if is_python else node()
    repo.env |= OFFLINE | {"PATH": f"{programs}{os.pathsep}{repo.env['PATH']}"}
    ways = [
        {"vendor": each, "stream": stream} for each in ("openai", "anthropic") for stream in (False, True)
    ]
    repo.commit(
        {
            CONFIG: {"suites": {"shop": {"app": f"{app.name}:answer", "cases": CASES}}},
            CASES: [case(number, vars=way, tool_called="price") for number, way in enumerate(ways * 2)],
            app.name: app.read_text("utf-8"),
            shop: text,
            ".gitignore": "node_modules",
        }
    )
    if not is_python:
        (repo.path / "node_modules").symlink_to(node_modules(*VERCEL))

    repo.write({shop: text.replace("item * 1", "item")})
    tidy = repo.run()
    # Two steps a case, which the sides share.
    assert (tidy.verdict, tidy.suite["candidate"]["pass_rate"], len(provider.calls)) == ("pass", 1, 16)

    repo.write({shop: text.replace("item * 1", "item % 4")})
    broken = repo.run()
    assert (broken.code, ids(broken.suite["regressions"])) == (1, ["c4", "c5", "c6", "c7"])
    assert provider.objections == []
