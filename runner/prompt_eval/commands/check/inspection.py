"""Plans every suite as a run would, and goes on past each fault so as to name them all."""

import re
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pydantic import ValidationError

from prompt_eval.change.loaded import LoadedSuite
from prompt_eval.change.rules import Projects
from prompt_eval.change.suite import SuitePlanner
from prompt_eval.change.types import Comparison, Rules
from prompt_eval.checks.schemas import compile_schema
from prompt_eval.compare.calibration.vetting import labels_of
from prompt_eval.compare.scoring.judge import load_template
from prompt_eval.core.errors import BadInput, Problem, ProblemList
from prompt_eval.core.messages import Model, OutputFormat, Setup, Tool
from prompt_eval.files.documents.read import Document
from prompt_eval.files.documents.references import resolve
from prompt_eval.files.trees.recording import RecordingTree
from prompt_eval.gate.limits import tolerance_of
from prompt_eval.models.prices import price_of
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.config import TARGETS, BudgetSettings, Config
from prompt_eval.suites.golden import no_cases, sound_cases
from prompt_eval.suites.judge import load_judge, no_judge
from prompt_eval.suites.project import Project, Side, Suite, build_project, read_config, select_suites
from prompt_eval.suites.prompt_spec import PromptSpec, highest_version, inline_or_file, load_spec, no_model
from prompt_eval.suites.prompts.load import load_prompt
from prompt_eval.suites.prompts.settings import parse_output, parse_tools
from prompt_eval.suites.versions import file_of

LIKELY_VARIABLE = re.compile(r"[{$]\s*(\w+)")


class Sound(NamedTuple):
    """A suite that has no fault."""

    comparison: Comparison  # without a baseline, so it has dropped the rules that need one
    rules: Rules


@dataclass
class Inspection:
    suites: list[Sound] = field(default_factory=list)
    budget: BudgetSettings = field(default_factory=BudgetSettings)
    problems: ProblemList = field(default_factory=ProblemList)


def inspect(side: Side, only: Sequence[str] = ()) -> Inspection:
    found = Inspection()
    with found.problems.collect():
        config, has_config = read_config(side)
        try:
            project = build_project(side, config, has_config)
        except Problem as problem:
            found.problems.add(problem)
            _diagnose_the_rest(side, config, only, found.problems)
            return found
        found.budget = project.config.budget
        for suite in select_suites(side, project, only):
            _inspect_suite(project, suite, found)
    return found


def _inspect_suite(project: Project, suite: Suite, found: Inspection) -> None:
    problems, projects = ProblemList(), Projects(None, project, {}, trusted=True, is_review=False)
    try:
        loaded, rules = LoadedSuite(suite, highest_version(suite)), projects.rules(suite, None)[0]
        comparison = SuitePlanner(suite.name, None, loaded, rules, projects, is_new=True).plan()[0]
    except Problem as first:
        # The planner stops at the first fault.
        diagnose(project, suite, problems)
        if not problems.messages:
            problems.add(first)
    else:
        check_comparison(project, suite, comparison, problems)
        if not problems.messages:
            found.suites.append(Sound(comparison, rules))
    with found.problems.collect():
        problems.raise_any()


def _diagnose_the_rest(side: Side, config: Document, only: Sequence[str], problems: ProblemList) -> None:
    """A typo in the config need not hide the faults of the files that it names."""
    if not isinstance(config.value, dict):
        return
    project = build_project(side, config._replace(value=_without_faults(config.value)), has_config=True)
    for suite in project.suites.values():
        if not only or suite.name in only:
            diagnose(project, suite, problems, is_config_whole=False)


def _without_faults(written: dict[str, Any]) -> dict[str, Any]:
    """The config less its faulty keys, and less the suites that are left without a prompt."""
    try:
        Config.model_validate(written)
    except ValidationError as failure:
        faulty = {error["loc"][: 3 if error["loc"][:1] == ("suites",) else 1] for error in failure.errors()}
    else:
        return written
    kept = {key: value for key, value in written.items() if (key,) not in faulty}
    if kept.get("suites"):
        kept["suites"] = {
            name: {key: value for key, value in own.items() if ("suites", name, key) not in faulty}
            for name, own in kept["suites"].items()
            if not faulty & {("suites", name), *(("suites", name, key) for key in TARGETS)}
        }
    return kept


def diagnose(project: Project, suite: Suite, problems: ProblemList, is_config_whole: bool = True) -> None:
    """Loads each part of a suite on its own, so that a fault in one hides none in another.

    Where keys of the config had to be left out, nothing is reported as missing from it.
    """
    spec = _spec(suite, problems)
    _check_attachments(suite, problems)
    _check_judge(project, suite, problems)
    cases = _cases(suite, spec, problems, is_config_whole)
    if spec:
        _render(spec, cases, problems)
    if not is_config_whole:
        return
    if spec and not spec.model and not suite.settings.app:
        problems.add(no_model(suite))
    judged = (case for case in cases if any(check.is_judged for check in case.checks))
    if not suite.settings.judge and (first := next(judged, None)):
        problems.add(no_judge(first.place))


def check_comparison(project: Project, suite: Suite, comparison: Comparison, problems: ProblemList) -> None:
    """The faults that a run would meet only after planning."""
    setup = comparison.candidate.setup
    _check_judge(project, suite, problems)
    with problems.collect():
        labels_of(comparison)
    _check_schemas(suite, setup.tools, setup.output, problems)
    if suite.settings.pairwise and not suite.settings.judge:
        problems.add(no_judge(suite.place.at("pairwise")))
    _check_price(suite, setup.model, (paired.case for paired in comparison.cases), problems)


def _spec(suite: Suite, problems: ProblemList) -> PromptSpec | None:
    """The prompt and the shared variables, which are all that rendering needs."""
    shared = {}
    for name, value in suite.settings.vars.items():
        with problems.collect():
            resolve(value, suite.tree, suite.place.at("vars", name))
            shared[name] = value
    # Left empty and not unset, these still stand in for what the prompt's own file says.
    emptied: dict[str, list[object]] = {
        key: [] for key in ("tools", "output_schema") if getattr(suite.settings, key) is not None
    }
    settings = suite.settings.model_copy(update={**emptied, "vars": shared})
    tree = RecordingTree(suite.tree)  # each case that does not render reads the prompt again, for its line
    with problems.collect():
        spec = load_spec(replace(suite, settings=settings), highest_version(suite), tree)
        return spec if len(shared) == len(suite.settings.vars) else None
    return None


def _cases(
    suite: Suite, spec: PromptSpec | None, problems: ProblemList, is_config_whole: bool
) -> Sequence[Case]:
    uses, embedded = (spec.prompt.uses, spec.prompt.cases) if spec else _salvage(suite)
    faults = ProblemList()
    cases = sound_cases(suite, uses, embedded, faults)
    # A prompt that does not load may hold the cases itself.
    if not cases and not faults.messages and (suite.case_files or (spec and is_config_whole)):
        faults.add(no_cases(suite))
    with problems.collect():
        faults.raise_any()
    return cases


def _render(spec: PromptSpec, cases: Sequence[Case], problems: ProblemList) -> None:
    for case in cases:
        try:
            spec.messages(case)
        except Problem as problem:
            if not isinstance(problem, BadInput):  # code that cannot run here fails every case alike
                problems.add(problem)
                return
            problems.add(BadInput(case.place, f"this case does not render. {problem}"))


def _salvage(suite: Suite) -> tuple[Set[str], Document | None]:
    """A faulty prompt's variables, so that their keys are not called misspelt, and its own cases."""
    with suppress(Problem):
        prompt = load_prompt(highest_version(suite), suite.tree, suite.settings.syntax)
        return prompt.uses, prompt.cases
    with suppress(Problem):
        texts = (suite.tree.text(file_of(each)) for each in highest_version(suite))
        return {name for text in texts for name in LIKELY_VARIABLE.findall(text)}, None
    return set(), None


def _check_attachments(suite: Suite, problems: ProblemList) -> None:
    if suite.settings.tools:
        with problems.collect():
            _check_schemas(suite, parse_tools(*inline_or_file(suite, "tools", suite.tree)), None, problems)
    if suite.settings.output_schema:
        with problems.collect():
            output = parse_output(*inline_or_file(suite, "output_schema", suite.tree))
            _check_schemas(suite, (), output, problems)


def _check_schemas(
    suite: Suite, tools: Sequence[Tool], output: OutputFormat | None, problems: ProblemList
) -> None:
    schemas = [("tools", f"the parameters of `{tool.name}`", tool.parameters) for tool in tools]
    schemas += [("output_schema", "the output schema", output.schema)] if output and output.schema else []
    for key, name, schema in schemas:
        try:
            compile_schema(schema)
        except ValueError as error:
            problems.add(BadInput(suite.place.at(key), f"{name}: {error}"))


def _check_judge(project: Project, suite: Suite, problems: ProblemList) -> None:
    with problems.collect():
        if judge := load_judge(suite.settings, suite.tree, project.path):
            with problems.collect():
                load_template(judge)
            if judge.labels_path and suite.settings.gate.min_kappa is not None:
                suite.tree.read(judge.labels_path)


def _check_price(suite: Suite, model: Model, cases: Iterable[Case], problems: ProblemList) -> None:
    is_gated = tolerance_of(suite.settings.gate, "cost") is not None
    names = (check.name for case in cases for check in case.checks)
    if not suite.settings.app and price_of(Setup(model)) is None and (is_gated or "max_cost" in names):
        text = f"`{suite.name}` limits cost, and the price of `{model.id}` is not known. Set `model.price`."
        problems.add(BadInput(suite.place, text))
