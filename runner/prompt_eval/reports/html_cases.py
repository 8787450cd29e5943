"""Every case, as the data that the page's script lists."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from prompt_eval.core.errors import Problem
from prompt_eval.core.media import KNOWN
from prompt_eval.core.results import NO_CATEGORY, CaseResult, Correction, Finding, Sample, SuiteResult
from prompt_eval.reports import wording
from prompt_eval.reports.case_findings import FORM_NAMES, STATUS_NAMES, with_findings

FILE_BYTES = 20 * 2**20  # of images and PDFs in one page
# "Broke" has the cases that the heading counts, whether or not they were re-sampled.
STATUSES = {"broke": "Broke", "corrected": "Corrected"} | {
    status: name for status, name in STATUS_NAMES.items() if status not in ("regressed", "not_resampled")
}


def cases_as_json(suites: Sequence[SuiteResult], sides: tuple[str, str]) -> bytes:
    """Safe inside a script element. Rows are lists, which list.js unpacks: keys would double the size."""
    # One row at a time: a list of them all would keep the garbage collector busy for longer than this takes.
    rows = b",\n".join(to_json(row) for suite in suites for row in _rows(suite))
    parts = to_json(sides), to_json(STATUSES), to_json(_files(suites)), rows
    data = b'{"sides":%b,"statuses":%b,"files":%b,"cases":[%b]}' % parts
    return data.replace(b"<", rb"\u003c")


def _files(suites: Sequence[SuiteResult]) -> dict[str, str]:
    """As many as fit, starting with those of the cases that most need a look."""
    order = list(STATUS_NAMES)
    cases = sorted(
        (case for suite in suites for case in suite.cases if case.files),
        key=lambda case: order.index(case.status),
    )
    found, room = {}, FILE_BYTES
    for media in dict.fromkeys(KNOWN[file.id] for case in cases for file in case.files):
        if media.size <= room:
            with suppress(Problem):
                found[media.id], room = media.data_url(), room - media.size
    return found


def _rows(suite: SuiteResult) -> Iterator[tuple[Any, ...]]:
    broken, corrections = set(map(id, wording.broken(suite))), {each.id: each for each in suite.corrected}
    for case, finding in with_findings(suite):
        status: str = "broke" if id(finding) in broken else case.status
        marks = []
        if case.form not in FORM_NAMES and (correction := corrections.get(case.id)):
            case = _in_new_form(case, correction)
            marks.append(f"Now: {'; '.join(correction.new)}. Was: {'; '.join(correction.old)}")
            if status in ("regressed", "not_resampled", "passing"):
                status, finding = "corrected", None
        yield _row(suite, case, finding, status, marks)


def _in_new_form(case: CaseResult, correction: Correction) -> CaseResult:
    """Without the checks that the change replaces, which are the last."""
    kept = len(case.checks) - len(correction.old)
    baseline, candidate = (
        [replace(each, passed=each.passed[:kept]) for each in side]
        for side in (case.baseline, case.candidate)
    )
    checks, dimensions = case.checks[:kept], case.dimensions[:kept]
    return replace(case, checks=checks, dimensions=dimensions, baseline=baseline, candidate=candidate)


def _row(
    suite: SuiteResult, case: CaseResult, finding: Finding | None, status: str, marks: list[str]
) -> tuple[Any, ...]:
    marks += wording.marks(finding, suite) if finding else []
    marks += ["not re-sampled, as the verdict was sure"] if case.status == "not_resampled" and finding else []
    marks += [FORM_NAMES[case.form]] if case.form in FORM_NAMES else []
    marks += ["the context lacks the answer"] if finding and finding.context_lacks_answer else []
    marks += [each.unanswered.reason for each in (*case.baseline[:1], *case.candidate[:1]) if each.unanswered]
    return (
        suite.name,
        case.id,
        case.category or NO_CATEGORY,
        status,
        marks,
        case.input,
        case.checks,
        case.dimensions,
        list(map(_sample, case.baseline)),
        list(map(_sample, case.candidate)),
        case.preference,
        finding and _finding(finding, case),
        *[[(each.id, each.path) for each in case.files]] * bool(case.files),
    )


def _finding(finding: Finding, case: CaseResult) -> dict[str, Any]:
    def position(samples: Sequence[Sample], output: str) -> int:
        return next((index for index, each in enumerate(samples) if each.output == output), 0)

    return {
        "reason": finding.reason,
        "broke": finding.summary if case.status in ("regressed", "not_resampled") else "",
        "dimensions": finding.dimensions,
        "critical": finding.critical,
        "step": finding.divergence and finding.divergence.step,
        "tallies": [each and (each.passed, each.samples) for each in (finding.baseline, finding.candidate)],
        # The two samples that the other reports show.
        "shown": (
            position(case.baseline, finding.baseline_output),
            position(case.candidate, finding.candidate_output),
        ),
    }


def _sample(sample: Sample) -> tuple[Any, ...]:
    facts = [
        sample.served_by,
        sample.output_tokens is not None and f"{sample.output_tokens:,.0f} output tokens",
        sample.latency is not None and f"{sample.latency:.2f} s",
        sample.cost and wording.dollars(sample.cost),
    ]
    remarks = [(each.check, each.reason) for each in sample.remarks]
    steps = [[(each.model, each.request, each.reply) for each in sample.steps]] if sample.steps else []
    return sample.output, sample.passed, remarks, " · ".join(fact for fact in facts if fact), *steps
