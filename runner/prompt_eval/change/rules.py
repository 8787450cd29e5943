"""Which policy, judge and models apply: the base's, so that a change cannot pick who judges it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from prompt_eval.change.types import Change, Rules
from prompt_eval.core.errors import Problem
from prompt_eval.core.messages import Endpoint, Model
from prompt_eval.suites.judge import JudgeSpec, load_judge
from prompt_eval.suites.models import CLOUDS
from prompt_eval.suites.project import Project, Side, Suite, load_project
from prompt_eval.suites.prompt_spec import highest_version, load_spec

# Why each model that has turned out not to work cannot be used.
Unusable = Mapping[Model, str]


@dataclass(frozen=True)
class Projects:
    """Both sides' projects. Each method gives what applies, and the change if the pull request differs."""

    baseline: Project | None  # None if the base sets no rules
    candidate: Project
    unusable: Unusable
    trusted: bool
    is_review: bool

    def rules(self, suite: Suite, on_base: Suite | None) -> tuple[Rules, Change | None]:
        own, base = suite.settings, self.baseline
        judge = load_judge(own, suite.tree, self.candidate.path)
        if base is None:
            return Rules(own.gate, judge, own.pairwise), None
        # A new suite has its own policy only where the base's config is silent.
        top = base.config.gate
        inherited = own.gate.model_copy(update={name: getattr(top, name) for name in top.model_fields_set})
        judge, change = self._judge(suite, on_base, base, judge)
        return Rules(on_base.settings.gate if on_base else inherited, judge, own.pairwise), change

    def models(
        self, suite: Suite, baseline: Model | None, candidate: Model
    ) -> tuple[Model, Model, Change | None]:
        if baseline is None:
            # A new suite that inherits its endpoint inherits the base's.
            top = self.baseline.config.model if self.baseline else None
            inherits = suite.settings.model == self.candidate.config.model
            baseline = top.to_model(candidate.api) if top and inherits else candidate
            if _same_endpoint(baseline, candidate):
                return self.vetted(candidate), candidate, None
        if baseline != candidate and (why := self.unusable.get(baseline)):
            text = f"The base's model cannot be used, so both sides ran on `{candidate.id}`. {why}"
            return self.vetted(candidate), candidate, Change("broken_base", text, suite.name, candidate)
        if candidate.id == baseline.id and baseline.price:  # budgets and cost tolerances rest on it
            candidate = candidate._replace(price=baseline.price)
        if _same_endpoint(baseline, candidate) or not self.is_review:
            return baseline, candidate if candidate.id == baseline.id else self.vetted(candidate), None
        until = f"Until this is merged, both sides run on the base's `{baseline.id}`."
        text = f"The model's endpoint changes. {until}"
        return baseline, baseline, Change("endpoint_changed", text, suite.name, candidate)

    def vetted(self, model: Model) -> Model:
        """A fork may name any model at OpenAI or Anthropic, and otherwise only where the base calls one."""
        if self.trusted or (model.endpoint == Endpoint() and model.provider not in ("local", *CLOUDS)):
            return model
        base = self.baseline
        settings = [base.config, *(each.settings for each in base.suites.values())] if base else []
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

    def _judge(
        self, suite: Suite, on_base: Suite | None, base: Project, own: JudgeSpec | None
    ) -> tuple[JudgeSpec | None, Change | None]:
        try:
            judge = load_judge(on_base.settings if on_base else base.config, base.tree, base.path)
        except Problem as problem:
            return own, Change("broken_base", f"The base's judge cannot be used. {problem}", suite.name)
        if judge is None or (own and _identity(own) == _identity(judge)):
            return own, None
        subject = own and (own.setup.model, own.setup.digest, own.template, repr(_labels(own)))
        if why := self.unusable.get(judge.setup.model):
            instead = f", so `{own.setup.model.id}` judged" if own else ""
            text = f"The base's judge cannot be used{instead}. {why}"
            return own, Change("broken_base", text, suite.name, subject)
        # Whether a judge that is removed will be missed depends on the cases, which are not loaded yet.
        text = f"The judge changes. The base's `{judge.setup.model.id}` applies until this is merged."
        return judge, Change("judge_changed", text, suite.name, subject) if own else None


def _same_endpoint(baseline: Model, candidate: Model) -> bool:
    """Whether the new model is reached as the old one is, or at another provider's own address."""
    return candidate.endpoint == (
        baseline.endpoint if candidate.provider == baseline.provider else Endpoint()
    )


def _identity(judge: JudgeSpec) -> object:
    """All that can change a judgement or its standing, which a price or a timeout cannot."""
    setup = replace(judge.setup, model=judge.setup.model._replace(price=None, timeout=None))
    return setup, judge.template, _labels(judge)


def _labels(judge: JudgeSpec) -> bytes | None:
    return judge.tree.find(judge.labels_path) if judge.labels_path else None


def load_base(side: Side | None, candidate: Project) -> Project | None:
    """None if the base sets no rules. Raises a Problem if its config cannot be used."""
    if side is None:
        return None
    base = load_project(side)
    if base.has_config or (base.suites and not candidate.has_config):
        return base
    # A layout without a model was never gated, so the config that arrives now is the first.
    return base if any(map(_has_model, base.suites.values())) else None


def _has_model(suite: Suite) -> bool:
    with suppress(Problem):
        return bool(suite.settings.model or load_spec(suite, highest_version(suite), suite.tree).model)
    return False
