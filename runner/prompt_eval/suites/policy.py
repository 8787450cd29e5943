"""The `gate` section: how much may get worse before a pull request is blocked."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator

from prompt_eval.checks.types import DIMENSIONS
from prompt_eval.phrases import percent, unknown
from prompt_eval.suites.strict import Section
from prompt_eval.values import share

DEFAULT_TOLERANCE = {"format": 0.0, "default": 0.03}
COSTS = ("output_tokens", "latency", "cost")
# These gate only when they are given a tolerance of their own.
OPTIONAL_MEASURES = ("pairwise", *COSTS)
MEASURES = (*DIMENSIONS, "score", *OPTIONAL_MEASURES)
LARGEST_RISE = 100


def _count_or_share(value: Any) -> int | float:
    if str(value).isdecimal():
        return int(value)
    try:
        if str(value).endswith("%") or float(str(value)) < 1:
            return share(value)
    except ValueError:
        pass
    raise ValueError("write a count, such as `2`, or a share, such as `5%`.")


def _tolerances(value: Any) -> dict[str, float]:
    written = value if isinstance(value, dict) else {"default": value}
    for name in written:
        if name not in (*MEASURES, "default"):
            raise ValueError(unknown("measure", name, (*MEASURES, "default")))
    return {name: share(each, LARGEST_RISE if name in COSTS else 1) for name, each in written.items()}


Written = str | float


class Policy(Section):
    max_regressions: Annotated[int | float, PlainValidator(_count_or_share, Written)] = Field(
        default=0, description="How many cases may regress: a count, or a share such as `5%`."
    )
    tolerance: Annotated[dict[str, float], PlainValidator(_tolerances, Written | dict[str, Written])] = Field(
        default={}, description="How far each dimension or measure may fall."
    )
    min_pass_rate: Annotated[float, BeforeValidator(share, Written)] = Field(
        default=0, description="The lowest pass rate of a new suite, or of one that really dropped."
    )
    min_kappa: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The agreement with `judge.labels` that the judge needs before it gates.",
    )
    require_coverage: bool = Field(
        default=False, description="Block changes under `prompts/` that no suite covers."
    )
    report_only: bool = Field(default=False, description="Report `review` and `fail`, and exit with 0.")
    resample: bool = Field(default=True, description="False takes one sample a side and believes it.")

    def tolerance_for(self, measure: str) -> float | None:
        tolerances = DEFAULT_TOLERANCE | self.tolerance
        return tolerances.get(measure, None if measure in OPTIONAL_MEASURES else tolerances["default"])

    def allowed_regressions(self, cases: int) -> int:
        return (
            self.max_regressions
            if isinstance(self.max_regressions, int)
            else cases_in(self.max_regressions, cases)
        )

    def looser_than(self, base: "Policy") -> Iterator[str]:
        """Each way in which this policy may let more through than the base's."""
        other_unit = type(self.max_regressions) is not type(base.max_regressions)
        if self.max_regressions > base.max_regressions or (other_unit and self.max_regressions):
            yield f"`max_regressions` {_amount(base.max_regressions)} → {_amount(self.max_regressions)}"
        for measure in MEASURES:
            old, new = base.tolerance_for(measure), self.tolerance_for(measure)
            if old is not None and (new is None or new > old):
                named = (
                    measure if measure in DEFAULT_TOLERANCE | base.tolerance | self.tolerance else "default"
                )
                yield f"`tolerance.{named}` {percent(old)} → {'none' if new is None else percent(new)}"
        if self.min_pass_rate < base.min_pass_rate:
            yield f"`min_pass_rate` {percent(base.min_pass_rate)} → {percent(self.min_pass_rate)}"
        if (self.min_kappa or 0) < (base.min_kappa or 0):
            yield f"`min_kappa` {base.min_kappa} → {self.min_kappa or 'none'}"
        if base.require_coverage and not self.require_coverage:
            yield "`require_coverage` off"
        if self.report_only and not base.report_only:
            yield "`report_only` on"
        if base.resample and not self.resample:
            yield "`resample` off"


def cases_in(part: float, cases: int) -> int:
    return math.floor(round(part * cases, 9))


def _amount(value: float) -> str:
    return str(value) if isinstance(value, int) else percent(value)
