"""A real Gitea, to show that branch protection follows the commit status."""

import os
import pwd
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from tests.slow.rigs.tools import conda, free_port, serving, sh
from tests.support.github_state import REPOSITORY
from tests.support.repo import Repo

OWNER, NAME = REPOSITORY.split("/")
SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@dataclass(frozen=True)
class Gitea:
    """One user with one empty repository, named as in the workflow's events."""

    url: str
    token: str

    @property
    def env(self) -> dict[str, str]:
        """Makes a job report here: `job.run(env=gitea.env)`."""
        return {
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITHUB_SERVER_URL": self.url,
            "INPUT_GITHUB-TOKEN": self.token,
        }

    def api(self, method: str, path: str, **body: Any) -> Any:
        response = self._request(method, path, body)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def push(self, repo: Repo, branch: str) -> None:
        header = f"http.extraHeader=Authorization: token {self.token}"
        repo.git("-c", header, "push", "--quiet", f"{self.url}/{REPOSITORY}.git", branch)
        # Gitea takes in a push in the background.
        sha = repo.git("rev-parse", branch)
        for _ in _patiently(f"see the push to {branch}"):
            seen = self._request("GET", f"/repos/{REPOSITORY}/branches/{branch}", {})
            if seen.ok and seen.json()["commit"]["id"] == sha:
                return

    def protect(self, branch: str = "main", context: str = "prompt-eval") -> None:
        self.api(
            "POST",
            f"/repos/{REPOSITORY}/branch_protections",
            rule_name=branch,
            enable_status_check=True,
            status_check_contexts=[context],
            block_admin_merge_override=True,
        )

    def open_pull(self, branch: str, base: str = "main") -> int:
        pull = self.api("POST", f"/repos/{REPOSITORY}/pulls", head=branch, base=base, title="Change a prompt")
        return int(pull["number"])

    def bodies(self, number: int = 1) -> list[str]:
        return [
            comment["body"] for comment in self.api("GET", f"/repos/{REPOSITORY}/issues/{number}/comments")
        ]

    def merge(self, number: int = 1) -> bool:
        """True if it merged, False if the required status blocked it. Any other refusal fails the test."""
        for _ in _patiently("finish its check for conflicts"):
            response = self._request("POST", f"/repos/{REPOSITORY}/pulls/{number}/merge", {"Do": "merge"})
            if "try again later" not in response.text:
                break
        assert response.ok or "required status checks" in response.text, response.text
        return response.ok

    def _request(self, method: str, path: str, body: dict[str, Any]) -> requests.Response:
        headers = {"Authorization": f"token {self.token}"}
        return requests.request(
            method, f"{self.url}/api/v1{path}", json=body or None, headers=headers, timeout=60
        )


@contextmanager
def gitea_server() -> Iterator[Gitea]:
    """Gitea refuses root, so root runs it as `nobody`, who must be able to read the tools folder."""
    programs = conda("gitea", "gitea")
    user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as home:
        settings = Path(home, "custom", "conf", "app.ini")
        settings.parent.mkdir(parents=True)
        settings.write_text(SETTINGS.format(user=user.pw_name, port=port))
        env = {"HOME": home, "GITEA_WORK_DIR": home, "USER": user.pw_name, "PATH": f"{programs}:{os.defpath}"}
        options: dict[str, Any] = {"cwd": home, "env": env}
        if os.geteuid() == 0:
            for path in (Path(home), *Path(home).rglob("*")):
                shutil.chown(path, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

        def gitea(arguments: str) -> str:
            return sh(programs / "gitea", *arguments.split(), **options)

        gitea("migrate")
        account = f"--username {OWNER} --email test@example.invalid --random-password"
        gitea(f"admin user create {account} --must-change-password=false")
        token = gitea(f"admin user generate-access-token --username {OWNER} --scopes all --raw").split()[-1]
        with serving([programs / "gitea", "web"], f"{url}/api/v1/version", **options):
            server = Gitea(url, token)
            server.api("POST", "/user/repos", name=NAME, default_branch="main")
            yield server


def _patiently(goal: str) -> Iterator[None]:
    for _ in range(300):
        yield
        time.sleep(0.2)
    raise AssertionError(f"Gitea did not {goal} in a minute.")
