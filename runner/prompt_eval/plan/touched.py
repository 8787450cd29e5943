"""Tells whether a change can alter a suite's results, and opens as little as it can to find out."""

from contextlib import suppress

from prompt_eval.cases.keys import CHECK_KEYS, NOTE_KEYS, OWN_KEYS
from prompt_eval.errors import Problem
from prompt_eval.plan.loaded import Loaded
from prompt_eval.plan.types import SuitePlan
from prompt_eval.suites.models import ModelSettings
from prompt_eval.suites.project import Suite
from prompt_eval.values import digest


def is_touched(old: Loaded, new: Loaded) -> bool:
    if old.version != new.version or _model_differs(old, new):
        return True
    if any(of(old.suite) != of(new.suite) for of in (_request_settings, _case_settings)):
        return True
    # The two sides agree so far, so the base's files tell what both depend on, and no new code runs.
    try:
        return old.reads_anything_else_in(new.suite.tree)
    except Problem:
        return True


def golden_differs(old: Loaded, new: Loaded) -> bool:
    """Whether the change's cases may differ from the base's, which must have been loaded."""
    # A key of a case means something else once the prompt uses it as a variable.
    takes_over_a_key = (new.uses - old.uses) & (CHECK_KEYS | NOTE_KEYS | OWN_KEYS)
    return (
        _case_settings(old.suite) != _case_settings(new.suite)
        or bool(takes_over_a_key or old.embedded_cases or new.embedded_cases)
        or old.golden_files.differs_from(new.suite.tree)
    )


def changes_nothing(plan: SuitePlan, old: Loaded, new: Loaded) -> bool:
    """Whether both sides send the same requests and have the same tests, though some file differs."""
    if not plan.baseline or plan.broken or plan.is_new or golden_differs(old, new):
        return False
    return plan.baseline.setup.digest == plan.candidate.setup.digest and all(
        trial.baseline == trial.candidate for trial in plan.trials
    )


def _model_differs(old: Loaded, new: Loaded) -> bool:
    if _identity(old.suite.settings.model) != _identity(new.suite.settings.model):
        # A base without any model, as before the workflow existed, takes the pull request's.
        with suppress(Problem):
            return old.contract.model is not None
    return False


def _identity(model: ModelSettings | None) -> object:
    """All that can change a reply, which a price or a timeout cannot."""
    return model and model.model_dump(exclude={"price", "timeout"})


def _request_settings(suite: Suite) -> object:
    own = suite.settings
    # A model sees these as text, where `1` is not `true` and the order of keys counts.
    as_text = {name: repr(value) for name, value in own.vars.items()}, repr((own.tools, own.output_schema))
    return own.api, own.syntax, own.truncate, digest(own.params), as_text


def _case_settings(suite: Suite) -> object:
    own, checks = suite.settings, [each.value for each in suite.checks]
    return suite.case_files, digest(checks, own.json_mode, own.rubric, own.pairwise, own.skip_unsupported)
