"""Looks through a repository for what there is to test."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prompt_eval.commands.init.code import codebase, in_code
from prompt_eval.commands.init.cues import Likeness
from prompt_eval.commands.init.find_cases import Golden, as_golden, pair
from prompt_eval.commands.init.find_prompts import (
    join_prompts,
    named_prompts,
    possible_prompts,
    prompts_in,
)
from prompt_eval.commands.init.finds import Find, find_of, telling_words
from prompt_eval.commands.init.from_promptfoo import is_promptfoo_config, promptfoo_finds
from prompt_eval.commands.init.ranking import product_of, rank
from prompt_eval.core.errors import BadInput, Problem
from prompt_eval.core.text import some, unknown
from prompt_eval.files.documents.read import READERS, Document, extension, is_table, read_document
from prompt_eval.files.trees.git import Git
from prompt_eval.files.trees.recording import RecordingTree
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.cases.rows import read_rows
from prompt_eval.suites.versions import file_of, is_pattern

# Files are opened in the order of these words in their paths, and then from the top down.
HINTS = ("promptfoo", "prompt", "golden", "eval", "system", "case", "test")
OPENED_FILES, OPENED_BYTES = 1000, 64 * 2**20
GUESSED_FILES = 200
# Documentation, a coding assistant's instructions, and the fixtures of ordinary tests.
FOR_OTHER_READERS = re.compile(
    r"(^|/)(docs?|\.github)/.*\.(mdx?|txt)$|(^|/)(AGENTS|CLAUDE|GEMINI|SKILL)\.md$"
    r"|(^|/)(tests?|__tests__|__mocks__|testdata|fixtures|e2e)/|[._](test|spec|stories|d|min)\.\w+$|(^|/)test_[^/]*$"
)
PROMPT_ENDINGS = re.compile(
    r"\.(txt|md|j2|jinja2?|tmpl|tpl|prompty?|toml|json|ya?ml)$|prompts/[^./]+$", re.IGNORECASE
)
HAS_ROWS = re.compile(rb"expected|assert|ideal|must_|checks|rubric|tests|scenarios|output_format")
OTHER_PEOPLES = {"node_modules", "site-packages", "vendor", "third_party", "venv", "dist", "__pycache__"}


@dataclass
class Survey:
    finds: list[Find] = field(default_factory=list)  # the likeliest first
    notes: list[str] = field(default_factory=list)


def survey(tree: WorkingTree, named: Sequence[str], cases: Sequence[str]) -> Survey:
    """`named` are prompts, promptfoo configs or folders to look in. Without any, it looks everywhere."""
    found, everything = Survey(), own_files(tree.root)
    files = [each for each in named if not (tree.root / each).is_dir()]
    folders = tuple(f"{each}/".removeprefix("./") for each in named if each not in files) if named else ("",)

    data = _likeliest(tree, [path for path in everything if extension(path) in READERS], found, "data files")
    documents = list(_documents(tree, [*files, *data]))
    taken = set(cases)
    for config in filter(is_promptfoo_config, documents):
        taken |= _files_of_tests(tree, config.place.path)
        if config.place.path in files or config.place.path.startswith(folders):
            found.finds += promptfoo_finds(tree, config, found.notes)
    taken.update(*(each.reads for each in found.finds))
    sets = [golden for each in documents if each.place.path not in taken and (golden := as_golden(each))]

    not_prompts = taken | {each.path for each in sets if each.has_checks}
    own = [path for path in everything if not FOR_OTHER_READERS.search(path)]
    inside = [path for path in own if path.startswith(folders) and path not in not_prompts]
    opened = _likeliest(tree, list(filter(PROMPT_ENDINGS.search, inside)), found, "files")
    code = codebase.Codebase(tree.root, [path for path in own if path.endswith(codebase.ENDINGS)])
    parsed, likely = in_code.likeliest(code, inside)
    if len(parsed) < likely or not code.is_whole:
        found.notes.append(
            f"Only the likeliest {len(parsed):,} source files were read for prompts. "
            "To look closer, name a folder: `prompt-eval init --list FOLDER`."
        )
    finds = join_prompts(tree, prompts_in(tree, sorted(opened)))
    finds += in_code.finds_in_code(tree, {path: code.sources[path] for path in parsed})
    chosen = _named(tree, [each for each in files if each not in taken])
    references = {each.references for each in chosen}
    finds = chosen + [each for each in finds if each.references not in references]

    product = product_of(tree)
    if cases:
        for each in [each for each in chosen if each.is_proposed] or rank(finds, code, product)[:1]:
            each.cases = list(cases)
    else:
        known = {file_of(each.reference) for each in finds}.union(*(each.reads for each in finds))
        others = [path for path in opened if path not in known][:GUESSED_FILES]
        left = _give_cases(tree, finds, [each for each in sets if each.path not in known], others)
        if left and not named:
            found.notes.append(
                f"These look like tests, but it is not clear of which prompt: {some(left)}. "
                "A suite's `cases` need a column or key for each of its prompt's variables, or `input`."
            )
    found.finds = rank(found.finds + finds, code, product)
    return found


def _named(tree: WorkingTree, references: Sequence[str]) -> list[Find]:
    """What a person calls a prompt is one, whatever it looks like."""
    finds: list[Find] = []
    sources = {file_of(each): "" for each in references if file_of(each).endswith(in_code.ENDINGS)}
    sources = {path: tree.text(path) for path in sources if not is_pattern(path)}
    for find in in_code.finds_in_code(tree, sources):
        if file_of(find.reference) in references or set(find.references) <= set(references):
            finds.append(find)
    parts = []
    for reference in references:
        path, _, key = reference.partition("#")
        if any(reference in (*each.references, file_of(each.reference)) for each in finds):
            continue
        definitions = {each.name: each for each in in_code.definitions_of(path, sources.get(path, ""))}
        if path not in sources or (key and find_of(tree, [reference], [None]).prompt):
            parts += named_prompts(tree, reference)
        elif key and key in definitions:
            finds.append(in_code.find_for(tree, definitions[key]))
        else:
            advice = (
                unknown("name", key, filter(None, definitions)) if key else f"Name it, as in `{path}#NAME`."
            )
            raise BadInput(path, f"no prompt was found here. {advice[0].upper()}{advice[1:]}")
    finds += join_prompts(tree, parts)
    for find in finds:
        if find.reference in references:
            find.likeness, find.part_of = Likeness.SURE, ""
    return finds


def _give_cases(
    tree: WorkingTree, finds: list[Find], sets: Sequence[Golden], others: Sequence[str]
) -> list[str]:
    """Adds those of the `others` that a golden set shows to be prompts. Returns the sets that are left."""
    ready = [each for each in finds if not each.left_to_do]
    left = pair([each for each in ready if each.is_proposed or (each.needs and not each.part_of)], sets)
    if left:
        guessed = join_prompts(tree, list(possible_prompts(tree, others)))
        shown = _shown_by_their_cases([*(each for each in ready if not each.is_proposed), *guessed], left)
        finds += (each for each in shown if each in guessed)
    paired = {path for each in finds for path in each.cases}
    return [each.path for each in left if each.path not in paired]


def _shown_by_their_cases(finds: Sequence[Find], sets: Sequence[Golden]) -> list[Find]:
    """Files that nothing marks as prompts, but for a golden set with their variables or their name."""
    names = {"-".join(telling_words(each.path)) for each in sets}
    finds = [each for each in finds if not each.part_of and (each.needs or each.name in names)]
    pair(finds, sets)
    return [each for each in finds if each.cases]


def _likeliest(tree: WorkingTree, paths: list[str], found: Survey, what: str) -> list[str]:
    """As many of the files as can be opened quickly."""

    def order(path: str) -> tuple[int, int]:
        lower = path.lower()
        return next((index for index, hint in enumerate(HINTS) if hint in lower), len(HINTS)), path.count("/")

    chosen, left = [], OPENED_BYTES
    for path in sorted(paths, key=order)[:OPENED_FILES]:
        with suppress(OSError):
            if (size := (tree.root / path).stat().st_size) <= left:
                chosen.append(path)
                left -= size
    if len(paths) > OPENED_FILES or len(chosen) < len(paths):
        found.notes.append(
            f"Only the likeliest {len(chosen):,} of {len(paths):,} {what} were opened. "
            "To name others: `prompt-eval init PROMPT --cases FILE`."
        )
    return chosen


def _documents(tree: WorkingTree, paths: Sequence[str]) -> Iterator[Document]:
    for path in dict.fromkeys(paths):
        with suppress(Problem):
            # Searching the bytes is far quicker than parsing a lock file.
            if is_table(path) or path.endswith(".jsonl") or HAS_ROWS.search(tree.read(path)):
                yield read_document(tree, path)


def _files_of_tests(tree: WorkingTree, config: str) -> set[str]:
    """The files that a config's tests draw on are neither prompts nor golden sets of their own."""
    recording = RecordingTree(tree)
    with suppress(Problem):
        deque(read_rows(recording, config), maxlen=0)
    return set(recording.files)


def own_files(root: Path) -> list[str]:
    """What git does not ignore, less dependencies and hidden folders."""
    if (root / ".git").exists():
        paths = Git(root).names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    else:
        paths = list(_walk(root))
    is_own = {folder: all(map(_is_own, folder.split("/"))) for folder in {_folder(path) for path in paths}}
    return sorted({path for path in paths if is_own[_folder(path)]})


def _walk(root: Path) -> Iterator[str]:
    for top, folders, names in os.walk(root):
        folders[:] = filter(_is_own, folders)
        folder = Path(top).relative_to(root).as_posix()
        yield from (f"{folder}/{name}".removeprefix("./") for name in names)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _is_own(folder: str) -> bool:
    # GitHub Models prompts are often kept under .github.
    return folder == ".github" or not (folder.startswith(".") or folder in OTHER_PEOPLES)
