"""A loopback model provider: OpenAI's two protocols, Anthropic's, and a plain application at /app."""

import threading
from collections import Counter
from collections.abc import Callable

from tests.support.loopback import Loopback, Request, Response
from tests.support.provider_answers import Answer
from tests.support.provider_calls import Call, Protocol
from tests.support.provider_faults import Fault
from tests.support.provider_rules import objection

__all__ = ["ANTHROPIC_KEY", "OPENAI_KEY", "Answer", "Call", "FakeProvider", "Fault"]

OPENAI_KEY = "sk-test-openai-0123456789abcdef"
ANTHROPIC_KEY = "sk-ant-test-0123456789abcdef"

_PROTOCOLS: dict[str, Protocol] = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "messages",
    "/app": "app",
}


def provider_env(url: str) -> dict[str, str]:
    """Points both SDKs at one server."""
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": OPENAI_KEY,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": ANTHROPIC_KEY,
    }


class FakeProvider(Loopback):
    """Set `answer` to decide each reply. It is called from several threads at once."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(port)
        self.url = self.origin
        self.answer: Callable[[Call], str | Answer | Fault] = lambda call: "ok"
        self.calls: list[Call] = []
        self.embedded: list[str] = []
        self.embed = lambda text: [float(len(text)), 1.0]
        self.objections: list[str] = []  # why requests were refused as invalid
        self.peak_concurrency = 0
        self._in_flight = 0
        self._seen: Counter[bytes] = Counter()
        self._changed = threading.Condition()

    @property
    def env(self) -> dict[str, str]:
        return provider_env(self.url)

    def wait_for_calls(self, count: int, timeout: float = 60) -> None:
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.calls) >= count, timeout)
        assert arrived, f"only {len(self.calls)} of {count} calls arrived"

    def respond(self, request: Request) -> Response:
        if request.path == "/v1/embeddings":
            self.embedded += request.body["input"]
            data = [
                {"object": "embedding", "index": 0, "embedding": self.embed(each)}
                for each in request.body["input"]
            ]
            return Response(
                200,
                {
                    "object": "list",
                    "model": "e",
                    "data": data,
                    "usage": {"prompt_tokens": 1, "total_tokens": 1},
                },
            )
        if request.method != "POST" or request.path not in _PROTOCOLS:
            return Response(404, {"error": {"message": f"Invalid URL ({request.method} {request.path})"}})
        with self._changed:
            call = Call(_PROTOCOLS[request.path], request.body, request.headers, self._seen[request.raw])
            self._seen[request.raw] += 1
            self.calls.append(call)
            self._in_flight += 1
            self.peak_concurrency = max(self.peak_concurrency, self._in_flight)
            self._changed.notify_all()
        try:
            return self._reply(call)
        finally:
            with self._changed:
                self._in_flight -= 1

    def _reply(self, call: Call) -> Response:
        if reason := objection(call):
            self.objections.append(reason)
            return Fault.bad_request(reason).response_for(call)
        reply = self.answer(call)
        if isinstance(reply, Fault):
            return reply.response_for(call)
        answer = Answer(reply) if isinstance(reply, str) else reply
        self.closing.wait(answer.delay)
        return Response(200, answer.body_for(call))
