"""Names the usual causes of a file that does not parse, which a parser's own words would not."""

import re

from prompt_eval.errors import BadInput

FENCE = re.compile(r"\s*```")
LOOKALIKES = {
    "\xa0": "It has a no-break space, as text from a web page does. Type a plain space.",
    "“": 'It has curly quotation marks, as text from a word processor does. Type plain ones: `"`.',
}


def refuse_if_fenced(text: str, path: str) -> None:
    if found := FENCE.match(text):
        line = found[0].count("\n") + 1
        raise BadInput(
            f"{path}:{line}", "it stands in a Markdown code fence. Remove both lines of backticks."
        )


def advice_for(text: str, line: int, otherwise: str) -> str:
    # A parser often stumbles one line after the slip.
    near = "".join(text.split("\n", line)[max(line - 2, 0) : line])
    found = [advice for character, advice in LOOKALIKES.items() if character in near]
    return " ".join([*found, otherwise])
