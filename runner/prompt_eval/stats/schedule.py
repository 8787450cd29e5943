"""Asks for pairs, round by round, until every suite's questions are settled."""

from collections.abc import Generator, Mapping, Sequence
from itertools import islice, product

from prompt_eval.stats.flips import Flips
from prompt_eval.stats.mean_test import ExactMeanTest, MeanTest, SpreadMeanTest
from prompt_eval.stats.means import means
from prompt_eval.stats.overall import overall_of
from prompt_eval.stats.probes import looks_worse
from prompt_eval.stats.thresholds import Thresholds, set_thresholds
from prompt_eval.stats.types import (
    EXACT,
    VARIED,
    Draw,
    Evidence,
    Experiment,
    Kind,
    Metric,
    Pair,
    Pairs,
    Wanted,
    joined,
)


class SuiteSchedule:
    def __init__(
        self, experiment: Experiment, drawn: Pairs, metrics: Sequence[Metric], thresholds: Thresholds
    ) -> None:
        """`metrics` are those that looked worse at first."""
        self.drawn = drawn
        self._experiment = experiment
        self._metrics = metrics
        self._threshold = thresholds.metric
        self._flips = Flips(experiment, drawn, thresholds)
        self._mean_tests: list[MeanTest] | None = None
        self._unread: list[tuple[int, Kind, Pair]] = []
        self._is_budget_spent = False

    def advance(self) -> tuple[Wanted, Wanted]:
        """What the verdict needs, and what it can do without. Both are empty when the suite is done."""
        wanted = self._flips.advance()
        if self._flips.controls.has_collapsed:
            return {}, {}
        # The first look's suspects come first: they are cheaper, and may settle the verdict.
        if self._mean_tests is None and not wanted:
            self._mean_tests = list(map(self._mean_test, self._metrics))
        for_means = []
        if self._mean_tests is not None:
            for test, (case, kind, pair) in product(self._mean_tests, self._unread):
                # The sides of a varied pair are not alike if one is a recording.
                if kind == EXACT or (self._experiment.recorded is None and not test.metric.is_exact):
                    test.add(case, pair)
            self._unread.clear()
            for_means = [test.advance() for test in self._mean_tests if self._is_worth_following(test)]
        for_gains = self._flips.wanted_for_gains()
        if self._flips.do_gains_matter():
            return joined(wanted, for_gains, *for_means), {}
        return joined(wanted, *for_means), {} if self._is_budget_spent else for_gains

    def add(self, case: int, kind: Kind, pair: Pair | None) -> None:
        if pair is None:
            self._is_budget_spent = True
        else:
            self.drawn.add(case, kind, pair)
            self._unread.append((case, kind, pair))

    def result(self) -> Evidence:
        flips, tests = self._flips, self._mean_tests or ()
        left = (means(test.metric, self.drawn.first) for test in tests if not test.closed)
        drops = tuple(test.drop for test in tests if test.drop)
        return Evidence(
            regressed=flips.regressed(),
            fixed=flips.fixed(),
            drops=drops,
            overall=overall_of(
                self._experiment,
                self.drawn,
                len(flips.fixed()) - len(flips.regressed()),
                drops,
                flips.is_stale(),
            ),
            passes=self.drawn.passes(EXACT) + 1,
            fragile=flips.fragile(),
            unconfirmed=flips.unconfirmed(),
            undecided=flips.undecided(),
            not_resampled=flips.left_open(),
            not_followed=tuple(first.as_drop(confirmed=False) for first in left if first.excess > 0),
            is_variation_unfair=flips.controls.is_unfair,
            unvaried=flips.unvaried(),
            fallen=[name for _, name in sorted(flips.fallen)],
            gains_left=len({case for case, _ in flips.wanted_for_gains()}),
            has_collapsed=flips.controls.has_collapsed,
        )

    def _mean_test(self, metric: Metric) -> MeanTest:
        flips = self._flips
        if metric.is_exact or flips.has_fallen(metric.name):
            return ExactMeanTest(metric, self.drawn, self._threshold)
        can_vary = self._experiment.recorded is None and not flips.controls.is_unfair
        return SpreadMeanTest(
            metric, self.drawn, self._threshold, VARIED if can_vary else EXACT, flips.regressed
        )

    def _is_worth_following(self, test: MeanTest) -> bool:
        """A metric named after an allowance has a verdict of its own, which only that allowance settles."""
        room, name = self._flips.room(), test.metric.name
        is_settled = room[name] < 0 if name in room else min(room.values()) < 0
        return not (test.closed or is_settled)


def schedule(experiments: Sequence[Experiment]) -> Generator[list[Draw], list[Pair | None], list[Evidence]]:
    """Yields batches of draws, is sent their pairs in the same order, and returns each suite's evidence.

    The first batch is the first look at every case. No batch is empty, and no draw is asked for twice.
    Where the budget is spent, a batch's optional draws may all be answered with None.
    """
    draws = [
        Draw(suite, case, 0) for suite, each in enumerate(experiments) for case in range(len(each.shapes))
    ]
    pairs = filter(None, (yield draws) if draws else ())
    drawn = [Pairs(experiment, list(islice(pairs, len(experiment.shapes)))) for experiment in experiments]
    suites = _schedules(experiments, drawn)

    active = list(suites)
    while draws := [draw for suite in active for draw in _next_draws(suite, suites[suite])]:
        for draw, pair in zip(draws, (yield draws), strict=True):
            suites[draw.suite].add(draw.case, draw.kind, pair)
        active = list(dict.fromkeys(draw.suite for draw in draws))

    return [
        suites[suite].result() if experiment.resample else _at_face_value(experiment, drawn[suite])
        for suite, experiment in enumerate(experiments)
    ]


def _schedules(experiments: Sequence[Experiment], drawn: Sequence[Pairs]) -> Mapping[int, SuiteSchedule]:
    """One for each suite that re-samples. They share the thresholds, so the bound is for all together."""
    resampled = {suite: experiment for suite, experiment in enumerate(experiments) if experiment.resample}
    metrics = {
        suite: [metric for metric in experiment.metrics if looks_worse(metric, drawn[suite].first)]
        for suite, experiment in resampled.items()
    }
    thresholds = set_thresholds(
        losses=sum(len(drawn[suite].lost) for suite in resampled),
        metrics=sum(map(len, metrics.values())),
        shapes=[shape for experiment in resampled.values() for shape in experiment.shapes],
    )
    return {
        suite: SuiteSchedule(experiment, drawn[suite], metrics[suite], thresholds)
        for suite, experiment in resampled.items()
    }


def _next_draws(suite: int, suite_schedule: SuiteSchedule) -> list[Draw]:
    (needed, optional), drawn = suite_schedule.advance(), suite_schedule.drawn
    return [
        Draw(suite, case, len(drawn.fresh(case, kind)) + step, kind, step > needed.get((case, kind), 0))
        for (case, kind), count in sorted(joined(needed, optional).items())
        for step in range(1, count + 1)
    ]


def _at_face_value(experiment: Experiment, drawn: Pairs) -> Evidence:
    """The evidence of a suite that takes one sample a side."""
    first_look = (means(metric, drawn.first) for metric in experiment.metrics)
    drops = tuple(first.as_drop(confirmed=True) for first in first_look if first.excess > 0)
    return Evidence(drawn.lost, drawn.gained, drops, overall_of(experiment, drawn, 0, drops))
