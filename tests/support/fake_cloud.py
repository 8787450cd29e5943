"""The three clouds and every token service. They check signatures and tokens, and then ask a fake model."""

import hashlib
import hmac
import ipaddress
import json
import re
import secrets
import ssl
import threading
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fake_provider import FakeProvider
from tests.support.loopback import Loopback, Request, Response

REGION, PROJECT = "eu-west-1", "shop-project"
REQUEST_TOKEN = "github-request-token-0123456789"
POOL = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/github"
# Each token service's path, the field that holds GitHub's token, and the audience that it wants.
EXCHANGES = {
    "/aws/": ("WebIdentityToken", "sts.amazonaws.com"),
    "/google/token": ("subject_token", POOL),
    "/tenant/oauth2/v2.0/token": ("client_assertion", "api://AzureADTokenExchange"),
    "/openai/oauth/token": ("subject_token", "https://api.openai.com/v1"),
    "/v1/oauth/token": ("assertion", "https://api.anthropic.com"),
}
VERTEX = f"/v1/projects/{PROJECT}/locations/global"
# Each service's paths, and the fake model's path for them.
SERVICES = [
    ("bedrock", r"/model/(?P<model>[^/]+)/invoke", "messages"),
    ("vertex", rf"{VERTEX}/publishers/anthropic/models/(?P<model>[^/]+):rawPredict", "messages"),
    ("vertex", rf"{VERTEX}/publishers/openai/v1/responses", "responses"),
    ("vertex", rf"{VERTEX}/endpoints/openapi/chat/completions", "chat/completions"),
    ("bedrock-mantle", r"(/anthropic)?/v1/messages", "messages"),
    ("bedrock-mantle", r"(/openai)?/v1/responses", "responses"),
    ("bedrock-mantle", r"(/openai)?/(v1|deployments/\w+)/chat/completions", "chat/completions"),
    ("bedrock-mantle", r"(/openai)?/v1/embeddings", "embeddings"),
]
SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)")
LEEWAY = 1  # seconds, for a token that expires on its way
# Nothing in a test may look for a machine's own identity.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
NO_METADATA |= {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}


@dataclass(frozen=True)
class Grant:
    token: str
    access_key: str
    secret_key: str
    expires: float


class FakeCloud(Loopback):
    def __init__(self, model: FakeProvider, folder: Path) -> None:
        super().__init__()
        self.model, self.folder = model, folder
        self.grants: list[Grant] = []
        self.github_tokens: dict[str, str | None] = {}  # each with its audience, until it is used
        self.requests: list[Request] = []  # those for a model
        self.refused: list[str] = []
        self.first_lifetime = 3600
        self.trusts_repository = True
        self.outages: set[int] = set()  # the exchanges, by number, that meet a server error
        self._exchanges = 0
        self._lock = threading.Lock()
        self._secure = _Secure(self)

    def __enter__(self) -> "FakeCloud":
        self._secure.__enter__()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        self._secure.__exit__()
        super().__exit__()

    @property
    def env(self) -> dict[str, str]:
        """Where everything is, without any login."""
        return NO_METADATA | {
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL_STS": f"{self.origin}/aws/",
            "GOOGLE_CLOUD_PROJECT": PROJECT,
            "GOOGLE_CLOUD_LOCATION": "global",
            "AZURE_OPENAI_ENDPOINT": self.origin,
            "AZURE_AUTHORITY_HOST": self._secure.origin,
            "REQUESTS_CA_BUNDLE": str(self._secure.certificate),
            "OPENAI_BASE_URL": f"{self.origin}/v1",
            "ANTHROPIC_BASE_URL": self.origin,
            "OPENAI_API_KEY": "",
            "ANTHROPIC_API_KEY": "",
            "TEST_OPENAI_EXCHANGE": f"{self.origin}/openai/oauth/token",
        }

    @property
    def oidc(self) -> dict[str, str]:
        """What a job with `id-token: write` has, with the variables of the example workflows."""
        url = f"{self.origin}/github?api-version=2.0"
        source = {
            "url": f"{url}&audience={POOL}",
            "headers": {"Authorization": f"Bearer {REQUEST_TOKEN}"},
            "format": {"type": "json", "subject_token_field_name": "value"},
        }
        account = {"type": "external_account", "audience": POOL, "credential_source": source}
        account |= {"subject_token_type": "urn:ietf:params:oauth:token-type:jwt"}
        file = self.folder / "gha-creds.json"
        file.write_text(json.dumps(account | {"token_url": f"{self.origin}/google/token"}))
        return {
            "GITHUB_ACTIONS": "true",
            "ACTIONS_ID_TOKEN_REQUEST_URL": url,
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN,
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/prompt-eval",
            "GOOGLE_APPLICATION_CREDENTIALS": str(file),
            "AZURE_CLIENT_ID": "client",
            "AZURE_TENANT_ID": "tenant",
            "OPENAI_IDENTITY_PROVIDER_ID": "idp_1",
            "OPENAI_SERVICE_ACCOUNT_ID": "sa_1",
            "ANTHROPIC_FEDERATION_RULE_ID": "fdrl_1",
            "ANTHROPIC_ORGANIZATION_ID": "org-1",
        }

    @property
    def secrets(self) -> list[str]:
        granted = (secret for each in self.grants for secret in (each.token, each.secret_key))
        return [REQUEST_TOKEN, *self.github_tokens, *granted]

    def grant(self, lifetime: float = 3600) -> Grant:
        key = f"ASIA{secrets.token_hex(8).upper()}"
        self.grants.append(Grant(secrets.token_hex(30), key, secrets.token_hex(20), time.time() + lifetime))
        return self.grants[-1]

    def outlast_first_grant(self) -> None:
        self.closing.wait(self.grants[0].expires + LEEWAY - time.time())

    def respond(self, request: Request) -> Response:
        if request.path == "/github":
            if request.headers.get("authorization") != f"Bearer {REQUEST_TOKEN}":
                return Response(401, {"message": "Bad credentials"})
            token = f"eyJhbGciOiJSUzI1NiJ9.{secrets.token_hex(40)}.{secrets.token_hex(20)}"
            self.github_tokens[token] = request.query["audience"]
            return Response(200, {"value": token})
        if request.path in EXCHANGES:
            with self._lock:
                return self._exchange(request)
        for service, pattern, operation in SERVICES:
            if found := re.fullmatch(pattern, request.path):
                return self._serve(request, service, found.groupdict().get("model"), operation)
        return Response(404, {"message": f"No such path: {request.path}"})

    def _exchange(self, request: Request) -> Response:
        form = request.body if request.raw.startswith(b"{") else dict(parse_qsl(request.raw.decode()))
        if form.get("Action") == "GetCallerIdentity":
            if why := self._objection(request, ("sts",)):
                return _aws_error("ExpiredToken", why)
            return Response(200, "<R><GetCallerIdentityResult/></R>")
        self._exchanges += 1
        if self._exchanges in self.outages:
            return Response(503, {"error": "unavailable"})
        field, audience = EXCHANGES[request.path]
        # GitHub's token is good for one exchange here, so a client that keeps one is found out at once.
        presented = form[field]
        is_good, self.github_tokens[presented] = self.github_tokens.get(presented) == audience, None
        if not (is_good and self.trusts_repository):
            why = f"Not trusted: {presented}"
            error = {"error": "invalid_grant", "error_description": why}
            return _aws_error("AccessDenied", why) if request.path == "/aws/" else Response(400, error)
        lifetime = 3600 if self.grants else self.first_lifetime
        grant = self.grant(lifetime)
        if request.path != "/aws/":
            return Response(
                200, {"access_token": grant.token, "token_type": "Bearer", "expires_in": lifetime}
            )
        fields = {"AccessKeyId": grant.access_key, "SecretAccessKey": grant.secret_key}
        fields |= {
            "SessionToken": grant.token,
            "Expiration": datetime.fromtimestamp(grant.expires, UTC).isoformat(),
        }
        inner = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        result = "AssumeRoleWithWebIdentityResult"
        return Response(200, f"<R><{result}><Credentials>{inner}</Credentials></{result}></R>")

    def _serve(self, request: Request, service: str, model: str | None, operation: str) -> Response:
        self.requests.append(request)
        # OpenAI's paths are the same on both of Bedrock's services, and only the model tells them apart.
        is_profile = request.body.get("model", "").startswith("global.")
        if why := self._objection(request, ("bedrock" if is_profile else service,)):
            self.refused.append(why)
            return Response(403, {"message": why})
        body = request.body
        if model:
            if "model" in body or "anthropic_version" not in body:
                return Response(400, {"message": "Malformed input request"})
            body = body | {"model": unquote(model)}
        return self.model.respond(replace(request, path=f"/v1/{operation}", raw=json.dumps(body).encode()))

    def _objection(self, request: Request, services: tuple[str, ...]) -> str | None:
        headers = request.headers
        authorization = headers.get("authorization", "")
        if signed := SIGNATURE.fullmatch(authorization):
            grant = next((each for each in self.grants if each.access_key == signed[1]), None)
            if not grant or headers.get("x-amz-security-token", grant.token) != grant.token:
                return "The security token included in the request is invalid"
            scopes = [f"{headers['x-amz-date'][:8]}/{REGION}/{each}/aws4_request" for each in services]
            if signed[2] not in scopes or signed[4] != _signature(request, signed[2], signed[3], grant):
                return f"The signature does not match. The request had {headers}"
        else:
            token = headers.get("api-key") or authorization.removeprefix("Bearer ")
            if not (grant := next((each for each in self.grants if each.token == token), None)):
                return f"Unknown token {token}"
        return f"The token {grant.token} is expired" if time.time() > grant.expires + LEEWAY else None


def _signature(request: Request, scope: str, names: str, grant: Grant) -> str:
    """Signature Version 4, from AWS's description of it and without its library."""
    lines = [f"{name}:{' '.join(request.headers.get(name, '').split())}" for name in names.split(";")]
    query = "&".join(f"{quote(key, '')}={quote(value, '')}" for key, value in sorted(request.query.items()))
    payload = hashlib.sha256(request.raw).hexdigest()
    canonical = "\n".join([request.method, quote(request.path), query, *lines, "", names, payload])
    text = [
        "AWS4-HMAC-SHA256",
        request.headers["x-amz-date"],
        scope,
        hashlib.sha256(canonical.encode()).hexdigest(),
    ]
    key = f"AWS4{grant.secret_key}".encode()
    for part in (*scope.split("/"), "\n".join(text)):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def _aws_error(code: str, message: str) -> Response:
    return Response(403, f"<R><Error><Code>{code}</Code><Message>{message}</Message></Error></R>")


class _Secure(Loopback):
    """The same server with TLS, since Microsoft's library signs in over nothing else."""

    def __init__(self, cloud: FakeCloud) -> None:
        super().__init__()
        self.respond = cloud.respond
        self.origin = self.origin.replace("http:", "https:")
        self.certificate = cloud.folder / "loopback.pem"
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=loopback")
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
            .add_extension(
                x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
            )
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        self.certificate.write_bytes(certificate.public_bytes(pem) + private)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
