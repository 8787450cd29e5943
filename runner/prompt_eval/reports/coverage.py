"""The prompt with the instructions that no case would miss: in the terminal, as JSON and as a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TextIO

from pydantic_core import to_json
from rich.table import Column, Table
from rich.text import Text

from prompt_eval.core.coverage import InstructionResult, SuiteCoverage
from prompt_eval.core.results import FORMAT_VERSION, Usage
from prompt_eval.core.text import clip, count, quote, some
from prompt_eval.reports import wording
from prompt_eval.reports.escaping import printable
from prompt_eval.reports.terminal import console_on, styled

# More lines than this between two instructions are left out.
CONTEXT_LINES = 4
WHY = {
    "caught": "Without it, {cases} fails.",
    "tolerated": "Without it, {cases} fails, but `max_regressions` allows that.",
    "wavering": "Without it, {cases} fails only at times, which looks like luck. Mark that case critical.",
    "unnoticed": "Without it the reply to {case} changes, and no check notices. Add a check.",
    "none": "No reply was seen to depend on it. Add a case that needs it.",
    "unclear": "No check notices its absence. The replies vary too much to tell whether it has an effect.",
    "unsent": "No case sends this line. Add one whose variables reach it.",
}
NEXT = "`prompt-eval draft` now aims new cases at those that are not."


class Row(NamedTuple):
    line: int
    text: str
    instruction: InstructionResult | None = None


def headline(suite: SuiteCoverage) -> str:
    covered = sum(each.covered for each in suite.instructions)
    share = f"{covered:,} of {count(len(suite.instructions), 'instruction')}"
    return f"{suite.name}: {share} covered by {count(suite.cases, 'case')}"


def why(instruction: InstructionResult) -> str:
    case = instruction.example.case if instruction.example else ""
    text = WHY[instruction.effect].format(cases=some(instruction.cases, 3), case=quote(case))
    return text.replace(" fails", " fail") if instruction.cases[1:] else text


def files_of(suite: SuiteCoverage) -> Iterator[tuple[str, list[Row]]]:
    """Each file's instructions, with the few other lines that stand between them."""
    for file, instructions in groupby(suite.instructions, lambda each: each.file):
        lines, rows = suite.sources.get(file, "").split("\n"), list[Row]()
        for each in instructions:
            last = rows[-1] if rows else Row(0, "")
            between = range(last.line + 1, each.line)
            others = (Row(number, lines[number - 1].strip()) for number in between[-CONTEXT_LINES - 1 :])
            # Those that go on with the last instruction have been shown.
            shown = [row for row in others if row.text[:20] not in last.text]
            rows += [*shown * (len(between) <= CONTEXT_LINES), Row(each.line, each.text, each)]
        yield file, rows


def print_coverage(suites: Sequence[SuiteCoverage], usage: Usage, stream: TextIO) -> None:
    console = console_on(stream)
    for suite in suites:
        for file, rows in files_of(suite):
            table = Table.grid(Column(justify="right"), Column(), Column(overflow="fold"), padding=(0, 1))
            for line, text, instruction in rows:
                number, words = Text(str(line or "?"), "dim"), printable(clip(text, 400))
                if instruction is None:
                    table.add_row(number, "", Text(words, "dim"))
                elif instruction.covered:
                    names = styled(f"  {some(instruction.cases, 2)}", "dim")
                    table.add_row(number, Text("✓", "green"), Text(words) + names)
                else:
                    table.add_row(number, Text("✗", "bold red"), Text(words, "bold"))
                    table.add_row("", "", styled(why(instruction), "yellow"))
            console.print(styled(f"`{file}`"), table, "", sep="\n")
        for note in suite.notes:
            console.print(styled(note))
    console.print(styled(" · ".join(wording.spending(usage)), "dim"))
    for suite in suites:
        is_whole = all(each.covered for each in suite.instructions)
        console.print(styled(f"{headline(suite)}.", "bold") + styled(f" {NEXT}" * (not is_whole)))


def coverage_json(suites: Sequence[SuiteCoverage], usage: Usage) -> bytes:
    own = [{name: value for name, value in vars(each).items() if name != "sources"} for each in suites]
    report = {"format_version": FORMAT_VERSION, "kind": "coverage", "suites": own, "usage": usage}
    return to_json(report, indent=1) + b"\n"


def coverage_html(suites: Sequence[SuiteCoverage], usage: Usage) -> bytes:
    from prompt_eval.reports.html import render_plain_page

    return render_plain_page(
        "coverage", suites=suites, usage=usage, headline=headline, files_of=files_of, why=why
    )
