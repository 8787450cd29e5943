"""Serves a bare repository over HTTP, as GitHub serves a private one: only with the token."""

import os
import subprocess
from base64 import b64encode
from pathlib import Path
from urllib.parse import urlencode

from tests.support.fake_github import REPOSITORY, TOKEN
from tests.support.loopback import Loopback, Request, Response

BASIC = b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class GitServer(Loopback):
    def __init__(self, repository: Path) -> None:
        super().__init__()
        self.repository = repository
        self.authorizations: list[str | None] = []

    def respond(self, request: Request) -> Response:
        self.authorizations.append(request.headers.get("authorization"))
        if self.authorizations[-1] != f"Basic {BASIC}":
            return Response(401, "", {"www-authenticate": "Basic"})
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.repository),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "PATH_INFO": request.path.removeprefix(f"/{REPOSITORY}"),
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        answer = subprocess.run(["git", "http-backend"], input=request.raw, env=env, capture_output=True)
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        return Response(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))
