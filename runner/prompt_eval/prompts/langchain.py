"""The files that LangChain's `PromptTemplate.save` writes."""

from dataclasses import replace
from typing import Any

from prompt_eval.conversation import Message
from prompt_eval.documents.read import Document
from prompt_eval.errors import BrokenPrompt
from prompt_eval.phrases import quote
from prompt_eval.prompts.faults import as_broken, child, mapping, unsupported
from prompt_eval.prompts.syntaxes import compile_template
from prompt_eval.prompts.types import Prompt, PromptFile, Syntax

SYNTAXES: dict[str, Syntax] = {"f-string": "format", "jinja2": "jinja"}


def is_langchain_prompt(value: dict[str, Any]) -> bool:
    has_template = "template" in value or "template_path" in value
    return "_type" in value or (has_template and ("input_variables" in value or "template_format" in value))


def langchain_prompt(written: Document, file: PromptFile) -> Prompt:
    kind, language = child(written, "_type"), child(written, "template_format")
    if kind.value not in (None, "prompt"):
        advice = "Write it as one template, with a loop over the examples in `vars`."
        raise unsupported(kind.place, f"a LangChain prompt of the type {quote(kind.value)}", advice)
    syntax = SYNTAXES.get(str(language.value or "f-string"))
    if not syntax:
        advice = "Use `f-string` or `jinja2`."
        raise unsupported(language.place, f"the template format {quote(language.value)}", advice)
    text, place = child(written, "template")
    file = file._replace(syntax=syntax, first_line=place.line or 1)
    if reference := written.value.get("template_path"):
        with as_broken():
            file = file._replace(path=file.tree.locate(str(reference), near=file.path), first_line=1)
        text = file.text()
    if not isinstance(text, str):
        raise BrokenPrompt(place, "a LangChain prompt needs `template`, as text, or `template_path`.")
    # LangChain knows no role markers, so a line `SYSTEM:` stays text.
    fill, uses, is_dynamic = compile_template(text, file)
    prompt = Prompt(lambda values: (Message("user", fill(values)),), uses, False, is_dynamic)
    return replace(prompt, defaults=mapping(child(written, "partial_variables")))
