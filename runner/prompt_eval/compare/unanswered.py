"""Tells a case that can get no usable answer from a provider that is failing, which is evidence of nothing.

Whoever gave none is asked again. It is put down to the case only if that lasts while controls, which are
fresh calls for cases that were answered, get through.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from math import ceil, comb
from uuid import uuid4

from prompt_eval.compare.samples import SuiteSamples
from prompt_eval.compare.types import CaseSamples, Party, SamplePair
from prompt_eval.core.concurrency import in_parallel
from prompt_eval.core.errors import Outage, Problem
from prompt_eval.core.text import quote
from prompt_eval.stats.types import EXACT, Kind

# A round has this many further tries, shared by the unanswered cases, and this many controls.
TRIES, CONTROLS = 4, 12
ROUNDS = 6
# The most that it may be chance: faults at random that hit all those tries, and so few of the controls.
BY_CHANCE = 0.001
# Tries for a pair after the first look. Its case has been answered before.
LATER_TRIES = 8
# So many pairs of one new text are no chance.
CANNED_PAIRS = 4


async def settle_unanswered(suite: SuiteSamples) -> None:
    """After the first look. Whoever has not answered when it returns never does."""
    unanswered = [case for case in suite.cases if case.first.unanswered]
    workers = suite.sampler.concurrency
    tried, hopeless, controls, failed, is_settled = 0, 0, 0, 0, False
    for _ in range(ROUNDS + 1):
        if not unanswered:
            break
        # Once more after healthy controls, as an outage may have ended just before them.
        at_first, tries = _count(unanswered), 1 if is_settled else ceil(TRIES / len(unanswered))
        await in_parallel(partial(_ask, suite, nth=0, tries=tries), unanswered, workers)
        unanswered, tried = [case for case in unanswered if case.first.unanswered], tried + tries
        if is_settled:
            break
        if not unanswered or (_count(unanswered) < at_first and tried < TRIES):
            continue
        outcomes = await in_parallel(partial(_control, suite), _controls(suite), workers)
        if not outcomes:  # nobody has answered anything, which the gate will not pass
            return
        hopeless, controls, failed = hopeless + TRIES, controls + len(outcomes), failed + sum(outcomes)
        is_settled = comb(hopeless + failed, hopeless) / comb(hopeless + controls, hopeless) <= BY_CHANCE
        if all(outcomes):
            break
    if unanswered and not is_settled:
        raise _outage(suite, [(each.paired.id, _reason(each.first.unanswered)) for each in unanswered])
    await _check_filter(suite)


async def draw_answered(suite: SuiteSamples, case: CaseSamples, nth: int, kind: Kind) -> None:
    """A later pair, in which all have answered who ever do. A varied one may stay void instead."""
    why = await _ask(suite, case, nth, LATER_TRIES, kind)
    if not why:
        return
    # If another case gets through, the variant is at fault, or this case seldom gets an answer.
    others = (each for each in suite.cases if each is not case and not each.first.unanswered_at_first)
    other = next(others, None)
    if other and await _control(suite, other):
        raise _outage(suite, [(case.paired.id, why)])
    if kind == EXACT and (not other or await _ask(suite, case, nth, 3 * LATER_TRIES)):
        raise _outage(suite, [(case.paired.id, why)])


def check_not_canned(suite: SuiteSamples, drawn: Sequence[tuple[CaseSamples, int, Kind]]) -> None:
    """After a round. A failing gateway may answer all with one text, and a break would look like noise."""
    pairs = [case.pairs[nth] if kind == EXACT else case.varied.get((kind, nth)) for case, nth, kind in drawn]
    said = set().union(*map(_said, filter(None, pairs)))
    if len(pairs) < CANNED_PAIRS or len(said) != 1 or any(said & _said(each.first) for each in suite.cases):
        return
    # Under variants alone, it may be what the added line does.
    if any(_said(pair) == said for case in suite.cases for pair in case.pairs.values()):
        suite.sampler.cache.forget_this_run()
        raise Problem(
            f"`{suite.comparison.name}` was not measured: every request began to get the same reply, "
            f"{quote(said.pop())}. If the provider is at fault, run again later."
        )


def _said(pair: SamplePair) -> set[str]:
    return {each.output for each in (pair.baseline, pair.candidate) if each}


async def _ask(suite: SuiteSamples, case: CaseSamples, nth: int, tries: int, kind: Kind = EXACT) -> str:
    """Why somebody still gives no answer after that many tries, if so."""
    excused = set(case.first.unanswered) if nth else set()
    # Beside a candidate that gets one try, so does the baseline.
    excused |= {"baseline"} if "candidate" in excused else set()
    for _ in range(tries):
        unanswered = (await suite.draw(case, nth, kind)).unanswered
        if unanswered.keys() <= excused:
            return ""
    return _reason(unanswered)


async def _check_filter(suite: SuiteSamples) -> None:
    """A block passes a check for a refusal, so a filter that has begun to block all would pass them all."""
    if not any(case.first.candidate.is_rejected and not case.first.unanswered for case in suite.cases):
        return
    open_sides = (
        (target, case.paired, side)
        for case in suite.cases
        for side, target in (
            ("baseline", suite.comparison.baseline),
            ("candidate", suite.comparison.candidate),
        )
        if target and not target.supply and (sample := getattr(case.first, side)) and not sample.is_rejected
    )
    again = [await suite.sample(*each, uuid4().hex) for each in islice(open_sides, TRIES)]
    if all(sample.is_rejected for sample in again):
        name = suite.comparison.name
        raise Problem(f"Nothing in `{name}` was measured: the provider's filter blocked every request.")


def _controls(suite: SuiteSamples) -> list[CaseSamples]:
    """The cases that were answered best. If a side has answered none, the other side stands for both."""
    answered = [each for each in suite.cases if _answered_sides(each.first)]
    answered.sort(key=lambda each: (-_answered_sides(each.first), len(each.first.unanswered)))
    best = [each for each in answered if each.first.unanswered.keys() == answered[0].first.unanswered.keys()]
    return list(islice(cycle(best), CONTROLS))


def _answered_sides(pair: SamplePair) -> int:
    return (pair.baseline is not None and "baseline" not in pair.unanswered) + (
        "candidate" not in pair.unanswered
    )


async def _control(suite: SuiteSamples, case: CaseSamples) -> bool:
    """Whether somebody who has answered this case now fails to. No cached reply can say."""
    pair = await suite.draw_with(case.paired, 0, uuid4().hex)
    return not pair.unanswered.keys() <= case.first.unanswered.keys()


def _count(cases: Sequence[CaseSamples]) -> int:
    return sum(len(case.first.unanswered) for case in cases)


def _reason(unanswered: Mapping[Party, str]) -> str:
    return list(unanswered.values())[-1]


def _outage(suite: SuiteSamples, reasons: Sequence[tuple[str, str]]) -> Outage:
    name = suite.comparison.name
    text = (
        f"`{name}` was not measured: requests that were answered before now get no usable answer. "
        f"For {quote(reasons[0][0])}, {reasons[0][1]}. If the provider is at fault, run again later."
    )
    return Outage(text, name, reasons)
