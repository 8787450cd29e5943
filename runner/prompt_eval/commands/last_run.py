"""What `run` last found in this checkout, for `run --failed` and `update`. It is kept in git's folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from prompt_eval.change.loaded import LoadedSuite
from prompt_eval.compare.scoring.score import REFUSED_WITHOUT_TEXT
from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.core.results import Report, Sample, SuiteResult
from prompt_eval.files.trees.git import Git
from prompt_eval.suites.project import Side, Suite, load_project
from prompt_eval.suites.prompt_spec import highest_version

WORSE = "the judge finds the suite's new replies worse"
DOUBTS = {
    "fragile": "the case is fragile, so the reply may be luck",
    "flaky": "its flip was not confirmed",
    "quarantined": "the case is in quarantine",
}


@dataclass(slots=True)
class LastCase:
    has_blocked: bool
    replies: list[str]  # the change's usable ones, those that failed first
    base_replies: list[str]
    failed: list[str]  # the labels of the checks that the first reply failed
    inputs_key: str
    prompt_key: str  # empty if it is not the suite's highest version that ran
    doubt: str = ""  # why its replies may be no better than the old ones


class LastRun(BaseModel):
    suites: dict[str, dict[str, LastCase]] = {}


def read_last_run(git: Git) -> LastRun:
    try:
        return LastRun.model_validate_json(_path(git).read_bytes())
    except (OSError, ValidationError):
        raise Problem(
            "There is no earlier run with a result in this checkout. Start with `prompt-eval run`."
        ) from None


def keep_last_run(git: Git, side: Side, report: Report) -> None:
    """A run replaces what is known of the suites that it ran, and a partial run of its cases."""
    last, suites = LastRun(), dict[str, Suite]()
    with suppress(Problem):
        suites = load_project(side).suites
    with suppress(Problem):
        last = read_last_run(git)
    for suite in (each for each in report.suites if each.cases):
        kept = last.suites.get(suite.name, {}) if report.is_partial else {}
        blocked, prompt_key = _blocked(suite), _prompt_key(suite, suites.get(suite.name))
        is_worse = any(each.confirmed and each.name in ("score", "pairwise") for each in suite.declines)
        for case in (each for each in suite.cases if each.form in ("current", "adapted")):
            samples = sorted(filter(_is_usable, case.candidate), key=lambda each: all(each.passed))
            results = zip(case.checks, samples[0].passed, strict=True) if samples else ()
            kept[case.id] = LastCase(
                has_blocked=case.id in blocked,
                replies=list(dict.fromkeys(each.output for each in samples)),
                base_replies=list(dict.fromkeys(each.output for each in case.baseline if _is_usable(each))),
                failed=[label for label, has_passed in results if not has_passed],
                inputs_key=case.inputs_key,
                prompt_key=prompt_key,
                doubt=DOUBTS.get(case.status, WORSE * (is_worse and case.status == "passing")),
            )
        last.suites[suite.name] = kept
    with suppress(OSError, ValueError):  # a checkout that cannot be written to loses only this convenience
        partial = _path(git).with_suffix(".partial")
        partial.write_text(mask(last.model_dump_json()), "utf-8")
        partial.replace(_path(git))


def _is_usable(sample: Sample) -> bool:
    is_without_text = sample.output in ("", REFUSED_WITHOUT_TEXT)
    return not (sample.unanswered or sample.crash or sample.is_rejected or is_without_text)


def _prompt_key(result: SuiteResult, suite: Suite | None) -> str:
    with suppress(Problem):
        loaded = suite and LoadedSuite(suite, highest_version(suite))
        if loaded and result.candidate and result.candidate.prompt == loaded.label:
            return loaded.prompt_key
    return ""


def _blocked(suite: SuiteResult) -> set[str]:
    if suite.verdict == "pass":
        return set()
    lost = [*suite.regressions, *suite.not_resampled]
    # Where no single case is to blame, all that were lost are.
    rules = {each.rule for each in suite.reasons}
    others = [*suite.fragile, *suite.flaky] if not lost or "fragile" in rules else []
    others += suite.failing if rules & {"min_pass_rate", "no_case_passes", "still_failing"} else []
    unmeasured = suite.unmeasured if "unmeasured" in rules else []
    return {each.id for each in (*lost, *others)} | {each.id for each in unmeasured}


def _path(git: Git) -> Path:
    return git.root / git.run("rev-parse", "--git-path", "prompt-eval-last-run.json")
