"""Events that are too long to decode whole. As a string, one emoji makes a text four times its size."""

import io
import re
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import msgspec

from sessions_app.lib.masking import find, prepared

from .events import envelope, parse

LONG_BYTES = 2 * 2**20
_TWO_LEVELS = msgspec.json.Decoder(dict[str, dict[str, msgspec.Raw] | list[Any] | str | int | float | bool | None])
_TEXT_FIELD = re.compile(rb'"text": ?"')
# A stretch of a JSON string that parts no character, escape, surrogate pair or colour code.
_PIECE = re.compile(
    rb'(?:[^"\\]{1,1024}[\x80-\xbf]{0,3}|\\u001[bB]\[[0-9;?]{0,40}[A-Za-z]'
    rb"|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\[^u]){1,1024}"
)


class LongText:
    """A string in a log's line, and the credentials that it gives away."""

    def __init__(self, escaped: list[memoryview]) -> None:
        self._escaped = escaped
        self.stand_in = uuid4().hex
        buffer = io.BytesIO()
        buffer.writelines(map(prepared, self.pieces()))
        self.prepared = buffer.getvalue()
        self.findings = find(self.prepared)

    def pieces(self) -> Iterator[str]:
        return (parse(b'"%b"' % piece) for piece in self._escaped)


def set_aside(line: bytes) -> tuple[bytes, list[LongText]]:
    """The line with a stand-in for each long `text`, and those texts. Raises ValueError."""
    if len(line) <= LONG_BYTES:
        return line, []
    kind, _ = envelope(line)
    if kind.endswith((b"chunk", b"chunks", b"attempt")):
        # A streamed piece must be joined to the others before a credential in it can be recognised.
        return line, []
    if kind == b"assistant/message":
        line = _without_stream(line)
    whole, kept, texts = memoryview(line), bytearray(), []
    copied = end = 0
    while field := _TEXT_FIELD.search(line, end):
        end, escaped = field.end(), []
        while piece := _PIECE.match(line, end):
            escaped.append(whole[end : piece.end()])
            end = piece.end()
        if end - field.end() > LONG_BYTES:
            texts.append(LongText(escaped))
            kept += whole[copied : field.end()]
            kept += texts[-1].stand_in.encode()
            copied = end
    kept += whole[copied:]
    return bytes(kept), texts


def _without_stream(line: bytes) -> bytes:
    """A long reply's `stream` repeats it in millions of short strings."""
    event = parse(line, _TWO_LEVELS)
    if isinstance(data := event.get("data"), dict) and data.pop("stream", None) is not None:
        return msgspec.json.encode(event)
    return line
