"""Orders what was found by how likely it is to be the prompt that matters, and says why."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from prompt_eval.commands.init.code.codebase import Codebase, module_name
from prompt_eval.commands.init.cues import Likeness, directions, speaks_to_a_model, words_of
from prompt_eval.commands.init.finds import Find, telling_words
from prompt_eval.core.errors import Problem
from prompt_eval.core.text import count
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.suites.versions import file_of

Reason = tuple[float, str]  # its weight, and the words for it, if it is worth any
ASIDE = re.compile(
    r"(?i)(?:^|/)(\w*examples?|samples?|demos?|cookbooks?|tutorials?|notebooks?|scripts|benchmarks?|evals?"
    r"|evaluations?|migrations?|alembic|seeds?|mocks?|docs?|legacy|deprecated|archived?|experimental"
    r"|contrib|community|skills|\.github)/|(bench(?:mark)?|(?<=\.)eval|legacy)[^/]*$"
)
MAIN_WORDS = {
    *("system", "main", "default", "base", "core", "agent", "assistant", "chat", "answer", "ask", "qa"),
    *("rag", "persona", "personality"),
}
# The chores that most applications give a model beside their own job.
CHORE_WORDS = {
    *("title", "summary", "summarize", "summarization", "suggestion", "suggestions", "followup", "rephrase"),
    *(
        "rewrite",
        "condense",
        "compact",
        "compaction",
        "compress",
        "compression",
        "memory",
        "fix",
        "repair",
        "retry",
        "error",
        "judge",
    ),
    *("eval", "test", "example", "examples", "old", "legacy", "deprecated", "fallback", "tool", "tools"),
}
MARKUP = re.compile(r"<[^<>]*>|\([^()\s]*\)|!\[[^][]*\]")
STEM = 6  # letters
USED = 3  # the least weight of a use that reaches a model


class Product(NamedTuple):
    name: set[str]  # the words of the repository's
    purpose: set[str]  # the stems of the words with which its README opens


def product_of(tree: WorkingTree) -> Product:
    opening = ""
    with suppress(Problem):
        opening = MARKUP.sub("", tree.text("README.md")[:20_000])
    return Product(set(words_of(tree.root.name)), {word[:STEM] for word in words_of(opening)[:150]})


def rank(finds: Sequence[Find], codebase: Codebase, product: Product) -> list[Find]:
    mentions = codebase.mentioning(word for each in finds for word in _called(each))
    # A key that several files have does not tell which of them the code reads.
    keys = {(word, file_of(each.reference)) for each in finds for word in _key_words(each)}
    shared = {word for word, files in Counter(word for word, _ in keys).items() if files > 1}
    scores, only_model = {}, codebase.model_in(each for each in codebase.callers if not ASIDE.search(each))
    for find in finds:
        if file_of(find.reference) in codebase.sources:
            users = _users_of_code(find, codebase, mentions)
        else:
            users = _users_of_file(find, codebase, mentions, shared)
        uses = {user: _use(find, user, codebase) for user in dict.fromkeys(users)}
        own = (
            (4, "calls a model")
            if find.definition and find.definition.calls_a_model
            else (0, "no code names it")
        )
        use = max([own, *uses.values()], key=lambda reason: reason[0])
        if use[0] >= USED and find.kind != "app" and directions(find.text) + bool(find.needs) >= 2:
            find.likeness = Likeness.SURE
        others = uses.keys() - {file_of(find.reference), file_of(find.part_of)}
        if any(uses[user][0] >= USED for user in others):
            find.part_of = ""  # it is also sent by itself
        near = [file_of(find.reference), *(user for user in uses if uses[user][0] >= USED)]
        find.model_in_code = codebase.model_in(near) or only_model
        reasons = [use, *_traits(find, product)]
        scores[find], find.why = sum(weight for weight, _ in reasons), [why for _, why in reasons if why]
    return sorted(finds, key=lambda each: (not each.is_proposed, -scores[each], each.reference))


def _key_words(find: Find) -> list[str]:
    return re.findall(r"[^\W\d][\w-]*", find.references[0].partition("#")[2])


def _called(find: Find) -> list[str]:
    """What code would call it: by its key, its file's name or its folder's."""
    *folders, file = file_of(find.references[0]).split("/")
    return [*_key_words(find), file.partition(".")[0], *folders[-1:]]


def _users_of_code(find: Find, codebase: Codebase, mentions: Mapping[str, list[str]]) -> Iterator[str]:
    path = file_of(find.reference)
    name = find.definition.own_name if find.definition else next(iter(_key_words(find)), "")
    for user in mentions.get(name, ()):
        source = codebase.sources[user]
        if user == path:
            yield from [user] * (len(re.findall(rf"{name}\b", source)) > 1)
        # One word may be any word, and a file that defines the name means its own.
        elif len(words_of(name)) > 1 or module_name(path) in codebase.imports(user):
            defines = rf"\n(?:export )?(?:const |[ \t]*def |function )?{name} ?[=(]"
            yield from [user] * (not re.search(defines, "\n" + source))


def _users_of_file(
    find: Find, codebase: Codebase, mentions: Mapping[str, list[str]], shared: Set[str]
) -> Iterator[str]:
    folder, file = posixpath.split(file_of(find.references[0]))
    stem, keys = file.partition(".")[0], set(_key_words(find)) - shared
    for word in _called(find):
        # One word may be any word, and a folder says which `system.md` is meant.
        is_telling = len(words_of(word)) > 1
        signs = [word] * (is_telling and word in keys) + [file] * (word == stem != file)
        if (word == stem and (is_telling or word == file)) or (
            folder.endswith(word) and not telling_words(stem)
        ):
            signs += [f"{mark}{word}{mark}" for mark in "\"'`/"]
        for user in mentions.get(word, ()) if signs else ():
            yield from [user] * any(sign in codebase.sources[user] for sign in signs)


def _use(find: Find, user: str, codebase: Codebase) -> Reason:
    if ASIDE.search(user) and not ASIDE.search(find.reference):
        return 0.5, f"used by {user}"
    if user in codebase.callers:
        return 4, f"used by {user}, which calls a model"
    if caller := codebase.caller_beside(user):
        return USED, f"used by {user}, one import from the model call in {caller}"
    return 2, f"used by {user}"


def _traits(find: Find, product: Product) -> Iterator[Reason]:
    path, _, key = find.references[0].partition("#")
    *folders, stem = posixpath.splitext(path)[0].split("/")
    own = set(words_of(key.rpartition(".")[2] if find.definition else f"{stem} {key}"))
    around = set(words_of(" ".join([*folders[-1:], stem, key])))
    telling = set(telling_words(f"#{'_'.join(own)}")) - MAIN_WORDS
    telling = telling or set(telling_words(f"#{stem}")) - MAIN_WORDS - {"route", "app", "llm", "ai"}
    purpose = {word for word in around if word[:STEM] in product.purpose and len(word) > 3} | product.name
    needs = {"".join(words_of(name)) for name in find.needs}
    if find.has_cases:
        yield 3, "has cases"
    if aside := ASIDE.search(path):
        yield -4, f"among the `{aside[1] or aside[2]}` files"
    if _introduces(find.text, product.name):
        yield 2.5, "gives the model the product's name"
    elif speaks_to_a_model(find.text):
        yield 1, "gives the model a role"
    if main := sorted(own & MAIN_WORDS):
        yield 1.5 if len(main) > 1 or not telling else 1, f"named `{main[0]}`"
    elif around & MAIN_WORDS:
        yield 0.5, ""
    if chores := sorted(around & CHORE_WORDS - purpose):
        yield -1.5, f"seems to be a side task (`{chores[0]}`)"
    if {"context", "contextstr", "documents", "sources"} & needs and {
        "question",
        "query",
        "querystr",
    } & needs:
        yield 1.5, "answers a question from sources"
    yield -0.5 * bool(find.left_to_do), ""
    # Of `system_prompt` and `system_prompt_flash`, the plainer name is the usual prompt.
    yield -0.4 * len(telling - purpose), ""
    yield 0.7 * bool(telling & purpose), ""
    yield 0.7 * ("prompt" in path.lower()) - 0.15 * len(folders), ""
    if find.text:
        # What only wraps another prompt comes after it.
        length = (
            (len(find.text) + len(find.definition.text)) / 2
            if find.kind == "builder" and find.definition
            else len(find.text)
        )
        yield min(math.log2(1 + length / 200), 5) * 0.7, count(len(find.text.split()), "word")
    if find.part_of:
        yield 0, f"part of {find.part_of}"
    elif find.likeness is Likeness.POSSIBLE and not find.has_cases:
        yield 0, "may not be a prompt"


def _introduces(text: str, product: Set[str]) -> bool:
    named = re.search(r"(?:You are|You're|our name is) \W*([A-Z][\w-]+(?: [A-Z]\w+)?)", text[:2000])
    return bool(named and any(len(word) > 3 and word in named[1].lower() for word in product - MAIN_WORDS))
