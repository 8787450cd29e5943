"""Times builders and applications. Their processes are counted too, which GNU time would miss."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.peers import Peers
from benchmarks.speed.timing import Command, Server, environment, server
from benchmarks.speed.workload import MODEL, NEW, OLD, repository, write

PROGRAM = Path(sys.executable).with_name("prompt-eval")
SAMPLE_SECONDS = 0.1
APP = """
import time
from openai import OpenAI

client = OpenAI()
chat = client.chat.completions
time.sleep(max(0, 2 - time.process_time()))  # the rest of a large application's imports

def answer(input):
    messages = [{{"role": "user", "content": {prompt!r}.replace("{{{{ input }}}}", input)}}]
    return chat.create(model={model!r}, messages=messages).choices[0].message.content
"""
FOR_PROMPTFOO = "\ndef call_api(prompt, options, context):\n    return {'output': answer(prompt)}\n"
BUILDERS = {
    "build.py": "def build(input):\n    return [{'role': 'user', 'content': 'Extract: ' + input}]\n",
    "build.mjs": "export const build = ({ input }) => [{ role: 'user', content: `Extract: ${input}` }];\n",
}
IMAGE_BUILDER = """
import base64
def build(input, scan):
    url = "data:image/png;base64," + base64.b64encode(open(scan, "rb").read()).decode()
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": input}]
    return [{"role": "user", "content": parts}]
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    calls: int


def time_apps(folder: Path, peer_home: Path | None, runs: int) -> None:
    old, new = (APP.format(prompt=each, model=MODEL) for each in (OLD, NEW))
    ours = _project(folder, "app", "app.py:answer", 1000, {"app.py": old}, {"app.py": new})
    with server() as on:
        commands = {"prompt-eval, 4 at once": _run(ours, "--concurrency", "4")}
        for workers in (4, 1) if peer_home else ():
            peers = Peers(peer_home, Path(tempfile.mkdtemp(dir=folder)), 1000, on.url)
            programs = [old + FOR_PROMPTFOO, new + FOR_PROMPTFOO]
            commands[f"promptfoo, 4 at once, workers: {workers}"] = peers.promptfoo_on(programs, workers)
        commands["prompt-eval, default"] = _run(ours)
        _show("An application that takes 2 s to import, 1,000 cases, instant replies", commands, on, runs)
    with server("--delay", "0.5") as on:
        _show("The same with 0.5 s replies", {"prompt-eval, default": _run(ours)}, on, 1)


def time_builders(folder: Path, runs: int) -> None:
    commands = {
        name: _run(_project(folder, "builder", f"{name}:build", 100, {name: text}, {name: f"\n{text}"}))
        for name, text in BUILDERS.items()
    }
    with server() as on:
        _show("A builder whose requests did not change, 100 cases", commands, on, runs)


def time_image_builders(folder: Path) -> None:
    commands = {}
    for count in (100, 400):
        scans = {f"{number}.png": b"\x89PNG" + os.urandom(10**6) for number in range(count)}
        cases = [{"input": "Read it.", "scan": f"file://{name}", "must_include": "x"} for name in scans]
        files = scans | {"build.py": IMAGE_BUILDER, "cases.json": json.dumps(cases)}
        project = _project(
            folder, "builder", "build.py:build", count, files, {"build.py": f"\n{IMAGE_BUILDER}"}
        )
        commands[f"{count} images of 1 MB"] = _run(project)
    with server() as on:
        _show("A builder that returns data URLs, which did not change", commands, on, 1)


def _project(folder: Path, kind: str, entry: str, count: int, files: dict, edit: dict) -> Path:
    config = {"model": f"openai:{MODEL}", "suites": {"extract": {kind: entry, "cases": "cases.json"}}}
    own = Path(tempfile.mkdtemp(dir=folder))
    repository(own, count, files | {"prompt-eval.yml": json.dumps(config)})
    write(own, {"prompts/extract.txt": OLD} | edit)
    return own


def _run(project: Path, *flags: str) -> Command:
    path = f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    return Command(
        [PROGRAM, "run", "--json", project.parent / "report.json", *flags], project, {"PATH": path}
    )


def _show(title: str, commands: Mapping[str, Command], on: Server, runs: int) -> None:
    """The tools take turns. Weighing memory slows them down, so that has a run of its own."""
    rounds = [[_measure(each, on, weigh=not turn) for each in commands.values()] for turn in range(runs + 1)]
    print(title)
    for name, (weighed, *timed) in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, cpu_seconds, _, calls = map(statistics.median_low, zip(*timed, strict=True))
        spread = f"{min(timed).seconds:.1f} to {max(timed).seconds:.1f}"
        figures = f"{cpu_seconds:.1f} s of CPU, {weighed.megabytes:.0f} MB, {calls:,} calls"
        print(f"  {name:36} {seconds:.2f} s ({spread}), {figures}", flush=True)


def _measure(command: Command, on: Server, weigh: bool) -> Usage:
    shutil.rmtree(command.folder.parent / ".cache", ignore_errors=True)
    on.stats()
    ticks, kilobytes, started = dict[int, int](), 0, time.perf_counter()
    with tempfile.TemporaryFile() as log:
        options = {"cwd": command.folder, "env": environment(command, on), "stdout": log, "stderr": log}
        with subprocess.Popen(command.arguments, **options) as process:
            while process.poll() is None:
                ticks |= (family := dict(_family(process.pid)))
                kilobytes = max(kilobytes, sum(map(_share_of_memory, family)) if weigh else 0)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command.arguments} failed:\n{log.read()[-3000:].decode(errors='replace')}")
    cpu_seconds = sum(ticks.values()) / os.sysconf("SC_CLK_TCK")
    print(
        f"  a run of {Path(command.arguments[0]).name}: {seconds:.1f} s, {cpu_seconds} s of CPU", flush=True
    )
    return Usage(seconds, cpu_seconds, kilobytes / 1000, on.stats()["answered"])


def _family(pid: int) -> Iterator[tuple[int, int]]:
    """The process and all below it, each with the clock ticks that it has used."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
        yield pid, int(fields[11]) + int(fields[12])
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (thread / "children").read_text().split():
                    yield from _family(int(child))


def _share_of_memory(pid: int) -> int:
    """In kilobytes. A page that forks share counts once in their sum."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return 0
