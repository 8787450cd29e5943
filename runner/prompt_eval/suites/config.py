"""The keys of `prompt-eval.yml`."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from prompt_eval.checks.arguments import listed
from prompt_eval.checks.types import DIMENSIONS
from prompt_eval.core import limits
from prompt_eval.core.text import unknown
from prompt_eval.suites.models import Api, JudgeSettings, ModelSettings, Params, spell_out
from prompt_eval.suites.policy import Policy
from prompt_eval.suites.prompts.types import Syntax
from prompt_eval.suites.strict import Section

TARGETS = ("prompt", "builder", "app")
FUNCTION = re.compile(r"(.+\.(?:py|[cm]?[jt]s|[jt]sx))[:#]([\w$.]+)")


class Truncation(Section):
    max_items: PositiveInt | None = Field(default=None, description="How many items of a list are kept.")
    max_words: PositiveInt | None = Field(default=None, description="How many words of a text are kept.")
    max_chars: PositiveInt | None = Field(default=None, description="How many characters of a text are kept.")
    keep: Literal["start", "end"] = Field(default="start", description="Which part is kept.")


class BudgetSettings(Section):
    calls: PositiveInt | None = Field(default=None, description="The most model calls of one run.")
    dollars: PositiveFloat | None = Field(default=None, description="The most dollars of one run.")


class TwoFiles(Section):
    system: str | None = Field(default=None, description="The file of the system message.")
    user: str = Field(description="The file of the user message.")


class Command(Section):
    command: list[str] | str = Field(min_length=1, description="The program and its arguments.")


class Entry(Section):
    function: str = ""
    command: tuple[str, ...] = ()


def _as_entry(written: Any) -> Any:
    if isinstance(written, dict) and written.keys() == {"command"} and written["command"]:
        return {"command": shlex.split(own) if isinstance(own := written["command"], str) else own}
    if not isinstance(written, str) or not FUNCTION.fullmatch(written):
        raise ValueError(
            "write a Python, JavaScript or TypeScript function as `FILE:FUNCTION`, "
            "or any other program as `{command: [PROGRAM, ARGUMENT]}`."
        )
    return {"function": written}


def _check_weights(weights: dict[str, float]) -> dict[str, float]:
    for name in weights.keys() - set(DIMENSIONS):
        raise ValueError(unknown("dimension", name, DIMENSIONS))
    return weights


def _as_two_files(written: Any) -> Any:
    if isinstance(written, list):
        raise ValueError("give one file or one pattern of versions. Several prompts are several suites.")
    files = {"user": written} if isinstance(written, str) else written
    if isinstance(files, dict) and files.get("user") == "":
        raise ValueError("the path is empty. Give the prompt's file.")
    return files


class Settings(Section):
    """The keys that stand at the top of the file, and that a suite may override."""

    model: Annotated[ModelSettings | None, BeforeValidator(spell_out, str | ModelSettings)] = Field(
        default=None, description="The model under test, as `provider:id`."
    )
    judge: Annotated[JudgeSettings | None, BeforeValidator(spell_out, str | JudgeSettings)] = Field(
        default=None, description="The model that scores judged checks."
    )
    api: Api | None = Field(default=None, description="Which of OpenAI's protocols to speak.")
    params: Params = Field(default={}, description="Decoding parameters. Nothing else is sent.")
    gate: Policy = Field(default_factory=Policy, description="What blocks a pull request.")
    syntax: Syntax | None = Field(
        default=None, description="How the prompt writes its variables. Default: `jinja`."
    )
    json_mode: Literal["strict", "lenient"] = Field(
        default="strict", alias="json", description="`lenient` allows prose or a fence around a JSON reply."
    )
    checks: Annotated[list[Any], BeforeValidator(listed, Any)] = Field(
        default=[], description="Checks for every case."
    )
    rubric: Any = Field(default=None, description="A rubric for every case that has none of its own.")
    skip_unsupported: Annotated[list[str], BeforeValidator(listed, str | list[str])] = Field(
        default=[], description="promptfoo assertion types and keys to leave out, such as `javascript`."
    )
    pairwise: bool | str = Field(
        default=False, description="Have the judge compare both answers, by these criteria."
    )
    blame: bool = Field(default=True, description="Look for the changed lines that cause a regression.")
    weights: Annotated[dict[str, PositiveFloat], AfterValidator(_check_weights)] = Field(
        default={}, description="The weight of each dimension in one overall score."
    )
    vars: dict[str, Any] = Field(
        default={}, description="Variables for every case, such as few-shot examples."
    )
    truncate: dict[str, Truncation] = Field(default={}, description="How production shortens each variable.")
    tools: Any = Field(default=None, description="Tool definitions, or the path of a file with them.")
    max_tool_rounds: int = Field(
        default=25, ge=1, le=limits.STEPS, description="How many rounds of tool calls a turn may take."
    )
    output_schema: Any = Field(
        default=None, description="A JSON Schema for structured output, or the path of one."
    )


class SuiteSettings(Settings):
    model_config = ConfigDict(json_schema_extra={"oneOf": [{"required": [key]} for key in TARGETS]})

    prompt: Annotated[TwoFiles | None, BeforeValidator(_as_two_files, str | TwoFiles)] = Field(
        default=None, description="One file, a pattern of versions, or `{system, user}`."
    )
    builder: Annotated[Entry | None, BeforeValidator(_as_entry, str | Command)] = Field(
        default=None, description="The code that builds the request: `FILE:FUNCTION`, or `{command}`."
    )
    app: Annotated[Entry | None, BeforeValidator(_as_entry, str | Command)] = Field(
        default=None, description="The code that gives the answer: `FILE:FUNCTION`, or `{command}`."
    )
    watch: Annotated[list[str], BeforeValidator(listed, str | list[str])] = Field(
        default=[], description="The files whose change runs the code. Default: any."
    )
    setup: str = Field(default="", description="A shell command that runs first, in each side's checkout.")
    timeout: PositiveFloat = Field(
        default=60, description="The seconds that the code has for a case, without its waits for a model."
    )
    cases: Annotated[list[str], BeforeValidator(listed, str | list[str])] = Field(
        default=[], description="The golden set: files or patterns."
    )

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        one = "A suite has exactly one of `prompt`, `builder` and `app`."
        given = [key for key in TARGETS if getattr(self, key)]
        if not given:
            raise self.fault_at("prompt", f"this key is required, or another in its place. {one}")
        if given[1:]:
            raise self.fault_at(given[1], f"{one} Remove the others.")
        for key in self.model_fields_set & {"watch", "setup", "timeout"} if self.prompt else ():
            raise self.fault_at(key, f"`{key}` is for a suite with `builder` or `app`. Remove it.")
        return self


class Config(Settings):
    budget: BudgetSettings = Field(
        default_factory=BudgetSettings, description="Caps that end a run in `error`."
    )
    suites: dict[str, SuiteSettings] | None = Field(default=None, description="The suites, by name.")
