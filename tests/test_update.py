"""`update` writes the replies that a person agrees to, and leaves every other byte as it was."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_eval.commands.editing.changes import RowChange
from prompt_eval.commands.editing.rows import with_changes
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.cases.rows import read_rows
from tests.support import shop
from tests.support.golden_sets import saved, workbook
from tests.support.repo import TIMEOUT
from tests.support.shop import CASES, CONFIG, PROMPT, cases, config, ids, open_shop

EDIT = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)
LONG = "We are sorry to hear that your parcel is late."


def before(marked):
    return EDIT.sub(r"\1", marked).encode()


def after(marked):
    return EDIT.sub(r"\2", marked).encode()


def edited(folder, name, content, keys):
    """Lays the keys over the file's first case."""
    (folder / name).write_bytes(content)
    row, place = next(iter(list(read_rows(WorkingTree(folder), name))))
    return with_changes(folder, name, set(), [RowChange(place, row, row | keys)])


@pytest.mark.parametrize(
    ("name", "marked", "value"),
    [
        ("c.yml", "\ufeff# é\r\n- input: é # in\r\n  expected:   «a→b, c»  # why\r\n", "b, c"),
        ("c.yml", "- {expected: «a→'b, c'», input: x}\n", "b, c"),
        ("c.yml", '- expected: «"a"→"b"»\n', "b"),
        ("c.yml", "- expected: «'a'→'it''s'»", "it's"),
        ("c.yml", "- expected: «a→'007'»\n", "007"),
        ("c.yml", "- expected: «a→|-» # why«→\n    b\n    c»\n  id: x\n", "b\nc"),
        ("c.yml", "- expected: | # why\n      «a→b\n      c»\n\n- expected: z\n", "b\nc\n"),
        ("c.yml", "- expected: >-\n    «a\n    a→b»\n", "b"),
        ("c.yml", "- expected:«→ 3»\n  id: x\n", 3),
        (
            "c.yml",
            "- expected:\n    a: «1→2» # one\n    b: 1.10«→\n    c: x»\n",
            {"a": 2, "b": 1.1, "c": "x"},
        ),
        ("c.yml", "- expected:\n  - a«→\n  - b»\n  id: x\n", ["a", "b"]),
        ("c.yml", "- expected:\n  «- a→  []»\n", []),
        ("c.yml", "- expected: {«a: 1→b: 2»}\n", {"b": 2}),
        ("c.yml", "cases:\n  - input: |\n      x«→\n    expected: b»\n\n  # Next\n  - input: y\n", "b"),
        ("c.yml", "x: &x [a]\ncases:\n- tags:\n  - *x # tag«→\n  expected: b»", "b"),
        ("c.yml", "- {input: x«→, expected: b»}\n", "b"),
        ("c.json", '{"cases": [\r\n\t{"expected": {"a": «1→2», "b": 1.10}}\r\n]}', {"a": 2, "b": 1.1}),
        ("c.json", '[\n  {\n    "input": "x"«→,\n    "expected": "b"»\n  }\n]\n', "b"),
        ("c.json", '[{\n  "expected": [\n    "a"«→,\n    "b"»\n  ]\n}]', ["a", "b"]),
        ("c.jsonl", '\n{"input":"\\u00e9"«→,"expected":"b"»}\r\n{"expected": "z"}', "b"),
        ("c.csv", '\ufeffTitle\r\nInput;Expected;Note\r\n"x\r\ny";«a→"b;c"»;n\r\nz;z;\r\n', "b;c"),
        ("c.csv", '"input","expected"\n"x","«a→b»"', "b"),
        ("c.csv", "input, expected, note\nx, «a→'=1+1», n\n", "=1+1"),
        ("c.csv", 'input,expected\nx,«a→"""42"""»\n', "42"),
        ("c.csv", "input,note,expected\nx«→,,b»\n", "b"),
        ("c.tsv", "input«→\texpected»\nx«→\tb»\ny«→\t»\n", "b"),
    ],
)
def test_only_the_value_changes(tmp_path, name, marked, value):
    assert edited(tmp_path, name, before(marked), {"expected": value}) == (after(marked), {})


@pytest.mark.parametrize(
    "marked",
    [
        "input,expected_fields.a,expected_fields.b\nx,«1→2»,1.10\n",
        'input,expected_fields,expected_fields.b\nx,"{""a"": «1→2»}",1.10\n',
        'input,expected_fields\nx,"{""a"": «1→2», ""b"": 1.10}"\n',
    ],
)
def test_a_field_changes_in_the_column_that_has_it(tmp_path, marked):
    (tmp_path / "c.csv").write_bytes(before(marked))
    [(row, _)] = read_rows(WorkingTree(tmp_path), "c.csv")
    keys = {"expected_fields": row["expected_fields"] | {"a": 2}}
    assert edited(tmp_path, "c.csv", before(marked), keys) == (after(marked), {})


TEXT = st.text(st.sampled_from("ab1 \n\t\r\"'#:,-|>{[&*é\u2028😀"), min_size=1, max_size=8)
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
FILES = {
    "plain.yml": "- expected: old # why\n  id: a\n- expected: z\n",
    "block.yml": "- expected: |\n    old\n- expected: z\n",
    "nested.yml": "- expected:\n    old: 1\n- expected: z\n",
    "braces.yml": "[{expected: old}, {expected: z}]",
    "new.yml": "- input: a\n- expected: z\n",
    "c.json": '[{"expected": "old"}, {"expected": "z"}]',
}


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(name=st.sampled_from(list(FILES)), value=VALUES)
def test_yaml_and_json_take_any_value(tmp_path_factory, name, value):
    folder = tmp_path_factory.mktemp("any")
    content, refused = edited(folder, name, FILES[name].encode(), {"expected": value})
    (folder / name).write_bytes(content)
    assert not refused
    assert [row["expected"] for row, _ in read_rows(WorkingTree(folder), name)] == [value, "z"]


def ran(repo, provider, files, replies, **suite):
    """The base answers `old`, and the change what `replies` has for the input."""
    open_shop(repo, provider, {CONFIG: config({"cases": list(files)} | suite)} | files)
    provider.answer = lambda call: replies[call.last] if "New" in call.system else "old"
    repo.write({PROMPT: "New."})
    return repo.run()


def on_disk(repo, name=CASES):
    return (repo.path / name).read_bytes()


def test_an_intended_change_goes_from_red_to_corrected(repo, provider):
    wrong_before = {"expected_fields": {"total": 99}}
    changed = {"c3": {"critical": True}, "c4": wrong_before, "c5": {"must_include": ["5"]}}
    open_shop(repo, provider, {CASES: cases(**changed)})
    assert "no earlier run" in repo.cli("update").stderr
    repo.write({PROMPT: "wrong 2,3,5"})
    repo.run()
    old, unasked = on_disk(repo), repo.cli("update")
    assert (unasked.code, on_disk(repo)) == (2, old)
    assert "was    expected_fields.total: 2\n  now    expected_fields.total: -1" in unasked.stdout

    said = repo.cli("update", "--yes").stdout
    assert [each["expected_fields"]["total"] for each in json.loads(on_disk(repo))] == [0, 1, -1, 3, 99, -1]
    assert "`c3` alone: the case is critical" in said
    assert "`c4` alone: the base fails it too" in said
    assert "by hand: `c5`" in said
    assert "will need review" in said.splitlines()[-1]
    repo.cli("update", "--yes", "--case", "c3")
    assert ids(repo.run().suite["corrected"]) == ["c2", "c3", "c5"]


def test_a_retry_follows_a_renamed_case_and_holds_an_edited_one_to_its_new_checks(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2,3,4"})
    repo.run()
    repo.write({CASES: cases(4, c2={"expected_fields": {"total": -11}}, c3={"id": "three"})})
    result = repo.run("--failed")
    assert (shop.rules(result.report), ids(result.suite["regressions"])) == (
        {"still_failing", "max_regressions"},
        ["three"],
    )
    assert result.report["notes"] == ["There is no case `c4`."]
    repo.write({PROMPT: "wrong 2"})
    assert shop.rules(repo.run("--failed").report) == {"still_failing"}


def test_a_row_that_another_suite_still_meets_is_left(repo, provider):
    suites = shop.config()["suites"] | {"other": {"prompt": "other.txt", "cases": CASES}}
    open_shop(repo, provider, {shop.CONFIG: shop.config(suites=suites), "other.txt": "Other."})
    repo.write({PROMPT: "wrong 2"})
    repo.run("--all")
    assert "`c2` alone: the suite `other` shares it" in repo.cli("update", "--yes").stdout
    assert repo.git("diff", "--name-only") == PROMPT


def test_a_reply_that_varies_is_not_pinned(repo, provider):
    open_shop(repo, provider, {CASES: [{"id": "coin", "input": "toss", "expected": "old"}]})
    provider.answer = lambda call: f"side {len(provider.calls)}" if "New" in call.system else "old"
    repo.write({PROMPT: "New."})
    repo.run()
    assert "`coin` alone: the reply was not the same" in repo.cli("update", "--yes").stdout
    assert repo.git("diff", "--name-only") == PROMPT


def test_a_stale_run_is_refused(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2"})
    repo.run()
    for files in ({PROMPT: "Mended."}, {PROMPT: "wrong 2", CASES: cases(c2={"context": "more"})}):
        repo.write(files)
        old, result = on_disk(repo), repo.cli("update", "--yes")
        assert (result.code, on_disk(repo)) == (2, old)
        assert "no reply to `c2` as it is now" in result.stderr
    assert "has no case `c9`" in repo.cli("update", "--case", "c9").stderr


def test_a_case_without_an_expectation_gets_one_that_can_hold(repo, provider):
    marked = (
        "- input: label«→\n  expected: billing»\n"
        "- input: number«→\n  expected: 42»\n"
        "- input: object«→\n  expected_fields:\n    team: billing»\n"
        "- {id: prose, input: prose}\n"
        "- {input: label, id: checked, must_include: [bill]}\n"
        "- turns: [prose, label]«→\n  expected: billing»\n"
    )
    record = json.dumps({"team": "billing", "why": LONG})
    replies = {"label": "billing\n", "number": "42", "object": record, "prose": LONG}
    ran(repo, provider, {"c.yml": before(marked)}, replies, checks=["answered"])
    said = repo.cli("update", "--yes").stdout
    assert on_disk(repo, "c.yml") == after(marked)
    assert "`prose` alone: it is free text" in said
    assert "will need review" not in said
    repo.cli("update", "--yes", "--case", "prose", "--case", "checked")
    assert (
        f"expected: {LONG}}}\n- {{input: label, id: checked, must_include: [bill], expected: billing}}"
        in (on_disk(repo, "c.yml").decode())
    )
    assert repo.run().verdict == "pass"


def test_what_cannot_be_written_safely_is_left_to_a_person(repo, provider):
    files = {
        "c.yml": "- {input: new, expected: &same old}\n- {id: alias, input: new, expected: *same}\n"
        "- {id: file, input: new, expected: 'file://answer.txt'}\n"
        "- {id: key, input: key, expected: old}\n- {id: path, input: path, expected: old}\n"
        "- {id: silent, input: silent, expected: old}\n",
        "w.xlsx": saved(workbook(cases=[["id", "input", "expected"], ["book", "new", "old"]])),
        "foo.yml": "- {vars: {input: new}, assert: [{type: equals, value: old}]}\n",
    }
    repo.write({"answer.txt": "old\n"})
    key = repo.env["OPENAI_API_KEY"]
    ran(repo, provider, files, {"new": "new", "key": key, "path": "file://answer.txt", "silent": ""})
    result = repo.cli("update", "--yes")
    assert repo.git("diff", "--name-only") == PROMPT
    for why in ("an anchor", "stands in `file://answer.txt`", "masked", "something else", "a workbook"):
        assert why in result.stdout
    assert "no usable reply to `silent`" in result.stdout
    assert re.search(r"foo.yml:1\n.*\n  reply  new\n  fails  equals `old`", result.stdout)
    assert key not in result.output


def test_in_a_terminal_it_asks_about_each(repo, provider):
    marked = "input,expected\na,old\nb,«old→new»\nc,old\nd,old\n"
    ran(repo, provider, {"c.csv": before(marked)}, dict.fromkeys("abcd", "new"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\nwhat\nY\nq\n")
    command = [sys.executable, "-m", "prompt_eval", "update"]
    done = subprocess.run(
        command, stdin=terminal, capture_output=True, cwd=repo.path, env=repo.env, text=True, timeout=TIMEOUT
    )
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, done.stdout.count("Correct it?")) == (0, 4)
    assert on_disk(repo, "c.csv") == after(marked)
