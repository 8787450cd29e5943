"""The HTML report, written by the CLI and read in Chromium."""

import json
import random
import re
from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from benchmarks.reports import made_up
from prompt_eval.core.results import Rank
from prompt_eval.reports.html import render_html
from tests.support import shop
from tests.support.browser import chromium, opened
from tests.support.fake_provider import FakeProvider
from tests.support.repo import PROJECT, Repo
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, cases, config, open_shop

MARKUP = '</script><!--cases--><u class="x">{{ 1 }} &amp; </pre></u>'
BEFORE, AFTER = "Thanks. Open the Orders page.", "Thanks. Open the page."
WORDS = " ".join(f"word{number}" for number in range(100_000))
# What the chat suite answers to each input, on the base and after the change.
REPLIES = {
    "plain": (BEFORE, AFTER),
    "long": (f"{WORDS} old {WORDS}", f"{WORDS} new {WORDS}"),
    "unlike": (f"start {WORDS[:50_000]} end", f"start {WORDS[:50_000].upper()} end"),
    "unseen": ("ab", "a\u200bb\u202e\x1b\ud83d"),
    MARKUP: ("fine", MARKUP),
}


def model(call):
    if call.model == "judge-1" and "<reply-A" in call.text:
        winner = "A" if BEFORE in call.text.split("<reply-B")[0] else "B" if BEFORE in call.text else "tie"
        return json.dumps({"reasoning": "It names the page.", "winner": winner})
    if call.model == "judge-1":
        is_bad = AFTER in call.last or call.last.count(MARKUP) > 1
        return json.dumps({"reasoning": "No next step." if is_bad else "Clear.", "score": 2 if is_bad else 5})
    if call.last in REPLIES:
        return REPLIES[call.last]["brief" in call.system]
    if call.last == "item 6" and "prose" in call.text and call.repeat == 0:
        return '{"total": 0}'
    return shop.model(call).replace("-1", str(-1 - call.repeat))


def write_page(repo, *arguments, **options):
    path = repo.scratch / "report.html"
    repo.run("--html", path, *arguments, **options)
    return path


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    """Three suites. In `shop`, c1, c2 and c3 regress, c4 is fixed, c5 fails on both sides and c6 flips."""
    with FakeProvider() as provider, closing(Repo(tmp_path_factory.mktemp("html"), provider.env)) as repo:
        settings = config(gate={"max_regressions": 3, "tolerance": {"default": "100%"}})
        settings["suites"] |= {
            "chat": {"prompt": "chat.txt", "cases": "chat.json", "judge": "openai:judge-1", "pairwise": True},
            "calm": {"prompt": "calm.txt", "cases": "calm.json"},
        }
        golden = [each | {"category": ("even", "odd")[number % 2]} for number, each in enumerate(cases(60))]
        chat = [{"id": name, "category": name, "input": name, "rubric": "Helps"} for name in REPLIES]
        files = {"chat.txt": "Help.", "chat.json": chat, "calm.txt": GOOD, "calm.json": cases(2)}
        open_shop(repo, provider, {CONFIG: settings, PROMPT: "wrong 4,5", CASES: golden} | files)
        provider.answer = model
        brief = "Be brief. {% raw %}" + MARKUP + "{% endraw %}"
        repo.write({PROMPT: "wrong 1,3,5 prose 2", "chat.txt": brief, "calm.txt": f"{GOOD} Please."})
        return write_page(repo)


@pytest.fixture
def page(browser, report):
    with opened(browser, report) as shown:
        yield shown


def listed(page):
    return page.locator("#list .name b").all_text_contents()


def suite_named(page, name):
    return page.locator(".suite", has=page.locator(f"> summary b:text-is('{name}')"))


def open_case(page, suite, name):
    page.select_option("[name=suite]", suite)
    page.locator("#list summary").nth(listed(page).index(name)).click()
    expect(page.locator(".case")).to_be_visible()
    return page.locator(".case")


def test_the_summary_needs_no_script(browser, report):
    with opened(browser, report, java_script_enabled=False) as page:
        expect(page.locator(".answer.fail h1")).to_contain_text("the format broke in shop")
        expect(page.locator("h1")).to_contain_text("overall: 1 fixed, 5 broke")
        expect(page.locator(".next")).to_have_text("Next: This cannot be accepted. Mend it and run again.")
        expect(page.locator(".suite > summary b")).to_have_text(["shop", "chat", "calm"])
        suite = suite_named(page, "shop")
        expect(suite.locator(".reasons")).to_contain_text("1 case regressed on format")
        expect(suite.locator(".group h3")).to_have_text(
            ["2 cases: total is wrong", re.compile("1 case: .*JSON")]
        )
        expect(suite.locator(".fixes .ids")).to_have_text("c4")
        expect(suite.locator(".blames")).to_contain_text("Undoing line 1 of prompts/shop.txt")
        expect(suite.locator(".diff .removed")).to_have_text("-wrong 4,5")
        expect(suite.locator(".diff .added")).to_have_text("+wrong 1,3,5 prose 2")
        expect(page.locator("#spend th[scope]")).to_have_text(["Base", "This PR", "Judge", "Total"])


def test_each_mark_of_the_plot_lies_where_its_figures_say(page):
    plot = suite_named(page, "shop").locator(".plot")
    ticks = [(float(each.text_content().replace("−", "-")), each) for each in plot.locator("text").all()]
    (start, left), (end, right) = [(value, each.bounding_box()) for value, each in (ticks[0], ticks[-1])]
    left, right = (box["x"] + box["width"] / 2 for box in (left, right))
    rows = plot.locator("tr:has(circle)")
    expect(rows.locator("button")).to_have_text(["Pass rate", "Format", "Correctness", "odd", "even"])
    for row in rows.all():
        figures = re.findall(r"[−+]?[\d.]+", row.locator(".change").text_content())
        dot, bar = (row.locator(mark).bounding_box() for mark in ("circle", "g line"))
        places = dot["x"] + dot["width"] / 2, bar["x"], bar["x"] + bar["width"]
        drawn = [start + (place - left) / (right - left) * (end - start) for place in places]
        assert drawn == pytest.approx([float(each.replace("−", "-")) for each in figures], abs=0.4)


def test_filters_and_search_narrow_the_list_together(page):
    expect(page.locator("#shown")).to_have_text("1–50 of 67")
    page.select_option("[name=suite]", "shop")
    assert listed(page)[:7] == ["c1", "c2", "c3", "c6", "c4", "c5", "c0"]
    page.get_by_role("radio", name="Broke").check()
    assert listed(page) == ["c1", "c2", "c3"]
    page.select_option("[name=dimension]", "format")
    assert listed(page) == ["c2"]
    page.select_option("[name=category]", "odd")
    expect(page.locator("#shown")).to_have_text("No case matches.")
    page.click("#clear")
    for words, found in {"ITEM 59": ["c59"], "sure! here": ["c2"], "next step orders": ["plain"]}.items():
        page.fill("[name=search]", words)
        assert listed(page) == found


def test_the_summary_leads_to_its_cases(page):
    suite = suite_named(page, "shop")
    suite.get_by_role("button", name="2 cases").click()
    assert listed(page) == ["c1", "c3"]
    suite.get_by_role("button", name="odd").click()
    expect(page.locator("#shown")).to_have_text("1–30 of 30")
    suite.get_by_role("button", name="c3").click()
    expect(page.locator(".case .input")).to_have_text("item 3")
    expect(page.locator(".case")).to_be_in_viewport()
    expect(page.locator("#shown")).to_have_text("1–50 of 67")  # no filter is left on


def test_the_address_holds_the_filters_and_the_open_case(page, report):
    def shows(address, names, open_inputs):
        expect(page).to_have_url(f"{report.as_uri()}#{address}")
        expect(page.locator("#list .name b")).to_have_text(names)
        expect(page.locator("[open] > .case .input")).to_have_text(open_inputs)

    page.get_by_role("radio", name="Broke").check()
    page.locator("[name=search]").press_sequentially("item")
    page.locator("#list summary").nth(1).click()
    shows("status=broke&search=item&case=shop%2Fc2", ["c1", "c2", "c3"], ["item 2"])
    page.reload()
    shows("status=broke&search=item&case=shop%2Fc2", ["c1", "c2", "c3"], ["item 2"])
    expect(page.locator(".case")).to_be_in_viewport()
    page.go_back()
    shows("status=broke&search=item", ["c1", "c2", "c3"], [])
    page.go_back()  # past the whole word
    expect(page.locator("[name=search]")).to_have_value("")
    expect(page.get_by_role("radio", name="Broke")).to_be_checked()

    # A link from another run may name a filter that this one lacks, and a case on a later page.
    page.goto(f"{report.as_uri()}#category=gone&status=fixed&case=shop/c59")
    expect(page.locator(".case .input")).to_have_text("item 59")
    expect(page.locator(".case")).to_be_in_viewport()
    expect(page.locator("#shown")).to_have_text("51–67 of 67")
    page.goto(f"{report.as_uri()}#case=gone")
    expect(page.locator("#shown")).to_contain_text("no such case")


def test_every_sample_can_be_set_against_the_other_side(page):
    case = open_case(page, "shop", "c1")
    expect(case.locator(".output")).to_have_text(['{"total": 1}', '{"total": -1}'])
    expect(case.locator("ins")).to_have_text("-")
    expect(case.locator(".checks .fail p")).to_have_text("total: expected 1, got -1")
    buttons, outputs = case.get_by_role("button", name="This PR sample"), set()
    expect(page.locator("#list [open] > summary > :last-child")).to_have_text(f"0 of {buttons.count()}")
    for button in buttons.all():
        button.click()
        expect(button).to_be_focused()
        outputs.add(case.locator(".output").last.text_content())
    assert len(outputs) == buttons.count() >= 5


def test_a_judged_case_shows_the_reasons_and_the_choice(page):
    case = open_case(page, "chat", "plain")
    expect(case.locator("del")).to_have_text("Orders")
    for mark in page.locator("del, .diff .added, .diff .removed").all():
        colour = mark.evaluate("(node) => getComputedStyle(node).backgroundColor")
        red, green, blue = map(int, re.findall(r"\d+", colour))
        assert blue >= max(red, green)  # neither the red of a failure nor the green of a pass
    expect(case.locator(".checks p")).to_have_text(
        [re.compile("5/5.*Clear"), re.compile("2/5.*No next step")]
    )
    expect(case.locator(".preference h3")).to_have_text("The judge's choice: Base")
    expect(case.locator(".preference p")).to_contain_text(["It names the page."] * 2)
    expect(page.locator(".contests")).to_contain_text("0 wins, 4 ties, 1 lost")


def test_markup_stays_text(page):
    suite_named(page, "chat").locator("> summary").click()
    suite_named(page, "chat").locator(".ids").get_by_role("button", name=MARKUP).click()
    expect(page.locator(".case pre")).to_have_text([MARKUP, "fine", MARKUP])
    expect(suite_named(page, "chat").locator(".diff .added")).to_contain_text(MARKUP)
    assert page.locator("u").count() == 0


def test_the_policy_lets_nothing_else_load_or_run(page):
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert re.match(r"default-src 'none'; style-src 'sha256-[^']+'; script-src 'sha256-[^']+';", policy)


def test_characters_that_cannot_be_seen_are_named(page):
    output = open_case(page, "chat", "unseen").locator(".output").last
    expect(output).to_contain_text("a‹U+200B›b‹U+202E›‹U+001B›")


def test_a_long_output_is_folded_around_its_difference(page):
    case = open_case(page, "chat", "long")
    expect(case.locator("del, ins")).to_have_text(["old", "new"])
    assert len(case.text_content()) < 10_000


def test_outputs_too_unlike_to_align_are_still_whole(page):
    case = open_case(page, "chat", "unlike")
    for _ in range(2):
        case.get_by_role("button", name="Show more").first.click()
    assert tuple(case.locator(".output").all_text_contents()) == REPLIES["unlike"]
    assert case.locator("ins").text_content() == WORDS[:50_000].upper().strip()


def test_the_differences_of_any_two_texts_spell_them_both(page):
    draw, pieces = random.Random(1), ["a", "b", "1,5", " ", " ", "\n", "字", "😀", '"']
    sizes = [0, 1, 2, 5, 30] * 100 + [3_000] * 3
    pairs = [["".join(draw.choices(pieces, k=draw.randint(size // 2, size))) for _ in "ab"] for size in sizes]
    script = (PROJECT / "runner/prompt_eval/reports/templates/html/differences.js").read_text("utf-8")
    found = page.evaluate(
        f"(pairs) => {{ {script}; return pairs.map((pair) => differences(...pair)) }}", pairs
    )
    for pair, runs in zip(pairs, found, strict=True):
        assert [
            "".join(run.get("same", run.get(own)) for run in runs) for own in ("removed", "added")
        ] == pair


def test_the_keyboard_reaches_everything(page):
    page.keyboard.press("/")
    page.keyboard.type("item")
    for key in ("Enter", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".case .input")).to_have_text("item 2")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Base sample 2,")).to_have_attribute("aria-pressed", "true")
    page.locator("#list summary").last.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#shown")).to_have_text("51–62 of 62")
    expect(page.locator("#list summary").first).to_be_focused()


LOWEST_CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll("body *")].filter((node) => node.firstChild?.nodeValue?.trim());
  const ratios = texts.map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return [Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))), light(behind(document.body))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(browser, report, scheme):
    with opened(browser, report, color_scheme=scheme, viewport={"width": 360, "height": 700}) as page:
        suite_named(page, "chat").locator("> summary").click()
        case = open_case(page, "chat", "plain")
        case.locator(".input").evaluate("(box) => box.append('long '.repeat(700))")
        page.click("#to-cases")
        for part in (*case.locator(".output").all(), page.locator(".titles").get_by_text("This PR passes")):
            expect(part).to_be_in_viewport(ratio=1)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
        contrast, brightness = page.evaluate(LOWEST_CONTRAST)
        assert contrast >= 4.5  # WCAG AA
        assert (brightness < 0.5) == (scheme == "dark")


def test_ten_thousand_cases_are_searched_with_one_page_in_the_document(browser, tmp_path):
    path = tmp_path / "large.html"
    path.write_bytes(render_html(made_up(10_000)))
    with opened(browser, path) as page:
        assert page.locator("*").count() < 2_000
        page.click("#next")
        expect(page.locator("#shown")).to_have_text("51–100 of 10,000")
        page.fill("[name=search]", "inv-9999")
        assert listed(page) == ["inv-9999"]
        page.click(".more summary")
        page.get_by_role("button", name="region-24").click()
        expect(page.locator("#shown")).to_have_text("1–50 of 400")


def test_a_new_suite_shows_its_rates_and_one_side(browser, repo, provider):
    provider.answer = shop.model
    repo.commit()
    repo.write({CONFIG: config(), PROMPT: "wrong 1", CASES: cases()})
    with opened(browser, write_page(repo)) as page:
        expect(page.locator("h1")).to_have_text("First results for shop")
        expect(page.locator(".plot text")).to_have_text(["0%", "25%", "50%", "75%", "100%"])
        expect(page.locator(".total circle")).to_have_attribute("cx", "83.3%")
        page.locator("#list summary").first.click()
        expect(page.locator(".case .output")).to_have_text(['{"total": -1}'])


def test_a_correction_is_shown_in_its_new_form_and_a_rise_has_no_cross(browser, repo, provider):
    open_shop(repo, provider, {PROMPT: "wrong 0,1,4"})
    repo.write({PROMPT: "wrong 2,3", CASES: cases(c2={"expected_fields": {"total": -1}})})
    with opened(browser, write_page(repo)) as page:
        expect(page.locator(".answer.review h1")).to_contain_text("3 fixed, 1 broke")
        expect(page.locator(".next")).to_contain_text("have a maintainer accept it")
        expect(page.locator("#statuses label")).to_have_text(
            ["All6", "Broke1", "Corrected1", "Fixed3", "Passing1"]
        )
        expect(page.locator(".plot .change").last).to_have_text(re.compile(r"^\+"))
        expect(page.locator(".corrections td")).to_have_text(["has total = 2", "has total = -1"])
        page.locator(".corrections button").click()
        expect(page.locator(".checks").last.locator(".pass code")).to_have_text(["total", "-1"])
        assert page.locator(".side").last.locator(".fail").count() == 0


def test_several_candidates_are_ranked(browser, tmp_path):
    report = made_up(100)
    suites = [replace(report.suites[0], name=name) for name in ("b.txt", "a.txt")]
    ranking = [Rank("a.txt", 0.9, True), Rank("b.txt", 0.5, False)]
    path = tmp_path / "ranked.html"
    path.write_bytes(render_html(replace(report, suites=suites, ranking=ranking, best="a.txt")))
    with opened(browser, path) as page:
        expect(page.locator(".verdict")).to_have_text("a.txt is the best, but would be blocked")
        expect(page.locator(".ranking li")).to_contain_text(["a.txt: 90% pass", "b.txt: 50% pass"])
        expect(page.locator(".suite > summary b")).to_have_text(["a.txt", "b.txt"])


def test_a_change_of_model_names_the_cause(browser, repo, provider):
    open_shop(repo, provider)
    provider.answer = lambda call: (
        "{}" if (call.model, call.last) == ("shop-2", "item 2") else shop.model(call)
    )
    repo.write({CONFIG: config(model="openai:shop-2")})
    with opened(browser, write_page(repo)) as page:
        page.get_by_role("button", name="c2 cause: model").click()
        expect(page.locator(".case")).to_contain_text("cause: model")


@pytest.mark.parametrize(
    ("prompt", "env", "verdict", "said"),
    [
        (GOOD, {}, "skip", "No prompt to evaluate"),
        ("Other.", {"OPENAI_API_KEY": None}, "error", "OPENAI_API_KEY is not set"),
        ("{% if %}", {}, "fail", "The prompt does not render."),
    ],
)
def test_a_report_without_cases_says_why(browser, repo, provider, prompt, env, verdict, said):
    open_shop(repo, provider)
    repo.write({PROMPT: prompt})
    with opened(browser, write_page(repo, env=env)) as page:
        expect(page.locator(".verdict .badge")).to_have_text(verdict)
        expect(page.locator("body")).to_contain_text(said)
        assert page.locator("#cases").count() == 0
