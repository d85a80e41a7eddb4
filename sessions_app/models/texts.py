"""What the messages say, which is stored apart from their rows."""

from django.db import models

from sessions_app.lib import text_blocks
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.sql import execute, execute_many

_BLOCK_AT = "SELECT id, packed FROM sessions_app_textblock WHERE id <= ? ORDER BY id DESC LIMIT 1"
_STORE = "INSERT OR REPLACE INTO sessions_app_textblock (id, packed) VALUES (?, ?)"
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
            if first == key and text_blocks.is_oversized(packed):
                return text_blocks.unpack_start(packed, most).decode(errors="ignore")[:characters]
            self._keep(first, packed)
        return self._kept(key)[:most].decode(errors="ignore")[:characters]

    def _holds(self, key: int) -> bool:
        return 0 <= key - self._first < len(self._texts)

    def _keep(self, first: int, packed: bytes) -> None:
        self._first, self._texts = first, text_blocks.unpack(packed)

    def _kept(self, key: int) -> bytes:
        return self._texts[key - self._first] if self._holds(key) else b""


def add_blocks(blocks: list[tuple[int, bytes]]) -> None:
    """A run of one session's. A log that is followed as it grows fills its last block before it starts another."""
    first_key, first_packed = blocks[0]
    is_continued = first_key & LAST_POSITION > 1
    if is_continued and not text_blocks.is_oversized(first_packed):
        last_key, last_packed = execute(_BLOCK_AT, [first_key - 1]).fetchone()
        if not text_blocks.is_oversized(last_packed):
            joined = text_blocks.unpack(last_packed) + text_blocks.unpack(first_packed)
            blocks = [*text_blocks.blocks_of(joined, last_key), *blocks[1:]]
    execute_many(_STORE, blocks)


def drop_texts_after(key: int) -> None:
    """Those of the later messages in the same session."""
    execute("DELETE FROM sessions_app_textblock WHERE id > ? AND id <= ?", [key, key | LAST_POSITION])
    if key & LAST_POSITION:
        first, packed = execute(_BLOCK_AT, [key]).fetchone()
        if not text_blocks.is_oversized(packed):
            execute(_STORE, [first, text_blocks.pack(text_blocks.unpack(packed)[: key - first + 1])])
