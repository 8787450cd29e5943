"""Puts several candidates in order, and names a best one only if luck would not have given it that lead."""

from dataclasses import replace

from prompt_eval.core.results import SEVERITY, CaseResult, Rank, Report, SuiteResult
from prompt_eval.stats.falls import at_least

# The most that a lead may be chance. Any candidate could have had it, so they share this.
BY_CHANCE = 0.05


def ranked(report: Report) -> Report:
    suites = [each for each in report.measured if each.total]
    suites.sort(key=lambda each: (-_rate(each), SEVERITY.index(each.verdict), len(each.regressions)))
    ranks = [
        Rank(each.name, _rate(each), each is suites[0] or not _leads(suites[0], each, len(suites)))
        for each in suites
    ]
    is_alone = sum(each.may_be_best for each in ranks) == 1
    is_best = is_alone and suites[0].overall == "better" and _leads(suites[0], None, len(suites))
    return replace(report, ranking=ranks, best=suites[0].name if is_best else None)


def _rate(suite: SuiteResult) -> float:
    """A case without an answer is not passed, or a candidate would gain by answering none that is hard."""
    assert suite.total is not None
    cases = sum(each.status != "quarantined" for each in suite.cases)
    return (suite.total.candidate or 0) * (suite.total.cases / cases)


def _leads(leader: SuiteResult, other: SuiteResult | None, candidates: int) -> bool:
    """Over another candidate, or over the baseline, by a sign test on each case's first samples."""
    theirs = {each.id: each for each in (other or leader).cases}

    def lead(case: CaseResult) -> float:
        samples = theirs[case.id].candidate if other else case.baseline
        own, rival = (
            (sum(each.passed), sum(remark.score or 0 for remark in each.remarks))
            for each in (case.candidate[0], (samples or case.candidate)[0])
        )
        return (own > rival) - (own < rival)

    leads = [lead(each) for each in leader.cases if each.id in theirs]
    return at_least(leads.count(1), len(leads) - leads.count(0), 0.5) <= BY_CHANCE / candidates
