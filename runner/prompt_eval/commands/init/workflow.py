"""The example workflow, fitted to a repository."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from prompt_eval.commands.check.schema import REPOSITORY
from prompt_eval.commands.examples import EXAMPLES
from prompt_eval.commands.init.adapters import PYTHON_MANIFESTS, nearest
from prompt_eval.core.errors import Problem
from prompt_eval.core.messages import Model
from prompt_eval.files.trees.git import Git, GitFailed
from prompt_eval.files.trees.tree import Tree
from prompt_eval.models.routes import DEFAULTS
from prompt_eval.programs.types import NODE_ENDINGS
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
OWN_STEP = re.compile(r"(?m)^( +)(?=- id: eval$)")
# The environment stays outside the repository, so that neither side's checkout gets a copy.
ENVIRONMENT = ['python3 -m venv "$RUNNER_TEMP/app"', 'echo "$RUNNER_TEMP/app/bin" >> "$GITHUB_PATH"']
INSTALLS = {
    "uv.lock": ['UV_PROJECT_ENVIRONMENT="$RUNNER_TEMP/app" pipx run uv sync --locked', ENVIRONMENT[1]],
    "requirements.txt": [*ENVIRONMENT, '"$RUNNER_TEMP/app/bin/pip" install -r requirements.txt'],
    "pyproject.toml": [*ENVIRONMENT, '"$RUNNER_TEMP/app/bin/pip" install -e .'],
    "setup.py": [*ENVIRONMENT, '"$RUNNER_TEMP/app/bin/pip" install -e .'],
    "package-lock.json": ["npm ci"],
    "pnpm-lock.yaml": ["corepack pnpm install --frozen-lockfile"],
    "yarn.lock": ["corepack yarn install --frozen-lockfile"],
    "bun.lock": ["npx --yes bun install --frozen-lockfile"],
    "package.json": ["npm install"],
}
NODE_LOCKS = [name for name in INSTALLS if name not in (*PYTHON_MANIFESTS, "package.json")]


def existing_workflow(tree: Tree) -> str | None:
    paths = tree.glob(".github/workflows/*.y*ml")
    return next((path for path in paths if USES_THE_ACTION.search(tree.read(path))), None)


def notes_on(project: Project, workflow: str) -> Iterator[str]:
    """What the suites that run code need, and do not have."""
    files = [suite.code.file for suite in project.suites.values() if suite.code]
    if files and not re.search(rb"/host@|prompt-eval run", project.tree.find(workflow) or b""):
        yield (
            f"A suite runs your code. In {workflow}, install its dependencies, "
            f"and then use `{REPOSITORY}/host@v1` in place of the Docker Action."
        )
    for folder in {
        nearest(project.tree, file, ["package.json"])[0] for file in files if file.endswith(NODE_ENDINGS)
    }:
        manifest = project.tree.find(posixpath.join(folder, "package.json")) or b""
        if b'"tsx"' not in manifest and project.tree.glob(posixpath.join(folder, "tsconfig.json")):
            where = posixpath.join(folder, "package.json")
            yield f"Add `tsx` to {where}: without it, the `paths` of tsconfig.json are not followed."


def _install_steps(project: Project) -> Iterator[str]:
    tree, found = project.tree, list[tuple[str, str]]()
    for file in (suite.code.file for suite in project.suites.values() if suite.code):
        if file.endswith(NODE_ENDINGS):
            locked = nearest(tree, file, NODE_LOCKS)
            found.append(locked if locked[1] else nearest(tree, file, ["package.json"]))
        elif file.endswith(".py"):
            found.append(nearest(tree, file, PYTHON_MANIFESTS))
    for folder, manifest in dict.fromkeys(found):
        if not manifest:
            yield "# Install your code's dependencies here, if it has any."
            continue
        yield f"- name: Install from {manifest} # a guess: do it as your other jobs do"
        yield from [f"  working-directory: {json.dumps(folder)}"] * bool(folder)
        yield from ("  run: |", *(f"    {line}" for line in INSTALLS[manifest]))


def workflow_text(project: Project, branch: str, keys: Sequence[str]) -> str:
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
    action = REPOSITORY + "/host" * any(suite.code for suite in project.suites.values())
    if steps := list(_install_steps(project)):
        text = OWN_STEP.sub(lambda at: "".join(f"{at[1]}{line}\n" for line in steps) + f"\n{at[1]}", text)
    text = OWN_TAG.sub(rf"uses: {action}\1{OWN_TAG_REMARK}", text)
    text = text.replace(f"Save as {PATH}, and make", "Make")
    return (
        INPUTS.sub(lambda found: f"{found[1]}config: {json.dumps(project.path)}\n{found[1]}", text)
        if project.folder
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


def key_variables(project: Project, models: Sequence[Model]) -> list[str]:
    # An application calls whichever provider it likes.
    has_app = any(suite.settings.app for suite in project.suites.values())
    names: list[str | None] = [DEFAULTS[each][1] for each in ("openai", "anthropic") if has_app]
    for model in models:
        has_own_address = model.endpoint.base_url is None and model.provider in DEFAULTS
        names.append(model.endpoint.api_key_env or (DEFAULTS[model.provider][1] if has_own_address else None))
        names += [header.variable for header in model.endpoint.headers]
    return sorted(set(filter(None, names)))
