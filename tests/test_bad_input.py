"""Bad input gives one clear message, with the file and the line, before any call."""

import pytest

from tests.support.shop import CASES, CONFIG, PROMPT, case, cases, config, open_shop, rules

SUITE = f"suites:\n  shop:\n    prompt: {PROMPT}\n    cases: {CASES}\n"
MODEL = "model: openai:shop-1\n"
FAULTS = {
    "unknown key": (
        {CONFIG: MODEL + "gaet: {}\n" + SUITE},
        "prompt-eval.yml:2: gaet: unknown key `gaet`. Did you mean `gate`?",
    ),
    "nested key": (
        {CONFIG: MODEL + "gate:\n  max_regresions: 1\n" + SUITE},
        "yml:3: gate.max_regresions: unknown key `max_regresions`. Did you mean `max_regressions`?",
    ),
    "ambiguous share": (
        {CONFIG: MODEL + "gate: {tolerance: 3}\n" + SUITE},
        "prompt-eval.yml:2: gate.tolerance: write a share",
    ),
    "no provider": ({CONFIG: "model: gpt-6-luna\n" + SUITE}, "such as `openai:gpt-6-luna`"),
    "repeated key": ({CONFIG: MODEL + MODEL + SUITE}, "prompt-eval.yml:2: the key `model` appears twice"),
    "not YAML": ({CONFIG: MODEL + "suites: [\n"}, "prompt-eval.yml:3: this is not valid YAML"),
    "not a mapping": ({CONFIG: "- a\n"}, "expected keys and values"),
    "no such prompt": (
        {CONFIG: MODEL + SUITE.replace("shop.txt", "shp.txt")},
        "prompt-eval.yml:4: no file matches `prompts/shp.txt`",
    ),
    "no such cases": (
        {CONFIG: MODEL + SUITE.replace("golden", "gold")},
        "prompt-eval.yml:5: no file matches",
    ),
    "outside": ({CONFIG: config({"prompt": "../home/.gitconfig"})}, "leads outside the repository"),
    "git's own files": ({CONFIG: config({"prompt": ".git/config"})}, "leads outside the repository"),
    "not versions": (
        {CONFIG: config({"prompt": "prompts/*.txt"}), "prompts/b.txt": "B."},
        "are not versions of one prompt",
    ),
    "no judge": ({CASES: cases(c1={"rubric": "Kind."})}, "shop_golden.json:9: this needs a judge"),
    "no cases": ({CASES: []}, "has no cases"),
    "no check": ({CASES: [{"input": "item 1"}]}, "shop_golden.json:2: this case has no check"),
    "not JSON": ({CASES: '[\n{"input": 1,}]'}, "shop_golden.json:2: this is not valid JSON"),
    "bad regex": (
        {CONFIG: MODEL + SUITE + "    checks:\n      - regex: '('\n"},
        "prompt-eval.yml:7: check `regex`: `(` is not a valid",
    ),
    "not UTF-8": ({PROMPT: "Gib die Größe.".encode("cp1252")}, "prompts/shop.txt:1: this is not UTF-8"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_input(repo, provider, fault):
    files, message = FAULTS[fault]
    open_shop(repo, provider)
    repo.write(files)
    result = repo.run()
    assert (result.code, result.verdict, provider.calls) == (2, "error", [])
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "place"), [("One.\n{% if %}", "prompts/shop.txt:2"), ("\n\n{{ inptu }}", "prompts/shop.txt:3")]
)
def test_a_candidate_that_does_not_render_fails_and_a_new_prompt_that_does_not_is_an_error(
    repo, provider, text, place
):
    open_shop(repo, provider)
    repo.write({PROMPT: text})
    result = repo.run(env={"OPENAI_API_KEY": None})
    assert (result.code, result.verdict, rules(result.report)) == (1, "fail", {"render"})
    assert place in result.stdout
    repo.commit()
    broken = repo.reported("run", "--base", "change", "--all")
    assert (broken.code, len(broken.stderr.splitlines()), place in broken.stderr) == (2, 1, True)


def test_a_new_case_without_a_variable_is_the_golden_sets_fault(repo, provider):
    open_shop(repo, provider, {PROMPT: "{{ tone }}", CASES: [case(1, tone="dry")]})
    repo.write({CASES: [case(1, tone="dry"), case(2)]})
    result = repo.run()
    assert result.code == 2
    assert "the case `c2` does not render" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--base", "nowhere"], "git does not know `nowhere`"),
        (["--config", "no.yml"], "no.yml"),
        (["--model", "x"], "--model"),
    ],
)
def test_bad_flags(repo, provider, arguments, message):
    open_shop(repo, provider)
    result = repo.run(*arguments)
    assert (result.code, message in result.stderr) == (2, True)


def test_a_suite_without_a_model(repo, provider):
    repo.commit({PROMPT: "A.", CASES: cases()})
    repo.write({PROMPT: "B."})
    assert "has no model" in repo.run().stderr


def test_a_repository_without_a_suite_is_not_green(repo, provider):
    repo.commit({"README.md": "Hello."})
    assert repo.run().code == 2


def test_outside_a_repository(repo):
    result = repo.cli("run", cwd="../scratch")
    assert (result.code, "prompt-eval compare" in result.stderr) == (2, True)


def test_a_report_that_cannot_be_written_costs_no_call(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    assert (repo.cli("run", "--json", f"{PROMPT}/report.json").code, provider.calls) == (2, [])
