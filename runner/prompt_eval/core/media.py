"""Images and PDFs. In text, a file is a mark with its digest, which a provider's writer swaps for its bytes.

So templates, cache keys and the judge handle media as they handle text, and no file stays in memory.
"""

import re
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from prompt_eval.core import limits
from prompt_eval.core.errors import BadInput
from prompt_eval.core.messages import Message
from prompt_eval.core.options import LEFTOVERS

PDF = "application/pdf"
PDF_NAME = "document.pdf"  # its own could give the answer away, and is no part of the cache's key
SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    PDF: rb"(?s).{0,1024}%PDF-",
}
# With those that cannot be sent, which must not be taken for text.
ENDINGS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"),
    *(".bmp", ".tif", ".tiff", ".heic", ".avif", ".mp3", ".wav", ".m4a", ".ogg", ".mp4", ".mov", ".docx"),
)
OPENING = "[media:"
MARK = re.compile(r"\[media:([0-9a-f]{32})(?::(\w+))?\]")
MOVED = "(see the attached file)"
ENCODED = re.compile(r'(?:data:[\w/+.-]*;base64,|(?<="data": "))([A-Za-z0-9+/]+=*)')
LONGEST_WORD = 200  # any longer, and it is an encoded file


@dataclass(frozen=True)
class Media:
    id: str
    name: str
    type: str
    size: int
    read: Callable[[], bytes]

    def base64(self) -> str:
        content = self.read()
        if _id_of(content) != self.id:
            raise BadInput(self.name, "the file changed during the run. Run again.")
        return b64encode(content).decode()

    def data_url(self) -> str:
        return f"data:{self.type};base64,{self.base64()}"


class Part(NamedTuple):
    media: Media
    detail: str | None  # OpenAI's level of it


KNOWN: dict[str, Media] = {}


def mark_of_file(name: str, read: Callable[[], bytes], place: object, declared: str = "") -> str:
    """`read` is called again whenever the file is sent."""
    content = read()
    kind = next((each for each, start in SIGNATURES.items() if re.match(start, content)), declared)
    if kind not in SIGNATURES:
        raise BadInput(place, f"`{name}` is no PNG, JPEG, WebP, GIF or PDF file. Convert it to one.")
    if len(content) > limits.MEDIA_BYTES:
        raise BadInput(
            place, f"`{name}` is larger than {limits.MEDIA_BYTES // 2**20} MiB. Shrink or split it."
        )
    own = _id_of(content)
    KNOWN.setdefault(own, Media(own, name, kind, len(content), read))
    return f"{OPENING}{own}]"


def mark_of_bytes(content: bytes, declared: str, place: object) -> str:
    if (own := _id_of(content)) in KNOWN:
        return f"{OPENING}{own}]"
    path = _save(content, _folder() / own)
    return mark_of_file(f"inline {declared}", path.read_bytes, place, declared)


def split(text: str) -> list[str | Part]:
    """Text that only looks like a mark stays text."""
    parts: list[str | Part] = []
    start = 0
    for found in MARK.finditer(text) if OPENING in text else ():
        if found[1] in KNOWN:
            parts += [text[start : found.start()], Part(KNOWN[found[1]], found[2])]
            start = found.end()
    return [each for each in (*parts, text[start:]) if not isinstance(each, str) or each.strip() or not parts]


def media_in(texts: Iterable[str]) -> Iterator[Media]:
    return (each.media for text in texts for each in split(text) if isinstance(each, Part))


def has_media(text: str) -> bool:
    return OPENING in text and any(media_in([text]))


def replaced(text: str, by: Callable[[Media], str]) -> str:
    if OPENING not in text:
        return text
    return MARK.sub(lambda found: by(KNOWN[found[1]]) if found[1] in KNOWN else found[0], text)


def named(text: str) -> str:
    """For people."""
    return replaced(text, lambda media: f"[{media.name}]")


def with_paths(text: str, folder: Path) -> str:
    """For the team's code. The copies are renewed, as an earlier call may have changed them."""

    def path_of(media: Media) -> str:
        folder.mkdir(exist_ok=True)
        return str(_save(media.read(), folder / f"{media.id}.{media.type.partition('/')[2]}"))

    return replaced(text, path_of)


def with_marks(text: str, folder: Path) -> str:
    """The reverse of `with_paths`."""
    if not KNOWN or str(folder) not in text:
        return text
    endings = "|".join(each.partition("/")[2] for each in SIGNATURES)
    path = rf"(?:file://)?{re.escape(str(folder))}/([0-9a-f]{{32}})\.(?:{endings})"
    return re.sub(path, rf"{OPENING}\1]", text)


def without_base64(text: str) -> str:
    """An application's request, with a short name for each file in it."""

    def name(found: re.Match[str]) -> str:
        try:
            content = b64decode(found[1])
        except ValueError:
            return found[0]
        if known := KNOWN.get(own := _id_of(content)):
            return f"[{known.name}]"
        is_file = found[0] != found[1] or len(content) > LONGEST_WORD
        return f"[file {own[:8]}, {len(content):,} bytes]" if is_file else found[0]

    return ENCODED.sub(name, text) if ";base64," in text or '"data": "' in text else text


def sendable(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Providers take files only from the user, so any other moves to the next message of theirs."""
    if not KNOWN:
        return messages
    found, waiting = [], ""
    for message in messages:
        if message.role == "user":
            message, waiting = message._replace(content=waiting + message.content), ""
        elif has_media(message.content):
            waiting += "".join(each[0] for each in MARK.finditer(message.content))
            message = message._replace(content=replaced(message.content, lambda _: MOVED))
        found.append(message)
    return (*found, *[Message("user", waiting)] * bool(waiting))


def _save(content: bytes, path: Path) -> Path:
    """Whole or not at all, as another thread may be reading it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
    return Path(partial.name).replace(path)


def _id_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


@cache
def _folder() -> Path:
    return Path(LEFTOVERS.enter_context(tempfile.TemporaryDirectory(prefix="prompt-eval-")))
