"""What the fake GitHub holds, as the JSON objects of the REST API. Tests seed and inspect it directly."""

import itertools
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zlib import crc32

from tests.support.loopback import Json

BOT = "github-actions[bot]"
REPOSITORY = "acme/prompts"
FORK = "contributor/prompts"
SERVER_URL = "https://github.example"
WORKFLOW = ".github/workflows/prompt-eval.yml"


def user(login: str) -> Json:
    return {"login": login, "id": crc32(login.encode()), "type": "Bot" if login.endswith("[bot]") else "User"}


class GitHubState:
    def __init__(self, url: str) -> None:
        self.url = url
        self.repo_url = f"{url}/repos/{REPOSITORY}"
        # Every list is oldest first. Comments and events are keyed by PR number, statuses by SHA.
        self.comments: defaultdict[int, list[Json]] = defaultdict(list)
        self.events: defaultdict[int, list[Json]] = defaultdict(list)
        self.statuses: defaultdict[str, list[Json]] = defaultdict(list)
        self.pulls: dict[int, Json] = {}
        self.runs: dict[int, Json] = {}
        self.login = BOT  # whose token it is
        self.reruns: list[int] = []
        self.roles = {"maintainer": "write", "author": "write", "triager": "triage"}  # anyone else: read
        self._ids = itertools.count(1001)
        self._seconds = itertools.count()

    def now(self) -> str:
        """A clock that moves one second each time it is read."""
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._seconds))
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    def repository(self, name: str = REPOSITORY) -> Json:
        owner, short_name = name.split("/")
        return {
            "id": crc32(name.encode()),
            "name": short_name,
            "full_name": name,
            "owner": user(owner),
            "fork": name != REPOSITORY,
            "default_branch": "main",
            "url": f"{self.url}/repos/{name}",
            "html_url": f"{SERVER_URL}/{name}",
        }

    def add_pull(
        self,
        number: int = 1,
        *,
        head: tuple[str, str] = ("feature", "1" * 40),  # branch and SHA
        base: tuple[str, str] = ("main", "0" * 40),
        author: str = "author",
        fork: bool = False,
    ) -> Json:
        """Opens the pull request, or moves its two ends and keeps its labels."""
        if number not in self.pulls:
            self.pulls[number] = self._new(
                number=number,
                title="Change a prompt",
                state="open",
                draft=False,
                merged=False,
                user=user(author),
                labels=[],
                url=f"{self.repo_url}/pulls/{number}",
                issue_url=f"{self.repo_url}/issues/{number}",
                html_url=f"{SERVER_URL}/{REPOSITORY}/pull/{number}",
            )
        for end, (ref, sha), name in (
            ("head", head, FORK if fork else REPOSITORY),
            ("base", base, REPOSITORY),
        ):
            label = f"{name.split('/')[0]}:{ref}"
            self.pulls[number][end] = {"ref": ref, "sha": sha, "label": label, "repo": self.repository(name)}
        return self.pulls[number]

    def add_comment(self, body: str, *, author: str = BOT, number: int = 1) -> Json:
        comment = self._new(body=body, user=user(author), issue_url=f"{self.repo_url}/issues/{number}")
        comment["url"] = f"{self.repo_url}/issues/comments/{comment['id']}"
        comment["html_url"] = f"{SERVER_URL}/{REPOSITORY}/pull/{number}#issuecomment-{comment['id']}"
        self.comments[number].append(comment)
        return comment

    def add_status(self, sha: str, state: str, *, creator: str = BOT, **fields: str | None) -> Json:
        fields = {"context": "default", "description": None, "target_url": None} | fields
        status = self._new(
            state=state, creator=user(creator), url=f"{self.repo_url}/statuses/{sha}", **fields
        )
        self.statuses[sha].append(status)
        return status

    def add_label(self, name: str, *, actor: str = "maintainer", number: int = 1) -> None:
        if name not in self.labels(number):
            self.pulls[number]["labels"].append({"name": name})
            self.events[number].append(self._new(event="labeled", actor=user(actor), label={"name": name}))

    def remove_label(self, name: str, *, actor: str = "maintainer", number: int = 1) -> None:
        if name in self.labels(number):
            self.pulls[number]["labels"].remove({"name": name})
            self.events[number].append(self._new(event="unlabeled", actor=user(actor), label={"name": name}))

    def add_run(
        self, event: str, head_sha: str, *, head_branch: str = "main", actor: str = "author", **fields: object
    ) -> Json:
        run = self._new(
            name="Prompt eval",
            path=WORKFLOW,
            event=event,
            head_sha=head_sha,
            head_branch=head_branch,
            actor=user(actor),
            triggering_actor=user(actor),
            status="completed",
            conclusion="success",
            run_attempt=1,
            run_number=len(self.runs) + 1,
            repository=self.repository(),
            head_repository=self.repository(),
            pull_requests=[],
        )
        run["display_title"] = run["name"]
        run["url"] = f"{self.repo_url}/actions/runs/{run['id']}"
        run["rerun_url"] = f"{run['url']}/rerun"
        run["html_url"] = f"{SERVER_URL}/{REPOSITORY}/actions/runs/{run['id']}"
        self.runs[run["id"]] = run | fields
        return self.runs[run["id"]]

    def labels(self, number: int = 1) -> list[str]:
        return [label["name"] for label in self.pulls[number]["labels"]]

    def bodies(self, number: int = 1) -> list[str]:
        return [comment["body"] for comment in self.comments[number]]

    def status(self, sha: str, context: str = "prompt-eval") -> Json | None:
        """The status that counts: the newest of its context."""
        return next((status for status in reversed(self.statuses[sha]) if status["context"] == context), None)

    def state(self, sha: str, context: str = "prompt-eval") -> str | None:
        return (self.status(sha, context) or {}).get("state")

    def _new(self, **fields: object) -> Json:
        now = self.now()
        return {"id": next(self._ids), "created_at": now, "updated_at": now, **fields}
