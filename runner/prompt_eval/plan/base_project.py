"""Loads the base's project, whose rules judge the change."""

from contextlib import suppress

from prompt_eval.errors import Problem
from prompt_eval.suites.contract import highest_version, load_contract
from prompt_eval.suites.project import Project, Side, Suite, load_project


def load_base(side: Side | None, head: Project) -> Project | None:
    """None if the base sets no rules. Raises a Problem if its config cannot be used."""
    if side is None:
        return None
    base = load_project(side)
    if base.has_config or (base.suites and not head.has_config):
        return base
    # A layout without a model was never gated, so the config that arrives now is the first.
    return base if any(map(_has_model, base.suites.values())) else None


def _has_model(suite: Suite) -> bool:
    with suppress(Problem):
        return bool(suite.settings.model or load_contract(suite, highest_version(suite), suite.tree).model)
    return False
