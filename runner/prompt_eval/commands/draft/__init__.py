"""`prompt-eval draft`: cases for a person to read and commit, from the prompt or from real traffic."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

import click

from prompt_eval.commands.add_case.redaction import PATTERNS, Redactor
from prompt_eval.commands.draft.from_prompt import Draft, Drafting
from prompt_eval.commands.draft.golden_file import GoldenFile
from prompt_eval.commands.draft.writer import Brief, Row, Writer
from prompt_eval.commands.editing.yaml_text import as_yaml
from prompt_eval.commands.flags import CALL_FLAGS, FILE, MODEL_FLAGS, Flags, inside, with_flags
from prompt_eval.commands.last_coverage import read_covered
from prompt_eval.compare.coverage.instructions import Instruction
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import has_media
from prompt_eval.core.messages import Setup
from prompt_eval.core.results import Usage
from prompt_eval.core.text import count, quote
from prompt_eval.core.values import digest
from prompt_eval.files.documents.place import Place
from prompt_eval.files.trees.git import project_root
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.models.sampler import Sampler
from prompt_eval.models.session import with_sampler
from prompt_eval.reports.escaping import printable
from prompt_eval.reports.wording import spending
from prompt_eval.suites.code_spec import AppSpec, BuilderSpec
from prompt_eval.suites.models import ModelSettings, spell_out
from prompt_eval.suites.project import load_project
from prompt_eval.suites.prompt_spec import no_model
from prompt_eval.suites.versions import file_of
from prompt_eval.traffic.duplicates import is_near_duplicate
from prompt_eval.traffic.reasons import Reason
from prompt_eval.traffic.sample import sample_traffic

FROM_TRAFFIC = 30
READ_THEM = (
    "A model wrote them and their checks. Read them, correct or delete any that is wrong, and commit them."
)
NO_EXPECTATIONS = (
    "They expect only an answer. To give them expectations, use `prompt-eval run --all` and then "
    "`prompt-eval update`. Or set `pairwise: true` and a judge, which then compares the replies."
)


@click.command("draft")
@click.option("--suite", metavar="NAME", help="The suite, if there are several.")
@click.option(
    "--count",
    "wanted",
    type=click.IntRange(1, 500),
    help=f"How many cases.  [default: 2 an instruction, or {FROM_TRAFFIC} from traffic]",
)
@click.option("--from", "traffic", type=FILE, help="Take the inputs from these traces or logs, with no call.")
@click.option("--writer", metavar="PROVIDER:ID", help="Writes the cases.  [default: the judge, or the model]")
@click.option(
    "--redact",
    multiple=True,
    type=click.Choice([*PATTERNS, "none"]),
    help="Replace only these in traffic.  [default: all]",
)
@click.option("--redact-pattern", multiple=True, metavar="REGEX", help="Also replace whatever matches.")
@click.option(
    "--file", type=FILE, help="One of its golden files.  [default: one named *draft*, or the first]"
)
@click.option("--dry-run", is_flag=True, help="Show the cases, and write nothing.")
@with_flags(*MODEL_FLAGS, *CALL_FLAGS)
def command(
    flags: Flags,
    suite: str | None,
    wanted: int | None,
    traffic: Path | None,
    writer: str | None,
    redact: tuple[str, ...],
    redact_pattern: tuple[str, ...],
    file: Path | None,
    dry_run: bool,
) -> None:
    """Draft cases from the prompt, or from real traffic, and add them to the suite."""
    root = project_root(Path.cwd())
    side = flags.side(WorkingTree(root), root)
    golden = GoldenFile(side, root, suite, inside(root, file) if file else None)
    if isinstance(golden.spec, BuilderSpec):
        golden.spec.program.load()
    if traffic:
        redactor = Redactor(redact or list(PATTERNS), redact_pattern)
        rows, lines = _from_traffic(golden, traffic, wanted or FROM_TRAFFIC, redactor)
        advice = f"Redacted {count(redactor.replaced, 'value')}. Read the cases before you commit them."
        advice += f"\n{NO_EXPECTATIONS}" * (not golden.suite.settings.pairwise)
    else:
        setup, usage = _writer_of(golden, writer), Usage()

        async def work(sampler: Sampler) -> tuple[list[Draft], Drafting]:
            sampler.prepare([setup, *([Setup(golden.spec.model)] if golden.spec.model else [])])
            if isinstance(golden.spec, AppSpec):
                from prompt_eval.targets.app import load_app  # other suites need no server

                await load_app(golden.spec.program, golden.spec.model, sampler)
            drafting = Drafting(golden, Writer(setup, sampler), sampler, options.progress)
            covered = read_covered().get(golden.suite.name, ())
            return await drafting.drafts(_brief(golden), wanted, covered), drafting

        with flags.options() as options:
            drafts, drafting = with_sampler(work, options, load_project(side).config.budget, usage)
        aims = drafting.aims
        rows, lines = (
            [each.row for each in drafts],
            [*_describe(drafts, aims), *drafting.notes, " · ".join(spending(usage))],
        )
        advice = (
            f"{READ_THEM}\nThen `prompt-eval coverage` shows what they leave untested." if aims else READ_THEM
        )
    addition = golden.add(rows, dry_run)
    added = [row for _, row in addition.added]
    if addition.duplicates:
        lines.append(f"Left out {count(len(addition.duplicates), 'case')} with the same input as another.")
    done = f"{'Would add' if dry_run else 'Added'} {count(len(added), 'case')} to {golden.path}."
    shown = [as_yaml(added)] if dry_run and added else []
    print(printable("\n".join([*shown, *lines, done, *[advice] * bool(added)])))


def _from_traffic(
    golden: GoldenFile, path: Path, wanted: int, redactor: Redactor
) -> tuple[list[Row], list[str]]:
    taken: list[Row] = []

    def refuses(logged: Row) -> Reason | None:
        # An earlier draft is in the suite in its redacted form. The copy keeps this out of the count.
        row = copy(redactor).redacted(logged)
        if row != logged and is_near_duplicate(row, golden.inputs):
            return Reason.KNOWN
        if not golden.has_columns_for([*taken, row]):
            return Reason.NO_COLUMN
        taken.append(row)
        return None

    sample = sample_traffic(golden.spec, str(path), wanted, golden.inputs, redactor.redacted, refuses)
    rows = []
    for each in sample.cases:
        note = "From traffic, and not labelled." + f" Production replied: {each.reply}" * bool(each.reply)
        rows.append({"id": f"traffic-{digest(each.row)[:6]}", **each.row, "answered": True, "note": note})
        golden.name(rows[-1])
    return rows, [f"Read {count(sample.calls, 'call')}.", *sample.notes]


def _writer_of(golden: GoldenFile, written: str | None) -> Setup:
    """Without the suite's own parameters, which may allow only a few tokens."""
    settings, model = golden.suite.settings, golden.spec.model
    if written:
        named = ModelSettings.read(spell_out(written), Place("--writer")).to_model(settings.api)
        # As with `--model`, the endpoint stays if the provider does.
        return Setup(
            model._replace(name=named.name, price=None)
            if model and model.provider == named.provider
            else named
        )
    if settings.judge:
        return Setup(settings.judge.to_model(settings.api))
    if model is None:
        raise no_model(golden.suite)
    return Setup(model)


def _brief(golden: GoldenFile) -> Brief:
    spec, uses = golden.spec, golden.spec.prompt.uses
    if any(
        has_media(value) for each in golden.cases for value in each.values.values() if isinstance(value, str)
    ):
        raise Problem("These cases send images or PDFs, which no model here can make. Add some by hand.")
    takes_input = spec.sends("input") and "input" not in uses
    if golden.cases:  # they know best
        takes_input &= any("input" in each.values or each.history for each in golden.cases)
    return Brief(
        prompt="\n\n".join(
            golden.suite.tree.text(path) for path in dict.fromkeys(map(file_of, spec.version))
        ),
        variables=sorted(uses - spec.shared_values.keys()),
        takes_input=takes_input,
        tools=[each.name for each in spec.tools],
        has_judge=golden.suite.settings.judge is not None,
    )


def _describe(drafts: Sequence[Draft], aims: Sequence[Instruction]) -> Iterator[str]:
    catchers = {each.aim: each.row["id"] for each in drafts if each.catches}
    for aim in sorted(aims):
        found = f"caught by {quote(catchers[aim])}" if aim in catchers else "no draft catches its deletion"
        yield f"{'✓' if aim in catchers else '✗'} {aim.spot.line or '?':>3}  {quote(aim.text, 70)}: {found}"
    if aims:
        yield f"The drafts catch the deletion of {len(catchers)} of {count(len(aims), 'instruction')}."
    if failing := [each for each in drafts if each.fails]:
        yield f"\nThe present prompt fails {len(failing)} of them. Either the prompt or the case is wrong:"
    for each in failing:
        assert each.sample is not None
        why = next(own.reason for own in each.sample.remarks if not each.sample.passed[own.check])
        yield f"  {quote(each.row['id'])}: {why}. The reply: {quote(each.sample.output, 160)}"
