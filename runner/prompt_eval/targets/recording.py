"""A recording as a target: how each case fared in a number of samples, on the day it was recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from prompt_eval.core.errors import BadInput, MissingFile
from prompt_eval.core.results import Remark, Sample
from prompt_eval.core.text import some
from prompt_eval.targets.target import SampleRequest, Target

RECORD_AGAIN = "Record it with `prompt-eval drift --rebaseline`, and commit the file."


class RecordedCase(BaseModel):
    key: str  # of its inputs and checks: a case that has changed since is a new one
    output: str  # one reply, passing if any did
    # A word for each sample, with a digit for each check: whether it passed, and the judge's score or 0.
    passed: str = Field(pattern=r"^[01]+( [01]+)*$")
    scores: str | None = Field(default=None, pattern=r"^[0-5]+( [0-5]+)*$")
    output_tokens: str | None = Field(default=None, pattern=r"^\d+( \d+)*$")

    @model_validator(mode="after")
    def _check_words(self) -> Self:
        if len({len(word) for word in f"{self.passed} {self.scores or ''}".split()}) > 1:
            raise ValueError("every sample has a digit for each check")
        return self

    @classmethod
    def of(cls, key: str, samples: Sequence[Sample]) -> "RecordedCase":
        scores = [{each.check: each.score or 0 for each in sample.remarks} for sample in samples]
        words = " ".join(
            "".join(str(found.get(check, 0)) for check in range(len(samples[0].passed))) for found in scores
        )
        tokens = [sample.output_tokens for sample in samples]
        return cls(
            key=key,
            output=max(samples, key=lambda sample: sum(sample.passed)).output,
            passed=" ".join("".join(str(int(each)) for each in sample.passed) for sample in samples),
            scores=words if words.strip("0 ") else None,
            output_tokens=None if None in tokens else " ".join(f"{each:.0f}" for each in tokens),
        )

    def samples(self) -> list[Sample]:
        words = self.passed.split()
        scores = self.scores.split() if self.scores else [""] * len(words)
        counts = [*map(float, self.output_tokens.split())] if self.output_tokens else [None] * len(words)
        return [
            Sample(
                self.output,
                tuple(digit == "1" for digit in word),
                tuple(
                    Remark(check, "as recorded", score=int(digit))
                    for check, digit in enumerate(graded)
                    if digit != "0"
                ),
                output_tokens=tokens,
            )
            for word, graded, tokens in zip(words, scores, counts, strict=False)
        ]


class RecordedSuite(BaseModel):
    recorded: date
    model: str
    served_by: list[str]
    prompt: str
    requests: str  # a digest, which tells whether the prompt or the parameters have changed since
    files: dict[str, str] | None = None  # of an application, those that it read, each with its digest
    cases: dict[str, RecordedCase]


class Recording(BaseModel):
    format_version: Literal[1] = 1
    suites: dict[str, RecordedSuite]


@dataclass(frozen=True)
class RecordedTarget(Target):
    samples: Mapping[str, Sequence[Sample]]  # by the case's id
    served_by: tuple[str, ...]

    @property
    def supply(self) -> int:
        return min(map(len, self.samples.values()))

    def identity(self, script: object) -> object:
        return "recorded"

    def notes(self, served_by: tuple[str, ...]) -> list[str]:
        has_moved = served_by and self.served_by and set(served_by) != set(self.served_by)
        return [f"It was served by {some(self.served_by)}, and today's replies by {some(served_by)}."] * bool(
            has_moved
        )

    async def run(self, request: SampleRequest, sampler: object) -> Sample:
        return self.samples[request.case_id][0 if request.variant else request.nth]


def read_recording(path: Path) -> Recording:
    try:
        return Recording.model_validate_json(path.read_text("utf-8-sig"))
    except OSError:
        raise MissingFile(path, f"there is no baseline here. {RECORD_AGAIN}") from None
    except (ValidationError, UnicodeDecodeError):
        raise BadInput(path, f"this is not a baseline that this version can read. {RECORD_AGAIN}") from None


def write_recording(recording: Recording, path: Path) -> None:
    partial = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(recording.model_dump_json(indent=1, exclude_none=True) + "\n", "utf-8")
        partial.replace(path)
    except OSError as error:
        raise BadInput(path, f"the baseline cannot be written: {error.strerror}.") from None
