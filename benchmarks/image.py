"""Measures the Action's image against plain pip: build time, size and start-up. It needs root and Debian.

python -m benchmarks.image [--rounds N]

The builds take turns, with buildah, on the slow tests' stand-in for the base image. Times include
buildah's own copying of the base, which the row with no steps shows.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.slow.rigs.container import STAND_IN, Buildah, buildah
from tests.support.repo import PROJECT

OURS = {"Ours, as a job builds it": {}, "Ours, as it is released": {"BYTECODE": "yes"}}
FROM = "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n"
GIT = "RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*\n"
PIP = "COPY runtime.txt /\nRUN pip install --no-cache-dir --no-deps -r /runtime.txt\n"
PLAIN = {"Plain pip, and apt for git": FROM + GIT + PIP, "Plain pip, no git": FROM + PIP, "No steps": FROM}
# The heavy libraries, both SDKs among them, loaded in a new container as in every job.
START = "import time, openai, anthropic, github, jsonschema, genai_prices.data; print(time.process_time())"


class Build(NamedTuple):
    seconds: float
    cpu_seconds: float
    added_megabytes: float
    import_seconds: float


def measure(builder: Buildah, context: Path, *, has_packages: bool, **arguments: str) -> Build:
    before, started = os.times(), time.monotonic()
    image = builder.build(context, **arguments)
    seconds, after = time.monotonic() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    start = builder.run(image, context, {}, program=["python", "-Ic", START]).stdout if has_packages else 0
    return Build(seconds, cpu, (builder.size(image) - builder.size(STAND_IN)) / 1e6, float(start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    builds: dict[str, list[Build]] = {name: [] for name in (*OURS, *PLAIN)}
    with buildah() as builder, tempfile.TemporaryDirectory() as folder:
        plain = Path(folder)
        shutil.copy(PROJECT / "requirements/runtime.txt", plain)
        for _ in range(rounds):
            for name, arguments in OURS.items():
                builds[name].append(measure(builder, PROJECT, has_packages=True, **arguments))
            for name, steps in PLAIN.items():
                (plain / "Dockerfile").write_text(steps)
                builds[name].append(measure(builder, plain, has_packages=PIP in steps))
    print(f"Medians of {rounds}, on {os.cpu_count()} cores with a load of {os.getloadavg()[1]:.1f}.\n")
    print("| Image | Build (s) | Build (CPU s) | Added (MB) | Imports (CPU s) |\n|---|--:|--:|--:|--:|")
    for name, measured in builds.items():
        print(f"| {name} |", " | ".join(f"{median(each):.1f}" for each in zip(*measured, strict=True)), "|")


if __name__ == "__main__":
    main()
