"""An image or a PDF as a part of a message, in any provider's spelling."""

import binascii
import re
from base64 import b64decode
from collections.abc import Callable
from typing import Any

from prompt_eval.core.errors import BadInput
from prompt_eval.core.media import MARK, mark_of_bytes
from prompt_eval.core.text import quote
from prompt_eval.files.documents.references import PREFIX
from prompt_eval.suites.prompts.roles import token

MEDIA_PARTS = ("image_url", "input_image", "image", "file", "input_file", "document")
ADDRESS_KEYS = ("image_url", "file", "source", "image", "url", "file_data", "data", "base64")
TYPE_KEYS = ("media_type", "mediaType", "mime_type", "mimeType")
# A part's address may be a template, so it stands between these until it is rendered.
EDGE = token(8)
BETWEEN_EDGES = re.compile(f"{EDGE}(\\w*):(.*?){EDGE}", re.DOTALL)
DATA_URL = re.compile(r"data:([\w/+.-]*)[^,]*;base64,")
BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}=*")


def attachment(address: str, detail: str = "") -> str:
    return f"{EDGE}{detail}:{address}{EDGE}"


def attachment_in(part: dict[str, Any], place: object) -> str:
    own = dict(part)
    while isinstance(address := next((own.pop(key) for key in ADDRESS_KEYS if own.get(key)), None), dict):
        own |= address
    if not isinstance(address, str):
        raise BadInput(
            place,
            f"the part {quote(part.get('type'))} holds no file. Give it a `file://` path or a data URL.",
        )
    kind = next((own[key] for key in TYPE_KEYS if own.get(key)), None)
    is_bare = (kind or BASE64.fullmatch(address)) and not address.startswith(("data:", PREFIX, "http"))
    detail = own.get("detail") if own.get("detail") in ("low", "high", "original") else ""
    return attachment(f"data:{kind or ''};base64,{address}" if is_bare else address, str(detail))


def with_attachments(text: str, load: Callable[[str], Any], place: object) -> str:
    """Rendered text, with a mark for each attachment. `load` takes a `file://` reference."""

    def mark(found: re.Match[str]) -> str:
        detail, address = found[1], found[2].strip()
        if address.startswith(PREFIX):
            address = str(load(address))
        elif (data := DATA_URL.match(address)) and not MARK.search(address):
            try:
                address = mark_of_bytes(b64decode(address[data.end() :]), data[1], place)
            except (binascii.Error, ValueError):
                raise BadInput(place, "a data URL is not base64. Encode the file again.") from None
        if not (own := MARK.search(address)):
            advice = "Put the file in the repository, and name it with `file://`: a URL's content can change."
            raise BadInput(place, f"{quote(address, 60)} is no image or PDF. {advice}")
        return f"{own[0][:-1]}:{detail}]" if detail else own[0]

    return BETWEEN_EDGES.sub(mark, text) if EDGE in text else text
