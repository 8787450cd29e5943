"""A prompt with all that production sends beside it: shared variables, tools, schema and parameters."""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

from prompt_eval.core.errors import BadInput, BrokenPrompt, MissingFile, ProblemList
from prompt_eval.core.media import has_media
from prompt_eval.core.messages import Message, Model, OutputFormat, Script, Spliced, Tool
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document
from prompt_eval.files.documents.references import Resolver, load_reference, resolve
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.config import SuiteSettings, Truncation
from prompt_eval.suites.models import NOT_PARAMS, ModelSettings
from prompt_eval.suites.project import Suite
from prompt_eval.suites.prompts.attachments import EDGE, with_attachments
from prompt_eval.suites.prompts.load import as_system, load_prompt
from prompt_eval.suites.prompts.settings import param_name, parse_output, parse_tools
from prompt_eval.suites.prompts.types import Prompt
from prompt_eval.suites.versions import file_of, versions

Version = tuple[str, ...]  # the prompt's file, or its system and user files
LONG_CHARACTERS = 2000


@dataclass(frozen=True)
class PromptSpec:
    version: Version
    prompt: Prompt
    model: Model | None
    params: Mapping[str, Any]
    tools: tuple[Tool, ...]
    output: OutputFormat | None
    shared_values: Mapping[str, Any]
    truncation: Mapping[str, Truncation]
    load_file: Callable[[str], Any]  # takes a `file://` reference
    long_texts: dict[int, str]  # the first at each position, with which later ones share their memory

    def sends(self, variable: str) -> bool:
        """Whether a case's value of this name can reach the model."""
        return variable in self.prompt.uses or (variable == "input" and not self.prompt.is_whole)

    @property
    def defaulted(self) -> Set[str]:
        """The variables that code has a default for. A template's defaults are among `shared_values`."""
        return frozenset()

    def script(self, case: Case) -> Script:
        """Our part in the case's exchange. Raises BrokenPrompt."""
        return Script(self.finished(self.messages(case)), case.followups, case.tool_results)

    def finished(self, messages: Iterable[Message]) -> tuple[Message | Spliced, ...]:
        """With their attachments loaded, and in the form that takes the least memory."""
        found: list[Message | Spliced] = []
        for position, message in enumerate(map(self.with_files, messages)):
            is_long = len(message.content) > LONG_CHARACTERS
            found.append(
                Spliced.of(message, self.long_texts.setdefault(position, message.content))
                if is_long
                else message
            )
        return tuple(found)

    def with_files(self, message: Message) -> Message:
        if EDGE not in message.content:
            return message
        return message._replace(content=with_attachments(message.content, self.load_file, self.version[-1]))

    def values_of(self, case: Case) -> dict[str, Any]:
        values = {**self.shared_values, **case.values}
        values |= {name: value for name, value in self.shared_values.items() if values[name] is None}
        for name, rule in self.truncation.items():
            if name in values:
                values[name] = _truncate(values[name], rule)
        return values

    def messages(self, case: Case) -> tuple[Message, ...]:
        """What is sent for a case's first turn. Raises BrokenPrompt."""
        values = self.values_of(case)
        following = case.history
        if following and "input" in self.prompt.uses:
            before, values["input"], after = case.around_input
            *opening, last = self._render(values) or [Message("user", "")]
            return (*opening, *before, last, *after)
        messages = self._render(values)
        if values.get("input") is not None and "input" not in self.prompt.uses and not self.prompt.is_whole:
            following = (*following, Message("user", as_text(values["input"])))
        if following:
            return (*as_system(self.prompt, messages), *following)
        if not any(message.content.strip() for message in messages):
            raise BrokenPrompt(
                self.version[-1], "it renders to nothing. Give it some text, or the case an `input`."
            )
        return messages

    def _render(self, values: dict[str, Any]) -> tuple[Message, ...]:
        """A null counts as absent. A template may still test it with `if`, but never prints it as `None`."""
        nulls = {name: "" for name, value in values.items() if value is None}
        if not nulls:
            return self.prompt.render(values)
        try:
            return self.prompt.render({name: value for name, value in values.items() if name not in nulls})
        except BrokenPrompt:
            messages = self.prompt.render(values)
            if (printed := _nones(messages)) and printed > _nones(self.prompt.render(values | nulls)):
                raise
            return messages


def _nones(messages: tuple[Message, ...]) -> int:
    return sum(message.content.count("None") for message in messages)


def highest_version(suite: Suite) -> Version:
    if code := suite.code:
        if code.file and all(
            tree.find(code.file) is None for tree in (suite.tree, suite.host.candidate) if tree
        ):
            raise MissingFile(suite.place.at(code.kind), f"there is no file `{code.file}`. Correct the path.")
        return suite.prompts
    found = [versions(suite.tree, pattern) for pattern in suite.prompts]
    for pattern, files in zip(suite.prompts, found, strict=True):
        if not files:
            advice = "Correct the path or, if the prompt is gone, remove its suite."
            raise MissingFile(suite.place.at("prompt"), f"no file matches `{pattern}`. {advice}")
    return tuple(files[-1] for files in found)


def load_spec(suite: Suite, version: Version, tree: Tree) -> PromptSpec:
    if suite.code:
        from prompt_eval.suites.code_spec import load_code

        return load_code(suite, version, tree)
    return spec_of(suite, version, load_prompt(version, tree, suite.settings.syntax), tree)


def spec_of(suite: Suite, version: Version, prompt: Prompt, tree: Tree) -> PromptSpec:
    settings, place = suite.settings, suite.place
    _refuse_unresolved(prompt, settings)
    model = settings.model
    if model is None and prompt.model:
        model = ModelSettings.read({"id": prompt.model}, Place(version[-1]))
    shared = {name: resolve(value, tree, place.at("vars", name)) for name, value in settings.vars.items()}
    tools, output = prompt.tools, prompt.output
    if settings.tools is not None:
        tools = parse_tools(*inline_or_file(suite, "tools", tree))
    if settings.output_schema:
        output = parse_output(*inline_or_file(suite, "output_schema", tree))
    return PromptSpec(
        version=version,
        prompt=prompt,
        model=model.to_model(settings.api) if model else None,
        params=merged_params(prompt.params, settings.params),
        tools=tools,
        output=output,
        shared_values={**prompt.defaults, **shared},
        truncation=settings.truncate,
        load_file=partial(Resolver(tree), place=Place(file_of(version[-1]))),
        long_texts={},
    )


def inline_or_file(suite: Suite, key: str, tree: Tree) -> Document:
    """A setting that may be the path of a file with its value."""
    value, place = getattr(suite.settings, key), suite.place.at(key)
    return Document(load_reference(value, tree, place) if isinstance(value, str) else value, place)


def no_model(suite: Suite) -> BadInput:
    advice = "Set `model:` in the config, pass `--model`, or give the Action its `model` input."
    return BadInput(suite.place, f"the suite `{suite.name}` has no model. {advice}")


def _refuse_unresolved(prompt: Prompt, settings: SuiteSettings) -> None:
    overridden = {f"params.{param_name(name)}" for name in settings.params}
    overridden |= {key for key in ("model", "tools", "output_schema") if getattr(settings, key) is not None}
    problems = ProblemList()
    for key, problem in prompt.unresolved.items():
        if key not in overridden:
            problems.add(problem)
    problems.raise_any()


def merged_params(of_file: Mapping[str, Any], of_config: Mapping[str, Any]) -> dict[str, Any]:
    """The config's parameter replaces the file's under any of its names, and `null` takes it away."""
    replaced = {param_name(name) for name in of_config} | NOT_PARAMS
    kept = {name: value for name, value in of_file.items() if name not in replaced}
    return {name: value for name, value in {**kept, **of_config}.items() if value is not None}


def _truncate(value: Any, rule: Truncation) -> Any:
    def kept(items: Any, most: int | None) -> Any:
        return items if most is None else items[:most] if rule.keep == "start" else items[-most:]

    if isinstance(value, list):
        return [_truncate(item, rule) for item in kept(value, rule.max_items)]
    if not isinstance(value, str) or has_media(value):
        return value
    if rule.max_words and len(words := list(re.finditer(r"\S+", value))) > rule.max_words:
        words = kept(words, rule.max_words)
        value = value[words[0].start() : words[-1].end()]
    return kept(value, rule.max_chars)
