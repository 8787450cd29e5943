"""Which policy, judge and models apply: the base's, so that a change cannot pick who judges it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from prompt_eval.conversation import Endpoint, Model
from prompt_eval.errors import Problem
from prompt_eval.phrases import quote
from prompt_eval.plan.types import Concern, Rules
from prompt_eval.suites.contract import no_model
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
    _loosened: set[str] = field(default_factory=set)  # the ways that some suite has reported

    def rules(self, suite: Suite, old: Suite | None) -> Rules:
        own = suite.settings
        judge = load_judge(own, suite.tree, self.head.path)
        if self.base is None:
            return Rules(own.gate, judge, own.pairwise)
        policy = old.settings.gate if old else self._policy_of_new_suite(own.gate, self.base.config.gate)
        if looser := list(dict.fromkeys(own.gate.looser_than(policy))):
            self._loosened.update(looser)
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

    def check_config(self, has_kept_suites: bool) -> None:
        """Holds the top of the config against the base's. New suites inherit it, whatever others set."""
        if self.base is None:
            return
        if self.base.has_config and not self.head.has_config:
            if has_kept_suites:
                text = f"This change removes {quote(self.base.path)}, and with it the rules for its suites."
                self.concerns.append(Concern("gate_loosened", text))
            return
        ways = dict.fromkeys(self.head.config.gate.looser_than(self.base.config.gate))
        if looser := [way for way in ways if way not in self._loosened]:
            self.concerns.append(Concern("gate_loosened", f"The gate is loosened: {', '.join(looser)}."))

    def own_model(self, suite: Suite, old: Model | None, new: Model | None) -> Model:
        """The model that the change asks for."""
        if new:
            return new
        if old is None:
            raise no_model(suite)
        text = f"This change leaves the suite without a model, so it ran on the base's `{old.id}`."
        self.raise_concern("gate_loosened", f"{text} The next change could name any endpoint.", suite)
        return old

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
        if judge is None or (own and _identity(own) == _identity(judge)):
            return own
        subject = own and (own.setup.model, own.setup.digest, own.template, repr(_labels(own)))
        if why := self.unusable.get(judge.setup.model):
            instead = f", so `{own.setup.model.id}` judged" if own else ""
            self.raise_concern(
                "base_unusable", f"The base's judge cannot be used{instead}. {why}", suite, subject
            )
            return own
        # Whether a judge that is removed will be missed is for the planner to find out.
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


def _identity(judge: Judge) -> object:
    """All that can change a judgement or its standing, which a price or a timeout cannot."""
    setup = replace(judge.setup, model=judge.setup.model._replace(price=None, timeout=None))
    return setup, judge.template, _labels(judge)


def _labels(judge: Judge) -> bytes | None:
    return judge.tree.find(judge.labels_path) if judge.labels_path else None
