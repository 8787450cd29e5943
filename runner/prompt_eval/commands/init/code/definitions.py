"""A constant, a function or a method, in the same terms for every language."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from prompt_eval.commands.init.cues import names_a_prompt

COMPUTED = "…"  # stands in a text for what the code puts there
# A pattern that starts with a word is searched for many times faster than a choice of words.
MODEL_CALLS = [
    re.compile(each)
    for each in (
        # The providers' SDKs and endpoints,
        r"ompletion(?:s?\.(?:a?create|parse|stream)\b|(?:(?<=[\sat_]completion)|(?<=tCompletion))s?\()",
        *(rf"{name}\.(?:create|parse|stream)\(" for name in ("messages", "responses")),
        *("/chat/completions", "/v1/messages", r"ollama\.(?:chat|generate)"),
        # the frameworks,
        *(r"generate(?:_?[cC]ontent|(?:Text|Object)[(<])", r"stream(?:Text|Object|UI)[(<]"),
        r"Chat(?:OpenAI|Anthropic|Ollama|Groq|GoogleGenerativeAI)\(",
        *(r"Agent(?<![a-z]Agent)\(", r"create_?(?:[rR]eact_?)?[aA]gent\("),
        r"\.(?:ainvoke|astream|converse|invoke_model)\(",
        # and what applications call their own wrappers.
        *(
            rf"{name}\w{{0,20}}\.a?(?:invoke|stream|predict|chat|complete|gen|call)\w{{0,20}}\("
            for name in ("llm", "LLM", "odel", "chain")
        ),
        *(
            rf"{verb}_?(?:llm|LLM|gpt|GPT|[mM]odel|AI|[oO]pen[aA])\w{{0,20}}\("
            for verb in ("call", "ask", "invoke")
        ),
    )
]
ROLE = re.compile(
    r"""role["']?\s*[:=]\s*["'](?:system|user)|(?:System|Human)Message\b|\(\s*["']system["'],"""
)
PLACEHOLDER = re.compile(r"(?<![$=>/{])\{(?:\{ ?)?([A-Za-z_]\w*)(?: ?\})?\}")
RETURNS_TEXT = re.compile(
    r"""(?:\n(?: {2,4}|\t)return|\A[^;]{0,300}=>)[\s(]*(?:f?(?:\"{3}|'{3})|`|\[\s*\{\s*["']?role)"""
)
NAME = re.compile(r"[\w$]+")
FILLS_THEM = re.compile(r"\.(?:format|replace|render|substitute)\w*\(")


def calls_a_model(source: str) -> bool:
    return any(each.search(source) for each in MODEL_CALLS)


class Parameter(NamedTuple):
    name: str
    is_plain: bool  # a case can give it as JSON
    is_optional: bool


@dataclass(eq=False)
class Definition:
    path: str
    name: str  # `Class.method` for a method, and empty for the rest of a script
    source: str
    text: str  # its prose, less that for logs, errors and help
    parameters: tuple[Parameter, ...] | None = None  # None: a constant
    gives_text: bool = False  # or messages, as far as can be seen
    obstacle: str = ""  # why another file cannot just import it and use it
    takes_names: bool = True  # False for JavaScript's positional parameters
    parts: list["Definition"] = field(default_factory=list)  # other definitions whose text it joins

    @property
    def reference(self) -> str:
        return f"{self.path}#{self.name}".removesuffix("#")

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]

    @cached_property
    def calls_a_model(self) -> bool:
        return calls_a_model(self.source)

    @cached_property
    def makes_a_request(self) -> bool:
        return self.calls_a_model or bool(ROLE.search(self.source))

    @property
    def mentions(self) -> set[str]:
        """The names in its code that may be other definitions."""
        own = {self.own_name, *(each.name for each in self.parameters or ()), *NAME.findall(self.text)}
        return set(NAME.findall(self.source)) - own

    @property
    def is_named_a_builder(self) -> bool:
        return names_a_prompt(self.own_name) or self.own_name.lower().endswith(("messages", "template"))

    @cached_property
    def is_app(self) -> bool:
        """A function that does more than build a prompt may call a model through an unknown wrapper."""
        only_builds = self.parameters is None or self.is_named_a_builder or RETURNS_TEXT.search(self.source)
        return self.calls_a_model or not (only_builds and self.name)

    @property
    def placeholders(self) -> list[str]:
        """Those that it leaves for other code to fill."""
        is_filled = COMPUTED in self.text or FILLS_THEM.search(self.source)
        return [] if is_filled else list(dict.fromkeys(PLACEHOLDER.findall(self.text)))

    @property
    def variables(self) -> list[str]:
        """What a case must give."""
        needed = (each.name for each in self.parameters or () if not each.is_optional)
        return list(dict.fromkeys([*needed, *self.placeholders]))

    @property
    def left_to_do(self) -> str:
        """What only a person can write into its adapter."""
        if self.is_app:
            return "Call your application as production does, less whatever sends, pays or deletes"
        if self.obstacle:
            return self.obstacle
        if objects := [
            each.name for each in self.parameters or () if not (each.is_plain or each.is_optional)
        ]:
            return f"Make {', '.join(objects)} from the case's variables"
        if self.placeholders:
            return "Fill the template's variables as your application does"
        return "" if self.gives_text else "Return the text or the messages that the model gets"
