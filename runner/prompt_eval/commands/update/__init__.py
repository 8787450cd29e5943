"""`prompt-eval update`: the last run's replies become expectations, where a person agrees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from prompt_eval.change.loaded import LoadedSuite
from prompt_eval.commands.editing.files import replacing
from prompt_eval.commands.editing.rows import with_changes
from prompt_eval.commands.flags import Flags, config_flag, suite_flag, with_flags
from prompt_eval.commands.last_run import LastCase, read_last_run
from prompt_eval.commands.update.asking import Asker, show
from prompt_eval.commands.update.offers import Findings, Offer, by_file, find_offers
from prompt_eval.compare.scoring.answers import last_reply
from prompt_eval.core.errors import BadInput, Problem
from prompt_eval.core.text import count, quote, some
from prompt_eval.files.trees.git import Git
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.reports.escaping import printable
from prompt_eval.suites.project import load_project, select_suites
from prompt_eval.suites.prompt_spec import highest_version

STALE = (
    "The last run has no reply to {} as it is now: the input or the prompt has changed since. "
    "Run `prompt-eval run` again, with `--all` if the suite is unchanged."
)
REVIEW = "The pull request will need review: a maintainer has to accept the corrected expectations."
NO_REVIEW = "The gate asks for no review of these, so read the diff before you commit it."


@click.command("update")
@click.option("--case", "ids", multiple=True, metavar="ID", help="Only this case. May be repeated.")
@suite_flag
@click.option("--yes", is_flag=True, help="Agree to all that raise no doubt, or to each --case.")
@with_flags(config_flag)
def command(flags: Flags, ids: tuple[str, ...], suites: tuple[str, ...], yes: bool) -> None:
    """After an intended change, take the last run's replies as the cases' expectations."""
    git = Git.around(Path.cwd())
    last, side = read_last_run(git), flags.side(WorkingTree(git.root), git.root)
    project = load_project(side)
    ran = [each for each in select_suites(side, project, suites) if each.name in last.suites]
    if unknown := [each for each in ids if not any(each in last.suites[suite.name] for suite in ran)]:
        raise Problem(
            f"The last run has no case {some(unknown)}. Check the id, or `prompt-eval run --case` it."
        )
    asker, found, written = Asker(yes, bool(ids)), list[Findings](), list[Offer]()
    # One suite after another, since two may share a file.
    for suite in ran:
        loaded = LoadedSuite(suite, highest_version(suite))
        found.append(find_offers(loaded, git.root, last.suites[suite.name], frozenset(ids)))
        sharing = {
            each.name: last.suites[each.name]
            for each in project.suites.values()
            if each.name in last.suites.keys() - {suite.name} and set(each.case_files) & set(suite.case_files)
        }
        agreed = asker.agreed([_if_shared(each, sharing) for each in found[-1].offers if each.is_writable])
        for path, offers in by_file(agreed).items():
            _write(git.root, path, loaded, offers)
        written += agreed
    offers = [offer for each in found for offer in each.offers]
    stale = [name for each in found for name in each.stale]
    unusable = [name for each in found for name in each.unusable]
    if stale and not offers:
        raise Problem(STALE.format(some(stale)))
    show(*(each for each in offers if not each.is_writable))
    lines = [STALE.format(some(stale))] if stale else []
    lines += [f"There was no usable reply to {some(unusable)}."] if unusable else []
    print(printable("\n".join([*lines, *_left(offers, asker.left, written), *_done(offers, written)])))


def _if_shared(offer: Offer, others: Mapping[str, Mapping[str, LastCase]]) -> Offer:
    for name, cases in others.items():
        if (theirs := cases.get(offer.case.id)) and offer.reply not in map(last_reply, theirs.replies):
            return replace(
                offer, doubt=offer.doubt or f"the suite {quote(name)} shares it, and got another reply"
            )
    return offer


def _write(root: Path, path: str, loaded: LoadedSuite, offers: Sequence[Offer]) -> None:
    with replacing(root / path) as write:
        content, refused = with_changes(root, path, loaded.uses, [each.change for each in offers])
        for why in refused.values():
            raise BadInput(path, f"nothing is written here, as {why}. Run `update` again.")
        write(content)


def _left(offers: Sequence[Offer], doubted: Sequence[Offer], written: Sequence[Offer]) -> Iterator[str]:
    for doubt in dict.fromkeys(each.doubt for each in doubted):
        yield f"Left {some(each.case.id for each in doubted if each.doubt == doubt)} alone: {doubt}."
    if doubted:
        yield "To take one all the same, name it with `--case`, or leave out `--yes` and be asked."
    by_hand = [*(each for each in offers if not each.is_writable), *(each for each in written if each.others)]
    if by_hand:
        yield f"Left for an edit by hand: {some(each.case.id for each in by_hand)}."


def _done(offers: Sequence[Offer], written: Sequence[Offer]) -> Iterator[str]:
    for verb, is_new in (("Corrected the expectations of", False), ("Added an expectation to", True)):
        for path, own in by_file(each for each in written if each.is_new == is_new).items():
            yield f"{verb} {count(len(own), 'case')} in {quote(path)}."
    if written:
        yield REVIEW if any(each.needs_review for each in written) else NO_REVIEW
    else:
        yield "Nothing is changed." if offers else "The last run leaves no expectation to correct or to add."
