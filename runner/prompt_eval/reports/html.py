"""The report as one page that needs no network. The summary is plain HTML, and a script lists the cases."""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files

import jinja2
from markupsafe import Markup

from prompt_eval.core.results import Finding, Report, SuiteResult
from prompt_eval.core.text import count, percent, well_formed
from prompt_eval.reports import html_plot, measures, wording
from prompt_eval.reports.escaping import CODE, printable
from prompt_eval.reports.html_cases import cases_as_json

STYLES = ("page.css", "cases.css")
SCRIPTS = ("elements.js", "differences.js", "case.js", "list.js", "address.js")
DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def render_html(report: Report) -> bytes:
    style, script = _joined(STYLES), _joined(SCRIPTS)
    # Nothing loads and nothing runs but these two texts, so even markup that slipped through would be inert.
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    places = {each.name: place for place, each in enumerate(report.ranking)}
    suites = sorted(report.measured, key=lambda suite: places.get(suite.name, suite.verdict == "pass"))
    page = _template("page.html.j2", report=report).render(
        suites=suites, policy=policy, style=style, script=script
    )
    # The cases are most of the page. They are already bytes, and need none of the template's escaping.
    before, after = well_formed(printable(page)).encode().split(b"<!--cases-->")
    return b"".join([before, cases_as_json(suites, report.sides), after])


def render_plain_page(name: str, **values: object) -> bytes:
    """A page without a script, from the template and the styles of that name."""
    style = _joined((STYLES[0], f"{name}.css"))
    policy = f"default-src 'none'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    page = _template(f"{name}.html.j2").render(policy=policy, style=style, **values)
    return well_formed(printable(page)).encode()


def _joined(names: tuple[str, ...]) -> Markup:
    folder = files("prompt_eval.reports") / "templates" / "html"
    return Markup("\n".join((folder / name).read_text("utf-8") for name in names))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _prose(text: str) -> Markup:
    """Backticks mark code, and nothing else has any meaning."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece[1:-1]) if index % 2 else piece
        for index, piece in enumerate(CODE.split(text))
    )


def _by_what_broke(suite: SuiteResult) -> list[tuple[str, list[Finding]]]:
    groups = defaultdict(list)
    for finding in wording.broken(suite):
        groups[finding.summary].append(finding)
    return sorted(
        groups.items(),
        key=lambda group: (not group[1][0].confirmed, not group[1][0].critical, -len(group[1])),
    )


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its kind. A file's two names are the only such pair that a hunk follows."""
    lines = diff.removesuffix("\n").split("\n")
    kinds = [DIFF_LINES.get(line[:1], "same") for line in lines]
    for index in range(2, len(lines)):
        if kinds[index] == "hunk" and (lines[index - 2][:4], lines[index - 1][:4]) == ("--- ", "+++ "):
            kinds[index - 2 : index] = "file", "file"
    return list(zip(kinds, lines, strict=True))


def _template(name: str, **shared: object) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prompt_eval.reports", "templates/html"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "prose": _prose,
        "number": "{:,}".format,
        "count": count,
        "percent": percent,
        "by_what_broke": _by_what_broke,
        "diff_lines": _diff_lines,
    }
    environment.globals |= {
        "say": wording,
        "measures": measures,
        "plot_of": html_plot.plot_of,
        **shared,
    }
    return environment.get_template(name)
