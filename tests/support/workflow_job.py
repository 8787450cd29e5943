"""One job of a workflow: a default checkout, then entrypoint.py with the runner's environment."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.fake_github import READ_ONLY_TOKEN, REPOSITORY, TOKEN, FakeGitHub
from tests.support.github_state import SERVER_URL
from tests.support.loopback import Json
from tests.support.repo import PROJECT, Env, Repo, Result, read
from tests.support.runner_log import Command, commands_in, parse_outputs

SUMMARY_LIMIT = 1_048_576


@dataclass(frozen=True)
class JobResult(Result):
    outputs: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    workspace: Path = Path()

    @property
    def commands(self) -> list[Command]:
        # The streams arrive in no fixed order, so a stop on one of them cannot protect the other.
        return [*commands_in(self.stdout), *commands_in(self.stderr)]

    @property
    def annotations(self) -> list[Command]:
        return [command for command in self.commands if command.name in ("error", "warning", "notice")]


@dataclass
class Job:
    repo: Repo
    github: FakeGitHub
    origin: Path
    ref: str
    sha: str
    payload: Json
    workflow_run: Json  # its record in the fake GitHub
    restricted: bool = False  # a fork or Dependabot: no secrets, and a read-only token
    folder: Path = field(init=False)  # of the latest attempt
    attempts: int = 0

    @property
    def head_sha(self) -> str:
        """The commit that a required status must be on."""
        return str(self.workflow_run["head_sha"])

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    def run(self, inputs: Mapping[str, str] | None = None, env: Env | None = None) -> JobResult:
        """Calling it again is a re-run: the same commit and payload, in a fresh checkout."""
        return self.run_step({**self.prepare(inputs), **(env or {})})

    def run_step(self, variables: Env) -> JobResult:
        """After `prepare`, for a test that does something to the checkout first."""
        return self.result(*self.repo.run_script(PROJECT / "entrypoint.py", [], self.workspace, variables))

    def start(self, inputs: Mapping[str, str] | None = None, env: Env | None = None) -> subprocess.Popen[str]:
        """In a fresh interpreter. Pass what `finish` returns to `result`."""
        variables = {**self.prepare(inputs), **(env or {})}
        return self.repo.spawn([sys.executable, PROJECT / "entrypoint.py"], self.workspace, variables)

    def prepare(self, inputs: Mapping[str, str] | None = None) -> dict[str, str]:
        """Checks out a new attempt and returns the variables of its step."""
        self.attempts += 1
        self.workflow_run.update(status="in_progress", conclusion=None, run_attempt=self.attempts)
        self.folder = Path(tempfile.mkdtemp(prefix="job-", dir=self.repo.scratch))
        for name in ("workspace", "home", "temp", "files"):
            (self.folder / name).mkdir()
        for name, text in (("event.json", json.dumps(self.payload)), ("output", ""), ("summary", "")):
            (self.folder / "files" / name).write_text(text)
        self._check_out()
        # A secret that a job may not see expands to nothing.
        hidden = {name: "" for name in self.repo.env if name.endswith("_API_KEY") and self.restricted}
        return self._runner_variables() | self._input_variables(inputs or {}) | hidden

    def result(self, code: int, stdout: str, stderr: str) -> JobResult:
        self.workflow_run.update(status="completed", conclusion="failure" if code else "success")
        outputs, summary = (
            parse_outputs(read(self.folder / "files/output")),
            read(self.folder / "files/summary"),
        )
        assert len(summary.encode()) <= SUMMARY_LIMIT, "The runner would drop a summary of this size"
        report = json.loads(read(self.workspace / outputs.get("report", "")) or "null")
        return JobResult(code, stdout, stderr, report, summary, outputs, summary, self.workspace)

    def _check_out(self) -> None:
        """The commands of actions/checkout with its default inputs."""
        branch = self.ref.removeprefix("refs/heads/")
        tracking = self.ref.replace("refs/heads/", "refs/origin/").replace("refs/", "refs/remotes/", 1)
        for command in (
            ["init", "--quiet"],
            ["remote", "add", "origin", self.origin.as_uri()],
            ["fetch", "--quiet", "--no-tags", "--depth=1", "origin", f"+{self.sha}:{tracking}"],
            ["checkout", "--quiet", "--force", *(["-B", branch] if branch != self.ref else []), tracking],
        ):
            self.repo.git(*command, cwd=self.workspace)

    def _runner_variables(self) -> dict[str, str]:
        run, pull = self.workflow_run, self.payload.get("pull_request")
        return {
            "CI": "true",
            "HOME": str(self.folder / "home"),
            "XDG_CACHE_HOME": str(self.folder / "home" / ".cache"),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.folder / "temp"),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": run["actor"]["login"],
            "GITHUB_API_URL": self.github.url,
            "GITHUB_BASE_REF": pull["base"]["ref"] if pull else "",
            "GITHUB_EVENT_NAME": run["event"],
            "GITHUB_EVENT_PATH": str(self.folder / "files/event.json"),
            "GITHUB_HEAD_REF": pull["head"]["ref"] if pull else "",
            "GITHUB_JOB": "prompt-eval",
            "GITHUB_OUTPUT": str(self.folder / "files/output"),
            "GITHUB_REF": self.ref,
            "GITHUB_REF_NAME": self.ref.split("/", 2)[2],
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ATTEMPT": str(self.attempts),
            "GITHUB_RUN_ID": str(run["id"]),
            "GITHUB_RUN_NUMBER": str(run["run_number"]),
            "GITHUB_SERVER_URL": SERVER_URL,
            "GITHUB_SHA": self.sha,
            "GITHUB_STEP_SUMMARY": str(self.folder / "files/summary"),
            "GITHUB_WORKFLOW": run["name"],
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{run['path']}@{self.ref}",
            "GITHUB_WORKSPACE": str(self.workspace),
        }

    def _input_variables(self, given: Mapping[str, str]) -> dict[str, str]:
        declared = yaml.safe_load((PROJECT / "action.yml").read_text("utf-8"))["inputs"]
        assert set(given) <= set(declared), f"action.yml does not declare {set(given) - set(declared)}"
        context = self._runner_variables() | {"GITHUB_TOKEN": READ_ONLY_TOKEN if self.restricted else TOKEN}

        def default(name: str) -> str:
            value = declared[name].get("default", "")
            text = value if isinstance(value, str) else json.dumps(value)
            return re.sub(r"\$\{\{\s*(.*?)\s*\}\}", lambda m: context[m[1].upper().replace(".", "_")], text)

        return {
            f"INPUT_{name.upper().replace(' ', '_')}": given.get(name, default(name)) for name in declared
        }
