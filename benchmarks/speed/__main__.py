"""python -m benchmarks.speed [--peers FOLDER] [--runs N] [SCENARIO ...]"""

import argparse
import json
import os
import shutil
import socket
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.action import time_job
from benchmarks.speed.code_under_test import time_apps, time_builders, time_image_builders
from benchmarks.speed.peers import Peers
from benchmarks.speed.timing import Command, Server, Timing, run, server, side_by_side
from benchmarks.speed.workload import MODEL, NEW, invoices, repository, write

PROGRAM = Path(sys.executable).with_name("prompt-eval")


class Bench:
    def __init__(self, folder: Path, peers: Path | None, runs: int) -> None:
        self.folder, self.peer_home, self.runs = folder, peers, runs

    def ours(self, count: int, *flags: str, **repository_options) -> Command:
        folder = repository(Path(tempfile.mkdtemp(dir=self.folder)), count, **repository_options)
        return Command([PROGRAM, "run", "--json", self.folder / "report.json", *flags], folder)

    def peers(self, count: int, on: Server) -> Peers | None:
        return self.peer_home and Peers(
            self.peer_home, Path(tempfile.mkdtemp(dir=self.folder)), count, on.url
        )

    def empty_caches(self) -> None:
        for name in (".cache", ".promptfoo/cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def show(self, title: str, timings: dict[str, Timing]) -> None:
        print(title)
        ours = next(iter(timings.values()))
        for name, timing in timings.items():
            print(
                f"  {name:24} {timing}"
                + (f"  ({timing.seconds / ours.seconds:.2f}x)" if timing is not ours else ""),
                flush=True,
            )

    def instant(self, count: int, runs: int) -> None:
        with server() as on:
            commands = {"prompt-eval": self.ours(count, "--concurrency", "32")}
            if count <= 10_000 and (peers := self.peers(count, on)):
                commands |= {
                    "bare SDK loop": peers.bare_loop(),
                    "pydantic-evals": peers.pydantic_evals(2),
                    "pydantic-evals, merged": peers.pydantic_evals(1),
                }
                commands["promptfoo"] = peers.promptfoo("-j", "32", "--no-cache")
            self.show(
                f"{count:,} cases, instant replies, 32 at once",
                side_by_side(commands, on, runs, self.empty_caches),
            )

    def small(self) -> None:
        self.instant(1000, self.runs)

    def large(self) -> None:
        self.instant(10_000, self.runs)

    def huge(self) -> None:
        self.instant(100_000, 1)

    def slow(self) -> None:
        with server("--delay", "0.5") as on:
            commands = {"prompt-eval": self.ours(100)}
            if peers := self.peers(100, on):
                commands |= {"Inspect AI": peers.inspect(), "promptfoo": peers.promptfoo()}
            self.show(
                "100 cases, 0.5 s replies, default settings",
                side_by_side(commands, on, self.runs, self.empty_caches),
            )

    def cached(self) -> None:
        with server() as on:
            commands = {"prompt-eval": self.ours(100)}
            if peers := self.peers(100, on):
                commands["promptfoo"] = peers.promptfoo()
            side_by_side(commands, on, 1)
            self.show("100 cases, the same commit again", side_by_side(commands, on, self.runs))
            write(commands["prompt-eval"].folder, {"prompts/extract.txt": NEW + " Thanks."})
            self.show(
                "100 cases, the next push", side_by_side({"prompt-eval": commands["prompt-eval"]}, on, 1)
            )

    def unchanged(self) -> None:
        files = {f"src/{number // 100}/{number}.py": f"# {number}\n" for number in range(100_000)}
        commands = {
            "100 cases": self.ours(100, edit=False),
            "10,000 cases, 100,000 files": self.ours(10_000, files=files, edit=False),
        }
        with server() as on:
            self.show("No prompt changed", side_by_side(commands, on, self.runs))

    def judged(self) -> None:
        suite = {"prompt": "prompts/extract.txt", "cases": "cases.json", "rubric": "The total is right."}
        config = json.dumps(
            {"model": f"openai:{MODEL}", "judge": "openai:gpt-6.2-sol", "suites": {"extract": suite}}
        )
        commands = {
            f"{count:,} cases": self.ours(count, files={"prompt-eval.yml": config}) for count in (100, 1000)
        }
        with server() as on:
            self.show(
                "With a judge, instant replies", side_by_side(commands, on, self.runs, self.empty_caches)
            )

    def action(self) -> None:
        print("Through the Action's entrypoint, in a depth-1 checkout, with a loopback GitHub")
        for title, count, edit in (
            ("no prompt changed", 100, False),
            ("100 cases", 100, True),
            ("10,000 cases", 10_000, True),
        ):
            with server() as on:
                seconds = [
                    time_job(Path(tempfile.mkdtemp(dir=self.folder)), count, edit, on)
                    for _ in range(self.runs)
                ]
            print(f"  {title:24} {statistics.median_low(seconds):.2f} s", flush=True)

    def limited(self) -> None:
        print("Against a rate limit, default settings")
        for rate, delay, *rest in (
            ("50", "0.5"),
            ("200", "0.05"),
            ("5", "0.2"),
            ("5", "3"),
            ("50", "0.5", "--headers"),
            ("200", "0.05", "--headers"),
            ("5", "0.2", "--headers"),
        ):
            with server("--limit", rate, "--delay", delay, *rest) as on:
                run(self.ours(max(100, int(rate) * 10), "--no-cache"), on)
                stats = on.stats()
            reached = stats["answered"] / stats["seconds"] / int(rate)
            print(
                f"  {rate:>3} a second, {delay} s replies {' '.join(rest):10}",
                f"{reached:.0%} of the limit, {stats['refused']} refused",
                flush=True,
            )

    def one_slot(self) -> None:
        print("One slot, 2 to 8 s a reply, 200 calls, default settings")
        for way in ("queue", "refuse"):
            with server("--one-slot", way) as on:
                seconds, _ = run(self.ours(100, "--no-cache"), on)
                stats = on.stats()
            print(f"  {way:8} {seconds:.0f} s, {stats['answered'] + stats['refused']} requests", flush=True)

    def heavy(self) -> None:
        rules = "Keep to the figures on the invoice, and never guess.\n" * 2000
        prompts = {
            "200 KB before the input": f"SYSTEM: {rules * 2}\nUSER: {{{{ input }}}}",
            "200 KB in the input's message": f"{rules}{{{{ number }}}}{rules}{{{{ input }}}}",
        }
        cases = [each | {"vars": {"number": each["id"]}} for each in invoices(1000)]
        files = {
            title: {"prompts/extract.txt": text, "cases.json": json.dumps(cases)}
            for title, text in prompts.items()
        }
        for count in (100, 1000):
            scans = [each | {"scan": f"file://{each['id']}.png"} for each in invoices(count)]
            own = {f"{each['id']}.png": b"\x89PNG" + os.urandom(10**6) for each in scans}
            files[f"{count:,} images of 1 MB"] = own | {
                "prompts/extract.txt": "{{ scan }}\n{{ input }}",
                "cases.json": json.dumps(scans),
            }
        for title, own in files.items():
            command = self.ours(1000, files=own, edit=False)
            write(command.folder, {"prompts/extract.txt": f"{own['prompts/extract.txt']} Thanks."})
            with server() as on:
                self.show(title, side_by_side({"prompt-eval": command}, on, 1, self.empty_caches))

    def app(self) -> None:
        time_apps(self.folder, self.peer_home, self.runs)

    def builder(self) -> None:
        time_builders(self.folder, self.runs)

    def builder_images(self) -> None:
        time_image_builders(self.folder)


SCENARIOS = (
    "small",
    "large",
    "huge",
    "slow",
    "cached",
    "unchanged",
    "judged",
    "action",
    "limited",
    "one_slot",
    "heavy",
    "app",
    "builder",
    "builder_images",
)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS, help=", ".join(SCENARIOS))
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.peers and [name for _, name in socket.if_nameindex()] != ["lo"]:
        # The peers send telemetry, so they only ever run where there is nothing but loopback.
        inside = 'ip link set lo up && exec "$@"'
        os.execvp("unshare", ["unshare", "--net", "sh", "-c", inside, "sh", *sys.orig_argv])
    for scenario in options.scenarios:
        with tempfile.TemporaryDirectory() as folder:
            getattr(Bench(Path(folder), options.peers, options.runs), scenario)()


if __name__ == "__main__":
    main()
