"""The trial of one case: which of its checks broke, and whether more pairs are worth their price."""

from collections.abc import Mapping, Sequence

from prompt_eval.evidence.samples import Checks, lost_checks
from prompt_eval.evidence.tally import Tally, evidence, losses_needed, promise
from prompt_eval.evidence.types import Pair

# A check is given up when its promise falls under this. Giving up can never cause a false alarm.
GIVE_UP = 2.2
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
        self._room = limit
        self._tallies = dict.fromkeys(bars, Tally())
        lost = lost_checks(first)
        self._floors = {check: GIVE_UP * doubt * (1 if check in lost else LATE_FACTOR) for check in bars}
        self.lost = set(lost) & set(bars)  # in any pair
        self.confirmed: set[int] = set()
        self.open: Checks = ()  # promising, with pairs left to draw
        self.undecided: Checks = ()  # promising, with none left
        self.promise = 0.0  # of the likeliest open check
        self.pairs_wanted = 0
        self.add(())

    def add(self, pairs: Sequence[Pair]) -> None:
        for pair in pairs:
            self.lost.update(check for check in lost_checks(pair) if check in self._bars)
            for check, tally in self._tallies.items():
                self._tallies[check] = tally.plus(pair.baseline[check], pair.candidate[check])
        self.confirmed.update(c for c in self.lost if evidence(self._tallies[c]) >= self._bars[c])
        promising = tuple(filter(self._is_promising, sorted(self.lost - self.confirmed)))
        self._room -= len(pairs)
        self.open, self.undecided = (promising, ()) if self._room else ((), promising)
        self.promise = max((promise(self._with_first_look(check)) for check in self.open), default=0.0)
        self.pairs_wanted = min(self._room, max(map(self._next_step, self.open), default=0))

    def _is_promising(self, check: int) -> bool:
        seen = self._with_first_look(check)
        return seen.always_lost or promise(seen) >= self._floors[check]

    def _next_step(self, check: int) -> int:
        """Steps grow with the pairs already spent, which keeps rounds few and waste in proportion."""
        fresh, seen = self._tallies[check], self._with_first_look(check)
        needed = losses_needed(fresh, self._bars[check])
        if seen.always_lost:
            return needed if promise(seen) >= LIKELY else min(needed, seen.pairs)
        return max(1 + fresh.pairs // 2, needed if promise(seen) >= LIKELY else 1)

    def _with_first_look(self, check: int) -> Tally:
        return self._tallies[check].plus(self._first.baseline[check], self._first.candidate[check])
