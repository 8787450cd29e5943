"""The rows of a suite's table: its rates and its means, on both sides."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from prompt_eval.core.results import Rate, SuiteResult
from prompt_eval.core.text import percent, quote
from prompt_eval.reports.wording import NOT_KNOWN, broken, dollars

# Smaller changes in what a reply takes are everyday variation. The comment folds them away.
NOTABLE_CHANGE = 0.25
NOTABLE_SECONDS = 1.0


class Row(NamedTuple):
    name: str
    baseline: str
    candidate: str
    change: str
    is_broken: bool = False


def points(change: float) -> str:
    # One case in ten thousand is still a change.
    digits = 1 if round(change, 3) else 2
    return f"{change * 100:+.{digits}f}".replace("-", "−") if round(change, digits + 2) else "0"


def rate_row(rate: Rate, name: str, is_broken: bool = False) -> Row:
    old, new = (NOT_KNOWN if each is None else percent(each) for each in (rate.baseline, rate.candidate))
    if rate.change is not None:
        is_broken &= rate.change < 0  # a mark beside a rise would read as if rising were bad
        interval = " ({} to {})".format(*map(points, rate.change_interval)) if rate.change_interval else ""
        return Row(name, old, new, points(rate.change) + interval, is_broken)
    if rate.candidate_interval:
        new += " ({} to {})".format(*map(percent, rate.candidate_interval))
    return Row(name, old, new, NOT_KNOWN, is_broken)


def _share(old: float, new: float) -> str:
    return points(new - old)


def _difference(old: float, new: float) -> str:
    return f"{new - old:+.2f}".replace("-", "−") if round(new - old, 2) else "0"


def _relative(old: float, new: float) -> str:
    if not old:
        return NOT_KNOWN if new else "0%"
    return f"{new / old - 1:+.0%}".replace("-", "−") if abs(new / old - 1) >= 0.005 else "0%"


def _tokens(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 20 else f"{mean:.1f}".removesuffix(".0")


def _moved(old: float, new: float) -> bool:
    return abs(new - old) > NOTABLE_CHANGE * old


def _moved_by_seconds(old: float, new: float) -> bool:
    return _moved(old, new) and abs(new - old) >= NOTABLE_SECONDS


class Mean(NamedTuple):
    field: str
    name: str
    show: Callable[[float], str]
    compare: Callable[[float, float], str]
    is_notable: Callable[[float, float], bool] | None = None  # None: a score, which is always of interest


MEANS = (
    Mean("field_accuracy", "Field accuracy", percent, _share),
    Mean("object_match", "All fields right", percent, _share),
    Mean("mean_score", "Judge's mean score", "{:.2f}".format, _difference),
    Mean("overall_score", "Weighted score", percent, _share),
    Mean("output_tokens", "Output tokens", _tokens, _relative, _moved),
    Mean("latency", "Latency", "{:.2f} s".format, _relative, _moved_by_seconds),
    Mean("cost", "Cost of 1,000 cases", lambda cost: dollars(cost * 1000), _relative, _moved),
)


def table_rows(suite: SuiteResult) -> list[Row]:
    if suite.total is None:
        return []
    fallen = _fallen(suite)
    dimensions = [rate_row(rate, rate.name.capitalize(), rate.name in fallen) for rate in suite.dimensions]
    return [rate_row(suite.total, "Pass rate"), *dimensions, *(row for row, _ in _mean_rows(suite))]


def key_rows(suite: SuiteResult) -> list[Row]:
    """The rows for a first look: one interval, no figure twice, and no everyday variation."""
    if suite.total is None:
        return []
    fallen = _fallen(suite)
    rows = [
        rate_row(
            replace(rate, change_interval=None, candidate_interval=None),
            rate.name.capitalize(),
            rate.name in fallen,
        )
        for rate in suite.dimensions
    ]
    figures = {(row.baseline, row.candidate) for row in rows}
    for row, is_notable in _mean_rows(suite):
        if row.is_broken or (is_notable and (row.baseline, row.candidate) not in figures):
            rows.append(row)
            figures.add((row.baseline, row.candidate))
    if len(suite.dimensions) == 1:  # its rate is the pass rate
        return [rate_row(suite.total, "Pass rate", rows[0].is_broken), *rows[1:]]
    return [rate_row(suite.total, "Pass rate"), *rows]


def _fallen(suite: SuiteResult) -> set[str]:
    confirmed = {each.name for each in suite.declines if each.confirmed}
    return confirmed | {name for each in broken(suite) for name in each.dimensions}


def _mean_rows(suite: SuiteResult) -> Iterator[tuple[Row, bool]]:
    """Each with whether it is notable."""
    fallen = _fallen(suite)
    for field, name, show, compare, is_notable in MEANS:
        old, new = (getattr(side, field, None) for side in (suite.baseline, suite.candidate))
        if new is None or (field == "cost" and not old and not new):
            continue
        before, change = (NOT_KNOWN, NOT_KNOWN) if old is None else (show(old), compare(old, new))
        row = Row(name, before, show(new), change, field.removeprefix("mean_") in fallen)
        yield row, is_notable is None or (old is not None and is_notable(old, new))


def category_rows(suite: SuiteResult) -> list[Row]:
    """The ones that fell most come first."""
    ordered = sorted(suite.categories, key=lambda rate: rate.change or 0)
    return [rate_row(rate, f"{quote(rate.name)} ({rate.cases:,})") for rate in ordered]
