"""The edits that the gate's benchmark simulates. Each makes one pull request from a random source."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from benchmarks.gate_world import (
    GPT_4O,
    GPT_35,
    World,
    allowing,
    costed,
    judged,
    many_checks,
    one_check,
    pass_chances,
)
from prompt_eval.stats.types import CaseShape

Chances = list[float]
# From a suite's pass chances to those of the baseline and the candidate.
Edit = Callable[[Chances], tuple[Chances, Chances]]
PullRequest = Callable[[Random], list[World]]

MATHEMATICS, HISTORY, DEDUCTION, NAVIGATE = GPT_4O.values()


def harmless(chances: Chances) -> tuple[Chances, Chances]:
    return chances, chances


def steady_cases(count: int, *, now: float, before: float = 1.0) -> Edit:
    """The last `count` cases that always passed get other pass chances."""

    def edit(chances: Chances) -> tuple[Chances, Chances]:
        baseline, candidate = list(chances), list(chances)
        for case in [case for case, chance in enumerate(chances) if chance == 1][::-1][:count]:
            baseline[case], candidate[case] = before, now
        return baseline, candidate

    return edit


def scaled(factor: float) -> Edit:
    return lambda chances: (chances, [chance * factor for chance in chances])


def noisy_cases_halved(chances: Chances) -> tuple[Chances, Chances]:
    return chances, [chance if chance == 1 else chance / 2 for chance in chances]


def suite(rng: Random, task: Sequence[int], edit: Edit, cases: int = 100) -> World:
    return one_check(rng, *edit(pass_chances(rng, task, cases)))


def with_checks(rng: Random, task: Sequence[int], checks: int, *, correlated: bool) -> World:
    chances = [pass_chances(rng, task, checks) for _ in range(100)]
    return many_checks(rng, chances, chances, correlated=correlated)


def all_critical(world: World) -> World:
    exact = (
        tuple(replace(check, is_exact=True) for check in each.checks) for each in world.experiment.shapes
    )
    return world.with_rules(shapes=[CaseShape(checks, critical=True) for checks in exact])


def drops_only(world: World) -> World:
    return world.with_rules(room=allowing(regressions=500))


def stale(rng: Random, task: Sequence[int]) -> World:
    """The cached baseline passed every case; since then the model has moved, for both prompts."""
    chances = pass_chances(rng, task, 100)
    then, now = one_check(rng, [1.0] * 100, chances), one_check(rng, chances, chances)
    return World(now.experiment, lambda draw: (now if draw.nth else then).sample(draw))


def coins(rng: Random, cases: int) -> World:
    return one_check(rng, [0.5] * cases, [0.5] * cases)


def _one(task: Sequence[int], edit: Edit, cases: int = 100) -> PullRequest:
    return lambda rng: [suite(rng, task, edit, cases)]


BROKEN = steady_cases(1, now=0)
EDITS: dict[str, Edit] = {
    "An edit that changes nothing": harmless,
    "One steady case broken": BROKEN,
    "Ten steady cases pass half the time": steady_cases(10, now=0.5),
    "Every pass chance × 0.85": scaled(0.85),
}
HARD_EDITS: dict[str, Edit] = {
    "One steady case passes half the time": steady_cases(1, now=0.5),
    "A case that passed 90% is broken": steady_cases(1, before=0.9, now=0),
    "Every pass chance × 0.95": scaled(0.95),
    "Only the noisy cases fall, by half": noisy_cases_halved,
}

# Nothing got worse in any of these.
HARMLESS: dict[str, PullRequest] = {
    **{f"{name}, 100 cases": _one(task, harmless) for name, task in (GPT_4O | GPT_35).items()},
    "Mathematics, 20 cases": _one(MATHEMATICS, harmless, 20),
    "Navigate, 20 cases": _one(NAVIGATE, harmless, 20),
    "Mathematics, 2,000 cases": _one(MATHEMATICS, harmless, 2000),
    "Navigate, 2,000 cases": _one(NAVIGATE, harmless, 2000),
    "Navigate, 10 independent checks a case": lambda r: [with_checks(r, NAVIGATE, 10, correlated=False)],
    "Navigate, 10 correlated checks a case": lambda r: [with_checks(r, NAVIGATE, 10, correlated=True)],
    "Navigate, ten suites": lambda r: [suite(r, NAVIGATE, harmless) for _ in range(10)],
    "Navigate, every case critical": lambda r: [all_critical(suite(r, NAVIGATE, harmless))],
    "Navigate, stale cached baseline": lambda r: [stale(r, NAVIGATE)],
    "Coin flips, 1 case": lambda r: [coins(r, 1)],
    "Coin flips, 20 cases": lambda r: [coins(r, 20)],
    "Coin flips, 100 cases": lambda r: [coins(r, 100)],
    "Noisy judge, score watched": lambda r: [judged(r, 100)],
    "Noisy token counts, watched": lambda r: [costed(r, 100)],
}

OTHER_SHAPES: dict[str, PullRequest] = {
    "One broken of 20": _one(NAVIGATE, BROKEN, 20),
    **{
        f"All {cases} pass {chance:.0%} of the time, and one breaks": (
            lambda r, cases=cases, chance=chance: [
                one_check(r, [chance] * cases, [0] + [chance] * (cases - 1))
            ]
        )
        for cases, chance in ((10, 0.95), (10, 0.9), (100, 0.9))
    },
    "One broken of 2,000": _one(NAVIGATE, BROKEN, 2000),
    "Ten of 2,000 pass half the time": _one(NAVIGATE, steady_cases(10, now=0.5), 2000),
    "20 cases, every pass chance × 0.85": _one(NAVIGATE, scaled(0.85), 20),
    "2,000 cases, every pass chance × 0.9": _one(NAVIGATE, scaled(0.9), 2000),
    "No noise, then 5% of replies fail format": lambda r: [many_checks(r, [[1, 1]] * 100, [[0.95, 1]] * 100)],
    "80 broken of 100": lambda r: [one_check(r, *steady_cases(80, now=0)([1.0] * 100))],
    "One of 20 critical cases passes half the time": lambda r: [
        all_critical(suite(r, NAVIGATE, steady_cases(1, now=0.5), 20))
    ],
    "Noisy judge, replies 0.3 points worse": lambda r: [judged(r, 100, fall=0.3)],
    "Tokens up 25%, 10% tolerated": lambda r: [costed(r, 100, growth=1.25)],
    "Tokens up 5%, 10% tolerated (should pass)": lambda r: [costed(r, 100, growth=1.05)],
    **{
        f"{count} broken, regressions allowed, 3% tolerated{note}": (
            lambda r, count=count: [drops_only(suite(r, NAVIGATE, steady_cases(count, now=0)))]
        )
        for count, note in ((10, ""), (6, ""), (1, " (should pass)"))
    },
    "Every pass chance × 0.98, 3% tolerated (should pass)": _one(NAVIGATE, scaled(0.98)),
}
