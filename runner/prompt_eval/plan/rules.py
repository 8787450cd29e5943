"""Which policy, judge and models apply: the base's, so that a change cannot pick who judges it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prompt_eval.conversation import Endpoint, Model
from prompt_eval.errors import Problem
from prompt_eval.plan.types import Concern, Rules
from prompt_eval.suites.judge import Judge, load_judge
from prompt_eval.suites.policy import Policy
from prompt_eval.suites.project import Project, Suite

# Why each model that has turned out not to work cannot be used.
Unusable = Mapping[Model, str]


@dataclass
class Referee:
    base: Project | None  # None if the base sets no rules
    head: Project
    unusable: Unusable
    trusted: bool
    is_review: bool  # False when the user compares two files or two models, and no change is under review
    concerns: list[Concern] = field(default_factory=list)

    def rules(self, suite: Suite, old: Suite | None) -> Rules:
        own = suite.settings
        judge = load_judge(own, suite.tree, self.head.path)
        if self.base is None:
            return Rules(own.gate, judge, own.pairwise)
        policy = old.settings.gate if old else self._policy_of_new_suite(own.gate, self.base.config.gate)
        if looser := list(dict.fromkeys(own.gate.looser_than(policy))):
            self.raise_concern("gate_loosened", f"The gate is loosened: {', '.join(looser)}.", suite)
        pairwise = own.pairwise
        if old and old.settings.pairwise and policy.tolerance_for("pairwise") is not None:
            pairwise = old.settings.pairwise
            if own.pairwise != pairwise:
                self.raise_concern("gate_loosened", "The pairwise criteria change.", suite, own.pairwise)
        return Rules(policy, self._judge(suite, old, self.base, judge), pairwise)

    def base_rules(self, old: Suite) -> Rules:
        assert self.base is not None
        return Rules(
            old.settings.gate, load_judge(old.settings, old.tree, self.base.path), old.settings.pairwise
        )

    def models(self, suite: Suite, old: Model | None, new: Model) -> tuple[Model, Model]:
        """The baseline's model and the candidate's."""
        if old is None:
            # A new suite that inherits its endpoint inherits the base's.
            top = self.base.config.model if self.base else None
            known = top.to_model(new.api) if top and suite.settings.model == self.head.config.model else new
            if _same_endpoint(known, new):
                return self._vetted(new), new
            old = known
        if old in self.unusable and old != new:
            text = f"The base's model cannot be used, so both sides ran on `{new.id}`. {self.unusable[old]}"
            self.raise_concern("base_unusable", text, suite, new)
            return self._vetted(new), new
        if new.id == old.id and old.price:  # budgets and cost tolerances rest on it
            new = new._replace(price=old.price)
        if _same_endpoint(old, new) or not self.is_review:
            return old, new if new.id == old.id else self._vetted(new)
        text = f"The model's endpoint changes. Until this is merged, both sides run on the base's `{old.id}`."
        self.raise_concern("endpoint_changed", text, suite, new)
        return old, old

    def check_judge(self, judge: Judge) -> None:
        self._vetted(judge.setup.model)

    def raise_concern(self, rule: str, text: str, suite: Suite, subject: object = None) -> None:
        self.concerns.append(Concern(rule, text, suite.name, subject))

    def _judge(self, suite: Suite, old: Suite | None, base: Project, own: Judge | None) -> Judge | None:
        try:
            judge = load_judge(old.settings if old else base.config, base.tree, base.path)
        except Problem as problem:
            self.raise_concern("base_unusable", f"The base's judge cannot be used. {problem}", suite)
            return own
        if judge is None or (judge == own and _labels(judge) == _labels(own)):
            return judge or own
        subject = own and (own.setup.model, own.setup.digest, own.template, repr(_labels(own)))
        if own and (why := self.unusable.get(judge.setup.model)):
            text = f"The base's judge cannot be used, so `{own.setup.model.id}` judged. {why}"
            self.raise_concern("base_unusable", text, suite, subject)
            return own
        # Without a judge, a judged check is an error, so dropping the judge hides nothing.
        if own:
            text = f"The judge changes. The base's `{judge.setup.model.id}` applies until this is merged."
            self.raise_concern("judge_changed", text, suite, subject)
        return judge

    @staticmethod
    def _policy_of_new_suite(own: Policy, base: Policy) -> Policy:
        return own.model_copy(update={name: getattr(base, name) for name in base.model_fields_set})

    def _vetted(self, model: Model) -> Model:
        """A fork may name any model at a provider's own address, and otherwise only what the base does."""
        if self.trusted or (model.endpoint == Endpoint() and model.provider != "local"):
            return model
        settings = (
            [self.base.config, *(each.settings for each in self.base.suites.values())] if self.base else []
        )
        known = [
            written.to_model(None) for each in settings for written in (each.model, each.judge) if written
        ]
        if any(
            (each.provider, each.endpoint) == (model.provider, model.endpoint)
            and (model.provider != "local" or each.name == model.name)
            for each in known
        ):
            return model
        raise Problem(
            f"`{model.id}` has an endpoint that the base branch does not set, and a fork cannot supply one."
        )


def _same_endpoint(old: Model, new: Model) -> bool:
    """Whether the new model is reached as the old one is, or at another provider's own address."""
    return new.endpoint == (old.endpoint if new.provider == old.provider else Endpoint())


def _labels(judge: Judge | None) -> bytes | None:
    return judge.tree.find(judge.labels_path) if judge and judge.labels_path else None
