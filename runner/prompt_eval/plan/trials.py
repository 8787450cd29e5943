"""Joins the base's cases and the pull request's into trials, so that editing a test hides nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from prompt_eval.cases.types import Case
from prompt_eval.errors import BadInput, BrokenPrompt
from prompt_eval.phrases import quote
from prompt_eval.plan.types import Form, Script, Trial
from prompt_eval.suites.contract import Contract
from prompt_eval.values import digest


class CandidateBroke(Exception):
    """The candidate does not render a case that the baseline does."""


@dataclass
class Joined:
    has_base_cases: bool = False
    trials: list[Trial] = field(default_factory=list)
    removed: list[Case] = field(default_factory=list)
    rewritten: list[Case] = field(default_factory=list)
    no_longer_critical: list[Case] = field(default_factory=list)
    baseline_problem: str = ""  # why the base's prompt does not render one of its own cases


def join_cases(
    old: Sequence[Case], new: Sequence[Case], baseline: Contract | None, candidate: Contract
) -> Joined:
    joined = Joined(bool(old))
    for before, after in _counterparts(old, new):
        if after is None:
            assert before is not None
            joined.removed.append(before)
            joined.trials += _in_base_form(before, baseline, candidate, "removed")
            continue
        joined.trials += _trials_of(before, after, baseline, candidate, joined)
        if before and before.critical and not after.critical:
            joined.no_longer_critical.append(before)
    return joined


def _trials_of(
    before: Case | None, after: Case, baseline: Contract | None, candidate: Contract, joined: Joined
) -> list[Trial]:
    is_unchanged = before is not None and (before is after or before.inputs == after.inputs)
    on_baseline = _try(baseline, after)
    own_form = on_baseline if is_unchanged or before is None else _try(baseline, before)
    try:
        on_candidate = _script(candidate, after)
    except BrokenPrompt as problem:
        if isinstance(on_baseline, Script) or isinstance(own_form, Script):
            raise CandidateBroke(f"{problem} (case {quote(after.id)})") from None
        raise BadInput(after.place, f"the case {quote(after.id)} does not render. {problem}") from None
    if before and isinstance(own_form, BrokenPrompt):
        joined.baseline_problem = str(own_form)
    script = on_baseline if isinstance(on_baseline, Script) else None
    as_new = Trial(
        after, script, on_candidate, after.checks, after.critical, is_on_base=not joined.has_base_cases
    )

    if before is None:
        return [as_new]
    # If the baseline cannot tell the two forms apart, then only a note or a new variable differs.
    if is_unchanged or not isinstance(own_form, Script) or own_form == script:
        return [_merge(before, after, script, on_candidate, "current")]
    if _keeps_values(before, after):
        return [_merge(before, after, own_form, on_candidate, "current")]
    joined.rewritten.append(before)
    if script and (in_base_form := _in_base_form(before, baseline, candidate, "rewritten")):
        return [as_new, *in_base_form]
    return [_merge(before, after, own_form, on_candidate, "adapted")]


def _merge(before: Case, after: Case, baseline: Script | None, candidate: Script, form: Form) -> Trial:
    critical = before.critical or after.critical
    if before is after:
        return Trial(after, baseline, candidate, after.checks, critical, form)
    old, new = ({check.identity for check in case.checks} for case in (before, after))
    checks = (*after.checks, *(check for check in before.checks if check.identity not in new))
    dropped = frozenset(range(len(after.checks), len(checks)))
    added = frozenset(index for index, check in enumerate(after.checks) if check.identity not in old)
    replacing, base_case = added if dropped else frozenset(), before if form == "current" else None
    return Trial(after, baseline, candidate, checks, critical, form, dropped, replacing, base_case)


def _in_base_form(case: Case, baseline: Contract | None, candidate: Contract, form: Form) -> list[Trial]:
    before, after = _try(baseline, case), _try(candidate, case)
    if isinstance(before, Script) and isinstance(after, Script):
        return [Trial(case, before, after, case.checks, case.critical, form)]
    return []


def _script(contract: Contract, case: Case) -> Script:
    return Script(contract.messages(case), case.followups, case.tool_results)


def _try(contract: Contract | None, case: Case) -> Script | BrokenPrompt | None:
    try:
        return _script(contract, case) if contract else None
    except BrokenPrompt as problem:
        return problem


def _bare_values(case: Case) -> Counter[str]:
    return Counter(map(digest, case.values.values()))


def _keeps_values(before: Case, after: Case) -> bool:
    """Whether the case only has its variables renamed, or new ones added."""
    renamed = {name: value for name, value in before.values.items() if name not in after.values}
    added = [value for name, value in after.values.items() if name not in before.values]
    kept = all(after.values[name] == value for name, value in before.values.items() if name not in renamed)
    moved = Counter(map(digest, renamed.values())) <= Counter(map(digest, added))
    return kept and moved and before.inputs[1:] == after.inputs[1:]


# A case is recognised by the first of these that it shares with a case not yet taken.
_MARKS: tuple[Callable[[Case], object], ...] = (
    lambda case: digest(case.id, case.inputs),
    lambda case: digest(case.inputs, [check.identity for check in case.checks]),
    lambda case: digest(case.inputs),
    lambda case: case.id,
    lambda case: digest(sorted(_bare_values(case).items()), case.inputs[1:]),
    lambda case: digest(case.values["input"], case.inputs[1:]) if "input" in case.values else id(case),
)


def _counterparts(old: Sequence[Case], new: Sequence[Case]) -> Iterator[tuple[Case | None, Case | None]]:
    if old is new:
        yield from zip(old, new, strict=True)
        return
    left = {case.id: case for case in old}
    found: dict[str, Case] = {}
    for mark in _MARKS:
        waiting = [case for case in new if case.id not in found] if left else []
        by_mark: dict[object, list[Case]] = {}
        for case in reversed(left.values()) if waiting else ():
            by_mark.setdefault(mark(case), []).append(case)
        for case in waiting:
            if matches := by_mark.get(mark(case)):
                found[case.id] = left.pop(matches.pop().id)
    yield from ((found.get(case.id), case) for case in new)
    yield from ((case, None) for case in left.values())
