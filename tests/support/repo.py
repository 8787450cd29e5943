"""A real git repository in a temporary folder, and the command line run inside it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from tests.support.forked import run_forked

PROJECT = Path(__file__).parents[2]
MAIN = PROJECT / "runner/prompt_eval/__main__.py"
TIMEOUT = 180

Content = str | bytes | dict[str, Any] | list[Any]
Env = Mapping[str, str | None]  # None unsets a variable


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str
    report: Any = None  # the parsed JSON report, if one was written
    markdown: str = ""

    def __post_init__(self) -> None:
        assert "Traceback (most recent call last)" not in self.output, self.output

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def verdict(self) -> str:
        assert self.report, f"No report was written (exit {self.code}):\n{self.output}"
        return str(self.report["verdict"])

    @property
    def suite(self) -> Any:
        assert self.report and self.report["suites"], f"No suite was reported:\n{self.output}"
        return self.report["suites"][0]


class Repo:
    """Starts on `main` with no commit. `scratch` is a folder outside it."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.path, self.home, self.scratch = folder / "repo", folder / "home", folder / "scratch"
        for path in (self.path, self.home, self.scratch):
            path.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "LANG": "C.UTF-8",
            "COLUMNS": "200",
            "GIT_CONFIG_NOSYSTEM": "1",
            **env,
        }
        self._processes: list[subprocess.Popen[str]] = []
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args: str | Path, cwd: Path | None = None) -> str:
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.path, env=self.env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"git {args} failed:\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, files: Mapping[str, Content]) -> None:
        for name, content in files.items():
            self._place(name).write_bytes(_encode(name, content))

    def remove(self, path: str) -> None:
        (self.path / path).unlink()

    def move(self, old: str, new: str) -> None:
        (self.path / old).rename(self._place(new))

    def commit(self, files: Mapping[str, Content] | None = None, message: str = "Change files") -> str:
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name: str) -> None:
        """Creates the branch and switches to it."""
        self.git("switch", "--quiet", "--create", name)

    def switch(self, name: str) -> None:
        self.git("switch", "--quiet", name)

    def spawn(self, command: Sequence[str | Path], cwd: Path, env: Env | None) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=self._environment(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._processes.append(process)
        return process

    def run_script(
        self, script: Path, args: Sequence[str | Path], cwd: Path, env: Env | None
    ) -> tuple[int, str, str]:
        return run_forked(script, args, cwd, self._environment(env), TIMEOUT)

    def start(self, *args: str | Path, env: Env | None = None, cwd: str = ".") -> subprocess.Popen[str]:
        return self.spawn([sys.executable, "-m", "prompt_eval", *args], self.path / cwd, env)

    def cli(self, *args: str | Path, env: Env | None = None, cwd: str = ".") -> Result:
        return Result(*self.run_script(MAIN, args, self.path / cwd, env))

    def reported(self, *args: str | Path, env: Env | None = None, cwd: str = ".") -> Result:
        """Runs a command with --json and --markdown, and reads both reports."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        report, markdown = folder / "report.json", folder / "report.md"
        done = self.cli(args[0], "--json", report, "--markdown", markdown, *args[1:], env=env, cwd=cwd)
        return replace(done, report=json.loads(read(report) or "null"), markdown=read(markdown))

    def run(self, *args: str | Path, env: Env | None = None, cwd: str = ".") -> Result:
        return self.reported("run", "--base", "main", *args, env=env, cwd=cwd)

    def close(self) -> None:
        for process in self._processes:
            with process:
                process.kill()

    def _environment(self, env: Env | None) -> dict[str, str]:
        return {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}

    def _place(self, name: str) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def finish(process: subprocess.Popen[str]) -> tuple[int, str, str]:
    """Waits for the exit code, stdout and stderr."""
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    return process.returncode, stdout, stderr


def read(path: Path) -> str:
    """The file's text, or nothing if it was not written."""
    return path.read_text("utf-8") if path.is_file() else ""


def _encode(name: str, content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    if name.endswith(".jsonl"):
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content).encode()
    if name.endswith(".json"):
        return json.dumps(content, indent=2, ensure_ascii=False).encode()
    assert name.endswith((".yml", ".yaml")), f"{name} is neither JSON nor YAML"
    # Going through JSON unshares objects, which YAML would write as anchors.
    return yaml.safe_dump(json.loads(json.dumps(content)), sort_keys=False, allow_unicode=True).encode()
