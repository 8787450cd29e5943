"""actionlint and zizmor pass on every workflow that we ship or use."""

import re
import shutil
from pathlib import Path

import pytest

from tests.slow.rigs.linters import actionlint, zizmor
from tests.slow.rigs.tools import sh
from tests.support.repo import PROJECT

pytestmark = pytest.mark.slow

EXAMPLES = sorted(
    path for path in (PROJECT / "examples").rglob("*.y*ml") if "\njobs:\n" in path.read_text("utf-8")
)
OWN = sorted((PROJECT / ".github/workflows").glob("*.y*ml"))
# Two of zizmor's defaults do not suit a file to paste. A hash in place of a tag would go stale, and an
# environment could not guard a key that every pull request needs.
FOR_EXAMPLES = """\
rules:
  unpinned-uses:
    config: {policies: {"*": ref-pin}}
  secrets-outside-env:
    disable: true
"""


def test_actionlint(tmp_path: Path) -> None:
    assert EXAMPLES
    sh(actionlint(), *OWN, cwd=PROJECT)
    # As a local action, ours has the examples' inputs and outputs checked against action.yml.
    sh("git", "init", "--quiet", tmp_path)
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(PROJECT / name, tmp_path)
    for number, path in enumerate(EXAMPLES):
        text = re.sub(r"[\w-]+/prompt-eval-action@v1", "./", path.read_text("utf-8"))
        (tmp_path / f".github/workflows/{number}-{path.name}").write_text(text, "utf-8")
    sh(actionlint(), cwd=tmp_path)


def test_zizmor(tmp_path: Path) -> None:
    (tmp_path / "zizmor.yml").write_text(FOR_EXAMPLES)
    strictly = (zizmor(), "--offline", "--strict-collection")
    sh(*strictly, PROJECT / "action.yml", PROJECT / "host/action.yml", *OWN)
    sh(*strictly, "--config", tmp_path / "zizmor.yml", *EXAMPLES)
