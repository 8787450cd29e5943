"""The result of a run. The JSON report is these types written out, and every other report shows a part.

The docstrings are the users' reference: `scripts/report_schema.py` writes them to `report.schema.json`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT_VERSION = 1
PR_SIDES = ("Base", "This PR")
NO_CATEGORY = "(none)"  # the name of the rate of the cases that have none
Verdict = Literal["skip", "pass", "review", "fail", "error"]
SEVERITY: tuple[Verdict, ...] = ("skip", "pass", "review", "fail", "error")
Interval = tuple[float, float]  # 95%
Status = Literal[
    "regressed",
    "unmeasured",
    "not_resampled",
    "fragile",
    "flaky",
    "fixed",
    "failing",
    "quarantined",
    "passing",
]
Overall = Literal["better", "worse", "level"]
How = Literal["alone", "together", "each"]
Cause = Literal["prompt", "model", "both"]


@dataclass(frozen=True, slots=True)
class Remark:
    """What there is to say about one check of one sample: why it failed, or what the judge thought."""

    check: int
    """The check's position among the case's checks, from 0."""
    reason: str
    summary: str = ""
    """The kind of fault, free of inputs and outputs."""
    score: int | None = None
    """The judge's score, from 1 to 5."""


@dataclass(frozen=True, slots=True)
class Unanswered:
    """Why a sample says nothing of the prompt: there was no usable answer."""

    of: Literal["model", "judge"]
    """Who did not answer."""
    reason: str
    """What came in place of an answer."""


@dataclass(frozen=True, slots=True)
class Step:
    """One model call of an application. Long texts are cut short."""

    model: str
    """As `provider:id`."""
    request: str
    """Its messages and settings, as text."""
    reply: str
    """The model's text and tool calls."""
    key: str
    """Equal for steps that send the same."""


@dataclass(frozen=True, slots=True)
class Divergence:
    """The first step in which the two sides of an application send something else."""

    step: int
    """Its number, from 1."""
    baseline_steps: int
    """How many steps the baseline took."""
    candidate_steps: int
    """How many steps the candidate took."""
    diff: str
    """The unified diff of the two requests."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One reply to a case, with its scores."""

    output: str
    """The reply. A dialogue or a tool call is written out with its roles."""
    passed: tuple[bool, ...]
    """For each of the case's checks, whether it passed."""
    remarks: tuple[Remark, ...] = ()
    """One for each check that failed or was judged."""
    unanswered: Unanswered | None = None
    """Set if there was no usable answer. The checks that needed one are then false in `passed`."""
    is_rejected: bool = False
    """Whether the provider rejected or blocked the request."""
    served_by: str = ""
    """The model that the reply names."""
    input_tokens: float | None = None
    output_tokens: float | None = None
    latency: float | None = None
    """In seconds."""
    cost: float | None = None
    """In dollars."""
    steps: tuple[Step, ...] = ()
    """An application's model calls, in order."""
    crash: str = ""
    """The application's exception, or how else it ended without an answer."""


@dataclass(frozen=True, slots=True)
class Preference:
    """The judge's choice between two answers, asked in both orders."""

    winner: Literal["baseline", "candidate", "tie"]
    """A side wins only if it wins in both orders."""
    reasons: tuple[str, ...] = ()
    """The judge's reasoning in each order."""


@dataclass(frozen=True, slots=True)
class File:
    """An image or a PDF that a case sends."""

    id: str
    """A digest of its content."""
    path: str
    """From the repository's root."""
    type: str
    """Its media type."""


@dataclass(frozen=True, slots=True)
class CaseResult:
    """One case, with every sample of both sides."""

    id: str
    category: str
    status: Status
    """`passing`, or else the suite's list that has the case."""
    form: str
    """`current`; `adapted` if each side ran its own form; `removed` or `rewritten` for the base's form.

    A rewritten case is listed twice.
    """
    input: str
    checks: tuple[str, ...]
    """Each check's label, including checks of the base that the change removes."""
    dimensions: tuple[str, ...]
    """Each check's dimension."""
    baseline: Sequence[Sample]
    candidate: Sequence[Sample]
    preference: Preference | None = None
    """The pairwise judge's choice."""
    files: tuple[File, ...] = ()
    """Its images and PDFs."""
    inputs_key: str = ""
    """Equal for cases with the same variables, messages and tool results."""


@dataclass(frozen=True, slots=True)
class Tally:
    """How many samples pass the checks in question, and how many were drawn."""

    passed: int
    samples: int

    def __str__(self) -> str:
        return f"{self.passed}/{self.samples}"


@dataclass(frozen=True, slots=True)
class Line:
    """A line that the change adds, edits or removes."""

    file: str
    """From the repository's root."""
    line: int
    """Its number in the change's file. For a removed line, that of the line now in its place."""
    text: str
    """The line, or the sentence in question if the line is long."""
    is_removed: bool
    """Whether the change removes that text."""
    is_moved: bool = False
    """Whether the change moves that text here from another place."""
    last_line: int | None = None
    """Set if the lines up to this one were undone as a whole, as those of added messages are."""


@dataclass(frozen=True, slots=True)
class Blame:
    """Changed lines whose undoing was seen to mend some regressions."""

    lines: tuple[Line, ...]
    """One, or a few that act together."""
    how: How
    """`alone` for one line. `together`: undoing any one mends them. `each`: all must be undone."""
    mends: tuple[str, ...]
    """The ids of those cases."""
    tried: int
    """For how many regressions it is known whether the undoing mends them."""
    fixes_tried: int
    """For how many fixed cases it is known whether they pass with it undone."""
    fixes_kept: int
    """How many of those still passed."""


@dataclass(frozen=True, slots=True)
class Correction:
    """A case whose expectation is changed to what the candidate answers, and the baseline does not."""

    id: str
    """The case's."""
    old: tuple[str, ...]
    """The labels of the checks that are replaced."""
    new: tuple[str, ...]
    """The labels of those in their place."""


@dataclass(frozen=True, slots=True)
class Rank:
    """One of several candidates."""

    name: str
    """Its file, which also names its suite."""
    pass_rate: float
    """From 0 to 1."""
    may_be_best: bool
    """False if it trails the first by more than luck would."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A case that is worth a look, with the checks that make it so."""

    id: str
    category: str
    checks: tuple[str, ...]
    """The labels of the checks in question."""
    dimensions: tuple[str, ...]
    """The dimensions of those checks."""
    reason: str
    """Why they fail. For a fixed case, why they used to."""
    summary: str
    """The kind of fault, free of inputs and outputs. Regressions are grouped by it."""
    baseline: Tally | None
    candidate: Tally
    input: str
    baseline_output: str
    """One reply of the baseline that shows it."""
    candidate_output: str
    """One reply of the candidate that shows it."""
    confirmed: bool = False
    """Whether the gate takes the regression or the fix as real."""
    baseline_varied: Tally | None = None
    """How the baseline did under harmless variations. `baseline` counts the exact prompt's samples."""
    candidate_varied: Tally | None = None
    """How the candidate did under the same variations."""
    blame: tuple[Line, ...] = ()
    """For a regression, the changed lines that cause it. Empty if none was found."""
    divergence: Divergence | None = None
    """For an application, where the two replies above part ways."""
    quarantine: str = ""
    """Why the case never gates, or empty."""
    critical: bool = False
    """Whether the case must never regress."""
    bug_reference: str = ""
    """The bug that the case guards against."""
    counts_against: tuple[str, ...] = ()
    """The gate's allowances that it uses: `regressions`, `format`, `critical` or `edited`."""
    keys: tuple[str, ...] = ()
    """Opaque names, the same in every run that finds the same. A reason lists those of its findings."""
    cause: Cause | None = None
    """For a regression: whether the change of the prompt, of the model or of both broke the case."""
    context_lacks_answer: bool = False
    """Whether the expected answer is missing from the case's context."""


@dataclass(frozen=True, slots=True)
class Unmeasured:
    """A case that could not be compared, because a side that was needed gave no usable answer."""

    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Rate:
    """A pass rate on both sides: overall, of a dimension or of a category.

    Samples that were drawn because a case flipped are left out, as they would bias it.
    """

    name: str
    """`total`, a dimension or a category."""
    cases: int
    """Its number of cases."""
    baseline: float | None
    candidate: float | None
    baseline_interval: Interval | None
    """The 95% interval, as `[low, high]`."""
    candidate_interval: Interval | None
    """The 95% interval, as `[low, high]`."""
    change: float | None
    """The candidate's rate minus the baseline's, over the cases that ran on both sides."""
    change_interval: Interval | None
    """The 95% interval, as `[low, high]`."""


@dataclass(frozen=True, slots=True)
class SideResult:
    """What one side of a suite ran, and how it did."""

    prompt: str
    """The prompt's file."""
    model: str
    """The model that was asked for."""
    params: dict[str, Any]
    """The parameters that were sent."""
    served_by: tuple[str, ...] = ()
    """The models that the replies name."""
    pass_rate: float | None = None
    """The share of cases that pass all their checks."""
    field_accuracy: float | None = None
    """The share of expected fields that are right."""
    object_match: float | None = None
    """The share of cases in which all expected fields are right."""
    mean_score: float | None = None
    """The judge's mean score, from 1 to 5."""
    overall_score: float | None = None
    """The dimensions' pass rates by their weights."""
    input_tokens: float | None = None
    """The mean for one case."""
    output_tokens: float | None = None
    """The mean for one case."""
    latency: float | None = None
    """The mean for one case, in seconds."""
    cost: float | None = None
    """The mean for one case, in dollars."""


@dataclass(frozen=True, slots=True)
class Contest:
    """The pairwise judge's count, from the candidate's side."""

    name: str
    """A category, or empty for all cases."""
    wins: int
    ties: int
    losses: int
    better_or_equal: float
    """The share of wins and ties."""


@dataclass(frozen=True, slots=True)
class Drop:
    """A measure that looked worse than its tolerance allows."""

    name: str
    """The measure, as `gate.tolerance` names it. Here `score` runs from 0 to 1."""
    baseline: float
    candidate: float
    tolerance: float
    """How much worse it may get."""
    is_varied: bool = field(default=False, kw_only=True)
    """Whether both figures are means under harmless variations, and not on the exact prompts."""
    confirmed: bool
    """Whether the drop is beyond noise. Only then does it count."""


@dataclass(frozen=True, slots=True)
class Reason:
    """A rule of the gate that the change breaks."""

    rule: str
    """The rule's name, such as `max_regressions`."""
    verdict: Verdict
    """`review`, `fail` or `error`."""
    text: str
    """A sentence that says why."""
    keys: tuple[str, ...] = ()
    """Opaque names for what a maintainer must have seen to accept it."""
    accepted_by: str | None = None
    """Who accepted it. An accepted reason does not count towards the verdict."""
    is_correction: bool = False
    """Whether it is only about corrected expectations."""


@dataclass(frozen=True)
class SuiteResult:
    """One prompt with its golden set, compared on both sides."""

    name: str
    verdict: Verdict = "error"  # until the gate has decided
    reasons: Sequence[Reason] = ()
    """One for each rule that the suite breaks."""
    is_blocking: bool = True
    """Whether the suite makes the exit code other than 0."""
    has_equal_sides: bool = False
    """Whether both sides sent the same requests, so that the run says nothing of the change."""
    baseline: SideResult | None = None
    """A new suite has none."""
    candidate: SideResult | None = None
    judge: str | None = None
    """The judge's model."""
    total: Rate | None = None
    """The pass rate of all cases."""
    dimensions: Sequence[Rate] = ()
    """The pass rate of each dimension."""
    categories: Sequence[Rate] = ()
    """The pass rate of each category."""
    pairwise: Sequence[Contest] = ()
    """The count for all cases, then one for each category."""
    declines: Sequence[Drop] = ()
    """The measures that looked worse than their tolerance allows."""
    overall: Overall | None = None
    """The whole suite, beyond noise and the luck of a wording. Null if nothing was compared."""
    regressions: Sequence[Finding] = ()
    """The confirmed regressions."""
    blames: Sequence[Blame] | None = None
    """What causes the regressions. Null if that was not looked for."""
    blame_searched: Sequence[str] = ()
    """The ids of the regressions for which that search came to an end, with or without a line."""
    corrected: Sequence[Correction] = ()
    """Cases with a corrected expectation. They may also be listed as regressions on the old one."""
    unmeasured: Sequence[Unmeasured] = ()
    """The cases that could not be compared."""
    not_resampled: Sequence[Finding] = ()
    """Flips that were left alone, because the verdict was sure."""
    fragile: Sequence[Finding] = ()
    """Cases lost on the exact prompts, which harmless variation also flips. They are no regressions."""
    quarantined: Sequence[Finding] = ()
    """Cases in quarantine, whether they pass or not. They are in no rate."""
    flaky: Sequence[Finding] = ()
    """Flips that re-sampling did not confirm."""
    fixed: Sequence[Finding] = ()
    """Cases that the baseline fails and the candidate passes, confirmed as a regression is."""
    failing: Sequence[Finding] = ()
    """Cases that fail on both sides, or fail and have no baseline."""
    notes: Sequence[str] = ()
    """Sentences about the suite that do not affect the verdict."""
    diff: str = ""
    """The prompt's unified diff."""
    promoted: str = ""
    """The prompt file that becomes the highest version, or empty."""
    reproduce: str = ""
    """The command that runs this suite locally, or empty."""
    fingerprint: str = ""
    """Equal for runs that compare the same requests and checks. Set when there is something to accept."""
    cases: Sequence[CaseResult] = ()
    """Every case, whatever its status."""


@dataclass
class Spend:
    """Model calls, with their tokens and cost."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In dollars, or null if a reply's price is unknown."""


@dataclass
class Usage(Spend):
    """The calls of this run. Replies from the cache cost nothing and count only under `cached`."""

    cached: int = 0
    """How many replies came from the cache."""
    retries: int = 0
    """How many requests were sent again."""
    baseline: Spend = field(default_factory=Spend)
    candidate: Spend = field(default_factory=Spend)
    judge: Spend = field(default_factory=Spend)
    """The judge's part of the calls."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of a run. Null is unknown or does not apply, and a rate is a share from 0 to 1."""

    format_version: int = FORMAT_VERSION
    """Rises when a field is removed or renamed, or changes its meaning. A new field does not raise it."""
    verdict: Verdict
    exit_code: int
    """0, 1 or 2. Under `report_only` it is 0 for `review` and `fail` too."""
    error: str | None = None
    """What kept it from being measured, if the verdict is `error`."""
    sides: tuple[str, str] = PR_SIDES
    """What the reports call the baseline and the candidate."""
    reasons: Sequence[Reason] = ()
    """The broken rules that belong to no suite that ran."""
    notes: Sequence[str] = ()
    """Sentences about the run that do not affect the verdict."""
    is_partial: bool = False
    """Whether only chosen cases ran, so that the verdict is not the pull request's."""
    ranking: Sequence[Rank] = ()
    """For `compare` with several candidates, from the highest pass rate down."""
    best: str | None = None
    """The candidate that beats the baseline and every other beyond luck, if one does."""
    usage: Usage = field(default_factory=Usage)
    """The model calls, and what they cost."""
    suites: Sequence[SuiteResult] = ()
    """After an `error`, a suite may have only its `name`, `verdict` and `unmeasured` filled in."""

    @property
    def measured(self) -> list[SuiteResult]:
        """The suites that have a result, which an error in another does not take away."""
        return [each for each in self.suites if each.verdict != "error"]

    @property
    def all_reasons(self) -> list[Reason]:
        return [*self.reasons, *(reason for suite in self.suites for reason in suite.reasons)]
