"""Reads a step's log and output file by the rules of the Actions runner."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

_COMMANDS = frozenset(
    {"add-mask", "add-matcher", "add-path", "debug", "echo", "endgroup", "error", "group", "notice"}
    | {"remove-matcher", "save-state", "set-env", "set-output", "stop-commands", "warning"}
)
# Each syntax has its own separator between properties. The older one fires anywhere in a line.
_SYNTAXES = ((re.compile(r"\s*::(.*?)::(.*)"), ","), (re.compile(r".*?##\[(.*?)\](.*)"), ";"))


@dataclass(frozen=True)
class Command:
    name: str
    properties: dict[str, str]
    message: str


def commands_in(stream: str) -> Iterator[Command]:
    """The workflow commands that the runner would execute, apart from stopping and resuming."""
    resume_token = None
    for line in re.split(r"\r\n|\r|\n", stream):
        command = _parse(line, _COMMANDS | {resume_token} if resume_token else _COMMANDS)
        if command is None:
            continue
        if resume_token:
            resume_token = None if command.name == resume_token else resume_token
        elif command.name == "stop-commands":
            resume_token = command.message.lower()
        else:
            yield command


def _parse(line: str, known: frozenset[str]) -> Command | None:
    for syntax, separator in _SYNTAXES:
        if match := syntax.match(line):
            name, _, listed = match[1].partition(" ")
            if name.lower() in known:
                pairs = (pair.split("=", 1) for pair in listed.strip().split(separator) if "=" in pair)
                properties = {key: _unescape(value, "25|0D|0A|3A|2C") for key, value in pairs}
                return Command(name.lower(), properties, _unescape(match[2], "25|0D|0A"))
    return None


def _unescape(text: str, codes: str) -> str:
    return re.sub(f"%(?:{codes})", lambda match: unquote(match[0]), text)


def parse_outputs(text: str) -> dict[str, str]:
    """GITHUB_OUTPUT holds `name=value` lines and `name<<DELIMITER` blocks."""
    outputs = {}
    lines = iter(text.split("\n"))
    for line in filter(None, lines):
        match = re.fullmatch(r"(.+?)(=|<<)(.*)", line)
        assert match, f"The runner would refuse this line of GITHUB_OUTPUT: {line!r}"
        name, operator, value = match.groups()
        if operator == "<<":
            block = []
            while (inner := next(lines, None)) != value:
                assert inner is not None, f"The output {name} has no closing delimiter"
                block.append(inner)
            value = "\n".join(block)
        outputs[name] = value
    return outputs
