"""The report as a pull request's comment: read in ten seconds, with the details folded below."""

import re
from functools import cache

import jinja2

from prompt_eval.core.results import Report
from prompt_eval.core.text import percent, quote
from prompt_eval.reports import escaping, measures, wording
from prompt_eval.reports.privacy import without_error_texts

# A comment holds 65,536 characters. The rest is left for what the Action adds.
COMMENT_CHARACTERS = 50_000
# How many rows a list shows, and how many suites do, tried in turn until the text fits.
SIZES = ((25, 50), (10, 20), (3, 10), (1, 3), (0, 0))
FENCE_OR_GAP = re.compile(r"^(`{3,})\w*\n.*?\n\1$|\n{3,}", re.DOTALL | re.MULTILINE)


def render_markdown(
    report: Report,
    *,
    show_outputs: bool = True,
    advice: str = "",
    footer: str = "",
    limit: int = COMMENT_CHARACTERS,
) -> str:
    """`advice` is a sentence on what to do next, and `footer` is trusted Markdown."""
    report = report if show_outputs else without_error_texts(report)
    # The suites that block come first, so that they are the last to be left out.
    suites = sorted(report.measured, key=lambda suite: suite.verdict == "pass")
    for rows, shown_suites in SIZES:
        text = _template().render(
            report=report,
            suites=suites,
            rows=rows,
            shown_suites=shown_suites,
            show_outputs=show_outputs,
            advice=advice or wording.next_step(report),
            footer=footer,
        )
        if len(text) <= limit:
            break
    return _without_spare_lines(text)


def _without_spare_lines(text: str) -> str:
    """The template leaves a blank line for every part that it skips. Fenced text keeps its own."""
    return FENCE_OR_GAP.sub(lambda found: found[0] if found[1] else "\n\n", text.strip()) + "\n"


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("prompt_eval.reports")
    environment = jinja2.Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        name: getattr(escaping, name) for name in ("prose", "block_quote", "cell", "code_cell", "fenced")
    }
    environment.filters |= {"percent": percent, "quote": quote}
    environment.globals |= {"say": wording, "measures": measures}
    return environment.get_template("comment.md.j2")
