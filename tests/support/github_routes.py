"""The REST endpoints of the fake GitHub, with the limits that the real one enforces."""

import re
from collections.abc import Callable
from urllib.parse import unquote, urlencode

from tests.support.github_state import BOT, REPOSITORY, GitHubState, user
from tests.support.loopback import Json, Request, Response

Handler = Callable[..., Response]
_ROUTES: list[tuple[str, str, Handler]] = []


def refusal(status: int, message: str) -> Response:
    return Response(status, {"message": message, "status": str(status)})


NOT_FOUND = refusal(404, "Not Found")


def dispatch(state: GitHubState, request: Request) -> Response:
    for method, pattern, handler in _ROUTES:
        match = re.fullmatch(f"/repos/{REPOSITORY}{pattern}", request.path)
        if match and method == request.method:
            return handler(state, request, *map(unquote, match.groups()))
    return NOT_FOUND


def route(method: str, pattern: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _ROUTES.append((method, pattern, handler))
        return handler

    return register


def _found(item: Json | None) -> Response:
    return Response(200, item) if item else NOT_FOUND


def _page(state: GitHubState, request: Request, items: list[Json], key: str | None = None) -> Response:
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    last = max(1, -(-len(items) // size))
    pages = {"prev": page - 1, "first": 1} if page > 1 else {}
    pages |= {"next": page + 1, "last": last} if page < last else {}
    link = ", ".join(
        f'<{state.url}{request.path}?{urlencode({**request.query, "page": number})}>; rel="{name}"'
        for name, number in pages.items()
    )
    shown = items[(page - 1) * size : page * size]
    body = {"total_count": len(items), key: shown} if key else shown
    return Response(200, body, {"link": link} if link else {})


@route("GET", "")
def get_repository(state: GitHubState, request: Request) -> Response:
    return Response(200, state.repository())


@route("GET", r"/collaborators/([^/]+)/permission")
def get_permission(state: GitHubState, request: Request, login: str) -> Response:
    role = state.roles.get(login, "read")
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return Response(200, {"permission": permission, "role_name": role, "user": user(login)})


@route("GET", r"/pulls/(\d+)")
def get_pull(state: GitHubState, request: Request, number: str) -> Response:
    return _found(state.pulls.get(int(number)))


@route("GET", "/pulls")
def list_pulls(state: GitHubState, request: Request) -> Response:
    pulls = [
        pull
        for pull in reversed(state.pulls.values())
        if request.query.get("state", "open") in ("all", pull["state"])
        and request.query.get("head") in (None, pull["head"]["label"])
        and request.query.get("base") in (None, pull["base"]["ref"])
    ]
    return _page(state, request, pulls)


@route("GET", r"/commits/(\w+)/pulls")
def list_pulls_of_commit(state: GitHubState, request: Request, sha: str) -> Response:
    return _page(state, request, [pull for pull in state.pulls.values() if pull["head"]["sha"] == sha])


@route("GET", r"/issues/(\d+)")
def get_issue(state: GitHubState, request: Request, number: str) -> Response:
    pull = state.pulls.get(int(number))
    return _found(pull and pull | {"url": pull["issue_url"]})


@route("GET", r"/issues/(\d+)/events")
def list_events(state: GitHubState, request: Request, number: str) -> Response:
    return _page(state, request, state.events[int(number)])


@route("GET", r"/issues/(\d+)/labels")
def list_labels(state: GitHubState, request: Request, number: str) -> Response:
    return _page(state, request, state.pulls[int(number)]["labels"])


@route("POST", r"/issues/(\d+)/labels")
def add_labels(state: GitHubState, request: Request, number: str) -> Response:
    for name in request.body["labels"] if isinstance(request.body, dict) else request.body:
        state.add_label(name, actor=BOT, number=int(number))
    return Response(200, state.pulls[int(number)]["labels"])


@route("DELETE", r"/issues/(\d+)/labels/(.+)")
def remove_label(state: GitHubState, request: Request, number: str, name: str) -> Response:
    if name not in state.labels(int(number)):
        return refusal(404, "Label does not exist")
    state.remove_label(name, actor=BOT, number=int(number))
    return Response(200, state.pulls[int(number)]["labels"])


def _bad_comment(request: Request) -> Response | None:
    if not request.body.get("body", "").strip():
        return refusal(422, "Body cannot be blank")
    # The message counts characters, but the limit is in bytes.
    if len(request.body["body"].encode()) > 262_144:
        return refusal(422, "Body is too long (maximum is 65536 characters)")
    return None


@route("GET", r"/issues/(\d+)/comments")
def list_comments(state: GitHubState, request: Request, number: str) -> Response:
    return _page(state, request, state.comments[int(number)])


@route("POST", r"/issues/(\d+)/comments")
def create_comment(state: GitHubState, request: Request, number: str) -> Response:
    body = request.body.get("body")
    return _bad_comment(request) or Response(
        201, state.add_comment(body, author=state.login, number=int(number))
    )


@route("GET", r"/issues/comments/(\d+)")
def get_comment(state: GitHubState, request: Request, comment_id: str) -> Response:
    comments = (comment for thread in state.comments.values() for comment in thread)
    return _found(next((comment for comment in comments if comment["id"] == int(comment_id)), None))


@route("PATCH", r"/issues/comments/(\d+)")
def edit_comment(state: GitHubState, request: Request, comment_id: str) -> Response:
    response = _bad_comment(request) or get_comment(state, request, comment_id)
    if response.status == 200:
        response.body.update(body=request.body["body"], updated_at=state.now())
    return response


@route("DELETE", r"/issues/comments/(\d+)")
def delete_comment(state: GitHubState, request: Request, comment_id: str) -> Response:
    comment = get_comment(state, request, comment_id).body
    for thread in state.comments.values():
        if comment in thread:
            thread.remove(comment)
            return Response(204)
    return NOT_FOUND


@route("GET", r"/commits/(\w+)")
def get_commit(state: GitHubState, request: Request, sha: str) -> Response:
    return Response(200, {"sha": sha, "url": f"{state.repo_url}/commits/{sha}"})


@route("POST", r"/statuses/(\w+)")
def create_status(state: GitHubState, request: Request, sha: str) -> Response:
    description, context = request.body.get("description") or "", request.body.get("context", "default")
    if not re.fullmatch(r"[0-9a-f]{40}", sha):
        return refusal(422, f"No commit found for SHA: {sha}")
    if request.body.get("state") not in ("error", "failure", "pending", "success"):
        return refusal(422, "state is not included in the list")
    if len(description) > 140:
        return refusal(422, "description is too long (maximum is 140 characters)")
    if any(ord(character) > 0xFFFF for character in description):
        return refusal(422, "description doesn't accept 4-byte Unicode")
    if sum(status["context"] == context for status in state.statuses[sha]) >= 1000:
        return refusal(422, "This SHA and context has reached the maximum number of statuses.")
    return Response(201, state.add_status(sha, creator=state.login, **request.body))


@route("GET", r"/statuses/(\w+)")
@route("GET", r"/commits/(\w+)/statuses")
def list_statuses(state: GitHubState, request: Request, sha: str) -> Response:
    return _page(state, request, state.statuses[sha][::-1])


@route("GET", "/actions/runs")
def list_runs(state: GitHubState, request: Request) -> Response:
    runs = [
        run
        for run in reversed(state.runs.values())
        if request.query.get("head_sha") in (None, run["head_sha"])
        and request.query.get("event") in (None, run["event"])
        and request.query.get("branch") in (None, run["head_branch"])
        and request.query.get("status") in (None, run["status"], run["conclusion"])
    ]
    return _page(state, request, runs, "workflow_runs")


@route("GET", r"/actions/runs/(\d+)")
def get_run(state: GitHubState, request: Request, run_id: str) -> Response:
    return _found(state.runs.get(int(run_id)))


@route("POST", r"/actions/runs/(\d+)/rerun(?:-failed-jobs)?")
def rerun(state: GitHubState, request: Request, run_id: str) -> Response:
    if not (run := state.runs.get(int(run_id))):
        return NOT_FOUND
    if run["status"] != "completed":
        return refusal(403, "This workflow is already running")
    run.update(status="queued", conclusion=None)
    state.reruns.append(run["id"])
    return Response(201, {})
