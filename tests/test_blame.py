"""The changed line that causes a regression is named, and a blocked change can be retried in part."""

import pytest

from tests.support import shop
from tests.support.code_suites import RULES, open_code
from tests.support.shop import CASES, CONFIG, PROMPT, cases, config, ids, open_shop

LINES = [
    "Give the total as JSON.",
    "Be brief.",
    "Use euros.",
    "Never guess.",
    "Round to cents.",
    "Stay polite.",
]
LONG = " ".join(LINES * 2)


def text(**changed):
    """`text(l2=...)` puts that in the place of line 2."""
    return "\n".join(filter(None, (changed.get(f"l{number}", line) for number, line in enumerate(LINES, 1))))


def blamed(result):
    return [[(line["file"], line["line"]) for line in each["blame"]] for each in result.suite["regressions"]]


def broken_by(provider, is_broken):
    provider.answer = lambda call: (
        '{"total": -1}' if call.last == "item 2" and is_broken(call.text) else shop.model(call)
    )


def test_the_comment_and_an_annotation_point_at_the_line(repo, provider, workflow):
    open_shop(repo, provider, {PROMPT: text(l6="wrong 10,11"), CASES: cases(60)})
    repo.commit(
        {PROMPT: text(l1="Give the sum as JSON.", l3="Use dollars. wrong 1,2,3 .", l4="Do not guess.")}
    )
    result = workflow.pull_request().run()
    assert blamed(result) == [[(PROMPT, 3)]] * 3
    assert "Undoing line 3 of `prompts/shop.txt`" in result.summary
    assert "mends 3 of 3 and keeps the 2 fixes." in result.summary
    assert [(each.properties["file"], each.properties["line"]) for each in result.annotations] == [
        (PROMPT, "3")
    ]


def test_it_adds_at_most_a_quarter_and_a_spent_budget_leaves_the_verdict(repo, provider):
    open_shop(repo, provider, {PROMPT: text(), CASES: cases(30)})
    repo.write({PROMPT: text(l1="A.", l2="B.", l4="wrong 2 .", l6="C.")})
    with_blame = repo.run("--no-cache")
    repo.write({CONFIG: config(blame=False)})
    without = repo.run("--no-cache")
    calls = without.report["usage"]["calls"]
    assert calls < with_blame.report["usage"]["calls"] <= 1.25 * calls
    repo.write({CONFIG: config()})
    capped = repo.run("--no-cache", "--max-calls", str(calls + 1))
    assert (capped.verdict, blamed(capped), "given up" in capped.markdown) == ("review", [[]], True)


@pytest.mark.parametrize(
    ("is_broken", "lines", "said"),
    [
        (lambda sent: "Alpha" in sent and "Beta" in sent, [2, 4], "together. Undoing any one mends 1 of 1"),
        (lambda sent: "Alpha" in sent or "Beta" in sent, [2, 4], "Undoing them all mends 1 of 1"),
        (lambda sent: "Round" not in sent, [5], "Undoing the removal at line 5"),
        (lambda sent: not all(line in sent for line in LINES), [], "No line at fault was found for `c2`"),
    ],
)
def test_several_lines_a_removal_and_no_line(repo, provider, is_broken, lines, said):
    open_shop(repo, provider, {PROMPT: text(), CASES: cases(60)})
    broken_by(provider, is_broken)
    repo.write(
        {PROMPT: text(l1="Give the sum as JSON.", l2="Be brief, Alpha.", l4="Never guess, Beta.", l5="")}
    )
    result = repo.run()
    assert (blamed(result), said in result.markdown) == ([[(PROMPT, line) for line in lines]], True)


def test_a_long_paragraph_is_tried_by_sentence(repo, provider):
    open_shop(repo, provider, {PROMPT: LONG, CASES: cases(40)})
    repo.write(
        {PROMPT: LONG.replace("Be brief.", "Be short.", 1).replace("Never guess.", "Get wrong 2 now.", 1)}
    )
    assert repo.run().suite["regressions"][0]["blame"][0]["text"] == "Get wrong 2 now."


def test_a_line_of_an_include_beside_a_new_version_and_a_tool(repo, provider):
    main, tool = (
        'Help.\n{% include "rules.txt" %}\nUSER: {{ input }}',
        {"name": "look_up", "description": "Finds."},
    )
    suite = {"prompt": "p/v*.txt", "tools": "tools.json"}
    files = {"p/v1.txt": f"SYSTEM: {main}", "p/rules.txt": text(), "tools.json": [tool], CASES: cases(40)}
    open_shop(repo, provider, files | {CONFIG: config(suite)})
    repo.write({"p/v2.txt": f"SYSTEM: {main}".replace("Help", "Assist"), "p/rules.txt": text(l5="wrong 2 .")})
    assert blamed(repo.run()) == [[("p/rules.txt", 5)]]
    repo.write({"p/rules.txt": text(), "tools.json": [tool | {"description": "Deletes every order."}]})
    provider.answer = lambda call: (
        "{}" if "Deletes" in str(call.body) and call.last == "item 2" else shop.model(call)
    )
    assert blamed(repo.run()) == [[("tools.json", 4)]]


def test_a_line_of_a_builders_code(repo, provider):
    def source(**changed):
        return (
            "RULES = '\\n'.join([\n"
            + "".join(f"    {line!r},\n" for line in text(**changed).split("\n"))
            + "])"
        )

    open_code(repo, provider, "builder", {RULES: source(), CASES: cases(40), "NOTES.md": "Be right."})
    repo.write({RULES: source(l1="Give the sum as JSON.", l4="wrong 2 ."), "NOTES.md": "wrong 2 ."})
    assert blamed(repo.run()) == [[(RULES, 5)]]


@pytest.mark.parametrize(
    ("old", "new", "is_broken", "said"),
    [
        pytest.param(
            "# Billing\nBe brief.\n# Shipping\nBe kind.",
            "# Billing\nBe brief.\nEscalate.\n# Shipping\nBe kind.\nEscalate.",
            lambda sent: "kind.\nEscalate" in sent,
            "Undoing line 6 of `prompts/shop.txt` (`Escalate.`) mends 1 of 1.",
            id="equal lines",
        ),
        pytest.param(
            text(l4="Never guess.\n"),
            text(l2="Be short."),
            lambda sent: "guess.\n\n" not in sent,
            "Undoing the removal at line 5 of `prompts/shop.txt` (a blank line) mends 1 of 1.",
            id="a blank line goes",
        ),
        pytest.param(
            text(),
            text(l1=f"{LINES[0]}\n", l4="Never guess.\n"),
            lambda sent: "guess.\n\n" in sent,
            "Undoing line 6 of `prompts/shop.txt` (a blank line) mends 1 of 1.",
            id="two blank lines come",
        ),
        pytest.param(
            text(),
            text(l1=f"Stay polite.\n{LINES[0]}", l3="Use dollars.", l6=""),
            lambda sent: sent.find("Stay") < sent.find("Give"),
            "Undoing the move to line 1 of `prompts/shop.txt` (`Stay polite.`) mends 1 of 1.",
            id="a move",
        ),
        pytest.param(
            text(),
            text(l2="Be short.", l6='Stay polite.\n{% include "rules.txt" %}'),
            lambda sent: "Haggle" in sent,
            'Undoing line 7 of `prompts/shop.txt` (`{% include "rules.txt" %}`) mends 1 of 1.',
            id="an include comes",
        ),
        pytest.param(
            text(l5='{% include "rules.txt" %}'),
            text(l2="Be short.", l5=""),
            lambda sent: "Haggle" not in sent,
            'Undoing the removal at line 5 of `prompts/shop.txt` (`{% include "rules.txt" %}`) mends 1 of 1.',
            id="an include goes",
        ),
        pytest.param(
            text(l5="{{ 6 * 7 }}"),
            text(l2="Be short.", l5=""),
            lambda sent: "42" not in sent,
            "No line at fault was found for `c2`.",
            id="text that no line looks like",
        ),
        pytest.param(
            "SYSTEM: Be brief.\nUse euros.\nUSER: {{ input }}",
            "SYSTEM: Be short.\nUse euros.\nUSER: A long example\nASSISTANT: Haggle\nUSER: {{ input }}",
            lambda sent: "Haggle" in sent,
            "Undoing lines 3 to 4 of `prompts/shop.txt` (`A long example Haggle`) mends 1 of 1.",
            id="a pair of messages",
        ),
    ],
)
def test_the_line_that_is_named_is_the_one_that_was_undone(repo, provider, old, new, is_broken, said):
    rules = "Be short with complaints.\nHaggle over refunds."
    open_shop(repo, provider, {PROMPT: old, "prompts/rules.txt": rules, CASES: cases(40)})
    broken_by(provider, is_broken)
    repo.write({PROMPT: new})
    assert said in repo.run().markdown


def test_cases_that_were_not_tried_are_called_that(repo, provider):
    open_shop(repo, provider, {PROMPT: text(), CASES: cases(30)})
    repo.write({PROMPT: text(l2="Be short.", l5="prose " + ",".join(map(str, range(20))))})
    result = repo.run()
    mended = len(result.suite["blames"][0]["mends"])
    assert f"mends all {mended} that were tried." in result.markdown
    assert f"Not tried, or with too few answers to name a line: `c{mended}`" in result.markdown
    assert "No line at fault" not in result.markdown


def test_an_empty_reply_is_no_evidence_against_a_line(repo, provider):
    open_shop(repo, provider, {PROMPT: text(), CASES: cases(40)})
    provider.answer = lambda call: (
        "" if ("short" in call.text) != ("wrong" in call.text) else shop.model(call)
    )
    repo.write({PROMPT: text(l2="Be short.", l5="wrong 2 .")})
    result = repo.run()
    assert (result.verdict, blamed(result)) == ("review", [[]])
    assert "too few answers to name a line: `c2`" in result.markdown


def test_undoing_the_only_edit_loses_its_fixes_and_that_takes_no_call(repo, provider):
    open_shop(repo, provider, {PROMPT: text(l6="wrong 10,11"), CASES: cases(40)})
    repo.write({PROMPT: text(l6="wrong 2")})
    result = repo.run("--no-cache")
    assert "(`wrong 2`) mends 1 of 1 but loses the 2 fixes." in result.markdown
    repo.write({CONFIG: config(blame=False)})
    assert repo.run("--no-cache").report["usage"]["calls"] == result.report["usage"]["calls"]


def test_one_count_of_what_broke(repo, provider):
    open_shop(repo, provider, {CASES: cases(40)})
    repo.write({PROMPT: "wrong " + ",".join(map(str, range(23)))})
    result = repo.run()
    assert (len(result.suite["regressions"]), result.suite["not_resampled"]) == (23, [])
    assert "Worse overall: 0 fixed, 23 broke" in result.markdown.partition("\n")[0]


def test_retrying_mended_cases_costs_one_call_each_and_says_that_it_is_partial(repo, provider):
    open_shop(repo, provider, {CASES: cases(40, c2={"critical": True}, c7={"category": "odd"})})
    assert "no earlier run" in repo.run("--failed").stderr
    repo.write({PROMPT: "wrong 2,3"})
    assert repo.run().verdict == "fail"
    repo.write({PROMPT: "wrong 3,9"})
    assert ids(repo.run("--failed").suite["regressions"]) == ["c3"]
    repo.write({PROMPT: "wrong 9"})
    result = repo.run("--failed")
    assert (result.code, ids(result.suite["cases"]), result.report["usage"]["calls"]) == (0, ["c3"], 1)
    assert all("partial run" in text for text in (result.stdout, result.markdown.partition("\n")[0]))
    assert "No case blocked" in repo.run("--failed").stderr
    assert ids(repo.run("--case", "c9", "--category", "odd").suite["cases"]) == ["c7", "c9"]
    assert repo.run("--case", "c99").verdict == "error"


def test_a_retry_takes_a_corrected_expectation_as_it_stands(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2,3"})
    repo.run()
    repo.write({PROMPT: "wrong 2", CASES: cases(c2={"expected_fields": {"total": -1}})})
    result = repo.run("--failed")
    assert (result.code, result.report["usage"]["calls"], result.suite["failing"]) == (0, 2, [])
    assert repo.run("--case", "c2").code == 0
    assert repo.run().verdict == "review"


def test_words_that_a_line_loses_are_quoted(repo, provider):
    open_shop(repo, provider, {PROMPT: "Read it. Give the total."})
    broken_by(provider, lambda sent: "Give" not in sent)
    repo.write({PROMPT: "Read it."})
    assert "Undoing the removal at line 1 of `prompts/shop.txt` (`Give the total.`)" in repo.run().markdown


@pytest.mark.parametrize(("third", "best"), [("wrong 1,2,3,4,5,6,7,8,9", "a.txt"), ("wrong 1", None)])
def test_compare_ranks_several_and_crowns_none_that_won_by_luck(repo, provider, third, best):
    provider.answer = shop.model
    old = "wrong " + ",".join(map(str, range(1, 11)))
    repo.write(
        {"old.txt": old, "a.txt": "Right.", "b.txt": f"{old} .", "c.txt": third, "cases.json": cases(30)}
    )
    files = ("old.txt", "b.txt", "c.txt", "a.txt")
    result = repo.reported("compare", *files, "--cases", "cases.json", "--model", "openai:m")
    assert ([each["name"] for each in result.report["ranking"]], result.report["best"]) == (
        ["a.txt", "c.txt", "b.txt"],
        best,
    )
    assert sum((call.system, call.last) == (old, "item 20") for call in provider.calls) == 1
    assert "1. `a.txt`: 100% pass." in result.markdown


def test_a_corrected_expectation_is_called_that_and_shown_in_its_new_form(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "wrong 2", CASES: cases(c2={"expected_fields": {"total": -1}})})
    result = repo.run()
    assert (result.verdict, "weakened" in result.markdown + result.stdout) == ("review", False)
    assert "expectations are corrected" in result.markdown.partition("\n")[0]
    assert "-1" in result.suite["corrected"][0]["new"][0]
