"""Checks recorded requests against GitHub's own description of its REST API."""

import json
import re
import tarfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator

from tests.slow.rigs.tools import installed, sh
from tests.support.loopback import Json, Request

VERSION = "24.0.0"


def assert_conforms(requests: Iterable[Request]) -> None:
    """Each request is a documented operation, with documented and valid parameters and fields."""
    recorded = list(requests)
    assert recorded, "No request was recorded."
    problems = [f"{each.method} {each.path}: {problem}" for each in recorded for problem in _problems(each)]
    assert not problems, "\n".join(problems)


def _problems(request: Request) -> list[str]:
    operation = _operation(request)
    if operation is None:
        return ["no such operation"]
    problems = []
    parameters = map(_resolved, operation.get("parameters", []))
    query = {each["name"]: _resolved(each["schema"]) for each in parameters if each["in"] == "query"}
    for name, text in request.query.items():
        if name not in query:
            problems.append(f"unknown parameter {name}")
        else:
            is_literal = query[name].get("type") in ("integer", "boolean")
            problems += _violations(json.loads(text.lower()) if is_literal else text, query[name])
    body = _resolved(operation.get("requestBody", {}))
    if request.body is None:
        return problems + (["the body is missing"] if body.get("required") else [])
    if not body:
        return [*problems, "it takes no body"]
    schema = _resolved(body["content"]["application/json"]["schema"])
    closed = {"additionalProperties": False} if "properties" in schema else {}
    return problems + _violations(request.body, closed | schema)


def _operation(request: Request) -> Json | None:
    path = request.path
    if request.method == "GET":
        # PyGithub lists statuses by a legacy route, which the description mentions only in prose.
        path = re.sub(r"/statuses/(\w+)$", r"/commits/\1/statuses", path)
    paths = _description()["paths"]
    matches = [template for template in paths if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), path)]
    best = min(matches, key=lambda template: template.count("{"), default=None)
    return paths[best].get(request.method.lower()) if best else None


def _violations(value: Any, schema: Json) -> list[str]:
    validator = Draft4Validator(schema | {"components": _description()["components"]})
    return [error.message for error in validator.iter_errors(value)]


def _resolved(node: Json) -> Json:
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return _resolved(_description()["components"][kind][name])


@cache
def _description() -> Any:
    path = installed(f"github-openapi-{VERSION}", _download) / "description.json"
    return json.loads(path.read_bytes(), object_hook=_allow_null)


def _allow_null(node: Json) -> Json:
    """Says OpenAPI's `nullable` in the words of JSON Schema."""
    return (
        node | {"type": [node["type"], "null"]} if node.get("nullable") is True and "type" in node else node
    )


def _download(folder: Path) -> None:
    folder.mkdir()
    archive = folder / sh("npm", "pack", "--silent", f"@octokit/openapi@{VERSION}", cwd=folder)
    with tarfile.open(archive) as package:
        description = package.extractfile("package/generated/api.github.com.json")
        assert description
        (folder / "description.json").write_bytes(description.read())
    archive.unlink()
