"""Sorts the cases by what happened to them, each with its evidence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from prompt_eval.checks.judged import context_of
from prompt_eval.compare.rates import tally
from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.scoring.answers import request_of
from prompt_eval.compare.steps import divergence_of
from prompt_eval.compare.types import CaseSamples
from prompt_eval.core.media import KNOWN, media_in, named
from prompt_eval.core.results import CaseResult, Cause, Correction, File, Finding, Sample, Status
from prompt_eval.core.values import key_of
from prompt_eval.stats.types import Checks, Evidence

SHOWN_REASONS = 3


def sort_cases(
    suite: SuiteSamples,
    comparable: Sequence[CaseSamples],
    evidence: Evidence,
    causes: Mapping[int, Cause | None],
) -> tuple[dict[Status, list[Finding]], list[CaseResult]]:
    """The evidence and the causes know cases by their position among the comparable ones."""
    positions = {id(case): position for position, case in enumerate(comparable)}
    findings: dict[Status, list[Finding]] = defaultdict(list)
    results = []
    for case in suite.cases:
        position = positions.get(id(case), -1)
        status, checks, confirmed = next(_statuses(case, position, evidence, suite.limits.resample))
        if checks and (status != "failing" or case.paired.is_current):
            findings[status].append(_finding(suite, case, checks, status, confirmed, causes.get(position)))
        results.append(_case_result(case, status))
    findings["regressed"].sort(key=lambda each: (not each.critical, "format" not in each.counts_against))
    return findings, results


def correction_of(case: CaseSamples) -> Correction | None:
    """A check that the base passes too is only looser, and so no correction."""
    paired, first = case.paired, case.first
    if not (paired.dropped and paired.added and first.baseline) or first.unanswered:
        return None
    if (
        not tally([first.candidate], [*paired.added]).passed
        or tally([first.baseline], [*paired.added]).passed
    ):
        return None
    old, new = (
        tuple(paired.checks[each].label for each in sorted(own)) for own in (paired.dropped, paired.added)
    )
    return Correction(paired.id, old, new) if len(new) >= len(old) else None


def _statuses(
    case: CaseSamples, position: int, evidence: Evidence, is_resampled: bool
) -> Iterator[tuple[Status, Checks, bool]]:
    """What holds of a case, with the checks that make it so and whether it is confirmed. The first counts."""
    paired, first = case.paired, case.first
    if paired.case.quarantine:
        yield "quarantined", tuple(range(len(paired.checks))), False
    if checks := evidence.regressed.get(position):
        yield "regressed", checks, True
    if checks := evidence.not_resampled.get(position):
        yield "not_resampled", checks, False
    if checks := evidence.fragile.get(position):
        yield "fragile", checks, False
    if (checks := evidence.unconfirmed.get(position)) and not case.is_loss_unproven:
        yield "flaky", checks, False
    if checks := _advisory_losses(case):
        yield "flaky", checks, False
    if case.unmeasured:
        yield "unmeasured", (), False
    if "baseline" in first.unanswered:
        yield "fixed", tuple(range(len(paired.checks))), True
    left_out = paired.left_out("candidate")
    if checks := tuple(
        index for index, each in enumerate(first.candidate.passed) if not each and index not in left_out
    ):
        yield "failing", checks, False
    # A case is not fixed merely by a check that was rewritten for it.
    gained = evidence.fixed.get(position, ())
    if paired.is_current and (
        checks := tuple(each for each in gained if each not in left_out | paired.left_out("baseline"))
    ):
        yield "fixed", checks, is_resampled
    yield "passing", (), False


def _advisory_losses(case: CaseSamples) -> Checks:
    """What a judge that is not trusted would have called regressions."""
    baseline, candidate = case.first.baseline, case.first.candidate
    if not case.advisory or baseline is None or case.first.unanswered:
        return ()
    return tuple(
        each for each in sorted(case.advisory) if baseline.passed[each] and not candidate.passed[each]
    )


def _finding(
    suite: SuiteSamples,
    case: CaseSamples,
    checks: Checks,
    status: Status,
    confirmed: bool,
    cause: Cause | None,
) -> Finding:
    paired = case.paired

    def example(samples: Sequence[Sample], passing: bool) -> Sample:
        return next((each for each in samples if tally([each], checks).passed == passing), samples[0])

    candidate = example(case.candidate, passing=status == "fixed")
    baseline = example(case.baseline, passing=status not in ("fixed", "failing")) if case.baseline else None
    failed = baseline if baseline and status == "fixed" else candidate
    remarks = [each for each in failed.remarks if each.check in checks and not failed.passed[each.check]]
    reasons = list(dict.fromkeys(each.reason for each in remarks))
    more = [f"and {len(reasons) - SHOWN_REASONS} more"] if len(reasons) > SHOWN_REASONS else []
    lost = checks if status in ("regressed", "not_resampled", "fragile") else ()
    shapes, varied = suite.limits.shape_of(paired).checks, case.varied.values()
    varied_baseline = [each.baseline for each in varied if each.baseline and suite.comparison.is_live]
    return Finding(
        id=paired.id,
        category=paired.case.category,
        checks=tuple(paired.checks[check].label for check in checks),
        dimensions=tuple(dict.fromkeys(paired.checks[check].dimension for check in checks)),
        reason="; ".join(reasons[:SHOWN_REASONS] + more),
        summary=remarks[0].summary if remarks else "",
        baseline=tally(case.baseline, checks) if baseline else None,
        candidate=tally(case.candidate, checks),
        baseline_varied=tally(varied_baseline, checks) if varied_baseline else None,
        candidate_varied=tally([each.candidate for each in varied], checks) if varied else None,
        divergence=divergence_of(baseline, candidate, paired.id) if suite.comparison.is_live else None,
        quarantine=paired.case.quarantine,
        input=named(request_of(paired.case)),
        baseline_output=baseline.output if baseline else "",
        candidate_output=candidate.output,
        confirmed=confirmed,
        critical=paired.critical,
        bug_reference=paired.case.bug_reference,
        counts_against=tuple(
            sorted({name for check in set(lost) - case.advisory for name in shapes[check].against})
        ),
        keys=tuple(
            key_of(suite.comparison.suite, paired.id, paired.checks[check].identity) for check in lost
        ),
        cause=cause,
        context_lacks_answer=paired.case.context_lacks_answer,
    )


def _case_result(case: CaseSamples, status: Status) -> CaseResult:
    paired, request = case.paired, request_of(case.paired.case)
    files = media_in([request, context_of(paired.case.values), *paired.case.followups]) if KNOWN else ()
    return CaseResult(
        paired.id,
        paired.case.category,
        status,
        paired.form,
        named(request),
        tuple(check.label for check in paired.checks),
        tuple(check.dimension for check in paired.checks),
        case.baseline,
        case.candidate,
        case.first.preference,
        tuple(dict.fromkeys(File(each.id, each.name, each.type) for each in files)),
        key_of(paired.case.inputs),
    )
