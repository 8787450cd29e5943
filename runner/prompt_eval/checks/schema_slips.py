"""Schemas that are valid but test less than was meant. JSON Schema ignores keys that it does not know."""

from collections.abc import Iterator
from typing import Any

from prompt_eval.phrases import nearest, quote

# `minlength` and `require` are slips. `nullable` and `x-order`, which other tools read, are not.
MISSPELT_LIKENESS = 0.85
# Keywords that only take effect through another one.
DEPENDENT = ("then", "else", "minContains", "maxContains")


def unwrapped(written: Any) -> Any:
    """The schema inside a provider's `response_format`, so that one file serves `output_schema` too."""
    wrapper = written.get("json_schema", written) if isinstance(written, dict) else None
    is_wrapper = isinstance(wrapper, dict) and isinstance(wrapper.get("schema"), dict)
    return wrapper["schema"] if wrapper and is_wrapper else written


def refuse_slips(schema: dict[str, Any], dialect: Any) -> None:
    from referencing.jsonschema import DRAFT202012

    keywords = {name.lower(): name for name in (*dialect.VALIDATORS, *DEPENDENT)}
    if schema and not schema.keys() & dialect.VALIDATORS.keys():
        advice = "Give it `type` and `properties` or, for names and their types, use `field_types`."
        raise ValueError(f"this schema demands nothing, so every reply would fit. {advice}")
    for key in _keys(DRAFT202012.detect(schema).create_resource(schema)):
        if key not in keywords.values() and (meant := nearest(key, keywords, MISSPELT_LIKENESS)):
            raise ValueError(f"a schema ignores the key {quote(key)}. Did you mean `{keywords[meant]}`?")


def _keys(resource: Any) -> Iterator[str]:
    if isinstance(resource.contents, dict):
        # Older drafts know these two, which newer ones have renamed or dropped.
        yield from resource.contents.keys() - {"dependencies", "additionalItems"}
        for part in resource.subresources():
            yield from _keys(part)
