"""A log's events as masked JSON."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from sessions_app.dsh.log.events import parse
from sessions_app.dsh.log.long_texts import LongText, set_aside
from sessions_app.dsh.log.streams import Event, without_streaming
from sessions_app.dsh.secrets.credentials import EventMask

# Under this key, which no JSON has, an event carries the texts that were set aside.
_LONG_TEXTS: Any = object()


def masked_events(lines: Iterable[bytes], mask: EventMask) -> Iterator[Iterable[bytes]]:
    """Each event, in pieces."""
    for event in without_streaming(_rows(lines)):
        long_texts = event.pop(_LONG_TEXTS, ())
        encoded = msgspec.json.encode(mask(event, long_texts))
        yield _filled_in(encoded, long_texts, mask) if long_texts else [encoded]


def _rows(lines: Iterable[bytes]) -> Iterator[tuple[bytes, Event]]:
    for line in lines:
        try:
            shortened, long_texts = set_aside(line)
            event = parse(shortened)
        except ValueError:
            continue
        if isinstance(event, dict):
            event[_LONG_TEXTS] = long_texts
            yield shortened, event


def _filled_in(encoded: bytes, long_texts: list[LongText], mask: EventMask) -> Iterator[bytes]:
    by_stand_in = {text.stand_in.encode(): text for text in long_texts}
    for part in re.split(b"(%b)" % b"|".join(by_stand_in), encoded):
        if text := by_stand_in.pop(part, None):
            yield from (msgspec.json.encode(piece)[1:-1] for piece in mask.pieces_of(text))
        else:
            yield part
