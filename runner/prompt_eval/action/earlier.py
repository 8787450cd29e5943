"""The two cases in which a job repeats an earlier result for its commit, and measures nothing."""

from typing import NamedTuple

from prompt_eval.action.pull_request import STATES, PullRequest
from prompt_eval.gate.verdict import NOT_MEASURED
from prompt_eval.github.records import Status
from prompt_eval.github.status import link_of
from prompt_eval.phrases import quote
from prompt_eval.results import SEVERITY, Report, Verdict

EXIT_CODES = {state: code for code, state in STATES.items()}


class Earlier(NamedTuple):
    report: Report
    text: str
    url: str


def earlier_result(pull: PullRequest) -> Earlier | None:
    event = pull.event
    # Measuring again would give noise another chance at green. A re-run asks for just that.
    stays_red = event.is_unrelated and pull.job.attempt == "1"
    if event.name != "pull_request" or not pull.is_label_known or not (stays_red or event.is_outside):
        return None
    with pull.trying():
        status = pull.status.latest()
        if status and _applies(status, pull):
            if event.is_outside and _is_a_maintainers(status, pull):
                return _repeat(status, "A maintainer had this commit evaluated", pull)
            if stays_red and status.state == "failure":
                return _repeat(status, "Nothing has changed since this commit was evaluated", pull)
    return None


def _applies(status: Status, pull: PullRequest) -> bool:
    """Whether it is for this pull request, this base branch and, if it rests on one, this label."""
    return link_of(status).situation in (
        pull.situation(),
        status.state == "success" and pull.situation(False),
    )


def _is_a_maintainers(status: Status, pull: PullRequest) -> bool:
    """Starting a run by hand takes write access, and the default branch's workflow has been reviewed."""
    run = pull.api.run(link_of(status).run)
    if (run.event, run.branch) != ("workflow_dispatch", pull.job.default_branch or pull.api.default_branch()):
        return False
    if pull.pull.head not in run.title.lower():
        pull.warnings.append("A manual run's result was ignored: its `run-name` must hold the commit's SHA.")
    return pull.pull.head in run.title.lower()


def _repeat(status: Status, why: str, pull: PullRequest) -> Earlier:
    word = status.description.partition(":")[0]
    verdict: Verdict = word if word in SEVERITY else "error"
    text = f"{why}: {quote(status.description, 140)}."
    report = Report(verdict=verdict, exit_code=EXIT_CODES.get(status.state, NOT_MEASURED), notes=[text])
    return Earlier(report, text, f"{pull.job.repository_url}/actions/runs/{link_of(status).run}")
