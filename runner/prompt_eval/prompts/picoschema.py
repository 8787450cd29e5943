"""Picoschema, dotprompt's short form of JSON Schema."""

import re
from typing import Any

from prompt_eval.documents.read import Document
from prompt_eval.errors import BadInput, BrokenPrompt
from prompt_eval.phrases import quote, unknown

SCALARS = ("any", "boolean", "integer", "null", "number", "string")
KINDS = ("array", "object", "enum")
FIELD = re.compile(
    r"(?P<name>[^(]*?)(?P<optional>\?)?(?:\((?P<kind>[^,]*)(?:, *(?P<about>.*))?\))?", re.DOTALL
)


class NamedSchema(BadInput):
    """A schema that the application registers in its code."""


def json_schema(written: Document) -> dict[str, Any]:
    value = written.value
    if isinstance(value, dict) and value.get("type") in (*SCALARS, "object", "array"):
        return value
    if isinstance(value, dict) and isinstance(value.get("properties"), dict):
        return value | {"type": "object"}
    return _schema(written)


def _schema(written: Document) -> dict[str, Any]:
    value, place = written
    if isinstance(value, str):
        kind, _, about = (part.strip() for part in value.partition(","))
        if kind not in SCALARS:
            fault = f"the schema {quote(kind)} is defined in the application's code, which is not run."
            raise NamedSchema(place, fault)
        return ({} if kind == "any" else {"type": kind}) | ({"description": about} if about else {})
    if not isinstance(value, dict):
        raise BrokenPrompt(place, "a field of a schema is a type, such as `string`, or a mapping of fields.")
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {},
        "required": [],
        "additionalProperties": False,
    }
    for key, item in value.items():
        inner = Document(item, place.at(key))
        if key == "(*)":
            schema["additionalProperties"] = _schema(inner)
        elif field := FIELD.fullmatch(key):
            schema["properties"][field["name"]] = _field(field, inner)
            schema["required"] += [] if field["optional"] else [field["name"]]
        else:
            raise BrokenPrompt(inner.place, f"{quote(key)} is no field. Write it as in `tags?(array, why)`.")
    return {key: item for key, item in schema.items() if item != []}


def _field(field: re.Match[str], written: Document) -> dict[str, Any]:
    if field["kind"] not in (None, *KINDS):
        raise BrokenPrompt(written.place, unknown("kind of field", field["kind"], KINDS))
    schema: dict[str, Any]
    if field["kind"] == "enum":
        if not isinstance(written.value, list):
            raise BrokenPrompt(written.place, "an `enum` takes a list, as in `[low, high]`.")
        schema = {"enum": written.value + ([None] if field["optional"] and None not in written.value else [])}
    else:
        schema = (
            {"type": "array", "items": _schema(written)} if field["kind"] == "array" else _schema(written)
        )
    if field["optional"] and "type" in schema:
        schema["type"] = [schema["type"], "null"]
    return schema | ({"description": field["about"]} if field["about"] else {})
