"""A suite's golden set: its files, and the cases in them."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace

from prompt_eval.checks.types import Source
from prompt_eval.core import limits
from prompt_eval.core.errors import BadInput, MissingFile, Problem, ProblemList
from prompt_eval.core.text import quote
from prompt_eval.files.documents.read import READERS, Document
from prompt_eval.files.documents.references import Resolver
from prompt_eval.files.documents.workbooks import split_sheet
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.cases.case_checks import CaseChecks
from prompt_eval.suites.cases.dialect import listed_rows, too_many_cases
from prompt_eval.suites.cases.row import read_case
from prompt_eval.suites.cases.rows import read_rows
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.project import Suite

MayRun = Callable[[str, str], bool] | None
SIGNS = (
    *(b"file:/", b"file:\\", b"/*", b".py", *(ending.encode() for ending in READERS)),
    # A template can compute a name, and a workbook is packed.
    *(b"{{", b"{%", b"pk\x03\x04"),
)
# JSON and YAML can spell a sign with escapes of ASCII characters, and YAML can break it over two lines.
ESCAPE = re.compile(rb"\\(?:(?:x|u00|u000000)[2-7]|[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9])")


def case_files(suite: Suite, tree: Tree, problems: ProblemList | None = None) -> list[str]:
    """A pattern that matches nothing raises MissingFile, unless `problems` is there to take it."""
    found: dict[str, None] = {}
    for index, pattern in enumerate(suite.case_files):
        files, sheet = split_sheet(pattern)
        paths = [f"{path}#{sheet}" if sheet else path for path in tree.glob(files)]
        if not paths:
            place = suite.place.at("cases", index)
            missing = MissingFile(place, f"no file matches `{pattern}`. Correct the path.")
            if problems is None:
                raise missing
            problems.add(missing)
        found |= dict.fromkeys(paths)
    return list(found)


def may_read_other_files(suite: Suite, tree: Tree) -> bool:
    """Reads the golden set's own files, but does not parse them."""
    contents = [tree.read(split_sheet(path)[0]) for path in case_files(suite, tree)]
    shared = repr((suite.settings.rubric, [each.value for each in suite.checks])).encode()
    return any(map(may_name_files, [shared, *contents]))


def load_cases(
    suite: Suite, tree: Tree, prompt_uses: Set[str], embedded: Document | None, may_run: MayRun = None
) -> list[Case]:
    """`embedded` is the golden set inside the prompt's own file, if it has one."""
    problems = ProblemList()
    cases = sound_cases(replace(suite, tree=tree), prompt_uses, embedded, problems, may_run)
    problems.raise_any()
    if not cases:
        raise no_cases(suite)
    return cases


def sound_cases(
    suite: Suite,
    prompt_uses: Set[str],
    embedded: Document | None,
    problems: ProblemList,
    may_run: MayRun = None,
) -> list[Case]:
    """The cases that load. The faults of the others go to `problems`."""
    with problems.collect():
        rows = golden_rows(suite, prompt_uses, embedded, problems)
        return cases_of_rows(suite, prompt_uses, rows, problems, may_run)
    return []


def golden_rows(
    suite: Suite, prompt_uses: Set[str], embedded: Document | None, problems: ProblemList
) -> Iterator[Document]:
    if embedded:
        yield from listed_rows(embedded)
    for path in case_files(suite, suite.tree, problems):
        with problems.collect():
            yield from read_rows(suite.tree, path, prompt_uses, set(suite.settings.skip_unsupported))


def cases_of_rows(
    suite: Suite,
    prompt_uses: Set[str],
    rows: Iterable[Document],
    problems: ProblemList,
    may_run: MayRun = None,
) -> list[Case]:
    """Each gets an id of its own."""
    settings, resolve = suite.settings, Resolver(suite.tree)
    # Comparing two answers is a test in itself, so then a case needs no other.
    implied = [Document("answered", suite.place)] if settings.pairwise else []
    rubric = Document({"rubric": settings.rubric}, suite.place.at("rubric")) if settings.rubric else None
    checks = CaseChecks([*suite.checks, *implied], rubric, prompt_uses)
    source = Source(suite.tree, suite.place, settings.json_mode == "lenient", may_run=may_run)
    cases: dict[str, Case] = {}
    repeats: dict[str, int] = {}
    for number, (row, place) in enumerate(rows, start=1):
        if number > limits.CASES:
            raise too_many_cases(place.path)
        try:
            case = read_case(row, source._replace(place=place), checks, resolve)
        except Problem as problem:
            problems.add(problem)
            continue
        if case.id in cases and row.get("id") is not None:
            first = cases[case.id].place
            problems.add(
                BadInput(place.at("id"), f"the id {quote(case.id)} is taken by {first}. Rename one.")
            )
            continue
        name = case.id
        while case.id in cases:  # the same inputs or description again, perhaps with other checks
            repeats[name] = repeats.get(name, 1) + 1
            case = replace(case, id=f"{name}-{repeats[name]}")
        cases[case.id] = case
    return list(cases.values())


def no_cases(suite: Suite) -> BadInput:
    where = suite.case_files[0] if suite.case_files else suite.place
    draft = f"prompt-eval draft --suite {shlex.quote(suite.name)}"
    advice = f"Run `{draft}`, or write some." if suite.case_files else "Name their file under its `cases`."
    return BadInput(where, f"the suite `{suite.name}` has no cases. {advice}")


def may_name_files(content: bytes) -> bool:
    lower = content.lower()
    return any(sign in lower for sign in SIGNS) or bool(ESCAPE.search(lower))
