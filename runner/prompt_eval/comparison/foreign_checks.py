"""Lets a check break on a reply that it was not written for.

A custom check that reads `total` raises once the field is `amount`. As an error, that would leave no way
to merge the rename, or to mend a check that raises. The change's own checks must work on its own replies.
"""

from collections.abc import Container
from dataclasses import replace

from prompt_eval.checks.types import Answer, CannotCheck, Check, Miss, Question
from prompt_eval.plan.types import Trial


def for_baseline(trial: Trial, is_new_suite: bool) -> Trial:
    if is_new_suite or not trial.is_on_base or not trial.is_current:
        return _failing_if_broken(trial, range(len(trial.checks)))
    return _failing_if_broken(trial, trial.added | trial.dropped) if trial.added or trial.dropped else trial


def for_candidate(trial: Trial) -> Trial:
    if not trial.is_current:
        return _failing_if_broken(trial, range(len(trial.checks)))
    return _failing_if_broken(trial, trial.dropped) if trial.dropped else trial


def _failing_if_broken(trial: Trial, positions: Container[int]) -> Trial:
    checks = (_guarded(check) if index in positions else check for index, check in enumerate(trial.checks))
    return replace(trial, checks=tuple(checks))


def _guarded(check: Check) -> Check:
    test = check.test
    if isinstance(test, Question):  # a judge that gives no score is an outage, whatever the reply
        return check

    def guarded(answer: Answer) -> Miss | None:
        try:
            return test(answer)
        except CannotCheck as error:
            return Miss(str(error), f"`{check.name}` cannot be checked", final=True)

    return replace(check, test=guarded)
