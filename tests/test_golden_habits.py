"""Golden sets and prompts in the shapes that teams have before they meet this tool."""

import json

import pytest
import yaml

from tests.support.golden_sets import config, labels, load, meaning, refusal
from tests.support.repo import read

STRAY = {"notes": "n", "difficulty": "easy", "tags": ["a"], "added_date": "2026-01-05", "reference": "r"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"expected_output": {"a": 1}}, {"expected": {"a": 1}}),
        ({"expected_answer": "b", "expected_output": None}, {"expected": "b"}),
        ({"should_contain": ["a", "b"]}, {"must_include": ["a", "b"]}),
        ({"must_exclude": "a", "forbidden": ["b"]}, {"must_not_include": ["a", "b"]}),
        ({"min_length": 5, "max_length": 9}, {"min_chars": 5, "max_chars": 9}),
        ({"required_fields": ["a"]}, {"expected_fields": ["a"]}),
        ({"expected": "b", "output_format": "Markdown", "expected_format": "plain"}, {"expected": "b"}),
        ({"rubric": {"tone": "polite", "facts": "right"}}, {"rubric": ["tone: polite", "facts: right"]}),
    ],
)
def test_other_names_mean_ours(theirs, ours):
    wrapped = {"version": "1.2", "metadata": {"owner": "ml"}, "examples": [STRAY | theirs]}
    assert meaning(load({"c.json": wrapped})) == meaning(load({"c.json": [STRAY | ours]}))


def test_a_table_reads_other_names_as_it_reads_ours():
    theirs = load({"c.csv": "Input,Expected Output,Must not contain,Max length\na,5,b | c,9\n"})
    ours = load({"c.csv": "input,expected,must_not_include,max_chars\na,5,b | c,9\n"})
    assert meaning(theirs) == meaning(ours)


def test_an_answer_under_another_name_is_loaded_and_shown_to_the_judge():
    theirs, ours = (
        load({"c.json": [{"input": "a", key: "file://a.txt", "rubric": "Right?"}], "a.txt": "b"})[0]
        for key in ("expected_output", "expected")
    )
    assert [check.identity for check in theirs.checks] == [check.identity for check in ours.checks]
    assert "equals `b`" in labels(theirs)


def test_a_sentence_under_another_name_is_an_example_beside_terms_or_a_judge():
    row = {"expected_answer": "You can return it within 30 days."}
    others = [{}, {"must_not_include": "no"}, {"must_include": "30 days"}, {"rubric": "Right?"}]
    cases = load({"c.json": [row | each for each in others]})
    assert ["equals" in str(labels(case)) for case in cases] == [True, True, False, False]
    assert cases[3].checks[0].test.reference == row["expected_answer"]


def test_another_name_that_the_prompt_uses_is_a_variable():
    row = {"max_length": 9, "expected_answer": "b", "expected": "yes"}
    [case] = load({"c.json": [row]}, uses=("max_length", "expected_answer"))
    assert (case.values, labels(case)) == ({"max_length": 9, "expected_answer": "b"}, ["equals `yes`"])


def test_a_prompt_cannot_drop_a_check_by_using_its_name(repo, provider):
    provider.answer = lambda call: "bad" if "Not" in str(call) else "good"
    cases = [{"input": "a", "min_length": 1, "expected_output": "good"}]
    repo.commit({"prompt-eval.yml": config("c.json"), "prompt.txt": "Hi.", "c.json": cases})
    repo.branch("change")
    repo.write({"prompt.txt": "Not {{ expected_output }}."})
    assert repo.run().verdict == "review"


def test_a_source_that_the_prompt_never_sees_is_not_blamed():
    files = {"c.json": [{"input": "a", "expected": "billing", "source": "production"}]}
    assert not load(files)[0].context_lacks_answer
    assert load(files, uses=("source",))[0].context_lacks_answer


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- input: Order #12 is late\n  expected: b", "c.yml:1: YAML drops `#12`"),
        ("- input: é\r\n  expected: b\r\n  bug_reference: #7\r\n", "c.yml:3: YAML drops `#7`"),
        ("rubric: Is polite.\ncases: [expected: b]", "c.yml:1: `rubric` is read only inside a case"),
        ("defaults: {max_words: 5}\ncases: [expected: b]", "c.yml:1: `defaults` is read only inside"),
        ("- expected: {contains: [a]}", "`contains` looks like a check"),
        ("- expected_fields: {vendor: str, total: float}", "Types go under `expected_format`"),
        ("- expected_format: bullet_list", "no check knows the format `bullet_list`"),
        ("- expected_tone: calm", "put `tone` under `expected_fields`"),
        ("- expected_feilds: [a]", "Did you mean `expected_fields`?"),
        ("- must_exlude: a", "Did you mean `must_not_include`?"),
        ("- should_escalate: true", "It looks like a check"),
        ("- {expected: b, criteria: Is polite.}", "Did you mean `rubric`?"),
        ("- {inputs: {q: a}, expected: b}", "Did you mean `vars`?"),
        ("- {input: a, label: b}", "If `label` is the right answer, name it `expected`."),
    ],
)
def test_what_would_be_misread_is_refused(text, message):
    assert message in refusal({"c.yml": text})


def test_a_number_sign_in_quotes_blocks_and_comments_is_no_slip():
    [case] = load({"c.yml": "# see #1\n- input: 'Order #2' #3\n  expected: |\n    a #4\n  id: x # 5\n"})
    assert (case.id, case.values["input"]) == ("x", "Order #2")


def test_a_prompt_with_a_json_example_is_set_up_and_sent_as_it_is(repo):
    system = 'Answer like {"vendor": {"name": "x"}}'
    repo.commit(
        {
            "prompts/extract/v1.0.txt": f"SYSTEM: {system}\nUSER: {{text}}",
            "prompts/eval/extract_golden.json": {"examples": [{"text": "Bill", "expected_output": "a"}]},
        }
    )
    assert "Mend" not in repo.cli("init").output
    assert yaml.safe_load(read(repo.path / "prompt-eval.yml"))["suites"]["extract"]["syntax"] == "replace"
    assert f"{system}\n--- user ---\nBill" in repo.cli("check", "--show", "1").stdout
    add = ("add-case", "--bug", "B-1", "--expected", "b")
    assert "lacks `--var text=...`" in repo.cli(*add, "--input", "Other").stderr
    assert repo.cli(*add, "--var", "text=Other").code == 0
    assert len(json.loads(read(repo.path / "prompts/eval/extract_golden.json"))["examples"]) == 2


def test_no_text_of_a_prompts_table_is_left_out(repo):
    table = {"version": 2, "instructions": "Be brief.", "user_prompt_template": "Q: {{ input }}"}
    suite = config("c.csv", prompt="p.yml")
    repo.write({"prompt-eval.yml": suite, "p.yml": table, "c.csv": "input,expected\na,b\n"})
    assert "Be brief.\n--- user ---\nQ: a" in repo.cli("check", "--show", "1").stdout
    repo.write({"p.yml": table | {"summary_prompt": "Sum it up."}})
    assert "not clear which value is the prompt" in repo.cli("check").stderr
