"""`prompt-eval init`: from a repository's own files to a config and a workflow."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import click

from prompt_eval.commands.check.inspection import inspect
from prompt_eval.commands.flags import Flags, inside, with_flags
from prompt_eval.commands.init import workflow
from prompt_eval.commands.init.proposal import Proposal, propose
from prompt_eval.commands.init.survey import survey
from prompt_eval.core.errors import BadInput, MissingFile, Problem, summarise
from prompt_eval.core.messages import Model
from prompt_eval.core.text import some
from prompt_eval.files.trees.git import Git, project_root
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.models.routes import DEFAULTS
from prompt_eval.reports.escaping import printable
from prompt_eval.suites.models import CLOUDS
from prompt_eval.suites.project import Project, Side, load_project
from prompt_eval.suites.versions import file_of

NO_PROMPT = "No prompt was found, so nothing was written. Name its file: `prompt-eval init PROMPT`."


@click.command("init")
@click.argument("prompts", nargs=-1)
@click.option("--cases", multiple=True, metavar="FILE", help="The golden set.  [default: look for one]")
@click.option("--model", metavar="PROVIDER:ID", help="The model.  [default: from the files, or by your keys]")
@click.option("--judge", metavar="PROVIDER:ID", help="The judge.  [default: one if a case needs it]")
@with_flags()
def command(flags: Flags, prompts: tuple[str, ...], cases: tuple[str, ...]) -> None:
    """Write the config and the workflow for this repository. Overwrites nothing.

    PROMPTS are files, promptfoo configs or folders. Without any, it looks through the repository.
    """
    root = project_root(Path.cwd())
    tree = WorkingTree(root)
    named, golden = ([_existing(root, name) for name in names] for names in (prompts, cases))
    for line in set_up(tree, flags.side(tree, root), named, golden, os.environ):
        print(printable(line))


def _existing(root: Path, name: str) -> str:
    if not Path(file_of(name)).exists():
        raise MissingFile(name, "there is no such file. Check the path.")
    return inside(root, Path(name).resolve() if Path(name).is_dir() else Path(name))


def set_up(
    tree: WorkingTree, side: Side, named: Sequence[str], cases: Sequence[str], env: Mapping[str, str]
) -> Iterator[str]:
    """Writes what is missing, and says what is left to do, line by line."""
    project, proposal = load_project(side), Proposal()
    if project.has_config:
        is_ignored = named or cases or side.model or side.judge
        yield f"Kept {project.path}" + (": to change its suites or models, edit it." if is_ignored else "")
    else:
        side, found = replace(side, folder=""), survey(tree, named, cases)
        if not found.drafts:
            raise Problem("\n".join([NO_PROMPT, *found.notes]))
        proposal = propose(side, found.drafts, {name for name, each in DEFAULTS.items() if env.get(each[1])})
        proposal.notes[:0] = found.notes
        yield from (_create(tree.root, path, text) for path, text in proposal.files.items())
    side = replace(side, model=None, judge=None)
    project = load_project(side)

    branch, models = workflow.default_branch(Git(tree.root)), workflow.models_of(project)
    keys = workflow.key_variables(models)
    if existing := workflow.existing_workflow(tree):
        yield f"Kept {existing}"
    else:
        text = workflow.workflow_text(branch, keys, project.path if project.folder else None)
        yield _create(tree.root, workflow.PATH, text)

    yield "\nSuites:"
    for name, suite in project.suites.items():
        tests = ", ".join(suite.case_files) or "its own cases"
        yield f"  {name}: {' + '.join(suite.prompts)}, tested by {tests}"
    yield from (f"Note: {note}" for note in (*proposal.notes, *_notes_on(models, env)))
    yield "\nNext:"
    for number, step in enumerate(_steps(side, project, proposal, keys, branch), start=1):
        yield f"  {number}. {step}"


def _create(root: Path, path: str, text: str) -> str:
    file = root / path
    if file.exists() or file.is_symlink():
        return f"Kept {path}"
    if not file.resolve().is_relative_to(root):
        raise BadInput(path, "a link on this path leads outside the repository, so nothing is written there.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        raise BadInput(path, f"it cannot be written: {error.strerror}. Mend that, and run again.") from None
    return f"Wrote {path}"


def _notes_on(models: Sequence[Model], env: Mapping[str, str]) -> Iterator[str]:
    for provider in sorted({model.provider for model in models if not model.endpoint.base_url}):
        if provider in DEFAULTS and env.get(variable := DEFAULTS[provider][0]):
            yield f"`{variable}` is set here. If the workflow needs it too, add it under the step's `env`."
    for cloud in sorted({model.provider for model in models} & CLOUDS.keys()):
        yield f"The workflow must also sign in to `{cloud}`: see docs/clouds.md in prompt-eval's manual."


def _steps(
    side: Side, project: Project, proposal: Proposal, keys: Sequence[str], branch: str
) -> Iterator[str]:
    if proposal.guessed_model:
        yield f"In {project.path}, replace `{proposal.guessed_model}` if production uses another model."
    if proposal.to_fill:
        rest = (
            "To gate their prompts too, uncomment the suites."
            if proposal.switched_off
            else "Until then, the check ends in an error."
        )
        yield f"Fill in {some(proposal.to_fill.values())}. {rest}"
    starters = tuple(f"{path}:" for path in proposal.to_fill.values())
    if faults := summarise(each for each in inspect(side).problems.messages if not each.startswith(starters)):
        yield "Mend these:\n" + indent("\n".join(faults), " " * 7)
    yield "Run `prompt-eval check`, which is free, and then `prompt-eval run`, which calls the model."
    if keys:
        yield "Give the workflow its key: " + ", ".join(f"`gh secret set {key}`" for key in keys) + "."
    yield "Commit the new files, and open a pull request."
    yield (
        "Require the check: on GitHub, under Settings > Rules > Rulesets, add a branch ruleset for "
        f"`{branch}` with `Require status checks to pass`, and add `{workflow.JOB}`. "
        "Until then, red blocks nothing."
    )
