"""`prompt-eval add-case`: a production failure becomes a case that must never regress."""

from pathlib import Path
from typing import Any

import click

from prompt_eval.commands.add_case.add import NewCases, add_cases, suite_to_add_to
from prompt_eval.commands.add_case.entries import Logged, cases_of_log, new_rows
from prompt_eval.commands.add_case.redaction import PATTERNS, Redactor
from prompt_eval.commands.editing.yaml_text import as_yaml
from prompt_eval.commands.flags import FILE, Flags, config_flag, inside, with_flags
from prompt_eval.core.text import count, quote
from prompt_eval.files.trees.git import project_root
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.reports.escaping import printable
from prompt_eval.suites.cases import cells
from prompt_eval.suites.prompt_spec import highest_version, load_spec


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ValueError("write it as NAME=VALUE.")
    return name, value


def _answer(text: str) -> Any:
    return cells.answer(text) if text.strip() else text


def _field(text: str) -> tuple[str, Any]:
    name, value = _pair(text)
    return name, cells.field(value) if value.strip() else value


@click.command("add-case")
@click.option("--bug", "bug_reference", metavar="REF", help="The ticket or link. It makes the case critical.")
@click.option("--input", metavar="TEXT", help="What the user sent.")
@click.option("--var", "vars", multiple=True, type=_pair, metavar="NAME=VALUE", help="A template variable.")
@click.option("--from", "log", type=FILE, help="A log of inputs or requests, or exported traces.")
@click.option("--pick", multiple=True, metavar="ID", help="Only this row, call or trace of the log.")
@click.option("--expected", type=_answer, metavar="ANSWER", help="The whole answer: text, a number or JSON.")
@click.option(
    "--field",
    "expected_fields",
    multiple=True,
    type=_field,
    metavar="NAME=VALUE",
    help="A field of the answer.",
)
@click.option("--must-include", multiple=True, metavar="TERM", help="A term that the reply needs.")
@click.option("--must-not-include", multiple=True, metavar="TERM", help="A term that the reply must avoid.")
@click.option("--rubric", metavar="TEXT", help="What the judge is to look for.")
@click.option(
    "--check", "checks", multiple=True, type=cells.structure, metavar="YAML", help="Such as 'max_words: 50'."
)
@click.option("--id", metavar="NAME", help="The case's name.  [default: derived from its input]")
@click.option("--category", metavar="NAME", help="The case's group in reports.")
@click.option("--note", metavar="TEXT", help="What went wrong, for people.")
@click.option("--redact", multiple=True, type=click.Choice(list(PATTERNS)), help="Replace these in the case.")
@click.option("--redact-pattern", multiple=True, metavar="REGEX", help="Replace whatever matches.")
@click.option("--suite", metavar="NAME", help="The suite, if there are several.")
@click.option("--file", type=FILE, help="One of its golden files.  [default: the one named *regression*]")
@click.option("--skip-duplicates", is_flag=True, help="Pass over inputs that the suite already has.")
@click.option("--dry-run", is_flag=True, help="Show the cases, and write nothing.")
@with_flags(config_flag)
def command(
    flags: Flags,
    log: Path | None,
    pick: tuple[str, ...],
    redact: tuple[str, ...],
    redact_pattern: tuple[str, ...],
    suite: str | None,
    file: Path | None,
    skip_duplicates: bool,
    dry_run: bool,
    **keys: Any,
) -> None:
    """Add a production failure to a suite's regression set. Most flags may be repeated."""
    if pick and not log:
        raise click.UsageError("--pick needs a log. Give --from.")
    keys |= {name: dict(keys[name]) for name in ("vars", "expected_fields")}
    keys |= {name: list(value) for name, value in keys.items() if isinstance(value, tuple)}
    redactor, root = Redactor(redact, redact_pattern), project_root(Path.cwd())
    side, path = flags.side(WorkingTree(root), root), inside(root, file) if file else None
    logged = Logged([], [])
    if log:  # it may lie anywhere, since it is better kept out of the repository
        chosen = suite_to_add_to(side, root, suite, path)
        spec = load_spec(chosen, highest_version(chosen), chosen.tree)
        logged = cases_of_log(str(log), pick, spec, keys["vars"].keys())
    rows = new_rows(keys, logged.cases, redactor)
    addition = add_cases(side, root, NewCases(rows, suite, path, skip_duplicates, dry_run))

    lines = [*logged.notes, *(f"Skipped {duplicate}" for duplicate in addition.duplicates)]
    if dry_run and addition.added:
        lines.append(as_yaml([row for _, row in addition.added]))
    if redact or redact_pattern:
        lines.append(f"Redacted {count(redactor.replaced, 'value')}. Read the cases before you commit them.")
    done = "Would add" if dry_run else "Added"
    lines += (f"{done} {quote(case.id)} to {addition.path}." for case, _ in addition.added)
    print(printable("\n".join(lines)))
