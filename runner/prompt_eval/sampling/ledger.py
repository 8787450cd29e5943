"""Counts what a run spends, and stops it at its caps."""

from dataclasses import dataclass, field

from prompt_eval.conversation import Model, Reply
from prompt_eval.errors import Problem
from prompt_eval.results import Spend, Usage
from prompt_eval.sampling.prices import price_of


@dataclass
class Ledger:
    usage: Usage = field(default_factory=Usage)
    max_calls: int | None = None
    max_dollars: float | None = None
    _under_way: int = 0

    def admit(self, model: Model) -> None:
        """Called before each paid call."""
        advice = "Raise `budget`, or run again: the finished calls are in the cache."
        if self.max_calls is not None and self.usage.calls + self._under_way >= self.max_calls:
            raise OverBudget(
                f"The budget of {self.max_calls:,} calls is spent, and the verdict is not sure. {advice}"
            )
        if self.max_dollars is not None:
            if self.usage.cost is None or price_of(model) is None:
                raise OverBudget(
                    f"A budget in dollars needs the price and token counts of `{model.id}`. Set its `price`."
                )
            if self.usage.cost >= self.max_dollars:
                raise OverBudget(
                    f"The budget of ${self.max_dollars:g} is spent, and the verdict is not sure. {advice}"
                )
        self._under_way += 1

    def release(self) -> None:
        """Called when an admitted call has ended, one way or another."""
        self._under_way -= 1

    def is_near_dollar_cap(self) -> bool:
        """Whether the calls under way may use up the budget, so that no further one should start yet."""
        under_way, usage = self._under_way, self.usage
        if self.max_dollars is None or not under_way or usage.cost is None:
            return False
        return not usage.calls or usage.cost * (1 + under_way / usage.calls) >= self.max_dollars

    def record(self, payer: str, reply: Reply) -> None:
        _add(self.usage, reply)
        _add(getattr(self.usage, payer), reply)


def _add(spend: Spend, reply: Reply) -> None:
    spend.calls += 1
    spend.input_tokens += reply.input_tokens or 0
    spend.output_tokens += reply.output_tokens or 0
    if reply.finish != "rejected":
        spend.cost = None if spend.cost is None or reply.cost is None else spend.cost + reply.cost


class OverBudget(Problem):
    pass
