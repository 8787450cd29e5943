"""The sentences and figures that all reports share. Backticks in them mark code."""

from collections import Counter
from collections.abc import Callable, Sequence

from prompt_eval.core.results import (
    PR_SIDES,
    Blame,
    Finding,
    Line,
    Reason,
    Report,
    SideResult,
    SuiteResult,
    Tally,
    Usage,
)
from prompt_eval.core.text import count, percent, quote, some

ICONS = {"pass": "✅", "skip": "✅", "review": "🟠", "fail": "❌", "error": "⚠️"}
NEXT_STEPS = {
    "review": "Mend it and run again or, if it is intended, have a maintainer accept it.",
    "fail": "This cannot be accepted. Mend it and run again.",
    "error": "Fix the cause, and run again.",
}
PARTIAL = "This is a partial run, and no verdict on the change. Before you push, run it whole."
NOT_KNOWN = "–"
IF_CORRECTED = "If the new expectations are right, have a maintainer accept the change."
FAILURES = {"tolerance.format": "the format broke", "critical": "a critical case broke"}
OTHER_HEADLINES = {
    "render": "the prompt does not render",
    "fragile": "fragile cases fail",
    "min_pass_rate": "the pass rate is too low",
    "tests_weakened": "the tests are weakened",
    "gate_loosened": "the gate is loosened",
    "suite_removed": "a prompt loses its suite",
    "input_unused": "the prompt stops reading an input",
    "same_code": "both sides may have run the same code",
    "model_in_code": "the code names another model",
    "min_kappa": "the judge cannot be relied on",
    "judge_changed": "the judge changes",
    "endpoint_changed": "the endpoint changes",
    "inputs_changed": "the workflow's inputs change",
    "base_unusable": "the base cannot be measured",
    "no_case_passes": "no case passes",
    "still_failing": "an edited case fails",
    "require_coverage": "a changed prompt has no suite",
}


def icon(report: Report) -> str:
    # A ranking's verdict is the worst candidate's, and its heading names the best.
    if report.ranking and not report.error:
        return "📊"
    return "🔶" if report.verdict in ("review", "fail") and not report.exit_code else ICONS[report.verdict]


def headline(report: Report) -> str:
    """The verdict in a few words, and then the overall answer with both counts."""
    text = _verdict(report)
    if compared := [
        each for each in report.suites if each.baseline and not each.has_equal_sides and each.total
    ]:
        # A retry that has mended its cases would read "0 fixed".
        is_told = report.is_partial and not any(each.fixed or broken(each) for each in compared)
        text += "" if report.verdict == "error" or report.ranking or is_told else f". {outlook(compared)}"
    return f"partial run, {text}" if report.is_partial else text


def _verdict(report: Report) -> str:
    if report.verdict == "error":
        failed = [each for each in report.suites if each.verdict == "error"]
        return f"not evaluated{_where(failed) if report.measured else ''}"
    if report.verdict == "skip":
        return (
            "nothing to decide here" if report.usage.calls or report.usage.cached else "no prompt to evaluate"
        )
    if report.ranking:
        if not report.best:
            return "no candidate is clearly the best"
        is_blocked = any(each.name == report.best and each.verdict != "pass" for each in report.suites)
        return f"{quote(report.best)} is the best" + ", but would be blocked" * is_blocked
    reasons = report.all_reasons
    if report.verdict == "pass":
        if accepted := next((reason for reason in reasons if reason.accepted_by), None):
            hit = [suite for suite in report.suites if suite.reasons]
            what = _what_happened(hit, accepted) or "regressions"
            return f"{what}{_where(hit)}, accepted by {quote(accepted.accepted_by)}"
        where, missing = _where(report.suites), sum(len(suite.unmeasured) for suite in report.suites)
        rest = f"; {count(missing, 'case')} not measured" if missing else ""
        if report.is_partial:
            if failing := sum(len(each.failing) + len(each.fragile) for each in report.suites):
                rest += f"; {count(failing, 'case')} still failing"
        elif not any(suite.baseline for suite in report.suites):
            return f"first results for{where.removeprefix(' in')}{rest}"
        if any(suite.regressions for suite in report.suites):
            return f"within the limit{where}{rest}"
        if all(suite.has_equal_sides for suite in report.suites):
            return f"results for{where.removeprefix(' in')}, whose requests are the same on both sides{rest}"
        return f"no regression{where}{rest}"
    deciding = next(each for each in reasons if each.verdict == report.verdict and not each.accepted_by)
    hit = [suite for suite in report.suites if suite.verdict != "pass"]
    what, state = (
        _what_happened(hit, deciding),
        "needs review" if report.verdict == "review" else "must be fixed",
    )
    text = f"{state}, as {what}{_where(hit)}" if what else f"{state}{_where(hit)}"
    return text if report.exit_code else f"{text} (report only)"


def _where(suites: Sequence[SuiteResult]) -> str:
    return f" in {some((suite.name for suite in suites), 3)}" if suites else ""


def _what_happened(hit: Sequence[SuiteResult], reason: Reason) -> str:
    """Nothing, where the count of broken cases says it all."""
    if reason.rule in FAILURES:
        return FAILURES[reason.rule]
    if any(map(broken, hit)):
        return ""
    if reason.is_correction:
        return "expectations are corrected"
    return OTHER_HEADLINES.get(reason.rule, f"`{reason.rule.removeprefix('tolerance.')}` got worse")


def outlook(suites: Sequence[SuiteResult]) -> str:
    fixed, broke = sum(len(each.fixed) for each in suites), sum(len(broken(each)) for each in suites)
    counts = f"{fixed:,} fixed, {broke:,} broke"
    moved = {each.overall for each in suites} - {"level"}
    if None in moved:
        return counts
    word = "mixed" if len(moved) > 1 else str(next(iter(moved), "about the same"))
    return f"{word.capitalize()} overall: {counts}"


def broken(suite: SuiteResult) -> list[Finding]:
    """Without the cases that fail only an expectation which the change corrects."""
    corrected = {each.id for each in suite.corrected}
    lost = (*suite.regressions, *suite.not_resampled)
    return [each for each in lost if each.id not in corrected or each.counts_against != ("edited",)]


def shown_reasons(reasons: Sequence[Reason]) -> list[Reason]:
    """A corrected expectation breaks two rules, and is told once."""
    is_told = any(each.is_correction and each.rule == "tests_weakened" for each in reasons)
    return [each for each in reasons if not (is_told and each.is_correction and each.rule == "edited_tests")]


def rule_of(reason: Reason) -> str:
    return "" if reason.is_correction else f" (`{reason.rule}`)"


def reason_line(reason: Reason) -> str:
    state = f"Accepted by `{reason.accepted_by}`" if reason.accepted_by else reason.verdict.capitalize()
    return f"{state}{rule_of(reason)}: {reason.text}"


def not_known(report: Report) -> str:
    if report.measured:
        return "Only a part of this change was measured, so the check fails."
    return "Nothing is known about this change yet, so the check fails."


def next_step(report: Report) -> str:
    """Where the Action has nothing more exact to say."""
    if report.is_partial and not report.exit_code:
        return PARTIAL
    # Where two files or two models are compared, there is no pull request to mend or accept.
    if report.ranking or not report.exit_code or (report.sides != PR_SIDES and not report.error):
        return ""
    return IF_CORRECTED if is_only_corrected(report) else NEXT_STEPS[report.verdict]


def is_only_corrected(report: Report) -> bool:
    return report.verdict == "review" and all(
        each.is_correction or each.accepted_by for each in report.all_reasons
    )


def blames(suite: SuiteResult) -> list[str]:
    if suite.blames is None:
        return []
    total, found = len(broken(suite)), {name for each in suite.blames for name in each.mends}
    lines = [blame_line(each, total, len(suite.fixed)) for each in suite.blames]
    rest = [each.id for each in broken(suite) if each.id not in found]
    if in_vain := [name for name in rest if name in suite.blame_searched]:
        lines.append(f"No line at fault was found for {some(in_vain)}.")
    if left := [name for name in rest if name not in suite.blame_searched]:
        lines.append(f"Not tried, or with too few answers to name a line: {some(left)}.")
    return lines


def _blamed_numbers(line: Line) -> str:
    return f"lines {line.line} to {line.last_line}" if line.last_line else f"line {line.line}"


def _blamed_place(line: Line) -> str:
    edit = "the move to " if line.is_moved else "the removal at " if line.is_removed else ""
    text = quote(line.text, 100) if line.text else "a blank line"
    return f"{edit}{_blamed_numbers(line)} of {quote(line.file, 200)} ({text})"


def _blame_effect(blame: Blame, broken: int, fixed: int) -> str:
    mended = len(blame.mends)
    if blame.tried >= broken:
        effect = f"mends {mended:,} of {broken:,}"
    elif mended == blame.tried:
        effect = f"mends all {mended:,} that were tried" if mended > 1 else "mends the one that was tried"
    else:
        effect = f"mends {mended:,} of the {blame.tried:,} that were tried"
    if not blame.fixes_tried:
        return effect
    fixes = "the fix" if fixed == 1 else f"the {fixed:,} fixes"
    if blame.fixes_tried == fixed and blame.fixes_kept in (0, fixed):
        return f"{effect} and keeps {fixes}" if blame.fixes_kept else f"{effect} but loses {fixes}"
    return f"{effect} and keeps {blame.fixes_kept:,} of the {count(blame.fixes_tried, 'fixed case')} tried"


def blame_line(blame: Blame, broken: int, fixed: int) -> str:
    places, effect = " and ".join(map(_blamed_place, blame.lines)), _blame_effect(blame, broken, fixed)
    return {
        "alone": f"Undoing {places} {effect}.",
        "together": f"It takes {places} together. Undoing any one {effect}.",
        "each": f"There are several causes: {places}. Undoing them all {effect}.",
    }[blame.how]


def ranking(report: Report) -> list[str]:
    suites = {each.name: each for each in report.suites}
    tied = sum(each.may_be_best for each in report.ranking) > 1
    return [
        f"{place}. {quote(each.name, 200)}: {percent(each.pass_rate)} pass. {outlook([suites[each.name]])}."
        + f" {count(len(suites[each.name].unmeasured), 'case')} got no answer."
        * bool(suites[each.name].unmeasured)
        + " It would be blocked." * (suites[each.name].verdict in ("review", "fail"))
        + " Its pass rate is within luck of the best." * (tied and each.may_be_best)
        for place, each in enumerate(report.ranking, start=1)
    ]


def last_line(report: Report) -> str:
    return f"{'RANKING' if report.ranking else report.verdict.upper()}: {headline(report)}"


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
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.0001 else "<$0.0001"


def fixes(suite: SuiteResult) -> str:
    return f"Fixed: {some((each.id for each in suite.fixed), 15)}." if suite.fixed else ""


def groups(suite: SuiteResult) -> list[str]:
    """The regressions by what broke, where that says more than the list does."""
    counts = Counter(each.summary for each in broken(suite))
    if len(counts) == counts.total():
        return []
    return [f"{count(number, 'case')}: {summary}" for summary, number in counts.most_common(5)]


def flips(suite: SuiteResult) -> list[str]:
    lines = []
    if suite.fragile:
        fail, them = ("fails", "it") if len(suite.fragile) == 1 else ("fail", "them")
        lines.append(
            f"Fragile, not broken: {some(each.id for each in suite.fragile)} now {fail}, but a harmless "
            f"variation of the prompt also flips {them}. `critical: true` pins a case."
        )
    if suite.not_resampled:
        lines.append(
            "Once the verdict was sure, sampling stopped. A case with one sample may have failed by chance."
        )
    if suite.flaky:
        other = "other case" if suite.regressions else "case"
        lines.append(f"{count(len(suite.flaky), other)} flipped, but that was not confirmed.")
    if suite.quarantined:
        failing = sum(each.candidate.passed < each.candidate.samples for each in suite.quarantined)
        lines.append(f"In quarantine: {some(each.id for each in suite.quarantined)} ({failing:,} failing).")
    return lines


def unmeasured(suite: SuiteResult, show_reasons: bool = True) -> list[str]:
    """A line for each reason. A reason may quote a reply."""
    cases: dict[str, list[str]] = {}
    for each in suite.unmeasured:
        cases.setdefault(each.reason if show_reasons else "no usable answer came", []).append(each.id)
    return [f"Not measured: {some(ids, 10)}, as {reason}." for reason, ids in cases.items()]


def contest_line(suite: SuiteResult) -> str:
    if not suite.pairwise:
        return ""
    overall = suite.pairwise[0]
    tally = f"{count(overall.wins, 'win')}, {count(overall.ties, 'tie')}, {overall.losses:,} lost"
    share = percent(overall.better_or_equal)
    return f"Side by side, the judge finds the new answer better or equal in {share}: {tally}."


def samples(tally: Tally | None) -> str:
    return f"{tally.passed} of {count(tally.samples, 'sample')}" if tally else NOT_KNOWN


def marks(finding: Finding, suite: SuiteResult) -> list[str]:
    """What to say beside a case's id."""
    found = [
        f"critical, {quote(finding.bug_reference)}" if finding.bug_reference else "critical"
    ] * finding.critical
    found += [_blamed_numbers(each) for each in finding.blame if len(suite.blames or ()) > 1]
    found += ["test edited"] * ("edited" in finding.counts_against)
    found += [quote(finding.quarantine, 200)] * bool(finding.quarantine)
    if parted := finding.divergence:
        found.append(
            f"differs from step {parted.step} of {max(parted.baseline_steps, parted.candidate_steps)}"
        )
    if finding.candidate_varied and not finding.confirmed:
        on_base = f"{finding.baseline_varied} before, " if finding.baseline_varied else ""
        found.append(f"under variations, passes {on_base}{finding.candidate_varied} now")
    old, new = suite.baseline, suite.candidate
    if finding.cause and old and new and (old.model, old.params) != (new.model, new.params):
        found.append(f"cause: {finding.cause}")
    return found
