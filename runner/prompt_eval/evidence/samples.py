"""The pairs that one suite has drawn so far."""

from collections.abc import Sequence

from prompt_eval.evidence.types import Inquiry, Pair

MAX_FRESH_PAIRS = 40

Checks = tuple[int, ...]


class Samples:
    """Keeps the first look apart from the fresh pairs, because only those may confirm anything."""

    def __init__(self, inquiry: Inquiry, first: Sequence[Pair]) -> None:
        self.first = first
        self.fresh: dict[int, list[Pair]] = {}
        supply = inquiry.max_fresh_pairs
        self.limit = MAX_FRESH_PAIRS if supply is None else min(supply, MAX_FRESH_PAIRS)
        flipped = [(case, pair) for case, pair in enumerate(first) if pair.baseline != pair.candidate]
        # By case, the checks that flipped at the first look.
        self.lost = {case: checks for case, pair in flipped if (checks := lost_checks(pair))}
        self.gained = {case: checks for case, pair in flipped if (checks := lost_checks(mirrored(pair)))}

    def depth(self, case: int) -> int:
        """How many fresh pairs the case has."""
        return len(self.fresh.get(case, ()))

    def history(self, case: int) -> list[Pair]:
        """The case's pairs, indexed by `Draw.nth`."""
        return [self.first[case], *self.fresh.get(case, ())]

    def passes(self) -> int:
        """How many fresh pairs every case has: the number of whole passes over the set."""
        if len(self.fresh) < len(self.first):
            return 0
        return min(map(len, self.fresh.values()), default=0)


def lost_checks(pair: Pair) -> Checks:
    sides = zip(pair.baseline, pair.candidate, strict=True)
    return tuple(check for check, (before, after) in enumerate(sides) if before and not after)


def mirrored(pair: Pair) -> Pair:
    """The pair's checks with the sides swapped, so that a gain reads as a loss."""
    return Pair(pair.candidate, pair.baseline, {})
