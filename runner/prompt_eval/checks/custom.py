"""A check that is a Python function in the user's repository."""

import sys
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from types import ModuleType
from typing import Any

from prompt_eval.checks.types import Answer, Built, CannotCheck, Miss, Options, Source, Test
from prompt_eval.documents.references import PREFIX, locate
from prompt_eval.phrases import quote
from prompt_eval.values import digest


def python(value: Any, options: Options, source: Source) -> Built:
    reference, _, name = str(value).removeprefix(PREFIX).rpartition(":")
    if not reference.endswith(".py") or not name.isidentifier():
        raise ValueError("it takes a file and a function, such as `checks.py:totals_add_up`.")
    path = locate(reference, source.tree, source.place)
    code = source.tree.text(path)
    if source.may_run is not None and not source.may_run(code, name):
        raise ValueError(f"the base branch does not use this `{name}`, and a fork's code is never run.")
    function = getattr(_module(path, code), name, None)
    if not callable(function):
        raise ValueError(f"`{path}` has no function `{name}`.")
    return Built(
        f"passes {quote(name)}", _as_test(function, name, source), (code, source.values, source.expected)
    )


@cache
def _module(path: str, code: str) -> ModuleType:
    # Built from the text and not imported, since the base's copy is not on disk.
    module = ModuleType(f"prompt_eval_check_{digest(path, code)}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(code, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ValueError(f"`{path}` does not load: {type(error).__name__}: {error}") from None
    return module


def _as_test(function: Callable[..., object], name: str, source: Source) -> Test:
    case = {**source.values, "expected": source.expected}

    def test(answer: Answer) -> Miss | None:
        try:
            result = function(answer.text, deepcopy(case))
        except AssertionError as failure:
            result = False, str(failure)
        except (Exception, SystemExit) as error:
            raise CannotCheck(f"{quote(name)} raised {quote(repr(error), 200)}.") from None
        passed, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if not isinstance(passed, bool):
            raise CannotCheck(
                f"{quote(name)} returned {quote(result)}. Return a bool, or a bool and a reason."
            )
        summary = f"{quote(name)} fails"
        return (
            None if passed else Miss(f"{quote(name)}: {quote(reason, 200)}" if reason else summary, summary)
        )

    return test
