"""How settings are laid over each other: a suite's over the top of the config, and flags over both."""

from typing import Any

from prompt_eval.documents.place import Place
from prompt_eval.suites.config import Settings
from prompt_eval.suites.models import JudgeSettings, ModelSettings, overridden, spell_out

Written = dict[str, Any]
INHERITED_KEYS = {field.alias or name for name, field in Settings.model_fields.items()}
MERGED_KEYS = ("params", "vars", "truncate")


def inherit(top: Written, own: Written) -> Written:
    """A suite's keys as they are written, with those that it takes from the top."""
    merged = _over({key: value for key, value in top.items() if key in INHERITED_KEYS}, own)
    if own.get("params", {}) is None:  # `params: null` sends none at all
        merged["params"] = None
    for key in MERGED_KEYS:
        if top.get(key) and isinstance(own.get(key), dict):
            merged[key] = top[key] | own[key]
    if top.get("gate") and own.get("gate"):
        merged["gate"] = _over(top["gate"], own["gate"])
        merged["gate"]["tolerance"] = _tolerances(top["gate"]) | _tolerances(own["gate"])
    return merged


def with_flags(written: Written, model: str | None, judge: str | None) -> Written:
    for key, flag, section in (("model", model, ModelSettings), ("judge", judge, JudgeSettings)):
        if flag:
            section.read(spell_out(flag), Place(f"--{key}"))
            written = written | {key: overridden(written.get(key), flag)}
    return written


def _over(top: Written, own: Written) -> Written:
    return top | {key: value for key, value in own.items() if value is not None}


def _tolerances(gate: Written) -> Written:
    written = gate.get("tolerance")
    if written is None:
        return {}
    return written if isinstance(written, dict) else {"default": written}
