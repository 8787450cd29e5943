"""Shows each expectation beside the reply, and gets the user's answer."""

import sys
import textwrap
from collections.abc import Iterator, Sequence

from prompt_eval.commands.editing.json_text import as_json
from prompt_eval.commands.update.expectations import value_at
from prompt_eval.commands.update.offers import Offer
from prompt_eval.compare.scoring.answers import request_of
from prompt_eval.core.errors import Problem
from prompt_eval.core.media import named
from prompt_eval.core.text import clip, quote
from prompt_eval.reports.escaping import printable

ANSWERS = ("y", "n", "a", "q")
QUESTION = "{} it? [y]es, [n]o, [a]ll that raise no doubt, [q]uit: "
SHOWN_INPUT, SHOWN_REPLY = 300, 2000
NO_TERMINAL = "There is no terminal to ask in, so nothing is changed. Pass `--yes` to agree to these."


class Asker:
    def __init__(self, agrees_to_all: bool, has_named_cases: bool) -> None:
        self._standing = "a" if agrees_to_all else ""  # an answer that holds for the rest
        self._is_sure = agrees_to_all and has_named_cases
        self.left: list[Offer] = []  # those that only a doubt kept from being written

    def agreed(self, offers: Sequence[Offer]) -> list[Offer]:
        """Corrections come first, so that nobody has to go through the new expectations to reach them."""
        offers = sorted(offers, key=lambda each: (each.is_new, bool(each.doubt)))
        if offers and not self._standing and not sys.stdin.isatty():
            show(*offers)
            raise Problem(NO_TERMINAL)
        return [offer for offer in offers if self._agrees(offer)]

    def _agrees(self, offer: Offer) -> bool:
        answer = self._standing
        if not answer:
            show(offer)
            answer = _ask(QUESTION.format("Add" if offer.is_new else "Correct"))
        is_doubted = answer == "a" and offer.doubt and not self._is_sure
        if is_doubted:
            self.left.append(offer)
        elif self._standing == "a":
            show(offer)
        self._standing = answer if answer in "aq" else ""
        return answer in "ya" and not is_doubted


def show(*offers: Offer) -> None:
    for offer in offers:
        lines = (f"  {name:<6} {textwrap.indent(text, ' ' * 9).lstrip()}" for name, text in _lines(offer))
        print(printable("\n".join([f"{quote(offer.case.id)} at {offer.case.place}", *lines, ""])))


def _lines(offer: Offer) -> Iterator[tuple[str, str]]:
    yield "input", clip(named(request_of(offer.case)), SHOWN_INPUT)
    yield "reply", clip(offer.reply, SHOWN_REPLY)
    for path, value in offer.values.items():
        if not offer.is_new:
            yield "was", f"{'.'.join(path)}: {as_json(value_at(offer.row, path))}"
        yield "new" if offer.is_new else "now", f"{'.'.join(path)}: {as_json(value)}"
    yield from (("fails", label) for label in offer.others)
    if offer.by_hand:
        yield "to do", f"If that is right, write it by hand: {offer.by_hand}."
    elif offer.others:
        yield "to do", "What still fails needs an edit by hand, of the check or of the prompt."
    if offer.doubt and not offer.by_hand:
        yield "doubt", f"{offer.doubt[0].upper()}{offer.doubt[1:]}."


def _ask(question: str) -> str:
    answer = ""
    try:
        while answer not in ANSWERS:
            print(question, end="", flush=True)
            answer = (sys.stdin.readline() or "q").strip().lower()[:1]
    except KeyboardInterrupt:
        raise Problem(
            "Interrupted, and this suite is unchanged. To keep your answers, end with `q`."
        ) from None
    print()
    return answer
