"""`add-case` appends a failure, and harms nothing that was there."""

import csv
import io
import json
import os

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_eval.commands.add_case.add import NewCases, add_cases
from prompt_eval.commands.add_case.entries import COMMAND_LINE
from prompt_eval.commands.add_case.redaction import Redactor
from prompt_eval.core.errors import Problem
from prompt_eval.files.documents.read import Document
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.project import Side
from tests.support import shop
from tests.support.golden_sets import config, load, saved, workbook

NEW = {"bug_reference": "B-1", "input": "no", "expected": "007"}
AS_JSON = json.dumps(NEW)
OLD = '{"input": "old", "expected": 1.10}'
FLAGS = ("--bug", "B-1", "--input", "no", "--expected", "007")


def appended(folder, name, text, row=NEW, prompt="Answer."):
    (folder / "prompt-eval.yml").write_text(json.dumps(config(name)))
    (folder / "prompt.txt").write_text(prompt)
    (folder / name).write_bytes(text.encode())
    add_cases(Side(WorkingTree(folder)), folder, NewCases([Document(row, COMMAND_LINE)]))
    return (folder / name).read_bytes().decode()


def block(margin):
    return f"{margin}- bug_reference: B-1\n{margin}  input: 'no'\n{margin}  expected: '007'\n"


def spread(margin, step):
    return json.dumps(NEW, indent=step).replace("\n", "\n" + margin)


# A file, and what must be written where `^` stands.
LAYOUTS = [
    ("c.yml", "# Top\n- input: a  # why\n  expected: b\n^\n# End\n", block("")),
    ("c.yml", "cases:\n    - expected: |\n        b\n        # text\n^# Owner\nowner: x\n", block("    ")),
    ("c.yml", "cases:\n- {id: a, expected: b}\n\n- {id: b, expected: b}\n^", "\n" + block("")),
    ("c.yml", "\ufeff---\n- expected: é\n^...\n", block("")),
    ("c.yml", "- expected: b^", "\n" + block("")),
    ("c.yml", "x: &d {expected: b}\ncases:\n  - *d\n^", block("  ")),
    ("c.yml", "# None yet\n^", block("")),
    ("c.yml", "---\n^", block("")),
    ("c.yml", "tests:  # none yet\n^owner: x\n", block("  ")),
    ("c.yml", "[{expected: b}^]  # inline\n", ", {bug_reference: B-1, input: 'no', expected: '007'}"),
    ("c.json", f"[\n  {OLD}^\n]\n", f",\n  {AS_JSON}"),
    ("c.json", f"[{OLD}^]", f", {AS_JSON}"),
    (
        "c.json",
        '{\n\t"x": [1],\n\t"cases": [\n\t\t{\n\t\t\t"expected": "]"\n\t\t}^\n\t]\n}',
        ",\n\t\t" + spread("\t\t", "\t"),
    ),
    ("c.json", '{\n    "tests": [^]\n}\n', "\n        " + spread("        ", 4) + "\n    "),
    ("c.jsonl", f"{OLD}^", f"\n{AS_JSON}\n"),
    ("c.csv", "\ufeffsep=;\nCases\nInput;Bug reference;Expected\na;;b\n^", "no;B-1;007\n"),
    ("c.tsv", "^", "bug_reference\tinput\texpected\nB-1\tno\t007\n"),
]


@pytest.mark.parametrize(("name", "text", "added"), LAYOUTS, ids=range(len(LAYOUTS)))
def test_only_the_new_case_is_written(tmp_path, name, text, added):
    for end in ("\n", "\r\n") if "\n" in text else ("\n",):
        before, after = (text.replace("^", part).replace("\n", end) for part in ("", added))
        assert appended(tmp_path, name, before) == after


def test_an_empty_list_becomes_a_block(tmp_path):
    assert appended(tmp_path, "c.yml", "cases: []  # bugs\n") == "cases:  # bugs\n" + block("  ")


def test_a_table_gets_the_columns_that_it_lacks(tmp_path):
    row = {"input": "b", "vars": {"n": [1]}, "expected_fields": {"total": "5"}, "must_include": ["x", "y"]}
    text = appended(tmp_path, "c.csv", 'input,expected_fields.total\r\n"a\r\nz",1\r\n', row)
    assert text == (
        'input,expected_fields.total,vars.n:json,must_include\r\n"a\r\nz",1,,\r\nb,"""5""",[1],x | y\r\n'
    )


@pytest.mark.parametrize("text", ["=1+1", "+1 day", "-x", "@you", "\t=A1", "'=quoted"])
def test_a_formula_stays_text(tmp_path, text):
    table = appended(tmp_path, "c.csv", "input,expected\n", {"input": text, "expected": -5})
    assert list(csv.reader(io.StringIO(table)))[1] == ["'" + text, "-5"]
    assert load({"c.csv": table})[0].values == {"input": text}


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from([*"a1e.-:#,;|\"'{[ \t\n\\=é\x85\u2028\x1b😀"]), min_size=1).filter(str.strip))
def test_any_text_reads_back_the_same(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("any")
    for name, old in {
        "c.yml": "cases:\n  - expected: b\nz: 1\n",
        "c.json": f"[{OLD}]",
        "c.csv": "input,expected\n",
    }.items():
        written = appended(folder, name, old, {"input": text, "must_include": [text], "note": text})
        assert load({name: written})[-1].values == {"input": text}


def test_a_failure_becomes_a_critical_case(repo, provider):
    settings = shop.config({"cases": [shop.CASES, "evals/regression_cases.yml"]})
    shop.open_shop(repo, provider, {shop.CONFIG: settings})
    flags = ("--bug", "SHOP-9", "--input", "item 9", "--field", "total=9", "--check", "max_words: 9")
    assert "input: item 9" in repo.cli("add-case", *flags, "--dry-run").stdout
    assert not (repo.path / "evals").exists()
    result = repo.cli("add-case", *flags, "--id", "nine")
    assert (result.code, result.stdout) == (0, "Added `nine` to evals/regression_cases.yml.\n")
    repo.write({shop.PROMPT: "wrong 9"})
    result = repo.run()
    assert (result.verdict, shop.ids(result.suite["regressions"])) == ("fail", ["nine"])


def test_a_log_is_added_without_personal_data(repo):
    old = "- {id: 1, input: a, expected: b}\n"
    repo.commit({"prompt-eval.yml": config("c.yml"), "prompt.txt": "Answer.", "c.yml": old})
    chat = [
        {"role": "system", "content": "The old prompt."},
        {"role": "user", "content": [{"type": "text", "text": "I am ann@example.com, ACC-77."}]},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Call +49 30 1234567."},
        {"role": "assistant", "content": "No, Ann@example.com."},
    ]
    rows = [
        {"id": 1, "input": None, "vars": {"to": "bo@example.com"}, "output": "Sure!", "reason": "not JSON"},
        {"request": {"messages": chat}, "user_id": "u-5", "max_tokens": 9},
    ]
    (log := repo.scratch / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    redact = ("--redact", "email", "--redact", "phone", "--redact-pattern", r"ACC-\d+")
    flags = ("--from", log, "--bug", "ACC-1", "--check", "json", *redact)
    assert repo.cli("add-case", *flags).code == 0
    text = (repo.path / "c.yml").read_text()
    _, first, second = yaml.safe_load(text)
    assert first.pop("id").startswith("1-")
    common = {"bug_reference": "ACC-1", "checks": ["json"]}
    assert first == common | {"vars": {"to": "<EMAIL_1>"}, "note": "not JSON\nProduction replied: Sure!"}
    said = [each["content"] for each in second.pop("input")]
    assert said == ["I am <EMAIL_1>, <REDACTED_1>.", "Hello.", "Call <PHONE_1>."]
    assert second == common | {"note": "Production replied: No, <EMAIL_1>."}

    again = repo.cli("add-case", *flags, "--skip-duplicates")
    assert (again.code, again.stdout.count("Skipped"), (repo.path / "c.yml").read_text()) == (0, 2, text)


@pytest.mark.parametrize(
    "text",
    [
        "+1 (415) 555-0100",
        "415.555.0100",
        "(415) 555-0100",
        "+442079460000",
        "020 7946 0000",
        "06 12 34 56 78",
        "030/1234567",
    ],
)
def test_phone_numbers_are_redacted_and_other_numbers_are_not(text):
    others = "on 2026-02-15 or 01.02.2026 10:30, order 4155550100 for 1,249.00 from 10.0.0.1"
    assert Redactor(["phone"], []).redacted({"input": f"{text} {others}"}) == {"input": f"<PHONE_1> {others}"}


def test_what_is_refused_leaves_every_file_as_it_was(repo):
    suites = {
        "s": {"prompt": "prompt.txt", "cases": ["a.csv", "regressions.yml", "p.yaml", "w.xlsx"]},
        "t": {"prompt": "needs.txt", "cases": "t.yml"},
    }
    repo.commit(
        {
            "prompt-eval.yml": {"suites": suites},
            "prompt.txt": "Answer.",
            "needs.txt": "{{ name }}",
            "a.csv": "id,input,expected\nold,Seen before,b\n",
            "regressions.yml": "",
            "p.yaml": [{"assert": [{"type": "is-json"}]}],
            "w.xlsx": saved(workbook(A=[["input", "expected"], ["w", 1]])),
        }
    )
    own = (*FLAGS, "--suite", "s")
    for flags, message in [
        (FLAGS, "Say with `--suite`"),
        ((*own, "--input", "Seen before "), "`old` (a.csv:2) has the same input"),
        ((*own, "--id", "old"), "the id `old` is taken by a.csv:2"),
        (own[2:], "Give `--bug`"),
        ((*own[:4], *own[6:]), "the new case: this case has no check"),
        ((*own, "--check", "regex: ("), "the new case: check `regex`"),
        ((*own, "--input", "file://prompt.txt"), "would be read as the name of a file"),
        ((*FLAGS, "--suite", "t"), "the prompt does not render with this case"),
        ((*FLAGS, "--file", "other.yml"), "it would never run"),
        ((*FLAGS, "--file", "p.yaml"), "in the format of promptfoo"),
        ((*FLAGS, "--file", "w.xlsx"), "a workbook cannot be edited"),
    ]:
        result = repo.cli("add-case", *flags)
        assert result.code == 2 and message in result.output, result.output
    assert repo.git("status", "--porcelain") == ""


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(Problem, match="No space left on device"):
        appended(tmp_path, "c.jsonl", OLD)
    assert (tmp_path / "c.jsonl").read_text() == OLD
    assert not list(tmp_path.glob(".*"))


def test_a_second_writer_is_refused_and_the_mode_is_kept(tmp_path):
    (tmp_path / "c.jsonl").touch(0o600)
    (lock := tmp_path / ".c.jsonl.lock").touch()
    with pytest.raises(Problem, match="another command is writing"):
        appended(tmp_path, "c.jsonl", OLD)
    lock.unlink()
    assert appended(tmp_path, "c.jsonl", OLD).endswith(AS_JSON + "\n")
    assert (tmp_path / "c.jsonl").stat().st_mode & 0o777 == 0o600
