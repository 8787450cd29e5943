"""The keys of a case that stand for checks, such as `expected` and `must_include`."""

from collections.abc import Callable
from typing import Any

SCHEMA_WORDS = {"type", "items", "required", "enum", "title", "description", "additionalProperties"}


def _expected(value: Any) -> list[Any]:
    return [*(["json"] if isinstance(value, list | dict) else []), {"equals": value}]


def _expected_format(value: Any) -> list[Any]:
    if isinstance(value, str) and value.lower() in ("json", "text"):
        return _output_format(value)
    return ["json", {"json_schema" if _is_schema(value) else "field_types": value}]


def _is_schema(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, str)  # a path
    if value.keys() & {"$schema", "$ref", "anyOf", "oneOf", "allOf"}:
        return True
    # A reply may well have a field named `type` or `properties`.
    if value.get("type") == "array":
        return isinstance(value.get("items"), dict) or value.keys() <= SCHEMA_WORDS | {"minItems", "maxItems"}
    properties = value.get("properties")
    if isinstance(properties, dict):
        return (
            all(isinstance(each, dict | bool) for each in properties.values())
            or value.get("type") == "object"
        )
    return isinstance(value.get("required"), list) or (
        value.get("type") == "object" and value.keys() <= SCHEMA_WORDS
    )


def _output_format(value: Any) -> list[Any]:
    if str(value).lower() not in ("json", "text"):
        raise ValueError("`output_format` is `json` or `text`.")
    return ["json"] if value.lower() == "json" else []


def _expected_tool(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [check for each in value for check in _expected_tool(each)]
    if value is False or value == "none":
        return ["no_tool_call"]
    if isinstance(value, dict):
        options = {key: item for key, item in value.items() if key != "name"}
        return [{"tool_called": value.get("name"), **options}, "valid_tool_calls"]
    return [{"tool_called": value}, "valid_tool_calls"]


SHORTHANDS: dict[str, Callable[[Any], list[Any]]] = {
    "expected": _expected,
    "expected_fields": lambda value: ["json", {"fields": value}],
    "expected_values": lambda value: ["json", {"fields": value}],
    "expected_format": _expected_format,
    "output_format": _output_format,
    "must_include": lambda value: [{"contains": value, "ignore_case": True}],
    "must_not_include": lambda value: [{"not_contains": value, "ignore_case": True}],
    "rubric": lambda value: [{"rubric": value}],
    "expected_behavior": lambda value: [{"expected_behavior": value}],
    "expected_tool": _expected_tool,
}
