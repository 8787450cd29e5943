"""`prompt-eval init`: from a repository's own files to a config and a workflow."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import click

from prompt_eval.commands.check.inspection import inspect
from prompt_eval.commands.flags import Flags, inside, with_flags
from prompt_eval.commands.init import workflow
from prompt_eval.commands.init.finds import Find
from prompt_eval.commands.init.pending import PendingTree
from prompt_eval.commands.init.proposal import Proposal, cases_of, choose, propose
from prompt_eval.commands.init.survey import Survey, survey
from prompt_eval.core.errors import MissingFile, Problem, summarise
from prompt_eval.core.messages import Model
from prompt_eval.files.trees.git import Git, project_root
from prompt_eval.models.routes import DEFAULTS
from prompt_eval.reports.escaping import printable
from prompt_eval.suites.config import FUNCTION
from prompt_eval.suites.golden import no_cases
from prompt_eval.suites.models import CLOUDS
from prompt_eval.suites.project import Project, Side, load_project
from prompt_eval.suites.versions import file_of

NO_PROMPT = "No prompt was found, so nothing was written. Name its file: `prompt-eval init PROMPT`."
RUNNERS_UP = 2


@click.command("init")
@click.argument("prompts", nargs=-1)
@click.option("--cases", multiple=True, metavar="FILE", help="The golden set.  [default: look for one]")
@click.option("--model", metavar="PROVIDER:ID", help="The model.  [default: from the files, or by your keys]")
@click.option("--judge", metavar="PROVIDER:ID", help="The judge.  [default: one if a case needs it]")
@click.option("--list", "only_list", is_flag=True, help="Only list every prompt found, the likeliest first.")
@click.option("--dry-run", is_flag=True, help="Print the files, and write none.")
@with_flags()
def command(
    flags: Flags, prompts: tuple[str, ...], cases: tuple[str, ...], only_list: bool, dry_run: bool
) -> None:
    """Write the config and the workflow for this repository. Runs none of its code.

    PROMPTS are files, FILE#NAME as --list prints it, promptfoo configs or folders. Without any, it looks
    through the repository. If there is a config, it adds suites for the PROMPTS.
    """
    root = project_root(Path.cwd())
    tree = PendingTree(root)
    named, golden = ([_existing(root, name) for name in names] for names in (prompts, cases))
    if only_list:
        lines = _listing(survey(tree, named, golden))
    else:
        lines = set_up(tree, flags.side(tree, root), named, golden, os.environ, dry_run)
    for line in lines:
        print(printable(line))


def _existing(root: Path, name: str) -> str:
    """From here, or else from the root, as `--list` prints it."""
    name = f"{found[1]}#{found[2]}" if (found := FUNCTION.fullmatch(name)) else name
    for folder in (Path(), root):
        if (folder / name).is_dir():
            return inside(root, (folder / name).resolve())
        if (folder / file_of(name)).exists() or ("*" in name and any(folder.glob(file_of(name)))):
            return inside(root, folder / name)
    raise MissingFile(name, "there is no such file. Check the path.")


def _listing(found: Survey) -> Iterator[str]:
    if not found.finds:
        raise Problem("\n".join([NO_PROMPT, *found.notes]))
    for number, find in enumerate(found.finds, start=1):
        yield f"{number:3}. {_described(find)}\n     {'; '.join(find.why)}"
    yield from (f"Note: {note}" for note in found.notes)
    yield f"\nTo set one up, name it:\n  prompt-eval init {_arguments(found.finds[0])}"


def _arguments(find: Find) -> str:
    """A shell takes `#` for a comment only at the start of a word."""
    return " ".join(
        each if re.fullmatch(r"\w[\w./#-]*", each) else shlex.quote(each) for each in find.references
    )


def _described(find: Find) -> str:
    return f"{_arguments(find)}  ({find.kind}{', with an adapter to finish' * bool(find.left_to_do)})"


def set_up(
    tree: PendingTree,
    side: Side,
    named: Sequence[str],
    cases: Sequence[str],
    env: Mapping[str, str],
    is_dry: bool,
) -> Iterator[str]:
    """Writes what is missing, and says what is left to do, line by line."""
    before, proposal, others = load_project(side), Proposal(), list[Find]()
    if named or not before.has_config:
        side, found = side if before.has_config else replace(side, folder=""), survey(tree, named, cases)
        if not (chosen := choose(found.finds, named)):
            doubtful = [f"This may be one: {_described(each)}" for each in found.finds[:RUNNERS_UP]]
            raise Problem("\n".join([NO_PROMPT, *doubtful, *found.notes]))
        providers = {name for name, each in DEFAULTS.items() if env.get(each[1])}
        proposal = propose(tree, side, chosen, providers)
        proposal.notes[:0] = found.notes
        others = [each for each in found.finds if each.is_proposed and each not in chosen]
    if before.has_config and before.path not in tree.pending:
        is_ignored = named or cases or side.model or side.judge
        yield f"Kept {before.path}" + (": to change its suites or models, edit it." if is_ignored else "")
    side = replace(side, model=None, judge=None)
    project = load_project(side)

    branch, models = workflow.default_branch(Git(tree.root)), workflow.models_of(project)
    keys = workflow.key_variables(project, models)
    if existing := workflow.existing_workflow(tree) or (tree.has(workflow.PATH) and workflow.PATH):
        yield f"Kept {existing}"
    else:
        tree.add(workflow.PATH, workflow.workflow_text(project, branch, keys))
    proposal.notes += workflow.notes_on(project, existing or workflow.PATH)
    for path, text in tree.pending.items():
        is_extended = before.has_config and path == before.path
        if is_dry:
            yield f"Would write {path}:\n{indent(text, '    ')}"
        else:
            tree.write(path)
            yield f"{'Added to' if is_extended else 'Wrote'} {path}"

    yield from _suites(project, proposal, others)
    yield from (f"Note: {note}" for note in (*proposal.notes, *_notes_on(models, env)))
    yield "\nNext:"
    empty, faults = _inspected(side, project, proposal)
    steps = _steps(project, proposal, empty, faults, keys, branch)
    yield from (f"  {number}. {step}" for number, step in enumerate(steps, start=1))
    if is_dry:
        yield "\nNothing was written. To write it, run this again without --dry-run."
    elif empty:
        yield "\nNow draft the cases:"
        yield from (f"  prompt-eval draft --suite {shlex.quote(name)}" for name in empty)


def _suites(project: Project, proposal: Proposal, others: Sequence[Find]) -> Iterator[str]:
    yield "\nSuites:"
    for name, suite in project.suites.items():
        tests, find = ", ".join(suite.case_files) or "its own cases", proposal.finds.get(name)
        yield f"  {name}: {' + '.join(find.references if find else suite.prompts)}, tested by {tests}"
        yield from [f"    {'; '.join(find.why)}"] if find else []
    if others:
        yield "Other prompts, which `prompt-eval init PROMPT` adds:"
        yield from (f"  {_described(each)}" for each in others[:RUNNERS_UP])
    if len(others) > RUNNERS_UP:
        yield f"  and {len(others) - RUNNERS_UP:,} more: see `prompt-eval init --list`"


def _notes_on(models: Sequence[Model], env: Mapping[str, str]) -> Iterator[str]:
    for provider in sorted({model.provider for model in models if not model.endpoint.base_url}):
        if provider in DEFAULTS and env.get(variable := DEFAULTS[provider][0]):
            yield f"`{variable}` is set here. If the workflow needs it too, add it under the step's `env`."
    for cloud in sorted({model.provider for model in models} & CLOUDS.keys()):
        yield f"The workflow must also sign in to `{cloud}`: see docs/clouds.md in prompt-eval's manual."


def _inspected(side: Side, project: Project, proposal: Proposal) -> tuple[list[str], list[str]]:
    """The suites without a case, and what `check` would say of those that it can check with no code run."""
    empty, safe = [], []
    for name, suite in project.suites.items():
        read = cases_of(suite, proposal.finds.get(name))
        empty += [name] * read.is_empty
        safe += [name] * (not suite.code and not read.has_code)
    expected = {str(no_cases(project.suites[name])) for name in empty}
    faults = inspect(side, safe).problems.messages if safe else []
    return empty, summarise(each for each in faults if each not in expected)


def _steps(
    project: Project,
    proposal: Proposal,
    empty: Sequence[str],
    faults: Sequence[str],
    keys: Sequence[str],
    branch: str,
) -> Iterator[str]:
    if proposal.guessed_model:
        yield f"In {project.path}, replace `{proposal.guessed_model}` if production uses another model."
    for path, work in proposal.to_finish.items():
        yield f"Finish {path}. {work}."
    if faults:
        yield "Mend these:\n" + indent("\n".join(faults), " " * 7)
    if empty:
        yield "Draft cases, as below, and read them. Until there are some, the check ends in an error."
    yield "Run `prompt-eval check`, which is free, and then `prompt-eval run`, which calls the model."
    if keys:
        yield "Give the workflow its key: " + ", ".join(f"`gh secret set {key}`" for key in keys) + "."
    yield "Commit the new files, and open a pull request."
    yield (
        "Require the check: on GitHub, under Settings > Rules > Rulesets, add a branch ruleset for "
        f"`{branch}` with `Require status checks to pass`, and add `{workflow.JOB}`. "
        "Until then, red blocks nothing."
    )
