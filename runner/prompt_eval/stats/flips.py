"""Picks the flipped cases of a suite that are sampled next: the losses, and the gains."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import cbrt

from prompt_eval.stats.controls import Controls
from prompt_eval.stats.falls import SUITE, Part, at_least, fallen_parts, parts_of
from prompt_eval.stats.flip_test import FlipTest
from prompt_eval.stats.thresholds import FALSE_ALARM, Thresholds
from prompt_eval.stats.types import (
    EXACT,
    VARIED,
    VOID,
    Checks,
    Experiment,
    Pairs,
    Wanted,
    joined,
    lost_checks,
)
from prompt_eval.stats.variant_test import misses_in

# This many regressions are confirmed for the report's sake, even when fewer decide the verdict.
LISTED = 10
# Up to this many more get one further pair each, so that a report can count them.
GLANCES = 40
CRITICAL_FRESH_PAIRS = 4
# Gained checks per case in a suite of ordinary noise, and the least share of it that is ever assumed.
USUAL_NOISE, LEAST_NOISE = 0.05, 0.5
# A critical case is given up this much later than another.
CRITICAL_NOISE = 0.1
# Each suspect that comes to nothing lets this many more be tried at once.
WIDENING = 8
# A loss that this many variants all hide does not waver: the exact prompt alone fails it. That is at most
# this share of the flips that luck makes, and several together may be chance no more often than this.
HIDDEN_PAIRS, HIDDEN_SHARE, HIDDEN_BY_CHANCE = 12, 1 / 6, 0.02


class Flips:
    def __init__(self, experiment: Experiment, drawn: Pairs, thresholds: Thresholds) -> None:
        self._experiment = experiment
        self._drawn = drawn
        self._thresholds = thresholds
        self._critical = [case for case, shape in enumerate(experiment.shapes) if shape.critical]
        self._noise = _noise_of(drawn)
        self._lost, self._gained = _excusable(experiment, drawn.lost), _excusable(experiment, drawn.gained)
        self._losses = {case: self._loss_test(case) for case in drawn.lost}
        self._gains = {case: self._gain_test(case) for case in drawn.gained}
        self._glanced: dict[int, Checks] = {}
        self.controls = Controls(experiment, drawn)
        self.fallen: set[Part] = set()

    def advance(self) -> Wanted:
        """Reads the new pairs, decides what they settle, and returns those that the verdict waits for."""
        drawn = self._drawn
        for case, pairs in drawn.sampled(EXACT).items():
            if case not in self._losses and any(map(lost_checks, pairs)):
                self._losses[case] = self._loss_test(case)
        for test in (*self._losses.values(), *self._gains.values()):
            test.read()
        for_controls = self._ask_controls()
        self._decide()
        fallen, for_hidden = set(self.fallen), self._find_falls()
        if fallen != self.fallen:
            self._decide()
        for_critical = drawn.up_to(CRITICAL_FRESH_PAIRS, self._critical, EXACT)
        for_losses = joined(*(test.wanted for test in self._next_tests()), self._glances())
        return joined(for_losses, for_controls, for_hidden, for_critical)

    def wanted_for_gains(self) -> Wanted:
        return joined(*(test.wanted for test in self._gains.values()))

    def do_gains_matter(self) -> bool:
        """For the verdict. They are the measure of luck, and so of whether a loss may be excused."""
        return any(test.excused for test in self._losses.values()) and min(self.room().values()) >= 0

    def room(self) -> Mapping[str, int]:
        blocking = self.regressed() | (self.fragile() if self._experiment.blocks_fragile else {})
        return self._experiment.room(self._allowances(*each) for each in blocking.items())

    def regressed(self) -> dict[int, Checks]:
        return _confirmed(self._losses) | self._glanced

    def fixed(self) -> dict[int, Checks]:
        return _confirmed(self._gains)

    def fragile(self) -> dict[int, Checks]:
        """Excused, and steadily lost on the exact prompts. Where that blocks, it has to be confirmed."""

        def is_steady(test: FlipTest, check: int) -> bool:
            is_sure = check in test.exact_test.confirmed
            return is_sure or not (self._experiment.blocks_fragile or misses_in(test.exact, check))

        tests = (test for test in self._losses.values() if test.excused and not test.confirmed)
        steady = {test.case: tuple(each for each in test.excused if is_steady(test, each)) for test in tests}
        return {case: checks for case, checks in steady.items() if checks}

    def left_open(self) -> dict[int, Checks]:
        return {
            case: test.open
            for case, test in self._losses.items()
            if test.open and not test.confirmed and case not in self._glanced
        }

    def unconfirmed(self) -> dict[int, Checks]:
        known = self.regressed() | self.fragile() | self.left_open()
        lost = {case: test.exact_test.lost for case, test in self._losses.items() if case not in known}
        return {case: tuple(sorted(checks)) for case, checks in lost.items()}

    def undecided(self) -> list[int]:
        return [case for case in self.unconfirmed() if self._losses[case].exact_test.undecided]

    def unvaried(self) -> list[int]:
        return [case for case in self.regressed() if VOID in self._losses[case].varied]

    def has_fallen(self, dimension: str) -> bool:
        """Whether a mean is beyond luck on the exact prompts. Confirmed regressions count here too."""
        fallen = self.fallen | fallen_parts(self._experiment, self._lost, self._gained)
        return not self.is_stale() and bool(fallen & {SUITE, ("dimension", dimension)})

    def _decide(self) -> None:
        lost, gained = (sum(each.is_holding for each in own.values()) for own in (self._losses, self._gains))
        # Luck flips about as many cases one way as the other. Most waver, though only under variants.
        steady = len(self._lost) - sum(test.is_noisy for test in self._losses.values())
        wavering = len(self._losses) + len(self._gains) - lost - gained
        luck = 1 + max(0, min(steady, len(self._gained), wavering))
        loss_odds, gain_odds = _luck_odds(luck, lost, gained), _luck_odds(luck, gained, lost)
        for test in self._losses.values():
            test.decide(self._may_excuse_loss, loss_odds, self._experiment.blocks_fragile)
        for test in self._gains.values():
            test.decide(lambda *_: not self.controls.is_unfair, gain_odds, False)

    def _may_excuse(self, case: int, check: int) -> bool:
        shape = self._experiment.shapes[case]
        is_fallen = self.fallen and self.fallen & parts_of(shape, [check])
        return not (shape.checks[check].is_exact or self.controls.is_unfair or is_fallen)

    def _may_excuse_loss(self, case: int, check: int) -> bool:
        """Not where it is of no use, as the case counts against the same allowances for another check."""
        test, checks = self._losses[case], self._experiment.shapes[case].checks
        lost = self._drawn.lost.get(case, ())
        # These are confirmed no later than any other check of the case.
        steady = (each for each in lost if checks[each].is_exact and not misses_in(test.exact, each))
        counted = self._allowances(case, [*test.confirmed, *steady])
        return self._may_excuse(case, check) and not checks[check].against <= counted

    def _ask_controls(self) -> Wanted:
        for kind in (VARIED, EXACT) if self._experiment.recorded is None else ():
            losses = [case for case, test in self._losses.items() if test.rests_on_baseline(kind)]
            gains = [case for case, test in self._gains.items() if test.rests_on_baseline(kind)]
            if losses or (kind == VARIED and len(gains) > max(2, len(self._gains) / 2)):
                self.controls.start(losses or gains, kind)
        return self.controls.wanted()

    def _find_falls(self) -> Wanted:
        """Among the losses that variants do not confirm, as those need no such test."""
        drawn, excused = self._drawn, [test for test in self._losses.values() if test.excused]
        if not excused or self.is_stale():
            return {}
        lost = {case: checks for case, checks in self._lost.items() if not self._losses[case].is_holding}
        # Real fixes must not pay for them.
        gained = {case: checks for case, checks in self._gained.items() if not self._gains[case].confirmed}
        self.fallen |= fallen_parts(self._experiment, lost, gained)
        hidden = [test.case for test in excused if any(_is_hidden(test, check) for check in test.excused)]
        if self.fallen or at_least(len(hidden), len(lost) + len(gained), HIDDEN_SHARE) > HIDDEN_BY_CHANCE:
            return {}
        wanted = drawn.up_to(HIDDEN_PAIRS, hidden, VARIED)
        self.fallen |= set() if wanted else {SUITE}
        return wanted

    def is_stale(self) -> bool:
        """Whether most first losses came of a cached baseline, from before the model moved."""
        again = [
            any(self._losses[case].exact[0].baseline[check] for check in checks)
            for case, checks in self._drawn.lost.items()
            if self._losses[case].exact
        ]
        return 2 * sum(again) < len(again)

    def _glances(self) -> Wanted:
        """Once many regressions make the verdict sure, a loss that a variant repeats counts as one too."""
        left, room = self.left_open(), self.room()
        if len(self.regressed()) < LISTED or len(left) > GLANCES:
            return {}
        sure = {
            case: checks
            for case, checks in left.items()
            if all(room[name] < 0 for name in self._allowances(case, checks))
        }
        kinds = {
            case: VARIED if self._may_excuse(case, checks[0]) else EXACT for case, checks in sure.items()
        }
        for case, kind in kinds.items():
            pairs = self._drawn.fresh(case, kind)
            if pairs and VOID not in pairs and not any(misses_in(pairs, check) for check in sure[case]):
                self._glanced[case] = sure[case]
        return joined(*(self._drawn.up_to(1, [case], kind) for case, kind in kinds.items()))

    def _next_tests(self) -> list[FlipTest]:
        """The likeliest open cases: enough to fill the list and exceed each allowance, if they are real."""
        room, tests = self.room(), self._losses.values()
        unlisted = LISTED - len(self.regressed())
        closed = sum(not test.open and not test.confirmed for test in tests)
        spare = max(WIDENING * closed, 2 * len(self._gains))
        waiting = [(test, self._allowances(test.case, test.open)) for test in tests if test.open]
        waiting.sort(key=lambda each: (-len(each[0].exact), -each[0].exact_test.promise, -len(each[1])))
        chosen: list[FlipTest] = []
        taken: Counter[str] = Counter()
        for test, names in waiting:
            for_the_list = unlisted > 0 and len(chosen) < unlisted + spare
            for_the_verdict = any(room[name] >= 0 and taken[name] <= room[name] + spare for name in names)
            if test.confirmed or for_the_list or for_the_verdict:
                chosen.append(test)
                taken.update(names)
        return chosen

    def _allowances(self, case: int, checks: Iterable[int]) -> set[str]:
        return {name for check in checks for name in self._experiment.shapes[case].checks[check].against}

    def _loss_test(self, case: int) -> FlipTest:
        shape, lost = self._experiment.shapes[case], self._drawn.lost.get(case, ())
        checks = range(len(shape.checks))
        thresholds = {check: self._thresholds.of_check(shape, lost, check) for check in checks}
        return FlipTest(case, self._drawn, thresholds, CRITICAL_NOISE if shape.critical else self._noise)

    def _gain_test(self, case: int) -> FlipTest:
        """A fix never blocks, so each has a chance of error of its own."""
        checks = self._drawn.gained[case]
        return FlipTest(case, self._drawn, dict.fromkeys(checks, len(checks) / FALSE_ALARM), 1, is_gain=True)


def _confirmed(tests: Mapping[int, FlipTest]) -> dict[int, Checks]:
    return {case: tuple(sorted(test.confirmed)) for case, test in tests.items() if test.confirmed}


def _is_hidden(test: FlipTest, check: int) -> bool:
    passes_all = all(pair != VOID and pair.baseline[check] and pair.candidate[check] for pair in test.varied)
    return passes_all and not misses_in(test.exact, check)


def _luck_odds(luck: int, holding: int, holding_opposite: int) -> float:
    """The odds that a flip which holds is luck: higher if some hold the other way, lower if many this way."""
    # Squared, as a wording that flips more cases also moves each of them further.
    return max(0.1, (luck * min(luck, 1 + holding_opposite)) ** 2 / max(1, holding - 2))


def _excusable(experiment: Experiment, flips: Mapping[int, Checks]) -> dict[int, Checks]:
    shapes = experiment.shapes
    own = {case: [each for each in flips[case] if not shapes[case].checks[each].is_exact] for case in flips}
    return {case: tuple(checks) for case, checks in own.items() if checks}


def _noise_of(drawn: Pairs) -> float:
    """How little one loss means here. Noise gains as often as it loses, so the gains are its gauge."""
    noise = (1 + sum(map(len, drawn.gained.values()))) / (1 + len(drawn.first))
    balance = (2 + len(drawn.gained)) / (2 + len(drawn.lost))
    return max(LEAST_NOISE, cbrt(balance * noise / USUAL_NOISE))
