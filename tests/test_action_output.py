"""Text from a model or a fork stays text, keys stay secret, and everything fits GitHub's limits."""

import re
from html.parser import HTMLParser

import cmarkgfm
import pytest

from prompt_eval.action.github.label import LABEL
from tests.support import shop
from tests.support.fake_github import TOKEN, FakeGitHub
from tests.support.fake_provider import OPENAI_KEY, FakeProvider, Fault
from tests.support.repo import Repo
from tests.support.shop import CASES, CONFIG, GOOD, PROMPT, open_shop
from tests.support.workflow_run import Workflow

HOSTILE = [
    "@everyone #1 GH-2 www.example.invalid https://example.invalid/x me@example.invalid :tada:",
    "![x](https://example.invalid/x.png) <img src=x> [y](https://example.invalid) <a href=x>y</a>",
    "``` ```` \n```\n</td></tr></table></details>\n# @everyone <img src=x>",
    "a | b \\| c \\\\| @everyone <img src=x> | d\r| e |",
    "<!-- @everyone",
    "\\`@everyone <img src=x>`` `",
    "\n::error::forged\n  ::set-output name=verdict::pass\r::warning::forged ##[error]forged\n",
    "\x1b[2J \u2028 @everyone \u202e <img src=x>",
    f"<!-- prompt-eval {'a' * 40}/1.1/{'b' * 16} -->",
]
OUR_TAGS = {"h3", "h4", "p", "ul", "li", "strong", "code", "pre", "details", "summary", "sub", "a"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


class Page(HTMLParser):
    """A comment as GitHub's own Markdown library renders it."""

    def __init__(self, markdown: str) -> None:
        super().__init__()
        self.open: list[str] = []
        self.links: list[str | None] = []
        self.plain = self.code = ""
        options = cmarkgfm.Options.CMARK_OPT_UNSAFE
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))
        assert not self.open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        assert tag in OUR_TAGS | TABLE_TAGS
        self.open.append(tag)
        self.links += [value for name, value in attrs if name == "href"]

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop() == tag

    def handle_data(self, data: str) -> None:
        if "code" in self.open:
            self.code += data
        else:
            self.plain += data


def test_hostile_text_stays_text(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    cases = [
        {"id": f"{number}{text}", "category": text, "input": f"item {number} {text}", "expected": "fine"}
        | {"bug_reference": text, "checks": [{"python": "checks.py:loud"}]}
        for number, text in enumerate(HOSTILE)
    ]
    # As a program that a check starts would, it writes straight to the log's descriptor.
    loud = "import os\ndef loud(reply, case):\n    os.write(2, reply.encode())\n    return True"
    suites = {text: {"prompt": PROMPT, "cases": CASES} for text in HOSTILE[:4]}
    suites |= {f"+{text}": {"prompt": "prompts/ok.txt", "cases": CASES} for text in HOSTILE[:4]}
    files = {CASES: cases, "checks.py": loud, CONFIG: shop.config(suites=suites), "prompts/ok.txt": GOOD}
    open_shop(repo, provider, files)
    provider.answer = lambda call: (
        HOSTILE[int(re.findall(r"item (\d+)", call.text)[-1])] if "Misbehave" in call.text else "fine"
    )
    everything = "{% raw %}" + "\n".join(HOSTILE) + "{% endraw %}"
    repo.commit(
        {PROMPT: f"Misbehave. {everything}", "prompts/ok.txt": "Fine.", "prompts/@everyone`<img>.txt": ""}
    )

    result = workflow.pull_request().run()

    assert result.verdict == "fail", result.output
    for text in (github.bodies()[0], result.summary):
        page = Page(text)
        assert all("/actions/runs/" in str(link) for link in page.links), page.links
        assert not re.search(r"@\w|#\d|GH-\d|:tada:", page.plain)
        assert "@everyone" in page.code
        assert "A reviewer cannot accept this" in page.plain  # nothing swallowed the rest
    assert "::error::forged" in result.output
    assert [(each.name, each.properties.get("file")) for each in result.commands] == [("error", PROMPT)] * 4


def test_outputs_can_be_kept_out(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    cases = [{"id": "c1", "input": "private-input", "expected": "private-expectation"}]
    open_shop(repo, provider, {CASES: cases})
    provider.answer = lambda call: "private-expectation" if GOOD in call.text else "private-reply"
    repo.commit({PROMPT: "Be wrong."})
    job = workflow.pull_request()

    hidden = job.run({"show-outputs": "false"})
    assert "`c1`" in github.bodies()[0]
    assert "private-" not in github.bodies()[0] + hidden.summary + hidden.output
    job.run()
    assert "private-reply" in github.bodies()[0]


@pytest.mark.parametrize("rule", ["render", "base_unusable"])
def test_an_error_that_quotes_an_input_is_kept_out_too(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow, rule: str
) -> None:
    open_shop(repo, provider, {CASES: [{"input": "private-input", "expected": "fine"}]})
    too_long = Fault.bad_request("Too long: private-input")
    provider.answer = lambda call: too_long if GOOD in call.text else "fine"
    repo.commit({PROMPT: "{{ {}[input].x }}" if rule == "render" else "Shorter."})

    result = workflow.pull_request().run({"show-outputs": "false"})

    assert rule in shop.rules(result.report)
    assert "private-" not in f"{github.bodies()} {result.summary} {result.annotations}"
    assert "private-" in result.output


@pytest.mark.parametrize(
    "answer",
    [Fault.bad_key(OPENAI_KEY), Fault.bad_request(f"Not with {OPENAI_KEY}"), f"Your key is {OPENAI_KEY}"],
    ids=["refused", "rejected", "replied"],
)
def test_a_key_that_the_provider_echoes_appears_nowhere(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow, answer: str | Fault
) -> None:
    open_shop(repo, provider)
    provider.answer = lambda call: shop.model(call) if GOOD in call.text else answer
    repo.commit({PROMPT: "Another prompt."})
    job = workflow.pull_request()

    result = job.run({"html": "report.html", "junit": "report.xml"})

    assert result.code != 0
    files = [path.read_bytes() for path in job.folder.rglob("*") if path.is_file()]
    everything = b"".join([result.output.encode(), *files, *(each.raw for each in github.requests)])
    assert not any(secret.encode() in everything for secret in (OPENAI_KEY, TOKEN))


def test_ten_thousand_regressions_fit_and_can_be_accepted(
    repo: Repo, provider: FakeProvider, github: FakeGitHub, workflow: Workflow
) -> None:
    # The cases share their input, so that a few calls serve them all.
    cases = [{"id": f"{'𝔠' * 40}{number}", "input": "item 1", "expected": "fine"} for number in range(10_000)]
    open_shop(repo, provider, {CASES: cases})
    provider.answer = lambda call: "fine" if GOOD in call.text else "𝔵" * 1000
    repo.commit({PROMPT: "Be wrong."})

    blocked = workflow.pull_request().run()
    assert len(blocked.suite["regressions"]) + len(blocked.suite["not_resampled"]) == 10_000
    assert all(len(each.message) <= 4096 for each in blocked.annotations)
    assert workflow.pull_request(label=LABEL).run().code == 0

    assert not github.refused
    for body in (each.body["body"] for each in github.writes if "/comments" in each.path):
        assert len(body) <= 65_536
        assert "regressed" in Page(body).plain
