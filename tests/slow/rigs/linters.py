"""The two linters for workflows."""

from pathlib import Path

from tests.slow.rigs.tools import conda


def actionlint() -> Path:
    return conda("actionlint", "actionlint") / "actionlint"


def zizmor() -> Path:
    """Run it with --offline."""
    return conda("zizmor", "zizmor") / "zizmor"
