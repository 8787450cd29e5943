"""Finds a repository's prompts, and joins the files that make one: versions, or a system and a user file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from prompt_eval.commands.init.cues import (
    Likeness,
    directions,
    likeness,
    names_a_prompt,
    speaks_to_a_model,
    words_of,
)
from prompt_eval.commands.init.finds import Find, find_of
from prompt_eval.core.errors import BadInput, BrokenPrompt, Problem
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.prompts.data import SYSTEM_KEYS, USER_KEYS, candidates, is_langchain_prompt, read_data
from prompt_eval.suites.prompts.documents import document_of
from prompt_eval.suites.prompts.github_models import is_github_prompt
from prompt_eval.suites.prompts.jinja import BARE_JSON
from prompt_eval.suites.prompts.json_template import read_json
from prompt_eval.suites.prompts.load import load_prompt, reader_of
from prompt_eval.suites.prompts.python_file import Computed, read_names, read_python, texts_in
from prompt_eval.suites.prompts.syntaxes import SIGNS, guess_syntax
from prompt_eval.suites.prompts.text import OPENING, read_markdown, read_text
from prompt_eval.suites.prompts.types import PromptFile, Syntax
from prompt_eval.suites.versions import NOT_PROMPTS, VERSION, file_of, is_pattern, versions

OWN_ENDINGS = (".prompt.yml", ".prompt.yaml", ".prompty", ".prompt")
TEXT_ENDINGS = (".txt", ".md", ".mdx", ".markdown", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl")
# A partial, a repository's own papers, tests, and the files of other tools.
OTHER_FILES = re.compile(
    r"_(?!.*\.py$)|readme|changelog|contributing|licen[cs]e|requirements|test_|promptfooconfig|prompt-eval\."
    r"|package\.|.*[-.]lock\.|tsconfig|pyproject|.*compose.*\.ya?ml|openapi|swagger|.*schema\.json"
)
TRANSLATIONS = re.compile(
    r"(?i)(^|/)_?(locales?|i18n|l10n|translations?|lang(uage)?s?)/|/[a-z]{2}([-_][a-z]{2,4})?\.json$"
)
MAY_HOLD_ONE = re.compile(r"prompt|system|instruction|role|template|you are", re.IGNORECASE)
# Between quotation marks, it may be a placeholder in an example.
UNQUOTED_VARIABLE = re.compile(r'(?<!["{])\{[A-Za-z_]\w*\}')
# Jinja, Handlebars and Go templates have these. `str.format` has none.
OTHER_TEMPLATES = re.compile(r"\{%|\{\{[-~]?\s*(?:[#/>.]|if |range )")
DOUBLED_JSON = re.compile(r'\{\{\s*"[^"\n]*":')
MANY_DIRECTIONS = 3
LARGEST_FILE = 1_000_000
VERSION_MARK = re.compile(rf"(?<![A-Za-z0-9])v{VERSION.pattern}")
USER_WORDS = ("user", "human", "task", "instance")
HOLDS_PROMPTS = re.compile(r"prompts/|(^|/)prompt([_-]?templates?)?/", re.IGNORECASE)
LONGEST_GUESS = 20_000


class Part(NamedTuple):
    reference: str  # `path` or `path#key`
    syntax: Syntax | None  # None: the config need not set it
    text: str = ""
    likeness: Likeness = Likeness.SURE


def sniff(tree: Tree, path: str) -> list[Part]:
    """The prompts in a file. A file that cannot be read has none."""
    name = posixpath.basename(path).lower()
    if OTHER_FILES.match(name) or "#" in path:
        return []
    if name.endswith(OWN_ENDINGS):
        return [Part(path, None)]
    holds_data = reader_of(path) in (read_data, read_json, read_python) and not name.endswith(".jsonl")
    if holds_data and TRANSLATIONS.search(path) and "prompts" not in path.lower():
        return []
    with suppress(Problem, RecursionError):
        if (holds_data or name.endswith(TEXT_ENDINGS) or "." not in name) and len(
            tree.read(path)
        ) <= LARGEST_FILE:
            return list(_in_data(tree, path) if holds_data else _in_text(tree, path))
    return []


def _in_text(tree: Tree, path: str) -> Iterator[Part]:
    text = tree.text(path)
    name = posixpath.basename(path).partition(".")[0]
    is_markdown = reader_of(path) is read_markdown
    # `triage_prompt.md` is a prompt, and `prompt-cleanup-plan.md` is about one.
    is_named = names_a_prompt("".join(words_of(name)[-1:])) or (
        names_a_prompt(name) and "system" in name.lower()
    )
    is_placed = HOLDS_PROMPTS.search(path) or is_named
    if not text.strip():
        return
    # Manuals quote prompts further down.
    if OPENING.match(text) or speaks_to_a_model(text[: 300 if is_markdown else None]):
        yield with_syntax(tree, path, text)
    elif is_placed or (not is_markdown and directions(text) >= MANY_DIRECTIONS):
        is_paper = is_markdown and not HOLDS_PROMPTS.search(path) and directions(text) < 2
        yield with_syntax(tree, path, text)._replace(
            likeness=Likeness.POSSIBLE if is_paper else Likeness.SURE
        )
    elif "prompt" in path.lower() and directions(text):
        yield with_syntax(tree, path, text)._replace(likeness=Likeness.POSSIBLE)


def _in_data(tree: Tree, path: str) -> Iterator[Part]:
    text = tree.text(path)
    if not MAY_HOLD_ONE.search(path + text):
        return
    if reader_of(path) is read_python:
        names = read_names(PromptFile(tree, path))[0]
        values = [each for name, value in names.items() for each in candidates(value, name)]
    else:
        try:
            values = list(candidates(document_of(PromptFile(tree, path)).value))
        except Problem:
            if '"role"' in text and reader_of(path) is read_json and load_prompt([path], tree, None):
                yield Part(path, None)  # it is JSON only once it is rendered
            return
    alike = {}
    for key, value in values:
        with suppress(Computed):
            alike[key] = _likeness(value, str(key), path)
    # The user's text beside a system prompt is its other half, however plain it looks.
    for key in [key for key, found in alike.items() if found]:
        alike |= {user: alike[key] for user in _as_user(str(key)) if user in alike}
    for key, value in values:
        with suppress(Problem, Computed):
            if found := alike.get(key):
                has_own_syntax = isinstance(value, dict) and _has_own_format(value)
                text, reference = "\n".join(texts_in(value)), f"{path}#{key}" if key else path
                part = with_syntax(tree, reference, "" if has_own_syntax else text)
                yield part._replace(text=text, likeness=found)


def with_syntax(tree: Tree, reference: str, text: str) -> Part:
    return Part(reference, _syntax(tree, reference, text), text)


def _loads(tree: Tree, reference: str, syntax: Syntax | None) -> bool:
    with suppress(Problem):
        return bool(load_prompt([reference], tree, syntax))
    return False


def _syntax(tree: Tree, reference: str, text: str) -> Syntax | None:
    """Braces that `str.format` would reject are text. Any other fault is for `check` to name."""
    guess = guess_syntax(text)
    # Doubled braces that are not Jinja's are there to be halved.
    if guess in (None, "none") and "{{" in text and not OTHER_TEMPLATES.search(text):
        is_mixed = SIGNS["format"].search(text) or DOUBLED_JSON.search(text)
        is_jinja = SIGNS[None].search(text) and (not is_mixed or _loads(tree, reference, None))
        if not is_jinja and _loads(tree, reference, "format"):
            return "format"
    try:
        load_prompt([reference], tree, guess)
    except BrokenPrompt:
        if guess == "format" and BARE_JSON.search(text) and UNQUOTED_VARIABLE.search(text):
            return "replace"
        if "#" in reference:  # a value under a key was only a guess to begin with
            load_prompt([reference], tree, None)
        return None
    except BadInput:
        if reader_of(reference.partition("#")[0]) not in (read_text, read_markdown):
            raise
    return guess


def _has_own_format(value: dict[str, Any]) -> bool:
    return is_github_prompt(value) or is_langchain_prompt(value)


def _likeness(value: Any, key: str, path: str) -> Likeness:
    is_near = "prompt" in path.lower()
    if isinstance(value, list) or (isinstance(value, dict) and "messages" in value):
        # Messages may as well be a saved conversation.
        is_sure = is_near or names_a_prompt(key) or re.search(r"'system'|\{\{? ?\w+ ?\}", repr(value))
        return Likeness.SURE if is_sure else Likeness.POSSIBLE
    if isinstance(value, dict):
        if _has_own_format(value) and ("template" in value or "template_path" in value):
            return Likeness.SURE
        return max(
            _likeness(value.get(name) or "", f"{key}.{name}", path) for name in SYSTEM_KEYS + USER_KEYS
        )
    if not isinstance(value, str) or key.lower().endswith("description"):
        return Likeness.NONE
    return likeness(value, key.rpartition(".")[2], is_near or names_a_prompt(key.rpartition(".")[0]))


def prompts_in(tree: Tree, paths: Sequence[str]) -> list[Part]:
    return [found for path in paths if not path.endswith(NOT_PROMPTS) for found in sniff(tree, path)]


def named_prompts(tree: Tree, reference: str) -> list[Part]:
    """What a person or another tool's config calls a prompt is one, whatever it looks like."""
    if is_pattern(reference) and (highest := versions(tree, reference)[-1:]):
        return [each._replace(reference=reference) for each in named_prompts(tree, highest[0])[:1]]
    found = [
        each
        for each in sniff(tree, file_of(reference))
        if reference in (each.reference, file_of(each.reference))
    ]
    is_text = reader_of(reference) in (read_text, read_markdown) and "#" not in reference
    return found or [with_syntax(tree, reference, tree.text(reference)) if is_text else Part(reference, None)]


def possible_prompts(tree: Tree, paths: Sequence[str]) -> Iterator[Part]:
    """Text that only a golden set that fits it would show to be a prompt."""
    for path in paths:
        if path.lower().endswith(TEXT_ENDINGS) and not OTHER_FILES.match(path.rpartition("/")[2].lower()):
            with suppress(Problem):
                if len(text := tree.text(path)) <= LONGEST_GUESS and text.strip():
                    yield with_syntax(tree, path, text)


def join_prompts(tree: Tree, found: Sequence[Part]) -> list[Find]:
    parts = _join_versions(tree, {each.reference: each for each in found})
    users = {each: user for each in parts for user in reversed(_as_user(each)) if user in parts}
    taken, finds = set(users.values()), []
    for first in (each for each in parts if each not in taken):
        references = (first, users[first]) if first in users else (first,)
        group = [parts[each] for each in references]
        find = find_of(tree, references, _likeliest_first([each.syntax for each in group[::-1]]))
        find.text, find.likeness = (
            "\n".join(each.text for each in group),
            max(each.likeness for each in group),
        )
        finds.append(find)
    wholes = {
        path: each.reference for each in finds for path in each.reads - set(map(file_of, each.references))
    }
    for find in finds:
        find.part_of = wholes.get(find.reference, "")
    return finds


def _likeliest_first(syntaxes: list[Syntax | None]) -> list[Syntax | None]:
    """Of two files, the one with variables knows the syntax, and that is usually the user's."""
    return sorted(syntaxes, key=lambda syntax: (syntax == "none", syntax is None))


def _join_versions(tree: Tree, parts: dict[str, Part]) -> dict[str, Part]:
    families = defaultdict[str, list[str]](list)
    for reference in parts:
        path, mark, key = reference.partition("#")
        *_, last = None, *VERSION_MARK.finditer(path)
        families[f"{path[: last.start()]}v*{path[last.end() :]}{mark}{key}" if last else reference] += [
            reference
        ]
    joined: dict[str, Part] = {}
    for pattern, members in families.items():
        ordered = []
        # One folder named `v1` is more often an API's version than a prompt's.
        if members != [pattern] and (len(members) > 1 or "*" in pattern.rpartition("/")[2]):
            with suppress(Problem):
                ordered = versions(tree, pattern)
        if ordered:
            joined[pattern] = parts.get(ordered[-1], parts[members[-1]])
        else:
            joined |= {each: parts[each] for each in members}
    covered = {each for pattern in joined.keys() - parts.keys() for each in versions(tree, pattern)}
    return {reference: part for reference, part in joined.items() if reference not in covered}


def _as_user(reference: str) -> list[str]:
    """The reference with each word for the user's part in place of its last `system`."""
    if not (found := re.search(r"(?i)system(?!.*system)", reference)):
        return []
    spell = str.upper if found[0].isupper() else str.title if found[0].istitle() else str.lower
    return [reference[: found.start()] + spell(word) + reference[found.end() :] for word in USER_WORDS]
