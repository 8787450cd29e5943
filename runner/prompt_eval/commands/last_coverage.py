"""Which instructions `coverage` last found covered, so that `draft` can aim at the others."""

from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import mask
from prompt_eval.files.trees.git import Git

# By suite, their texts. It is a convenience, so a checkout that cannot keep it loses nothing else.
Covered = dict[str, list[str]]
ADAPTER = TypeAdapter(Covered)


def read_covered() -> Covered:
    with suppress(Problem, OSError, ValidationError):
        return ADAPTER.validate_json(_path().read_bytes())
    return {}


def keep_covered(covered: Covered) -> None:
    with suppress(Problem, OSError, ValueError):
        _path().write_text(mask(ADAPTER.dump_json(read_covered() | covered).decode()), "utf-8")


def _path() -> Path:
    git = Git.around(Path.cwd())
    return git.root / git.run("rev-parse", "--git-path", "prompt-eval-last-coverage.json")
