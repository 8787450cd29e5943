"""The report as JUnit XML. It holds a failure or an error exactly when the exit code is not 0."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

from prompt_eval.core.results import CaseResult, Finding, Report, SuiteResult
from prompt_eval.core.text import clip
from prompt_eval.reports import wording
from prompt_eval.reports.case_findings import FORM_NAMES, STATUS_NAMES, with_findings
from prompt_eval.reports.escaping import printable

NAME = "prompt-eval"
# CI systems refuse large files and large nodes. The JSON and HTML reports have the whole text.
MESSAGE_CHARACTERS, OUTPUT_CHARACTERS, DETAIL_CHARACTERS = 500, 2_000, 100_000
# What XML cannot hold even as a reference, apart from the control characters.
NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report) -> bytes:
    suites = [_test_suite(NAME, [_verdict(report)])]
    suites += (
        _test_suite(suite.name, _test_cases(suite, report.sides)) for suite in report.suites if suite.cases
    )
    root = Element("testsuites", name=NAME)
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in suites)))
    root.extend(suites)
    text = NOT_XML.sub("\ufffd", printable(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _test_suite(name: str, tests: Iterable[Element]) -> Element:
    suite = Element("testsuite", name=name)
    suite.extend(list(tests))
    suite.set("tests", str(len(suite)))
    for attribute, tag in COUNTED.items():
        suite.set(attribute, str(sum(1 for _ in suite.iter(tag))))
    suite.text = suite.tail = "\n"
    return suite


def _test_case(suite: str, name: str) -> Element:
    test = Element("testcase", classname=suite, name=name)
    test.tail = "\n"
    return test


def _add(test: Element, tag: str, kind: str, message: str, details: str = "") -> None:
    outcome = SubElement(test, tag, type=kind, message=clip(message, MESSAGE_CHARACTERS))
    outcome.text = clip(details, DETAIL_CHARACTERS)


def _verdict(report: Report) -> Element:
    """Follows the exit code, because a change can be blocked, or go unmeasured, with no case to blame."""
    test = _test_case(NAME, "verdict")
    lines = [wording.reason_line(reason) for reason in report.reasons]
    lines += (
        f"{suite.name}: {wording.reason_line(each)}" for suite in report.suites for each in suite.reasons
    )
    message, details = wording.last_line(report), report.error or "\n".join([*lines, *report.notes])
    if report.exit_code:
        _add(test, "error" if report.verdict == "error" else "failure", report.verdict, message, details)
    elif report.verdict != "pass":
        _add(test, "skipped", report.verdict, message, details)
    else:
        SubElement(test, "system-out").text = clip(f"{message}\n{details}".strip(), DETAIL_CHARACTERS)
    return test


def _test_cases(suite: SuiteResult, sides: tuple[str, str]) -> Iterator[Element]:
    held_against = {key for reason in suite.reasons if not reason.accepted_by for key in reason.keys}
    for case, finding in with_findings(suite):
        # CI systems drop a test whose name they have seen.
        test = _test_case(
            suite.name, f"{case.id} ({FORM_NAMES[case.form]})" if case.form in FORM_NAMES else case.id
        )
        if (seconds := case.candidate[0].latency) is not None:
            test.set("time", f"{seconds:.3f}")
        if (
            finding
            and case.status in ("regressed", "fragile")
            and suite.is_blocking
            and held_against & set(finding.keys)
        ):
            _add(test, "failure", case.status, finding.reason, _evidence(finding, suite, *sides))
        elif case.status not in ("passing", "fixed"):
            _add(test, "skipped", case.status, _why_not_blocking(case, finding))
        yield test


def _why_not_blocking(case: CaseResult, finding: Finding | None) -> str:
    status = (
        "Failing on both sides" if case.status == "failing" and case.baseline else STATUS_NAMES[case.status]
    )
    return f"{status}, and does not block" + (f": {finding.reason}" if finding and finding.reason else ".")


def _evidence(finding: Finding, suite: SuiteResult, base: str, head: str) -> str:
    tallies = f"Passing samples: {base} {finding.baseline}, {head} {finding.candidate}"
    texts = {"Input": finding.input, base: finding.baseline_output, head: finding.candidate_output}
    parts = [finding.reason, "; ".join([tallies, *wording.marks(finding, suite)])]
    parts += (f"{title}:\n{clip(text, OUTPUT_CHARACTERS)}" for title, text in texts.items())
    return "\n\n".join([*parts, f"Reproduce: {suite.reproduce}"] if suite.reproduce else parts)
