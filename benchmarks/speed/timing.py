"""Runs the server, and times a command against it."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    folder: Path
    env: Mapping[str, str] = {}


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    calls: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB, {self.calls:,} calls"


class Server(NamedTuple):
    url: str

    def stats(self) -> dict[str, Any]:
        with urlopen(f"{self.url}/stats") as response:
            return json.load(response)


@contextmanager
def server(*options: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "benchmarks.speed.server", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as process:
        try:
            yield Server(f"http://127.0.0.1:{int(process.stdout.readline())}/v1")
        finally:
            process.kill()


def environment(command: Command, on: Server) -> dict[str, str]:
    env = {"PATH": os.environ["PATH"], "HOME": str(command.folder.parent), "LANG": "C.UTF-8"}
    return env | {"OPENAI_BASE_URL": on.url, "OPENAI_API_KEY": "benchmark", **command.env}


def run(command: Command, on: Server) -> tuple[float, float]:
    """Wall seconds and peak megabytes."""
    env = environment(command, on)
    with tempfile.NamedTemporaryFile() as memory:
        # GNU time, since a child of this process would start with its peak memory.
        timed = ["time", "--format=%M", f"--output={memory.name}", *command.arguments]
        started = time.perf_counter()
        done = subprocess.run(timed, cwd=command.folder, env=env, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(f"{command.arguments} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return seconds, int(Path(memory.name).read_text()) / 1000


def side_by_side(
    commands: Mapping[str, Command], on: Server, runs: int, before: Callable[[], None] = lambda: None
) -> dict[str, Timing]:
    """Medians. The tools take turns, so that a slow minute hits them all."""
    found: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            before()
            on.stats()
            found[name].append(Timing(*run(command, on), on.stats()["answered"]))
    return {
        name: Timing(*(statistics.median_low(part) for part in zip(*timings, strict=True)))
        for name, timings in found.items()
    }
