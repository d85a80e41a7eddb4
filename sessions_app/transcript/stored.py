"""Messages as the mirror holds them, read without a model instance for each, and their images in DSH's store."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from django.db.models import BinaryField, QuerySet, TextField, Value
from django.db.models.functions import Cast

from sessions_app.dsh.home.attachments import image_type
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.fences import open_file
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.models import Message, TextReader
from sessions_app.sql import mirror_as_it_stands


class Entry(msgspec.Struct, gc=False):
    """A message without its text."""

    position: int
    detail: dict[str, Any]
    turn: int
    opens_turn: bool
    time: int
    kind: str
    name: str
    failed: bool
    withdrawn: bool


def entries(messages: QuerySet[Message], reveal: bool) -> Iterator[tuple[Entry, bytes]]:
    """Each with its text in UTF-8. As a string, one emoji would make a long text four times the size."""
    revealed = Cast("unmasked", BinaryField()) if reveal else Value(None, BinaryField())
    rows = messages.values_list(revealed, "id", Cast("detail", TextField()), *Entry.__struct_fields__[2:])
    texts = TextReader()
    with mirror_as_it_stands():
        for unmasked, key, detail, *plain in rows.iterator(chunk_size=25):
            entry = Entry(key & LAST_POSITION, msgspec.json.decode(detail) if detail else {}, *plain)
            yield entry, unmasked or texts.whole(key)


class Image(NamedTuple):
    path: Path
    media_type: str


def attached_image(home: Home, detail: dict[str, Any] | None, index: int) -> Image | None:
    try:
        path = home.attachments / (detail or {}).get("attachments", [])[index]["path"]
        with open_file(path) as file:
            start = file.read(4)
    except (IndexError, OSError):
        return None
    # The type comes from the bytes and not from the log, so that no SVG or HTML is ever served.
    return Image(path, kind) if (kind := image_type(start)) else None
