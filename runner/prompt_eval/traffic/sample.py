"""A varied few of the inputs in a traffic file."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from prompt_eval.core.errors import BadInput
from prompt_eval.files.documents.place import Place
from prompt_eval.suites.prompt_spec import PromptSpec
from prompt_eval.traffic.calls import Call, are_of_one_prompt
from prompt_eval.traffic.duplicates import Gist, are_alike, gist_of
from prompt_eval.traffic.read import read_calls
from prompt_eval.traffic.reasons import LeftOut, Reason, nothing_usable, reworded_note
from prompt_eval.traffic.records import Records
from prompt_eval.traffic.recovery import Recovery, Row

COMPARED_WORDS = 100  # of each value
BITS = 2048


class Sampled(NamedTuple):
    row: Row  # `input`, `vars` or both
    reply: str  # as it was logged, or empty
    place: Place
    id: str  # the log's own, or empty


class TrafficSample(NamedTuple):
    cases: list[Sampled]
    calls: int  # in the file: each is among the cases, or left out
    left_out: Mapping[Reason, int]
    notes: list[str]  # sentences for the user, on what was left out and why


class _Candidate(NamedTuple):
    call: Call
    row: Row
    gist: Gist


def sample_traffic(
    spec: PromptSpec,
    path: str,
    count: int,
    existing: Iterable[Mapping[str, Any]],
    redact: Callable[[Row], Row],
    refuses: Callable[[Row], Reason | None] = lambda _: None,
) -> TrafficSample:
    """The same file always gives the same sample. Raises BadInput if no call in it fits the prompt.

    `refuses` has the last word on each input, so that another can take its place.
    """
    records, recovery = Records(path), Recovery(spec)
    calls = read_calls(records)
    is_one_prompt = are_of_one_prompt(calls)
    known = {_key(gist): gist for gist in map(gist_of, existing)}
    distinct: dict[object, _Candidate] = {}
    rows = recovery.rows(calls, lambda _: is_one_prompt)
    left_out = LeftOut(recovery.advice())
    for call, row in zip(calls, rows, strict=True):
        if isinstance(row, Reason):
            left_out.add(row, call.place)
        elif (key := _key(gist := gist_of(row))) in known:
            left_out.add(Reason.KNOWN, call.place)
        elif other := distinct.get(key):
            # Of the steps of one run, the first tests the most.
            if len(call.messages) < len(other.call.messages):
                distinct[key], call = _Candidate(call, row, gist), other.call
            left_out.add(Reason.REPEATED, call.place)
        else:
            distinct[key] = _Candidate(call, row, gist)
    if not distinct and Reason.KNOWN not in left_out.counts:
        raise BadInput(path, nothing_usable(left_out))

    candidates, taken = list(distinct.values()), list[int]()
    unseen = set(range(len(candidates)))
    for index in _farthest_first([each.gist for each in candidates], taken, count):
        call, row, gist = candidates[index]
        unseen.remove(index)
        if any(are_alike(gist, candidates[each].gist) for each in taken):
            left_out.add(Reason.REPEATED, call.place)
        elif any(are_alike(gist, each) for each in known.values()):
            left_out.add(Reason.KNOWN, call.place)
        elif reason := refuses(row):
            left_out.add(reason, call.place)
        else:
            taken.append(index)
    for index in unseen:
        left_out.add(Reason.SURPLUS, candidates[index].call.place)
    cases = [_redacted(candidates[index], redact) for index in sorted(taken)]
    notes = [*records.notes, *left_out.lines(), *reworded_note(recovery.reworded)]
    return TrafficSample(cases, len(calls), left_out.counts, notes)


def _key(gist: Gist) -> object:
    return frozenset(gist.items())


def _redacted(candidate: _Candidate, redact: Callable[[Row], Row]) -> Sampled:
    """In one go, so that the reply has the same stand-ins as the input."""
    call = candidate.call
    row = redact(candidate.row | {"reply": call.reply, "id": call.id})
    reply, name = row.pop("reply"), row.pop("id")
    return Sampled(row, reply, call.place, name)


def _farthest_first(gists: Sequence[Gist], taken: list[int], count: int) -> Iterator[int]:
    """Offers the input that is least like any in `taken`, which the caller adds to, until it is full.

    Among equals, the one with the commoner words comes first, so that oddities do not fill the sample.
    """
    spread = Counter(word for gist in gists for word in set(_words(*gist.values())))
    marks = [{name: _bits(_words(text), spread) for name, text in gist.items()} for gist in gists]
    # An input only gets closer to those taken, so it is compared with new ones when it comes up.
    queue = [(0.0, -_commonness(gist, spread), index, 0) for index, gist in enumerate(gists)]
    heapq.heapify(queue)
    while queue and len(taken) < count:
        closeness, rank, index, compared = heapq.heappop(queue)
        if compared == len(taken):
            yield index
            continue
        closeness = max(closeness, *(_closeness(marks[index], marks[each]) for each in taken[compared:]))
        heapq.heappush(queue, (closeness, rank, index, len(taken)))


def _words(*texts: str) -> list[str]:
    return [word for text in texts for word in text.split(None, COMPARED_WORDS)[:COMPARED_WORDS]]


def _bits(words: list[str], spread: Counter[str]) -> int:
    """A word that only one input has, such as a name, says nothing about its kind."""
    telling = {word for word in words if spread[word] > 1} or set(words)
    return sum({1 << crc32(word.encode(errors="replace")) % BITS for word in telling})


def _commonness(gist: Gist, spread: Counter[str]) -> float:
    words = _words(*gist.values())
    return sum(spread[word] for word in words) / max(len(words), 1)


def _closeness(one: dict[str, int], other: dict[str, int]) -> float:
    """Each variable counts the same, so that a long context does not drown the question."""
    shared = 0.0
    for name, bits in one.items():
        others = other.get(name, 0)
        shared += (bits & others).bit_count() / ((bits | others).bit_count() or 1)
    return shared / (max(len(one), len(other)) or 1)
