"""A constant, a function or a method, in the same terms for every language."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

COMPUTED = "…"  # stands in a text for what the code puts there
MODEL_CALL = re.compile(
    # The providers' SDKs and endpoints,
    r"ompletions?\.(?:a?create|parse|stream)\b|\b(?:messages|responses)\.(?:create|parse|stream)\("
    r"|/chat/completions|/v1/messages|\.generate_?[cC]ontent|\bollama\.(?:chat|generate)|\.(?:converse|invoke_model)"
    # the frameworks,
    r"|\ba?completion\(|\b(?:generate|stream)(?:Text|Object|UI)\b[(<]|\bChat(?:OpenAI|Anthropic|Ollama|Groq)\("
    r"|\bAgent[(\[]|\bcreate_?(?:[rR]eact_?)?[aA]gent\(|\binit_chat_model\("
    # and what applications call their own wrappers.
    r"|(?:llm|LLM|[mM]odel|[cC]hain|\bai)\w{0,20}\.a?(?:invoke|stream|predict|chat|complete|generate|call)\w{0,20}\("
    r"|[cC]hat_?[cC]ompletions?\(|\b(?:call|ask|query|invoke|run)_?(?:llm|LLM|gpt|GPT|[mM]odel|ai\b|AI\b)"
)
ROLE = re.compile(
    r"""role["']?\s*[:=]\s*["'](?:system|user)|(?:System|Human)Message\b|\(\s*["']system["'],"""
)
PLACEHOLDER = re.compile(r"(?<!\$)\{\{? ?([A-Za-z_]\w*) ?\}")
FILLS_THEM = re.compile(r"\.(?:format|replace|render|substitute)\w*\(")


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
        return bool(MODEL_CALL.search(self.source))

    @cached_property
    def makes_a_request(self) -> bool:
        return self.calls_a_model or bool(ROLE.search(self.source))

    @property
    def placeholders(self) -> list[str]:
        """Those that it leaves for other code to fill."""
        return [] if FILLS_THEM.search(self.source) else list(dict.fromkeys(PLACEHOLDER.findall(self.text)))

    @property
    def variables(self) -> list[str]:
        """What a case must give."""
        needed = (each.name for each in self.parameters or () if not each.is_optional)
        return list(dict.fromkeys([*needed, *self.placeholders]))

    @property
    def left_to_do(self) -> str:
        """What only a person can write into its adapter."""
        if self.calls_a_model:
            return "Call your application as production does, with nothing that sends, pays or deletes"
        if self.obstacle:
            return self.obstacle
        if objects := [
            each.name for each in self.parameters or () if not (each.is_plain or each.is_optional)
        ]:
            return f"Make {', '.join(objects)} from the case's variables"
        if self.placeholders:
            return "Fill the template's variables as your application does"
        return "" if self.gives_text else "Return the text or the messages that the model gets"
