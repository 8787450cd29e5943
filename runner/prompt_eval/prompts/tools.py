"""Tool definitions and output schemas, in OpenAI's shapes or Anthropic's."""

from typing import Any

from prompt_eval.conversation import OutputFormat, Tool
from prompt_eval.errors import BrokenPrompt

NO_PARAMETERS = {"type": "object", "properties": {}}


def parse_tools(written: Any, place: object) -> tuple[Tool, ...]:
    if isinstance(written, dict):
        written = written.get("tools", [written])
    if not isinstance(written, list):
        raise BrokenPrompt(place, "tools are a list, each with `name`, `description` and `parameters`.")
    return tuple(_tool(each, place) for each in written)


def _tool(written: Any, place: object) -> Tool:
    tool = written.get("function", written) if isinstance(written, dict) else None
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        raise BrokenPrompt(place, "every tool needs a `name`. Only function tools can be tested.")
    parameters = tool.get("parameters") or tool.get("input_schema") or NO_PARAMETERS
    if not isinstance(parameters, dict):
        raise BrokenPrompt(place, f"the parameters of `{tool['name']}` must be a JSON Schema.")
    return Tool(tool["name"], str(tool.get("description") or ""), parameters, tool.get("strict"))


def parse_output(written: Any, place: object) -> OutputFormat | None:
    """A bare JSON Schema, `{name, schema, strict}`, or a whole `response_format`."""
    if not isinstance(written, dict):
        raise BrokenPrompt(place, "an output schema is a JSON Schema, or the path of a file that holds one.")
    if written == {"type": "text"}:
        return None
    if written.get("type") == "json_object":
        return OutputFormat(None)
    wrapper = written.get("json_schema", written)
    if isinstance(wrapper, dict) and isinstance(wrapper.get("schema"), dict):
        return OutputFormat(wrapper["schema"], str(wrapper.get("name", "output")), wrapper.get("strict"))
    return OutputFormat(written)
