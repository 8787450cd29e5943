"""What is said to a model and what comes back, whichever provider carries it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from prompt_eval.core.values import digest

Role = Literal["system", "user", "assistant", "tool"]
# `refused` is the model's own refusal, and `blocked` that of the provider's filter. `rejected`: the provider
# could not answer this request, such as one that is too long.
Finish = Literal["done", "truncated", "refused", "blocked", "rejected"]
DEFAULT_TIMEOUT = 600.0  # seconds for one reply
PROBE, MOST_PIECES = 64, 100  # for `Spliced`


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not JSON


class Message(NamedTuple):
    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    # A message with tool calls in the provider's own form. Servers want it back as it came.
    native: tuple[Any, ...] = ()


def keys_of(messages: Iterable[Message]) -> list[tuple[object, ...]]:
    """What caches, case ids and recordings know messages by. A new field may join only where it is set."""
    return [(each.role, each.content, each.tool_calls, each.tool_call_id, each.native) for each in messages]


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    strict: bool | None = None


class OutputFormat(NamedTuple):
    """Structured output. Without a schema it asks for any JSON object."""

    schema: Mapping[str, Any] | None
    name: str = "output"
    strict: bool | None = None


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


class Header(NamedTuple):
    name: str
    value: str = ""
    variable: str = ""  # it holds the value, which is then a secret


class Endpoint(NamedTuple):
    """Where calls go and which key goes with them. Empty means the provider's own."""

    base_url: str | None = None
    api_key_env: str | None = None
    reply_path: str | None = None
    headers: tuple[Header, ...] = ()


class Model(NamedTuple):
    provider: str
    name: str
    endpoint: Endpoint = Endpoint()
    api: str | None = None
    timeout: float | None = None
    price: Price | None = None

    @property
    def id(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Setup:
    """Everything in a request but its messages."""

    model: Model
    params: Mapping[str, Any] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()
    output: OutputFormat | None = None
    # How many leading messages all cases share: the part that is worth the provider's prompt cache.
    shared_messages: int = 0
    # Structured output that only helps: it is left out where a server does not take it.
    helpful_output: OutputFormat | None = None

    @cached_property
    def digest(self) -> str:
        # The order of a schema's properties is the order in which the model writes them, so it counts.
        ordered = repr((self.tools, self.output))
        return digest(self.model.id, self.model.api, self.params, ordered)


class Attached(NamedTuple):
    """What a builder returns for one case beside its messages."""

    params: Mapping[str, Any]
    tools: tuple[Tool, ...]
    output: OutputFormat | None
    model: str  # only to notice a change


class Spliced(NamedTuple):
    """A long message, kept as its difference from another. Most cases of a suite send much the same."""

    empty: Message
    like: str
    pieces: tuple[str | slice, ...]  # its own text, or a part of `like`

    @classmethod
    def of(cls, message: Message, like: str) -> "Spliced":
        text, at, pieces = message.content, 0, list[str | slice]()
        while text:
            size = shared_start(text, like[at:])
            pieces.append(slice(at, at + size))
            # Skips ever further into the text, until a sample of it is found again.
            text, at, own = text[size:], at + size, PROBE
            while own < len(text) and (found := like.find(text[own : own + PROBE], at)) < 0:
                own *= 2
            is_last = own >= len(text) or len(pieces) > MOST_PIECES
            pieces.append(text if is_last else text[:own])
            text, at = ("", at) if is_last else (text[own:], found)
        return cls(message._replace(content=""), like, tuple(pieces))

    def whole(self) -> Message:
        texts = [each if isinstance(each, str) else self.like[each] for each in self.pieces]
        return self.empty._replace(content="".join(texts))


def shared_start(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    size, step = 0, 2**14
    while step:
        piece = other[size : size + step]
        if piece and one.startswith(piece, size):
            size += len(piece)
        else:
            step //= 2
    return size


@dataclass(frozen=True, slots=True, eq=False)
class Script:
    """Our part in one exchange."""

    stored: tuple[Message | Spliced, ...]
    followups: tuple[str, ...] = ()  # the user's later turns
    tool_results: Mapping[str, Any] | None = None
    attached: Attached | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Script) and self._parts() == other._parts()

    def _parts(self) -> tuple[object, ...]:
        return self.messages, self.followups, self.tool_results, self.attached

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple([each.whole() if isinstance(each, Spliced) else each for each in self.stored])

    @property
    def key(self) -> tuple[object, ...]:
        key = keys_of(self.messages), self.followups, self.tool_results
        return (*key, repr(self.attached)) if self.attached else key

    def applied_to(self, setup: Setup) -> Setup:
        """The config's tools, schema and parameters count before a builder's."""
        if not (own := self.attached):
            return setup
        params = {**own.params, **setup.params}
        return replace(
            setup, params=params, tools=setup.tools or own.tools, output=setup.output or own.output
        )


class Request(NamedTuple):
    setup: Setup
    messages: tuple[Message, ...]
    # An application's own request, which is sent as it is. Then `messages` only say how large it is.
    body: str = ""
    headers: tuple[tuple[str, str], ...] = ()


class Reply(NamedTuple):
    text: str
    finish: Finish = "done"
    detail: str = ""  # why it was blocked or rejected
    tool_calls: tuple[ToolCall, ...] = ()
    native: tuple[Any, ...] = ()
    served_by: str = ""
    input_tokens: int | None = None  # includes the cached ones
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    seconds: float = 0
    cost: float | None = None
    drawn_at: int = 0  # Unix time
    body: str = ""  # the whole response, for an application

    @property
    def is_rejected(self) -> bool:
        return self.finish in ("blocked", "rejected")

    @property
    def is_whole(self) -> bool:
        """Whether the model had its say. Any other reply may be the work of an outage."""
        has_content = bool(self.tool_calls or self.text.strip())
        # An application may mean to cut a reply short.
        is_done = self.finish == "done" or (self.finish == "truncated" and bool(self.body))
        return self.finish == "refused" or (is_done and has_content)
