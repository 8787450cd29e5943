"""The plan: what is compared with what, and what else the change does."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from prompt_eval.checks.types import Check
from prompt_eval.core.messages import Script, Setup
from prompt_eval.core.results import PR_SIDES
from prompt_eval.files.trees.git import History
from prompt_eval.programs.types import Host
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.config import BudgetSettings
from prompt_eval.suites.judge import JudgeSpec
from prompt_eval.suites.policy import Policy
from prompt_eval.suites.project import Side
from prompt_eval.targets.target import APP_MODEL, Target

ChangeKind = Literal[
    "broken_base",
    "broken_config",
    "cases_edited",
    "code_unread",
    "config_removed",
    "endpoint_changed",
    "files_uncovered",
    "input_unused",
    "judge_changed",
    "model_in_code",
    "model_removed",
    "pairwise_changed",
    "policy_loosened",
    "suite_removed",
    "suites_narrowed",
    "variable_unused",
    "workflow_changed",
]
# `removed` and `rewritten` are cases in their base form, which the pull request dropped or gave other
# inputs. `adapted` has other inputs too, but only one form fits each prompt, so each side runs its own.
Form = Literal["current", "adapted", "removed", "rewritten"]
NO_CHECKS: frozenset[int] = frozenset()
DRIFT_SIDES = ("Recorded", "Today")


class Change(NamedTuple):
    """Something that a pull request does, and that no sample can show. The gate says what follows from it."""

    kind: ChangeKind
    text: str
    suite: str = ""
    subject: object = None  # what it is about, where the text does not say it all


class ChangedFile(NamedTuple):
    path: str  # the change's
    old: str
    new: str
    is_only_named: bool = False  # both sides have the file, but only one reads it


class PolicyChange(NamedTuple):
    suite: str  # empty for the top of the config
    applied: Policy
    proposed: Policy


@dataclass(frozen=True)
class Scope:
    """What the caller wants compared."""

    baseline: Side | None  # None: every suite is new, unless there is a recording
    candidate: Side
    # Set for a change under review, whose edits to tests and rules are then held against the base's.
    history: History | None = None
    only: Sequence[str] = ()  # names of suites
    run_all: bool = False
    # For a partial run: told a suite's name and a case, whether that case runs.
    selects: Callable[[str, Case], bool] | None = None
    trusted: bool = True  # False for a fork: its files are only data
    changes: Sequence[Change] = ()  # those outside the trees, such as to a workflow
    recording: Path | None = None
    host: Host = field(default_factory=Host)
    sides: tuple[str, str] = PR_SIDES  # what the reports call them


@dataclass(frozen=True, slots=True)
class PairedCase:
    """One case on both sides."""

    case: Case
    baseline: Script | None
    candidate: Script
    checks: tuple[Check, ...]
    critical: bool = False
    form: Form = "current"
    # Positions in `checks`: the base's that the change dropped, and the ones that it added.
    dropped: frozenset[int] = NO_CHECKS
    added: frozenset[int] = NO_CHECKS
    base_case: Case | None = None  # its base form, if that differs only in notes or in the names of variables
    is_on_base: bool = True  # False for a case that the change adds to a suite

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def is_current(self) -> bool:
        """Whether the pull request's golden set has this case."""
        return self.form in ("current", "adapted")

    @property
    def is_in_means(self) -> bool:
        """Added cases are tested one by one, but padding a suite must not dilute a drop."""
        return self.is_on_base and self.is_current

    @property
    def is_bare(self) -> bool:
        """Whether the base asks only for an answer, so that nothing but the pairwise judge can fault one."""
        own = (check for index, check in enumerate(self.checks) if index not in self.added)
        return self.is_on_base and all(check.name == "answered" for check in own)

    def left_out(self, side: str) -> frozenset[int]:
        """The checks that are no part of a side's pass rate: dropped ones, or those in their place."""
        return self.dropped if side == "candidate" else self.added if self.dropped else NO_CHECKS

    def is_edited(self, check: int) -> bool:
        return self.form != "current" or check in self.dropped or check in self.left_out("baseline")

    def foreign(self, side: str, is_new_suite: bool) -> Container[int]:
        """The checks that were not written for a side's replies, and so may break on them."""
        if not self.is_current or (side == "baseline" and (is_new_suite or not self.is_on_base)):
            return range(len(self.checks))
        return self.dropped | self.added if side == "baseline" else self.dropped


@dataclass(frozen=True)
class Rules:
    """How a suite is judged. These come from the base."""

    policy: Policy
    judge: JudgeSpec | None
    pairwise: bool | str


@dataclass(frozen=True)
class Comparison:
    """Two targets, and the cases that they are compared on."""

    name: str
    suite: str  # what `--suite` selects it by; `name` may add an older version
    baseline: Target | None
    candidate: Target
    cases: Sequence[PairedCase]
    rules: Rules
    is_new: bool
    weights: Mapping[str, float]
    samples: int = 1  # of every case, whatever they show
    notes: Sequence[str] = ()
    diff: str = ""
    changed_files: Sequence[ChangedFile] = ()  # in which to look for the cause of a regression
    # The candidate's files that hold its instructions. It is told some lines that every case sends.
    sources: Callable[[Sequence[str]], Mapping[str, str]] = lambda _: {}
    branches: Sequence[str] | None = ()  # those of the candidate's `Prompt`
    is_partial: bool = False
    promoted: str = ""  # the version that becomes the highest
    # Asked after sampling: why both sides may have run the same code. It is told whether any call was seen.
    doubt: Callable[[bool], str] = lambda _: ""
    broken: str = ""  # why the candidate does not render; then there are no cases

    def unvetted(self) -> "Comparison":
        """With a judge that is not held against labels, for a run that decides nothing."""
        policy = self.rules.policy.model_copy(update={"min_kappa": None})
        return replace(self, rules=replace(self.rules, policy=policy))

    def is_same_for(self, paired: PairedCase) -> bool:
        """Whether both sides do the same with this case."""
        baseline = self.baseline and paired.baseline and self.baseline.identity(paired.baseline)
        return baseline == self.candidate.identity(paired.candidate)

    @cached_property
    def has_equal_sides(self) -> bool:
        return bool(self.cases) and all(map(self.is_same_for, self.cases))

    @property
    def is_live(self) -> bool:
        """False if the baseline is a recording."""
        return self.baseline is None or self.baseline.supply is None

    @property
    def setups(self) -> list[Setup]:
        """Those that will be called."""
        baseline = self.baseline if self.is_live else None
        setups = (
            self.candidate.called,
            baseline and baseline.called,
            self.rules.judge and self.rules.judge.setup,
        )
        return [each for each in setups if each and self.cases and each.model != APP_MODEL]


@dataclass(frozen=True)
class Plan:
    comparisons: Sequence[Comparison]
    changes: Sequence[Change]
    policy_changes: Sequence[PolicyChange]
    policies: Sequence[tuple[str, Policy]]  # the base's by suite, and under no name that of its config
    is_review: bool  # False when two files or two models are compared, and no change is under review
    notes: Sequence[str]
    budget: BudgetSettings
