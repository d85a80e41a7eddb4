"""Whether a session's current log holds all that an older generation does.

Conversion renumbers, renames and reshapes events, but keeps the time of each and all that was said in it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import events
from .frames import Damage, read_lines

# The fields that hold what people, the model and tools wrote.
_SAID = frozenset({"text", "arguments", "title", "attachmentId"})
# Formats 0 and 1 log a reply's stream piece by piece before the reply itself. Conversion folds the pieces into it.
_PIECES = ("/chunk", "-chunks")


@dataclass
class _Content:
    identity: tuple[object, object] | None = None
    times: Counter[str] = field(default_factory=Counter)
    texts: set[int] = field(default_factory=set)  # hashed, so that a long log needs little memory
    ends_in_a_stream: bool = False


def is_contained(older: str, current: str) -> bool:
    """False too if any part of either log cannot be read."""
    try:
        old, new = _content(older), _content(current)
    except (OSError, ValueError, RecursionError):
        return False
    is_same_session = old.identity is not None and old.identity == new.identity
    return is_same_session and not old.ends_in_a_stream and old.times <= new.times and old.texts <= new.texts


def _content(path: str) -> _Content:
    content = _Content()
    for event in _events(path):
        kind = str(event.get("type"))
        content.ends_in_a_stream = kind.endswith(_PIECES)
        if kind == "session" and content.identity is None:
            content.identity = event.get("id"), event.get("createdAt")
        elif not content.ends_in_a_stream:
            content.times[str(event.get("time"))] += 1
            content.texts.update(map(hash, _said_in(event)))
    return content


def _events(path: str) -> Iterator[dict[str, Any]]:
    with open(path, "rb") as file:
        for piece in read_lines(file, path.endswith(".zstd")):
            if isinstance(piece, Damage):
                raise ValueError(piece.fault)
            for event in map(events.parse, piece.lines):
                if not isinstance(event, dict):
                    raise ValueError("not an event")
                yield event


def _said_in(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _said_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from [item] if name in _SAID and isinstance(item, str) else _said_in(item)
