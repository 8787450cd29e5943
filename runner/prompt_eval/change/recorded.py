"""Pairs the suites as they are now with a recording of them, for `drift`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prompt_eval.change.types import Comparison, PairedCase, Plan
from prompt_eval.core.errors import Problem
from prompt_eval.core.text import some
from prompt_eval.core.values import key_of
from prompt_eval.files.trees.tree import Tree, content_id
from prompt_eval.programs.program import Program
from prompt_eval.targets.recording import RECORD_AGAIN, RecordedSuite, RecordedTarget, read_recording
from prompt_eval.targets.target import APP_MODEL

DIGEST_CHARACTERS = 12


def against_recording(plan: Plan, path: Path) -> Plan:
    suites = read_recording(path).suites
    return replace(plan, comparisons=[_against(each, suites.get(each.name)) for each in plan.comparisons])


def case_key(paired: PairedCase) -> str:
    return key_of(paired.case.inputs, [check.identity for check in paired.checks])


def requests_key(comparison: Comparison) -> str:
    judge, scripts = comparison.rules.judge, [each.candidate.key for each in comparison.cases]
    return key_of(comparison.candidate.setup.digest, scripts, judge and (judge.setup.digest, judge.template))


def files_read(comparison: Comparison, baseline: Path) -> dict[str, str] | None:
    """Of an application that has run. Its requests are not known ahead, so its files stand for them."""
    program = _application(comparison)
    if program is None or program.checkout is None:
        return None
    code, own = program.code, baseline.resolve()
    read = (path for path in program.checkout.files_read() if program.checkout.workspace / path != own)
    return _digests(program.tree, sorted(filter(None, {code.file, *filter(code.watches, read)})))


def _application(comparison: Comparison) -> Program | None:
    if comparison.candidate.setup.model != APP_MODEL:
        return None
    from prompt_eval.targets.app import AppTarget  # other suites need no server

    assert isinstance(comparison.candidate, AppTarget)
    return comparison.candidate.program


def _digests(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    found = dict.fromkeys(paths, "")
    for path in found:
        with suppress(Problem):  # it is gone, or too large to read
            found[path] = content_id(tree.read(path))[:DIGEST_CHARACTERS]
    return found


def _changes_since(comparison: Comparison, recorded: RecordedSuite) -> Iterator[str]:
    if requests_key(comparison) != recorded.requests:
        yield "The prompt, the model, the judge or the cases have changed since"
    if program := _application(comparison):
        then = recorded.files or {}
        if changed := [path for path, own in _digests(program.tree, then).items() if own != then[path]]:
            yield f"The application has changed since, in {some(changed)}"
        elif recorded.files is None or recorded.prompt != comparison.candidate.name:
            yield "The application may have changed since"


def _against(comparison: Comparison, recorded: RecordedSuite | None) -> Comparison:
    named = recorded.cases if recorded else {}
    by_key, samples = {case.key: case for case in named.values()}, {}
    for paired in comparison.cases:
        # Cases with the same inputs and checks each keep their own samples, if their ids are the same.
        key, own = case_key(paired), named.get(paired.id)
        case = own if own and own.key == key else by_key.get(key)
        if case and len((found := case.samples())[0].passed) == len(paired.checks):
            samples[paired.id] = found
    if recorded is None or not samples:
        raise Problem(f"The baseline has no case of `{comparison.name}` as it is now. {RECORD_AGAIN}")
    notes = [f"The baseline was recorded on {recorded.recorded}."]
    notes += (f"{each}, so this may not be drift." for each in _changes_since(comparison, recorded))
    (provider, _, name), setup = recorded.model.partition(":"), comparison.candidate.setup
    setup = replace(setup, model=setup.model._replace(provider=provider, name=name))
    return replace(
        comparison,
        baseline=RecordedTarget(recorded.prompt, setup, samples, tuple(recorded.served_by)),
        cases=[
            replace(each, baseline=each.candidate) if each.id in samples else each
            for each in comparison.cases
        ],
        rules=replace(comparison.rules, pairwise=False),  # there are no answers to set side by side
        is_new=False,
        notes=notes,
    )
