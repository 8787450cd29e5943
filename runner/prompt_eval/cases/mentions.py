"""Tells, without parsing a golden set, whether it can name another file.

A file is named after `file://`, by a path with the extension of data or of Python, or by a folder's `/*`.
Whatever adds another way must add its sign here, or a change to that file alone would go unmeasured.
"""

import re

from prompt_eval.documents.read import READERS

SIGNS = (
    *(b"file:/", b"file:\\", b"/*", b".py", *(ending.encode() for ending in READERS)),
    # A template can compute a name, and a workbook is packed.
    *(b"{{", b"{%", b"pk\x03\x04"),
)
# JSON and YAML can spell a sign with escapes of ASCII characters, and YAML can break it over two lines.
ESCAPE = re.compile(rb"\\(?:(?:x|u00|u000000)[2-7]|[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9])")


def may_name_files(content: bytes) -> bool:
    lower = content.lower()
    return any(sign in lower for sign in SIGNS) or bool(ESCAPE.search(lower))
