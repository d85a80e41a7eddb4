"""What the messages say, which is stored apart from their rows."""

from collections.abc import Iterable

from django.db import models

from sessions_app.lib import packing
from sessions_app.sql import execute, execute_many

_BLOCK_AT = "SELECT id, packed FROM sessions_app_textblock WHERE id <= ? ORDER BY id DESC LIMIT 1"
_LONGEST_CHARACTER = 4


class TextBlock(models.Model):
    """The masked texts of a run of one session's messages."""

    id = models.IntegerField(primary_key=True)  # of the first of them
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"texts from message {self.id}"


class TextReader:
    """Keeps the block that it read last, so use one for a run of messages, and a new one after any write."""

    def __init__(self) -> None:
        self._first = 0
        self._texts: list[bytes] = []

    def whole(self, key: int) -> bytes:
        """In UTF-8. A message that has just left the mirror has none."""
        if not self._holds(key) and (block := execute(_BLOCK_AT, [key]).fetchone()):
            self._keep(*block)
        return self._kept(key)

    def opening(self, key: int, characters: int) -> str:
        """However long the text is, only its start is unpacked."""
        most = characters * _LONGEST_CHARACTER
        if not self._holds(key) and (block := execute(_BLOCK_AT, [key]).fetchone()):
            first, packed = block
            if first == key and packing.is_oversized(packed):
                return packing.unpack_start(packed, most).decode(errors="ignore")[:characters]
            self._keep(first, packed)
        return self._kept(key)[:most].decode(errors="ignore")[:characters]

    def _holds(self, key: int) -> bool:
        return 0 <= key - self._first < len(self._texts)

    def _keep(self, first: int, packed: bytes) -> None:
        self._first, self._texts = first, packing.unpack(packed)

    def _kept(self, key: int) -> bytes:
        return self._texts[key - self._first] if self._holds(key) else b""


def store_blocks(blocks: Iterable[tuple[int, bytes]]) -> None:
    execute_many("INSERT OR REPLACE INTO sessions_app_textblock (id, packed) VALUES (?, ?)", blocks)


def rewrite_text(key: int, text: bytes) -> None:
    first, packed = execute(_BLOCK_AT, [key]).fetchone()
    texts = packing.unpack(packed)
    texts[key - first] = text
    # The new text may be longer, and no longer fit.
    store_blocks(packing.blocks_of(texts, first))
