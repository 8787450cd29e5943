"""What `run` last found in this checkout, for `run --failed` and `update`. It is kept in git's folder."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.results import Report, SuiteResult
from prompt_eval.files.trees.git import Git


class LastCase(BaseModel):
    input: str
    reply: str  # the change's, and a failing one if any failed. Empty if there was no answer
    has_blocked: bool
    passes: bool


class LastRun(BaseModel):
    suites: dict[str, dict[str, LastCase]] = {}


def read_last_run(git: Git) -> LastRun:
    try:
        return LastRun.model_validate_json(_path(git).read_bytes())
    except (OSError, ValidationError):
        raise Problem("There is no earlier run in this checkout. Start with `prompt-eval run`.") from None


def keep_last_run(git: Git, report: Report) -> None:
    """A run replaces what is known of the suites that it ran, and a partial run of its cases."""
    last = LastRun()
    with suppress(Problem):
        last = read_last_run(git)
    for suite in (each for each in report.suites if each.cases):
        kept = last.suites.get(suite.name, {}) if report.is_partial else {}
        blocked, cases = (
            _blocked(suite),
            (each for each in suite.cases if each.form in ("current", "adapted")),
        )
        for case in cases:
            sample = min(case.candidate, key=lambda each: all(each.passed))
            reply = "" if sample.unanswered else sample.output
            kept[case.id] = LastCase.model_construct(
                input=case.input, reply=reply, has_blocked=case.id in blocked, passes=all(sample.passed)
            )
        last.suites[suite.name] = kept
    with suppress(OSError, ValueError):  # a checkout that cannot be written to loses only this convenience
        partial = _path(git).with_suffix(".partial")
        partial.write_text(mask(last.model_dump_json()), "utf-8")
        partial.replace(_path(git))


def _blocked(suite: SuiteResult) -> set[str]:
    if suite.verdict == "pass":
        return set()
    lost = [*suite.regressions, *suite.not_resampled]
    # Where no single case is to blame, all that were lost are.
    rules = {each.rule for each in suite.reasons}
    others = [*suite.fragile, *suite.flaky] if not lost or "fragile" in rules else []
    others += suite.failing if rules & {"min_pass_rate", "no_case_passes"} else []
    unmeasured = suite.unmeasured if "unmeasured" in rules else []
    return {each.id for each in (*lost, *others)} | {each.id for each in unmeasured}


def _path(git: Git) -> Path:
    return git.root / git.run("rev-parse", "--git-path", "prompt-eval-last-run.json")
