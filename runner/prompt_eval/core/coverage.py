"""The result of `coverage`. Its JSON report is these types written out, less the sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

# Of taking an instruction away. Only `caught` would be blocked.
Effect = Literal["caught", "tolerated", "wavering", "unnoticed", "none", "unclear", "unsent"]


@dataclass(frozen=True)
class Example:
    case: str
    reply: str
    reply_without: str


@dataclass(frozen=True)
class InstructionResult:
    file: str
    line: int
    text: str
    covered: bool
    effect: Effect
    cases: Sequence[str]  # some that miss it
    example: Example | None


@dataclass(frozen=True)
class SuiteCoverage:
    name: str
    prompt: str
    model: str
    cases: int
    instructions: Sequence[InstructionResult]
    notes: Sequence[str]
    sources: Mapping[str, str]  # by path, the text of the files that hold the instructions
