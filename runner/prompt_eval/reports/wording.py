"""The sentences and figures that all reports share. Backticks in them mark code."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prompt_eval.phrases import count, percent, quote, some
from prompt_eval.results import Finding, Rate, Reason, Report, SideResult, SuiteResult, Usage

ICONS = {"pass": "✅", "skip": "✅", "review": "❌", "fail": "❌", "error": "⚠️"}
NOT_KNOWN = "–"
OTHER_HEADLINES = {
    "render": "the prompt does not render",
    "min_pass_rate": "the pass rate is too low",
    "tests_weakened": "the tests are weakened",
    "gate_loosened": "the gate is loosened",
    "suite_removed": "a prompt loses its suite",
    "min_kappa": "the judge cannot be relied on",
    "judge_changed": "the judge changes",
    "endpoint_changed": "the endpoint changes",
    "inputs_changed": "the workflow's inputs change",
    "base_unusable": "the base cannot be measured",
    "no_case_passes": "no case passes",
    "require_coverage": "a changed prompt has no suite",
}


class Row(NamedTuple):
    name: str
    baseline: str
    candidate: str
    change: str
    is_broken: bool = False


def icon(report: Report) -> str:
    return "🔶" if report.verdict in ("review", "fail") and not report.exit_code else ICONS[report.verdict]


def headline(report: Report) -> str:
    """What happened, in a few words."""
    if report.verdict == "error":
        return "not evaluated"
    if report.verdict == "skip":
        return (
            "nothing to decide here" if report.usage.calls or report.usage.cached else "no prompt to evaluate"
        )
    reasons = report.all_reasons
    if report.verdict == "pass":
        if accepted := next((reason.accepted_by for reason in reasons if reason.accepted_by), None):
            return f"accepted by {quote(accepted)}"
        regressed = sum(len(suite.regressions) for suite in report.suites)
        where = some((suite.name for suite in report.suites), 3)
        if not any(suite.baseline for suite in report.suites):
            return f"first results for {where}"
        if not regressed:
            return f"no regression in {where}"
        return f"{count(regressed, 'case')} regressed in {where}, within the limit"
    hit = [suite for suite in report.suites if suite.verdict != "pass"]
    if regressed := sum(len(suite.regressions) for suite in hit):
        at_least = "at least " if any(suite.not_resampled for suite in hit) else ""
        where = some((suite.name for suite in hit if suite.regressions), 3)
        text = f"{at_least}{count(regressed, 'case')} regressed in {where}"
    else:
        rule = next(each.rule for each in reasons if each.verdict == report.verdict and not each.accepted_by)
        text = OTHER_HEADLINES.get(rule, f"`{rule.removeprefix('tolerance.')}` got worse")
        text += f" in {some((suite.name for suite in hit), 3)}" if hit else ""
    return text if report.exit_code else f"{text} (report only)"


def reason_line(reason: Reason) -> str:
    state = f"Accepted by `{reason.accepted_by}`" if reason.accepted_by else reason.verdict.capitalize()
    return f"{state} (`{reason.rule}`): {reason.text}"


def last_line(report: Report) -> str:
    return f"{report.verdict.upper()}: {headline(report)}"


def subtitle(suite: SuiteResult) -> list[str]:
    """What was compared."""
    old, new = suite.baseline, suite.candidate
    if new is None:
        return []

    def shift(describe: Callable[[SideResult], str]) -> str:
        after = quote(describe(new), 200)
        return f"{quote(describe(old), 200)} → {after}" if old and describe(old) != describe(new) else after

    parts = [shift(lambda side: side.prompt), shift(lambda side: side.model)]
    if old and old.params != new.params:
        changed = sorted(
            name for name in old.params | new.params if old.params.get(name) != new.params.get(name)
        )
        parts.append(
            shift(lambda side: ", ".join(f"{name}: {side.params.get(name, 'unset')}" for name in changed))
        )
    parts += [f"judged by {quote(suite.judge)}"] if suite.judge else []
    return [*parts, count(suite.total.cases, "case")] if suite.total else parts


def spending(usage: Usage) -> list[str]:
    parts = [count(usage.calls, "call") + (f" and {usage.cached:,} from the cache" if usage.cached else "")]
    return [*parts, "cost unknown" if usage.cost is None else dollars(usage.cost)] if usage.calls else parts


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return (
        f"${amount:,.2f}"
        if amount >= 0.1 or not amount
        else f"${amount:.4f}"
        if amount >= 0.0001
        else "<$0.0001"
    )


def points(change: float) -> str:
    return f"{change * 100:+.1f}".replace("-", "−") if round(change, 3) else "0"


def rate_row(rate: Rate, name: str, is_broken: bool = False) -> Row:
    old, new = (NOT_KNOWN if each is None else percent(each) for each in (rate.baseline, rate.candidate))
    if rate.change is not None and rate.change_interval:
        low, high = rate.change_interval
        return Row(name, old, new, f"{points(rate.change)} ({points(low)} to {points(high)})", is_broken)
    if rate.candidate_interval:
        new += " ({} to {})".format(*map(percent, rate.candidate_interval))
    return Row(name, old, new, NOT_KNOWN, is_broken)


def _share(old: float, new: float) -> str:
    return points(new - old)


def _relative(old: float, new: float) -> str:
    return (
        f"{new / old - 1:+.0%}".replace("-", "−")
        if old and abs(new / old - 1) >= 0.005
        else "0%"
        if old or not new
        else NOT_KNOWN
    )


# The field, its name, how a value is shown, and how a change is.
MEANS: Sequence[tuple[str, str, Callable[[float], str], Callable[[float, float], str]]] = (
    ("field_accuracy", "Field accuracy", percent, _share),
    ("object_match", "All fields right", percent, _share),
    (
        "mean_score",
        "Judge's mean score",
        "{:.2f}".format,
        lambda old, new: f"{new - old:+.2f}".replace("-", "−"),
    ),
    ("overall_score", "Weighted score", percent, _share),
    ("output_tokens", "Output tokens", "{:,.0f}".format, _relative),
    ("latency", "Latency", "{:.2f} s".format, _relative),
    ("cost", "Cost of 1,000 cases", lambda cost: dollars(cost * 1000), _relative),
)


def table_rows(suite: SuiteResult) -> Iterator[Row]:
    if suite.total is None:
        return
    fell = {each.name for each in suite.declines if each.confirmed}
    fell |= {name for each in suite.regressions for name in each.dimensions}
    yield rate_row(suite.total, "Pass rate")
    for rate in suite.dimensions:
        yield rate_row(rate, rate.name.capitalize(), rate.name in fell)
    for field, name, show, compare in MEANS:
        old, new = (getattr(side, field, None) for side in (suite.baseline, suite.candidate))
        if new is not None and (field != "cost" or old or new):
            change = NOT_KNOWN if old is None else compare(old, new)
            yield Row(
                name,
                NOT_KNOWN if old is None else show(old),
                show(new),
                change,
                field.removeprefix("mean_") in fell,
            )


def category_rows(suite: SuiteResult) -> list[Row]:
    """The ones that fell most come first."""
    ordered = sorted(suite.categories, key=lambda rate: rate.change or 0)
    return [rate_row(rate, f"{quote(rate.name)} ({rate.cases:,})") for rate in ordered]


def groups(suite: SuiteResult) -> list[str]:
    """The regressions by what broke, where that says more than the list does."""
    counts = Counter(each.summary for each in (*suite.regressions, *suite.not_resampled))
    if len(counts) == counts.total():
        return []
    return [f"{count(number, 'case')}: {summary}" for summary, number in counts.most_common(5)]


def flips(suite: SuiteResult) -> list[str]:
    lines = []
    if suite.not_resampled:
        lines.append(
            f"{count(len(suite.not_resampled), 'more case')} flipped, not re-sampled: the verdict was sure."
        )
    if suite.flaky:
        other = "other case" if suite.regressions else "case"
        them = "it" if len(suite.flaky) == 1 else "them"
        lines.append(f"{count(len(suite.flaky), other)} flipped, and re-sampling did not confirm {them}.")
    return lines


def contest_line(suite: SuiteResult) -> str:
    if not suite.pairwise:
        return ""
    overall = suite.pairwise[0]
    tally = f"{count(overall.wins, 'win')}, {count(overall.ties, 'tie')}, {overall.losses:,} lost"
    share = percent(overall.better_or_equal)
    return f"Side by side, the judge finds the new answer better or equal in {share}: {tally}."


def marks(finding: Finding, suite: SuiteResult) -> list[str]:
    """What to say beside a case's id."""
    found = [
        f"critical, {quote(finding.bug_reference)}" if finding.bug_reference else "critical"
    ] * finding.critical
    found += ["test edited"] * ("edited" in finding.counts_against)
    old, new = suite.baseline, suite.candidate
    if finding.cause and old and new and (old.model, old.params) != (new.model, new.params):
        found.append(f"cause: {finding.cause}")
    return found
