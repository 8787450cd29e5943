"""Finds the prompts in Python and TypeScript, and says for each which kind of suite can test it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from prompt_eval.commands.init.code import python, typescript
from prompt_eval.commands.init.code.codebase import Codebase, module_name
from prompt_eval.commands.init.code.definitions import Definition
from prompt_eval.commands.init.cues import Likeness, likeness, names_a_prompt
from prompt_eval.commands.init.find_prompts import join_prompts, sniff
from prompt_eval.commands.init.finds import Find, find_of
from prompt_eval.files.trees.tree import Tree
from prompt_eval.programs.types import NODE_ENDINGS

ENDINGS = (".py", *NODE_ENDINGS)
LOCAL_PROMPT = re.compile(
    r"""(?i)(prompt|instructions|system)\s*[=:][\s(]*(?:\w+\.?\w*\()?f?["'`]\s*\w+ \w"""
)
PARSED_BYTES = 5_000_000
# What a file with a prompt is likely to hold, in lower case, and how much each counts.
SIGNS = {
    **dict.fromkeys(("you are ", "you're a", "your task", "your job", "你是"), 5),
    **dict.fromkeys(('prompt = "', 'prompt = f"', "prompt = `", "prompt = '", "prompt = f'", "prompt: `"), 4),
    **dict.fromkeys(("prompt =", "prompt=", "prompt(", "prompt:", 'template = "', "template = `"), 1),
    **dict.fromkeys(("instructions =", "instructions=", "instructions:", '"system"', "'system'"), 1),
    **dict.fromkeys(('"role"', "'role'", "role: ", "role=", "systemmessage", "system_message"), 1),
}


def likeliest(codebase: Codebase, paths: Sequence[str]) -> tuple[list[str], int]:
    """As many of the files as can be parsed quickly, and how many might hold a prompt."""
    weights = {}
    for path in paths:
        if path.endswith(ENDINGS) and (lower := codebase.sources.get(path, "").lower()):
            signs = sum(weight for sign, weight in SIGNS.items() if sign in lower)
            if signs := signs + 5 * ("prompt" in path.lower()):
                weights[path] = signs + 2 * (path in codebase.callers)
    chosen, left = [], PARSED_BYTES
    for path in sorted(weights, key=lambda each: -weights[each]):
        if (size := len(codebase.sources[path])) <= left:
            chosen.append(path)
            left -= size
    return sorted(chosen), len(weights)


def finds_in_code(tree: Tree, sources: dict[str, str]) -> list[Find]:
    definitions = [each for path, source in sources.items() for each in definitions_of(path, source)]
    _link_parts(definitions, sources)
    by_file = defaultdict[str, dict[Definition, Likeness]](dict)
    for each in definitions:
        if alike := _likeness(each):
            by_file[each.path][each] = alike
    finds = [find for path, found in by_file.items() for find in _finds_of_file(tree, path, found)]
    # A suite for the whole tests every part, if it can run as it is.
    wholes = {
        part.reference: find.reference
        for find in finds
        if find.definition and not find.left_to_do and find.likeness is Likeness.SURE
        for part in find.definition.parts
    }
    for find in finds:
        find.part_of = wholes.get(find.references[0], find.part_of)
    return finds


def definitions_of(path: str, source: str) -> list[Definition]:
    """Of two with one name, the later counts, unless it has less text."""
    found: dict[str, Definition] = {}
    with suppress(RecursionError, MemoryError):
        for each in (python if path.endswith(".py") else typescript).read(path, source):
            if each.name not in found or len(each.text) >= len(found[each.name].text):
                found[each.name] = each
    return list(found.values())


def find_for(tree: Tree, definition: Definition, alike: Likeness = Likeness.SURE) -> Find:
    """A Python function that only puts text together needs no code to run."""
    find = Find((definition.reference,), None, None, set())
    if definition.path.endswith(".py") and definition.parameters is not None and not definition.placeholders:
        find = find_of(tree, find.references, [None])
    if not find.prompt:
        find.kind = "app" if definition.is_app else "builder"
    find.definition, find.text, find.likeness = definition, _whole_text(definition), alike
    return find


def _finds_of_file(tree: Tree, path: str, found: dict[Definition, Likeness]) -> Iterator[Find]:
    has_constants = path.endswith(".py") and any(each.parameters is None for each in found)
    constants = join_prompts(tree, sniff(tree, path)) if has_constants else []
    by_reference = {each.reference: each for each in found}
    for find in constants:
        find.definition = by_reference.get(find.reference)
    # A second name for a constant is no second prompt.
    texts = {each.text for each in constants if each.definition and each.definition.text}
    yield from (
        each for each in constants if each.text not in texts or (each.definition and each.definition.text)
    )
    read = [f"{reference}." for find in constants for reference in find.references]
    for each, alike in found.items():
        if not (each.name and any(reference.startswith(f"{each.reference}.") for reference in read)):
            yield find_for(tree, each, alike)


def _likeness(found: Definition) -> Likeness:
    if not (found.text or found.parts):
        return Likeness.NONE
    is_near = "prompt" in found.path.lower() or found.makes_a_request
    # A function's name says less than a constant's: `prompt_for_key` asks a person.
    name = found.own_name if found.parameters is None or found.gives_text else ""
    if found.makes_a_request and not names_a_prompt(name) and (local := LOCAL_PROMPT.search(found.source)):
        name = local[1]
    of_parts = (likeness(each.text, each.own_name, is_near) for each in found.parts)
    alike = max([likeness(_whole_text(found), name, is_near), *of_parts])
    is_worth_listing = found.parameters is None or names_a_prompt(name) or found.calls_a_model
    return alike if alike is Likeness.SURE or is_worth_listing else Likeness.NONE


def _link_parts(definitions: Sequence[Definition], sources: dict[str, str]) -> None:
    """Gives what builds a prompt the texts that it joins. One that only passes a text on has no parts."""
    builders = [each for each in definitions if _may_build(each)]
    by_name = defaultdict[str, list[Definition]](list)
    for each in {*builders, *(each for each in definitions if each.text and each.gives_text)}:
        if not each.is_app and (each.parameters is None or _may_build(each) or _likeness(each)):
            by_name[each.own_name].append(each)
    for builder in builders:
        for name in sorted(by_name.keys() & builder.mentions):
            own = [each for each in by_name[name] if each.path == builder.path]
            others = [each for each in by_name[name] if module_name(each.path) in sources[builder.path]]
            if len(found := own or others) == 1 and (own or not name.islower() or "_" in name):
                builder.parts += found
    for builder in [each for each in builders if not each.text and len(each.parts) == 1]:
        if builder.path.endswith(".py") and builder.parts[0].parameters is None:
            builder.parts = []


def _may_build(found: Definition) -> bool:
    is_likely = found.gives_text and (found.is_named_a_builder or bool(found.text and found.makes_a_request))
    return is_likely and not found.is_app


def _whole_text(found: Definition) -> str:
    whole = [found]
    for each in whole:
        whole += (part for part in each.parts if part not in whole)
    return "\n".join(each.text for each in whole if each.text)
