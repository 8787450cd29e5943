"""The example workflow, fitted to a repository."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from prompt_eval.commands.check.schema import REPOSITORY
from prompt_eval.commands.examples import EXAMPLES
from prompt_eval.core.errors import Problem
from prompt_eval.core.messages import Model
from prompt_eval.files.trees.git import Git, GitFailed
from prompt_eval.files.trees.tree import Tree
from prompt_eval.models.routes import DEFAULTS
from prompt_eval.suites.project import Project
from prompt_eval.suites.prompt_spec import highest_version, load_spec

PATH = ".github/workflows/prompt-eval.yml"
JOB = "Prompt eval"
USES_THE_ACTION = re.compile(rb"(?m)^[^#\n]*(uses:.*prompt-eval|prompt-eval run)")
KEYS = re.compile(r"(?m)^(?P<indent> +)env:\n(?: +\w+: \$\{\{ secrets\..*\n)+")
# The example names tags, which read better. A repository's own copy gets the commits that they stand for.
PINS = {
    r"(actions/checkout)@v7$": "3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    r"(actions/cache/\w+)@v5$": "27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5",
}
OWN_TAG = re.compile(r"(?m)uses: \S*prompt-eval\S*(@v\S+)$")
OWN_TAG_REMARK = " # zizmor: ignore[unpinned-uses] a commit's hash works here too"
KEY_REMARK = " # zizmor: ignore[secrets-outside-env] every pull request needs it"
INPUTS = re.compile(r"(?m)^( +)(?=all: )")


def existing_workflow(tree: Tree) -> str | None:
    paths = tree.glob(".github/workflows/*.y*ml")
    return next((path for path in paths if USES_THE_ACTION.search(tree.read(path))), None)


def workflow_text(branch: str, keys: Sequence[str], config: str | None) -> str:
    def env(found: re.Match[str]) -> str:
        lines = ["env:", *(f"  {key}: ${{{{ secrets.{key} }}}}{KEY_REMARK}" for key in keys)] if keys else []
        return "".join(f"{found['indent']}{line}\n" for line in lines)

    text = (EXAMPLES / "workflows/prompt-eval.yml").read_text("utf-8")
    # In a filter, `+` and `!` have a meaning of their own.
    name = (
        branch if re.fullmatch("[a-z]{6,}|main", branch) else json.dumps(re.sub("[+!]", r"\\\g<0>", branch))
    )
    text = KEYS.sub(env, text.replace("branches: [main]", f"branches: [{name}]"))
    for tag, commit in PINS.items():
        text = re.sub(tag, rf"\1@{commit}", text, flags=re.MULTILINE)
    text = OWN_TAG.sub(rf"uses: {REPOSITORY}\1{OWN_TAG_REMARK}", text)
    text = text.replace(f"Save as {PATH}, and make", "Make")
    return (
        INPUTS.sub(lambda found: f"{found[1]}config: {json.dumps(config)}\n{found[1]}", text)
        if config
        else text
    )


def default_branch(git: Git) -> str:
    if (git.root / ".git").exists():
        with suppress(Problem):
            name = git.run("rev-parse", "--symbolic-full-name", git.default_branch())
            return name.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
        with suppress(GitFailed):  # nothing is committed yet, or the only branch has another name
            return git.run("symbolic-ref", "--short", "HEAD")
    return "main"


def models_of(project: Project) -> list[Model]:
    models = []
    for suite in project.suites.values():
        settings = suite.settings
        models += [each.to_model(None) for each in (settings.model, settings.judge) if each]
        with suppress(Problem):
            if not settings.model and (own := load_spec(suite, highest_version(suite), suite.tree).model):
                models.append(own)
    return models


def key_variables(models: Sequence[Model]) -> list[str]:
    names = []
    for model in models:
        has_own_address = model.endpoint.base_url is None and model.provider in DEFAULTS
        names.append(model.endpoint.api_key_env or (DEFAULTS[model.provider][1] if has_own_address else None))
        names += [header.variable for header in model.endpoint.headers]
    return sorted(set(filter(None, names)))
