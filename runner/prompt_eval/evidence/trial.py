"""The trial of one case: which of its checks broke, and whether more pairs are worth their price."""

from collections.abc import Mapping, Sequence

from prompt_eval.evidence.samples import Checks, lost_checks
from prompt_eval.evidence.tally import Tally, evidence, losses_needed, promise
from prompt_eval.evidence.types import Pair

# A check is given up when its promise falls under this. Giving up can never cause a false alarm.
GIVE_UP = 1.5
# A check that was first lost in a later pair is one of many more, so it has to show more.
LATE_FACTOR = 6.0
# Promise above which noise is so unlikely that the pairs still needed are drawn in one round.
LIKELY = 100.0


class Trial:
    """Follows every check of a case, not only those that made it a suspect."""

    def __init__(self, first: Pair, bars: Mapping[int, float], limit: int, doubt: float) -> None:
        """`bars` is by check, `limit` is the most fresh pairs, and a higher `doubt` gives up sooner."""
        self._first = first
        self._bars = bars
        self._limit = limit
        self._tallies = dict.fromkeys(bars, Tally())
        lost = lost_checks(first)
        self._floors = {check: GIVE_UP * doubt * (1 if check in lost else LATE_FACTOR) for check in bars}
        self.lost = set(lost) & set(bars)  # in any pair
        self.confirmed: set[int] = set()
        self.open: Checks = ()
        self.promise = 0.0  # of the likeliest open check
        self.pairs_wanted = 0
        self.add(())

    def add(self, pairs: Sequence[Pair]) -> None:
        for pair in pairs:
            self.lost.update(check for check in lost_checks(pair) if check in self._bars)
            for check, tally in self._tallies.items():
                self._tallies[check] = tally.plus(pair.baseline[check], pair.candidate[check])
        self.confirmed.update(c for c in self.lost if evidence(self._tallies[c]) >= self._bars[c])
        wanted = {check: self._pairs_wanted(check) for check in sorted(self.lost - self.confirmed)}
        self.open = tuple(check for check, count in wanted.items() if count)
        self.promise = max((promise(self._with_first_look(check)) for check in self.open), default=0.0)
        self.pairs_wanted = max(wanted.values(), default=0)

    def _pairs_wanted(self, check: int) -> int:
        fresh, seen = self._tallies[check], self._with_first_look(check)
        if promise(seen) < self._floors[check] and not seen.always_lost:
            return 0
        needed = losses_needed(fresh, self._bars[check])
        room = self._limit - fresh.pairs
        if needed > room:
            return 0
        if seen.always_lost:
            return needed if promise(seen) >= LIKELY else min(needed, seen.pairs)
        # Steps grow with the pairs already spent, which keeps the rounds few and the waste in proportion.
        return min(room, max(1 + fresh.pairs // 2, needed if promise(seen) >= LIKELY else 1))

    def _with_first_look(self, check: int) -> Tally:
        return self._tallies[check].plus(self._first.baseline[check], self._first.candidate[check])
