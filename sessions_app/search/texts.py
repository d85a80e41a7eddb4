"""The text behind a key of the index."""

from sessions_app.lib.message_ids import KEY_MASK, LAST_POSITION, session_of
from sessions_app.models import TextReader
from sessions_app.sql import execute

_TITLE = "SELECT CAST(indexed_title AS BLOB) FROM sessions_app_session WHERE id = ?"


def indexed_text(reader: TextReader, key: int) -> bytes:
    """A message's masked text in UTF-8. Position 0 is the session's title, as the index has it."""
    if key & LAST_POSITION:
        return reader.whole(key & KEY_MASK)
    row = execute(_TITLE, [session_of(key)]).fetchone()
    return row[0] if row else b""
