"""Holds a suite's cases against the last run, and says what could be done about each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from prompt_eval.change.loaded import LoadedSuite
from prompt_eval.checks.equality import EXACT
from prompt_eval.checks.fields import ABSENT
from prompt_eval.commands.editing.changes import RowChange
from prompt_eval.commands.editing.rows import with_changes
from prompt_eval.commands.last_run import LastCase
from prompt_eval.commands.update.expectations import (
    FIELD_KEYS,
    Values,
    corrections,
    fails,
    first_expectation,
    is_free_text,
    value_at,
    with_values,
)
from prompt_eval.compare.scoring.answers import last_reply
from prompt_eval.core.errors import ProblemList
from prompt_eval.core.masking import MASK
from prompt_eval.core.text import quote
from prompt_eval.core.values import as_text, key_of
from prompt_eval.files.documents.read import Document
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.suites.cases.case_checks import CHECKING_KEYS
from prompt_eval.suites.cases.row import ANSWER_KEYS
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.golden import cases_of_rows, golden_rows

FAILS_ON_BASE = "the base fails it too, so the change is not the cause"
CRITICAL = "the case is critical"
FAILS = "the reply fails the case's checks"
FREE_TEXT = "it is free text, which a model hardly writes twice. Terms or a rubric would test it better"
UNSTEADY = "the reply was not the same in every sample"


@dataclass(frozen=True)
class Offer:
    case: Case
    row: dict[str, Any]
    reply: str
    values: Values = field(default_factory=dict)  # what would be written
    is_new: bool = False  # the case had no expectation
    needs_review: bool = False  # the base meets the expectation that goes
    doubt: str = ""  # why a bare `--yes` leaves it
    by_hand: str = ""  # why the values cannot be written for the user
    others: tuple[str, ...] = ()  # the labels of the checks that would still fail

    @property
    def is_writable(self) -> bool:
        return bool(self.values) and not self.by_hand

    @property
    def change(self) -> RowChange:
        return RowChange(self.case.place, self.row, with_values(self.row, self.values))


@dataclass
class Findings:
    offers: list[Offer] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # ids, as are the others
    unusable: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)


def find_offers(
    loaded: LoadedSuite, root: Path, last: Mapping[str, LastCase], ids: Collection[str]
) -> Findings:
    """With no `ids`, it looks at every case that the last run has."""
    found = Findings()
    for row, case in _cases(loaded):
        found.seen.add(case.id)
        if case.id not in (ids or last):
            continue
        ran, is_named = last.get(case.id), bool(ids)
        replies = _last_replies(ran.replies) if ran else []
        offer = _offer(loaded, case, row, ran, is_named) if ran and replies else None
        is_wanted = offer or is_named or (ran and ran.has_blocked)
        if not ran or (ran.inputs_key, ran.prompt_key) != (key_of(case.inputs), loaded.prompt_key):
            found.stale += [case.id] if is_wanted else []
        elif offer:
            found.offers.append(offer)
        elif is_wanted and not replies:
            found.unusable.append(case.id)
    # A case without an id of its own gets another with every edit of its input.
    found.stale += [
        name for name, ran in last.items() if ran.has_blocked and not ids and name not in found.seen
    ]
    found.offers = list(_tried(found.offers, loaded, root))
    return found


def by_file(offers: Iterable[Offer]) -> dict[str, list[Offer]]:
    files = defaultdict(list)
    for offer in offers:
        files[offer.case.place.path].append(offer)
    return files


def _cases(loaded: LoadedSuite) -> Iterator[tuple[dict[str, Any], Case]]:
    prompt, problems = loaded.spec.prompt, ProblemList()
    rows = list(golden_rows(loaded.suite, prompt.uses, prompt.cases, problems))
    cases = cases_of_rows(loaded.suite, prompt.uses, rows, problems)
    problems.raise_any()
    return zip((row.value for row in rows), cases, strict=True)


def _last_replies(outputs: Iterable[str]) -> list[str]:
    return [reply for reply in map(last_reply, outputs) if reply.strip()]


def _offer(
    loaded: LoadedSuite, case: Case, row: dict[str, Any], ran: LastCase, is_named: bool
) -> Offer | None:
    replies = _last_replies(ran.replies)
    failed = tuple(check.label for check in case.checks if check.label in ran.failed)
    offer, corrections_for = (
        Offer(case, row, replies[0], others=failed),
        partial(corrections, row, case, loaded.suite.tree),
    )
    if values := corrections_for(offer.reply):
        on_base = list(map(corrections_for, _last_replies(ran.base_replies)))
        # A field that the base gets wrong too is more likely the model's mistake than the change's intent.
        own = {path: value for path, value in values.items() if any(path not in each for each in on_base)}
        doubt = FAILS_ON_BASE if on_base and not own else CRITICAL if case.critical else ""
        offer = replace(
            offer, values=values if is_named else own or values, needs_review=bool(own), doubt=doubt
        )
        samples = list(map(corrections_for, replies))
    elif _may_get_one(row, is_named):
        samples = list(map(first_expectation, replies))
        offer = replace(offer, values=samples[0], is_new=True, doubt=FAILS if failed else "")
    else:
        return offer if failed and (is_named or ran.has_blocked) else None
    return _vetted(replace(offer, doubt=offer.doubt or _doubt_of_values(offer, samples) or ran.doubt), loaded)


def _doubt_of_values(offer: Offer, samples: list[Values]) -> str:
    values = offer.values.items()
    if any(is_free_text(value) and not is_free_text(value_at(offer.row, path)) for path, value in values):
        return FREE_TEXT
    is_steady = all(EXACT.holds(value, each.get(path, ABSENT)) for each in samples for path, value in values)
    return "" if is_steady else UNSTEADY


def _may_get_one(row: dict[str, Any], is_named: bool) -> bool:
    """A case that has checks of its own gets an `expected` beside them only on request."""
    turns = [turn for turn in row.get("turns") or () if isinstance(turn, dict)]
    keys = {key for part in (row, *turns) for key, value in part.items() if value not in (None, [], {})}
    return keys.isdisjoint({*ANSWER_KEYS, *FIELD_KEYS} if is_named else CHECKING_KEYS - {"answered"})


def _vetted(offer: Offer, loaded: LoadedSuite) -> Offer:
    """Loads the case with its new values, which the reply must then meet."""
    olds = (value_at(offer.row, path) for path in offer.values if len(path) == 1)
    if reference := next((old for old in olds if isinstance(old, str) and old.startswith(PREFIX)), None):
        return replace(offer, by_hand=f"it stands in {quote(reference)}", others=())
    if MASK in as_text(list(offer.values.values())):
        return replace(offer, by_hand=f"`{MASK}` may stand for a key that was masked", others=())
    problems = ProblemList()
    cases = cases_of_rows(loaded.suite, loaded.uses, [Document(offer.change.new, offer.case.place)], problems)
    checks, old = cases[0].checks if cases else (), {check.identity for check in offer.case.checks}
    added = [check for check in checks if check.identity not in old and check.name in ("equals", "fields")]
    if not added or any(fails(check, offer.reply) for check in added):
        return replace(offer, by_hand="as it stands, this value would be read as something else", others=())
    return replace(offer, others=tuple(each.label for each in checks if each.label in offer.others))


def _tried(offers: list[Offer], loaded: LoadedSuite, root: Path) -> Iterator[Offer]:
    """Nobody is asked about an edit that could not be made."""
    refused = {}
    for path, own in by_file(each for each in offers if each.is_writable).items():
        if path in loaded.prompt_files.files:
            refused[path] = {each.case.place.keys: "the case stands in the prompt's file" for each in own}
        else:
            refused[path] = with_changes(root, path, loaded.uses, [each.change for each in own]).refused
    for offer in offers:
        why = refused.get(offer.case.place.path, {}).get(offer.case.place.keys)
        yield replace(offer, by_hand=why) if why else offer
