"""Checks that compare the whole reply with an expected answer."""

import re
from typing import Any

from prompt_eval.checks.arguments import flag, term, tolerance
from prompt_eval.checks.structure import not_json
from prompt_eval.checks.text import folder
from prompt_eval.checks.types import Answer, Built, Miss, Options, Source
from prompt_eval.phrases import quote, quote_json
from prompt_eval.values import as_text, is_number, same

NUMBER = re.compile(r"[-+]?(?:[0-9]{1,300}(?P<fraction>\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
WRONG = "the answer is wrong"


def equals(value: Any, options: Options, source: Source) -> Built:
    if is_number(value):
        return number(value, options, source)
    if isinstance(value, list | dict):
        return _equals_json(value, options)
    # `true` is typed as a word; whether the model capitalises it is beside the point.
    fold = folder({"ignore_case": True} if isinstance(value, bool) else options)
    wanted = fold(term(value).strip())

    def test(answer: Answer) -> Miss | None:
        if fold(answer.text.strip()) == wanted:
            return None
        return Miss(f"expected {quote(as_text(value))}, got {quote(answer.text)}", WRONG)

    return Built(f"equals {quote(as_text(value))}", test)


def number(value: Any, options: Options, source: Source) -> Built:
    if not is_number(value):
        raise ValueError("it takes a number, written without quotes.")
    distance = tolerance(options, value)
    wanted = quote(value) + (f" ± {distance:g}" if distance else "")

    def test(answer: Answer) -> Miss | None:
        found = NUMBER.fullmatch(answer.text.strip().replace("−", "-"))
        if not found:
            return Miss(f"expected the number {wanted}, got {quote(answer.text)}", "not a number")
        actual = float(found[0]) if found.lastindex else int(found[0])
        if same(value, actual, tolerance=distance):
            return None
        return Miss(f"expected {wanted}, got {quote(answer.text)}", WRONG)

    return Built(f"equals {wanted}", test)


def _equals_json(value: Any, options: Options) -> Built:
    unordered, distance = flag(options, "unordered"), tolerance(options, value)

    def test(answer: Answer) -> Miss | None:
        if answer.json is None:
            return not_json(answer, final=True)
        actual = answer.json.value
        if same(value, actual, unordered=unordered, tolerance=distance):
            return None
        if isinstance(value, dict) and isinstance(actual, dict):
            for key, wanted in value.items():
                if key not in actual:
                    return Miss(f"{quote(key)} is missing", f"{quote(key)} is missing")
                if not same(wanted, actual[key], unordered=unordered, tolerance=distance):
                    reason = f"{quote(key)}: expected {quote_json(wanted)}, got {quote_json(actual[key])}"
                    return Miss(reason, f"{quote(key)} is wrong")
        return Miss(f"expected {quote_json(value)}, got {quote_json(actual)}", WRONG)

    return Built(f"equals {quote_json(value)}", test)
