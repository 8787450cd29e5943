"""What the Action adds to a report: what to do next, the comment's footer, outputs and annotations."""

import re
from collections.abc import Iterator

from prompt_eval.action.github.label import LABEL
from prompt_eval.action.github.log import annotation
from prompt_eval.action.names import STATUS
from prompt_eval.action.pull_request import PullRequest
from prompt_eval.core.results import Report, SuiteResult
from prompt_eval.core.text import quote
from prompt_eval.reports.privacy import without_error_texts
from prompt_eval.reports.wording import blame_line, broken, headline, is_only_corrected

FORK_WORKFLOW = "prompt-eval-fork.yml"
ANNOTATIONS = 10  # the runner drops the rest
LISTED_CASES = 10


def footer(pull: PullRequest) -> str:
    context = pull.status.context
    parts = [f"Commit `{pull.status.commit[:7]}`", f"[run]({pull.job.run_url})"]
    return " · ".join(parts if context == STATUS else [f"`{context}`", *parts])


def next_step(report: Report, pull: PullRequest) -> str:
    event, label = pull.event, pull.label
    command = f"gh workflow run {FORK_WORKFLOW} -f pull-request={pull.pull.number} -f commit={pull.pull.head}"
    if not report.exit_code:
        is_accepted = any(reason.accepted_by for reason in report.all_reasons)
        return f"A new regression blocks again, and so does removing `{LABEL}`." if is_accepted else ""
    # A job that cannot write has shown nothing that a label could accept.
    is_stuck = report.verdict == "error" or (report.verdict == "review" and not pull.status.has_begun)
    if is_stuck and event.is_outside and not event.is_on_request:
        return (
            "A pull request from a fork or Dependabot runs without the repository's keys and permissions. "
            f"A maintainer who has read this commit can have it evaluated: `{command}`"
        )
    if report.verdict == "error":
        return "Fix the cause, then push or re-run the job."
    if report.verdict == "fail":
        return "Push a fix. A reviewer cannot accept this."
    if not event.has_comment:
        return "The pull request's label does not cover this. Update its branch, and review the result there."
    then = f", then run `{command}`" if event.is_on_request else ""
    if not pull.status.has_begun:
        return (
            f"Push a fix. The label `{LABEL}` accepts nothing while the job cannot set a commit status, "
            "which takes the permission `statuses: write`."
        )
    if not pull.is_label_known:
        return f"GitHub did not say whether `{LABEL}` accepts this. If it should, re-run the job."
    if label is None:
        condition = (
            "If the new expectations are right"
            if is_only_corrected(report)
            else "Push a fix. If this is intended"
        )
        return f"{condition}, someone with write access can add the label `{LABEL}`{then}."
    who, again = quote(label.applied.actor), f"remove it and add it again{then}"
    if not label.is_from_a_writer:
        return f"{who} added `{LABEL}`, but it takes a person with write access to {again}."
    return f"{who} added `{LABEL}` before this was shown. To accept this too, {again}."


def outputs_of(report: Report, is_push: bool) -> dict[str, str]:
    promoted = [path for suite in report.suites if suite.promoted for path in suite.promoted.split(" + ")]
    return {
        "verdict": report.verdict,
        "baseline-pass-rate": _pass_rate(report, "baseline"),
        "candidate-pass-rate": _pass_rate(report, "candidate"),
        "regressions": str(sum(len(suite.regressions) for suite in report.suites)),
        "promoted": "\n".join(dict.fromkeys(promoted)) if is_push and not report.exit_code else "",
    }


def _pass_rate(report: Report, side: str) -> str:
    totals = [suite.total for suite in report.suites if suite.total]
    rates = [(rate, total.cases) for total in totals if (rate := getattr(total, side)) is not None]
    cases = sum(number for _, number in rates)
    return str(round(sum(rate * number for rate, number in rates) / cases, 4)) if cases else ""


def annotations_of(report: Report, show_outputs: bool, advice: str) -> list[str]:
    report = report if show_outputs else without_error_texts(report)
    return list(_annotations(report, show_outputs, advice))[:ANNOTATIONS]


def _annotations(report: Report, show_outputs: bool, advice: str) -> Iterator[str]:
    level = "error" if report.exit_code else "warning"
    lines = [reason.text for reason in report.reasons if not reason.accepted_by]
    if report.error:
        lines = [report.error]
    if lines:
        yield annotation(level, "\n".join([advice, *lines]).strip(), title=_title(report))
    for suite in report.suites:
        if suite.candidate and suite.verdict != "pass":
            own_level, text = level if suite.is_blocking else "warning", _what_broke(suite, show_outputs)
            for blame in suite.blames or ():
                said = f"{blame_line(blame, len(broken(suite)), len(suite.fixed))}\n{text}"
                for each in blame.lines:
                    yield annotation(
                        own_level, said, file=each.file, line=str(each.line), title=_title(report)
                    )
            if not suite.blames:
                file = re.split(r" \+ |#|:(?=[\w$.]+$)", suite.candidate.prompt)[0]
                yield annotation(own_level, text, file=file, line="1", title=_title(report))


def _title(report: Report) -> str:
    return f"Prompt eval: {headline(report)}".replace("`", "")[:250]


def _what_broke(suite: SuiteResult, show_outputs: bool) -> str:
    reasons = [reason.text for reason in suite.reasons if not reason.accepted_by]
    cases = [
        f"{each.id}: {each.reason if show_outputs else each.summary}" for each in broken(suite)[:LISTED_CASES]
    ]
    return "\n".join([*reasons, *cases])
