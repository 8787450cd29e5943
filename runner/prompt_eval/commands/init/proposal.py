"""Turns what was found into a config, with a model and, where there are no cases, an empty golden set."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from prompt_eval.commands.check.schema import URL
from prompt_eval.commands.init.adapters import adapter_for, needs_adapter
from prompt_eval.commands.init.code.codebase import module_name
from prompt_eval.commands.init.finds import Find
from prompt_eval.commands.init.pending import PendingTree
from prompt_eval.core.errors import BadInput, Problem, ProblemList
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.read import yaml_document
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.golden import sound_cases
from prompt_eval.suites.project import CONFIG_NAMES, Project, Side, Suite, load_project
from prompt_eval.suites.prompt_spec import highest_version, load_spec
from prompt_eval.suites.versions import file_of

# A model and a judge for each provider, in the order of preference.
USUAL = {
    "openai": ("openai:gpt-6-luna", "openai:gpt-6.2-sol"),
    "anthropic": ("anthropic:claude-haiku-5-5", "anthropic:claude-sonnet-5-6"),
}
GUESS = "a guess: put the model that production uses here"
PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)[A-Za-z_][\w./*#:-]*(?<!:)")
GATE = """
# What blocks a pull request. These are the defaults.
# gate:
#   max_regressions: 0 # a count, or a share such as 5%
#   tolerance: {format: 0%, default: 3%}
"""
NO_CASES = """\
# The cases of the suite `{name}`. Until it has some, the check ends in an error.
# `prompt-eval draft --suite {name}` adds them here.{variables}
"""
SUITES = re.compile(r"(?m)^suites:[ \t]*(?:#.*)?\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*( +)\S)")
Settings = Mapping[str, Any]


@dataclass
class Proposal:
    finds: dict[str, Find] = field(default_factory=dict)  # by the names of their suites
    to_finish: dict[str, str] = field(default_factory=dict)  # what each unfinished adapter lacks
    guessed_model: str | None = None
    notes: list[str] = field(default_factory=list)


class Cases(NamedTuple):
    sound: list[Case]
    is_empty: bool
    has_code: bool  # a Python check, which was not loaded


def choose(finds: Sequence[Find], named: Sequence[str]) -> list[Find]:
    """Those with cases, or else the first. A suite without cases would hold back those that can run today."""
    chosen = [each for each in finds if each.has_cases]
    for name in named:
        own = [
            each
            for each in finds
            if any(name in (reference, file_of(reference)) for reference in each.references)
            or (each.is_proposed and each.reference.startswith(f"{name}/"))
        ]
        chosen += own[:1] if set(own).isdisjoint(chosen) else []
    return chosen or [each for each in finds if each.is_proposed][:1]


def propose(tree: PendingTree, side: Side, finds: Sequence[Find], providers_with_keys: Set[str]) -> Proposal:
    """Adds the files to the tree."""
    project, proposal = load_project(side), Proposal()
    existing = project.suites if project.has_config else {}
    named = proposal.finds
    for find in finds:
        if not any(_tests(suite, find) for suite in existing.values()):
            choices = (f"{find.name}-{number}" if number > 1 else find.name for number in count(1))
            named[next(each for each in choices if each not in named and each not in existing)] = find
    if not named:
        return proposal
    suites = {name: _settings(tree, project.folder, name, proposal) for name in named}

    usual = next((each for each in USUAL if each in providers_with_keys), next(iter(USUAL)))
    # The config's model would override that of a prompt's own file.
    models = {
        name: side.model or find.model or find.model_in_code or USUAL[usual][0]
        for name, find in named.items()
        if side.model or find.model or not (_own_model(find) or project.config.model)
    }
    if not side.model:
        proposal.guessed_model = next((models[name] for name in models if not named[name].model), None)
    top: dict[str, Any] = {}
    if len(models) == len(suites) and len(set(models.values())) == 1 and not project.has_config:
        top["model"] = next(iter(models.values()))
    else:
        suites = {
            name: own | ({"model": models[name]} if name in models else {}) for name, own in suites.items()
        }
    judged = "" if project.config.judge else _first_judged(side, named, suites)
    if side.judge or judged:
        provider = (models.get(judged) or _own_model(named[judged]) or "").partition(":")[0] if judged else ""
        top["judge"] = side.judge or USUAL.get(provider, USUAL[usual])[1]
    if project.has_config:
        tree.add(project.path, _extended(project, {name: own | top for name, own in suites.items()}))
    else:
        remarks = {"model": GUESS if proposal.guessed_model else "provider:id", "judge": "scores the rubrics"}
        tree.add(CONFIG_NAMES[0], _config_text(top, remarks, suites))
    return proposal


def _tests(suite: Suite, find: Find) -> bool:
    """Whether the suite is for this prompt already, if only through an adapter."""
    if suite.code and find.definition and needs_adapter(find.definition):
        code, adapter = find.definition, suite.tree.find(suite.code.file) or b""
        names_it = all(each.encode() in adapter for each in (code.own_name, module_name(code.path)))
        return names_it and suite.code.file == adapter_for(suite.tree, code, suite.name).path
    return find.reference in suite.prompts


def _own_model(find: Find) -> str | None:
    return find.prompt.model if find.prompt else None


def _settings(tree: PendingTree, folder: str, name: str, proposal: Proposal) -> dict[str, Any]:
    """Those of one suite in the config in `folder`. Adds the missing files that they name."""
    find = proposal.finds[name]
    cases = list(find.cases)
    if not find.has_cases:
        is_in_prompts = find.reference.startswith("prompts/")
        cases = [
            f"prompts/eval/{name}_golden.yml"
            if is_in_prompts
            else posixpath.join(folder, f"evals/{name}.yml")
        ]
        variables = f" A case gives: {', '.join(sorted(find.needs))}." if find.needs else ""
        if not tree.has(cases[0]):
            tree.add(cases[0], NO_CASES.format(name=name, variables=variables))
    references = list(find.references)
    if (code := find.definition) and find.kind != "prompt":
        references = [f"{code.path}:{code.name}"]
        if needs_adapter(code):
            adapter = adapter_for(tree, code, name)
            references = [f"{adapter.path}:{adapter.function}"]
            if not tree.has(adapter.path):
                tree.add(adapter.path, adapter.text)
                proposal.to_finish |= {adapter.path: code.left_to_do} if code.left_to_do else {}
    (*system, user), cases = (
        [posixpath.relpath(each, folder or ".") for each in paths] for paths in (references, cases)
    )
    settings = {
        find.kind: {"system": system[0], "user": user} if system else user,
        "syntax": find.syntax,
        "cases": cases[0] if len(cases) == 1 else cases,
        "params": find.params,
    }
    return {key: value for key, value in settings.items() if value}


def _first_judged(side: Side, named: dict[str, Find], suites: dict[str, dict[str, Any]]) -> str:
    """The name of a suite that needs a judge, if any does."""
    for name, suite in load_project(replace(side, suites=suites)).suites.items():
        if any(check.is_judged for case in cases_of(suite, named[name]).sound for check in case.checks):
            return name
    return ""


def cases_of(suite: Suite, find: Find | None) -> Cases:
    """Loads no Python check."""
    prompt, refused, problems = find and find.prompt, [], ProblemList()
    if not find:
        with suppress(Problem):
            prompt = load_spec(suite, highest_version(suite), suite.tree).prompt

    def may_run(digest: str, name: str) -> bool:
        refused.append(name)
        return False

    uses, embedded = (prompt.uses, prompt.cases) if prompt else (find.needs if find else set(), None)
    cases = sound_cases(suite, uses, embedded, problems, may_run)
    return Cases(cases, bool(suite.case_files) and not cases and not problems.messages, bool(refused))


def _config_text(top: Settings, remarks: Mapping[str, str], suites: Mapping[str, Settings]) -> str:
    lines = [f"# yaml-language-server: $schema={URL}"]
    lines += (f"{key}: {_flow(value)} # {remarks[key]}" for key, value in top.items())
    return "\n".join([*lines, "", "suites:", *_suite_lines(suites, "  "), GATE])


def _extended(project: Project, suites: Mapping[str, Settings]) -> str:
    """The config with the suites first among its own, and every line that it had."""
    text = project.tree.read(project.path).decode()
    if found := SUITES.search(text):
        ending = "\r\n" if "\r\n" in text else "\n"
        added = "".join(line + ending for line in _suite_lines(suites, found[1]))
        extended = text[: found.end()] + added + text[found.end() :]
        with suppress(Problem):
            if yaml_document(extended, project.path).value["suites"].keys() == {*suites, *project.suites}:
                return extended
    lines = "\n".join(_suite_lines(suites, "  "))
    raise BadInput(
        project.path, f"it has no block of `suites` to add to, so nothing was written. Add:\n{lines}"
    )


def _suite_lines(suites: Mapping[str, Settings], indent: str) -> Iterator[str]:
    for name, settings in suites.items():
        yield f"{indent}{_flow(name)}:"
        yield from (f"{indent * 2}{key}: {_flow(value)}" for key, value in settings.items())


def _flow(value: Any) -> str:
    """A value as one line of YAML."""
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and not PLAIN.fullmatch(value):
        return json.dumps(value, ensure_ascii=False)
    return as_text(value)
