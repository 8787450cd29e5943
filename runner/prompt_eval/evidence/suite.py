"""The course of one suite's investigation, after its first look."""

from collections.abc import Mapping, Sequence

from prompt_eval.evidence.bars import Bars
from prompt_eval.evidence.drops import Lead
from prompt_eval.evidence.fixes import Fixes
from prompt_eval.evidence.measures import means
from prompt_eval.evidence.samples import Samples
from prompt_eval.evidence.suspects import Suspects
from prompt_eval.evidence.types import Findings, Inquiry, Pair, Watch


class SuiteInvestigation:
    def __init__(self, inquiry: Inquiry, samples: Samples, watches: Sequence[Watch], bars: Bars) -> None:
        """`watches` are those that looked worse at first."""
        self.samples = samples
        self._inquiry = inquiry
        self._suspects = Suspects(inquiry, samples, bars)
        self._suspects_tried = False
        self._fixes = Fixes(samples)
        self._leads = [Lead(watch, samples, bars.watch) for watch in watches]

    def advance(self) -> dict[int, int]:
        """By case, how many more pairs to draw now; empty when the suite is done."""
        requests = [self._suspects.wanted()]
        # The first look's suspects come first: they are cheaper, and may settle the verdict.
        self._suspects_tried |= not requests[0]
        if self._suspects_tried:
            requests += [lead.advance() for lead in self._leads if self._is_worth_following(lead)]
        if self._suspects.regressed():
            requests.append(self._fixes.wanted())
        wanted: dict[int, int] = {}
        for request in requests:
            for case, count in request.items():
                wanted[case] = max(count, wanted.get(case, 0))
        return wanted

    def add(self, pairs_by_case: Mapping[int, Sequence[Pair]]) -> None:
        for case, pairs in pairs_by_case.items():
            self.samples.fresh.setdefault(case, []).extend(pairs)
            self._suspects.add(case, pairs)
            self._fixes.add(case, pairs)
            for lead in self._leads:
                lead.add(case, pairs)

    def findings(self) -> Findings:
        fixed = self._fixes.fixed()
        dropped = (means(lead.watch, self.samples.first) for lead in self._leads if not lead.closed)
        return Findings(
            regressed=self._suspects.regressed(),
            unconfirmed=self._suspects.unconfirmed(still_open=False),
            not_resampled=self._suspects.unconfirmed(still_open=True),
            fixed=fixed,
            gained={case: checks for case, checks in self.samples.gained.items() if case not in fixed},
            drops=tuple(lead.drop for lead in self._leads if lead.drop),
            unbiased=[tuple(range(self.samples.passes() + 1))] * len(self.samples.first),
            undecided=self._suspects.undecided(),
            not_followed=tuple(first.as_drop(confirmed=False) for first in dropped if first.excess > 0),
        )

    def _is_worth_following(self, lead: Lead) -> bool:
        """A watch named after an allowance has a verdict of its own, which only that allowance settles."""
        exceeded, name = self._suspects.exceeded(), lead.watch.name
        settled = name in exceeded if name in self._inquiry.allowances else bool(exceeded)
        return not (lead.closed or settled)


def at_face_value(inquiry: Inquiry, samples: Samples) -> Findings:
    """The findings of a suite that takes one sample a side."""
    first_look = (means(watch, samples.first) for watch in inquiry.watches)
    return Findings(
        regressed=samples.lost,
        unconfirmed={},
        not_resampled={},
        fixed={},
        gained=samples.gained,
        drops=tuple(first.as_drop(confirmed=True) for first in first_look if first.excess > 0),
        unbiased=[(0,)] * len(samples.first),
    )
