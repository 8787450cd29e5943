"""The rules for what was measured. Each gives a reason when a comparison breaks it."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from prompt_eval.checks.types import DIMENSIONS
from prompt_eval.compare.rates import counted_rate
from prompt_eval.compare.steps import saw_calls
from prompt_eval.compare.types import ANSWERS, CaseSamples, Outcome
from prompt_eval.core.results import Drop, Reason, Verdict
from prompt_eval.core.text import count, percent, quote, some
from prompt_eval.core.values import key_of
from prompt_eval.gate.acceptance import fingerprint_of
from prompt_eval.gate.limits import reaches
from prompt_eval.suites.policy import COSTS
from prompt_eval.targets.target import APP_MODEL

# By allowance: the rule's name, its verdict, and what it says of the cases.
ALLOWANCE_RULES: dict[str, tuple[str, Verdict, str]] = {
    "critical": ("critical", "fail", "{cases} marked critical regressed: {ids}."),
    "format": ("tolerance.format", "fail", "{cases} regressed on format; the limit is {allowed}."),
    "regressions": ("max_regressions", "review", "{cases} regressed; the limit is {allowed}."),
    "edited": (
        "edited_tests",
        "review",
        "{cases} regressed on tests that this change edits or removes: {ids}.",
    ),
}
# The share of a suite's cases that may go unmeasured. Critical cases may not.
UNMEASURED_SHARE = 0.1


def reasons_for(outcome: Outcome, is_base_broken: bool) -> list[Reason]:
    if outcome.comparison.broken:
        return [Reason("render", "fail", f"The prompt does not render. {outcome.comparison.broken}")]
    rules = [
        _unmeasured,
        _regressions,
        _fragile,
        _retried,
        _drops,
        _pass_rate,
        _dropped_checks,
        _nothing_passes,
        _kappa,
        _application,
    ]
    if outcome.comparison.is_partial:
        rules = [each for each in rules if each not in (_pass_rate, _nothing_passes)] + [_edited_failures]
    return [reason for rule in rules + [_failures] * is_base_broken for reason in rule(outcome)]


def _unmeasured(outcome: Outcome) -> Iterator[Reason]:
    current, suite = _current(outcome), outcome.comparison.suite
    unanswered = [case for case in current if case.first.unanswered.keys() == {"baseline"}]
    failing = [case for case in unanswered if not all(case.first.candidate.passed)]
    baseline, candidate = outcome.comparison.baseline, outcome.comparison.candidate
    has_new_params = baseline and baseline.setup.params != candidate.setup.params
    may_fail = max(len(unanswered) / 2, UNMEASURED_SHARE * len(current) if has_new_params else 0)
    # A change that mends most of what the base cannot answer must be able to merge.
    if unanswered and (
        not any(case.is_comparable for case in outcome.cases)
        or (_too_many_unmeasured(current) and len(failing) <= may_fail)
    ):
        why = unanswered[0].first.unanswered["baseline"]
        text = f"The base cannot be measured on {count(len(unanswered), 'case')}: {why}."
        keys = [key_of(suite, "base_silent", each.paired.id) for each in failing]
        yield Reason("base_unusable", "review", text, (key_of(suite, "baseline_rejected"), *keys))
        current = [case for case in current if case.first.unanswered.keys() != {"baseline"}]
    if text := _too_many_unmeasured(current):
        yield Reason("unmeasured", "error", f"In `{outcome.result.name}`, {text}")


def _too_many_unmeasured(cases: Sequence[CaseSamples]) -> str:
    """What is wrong, if anything is."""
    missing = [case for case in cases if case.unmeasured]
    critical = [case for case in missing if case.paired.case.critical]
    # Cases that a change adds must not make room for more.
    groups = (cases, [case for case in cases if case.paired.is_on_base]) if missing else ()
    if critical:
        what = f"{count(len(critical), 'critical case')} could not be measured"
    elif any(
        sum(bool(each.unmeasured) for each in part) > UNMEASURED_SHARE * len(part) + 1e-9 for part in groups
    ):
        share = f"{len(missing):,} of {count(len(cases), 'case')}"
        what = f"{share} could not be measured, which is over {percent(UNMEASURED_SHARE)}"
    else:
        return ""
    named = critical or missing
    names = [each.paired.id for each in named]
    return f"{what}: {some(names)}. For {quote(names[0])}, {named[0].unmeasured}."


def _regressions(outcome: Outcome) -> Iterator[Reason]:
    result, room = outcome.result, outcome.limits.room
    left = room(set(each.counts_against) for each in result.regressions)
    # Regressions end the sampling of other metrics, so accepting them must not wave a new drop through.
    unsettled = [
        key_of(outcome.comparison.suite, name) for name in outcome.not_followed if name not in DIMENSIONS
    ]
    for name, (rule, verdict, text) in ALLOWANCE_RULES.items():
        if left[name] < 0:
            cases = [each for each in result.regressions if name in each.counts_against]
            shown = [*cases, *(each for each in result.not_resampled if name in each.counts_against)]
            names = [each.id for each in shown]
            is_correction = name == "edited" and {each.id for each in result.corrected}.issuperset(names)
            filled = text.format(cases=count(len(shown), "case"), ids=some(names), allowed=room(())[name])
            keys = (*(key for each in shown for key in each.keys), *unsettled)
            yield Reason(rule, verdict, filled, keys, is_correction=is_correction)


def _fragile(outcome: Outcome) -> Iterator[Reason]:
    result = outcome.result
    left = outcome.limits.room(set(each.counts_against) for each in (*result.regressions, *result.fragile))
    if outcome.limits.blocks_fragile and result.fragile and left["regressions"] < 0:
        cases = result.fragile
        names = some(each.id for each in cases)
        text = f"{count(len(cases), 'fragile case')} regressed on the exact prompts: {names}."
        keys = (key for each in (*cases, *result.not_resampled) for key in each.keys)
        yield Reason("fragile", "review", text, tuple(keys))


def _retried(outcome: Outcome) -> Iterator[Reason]:
    """Faults that come and go on one side look the same, so this is no regression."""
    for case in outcome.retried[:1]:
        why = next(filter(None, (each.unanswered_at_first.get("candidate") for each in case.pairs.values())))
        names = some(each.paired.id for each in outcome.retried)
        text = f"`{outcome.result.name}` was not measured fairly: the new prompt's requests for {names} had"
        yield Reason("unmeasured", "error", f"{text} to be sent again far more often than the base's: {why}.")


def _drops(outcome: Outcome) -> Iterator[Reason]:
    for drop in (each for each in outcome.result.declines if each.confirmed):
        if drop.name == ANSWERS:
            why = next(
                filter(None, (case.first.unanswered_at_first.get("candidate") for case in outcome.cases))
            )
            text = (
                f"`{outcome.result.name}` was not measured fairly: {percent(1 - drop.candidate)} of the "
                "new prompt's requests had to be sent again, "
                f"against {percent(1 - drop.baseline)} of the base's: {why}."
            )
            yield Reason("unmeasured", "error", text)
        else:
            fall = _describe(drop) + " under harmless variations" * drop.is_varied
            text = f"{fall}: beyond noise, and more than the tolerance of {percent(drop.tolerance)}."
            key = key_of(outcome.comparison.suite, drop.name, f"{drop.candidate:.2g}")
            yield Reason(
                f"tolerance.{drop.name}", "fail" if drop.name == "format" else "review", text, (key,)
            )


def _describe(drop: Drop) -> str:
    baseline, candidate = drop.baseline, drop.candidate
    if drop.name in COSTS:
        return f"`{drop.name}` rose from {baseline:.3g} to {candidate:.3g} a case"
    if drop.name == "score":
        return f"The judge's mean score fell from {1 + 4 * baseline:.2f} to {1 + 4 * candidate:.2f}"
    if drop.name == "pairwise":
        return f"The judge prefers the base's answer by {percent(baseline - candidate)} of the cases"
    return f"`{drop.name}` fell from {percent(baseline)} to {percent(candidate)}"


def _pass_rate(outcome: Outcome) -> Iterator[Reason]:
    result, lowest = outcome.result, outcome.comparison.rules.policy.min_pass_rate
    rate = result.total.candidate if result.total else None
    if rate is not None and not outcome.is_judge_trusted:
        rate = fmean(counted_rate(case, [case.first.candidate]) for case in _current(outcome))
    lost = sum("regressions" in each.counts_against for each in result.regressions)
    # A suite that was under the floor already is not this change's fault.
    really_dropped = lost > sum(each.confirmed for each in result.fixed) or any(
        each.confirmed and each.name in DIMENSIONS for each in result.declines
    )
    if rate is not None and not reaches(lowest, rate) and (outcome.comparison.is_new or really_dropped):
        yield Reason("min_pass_rate", "fail", f"The pass rate is {percent(rate)}, under {percent(lowest)}.")
    # Once under the floor, a suite is no longer held to it.
    elif (
        result.fragile
        and result.total
        and reaches(lowest, result.total.baseline or 0)
        and not reaches(lowest, rate or 0)
    ):
        text = (
            f"With its fragile cases, the pass rate falls to {percent(rate or 0)}, under {percent(lowest)}."
        )
        yield Reason(
            "min_pass_rate", "review", text, tuple(key for each in result.fragile for key in each.keys)
        )


def _dropped_checks(outcome: Outcome) -> Iterator[Reason]:
    """Weakening a test in one change would let the next one break the case unseen."""
    dropped = [
        (case.paired.id, case.paired.checks[check].identity)
        for case in outcome.cases
        for check in case.paired.dropped
        # A check that the baseline fails protects nothing, so correcting it is free.
        if not case.is_comparable or any(sample.passed[check] for sample in case.baseline)
    ]
    corrected = {each.id for each in outcome.result.corrected}
    for is_corrected, what in (
        (True, "corrects the expectations of"),
        (False, "edits or removes checks that the base passes, in"),
    ):
        own = [each for each in dropped if (each[0] in corrected) == is_corrected]
        if cases := dict.fromkeys(case for case, _ in own):
            text = f"This change {what} {count(len(cases), 'case')}: {some(cases)}."
            keys = tuple(key_of(outcome.comparison.suite, "dropped", *each) for each in own)
            yield Reason("tests_weakened", "review", text, keys, is_correction=is_corrected)


def _nothing_passes(outcome: Outcome) -> Iterator[Reason]:
    current = _current(outcome)
    is_measured = len(current) > len(outcome.result.unmeasured) or (
        outcome.result.quarantined and not current
    )
    if is_measured and not any(counted_rate(each, each.candidate) for each in current):
        text = "No case passes, so after a merge this suite would protect nothing."
        yield Reason("no_case_passes", "review", text, (key_of(outcome.comparison.suite, "no_case_passes"),))


def _kappa(outcome: Outcome) -> Iterator[Reason]:
    if not outcome.is_judge_trusted:
        text = "The judge agrees too little with people's labels, so its checks are shown but decide nothing."
        # Nothing was measured, so an acceptance covers this very comparison and no later one.
        yield Reason("min_kappa", "review", text, (key_of("min_kappa", fingerprint_of(outcome.comparison)),))


def _application(outcome: Outcome) -> Iterator[Reason]:
    comparison, result = outcome.comparison, outcome.result
    crashes = [case.first.baseline.crash for case in outcome.cases if case.first.baseline]
    key = (
        key_of("application", fingerprint_of(comparison))
        if comparison.candidate.setup.model == APP_MODEL
        else ""
    )
    if crashes and all(crashes):
        if not comparison.is_new:
            text = f"The base's application fails on every case: {quote(crashes[0], 400)}."
            yield Reason("base_unusable", "review", text, (key,))
    elif (
        key
        and not (result.regressions or result.fixed)
        and (text := comparison.doubt(saw_calls(outcome.cases)))
    ):
        yield Reason("same_code", "review", text, (key,))


def _failures(outcome: Outcome) -> Iterator[Reason]:
    """Any of them may be a regression, so accepting a broken base covers only those that were shown."""
    if failing := outcome.result.failing:
        names = some(each.id for each in failing)
        text = f"Without a sound base, nothing says whether this change broke {names}."
        keys = (
            key_of(outcome.comparison.suite, "fails", each.id, check)
            for each in failing
            for check in each.checks
        )
        yield Reason("base_unusable", "review", text, tuple(keys))


def _edited_failures(outcome: Outcome) -> Iterator[Reason]:
    """A partial run has no baseline for a case whose checks are edited."""
    edited = {each.paired.id for each in outcome.cases if each.paired.added and not each.paired.baseline}
    if names := [each.id for each in outcome.result.failing if each.id in edited]:
        yield Reason("still_failing", "review", f"The edited checks of {some(names)} are not met either.")


def _current(outcome: Outcome) -> list[CaseSamples]:
    return [case for case in outcome.cases if case.paired.is_current]
