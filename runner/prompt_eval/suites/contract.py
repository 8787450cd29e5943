"""A prompt with all that production sends beside it: shared variables, tools, schema and parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prompt_eval.cases.types import Case
from prompt_eval.conversation import Message, Model, OutputFormat, Tool
from prompt_eval.documents.place import Place
from prompt_eval.documents.references import load_reference, resolve
from prompt_eval.errors import BadInput, BrokenPrompt, MissingFile
from prompt_eval.prompts.load import as_system, load_prompt
from prompt_eval.prompts.tools import parse_output, parse_tools
from prompt_eval.prompts.types import Prompt
from prompt_eval.suites.config import Truncation
from prompt_eval.suites.models import ModelSettings
from prompt_eval.suites.project import Suite
from prompt_eval.suites.versions import versions
from prompt_eval.trees.tree import Tree
from prompt_eval.values import as_text

Version = tuple[str, ...]  # the prompt's file, or its system and user files


@dataclass(frozen=True)
class Contract:
    version: Version
    prompt: Prompt
    model: Model | None
    params: Mapping[str, Any]
    tools: tuple[Tool, ...]
    output: OutputFormat | None
    shared_values: Mapping[str, Any]
    truncation: Mapping[str, Truncation]

    def messages(self, case: Case) -> tuple[Message, ...]:
        """What is sent for a case's first turn. Raises BrokenPrompt."""
        values = {**self.shared_values, **case.values}
        for name, rule in self.truncation.items():
            if name in values:
                values[name] = _truncate(values[name], rule)
        following = case.history
        if following and "input" in self.prompt.uses:
            values["input"], following = following[-1].content, following[:-1]
            *opening, last = self.prompt.render(values) or [Message("user", "")]
            return (*opening, *following, last)
        messages = self.prompt.render(values)
        if values.get("input") is not None and "input" not in self.prompt.uses:
            following = (*following, Message("user", as_text(values["input"])))
        if following:
            return (*(each for each in as_system(self.prompt, messages) if each.content.strip()), *following)
        if not any(message.content.strip() for message in messages):
            raise BrokenPrompt(
                self.version[-1], "it renders to nothing. Give it some text, or the case an `input`."
            )
        return messages


def highest_version(suite: Suite) -> Version:
    found = [versions(suite.tree, pattern) for pattern in suite.prompts]
    for pattern, files in zip(suite.prompts, found, strict=True):
        if not files:
            advice = "Correct the path or, if the prompt is gone, remove its suite."
            raise MissingFile(suite.place.at("prompt"), f"no file matches `{pattern}`. {advice}")
    return tuple(files[-1] for files in found)


def load_contract(suite: Suite, version: Version, tree: Tree) -> Contract:
    settings, place = suite.settings, suite.place
    prompt = load_prompt(version, tree, settings.syntax)

    def inline_or_file(key: str, value: Any) -> tuple[Any, Place]:
        return load_reference(value, tree, place.at(key)) if isinstance(value, str) else value, place.at(key)

    model = settings.model
    if model is None and prompt.model:
        model = ModelSettings.read({"id": prompt.model}, Place(version[-1]))
    shared = {name: resolve(value, tree, place.at("vars", name)) for name, value in settings.vars.items()}
    schema = settings.output_schema
    return Contract(
        version=version,
        prompt=prompt,
        model=model.to_model(settings.api) if model else None,
        # `null` in the config takes a parameter of the prompt file away.
        params={
            name: value for name, value in {**prompt.params, **settings.params}.items() if value is not None
        },
        tools=parse_tools(*inline_or_file("tools", settings.tools)) if settings.tools else prompt.tools,
        output=parse_output(*inline_or_file("output_schema", schema)) if schema else prompt.output,
        shared_values={**prompt.defaults, **shared},
        truncation=settings.truncate,
    )


def no_model(suite: Suite) -> BadInput:
    advice = "Set `model:` in the config, pass `--model`, or give the Action its `model` input."
    return BadInput(suite.place, f"the suite `{suite.name}` has no model. {advice}")


def _truncate(value: Any, rule: Truncation) -> Any:
    def kept(items: Any, most: int | None) -> Any:
        return items if most is None else items[:most] if rule.keep == "start" else items[-most:]

    if isinstance(value, list):
        return [_truncate(item, rule) for item in kept(value, rule.max_items)]
    if not isinstance(value, str):
        return value
    if rule.max_words and len(words := list(re.finditer(r"\S+", value))) > rule.max_words:
        words = kept(words, rule.max_words)
        value = value[words[0].start() : words[-1].end()]
    return kept(value, rule.max_chars)
