"""`prompt-eval init`: which prompt it takes for the main one, and the suites that it writes for code."""

import os
import re
import sys
from pathlib import Path

import pytest

from prompt_eval.commands.init.code.in_code import definitions_of
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Content, Repo, read
from tests.test_init import WORKFLOW, action_step, files, written

CALL = "client.chat.completions.create(model='m', messages=[{'role': 'system', 'content': %s}])"
WITH_A_BRANCH = """
def walk_prompt(question, season):
    warning = "Mention the snow." if season == "winter" else "Mention water."
    return f"You are a guide to the hills. {warning} {question}"
"""


def listed(repo: Repo, *arguments: str) -> list[str]:
    return re.findall(r"(?m)^ +\d+\. (.*?)  \(", repo.cli("init", "--list", *arguments).stdout)


def only_suite(repo: Repo) -> dict[str, str]:
    [suite] = written(repo)["suites"].values()
    return dict(suite)


def with_case(repo: Repo, **variables: object) -> None:
    repo.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{repo.env['PATH']}"
    repo.write({only_suite(repo)["cases"]: [{"vars": variables, "checks": ["answered"]}]})


def test_what_only_mentions_prompts_is_not_listed(repo: Repo) -> None:
    repo.write(
        {
            "yarn-lock.yaml": {"packages": {"prompts@2": {"engines": {"node": "^18 || ^20 || >=22"}}}},
            "package.json": {"scripts": {"lint:prompt": "eslint --fix --quiet src/"}},
            "locales/de.json": {"system_prompt": "Geben Sie hier den Text ein"},
            "settings.json": {"heating_system": "The boiler is in the cellar"},
            "notes/prompt-ideas.md": "# Ideas\n\nSort these out in May.",
            "cli.py": "def prompt_user():\n    print('You are the owner of this file.')\n",
            "api.py": 'config = {"json_schema_extra": {"examples": [{"system": "You are a cook."}]}}\n',
            "ui.tsx": "export const Hello = () => <p>You are a member now. Don't go.</p>;\n",
        }
    )
    done = repo.cli("init", "--list")
    assert done.code == 2 and "No prompt was found" in done.stderr


def test_the_prompt_that_reaches_a_model_is_first_and_any_other_can_be_added(repo: Repo) -> None:
    seeds = {f"db/migrations/{n}.py": f'PROMPT = "You are a guide, take {n}."\n' for n in range(7)}
    repo.write(
        seeds
        | {
            "app/all.py": 'SYSTEM_PROMPT = "You are a guide that nobody uses, and that says much more."\n',
            "app/texts.py": 'WALK_PROMPT = "You are a guide."\n',
            "app/zone.py": f"from app.texts import WALK_PROMPT\n{CALL % 'WALK_PROMPT'}\n",
        }
    )
    before, order = files(repo), listed(repo)
    assert order[:2] == ["app/texts.py#WALK_PROMPT", "app/all.py#SYSTEM_PROMPT"]
    assert (len(order), files(repo)) == (9, before)
    assert "used by app/zone.py, which calls a model" in repo.cli("init").stdout
    assert only_suite(repo) == {"prompt": order[0], "cases": "evals/walk.yml"}

    config = read(repo.path / "prompt-eval.yml").splitlines()
    assert "draft --suite all\n" in repo.cli("init", order[1], cwd="db").stdout
    assert [each["prompt"] for each in written(repo)["suites"].values()] == order[1::-1]
    assert [line for line in read(repo.path / "prompt-eval.yml").splitlines() if line in config] == config
    before = files(repo)
    assert repo.cli("init", order[1]).code == 0 and files(repo) == before
    assert "nknown name `WLK`" in repo.cli("init", "app/texts.py#WLK").stderr


@pytest.mark.parametrize(
    ("own", "suite"),
    [
        (
            {"ask.py": 'def ask_prompt(topic):\n    return f"You are a guide. Tell of {topic}."\n'},
            {"prompt": "ask.py#ask_prompt"},
        ),
        (
            {"ask.md": 'You are a guide. Reply as {{"stops": []}}'},
            {"prompt": "ask.md", "syntax": "format"},
        ),
        (
            {"ask.md": 'You are a guide. Name {most} as <stop_{{n}}>.\n{{\n "a": {{ "b": 1 }}\n}}'},
            {"prompt": "ask.md", "syntax": "format"},
        ),
        (
            {"a.yml": {"ask": {"system_template": "You are a guide.", "task_template": "Go {{ far }}."}}},
            {"prompt": {"system": "a.yml#ask.system_template", "user": "a.yml#ask.task_template"}},
        ),
        (
            {
                "texts.py": 'ROLE_PROMPT = "You are a guide."\nSHAPE = "Reply with one short line."\n',
                "ask.py": "import texts\ndef messages(question):\n"
                "    return [{'role': 'system', 'content': texts.ROLE_PROMPT + texts.SHAPE}]\n",
            },
            {"builder": "ask.py:messages"},
        ),
        (
            {"ask.ts": "export const askPrompt = ({ park }: Place) => `You guide walkers in ${park}.`;\n"},
            {"builder": "ask.ts:askPrompt"},
        ),
    ],
)
def test_each_shape_gets_the_suite_that_fits(repo: Repo, own: dict[str, Content], suite: Content) -> None:
    repo.write(own)
    assert "Mend" not in repo.cli("init").stdout
    assert {key: value for key, value in only_suite(repo).items() if key != "cases"} == suite
    assert ("/host@" in action_step(repo)["uses"]) == ("builder" in suite)


def test_an_included_template_is_proposed_only_if_code_sends_it_too(repo: Repo) -> None:
    repo.write(
        {
            "prompts/ticket.j2": "{% include 'walk.j2' %} {% include 'tone.j2' %} Close the ticket.",
            "prompts/walk.j2": "You are a guide.",
            "prompts/tone.j2": "You are a dry sort.",
            "app.py": CALL % "render('walk.j2')",
        }
    )
    assert listed(repo) == ["prompts/walk.j2", "prompts/ticket.j2", "prompts/tone.j2"]
    assert "tone.j2" not in repo.cli("init").stdout


def test_a_placeholder_does_not_make_its_namesake_a_part(repo: Repo) -> None:
    ask, grade = "You are a guide. Answer {question}", "You are a judge. Grade {ask_prompt} and {reply}."
    repo.write({"texts.py": f"ask_prompt = {ask!r}\ngrade_prompt = {grade!r}\n"})
    shown = repo.cli("init", "--list").stdout
    assert "1. texts.py#ask_prompt" in shown and "part of" not in shown


def test_it_runs_no_builder_and_no_python_check(repo: Repo) -> None:
    trap = f"open({str(repo.scratch / 'ran')!r}, 'w')\n"
    case = {"vars": {"question": "Far?", "season": "winter"}, "checks": [{"python": "checks.py:fine"}]}
    repo.write(
        {
            "walk.py": trap + WITH_A_BRANCH,
            "checks.py": f"{trap}def fine(reply, case):\n    return True\n",
            "evals/walk.yml": [case],
            "prompts/other.txt": "Reply.",
            "evals/other.yml": [{"input": "a", "checks": case["checks"]}],
            "requirements.txt": "",
        }
    )
    assert repo.cli("init").code == repo.cli("init").code == 0
    assert written(repo)["suites"]["walk"] == {"builder": "walk.py:walk_prompt", "cases": "evals/walk.yml"}
    assert "other" in written(repo)["suites"] and not (repo.scratch / "ran").exists()
    steps = read(repo.path / WORKFLOW)
    assert steps.index("install -r requirements.txt") < steps.index("org/prompt-eval-action/host@v1")
    assert (
        "You are a guide to the hills. Mention the snow. Far?"
        in repo.cli("check", "--show", "1", "--suite", "walk").stdout
    )
    assert (repo.scratch / "ran").exists()


@pytest.mark.parametrize(
    ("own", "adapter"),
    [
        (
            {
                "api/pyproject.toml": "",
                "api/src/hills/__init__.py": "",
                "api/src/hills/texts.py": "class Texts:\n    @staticmethod"
                + WITH_A_BRANCH.replace("\n", "\n    "),
            },
            "api/evals/texts_walk_adapter.py:build",
        ),
        (
            {
                "package.json": {"type": "module"},
                "lib/texts.js": "export function walkPrompt(question, tone = 'dry', season) {\n"
                "  return `You are a guide to the hills. ${season ? `Mention the snow.` : ''}"
                " ${question}`;\n}",
            },
            "evals/walk_adapter.mjs:build",
        ),
    ],
)
def test_an_adapter_that_needs_no_person_works(repo: Repo, own: dict[str, Content], adapter: str) -> None:
    repo.write(own)
    assert "Finish" not in repo.cli("init").stdout and only_suite(repo)["builder"] == adapter
    with_case(repo, question="Far?", season="winter")
    shown = repo.cli("check", "--show", "1")
    assert "You are a guide to the hills. Mention the snow. Far?" in shown.stdout, shown.output


def test_an_unfinished_adapter_is_an_error_until_it_is_finished(repo: Repo, provider: FakeProvider) -> None:
    guide = """
import json, os, urllib.request
def ask(question):
    body = {"model": "m", "messages": [{"role": "user", "content": "You are a guide. " + question}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return json.load(urllib.request.urlopen(url, json.dumps(body).encode()))["choices"][0]["message"]
"""
    repo.commit({"guide.py": guide})
    adapter = "evals/ask_adapter.py"
    assert f"Finish {adapter}" in repo.cli("init").stdout and only_suite(repo)["app"] == f"{adapter}:answer"
    with_case(repo, question="Far?")
    repo.commit()
    checked, run = repo.cli("check"), repo.run("--all")
    assert (checked.code, run.verdict, provider.calls) == (2, "error", [])
    assert re.search(rf"{adapter}:\d+: this adapter is not finished", checked.stderr)
    repo.write({adapter: re.sub(".*raise.*\n", "", read(repo.path / adapter))})
    repo.commit()
    assert repo.run("--all").verdict == "pass" and provider.calls[0].text == "You are a guide. Far?"


def test_typescript_is_read_past_whatever_only_looks_like_a_string() -> None:
    source = """
// It's a comment with a ` in it
const fence = /`{3}/;
export const View = () => <p>Don't {go("x")}</p>;
export class Guide {
  private tone = "dry";
  async walkPrompt(trail: Trail, far?: number) {
    throw new Error("There is no such trail");
    return `Walk it and say ${trail.map((each) => { return `{ ${each}` })} or \\` more`;
  }
}
function hiddenPrompt(names: Record<string, number>, one = 1) { return "It is not exported"; }
"""
    found = {each.name: each for each in definitions_of("a.tsx", source)}
    method, hidden = found["Guide.walkPrompt"], found["hiddenPrompt"]
    assert (method.text, method.variables) == ("Walk it and say … or \\` more", ["trail"])
    assert hidden.parameters == (("names", True, False), ("one", True, True))
    assert "Export hidden" in hidden.left_to_do and "Make the Guide" in method.left_to_do
