"""Files other than logs: DSH's JSON stores, which can be redacted, and any others, which can only be searched."""

import codecs
import json
from pathlib import Path

from sessions_app.dsh.log.writer import encode

from .documents import DocumentRedactor
from .text import Redactor

_READ_BYTES = 2**20


def redacted_store(path: Path, redactor: Redactor, has_met_secret: bool = False) -> tuple[bytes, int]:
    """The new content, and the number of replacements. Raises OSError."""
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if not has_met_secret and not redactor.may_be_in(data):
        return data, 0
    document, text = DocumentRedactor(redactor, has_met_secret), data.decode(errors="replace")
    try:
        return encode(document.redact(json.loads(text))), document.count
    except (ValueError, RecursionError):
        return document.text(text).encode(), document.count


def file_holds(path: Path, redactor: Redactor) -> bool:
    """Raises OSError."""
    window = b""
    with open(path, "rb") as file:
        while data := file.read(_READ_BYTES):
            window = window[-redactor.longest :] + data if redactor.longest else data
            if redactor.is_in(window):
                return True
    return False
