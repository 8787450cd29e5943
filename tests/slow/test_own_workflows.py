"""The project's own workflows, under the two linters."""

import pytest

from tests.slow.rigs.linters import actionlint, zizmor
from tests.slow.rigs.tools import sh
from tests.support.repo import PROJECT

pytestmark = pytest.mark.slow


def test_the_linters_find_nothing() -> None:
    workflows = sorted((PROJECT / ".github/workflows").glob("*.yml"))
    assert workflows
    assert sh(actionlint(), *workflows, cwd=PROJECT) == ""
    assert "No findings" in sh(zizmor(), "--offline", *workflows)
