"""`prompt-eval demo`: `prompt-eval run` on an edit to the example, with a model that needs no key."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import click

from prompt_eval.commands import run
from prompt_eval.commands.examples import EXAMPLES
from prompt_eval.commands.flags import FOLDER
from prompt_eval.core.errors import BadInput
from prompt_eval.files.trees.git import Git
from prompt_eval.gate.verdict import NOT_MEASURED

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
OLD_PROMPT, NEW_PROMPT = "prompts/extract/v1.txt", "prompts/extract/v2.txt"
BASE, BRANCH = "main", "edit-prompt"
# The commits do not depend on the user's identity, hooks or signing key.
OWN_SETTINGS = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "prompt-eval demo"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "demo@example.invalid"),
}
FOLDED = "<details>"
REPORTS = {"markdown": "comment.md", "html": "report.html", "json": "report.json"}


@dataclass(frozen=True)
class Edit:
    subject: str  # of its commit
    old: str
    new: str


BAD = Edit("Write the total as the invoice does", '"total": 1310.4}', '"total": 1,310.40}')
HARMLESS = Edit(
    "Reword the instruction", "Extract the vendor and the total from", "Find the vendor and the total in"
)


def make_repository(root: Path, env: Mapping[str, str]) -> Git:
    """Leaves the example on `BASE`, and `BRANCH` checked out."""
    try:
        shutil.copytree(EXAMPLES / "invoices", root)
    except OSError as error:
        raise BadInput(root, f"it cannot be created: {error.strerror}. Choose another `--folder`.") from None
    git = Git(
        root, {name: value for name, value in env.items() if not name.startswith("GIT_")} | OWN_SETTINGS
    )
    git.run("init", f"--initial-branch={BASE}")
    _commit(git, "Extract invoices")
    git.run("switch", "--create", BRANCH)
    return git


def commit_edit(git: Git, edit: Edit) -> None:
    """As the prompt's next version, in place of any earlier edit."""
    prompt = (git.root / OLD_PROMPT).read_text("utf-8")
    (git.root / NEW_PROMPT).write_text(prompt.replace(edit.old, edit.new), "utf-8")
    _commit(git, edit.subject)


def _commit(git: Git, subject: str) -> None:
    git.run("add", "--force", ".")
    git.run("commit", "--message", subject)


class Narrator:
    """What the demo says before the run, and after it."""

    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(highlight=False, markup=False, emoji=False)

    def model(self, *, is_on_disk: bool, cache: str) -> None:
        self._say(f"The demo runs a real model on this machine, with no key: {MODEL}.", "bold")
        if is_on_disk:
            self._say("It is already on disk, so nothing is downloaded.\n")
        else:
            self._say(f"It will be downloaded once (730 MB, Apache-2.0) from huggingface.co to {cache}.\n")

    def repository(self, root: Path) -> None:
        self._say(f"A scratch repository is in {root}.\n", "bold")

    def edit(self, root: Path, edit: Edit) -> None:
        self._say(f'The branch {BRANCH} now adds {NEW_PROMPT}, with the message "{edit.subject}":\n')
        for line in (root / OLD_PROMPT).read_text("utf-8").splitlines():
            if edit.old in line:
                self._say(f"  - {line}", "red")
                self._say(f"  + {line.replace(edit.old, edit.new)}", "green")
        self._say("\nBoth versions now answer the golden set, and a case that flips is sampled again.")
        self._say("On two cores that takes about a minute.\n")

    def outcome(self, comment: Path, page: Path, *, is_blocked: bool) -> None:
        from rich.markdown import Markdown
        from rich.panel import Panel

        unfolded = comment.read_text("utf-8").partition(FOLDED)[0]
        self._console.print()
        self._console.print(Panel(Markdown(unfolded), title="The comment on the pull request"))
        self._say(f"The check would {'block' if is_blocked else 'allow'} the merge.", "bold")
        self._say(f"The whole comment: {comment}\nEvery case and reply: {page}\n")

    def next_steps(self, root: Path, command: str) -> None:
        self._say(f"Now edit {root / NEW_PROMPT} and compare it with {BASE} again:\n", "bold")
        self._say(f"    {command}\n", "cyan")
        self._say("Replies are cached, so only the calls that your edit changes are made.")

    def _say(self, text: str, style: str = "") -> None:
        # Never wrapped, so that a path or a command can be copied.
        self._console.print(text, style=style, soft_wrap=True)


@click.command("demo")
@click.option("--harmless", is_flag=True, help="Stop after the rewording.")
@click.option("--folder", type=FOLDER, help="For the repository and the reports.  [default: a temporary one]")
@click.option("--model", metavar="PROVIDER:ID", help="Another model than the small embedded one.")
def command(harmless: bool, folder: Path | None, model: str | None) -> None:
    """Watch the gate judge a rewording and a bad edit, on a real model and with no key.

    Exits with 0 when it ran, whatever the verdict.
    """

    narrator, edits = Narrator(), [HARMLESS] if harmless else [HARMLESS, BAD]
    if not model:
        from prompt_eval.models.providers import hub

        narrator.model(is_on_disk=bool(hub.on_disk(MODEL)), cache=hub.CACHE)
    folder = (folder or Path(tempfile.mkdtemp(prefix="prompt-eval-demo-"))).resolve()
    root, arguments = folder / "invoices", ["--base", BASE, *(["--model", model] if model else [])]
    git = make_repository(root, os.environ)
    narrator.repository(root)
    for edit in edits:
        prefix = "" if edit is edits[-1] else "rewording-"
        reports = {kind: folder / f"{prefix}{name}" for kind, name in REPORTS.items()}
        commit_edit(git, edit)
        narrator.edit(root, edit)
        code = _run(root, [*arguments, *(f"--{kind}={path}" for kind, path in reports.items())])
        if code == NOT_MEASURED:
            sys.exit(code)
        narrator.outcome(reports["markdown"], reports["html"], is_blocked=bool(code))
    narrator.next_steps(
        root, f"cd {shlex.quote(str(root))} && {shlex.join([*_program(), 'run', *arguments])}"
    )


def _run(root: Path, arguments: list[str]) -> object:
    """The exit code of `prompt-eval run` in that folder."""
    try:
        with chdir(root):
            return run.command.main(arguments, standalone_mode=False)
    except SystemExit as end:
        return end.code


def _program() -> list[str]:
    """How to start this very installation, which need not be on the PATH."""
    script = shutil.which("prompt-eval", path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-m", "prompt_eval"]
