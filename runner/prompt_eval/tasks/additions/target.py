"""Which suite, and which of its files, a case is added to."""

import posixpath

from prompt_eval.documents.workbooks import split_sheet
from prompt_eval.errors import Problem
from prompt_eval.phrases import quote, some
from prompt_eval.suites.project import Side, Suite, load_project, select_suites
from prompt_eval.trees.tree import WILDCARD


def files_of(suite: Suite) -> list[str]:
    """The suite's golden files, with those that its config names and that do not exist yet."""
    patterns = [split_sheet(pattern)[0] for pattern in suite.case_files]
    found = (suite.tree.glob(each) if WILDCARD.search(each) else [each] for each in patterns)
    return list(dict.fromkeys(path for paths in found for path in paths))


def choose_suite(side: Side, name: str | None, path: str | None) -> Suite:
    suites = select_suites(side, load_project(side), [name] if name else [])
    if path:
        suites = [suite for suite in suites if path in files_of(suite)]
        if not suites:
            whose = f"the suite {quote(name)}" if name else "any suite"
            raise Problem(
                f"{quote(path)} is not among the `cases` of {whose}, so it would never run. Add it there."
            )
    if len(suites) > 1:
        raise Problem(f"Say with `--suite` which suite is meant: {some((each.name for each in suites), 20)}.")
    return suites[0]


def regression_file(suite: Suite) -> str:
    files = files_of(suite)
    files = [path for path in files if "regression" in posixpath.basename(path).lower()] or files
    if not files:
        raise Problem(f"The suite {quote(suite.name)} has no golden file. Name one under its `cases`.")
    if len(files) > 1:
        raise Problem(f"Say with `--file` which file is meant: {some(files, 20)}.")
    return files[0]
