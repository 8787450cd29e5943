"""The noise statistics: their guarantees, their behaviour on scripted suites, and a short benchmark."""

from collections import Counter
from collections.abc import Callable
from itertools import product
from math import exp
from random import Random
from statistics import fmean

import pytest

from benchmarks import gate_scenarios as scenarios
from benchmarks.gate import over_tasks
from benchmarks.gate_rules import RULES
from benchmarks.gate_scenarios import NAVIGATE, all_critical, drops_only, suite
from benchmarks.gate_world import World, allowing, costed, experiment_of, judged, many_checks, one_check, run
from prompt_eval.core.results import Drop
from prompt_eval.stats.case_test import PassCounts, evidence
from prompt_eval.stats.intervals import paired_change, wilson
from prompt_eval.stats.means import EValue
from prompt_eval.stats.thresholds import set_thresholds
from prompt_eval.stats.types import CaseShape, CheckShape, Draw, Metric, Pair

FREE = CheckShape(frozenset())  # its regression counts against nothing


def steady(*, broken: int = 0, fixed: int = 0, cases: int = 100) -> World:
    """A suite with no noise: the broken cases, then the fixed ones, then those that pass on both sides."""
    rest = [1.0] * (cases - broken - fixed)
    return one_check(Random(0), [1.0] * broken + [0.0] * fixed + rest, [0.0] * broken + [1.0] * fixed + rest)


def switching(first_look: World, later: World) -> World:
    return World(later.experiment, lambda draw: (later if draw.nth else first_look).sample(draw))


def share_blocked(pull_request: Callable[[Random], list[World]], trials: int) -> float:
    return fmean(run(pull_request(Random(test))).blocked for test in range(trials))


class TestTheBound:
    @pytest.mark.parametrize("chance", [0, 0.01, 0.2, 0.38, 0.5, 0.6, 0.745, 0.9, 0.99, 1])
    def test_a_further_pair_never_raises_a_checks_evidence_on_average(self, chance):
        odds = {True: chance, False: 1 - chance}
        assert evidence(PassCounts()) == pytest.approx(1)
        for pairs in range(12):
            for passes in product(range(pairs + 1), repeat=2):
                counts = PassCounts(pairs, *passes)
                after = sum(odds[b] * odds[c] * evidence(counts.plus(b, c)) for b, c in product(odds, odds))
                assert after <= evidence(counts) * (1 + 1e-9)

    @pytest.mark.parametrize("change", [0.01, 0.5, 1, 4000])
    def test_a_wager_is_fair_when_a_change_is_as_likely_as_its_opposite(self, change):
        def wealth(*changes):
            e_value = EValue([0.5, -0.25])
            for value in changes:
                e_value.settle(value)
            return exp(e_value.log_evidence)

        assert wealth() == 1
        assert wealth(0.3, change) > wealth(0.3)
        assert fmean([wealth(0.3, change), wealth(0.3, -change)]) == pytest.approx(wealth(0.3))

    @pytest.mark.parametrize(("losses", "metrics", "critical"), [*product([0, 1, 7], [0, 3], [0, 2, 9])])
    def test_the_shares_of_all_claims_add_up_to_one_percent_at_most(self, losses, metrics, critical):
        shapes = [CaseShape((FREE,) * (2 + case), critical=case < critical) for case in range(9)]
        thresholds = set_thresholds(losses=losses, metrics=metrics, shapes=shapes)
        shares = [1 / thresholds.metric for _ in range(metrics)] + [
            1 / thresholds.of_check(shape, (0, 1) if case < losses else (), check)
            for case, shape in enumerate(shapes)
            for check in range(len(shape.checks))
        ]
        assert 0.005 < sum(shares) <= 0.01 + 1e-12

    def test_suites_share_the_bound(self):
        alone, among_many = run([steady(broken=1)]), run([steady(broken=1)] * 100)
        assert among_many.calls / 100 > alone.calls

    def test_a_stale_baseline_confirms_nothing(self):
        now = [0.0] * 80 + [1.0] * 20
        outcome = run([switching(steady(broken=80), one_check(Random(0), now, now))])
        (found,) = outcome.findings
        assert (found.regressed, found.drops, len(found.unconfirmed)) == ({}, (), 80)
        assert outcome.calls < 900

    def test_a_stale_baseline_does_not_put_a_real_drop_past_its_tolerance(self):
        (found,) = run([switching(steady(broken=50), drops_only(steady(broken=2)))]).findings
        assert list(found.regressed) == [0, 1]
        assert not any(drop.confirmed for drop in found.drops)


class TestCases:
    def test_a_break_is_caught_though_the_baseline_fails_now_and_then(self):
        worlds = (one_check(Random(seed), [0.95] * 10, [0] + [0.95] * 9) for seed in range(200))
        assert fmean(0 in run([world]).findings[0].regressed for world in worlds) >= 0.9

    def test_two_calls_a_case_when_nothing_flips(self):
        outcome = run([one_check(Random(0), [1.0, 0.0] * 50, [1.0, 0.0] * 50), steady(cases=3)])
        assert outcome.batches == [
            [Draw(0, case, 0) for case in range(100)] + [Draw(1, case, 0) for case in range(3)]
        ]
        assert not outcome.blocked
        assert outcome.findings[1].passes == 1

    def test_nothing_to_investigate_asks_for_nothing(self):
        assert run([]).findings == []
        outcome = run([steady(cases=0)])
        assert (outcome.batches, outcome.findings[0].regressed) == ([], {})

    def test_ten_broken_cases_are_all_listed(self):
        (found,) = run([steady(broken=10)]).findings
        assert (found.regressed, found.not_resampled) == (dict.fromkeys(range(10), (0,)), {})

    def test_eighty_broken_cases_are_cheap(self):
        outcome = run([steady(broken=80)])
        (found,) = outcome.findings
        assert (len(found.regressed), len(found.not_resampled)) == (10, 70)
        assert (found.drops, found.not_followed) == ((), (Drop("correctness", 1.0, 0.2, 0.03, False),))
        assert outcome.calls <= 440
        assert len(outcome.batches) <= 4

    @pytest.mark.parametrize(("allowed", "confirmed"), [(5, 10), (30, 31), (500, 80)])
    def test_suspects_are_tried_until_the_allowance_is_exceeded(self, allowed, confirmed):
        world = steady(broken=80).with_rules(room=allowing(regressions=allowed))
        (found,) = run([world]).findings
        assert (len(found.regressed), len(found.not_resampled)) == (confirmed, 80 - confirmed)

    def test_a_format_suspect_is_tried_though_other_regressions_are_sure(self):
        candidate = [[1, 0]] * 99 + [[0, 1]]
        (found,) = run([many_checks(Random(0), [[1, 1]] * 100, candidate)]).findings
        assert found.regressed[99] == (0,)

    def test_every_broken_check_is_named_and_an_old_failure_is_not(self):
        (found,) = run([many_checks(Random(0), [[1, 0, 1, 1]], [[0, 0, 1, 0]])]).findings
        assert found.regressed == {0: (0, 3)}

    def test_a_noisy_check_beside_a_broken_one_is_not_named(self):
        worlds = (many_checks(Random(test), [[0.6, 1]], [[0.6, 0]]) for test in range(500))
        named = Counter(run([world]).findings[0].regressed[0] for world in worlds)
        assert named[1,] >= 495

    def test_a_broken_check_that_the_first_look_missed_is_named(self):
        first, later = (many_checks(Random(0), [[1, 1]], [checks]) for checks in ([1, 0], [0, 0]))
        assert run([switching(first, later)]).findings[0].regressed == {0: (0, 1)}

    def test_accepted_regressions_do_not_hide_a_new_one(self):
        world = steady(broken=41)
        shapes = [CaseShape((FREE,))] * 40 + list(world.experiment.shapes[40:])
        assert 40 in run([world.with_rules(shapes=shapes, metrics=[])]).findings[0].regressed

    def test_critical_cases_get_five_samples_a_side(self):
        outcome = run([all_critical(steady(cases=3))])
        assert (outcome.calls, len(outcome.batches)) == (30, 2)

    def test_a_critical_case_that_was_lucky_at_first_is_caught(self):
        world = switching(steady(), all_critical(steady(broken=1)))
        assert run([world]).findings[0].regressed == {0: (0,)}

    def test_every_fix_is_confirmed_as_a_regression_is(self):
        assert list(run([steady(fixed=2)]).findings[0].fixed) == [0, 1]
        assert run([switching(steady(fixed=2), steady())]).findings[0].fixed == {}
        (found,) = run([steady(broken=2, fixed=12)]).findings
        assert (list(found.regressed), len(found.fixed), found.overall) == ([0, 1], 12, "better")

    def test_one_sample_a_side_is_taken_at_face_value(self):
        outcome = run([all_critical(steady(broken=5, fixed=1)).with_rules(resample=False)])
        (found,) = outcome.findings
        assert (outcome.calls, len(found.regressed), found.fixed) == (200, 5, {5: (0,)})
        assert found.drops == (Drop("correctness", 0.99, 0.95, 0.03, True),)

    def test_a_case_that_outlasts_its_supply_is_undecided(self):
        (found,) = run([steady(broken=1).with_rules(recorded=3)]).findings
        assert (found.regressed, found.unconfirmed, found.undecided) == ({}, {0: (0,)}, [0])

    def test_a_flip_that_does_not_repeat_is_unconfirmed(self):
        (found,) = run([switching(steady(broken=1), steady())]).findings
        assert (found.regressed, found.unconfirmed, found.undecided) == ({}, {0: (0,)}, [])

    @pytest.mark.parametrize("supply", [0, 1, 4, 7, None])
    def test_draws_are_in_order_within_the_supply_and_repeatable(self, supply):
        def outcome(seed):
            rng = Random(seed)
            worlds = [
                suite(rng, NAVIGATE, scenarios.scaled(0.85)),
                drops_only(all_critical(suite(rng, NAVIGATE, scenarios.scaled(0.7), 12))),
                judged(rng, 30, fall=0.4),
            ]
            return run([world.with_rules(recorded=supply) for world in worlds])

        for seed in range(8):
            result, drawn = outcome(seed), Counter()
            assert result == outcome(seed)
            for draw in (draw for batch in result.batches for draw in batch):
                assert draw.nth == drawn[draw.suite, draw.case, draw.kind] + (draw.kind != "exact")
                assert draw.nth <= (60 if draw.kind != "exact" else 40 if supply is None else supply)
                drawn[draw.suite, draw.case, draw.kind] += 1
            for position, found in enumerate(result.findings):
                assert all(
                    found.passes <= count
                    for (suite, _, kind), count in drawn.items()
                    if (suite, kind) == (position, "exact")
                )
                listed = [*found.regressed, *found.unconfirmed, *found.not_resampled, *found.fragile]
                assert len(listed) == len(set(listed))


class TestMetrics:
    @pytest.mark.parametrize("resample", [True, False])
    def test_a_drop_of_exactly_the_tolerance_passes(self, resample):
        assert not run([drops_only(steady(broken=3)).with_rules(resample=resample)]).blocked
        (found,) = run([drops_only(steady(broken=4)).with_rules(resample=resample)]).findings
        assert found.drops == (Drop("correctness", 1.0, 0.96, 0.03, True, is_varied=resample),)

    def test_one_broken_case_of_twenty_is_a_drop(self):
        assert run([drops_only(steady(broken=1, cases=20))]).blocked

    def test_a_drop_that_cannot_be_settled_is_left_open(self):
        (found,) = run([steady(broken=4).with_rules(recorded=0)]).findings
        assert found.drops == (Drop("correctness", 1.0, 0.96, 0.03, False),)

    def test_the_format_metric_is_settled_though_the_suite_is_blocked(self):
        candidate = [[1, 0]] * 3 + [[0.8, 1]] * 97
        world = many_checks(Random(1), [[1, 1]] * 100, candidate)
        (found,) = run([world.with_rules(room=allowing(format=100))]).findings
        assert [(drop.name, drop.confirmed) for drop in found.drops] == [("format", True)]

    def test_one_case_whose_cost_explodes_is_a_drop(self):
        rng = Random(0)

        def sample(draw):
            candidate = 5000 if draw.case == 7 else rng.gauss(100, 5)
            return Pair((True,), (True,), {"tokens": (rng.gauss(100, 5), candidate)})

        experiment = experiment_of(
            [CaseShape((FREE,))] * 100, [Metric("tokens", 0.2, is_cost=True, is_exact=True)]
        )
        assert run([World(experiment, sample)]).blocked

    def test_a_measure_is_averaged_over_the_cases_that_have_it(self):
        def sample(draw):
            return Pair((True,), (True,), {"pairwise": (1.0, 0.0)} if draw.case < 3 else {})

        metrics = [Metric("pairwise", 0.1), Metric("absent", 0.0)]
        experiment = experiment_of([CaseShape((FREE,))] * 50, metrics)
        assert run([World(experiment, sample)]).findings[0].drops == (
            Drop("pairwise", 1.0, 0.0, 0.1, True, is_varied=True),
        )

    @pytest.mark.parametrize(("growth", "least", "most"), [(0.5, 0, 0), (1.04, 0, 0.05), (1.3, 0.95, 1)])
    def test_a_cost_is_held_to_a_share_of_the_baseline(self, growth, least, most):
        assert least <= share_blocked(lambda rng: [costed(rng, 100, growth=growth)], 60) <= most


class TestUnderRecordedNoise:
    def test_harmless_edits_pass_cheaply(self):
        blocked, calls = over_tasks(RULES["prompt-eval"], scenarios.harmless, 250)
        assert blocked <= 0.01
        assert calls <= 300

    @pytest.mark.parametrize(
        ("edit", "least"),
        [("Ten steady cases pass half the time", 0.75), ("Every pass chance × 0.85", 0.9)],
    )
    def test_partial_breaks_are_blocked(self, edit, least):
        assert over_tasks(RULES["prompt-eval"], scenarios.EDITS[edit], 120)[0] >= least

    @pytest.mark.parametrize(
        ("cases", "supply", "trials"), [(100, None, 100), (100, 7, 100), (2000, None, 8)]
    )
    def test_one_broken_case_is_named(self, cases, supply, trials):
        for test in range(trials):
            rng = Random(test)
            chances = scenarios.pass_chances(rng, NAVIGATE, cases - 1)
            world = one_check(rng, [*chances, 1.0], [*chances, 0.0]).with_rules(recorded=supply)
            assert cases - 1 in run([world]).findings[0].regressed

    def test_false_blocks_are_rare_whatever_the_shape(self):
        shares = {name: share_blocked(pull_request, 40) for name, pull_request in scenarios.HARMLESS.items()}
        assert fmean(shares.values()) <= 0.01
        assert max(shares.values()) <= 0.05


class TestIntervals:
    def test_wilson(self):
        assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
        assert wilson(0, 20) == (0.0, pytest.approx(0.1611, abs=1e-4))
        assert wilson(20, 20) == (pytest.approx(0.8389, abs=1e-4), 1.0)
        assert wilson(0, 0) == (0.0, 1.0)

    @pytest.mark.parametrize("difference", [-1.0, 0.0, 1.0])
    @pytest.mark.parametrize("cases", [0, 1, 5, 20, 1000])
    def test_a_change_is_never_certain(self, difference, cases):
        low, high = paired_change([difference] * cases)
        assert -1 <= low <= (difference if cases else 0) <= high <= 1
        assert high - low > 1 / (cases + 1)

    @pytest.mark.parametrize(("cases", "lost", "gained"), [(10, 0.1, 0), (30, 0.2, 0.05), (100, 0.05, 0.05)])
    def test_a_change_is_covered_95_times_in_100(self, cases, lost, gained):
        rng = Random(0)
        draws = (rng.choices([-1, 1, 0], [lost, gained, 1 - lost - gained], k=cases) for _ in range(2000))
        assert fmean(low <= gained - lost <= high for low, high in map(paired_change, draws)) >= 0.94
