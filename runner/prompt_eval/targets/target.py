"""What every thing under test offers: its identity for a case, and a way to run that case."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from prompt_eval.checks.types import Check
from prompt_eval.core.messages import Message, Model, Reply, Request, Script, Setup, Tool
from prompt_eval.core.results import Sample, Step

if TYPE_CHECKING:  # a change to no prompt is planned without loading it
    from prompt_eval.models.sampler import Sampler

# An application names its own models, call by call.
APP_MODEL = Model("app", "its own")


class SampleRequest(NamedTuple):
    case_id: str
    script: Script
    checks: Sequence[Check]
    side: str  # `baseline` or `candidate`, which pays for it
    nth: int  # which of the case's samples it is
    salt: str  # the same salt gives the same replies
    variant: int = 0  # none, or a harmless variation: an extra line, or below zero extra spaces


class Exchange(NamedTuple):
    # For each of the user's turns, the model's replies: several if it called tools on the way.
    # Turns that were never reached are left out.
    turns: list[list[Reply]]
    added: tuple[Message, ...]  # everything that followed the script's opening messages
    ended_early: bool
    tools: tuple[Tool, ...]  # those that were on offer
    asked: list[tuple[Request, str]]  # each request with its salt
    steps: tuple[Step, ...] | None = None  # an application's
    crash: str = ""
    is_endless: bool = False  # its last turn ran out of rounds of tool calls

    @property
    def first(self) -> Reply:
        return self.turns[0][0]


@dataclass(frozen=True)
class Target(ABC):
    name: str  # its file, for reports
    setup: Setup

    @property
    def supply(self) -> int | None:
        """How many samples of a case it has, if it is not live."""
        return None

    @property
    def called(self) -> Setup:
        """What needs credentials before the run starts."""
        return self.setup

    @property
    def digest(self) -> str:
        """Of all that it is, apart from its cases."""
        return self.setup.digest

    def identity(self, script: Script) -> object:
        """Equal for two targets that do the same with a case."""
        return self.digest, script, script.attached and repr(script.attached)

    def notes(self, served_by: tuple[str, ...]) -> list[str]:
        """What a report should say of it as a baseline, given the models that served the candidate."""
        return []

    @abstractmethod
    async def run(self, request: SampleRequest, sampler: "Sampler") -> Exchange | Sample:
        """An exchange to be scored or, from a recording, a sample that is scored already."""
