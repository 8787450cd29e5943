"""All that is known of one flipped case: its exact pairs, its varied pairs, and what follows from both."""

from collections.abc import Callable, Mapping, Sequence

from prompt_eval.stats.case_test import CaseTest
from prompt_eval.stats.types import (
    EXACT,
    SPACED,
    VARIED,
    VOID,
    Checks,
    Kind,
    Pair,
    Pairs,
    Wanted,
    joined,
    lost_checks,
    mirrored,
)
from prompt_eval.stats.variant_test import FIRST_PAIRS, Standing, misses_in, standing

# Gains and spaced pairs seldom hold, so they go in smaller steps.
SMALL_STEPS = (2, 6)


class FlipTest:
    """It speaks of losses. A gain is tested as the loss that it is with the sides swapped."""

    def __init__(
        self, case: int, drawn: Pairs, thresholds: Mapping[int, float], noise: float, is_gain: bool = False
    ) -> None:
        self.case = case
        self._drawn = drawn
        self._is_gain = is_gain
        self._kind = VARIED
        [first] = self._turned([drawn.first[case]])
        self.exact_test = CaseTest(first, thresholds, drawn.limit[EXACT], noise)
        self.exact: list[Pair] = []
        self.varied: list[Pair] = []
        self.confirmed: set[int] = set()  # on the exact prompts, and not excused
        self.excused: Checks = ()
        self.open: Checks = ()
        self.wanted: Wanted = {}

    def read(self) -> None:
        """Takes in the pairs that are new."""
        exact = self._turned(self._drawn.fresh(self.case, EXACT)[len(self.exact) :])
        varied = self._turned(self._drawn.fresh(self.case, self._kind)[len(self.varied) :])
        self.exact += exact
        self.varied += varied
        if exact or varied:
            self.exact_test.add(exact, self.varied)
        # A line that fails both sides every time may be what breaks this case, so spaces are tried instead.
        if (
            self._kind == VARIED
            and not self._is_gain
            and len(self.varied) >= FIRST_PAIRS
            and self._fails_on_both_sides()
        ):
            self._kind, self.varied = SPACED, []

    def _fails_on_both_sides(self) -> bool:
        """Under every variant, for a check that is steadily lost without one."""
        return VOID not in self.varied and any(
            not misses_in(self.exact, check)
            and not any(pair.baseline[check] or pair.candidate[check] for pair in self.varied)
            for check in self.exact_test.lost
        )

    def decide(
        self, may_excuse: Callable[[int, int], bool], luck_odds: float, confirms_excused: bool
    ) -> None:
        """`may_excuse` takes a case and a check."""
        drawn, test = self._drawn, self.exact_test
        excused, requests = [], {}
        for check in sorted((test.confirmed | set(test.open)) - self.confirmed):
            found = Standing(exact=len(self.exact) + test.pairs_wanted if check in test.open else 0)
            if may_excuse(self.case, check) and VOID not in self.varied:
                found = self._under_variants(check, found.exact, luck_odds, confirms_excused)
            excused += [check] * found.is_excused
            cases = [self.case]
            if wanted := drawn.up_to(found.exact, cases, EXACT) | drawn.up_to(
                found.varied, cases, self._kind
            ):
                requests[check] = wanted
            elif check in test.confirmed and not found.is_excused:
                self.confirmed.add(check)
        self.excused, self.open, self.wanted = tuple(excused), tuple(requests), joined(*requests.values())

    def _under_variants(self, check: int, exact: int, luck_odds: float, confirms_excused: bool) -> Standing:
        """`exact` is how many exact pairs the check would want without variants."""
        found, depth = (
            standing(check, self.varied, self.exact, luck_odds, self._drawn.limit[VARIED]),
            len(self.varied),
        )
        if found.is_excused:
            return found._replace(exact=exact * confirms_excused)
        if (self._is_gain or self._kind == SPACED) and depth < SMALL_STEPS[-1]:
            return Standing(varied=min(each for each in SMALL_STEPS if each > depth))
        if depth >= FIRST_PAIRS and not misses_in(self.varied + self.exact, check):
            exact = len(self.exact) + self.exact_test.pairs_to_confirm(check)  # all at once, to save rounds
        return found._replace(exact=max(exact, found.exact))

    @property
    def is_holding(self) -> bool:
        """Whether it is confirmed, or has been lost under every variant so far."""
        is_tried = len(self.varied) >= SMALL_STEPS[0] and VOID not in self.varied
        checks = self.exact_test.lost if is_tried else ()
        return bool(self.confirmed) or any(not misses_in(self.varied, check) for check in checks)

    @property
    def is_noisy(self) -> bool:
        return not all(map(lost_checks, self.exact))

    def rests_on_baseline(self, kind: Kind) -> bool:
        """Whether nothing speaks for a lost check but that the side which passed it has begun to fail."""
        pairs = [each for each in self._turned(self._drawn.fresh(self.case, kind)) if each != VOID]
        return any(
            not any(pair.candidate[check] for pair in (*pairs, *self.exact))
            and not all(pair.baseline[check] for pair in pairs)
            for check in self.exact_test.lost
        )

    def _turned(self, pairs: Sequence[Pair]) -> list[Pair]:
        return list(map(mirrored, pairs) if self._is_gain else pairs)
