"""Builders in TypeScript, in each way that it is read, and in Go."""

import json
import os
import shutil
from pathlib import Path

import pytest

from prompt_eval.commands.examples import EXAMPLES
from tests.slow.rigs.frameworks import go, node, node_modules
from tests.support.code_suites import open_code
from tests.support.fake_provider import Call, FakeProvider
from tests.support.repo import Repo
from tests.support.shop import GOOD, ids

pytestmark = pytest.mark.slow

GO = """package main

import ("encoding/json"; "os"; "text/template")

func main() {
	var values map[string]any
	json.NewDecoder(os.Stdin).Decode(&values)
	template.Must(template.ParseFiles("ask.tmpl")).Execute(os.Stdout, values)
}
"""


def triage(call: Call) -> str:
    is_urgent = "log in" in call.last and "never urgent" not in call.system
    return json.dumps({"team": "billing" if "refund" in call.last else "access", "urgent": is_urgent})


@pytest.mark.parametrize(
    "packages", [("tsx@4.23.18", "zod@4.6.7"), ("typescript@5", "zod@4.0"), ("zod@3", "zod-to-json-schema")]
)
def test_the_typescript_example(repo: Repo, provider: FakeProvider, packages: tuple[str, ...]) -> None:
    provider.answer = triage
    repo.env["PATH"] = f"{node()}{os.pathsep}{repo.env['PATH']}"
    shutil.copytree(EXAMPLES / "typescript", repo.path, dirs_exist_ok=True)
    shutil.copytree(node_modules(*packages), repo.path / "node_modules", symlinks=True)
    repo.commit()
    text = (repo.path / "src/prompt.ts").read_text("utf-8")

    repo.write({"src/prompt.ts": text.replace("Triage", "Verdict")})
    assert (repo.run().verdict, provider.calls) == ("skip", [])

    repo.write({"src/prompt.ts": text.replace('plan === "business"', "plan")})
    broken = repo.run()
    assert (broken.suite["baseline"]["pass_rate"], provider.objections) == (1, [])
    assert ids(broken.suite["regressions"]) == ["locked-out-for-free"]
    schema = provider.calls[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["team"]["enum"] == ["billing", "access", "product"]


def test_a_go_template(repo: Repo, provider: FakeProvider, tmp_path: Path) -> None:
    files = {"evals/main.go": GO, "go.mod": "module shop\ngo 1.21\n", "ask.tmpl": GOOD + "\n{{.input}}"}
    open_code(repo, provider, "builder", files, entry={"command": ["./ask"]}, setup="go build -o ask ./evals")
    repo.env |= {"GOCACHE": str(tmp_path / "go"), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    repo.env["PATH"] = f"{go()}{os.pathsep}{repo.env['PATH']}"

    repo.write({"ask.tmpl": GOOD + "\n{{ .input }}"})
    assert (repo.run().verdict, provider.calls) == ("skip", [])

    repo.write({"ask.tmpl": "wrong 2\n{{.input}}"})
    assert ids(repo.run().suite["regressions"]) == ["c2"]
