"""`prompt-eval init`: from a team's own files to a gate."""

import shutil
from pathlib import Path
from textwrap import indent
from typing import Any

import pytest
import yaml

from tests.support import shop
from tests.support.fake_provider import FakeProvider
from tests.support.repo import PROJECT, Content, Repo, read

WORKFLOW = ".github/workflows/prompt-eval.yml"
ONLY_ANTHROPIC = {"OPENAI_API_KEY": None}
CSV = "id,input,expected_fields.total\n" + "".join(f"c{n},item {n},{n}\n" for n in range(6))
NOT_PROMPTS: dict[str, Content] = {
    "README.md": "You are welcome to try {this}.",
    "prompts/README.md": "How we write prompts.",
    "requirements.txt": "prompt-toolkit\n",
    "CLAUDE.md": "You are working on a shop.",
    "docs/prompts.md": "How to write a prompt with {{ name }}.",
    ".github/prompts/review.prompt.md": "You are a reviewer.",
    "node_modules/x/prompts/a.txt": "You are a library.",
    ".gitignore": "ignored/\n",
    "ignored/prompt.txt": "You are ignored.",
    "package.json": {"name": "shop", "scripts": {"tests": "jest"}},
    "app/mail.txt": "Dear {name}",
    "promptly/page.html.j2": "<p>{{ title }}</p>",
    "app/prompt.py": 'class IntPrompt:\n    error = "Please enter a valid whole number"\n',
    "app/users.csv": "name,age\nAda,36\n",
    "tests/fixtures/parser.json": [{"input": "1+1", "expected": 2}],
}


def written(repo: Repo, path: str = "prompt-eval.yml") -> Any:
    return yaml.safe_load(read(repo.path / path))


def action_step(repo: Repo) -> Any:
    [job] = written(repo, WORKFLOW)["jobs"].values()
    return next(step for step in job["steps"] if "prompt-eval" in step.get("uses", ""))


def files(repo: Repo) -> dict[str, bytes]:
    paths = (path for path in repo.path.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path): path.read_bytes() for path in paths}


def test_one_prompt_and_a_csv_reach_a_blocked_change(repo: Repo, provider: FakeProvider) -> None:
    provider.answer = shop.model
    repo.commit(NOT_PROMPTS | {"prompts/totals.txt": "Give the total of {input} as JSON.", "cases.csv": CSV})
    done = repo.cli("init")
    assert done.code == 0, done.output
    assert written(repo) == {
        "model": "openai:gpt-6-luna",
        "suites": {"totals": {"prompt": "prompts/totals.txt", "syntax": "format", "cases": "cases.csv"}},
    }
    assert read(repo.path / "prompt-eval.yml").startswith("# yaml-language-server: $schema=https://")
    assert action_step(repo)["env"] == {"OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}
    assert action_step(repo)["uses"] == "org/prompt-eval-action@v1"
    [job] = written(repo, WORKFLOW)["jobs"].values()
    assert f"add `{job['name']}`" in done.stdout and "Mend" not in done.stdout
    assert not provider.calls

    before = files(repo)
    again = repo.cli("init", "--model", "anthropic:other")
    assert again.code == 0 and "Wrote" not in again.stdout and files(repo) == before

    assert repo.run().verdict == "pass"
    repo.commit()
    repo.branch("change")
    repo.write({"prompts/totals.txt": "Give the total of {input} as JSON. wrong 3"})
    blocked = repo.run()
    assert (blocked.code, shop.ids(blocked.suite["regressions"])) == (1, ["c3"])


def test_a_suite_without_cases_is_never_green_and_leads_to_draft(repo: Repo, provider: FakeProvider) -> None:
    repo.commit({"prompts/reply.txt": "Answer {{ question }} for {{ no }}."})
    done, draft = repo.cli("init"), "prompt-eval draft --suite reply"
    assert done.stdout.endswith(f"  {draft}\n") and "Mend" not in done.stdout
    cases = written(repo)["suites"]["reply"]["cases"]
    assert written(repo, cases) is None and read(repo.path / cases).startswith("#")
    checked, run = repo.cli("check"), repo.run()
    assert (checked.code, run.verdict, provider.calls) == (2, "error", [])
    assert draft in checked.stderr and draft in run.output
    repo.write({cases: read(repo.path / cases) + "- {vars: {question: a, 'no': b}, checks: [answered]}\n"})
    assert repo.run().verdict == "pass" and provider.calls[0].text == "Answer a for b."


def test_a_dry_run_prints_the_files_of_a_real_one(repo: Repo) -> None:
    repo.write({"prompts/reply.txt": "Answer {question}."})
    before = files(repo)
    dry = repo.cli("init", "--dry-run")
    assert (dry.code, files(repo)) == (0, before)
    repo.cli("init")
    new = files(repo).keys() - before.keys()
    assert len(new) == dry.stdout.count("Would write") == 3
    assert all(indent(read(Path(path)), "    ") in dry.stdout for path in new)


def test_it_pairs_prompts_with_their_tests(repo: Repo) -> None:
    usual = [{"input": "a", "expected": "b"}]
    repo.write(
        {
            "prompts/extract/v2.9.txt": "Extract.",
            "prompts/extract/v2.10.txt": "Extract ${input}.",
            "prompts/eval/extract_golden.json": usual,
            "evals/extract_regressions.jsonl": usual,
            "prompts/chat_system.txt": "Be kind. {% include 'tone.txt' %}",
            "prompts/chat_user.txt": "{{ question }}",
            "prompts/tone.txt": "Be brief.",
            "data/faq.csv": "Question,Must include\nWhy?,because\n",
            "app/llm.py": 'ROUTE_PROMPT = "Route this ticket to a team: {ticket}"\n',
            "app/tickets.yml": [{"vars": {"ticket": "x"}, "rubric": "Names a team."}],
            "translate: now.txt": "Into French: {{ phrase }}",
            "phrases.csv": "phrase,expected\nyes,oui\n",
            "prompts/untested.md": "Summarise.",
            "evals/misc.json": usual,
        }
    )
    done = repo.cli("init", env=ONLY_ANTHROPIC)
    assert written(repo) == {
        "model": "anthropic:claude-haiku-5-5",
        "judge": "anthropic:claude-sonnet-5-6",
        "suites": {
            "extract": {
                "prompt": "prompts/extract/v*.txt",
                "syntax": "dollar",
                "cases": ["prompts/eval/extract_golden.json", "evals/extract_regressions.jsonl"],
            },
            "chat": {
                "prompt": {"system": "prompts/chat_system.txt", "user": "prompts/chat_user.txt"},
                "cases": "data/faq.csv",
            },
            "route": {"prompt": "app/llm.py#ROUTE_PROMPT", "syntax": "format", "cases": "app/tickets.yml"},
            "translate-now": {"prompt": "translate: now.txt", "cases": "phrases.csv"},
        },
    }, done.output
    assert "not clear of which prompt: `evals/misc.json`" in done.stdout
    assert "adds:\n  prompts/untested.md" in done.stdout
    assert list(action_step(repo)["env"]) == ["ANTHROPIC_API_KEY"]
    assert repo.cli("check").code == 0


def test_a_promptfoo_config_keeps_its_prompts_tests_and_model(repo: Repo) -> None:
    config = {
        "prompts": ["file://short.txt", "Say {{ topic }} twice.", "file://build.js"],
        "providers": ["ollama:x", {"id": "anthropic:messages:claude-x", "config": {"temperature": 0}}],
        "tests": "file://tests.csv",
    }
    own = {
        "evals/short.txt": "On {{ topic }}, as {x}",
        "evals/tests.csv": "topic,__expected\ntea,contains: a\n",
    }
    repo.write({"evals/promptfooconfig.yaml": config, **own})
    done = repo.cli("init")
    shared = {"syntax": "jinja", "cases": "evals/promptfooconfig.yaml", "params": {"temperature": 0}}
    assert written(repo) == {
        "model": "anthropic:claude-x",
        "suites": {
            "short": {"prompt": "evals/short.txt", **shared},
            "evals": {"prompt": "evals/promptfooconfig.yaml#prompts.1", **shared},
        },
    }
    assert "`build.js` is code" in done.stdout
    assert "Say tea twice." in repo.cli("check", "--show", "1").stdout


def test_a_prompt_file_keeps_its_own_model(repo: Repo) -> None:
    prompt = {
        "model": "openai/gpt-x",
        "messages": [{"role": "user", "content": "{{input}}"}],
        "testData": [{"input": "a"}],
        "evaluators": [{"name": "b", "string": {"contains": "b"}}],
    }
    repo.write({"own.prompt.yml": prompt, "prompts/totals.txt": shop.GOOD, "totals.csv": CSV})
    repo.cli("init", env=ONLY_ANTHROPIC)
    estimate = repo.cli("check").stdout
    assert "model openai:gpt-x" in estimate and "model anthropic:claude-haiku-5-5" in estimate
    assert list(action_step(repo)["env"]) == ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]


def test_named_files_need_not_look_the_part_or_be_in_git(repo: Repo) -> None:
    repo.write({"notes.txt": "Label {text}.", "prompts/other.txt": "Other.", "rows.csv": "text,label\na,b\n"})
    shutil.rmtree(repo.path / ".git")
    done = repo.cli("init", "notes.txt", "--cases", "rows.csv", "--model", "local:org/model")
    suite = {"prompt": "notes.txt", "syntax": "format", "cases": "rows.csv"}
    assert written(repo) == {"model": "local:org/model", "suites": {"notes": suite}}
    assert "rows.csv:2: this case has no check" in done.stdout
    assert "env" not in action_step(repo) and "gh secret" not in done.stdout


@pytest.mark.parametrize("arguments", [(), ("gone.txt",), ("app/mail.txt", "--model", "gpt")])
def test_without_a_prompt_or_with_a_bad_flag_nothing_is_written(
    repo: Repo, arguments: tuple[str, ...]
) -> None:
    repo.write(NOT_PROMPTS)
    before = files(repo)
    assert repo.cli("init", *arguments).code == 2
    assert files(repo) == before


def test_the_workflow_fits_the_remotes_branch_and_an_existing_config(repo: Repo) -> None:
    model = {"id": "openai:x", "base_url": "https://models.example.invalid/v1", "api_key_env": "TEAM_KEY"}
    own = {shop.CONFIG: shop.config(model=model), shop.PROMPT: shop.GOOD, shop.CASES: shop.cases()}
    repo.commit({f"service/{path}": content for path, content in own.items()})
    repo.git("update-ref", "refs/remotes/origin/release/2", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/2")
    assert repo.cli("init", cwd="service").code == 0
    assert written(repo, WORKFLOW)[True]["push"] == {"branches": ["release/2"]}  # YAML 1.1 reads `on` as true
    step = action_step(repo)
    assert (step["with"]["config"], list(step["env"])) == ("service/prompt-eval.yml", ["TEAM_KEY"])


def test_it_overwrites_nothing_and_adds_no_second_workflow(repo: Repo) -> None:
    own = {
        "prompts/reply.txt": "Reply.",
        "prompts/eval/reply_golden.yml": "# soon\n",
        ".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n      - uses: org/prompt-eval-action@v1\n",
    }
    repo.write(own)
    assert "Kept .github/workflows/ci.yml" in repo.cli("init").stdout
    assert {path: read(repo.path / path) for path in own} == own
    assert not (repo.path / WORKFLOW).exists()


def test_it_writes_the_config_that_the_docs_show(repo: Repo) -> None:
    page = read(PROJECT / "docs/getting-started.md")
    prompt, config = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("text", "yaml"))
    repo.commit({"prompts/support.txt": prompt})
    assert repo.cli("init").stdout.endswith("prompt-eval draft --suite support\n")
    assert written(repo) == yaml.safe_load(config)


@pytest.mark.parametrize(
    ("settings", "model", "key"),
    [
        ('MODEL = "claude-sonnet-5-6"', "anthropic:claude-sonnet-5-6", "ANTHROPIC_API_KEY"),
        ('MODEL, VOICE = "openai/gpt-5.5", "gpt-5-tts"', "openai:gpt-5.5", "OPENAI_API_KEY"),
        ('MODEL = "gpt-5.5" if FAST else "claude-sonnet-5-6"', "openai:gpt-6-luna", "OPENAI_API_KEY"),
    ],
)
def test_the_model_is_the_one_that_the_code_names(repo: Repo, settings: str, model: str, key: str) -> None:
    call = "client.chat.completions.create(model=MODEL, messages=[open('prompts/totals.txt').read()])"
    repo.commit(
        {
            "prompts/totals.txt": "Give the total of {input} as JSON.",
            "app.py": f"import openai\n{settings}\n{call}\n",
            "examples/try.py": "import openai\nclient.chat.completions.create(model='gpt-5.2')\n",
        }
    )
    done = repo.cli("init")
    assert written(repo)["model"] == model and list(action_step(repo)["env"]) == [key]
    assert f"replace `{model}` if production uses another" in done.stdout
