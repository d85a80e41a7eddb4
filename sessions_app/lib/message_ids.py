"""A message's key packs its session and position, so one session's messages are one range of the table.

The search index adds the message's source on top. A query can then filter and rank by session and by source
without reading a single message.
"""

# The index stores the gaps between keys, so every bit costs space. These hold 8 million messages and sessions.
POSITION_BITS = 23
SOURCE_SHIFT = 46
LAST_POSITION = (1 << POSITION_BITS) - 1
KEY_MASK = (1 << SOURCE_SHIFT) - 1


def message_key(session_pk: int, position: int) -> int:
    return session_pk << POSITION_BITS | position


def index_key(key: int, source: int) -> int:
    return source << SOURCE_SHIFT | key


def session_of(key: int) -> int:
    """Of a message key or an index key."""
    return (key & KEY_MASK) >> POSITION_BITS


def message_id(session_id: str, position: int) -> str:
    return f"{session_id}:{position}"
