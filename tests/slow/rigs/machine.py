"""Runs a command as a user of this machine would: with its network settings and its downloaded models."""

import json
import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.repo import Result, read


@dataclass(frozen=True)
class Machine:
    cache: Path  # for replies, so that none comes from an earlier run of the tests

    @property
    def env(self) -> dict[str, str]:
        usual_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        kept = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        downloads = {"HF_HOME": str(usual_cache / "huggingface"), "PIP_CACHE_DIR": str(usual_cache / "pip")}
        return downloads | kept | {"XDG_CACHE_HOME": str(self.cache)}

    def run(self, *command: str | Path, cwd: Path) -> Result:
        done = subprocess.run(
            command, cwd=cwd, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def demo(self, *command: str | Path, folder: Path) -> Result:
        """Runs a command that starts the demo, and reads the reports."""
        done = self.run(*command, "--folder", folder, cwd=folder)
        assert done.code == 0, done.output
        report = json.loads(read(folder / "report.json"))
        return replace(done, report=report, markdown=read(folder / "comment.md"))
