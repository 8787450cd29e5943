"""A promptfoo config as suites: one for each of its prompts, with the config itself as the golden set."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_eval.checks.arguments import listed
from prompt_eval.commands.init.finds import Find, find_of
from prompt_eval.core.errors import Problem
from prompt_eval.core.text import quote, some
from prompt_eval.files.documents.read import Document
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.files.trees.tree import Tree

PROVIDER = re.compile(r"(openai|anthropic):(?:(?:chat|responses|messages):)?((?:ft:\S+|[^\s:]+))")
CODE = re.compile(r"^exec:|\.(?:[cm]?[jt]s|py|rb|sh)(?::[\w.]+)?$")
PATH = re.compile(r"[\w./*-]+\.(?:txt|md|j2|jsonl?|ya?ml)")
PARAMS = ("temperature", "max_tokens", "max_completion_tokens", "top_p", "seed", "reasoning_effort")


def is_promptfoo_config(document: Document) -> bool:
    keys = document.value.keys() if isinstance(document.value, dict) else set()
    return "prompts" in keys and not keys.isdisjoint(("tests", "scenarios", "defaultTest"))


def promptfoo_finds(tree: Tree, config: Document, notes: list[str]) -> Iterator[Find]:
    path = config.place.path
    model, params = _first_model(config, notes)
    for key, written in _prompts(config.value["prompts"]):
        reference = written.removeprefix(PREFIX)
        if CODE.search(reference) and " " not in reference:
            notes.append(
                f"{path}: the prompt {quote(reference)} is code, which is not run. "
                f"Put its text in a file, and run `prompt-eval init FILE --cases {path}`."
            )
            continue
        references = [f"{path}#{key}"]
        if written.startswith(PREFIX) or PATH.fullmatch(written):
            references = []
            with suppress(Problem):
                references = tree.glob(posixpath.join(posixpath.dirname(path), reference))
            if not references:
                notes.append(f"{path}: no file in the repository matches the prompt {quote(reference)}.")
        for each in references:
            # promptfoo renders every prompt with Nunjucks, whatever else it looks like.
            found = find_of(tree, [each], ["jinja"])
            found.cases, found.model, found.params = [path], model, params
            yield found


def _prompts(written: Any) -> Iterator[tuple[str, str]]:
    """Each prompt's key in the config, and its text or its path."""
    if isinstance(written, dict):  # from paths to labels
        yield from (("", f"{PREFIX}{path.removeprefix(PREFIX)}") for path in written)
        return
    for index, each in enumerate(listed(written)):
        key = f"prompts.{index}" if isinstance(written, list) else "prompts"
        if isinstance(each, dict):
            part = "raw" if "raw" in each else "id"
            key, each = f"{key}.{part}", each.get(part)
        if isinstance(each, str):
            yield key, each


def _first_model(config: Document, notes: list[str]) -> tuple[str | None, dict[str, Any]]:
    providers = listed(config.value.get("providers") or config.value.get("targets") or [])
    for provider in providers:
        keys = provider if isinstance(provider, dict) else {"id": provider}
        if found := PROVIDER.fullmatch(str(keys.get("id"))):
            settings = keys["config"] if isinstance(keys.get("config"), dict) else {}
            if left := [name for name in settings if name not in PARAMS]:
                notes.append(f"{config.place.path}: the provider's {some(left)} did not carry over.")
            return f"{found[1]}:{found[2]}", {name: settings[name] for name in PARAMS if name in settings}
    if providers:
        notes.append(f"{config.place.path}: no provider is OpenAI's or Anthropic's, so none carried over.")
    return None, {}
