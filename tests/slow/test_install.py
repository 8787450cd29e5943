"""The three ways to get prompt-eval, each used away from the checkout."""

import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.slow.rigs.machine import Machine
from tests.slow.rigs.tools import sh
from tests.support.fake_provider import FakeProvider
from tests.support.repo import PROJECT, Repo, Result, finish
from tests.support.shop import PROMPT, open_shop

pytestmark = pytest.mark.slow


def wheel(folder: Path) -> str:
    """Built from the source archive, which must therefore be complete too."""
    sh(sys.executable, "-m", "hatchling", "build", "--target=sdist", f"--directory={folder}", cwd=PROJECT)
    sh(sys.executable, "-m", "pip", "wheel", "--no-deps", f"--wheel-dir={folder}", *folder.glob("*.tar.gz"))
    return next(folder.glob("*.whl")).as_uri()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_and_demo_work_once_installed(
    source: str, repo: Repo, provider: FakeProvider, machine: Machine, tmp_path: Path
) -> None:
    url = wheel(tmp_path / "dist") if source == "wheel" else f"git+file://localhost{quote(str(PROJECT))}"
    sh(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, program = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/prompt-eval"
    sh(pip, "install", "--no-compile", f"prompt-eval @ {url}")

    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2"})
    run = Result(*finish(repo.spawn([program, "run", "--html", repo.scratch / "page.html"], repo.path, None)))
    assert run.code == 1 and "c2" in run.stdout, run.output

    without_extra = machine.run(program, "demo", cwd=repo.scratch)
    assert without_extra.code == 2 and "the `local` extra" in without_extra.stderr

    sh(pip, "install", "--no-compile", f"prompt-eval[local] @ {url}")
    assert machine.demo(program, "demo", folder=repo.scratch).suite["regressions"]
    # The demo's replies may have come from the cache, so here is a call that this installation must make.
    repo.write({"one.json": [{"input": "What is the capital of France?", "must_include": "Paris"}]})
    repo.write({"ask.txt": "Answer in one word."})
    model = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
    suites = {"ask": {"prompt": "ask.txt", "cases": "one.json"}}
    repo.write(
        {"ask.yml": {"model": model, "params": {"temperature": 0, "max_tokens": 12}, "suites": suites}}
    )
    asked = machine.run(program, "run", "--config=ask.yml", "--no-cache", cwd=repo.path)
    assert asked.code == 0 and "1 call" in asked.stdout, asked.output


def test_the_demo_script_makes_its_environment_once(machine: Machine, tmp_path: Path) -> None:
    clone = tmp_path / "a clone"
    sh("git", "clone", "--quiet", PROJECT, clone)
    script = (sys.executable, clone / "scripts/demo.py")

    first = machine.demo(*script, folder=tmp_path)
    assert "Installing" in first.stdout and first.suite["regressions"]
    assert sh("git", "status", "--porcelain", cwd=clone) == ""
    assert machine.run(*script, "--help", cwd=tmp_path).stdout.startswith("Usage:")

    lock = clone / "requirements/local.txt"
    lock.write_text(lock.read_text().replace("sha256:", "sha256:0"))
    tampered = machine.run(*script, "--help", cwd=tmp_path)
    assert tampered.code == 1 and "could not install the dependencies" in tampered.stderr
