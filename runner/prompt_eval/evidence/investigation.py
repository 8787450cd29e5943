"""Asks for samples, round by round, until every suite's questions are settled."""

from collections.abc import Generator, Mapping, Sequence
from itertools import islice

from prompt_eval.evidence.bars import set_bars
from prompt_eval.evidence.probes import looks_worse
from prompt_eval.evidence.samples import Samples
from prompt_eval.evidence.suite import SuiteInvestigation, at_face_value
from prompt_eval.evidence.types import Draw, Findings, Inquiry, Pair


def investigate(inquiries: Sequence[Inquiry]) -> Generator[list[Draw], list[Pair], list[Findings]]:
    """Yields batches of draws, is sent their pairs in the same order, and returns each suite's findings.

    The first batch is the first look at every case. No batch is empty, and no draw is asked for twice.
    """
    draws = [Draw(suite, case, 0) for suite, i in enumerate(inquiries) for case in range(len(i.subjects))]
    pairs = iter((yield draws) if draws else ())
    samples = [Samples(inquiry, list(islice(pairs, len(inquiry.subjects)))) for inquiry in inquiries]
    suites = _open_investigations(inquiries, samples)

    active = suites
    while draws := [draw for suite in active for draw in _next_draws(suite, suites[suite])]:
        arrived: dict[int, dict[int, list[Pair]]] = {}
        for draw, pair in zip(draws, (yield draws), strict=True):
            arrived.setdefault(draw.suite, {}).setdefault(draw.case, []).append(pair)
        active = {suite: suites[suite] for suite in arrived}
        for suite, investigation in active.items():
            investigation.add(arrived[suite])

    return [
        suites[suite].findings() if inquiry.resample else at_face_value(inquiry, samples[suite])
        for suite, inquiry in enumerate(inquiries)
    ]


def _open_investigations(
    inquiries: Sequence[Inquiry], samples: Sequence[Samples]
) -> Mapping[int, SuiteInvestigation]:
    """One for each suite that re-samples. They share one set of bars, so the bound is for all together."""
    resampled = {suite: inquiry for suite, inquiry in enumerate(inquiries) if inquiry.resample}
    watches = {
        suite: [watch for watch in inquiry.watches if looks_worse(watch, samples[suite].first)]
        for suite, inquiry in resampled.items()
    }
    bars = set_bars(
        suspects=sum(len(samples[suite].lost) for suite in resampled),
        watches=sum(map(len, watches.values())),
        subjects=[subject for inquiry in resampled.values() for subject in inquiry.subjects],
    )
    return {
        suite: SuiteInvestigation(inquiry, samples[suite], watches[suite], bars)
        for suite, inquiry in resampled.items()
    }


def _next_draws(suite: int, investigation: SuiteInvestigation) -> list[Draw]:
    return [
        Draw(suite, case, investigation.samples.depth(case) + step)
        for case, count in sorted(investigation.advance().items())
        for step in range(1, count + 1)
    ]
