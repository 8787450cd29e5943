"""What is particular to comparing the team's code: when it runs, and whether the change reached it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Thread

from prompt_eval.change.loaded import LoadedSuite
from prompt_eval.change.types import Change, Comparison, PairedCase
from prompt_eval.checks.tools import vet_tools
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import replaced
from prompt_eval.core.messages import Model, Script, Setup
from prompt_eval.core.text import diff_of, quote, some
from prompt_eval.core.values import digest
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.code_spec import AppSpec, BuilderSpec, CodeSpec
from prompt_eval.suites.models import CLOUDS
from prompt_eval.suites.prompt_spec import PromptSpec
from prompt_eval.targets.gateway.bodies import settings_shown
from prompt_eval.targets.target import APP_MODEL, Target

COMMANDS_AT_ONCE = 4
# A change to these needs no code to read it.
NOT_CODE = re.compile(
    r"(.*/)?((readme|changelog|licen[cs]e|contributing)[^/]*|prompt-eval\.ya?ml|\..*)", re.IGNORECASE
)
DEPENDENCIES = re.compile(
    r"(.*/)?(requirements[^/]*\.txt|(uv|poetry|pdm|yarn|Pipfile)\.lock|package-lock\.json|pnpm-lock\.yaml)"
)


def build_ahead(specs: Sequence[PromptSpec | None], cases: Sequence[Case]) -> None:
    """Both sides at once, as that is mostly waiting. A fault is met again when the cases are joined."""

    def build(spec: BuilderSpec, some_cases: Sequence[Case]) -> None:
        with suppress(Problem):
            for case in some_cases:
                spec.script(case)

    threads = [
        Thread(target=build, args=(spec, cases[start::step]), daemon=True)
        for spec in specs
        if isinstance(spec, BuilderSpec) and (step := COMMANDS_AT_ONCE if spec.program.code.command else 1)
        for start in range(step)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def app_target(spec: PromptSpec, model: Model) -> Target:
    from prompt_eval.targets.app import AppTarget  # a builder needs no server

    assert isinstance(spec, AppSpec)
    program = spec.program
    # The files that the change leaves alone are the same on both sides.
    contents: object = id(program.tree)
    with suppress(Problem):
        contents = [repr(program.tree.find(path)) for path in program.host.changed]
    cloud = [model.provider] if model.provider in CLOUDS else []  # a move to another is a change to measure
    own = digest(repr(program.code), contents, *cloud)
    return AppTarget(program.code.name, Setup(APP_MODEL), program, model, own)


def with_code(
    comparison: Comparison, baseline: PromptSpec | None, candidate: PromptSpec, loaded: LoadedSuite
) -> tuple[Comparison, list[Change]]:
    """A comparison in which a side is code, and what else the change does there."""
    cases, name, changes = comparison.cases, comparison.suite, []
    if isinstance(candidate, BuilderSpec):
        tools = {
            tool.name: tool
            for each in cases
            for tool in each.candidate.applied_to(comparison.candidate.setup).tools
        }
        named = (
            (each.case.place, each.case.checks, each.case.tool_results or ())
            for each in cases
            if each.is_current
        )
        vet_tools(named, list(tools.values()), loaded.suite.place)
    is_sent = comparison.baseline and not any(isinstance(each, AppSpec) for each in (baseline, candidate))
    diff = (
        _sent_diff(cases, comparison.baseline.setup, comparison.candidate.setup)
        if is_sent and comparison.baseline
        else ""
    )
    comparison = replace(comparison, diff=diff)
    if not (isinstance(baseline, CodeSpec) and isinstance(candidate, CodeSpec)):
        return comparison, []
    doubt = partial(_doubt_about, baseline, candidate, list(loaded.golden_files.files))
    if isinstance(candidate, BuilderSpec) and comparison.has_equal_sides and (text := doubt(True)):
        changes.append(Change("code_unread", text, name))
    if baseline.model == candidate.model and (models := _new_models(cases)):
        text = f"The builder now names {some(models)}, and the suite's `model` is still the one that ran."
        changes.append(Change("model_in_code", text, name))
    watched, own = baseline.program.code.watch, candidate.program.code.watch
    if own and not (watched and set(watched) <= set(own)):
        changes.append(Change("policy_loosened", f"`watch` is narrowed to {some(own)}.", name))
    # A document may quote the prompt, and must not be blamed for it.
    checkouts = [each.program.checkout for each in (baseline, candidate) if each.program.checkout]
    opened = [
        file
        for file in comparison.changed_files
        if file.path == loaded.suite.place.path or any(each.was_read([file.path]) for each in checkouts)
    ]
    notes = [*comparison.notes, *_notes(candidate)]
    comparison = replace(comparison, notes=notes, changed_files=opened or comparison.changed_files)
    return replace(comparison, doubt=doubt) if isinstance(candidate, AppSpec) else comparison, changes


def _doubt_about(baseline: CodeSpec, candidate: CodeSpec, own_files: Sequence[str], saw_calls: bool) -> str:
    """Why the change may not have reached the code that ran. `own_files` are the golden set's."""
    code, checkouts = candidate.program.code, [each.program.checkout for each in (baseline, candidate)]
    changed = [
        path
        for path in candidate.program.host.changed
        if code.watches(path) and path not in own_files and not NOT_CODE.fullmatch(path)
    ]

    def was_read(paths: Sequence[str] | None = None) -> bool:
        return any(checkout and checkout.was_read(paths) for checkout in checkouts)

    # An adapter is always read, whatever it goes on to call.
    telling = [path for path in changed if path != code.file] or changed
    if not changed or was_read(telling) or (saw_calls and (was_read() or not code.command)):
        return ""
    return (
        f"{quote(code.name)} never opened {some(telling)}, so both sides may have run the same code, "
        "such as a server that was started earlier. Have it run the checkout's code, or set `watch` to the "
        "files that it uses."
    )


def _new_models(cases: Sequence[PairedCase]) -> list[str]:
    pairs = ((each.baseline.attached, each.candidate.attached) for each in cases if each.baseline)
    return sorted(
        {new.model for old, new in pairs if old and new and old.model and new.model not in ("", old.model)}
    )


def _notes(candidate: CodeSpec) -> Iterator[str]:
    code, changed = candidate.program.code, candidate.program.host.changed
    if (
        locks := [path for path in changed if DEPENDENCIES.fullmatch(path) and code.watches(path)]
    ) and not code.setup:
        yield f"Both sides use the installed packages, so the change to {some(locks)} was not measured."


def _sent_diff(cases: Sequence[PairedCase], baseline: Setup, candidate: Setup) -> str:
    """Of what is sent for the first case that differs."""
    for each in cases:
        own = _shown(each.candidate, candidate)
        if each.baseline and (on_base := _shown(each.baseline, baseline)) != own:
            return diff_of(on_base, own, f"sent for {each.id}")
    return ""


def _shown(script: Script, setup: Setup) -> str:
    setup = script.applied_to(setup)
    settings = {**setup.params, "tools": [tool._asdict() for tool in setup.tools]}
    settings |= {"output_schema": setup.output.schema} if setup.output else {}
    lines = [*(f"[{each.role}] {each.content}" for each in script.messages), *settings_shown(settings)]
    return replaced("\n".join(lines), lambda media: f"[{media.name} {media.id[:8]}]")
