"""GitHub Models' `.prompt.yml`: messages, a model, and often a golden set of its own."""

import re
from dataclasses import replace
from typing import Any

from prompt_eval.conversation import OutputFormat
from prompt_eval.documents.json_values import parse_json
from prompt_eval.documents.place import Place
from prompt_eval.documents.read import Document, yaml_document
from prompt_eval.errors import BadInput, BrokenPrompt
from prompt_eval.phrases import unknown
from prompt_eval.prompts.bounds import joined
from prompt_eval.prompts.faults import as_broken, child
from prompt_eval.prompts.github_tests import VARIABLE, golden_set
from prompt_eval.prompts.messages import chat_prompt, items_of
from prompt_eval.prompts.settings import USUAL_PARAMS, with_model, with_params
from prompt_eval.prompts.tools import parse_output
from prompt_eval.prompts.types import Prompt, PromptFile, Template, Values
from prompt_eval.values import as_text

OWN_KEYS = {"testData", "evaluators", "modelParameters", "responseFormat", "jsonSchema"}
RESPONSE_FORMATS = ("text", "json_object", "json_schema")


def read_github_prompt(file: PromptFile) -> Prompt:
    text = file.text()
    with as_broken():
        document = yaml_document(text, file.path)
    return github_prompt(document)


def is_github_prompt(value: dict[str, Any]) -> bool:
    return "messages" in value and not OWN_KEYS.isdisjoint(value)


def github_prompt(written: Document) -> Prompt:
    prompt = chat_prompt(items_of(child(written, "messages")), _compile)
    prompt = with_params(
        with_model(prompt, child(written, "model")), child(written, "modelParameters"), USUAL_PARAMS
    )
    cases = golden_set(child(written, "testData"), child(written, "evaluators"), prompt.uses)
    # A user message that has lost its `{{input}}` must not get the input all the same.
    is_whole = any(message.role == "user" for message in prompt.render({}))
    return replace(prompt, output=_output(written), cases=cases, is_whole=is_whole and cases is not None)


def _compile(text: str, place: Place) -> Template:
    parts = re.split(VARIABLE, text)

    def fill(values: Values) -> str:
        # As in GitHub's own tools, a name without a value stays as it is written.
        pieces = (
            part if position % 2 == 0 else as_text(values[part]) if part in values else f"{{{{{part}}}}}"
            for position, part in enumerate(parts)
        )
        try:
            return joined(pieces)
        except OverflowError as error:
            raise BrokenPrompt(place, f"{error}.") from None

    return Template(fill, set(parts[1::2]))


def _output(written: Document) -> OutputFormat | None:
    kind, (schema, place) = child(written, "responseFormat"), child(written, "jsonSchema")
    if kind.value not in (None, *RESPONSE_FORMATS):
        raise BrokenPrompt(kind.place, unknown("`responseFormat`", str(kind.value), RESPONSE_FORMATS))
    if kind.value != "json_schema":
        return OutputFormat(None) if kind.value == "json_object" else None
    if schema is None:
        raise BrokenPrompt(kind.place, "`responseFormat: json_schema` needs `jsonSchema`. Add it.")
    try:
        return parse_output(parse_json(schema, place.path) if isinstance(schema, str) else schema, place)
    except BadInput as problem:
        raise BrokenPrompt(place, f"in `jsonSchema`, {problem.message}") from None
