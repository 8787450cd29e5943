"""Finds each case's counterpart on the base, through new ids, new orders and renamed variables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from prompt_eval.cases.types import Case
from prompt_eval.suites.contract import Contract
from prompt_eval.values import digest

# A case is recognised by the first of these that it shares with a case not yet taken.
_MARKS: tuple[Callable[[Case], object], ...] = (
    lambda case: digest(case.id, case.inputs),
    lambda case: digest(case.inputs, [check.identity for check in case.checks]),
    lambda case: digest(case.inputs),
    lambda case: case.id,
    lambda case: digest(sorted(map(digest, case.values.values())), _dialogue(case)),
    lambda case: digest(case.values["input"], _dialogue(case)) if "input" in case.values else id(case),
)


def counterparts(old: Sequence[Case], new: Sequence[Case]) -> Iterator[tuple[Case | None, Case | None]]:
    """Each of the change's cases after its base form, if it has one, and then the base's that are gone."""
    if old is new:
        yield from zip(old, new, strict=True)
        return
    left = {case.id: case for case in old}
    found: dict[str, Case] = {}
    for mark in _MARKS:
        waiting = [case for case in new if case.id not in found] if left else []
        if not waiting:
            break
        by_mark: dict[object, list[Case]] = {}
        for case in reversed(left.values()):
            by_mark.setdefault(mark(case), []).append(case)
        for case in waiting:
            if matches := by_mark.get(mark(case)):
                found[case.id] = left.pop(matches.pop().id)
    yield from ((found.get(case.id), case) for case in new)
    yield from ((case, None) for case in left.values())


def asks_the_same(before: Case, after: Case, baseline: Contract, candidate: Contract) -> bool:
    """Whether the case only has variables renamed, or gains some that are new to the prompt."""
    old, new = before.values, after.values
    if _dialogue(before) != _dialogue(after) or any(old[name] != new[name] for name in old.keys() & new):
        return False
    gone, added = old.keys() - new, new.keys() - old

    def have_new_names(names: Iterable[str], new_names: Iterable[str]) -> bool:
        return Counter(digest(old[name]) for name in names) <= Counter(
            digest(new[name]) for name in new_names
        )

    moved_values = {digest(old[name]) for name in gone}
    return (
        have_new_names(gone, added)
        # A value that was sent is not renamed if it is parked where the candidate does not look.
        and have_new_names(filter(baseline.sends, gone), filter(candidate.sends, added))
        # A new value for a variable that the baseline reads replaces a default, and so changes the question.
        and all(digest(new[name]) in moved_values for name in filter(baseline.sends, added))
    )


def _dialogue(case: Case) -> tuple[object, ...]:
    """A case's inputs apart from its variables."""
    return case.inputs[1:]
