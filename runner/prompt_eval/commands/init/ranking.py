"""Orders what was found by how likely it is to be the prompt that matters, and says why."""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence, Set

from prompt_eval.commands.init.code.codebase import Codebase, module_name
from prompt_eval.commands.init.cues import Likeness, speaks_to_a_model, words_of
from prompt_eval.commands.init.finds import Find, telling_words
from prompt_eval.core.text import count

Reason = tuple[float, str]  # its weight, and the words for it, if it is worth any
ASIDE = re.compile(
    r"(?i)(?:^|/)(\w*examples?|samples?|demos?|cookbooks?|tutorials?|notebooks?|scripts|benchmarks?|evals?"
    r"|evaluations?|migrations?|alembic|seeds?|fixtures|mocks?|docs?|legacy|deprecated|archived?|experimental"
    r"|contrib|community|skills|\.github)/"
)
MAIN_WORDS = {
    "system",
    "main",
    "default",
    "base",
    "core",
    "agent",
    "assistant",
    "chat",
    "answer",
    "qa",
    "rag",
}
# The chores that most applications give a model beside their own job.
CHORE_WORDS = {
    *("title", "summary", "summarize", "summarization", "suggestion", "suggestions", "followup", "rephrase"),
    *("rewrite", "condense", "compact", "compress", "memory", "fix", "repair", "retry", "error", "judge"),
    *("eval", "test", "example", "examples", "old", "legacy", "deprecated", "fallback", "tool", "tools"),
}
USED = 3  # the least weight of a use that reaches a model


def rank(finds: Sequence[Find], codebase: Codebase, product: str) -> list[Find]:
    """`product` is the repository's name."""
    mentions = codebase.mentioning(word for each in finds for word in _called(each))
    scores = {}
    for find in finds:
        use = max(_uses(find, codebase, mentions), key=lambda reason: reason[0])
        if use[0] >= USED and find.kind == "prompt" and find.needs:
            find.likeness = Likeness.SURE
        reasons = [use, *_traits(find, set(words_of(product)))]
        scores[find], find.why = sum(weight for weight, _ in reasons), [why for _, why in reasons if why]
    return sorted(finds, key=lambda each: (not each.is_proposed, -scores[each], each.reference))


def _called(find: Find) -> list[str]:
    """What code would call it: the words of its key, or else its file's name and its folder's."""
    path, _, key = find.references[0].partition("#")
    words = [*re.findall(r"[\w-]+", key), *re.findall(r"[\w-]+", posixpath.splitext(path)[0])[-2:]]
    return [word for word in words if not word.isdecimal()]


def _users(find: Find, codebase: Codebase, mentions: Mapping[str, list[str]]) -> Iterator[str]:
    path, _, key = find.references[0].partition("#")
    names = re.findall(r"[\w-]+", key)
    if path in codebase.sources:
        name = find.definition.own_name if find.definition else names[0] if names else ""
        for user in mentions.get(name, ()):
            source = codebase.sources[user]
            if user == path:
                yield from [user] * (len(re.findall(rf"\b{re.escape(name)}\b", source)) > 1)
            elif not re.search(rf"(?m)^(?:const |def |function )?{re.escape(name)} ?[=(]", source) and (
                len(words_of(name)) > 1 or module_name(path) in codebase.imports(user)
            ):
                yield user
        return
    folder, file = posixpath.split(path)
    stem = file.partition(".")[0]
    for word in _called(find):
        for user in mentions.get(word, ()):
            source = codebase.sources[user]
            is_key = word in names and len(words_of(word)) > 1
            is_quoted = re.search(rf"""["'`/]{re.escape(word)}["'`]""", source)
            has_telling_name = bool(telling_words(stem))
            is_file = word == stem and (file in source or (is_quoted and len(words_of(stem)) > 1))
            is_folder = word == posixpath.basename(folder) and is_quoted and not has_telling_name
            if is_key or is_file or is_folder:
                yield user


def _uses(find: Find, codebase: Codebase, mentions: Mapping[str, list[str]]) -> Iterator[Reason]:
    yield 0, "no code names it"
    if find.kind == "app":
        yield 4, "calls a model"
    for user in dict.fromkeys(_users(find, codebase, mentions)):
        if ASIDE.search(user) and not ASIDE.search(find.reference):
            yield 0.5, f"used by {user}"
        elif user in codebase.callers:
            yield 4, f"used by {user}, which calls a model"
        elif caller := codebase.caller_beside(user):
            yield USED, f"used by {user}, one import from the model call in {caller}"
        else:
            yield 2, f"used by {user}"


def _traits(find: Find, product: Set[str]) -> Iterator[Reason]:
    path, _, key = find.references[0].partition("#")
    own = set(words_of(key or posixpath.basename(path).partition(".")[0]))
    around = set(words_of("/".join(posixpath.splitext(path)[0].split("/")[-2:])))
    if find.has_cases:
        yield 3, "has cases"
    if aside := ASIDE.search(path):
        yield -4, f"under {aside[1]}/"
    if _introduces(find.text, product):
        yield 2.5, "gives the model the product's name"
    elif speaks_to_a_model(find.text):
        yield 1, "gives the model a role"
    if main := sorted(own & MAIN_WORDS):
        yield 1.5 if own - {"system"} & MAIN_WORDS else 1, f"named `{main[0]}`"
    elif around & MAIN_WORDS:
        yield 0.5, ""
    if chores := sorted((own | around) & CHORE_WORDS - product):
        yield -1.5, f"seems to be a side task (`{chores[0]}`)"
    # Of `system_prompt` and `system_prompt_flash`, the plainer name is the usual prompt.
    yield -0.3 * len(set(telling_words(f"#{'_'.join(own)}")) - MAIN_WORDS - product), ""
    yield -0.15 * path.count("/"), ""
    if find.text:
        yield min(math.log2(1 + len(find.text) / 200), 5) * 0.7, count(len(find.text.split()), "word")
    if find.part_of:
        yield 0, f"part of {find.part_of}"
    elif find.likeness is Likeness.POSSIBLE and not find.has_cases:
        yield 0, "may not be a prompt"


def _introduces(text: str, product: Set[str]) -> bool:
    named = re.search(r"(?:You are|You're|our name is) \W*([A-Z][\w-]+(?: [A-Z]\w+)?)", text[:2000])
    return bool(named and any(len(word) > 3 and word in named[1].lower() for word in product - MAIN_WORDS))
