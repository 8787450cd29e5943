"""Python imports this as it starts, in every process of one side. It runs on the team's Python, from 3.9.

It leads imports of the repository to this side's checkout, and stops the clock.
"""

from __future__ import annotations

import ctypes
import datetime
import gc
import json
import os
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

SIDE = json.loads(os.environ.get("PROMPT_EVAL_SIDE", "{}"))


def moved(path: str) -> str:
    """A path in the workspace, as this checkout has it. Installed packages stay where they are."""
    real = Path(path).resolve()
    is_installed = "site-packages" in real.parts or real.is_relative_to(
        Path(sys.base_prefix).resolve() / "lib"
    )
    if is_installed or not real.is_relative_to(SIDE["workspace"]) or real.is_relative_to(SIDE["root"]):
        return path
    return str(SIDE["root"] / real.relative_to(SIDE["workspace"]))


class Redirect:
    """Wraps the finder of an editable install, which knows its packages by their absolute paths."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if not (spec and spec.has_location and spec.origin) or moved(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        origin = moved(spec.origin)
        return spec_from_file_location(name, origin) if Path(origin).exists() else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)


def use_the_checkout() -> None:
    sys.path[:] = [moved(each) if Path(each).is_absolute() else each for each in sys.path]
    last = sys.meta_path.index(PathFinder)
    for index, finder in enumerate(sys.meta_path):
        if index != last and "editable" in f"{finder!r}{type(finder)}".lower():
            sys.meta_path[index] = Redirect(finder)


def stop_the_clock() -> None:
    """An application's libraries need the real time, so there only the repository's own code is told this."""
    clock, is_builder = SIDE["clock"], SIDE["kind"] == "builder"

    def stopped(kind: type, name: str, answer: Any) -> None:
        real = vars(kind)[name]

        def method(cls: Any, *arguments: Any, **named: Any) -> Any:
            caller = sys._getframe(1).f_code.co_filename
            if is_builder or (caller.startswith(SIDE["root"]) and "/site-packages/" not in caller):
                return answer(cls, *arguments, **named)
            return real.__get__(None, cls)(*arguments, **named)

        # A subclass in its place would be another type to pydantic and the like.
        gc.get_referents(vars(kind))[0][name] = classmethod(method)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

    stopped(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(clock, tz))
    stopped(datetime.datetime, "utcnow", lambda cls: cls(*time.gmtime(clock)[:6]))
    stopped(datetime.date, "today", lambda cls: cls.fromtimestamp(clock))
    if is_builder:
        local, universal, written = time.localtime, time.gmtime, time.strftime
        stand_ins: dict[str, Any] = {
            "time": lambda: float(clock),
            "localtime": lambda when=None: local(clock if when is None else when),
            "gmtime": lambda when=None: universal(clock if when is None else when),
            "strftime": lambda form, when=None: written(form, when or local(clock)),
        }
        # Like the built-in ones, they must not turn into methods in a class, as in logging's Formatter.
        vars(time).update({name: each.__call__ for name, each in stand_ins.items()})


if SIDE:
    use_the_checkout()
    stop_the_clock()
