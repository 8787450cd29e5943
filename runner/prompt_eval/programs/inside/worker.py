"""Loads the team's function and calls it for each line of JSON. It runs on the team's Python, from 3.9."""

from __future__ import annotations

import asyncio
import base64
import dataclasses
import enum
import gc
import importlib
import importlib.util
import inspect
import json
import os
import random
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

SIDE = json.loads(os.environ["PROMPT_EVAL_SIDE"])
ROOT, FILE = Path(SIDE["root"]), Path(SIDE["file"])
seen: set[str] = set(sys.modules)


def load() -> Callable[..., Any]:
    """As a module of its package, where it has one, so that its relative imports work."""
    above = [folder for folder in FILE.parents if folder.is_relative_to(ROOT)]
    roots = [
        each for folder in above if not (folder / "__init__.py").exists() for each in (folder, folder / "src")
    ]
    sys.path[:1] = [str(each) for each in dict.fromkeys([Path.cwd(), *roots]) if each.is_dir()]
    top = next((each for each in above if not (each / "__init__.py").exists()), ROOT)
    if top == FILE.parent and b"from ." in FILE.read_bytes():
        top = Path.cwd() if FILE.is_relative_to(Path.cwd()) else ROOT
    name = ".".join(FILE.with_suffix("").relative_to(top).parts).removesuffix(".__init__")
    if "." in name:
        module = importlib.import_module(name)
    else:
        spec = importlib.util.spec_from_file_location(name if name not in sys.modules else f"_{name}", FILE)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    found: Any = module
    for part in SIDE["function"].split("."):
        found = getattr(found, part)
    function: Callable[..., Any] = found
    return function


def call(function: Callable[..., Any], values: dict[str, Any], loop: asyncio.AbstractEventLoop) -> Any:
    parameters = inspect.signature(function).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        values = {name: value for name, value in values.items() if name in parameters}
    if SIDE["kind"] == "builder":
        random.seed(0)
    result = function(**values)
    if inspect.isawaitable(result):
        result = loop.run_until_complete(result)
    if inspect.isasyncgen(result):
        result = iter(loop.run_until_complete(gather(result)))
    elif not inspect.isgenerator(result):
        return plain(result)
    pieces = plain(list(result))
    return "".join(pieces) if all(isinstance(each, str) for each in pieces) else pieces


async def gather(pieces: Any) -> list[Any]:
    return [each async for each in pieces]


def plain(value: Any) -> Any:
    """As JSON. Messages, schemas and tools are known by what they have, as no framework is imported here."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return f"data:;base64,{base64.b64encode(value).decode()}"
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, (list, tuple, set)):
        return [plain(each) for each in value]
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if hasattr(value, "to_messages"):
        return plain(value.to_messages())
    if hasattr(value, "tool_call_schema"):
        return plain(
            {"name": value.name, "description": value.description, "parameters": value.tool_call_schema}
        )
    if hasattr(value, "content") and (role := getattr(value, "role", None) or getattr(value, "type", None)):
        calls = {"tool_calls": value.tool_calls} if getattr(value, "tool_calls", None) else {}
        if plain(role) in ("system", "developer", "user", "human", "assistant", "ai", "model", "tool"):
            return plain({"role": role, "content": value.content, **calls})
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if any("__str__" in vars(each) for each in type(value).__mro__[:-1]):  # a date, a decimal, an id
        return str(value)
    raise TypeError(
        f"the result holds a {type(value).__name__}, which is no JSON. Convert it in the function"
    )


def attempt(work: Callable[[], Any]) -> dict[str, Any]:
    try:
        said = {"value": work()}
    except BaseException as error:  # `sys.exit` too
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(str(ROOT))
        ]
        where = f" ({Path(frames[-1].filename).relative_to(ROOT)}:{frames[-1].lineno})" if frames else ""
        said = {"crash": f"{type(error).__name__}: {error}"[:2000] + where}
        # A module of a package that is there was removed or misspelt, which is the code's fault.
        said["is_missing"] = (
            isinstance(error, ModuleNotFoundError) and (error.name or "").split(".")[0] not in sys.modules
        )
    new = {name: vars(sys.modules[name]).get("__file__") for name in new_modules()}
    outside = {
        name: file for name, file in new.items() if isinstance(file, str) and not file.startswith(str(ROOT))
    }
    return {**said, "modules": list(outside), "loaded": list(outside.values())}


def new_modules() -> list[str]:
    names = [name for name in list(sys.modules) if name not in seen] if len(sys.modules) != len(seen) else []
    seen.update(names)
    return [name for name in names if inspect.ismodule(sys.modules[name])]


def can_fork(channel: socket.socket) -> bool:
    """Not with threads, which a copy would lack, nor with open files or connections, which it would share."""
    if sys.platform != "linux" or len(list(Path("/proc/self/task").iterdir())) > 1:
        return False
    opened = (each for each in Path("/proc/self/fd").iterdir() if each.exists())
    return all(int(each.name) in (0, 1, 2, channel.fileno()) or each.is_char_device() for each in opened)


def become_a_copy(order: dict[str, Any]) -> socket.socket:
    """A client that was made before the fork has the parent's URL, so the copy calls from its own address."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.update(order["env"])
    gateway, connect = order["env"].get("OPENAI_BASE_URL", ""), socket.socket.connect

    def connect_as_itself(self: socket.socket, to: Any) -> None:
        if isinstance(to, tuple) and gateway.startswith(f"http://{to[0]}:{to[1]}/"):
            with suppress(OSError):
                self.bind((order["address"], 0))
        connect(self, to)

    channel = socket.socket(socket.AF_UNIX)
    channel.connect(order["fork"])
    socket.socket.connect = connect_as_itself  # type: ignore[method-assign, assignment]
    send(channel, {"value": os.getpid()})
    return channel


def send(channel: socket.socket, message: dict[str, Any]) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def serve(channel: socket.socket, function: Callable[..., Any]) -> None:
    loop = None
    for line in channel.makefile("rb"):
        order = json.loads(line)
        if "values" in order:
            loop = loop or asyncio.new_event_loop()
            asyncio.set_event_loop(loop)
            send(channel, attempt(partial(call, function, order["values"], loop)))
            continue
        for name in order["modules"]:
            with suppress(Exception):
                importlib.import_module(name)
        new_modules()
        gc.freeze()  # the collector would touch every page, and so copy it
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        if not os.fork():
            os.close(channel.fileno())
            serve(become_a_copy(order), function)
    os._exit(0)


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv.pop()))
    channel.set_inheritable(False)
    said = attempt(load)
    function = said.pop("value", None)
    send(channel, {**said, "can_fork": can_fork(channel)})
    serve(channel, function)


main()
