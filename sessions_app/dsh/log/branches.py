"""An older DSH that shares a home goes on appending to its own generation after a newer one has converted it."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from . import events
from .frames import whole_lines
from .generations import generations

_HEADER = msgspec.json.Decoder(events.Header)
_TURN_START = msgspec.json.Decoder(events.Event[events.TurnStart])


class Branch(NamedTuple):
    """The end of an older generation, whose turns no later one holds."""

    path: str
    first_line: int  # counted from 0

    def lines(self) -> Iterator[bytes]:
        return islice(whole_lines(self.path), self.first_line, None)


class _Outline(NamedTuple):
    identity: tuple[str, float] | None
    turns: list[tuple[int, float]]  # the line and time of each start


def branches(directory: str) -> list[Branch]:
    """Conversion renumbers events but keeps their times, so a turn is known by when it started. Raises OSError."""
    paths = [os.path.join(directory, name) for _, name in reversed(generations(os.listdir(directory)))]
    outlines = [_outline(path) for path in paths]
    known: set[float] = set()
    found = []
    for path, outline in zip(paths, outlines, strict=True):
        first_line = None
        for line, time in reversed(outline.turns):
            if time in known:
                break
            first_line = line
        if outline.identity and outline.identity == outlines[0].identity:
            known.update(time for _, time in outline.turns)
            if path != paths[0] and first_line is not None:
                found.append(Branch(path, first_line))
    return found


def _outline(path: str) -> _Outline:
    identity, turns = None, []
    for number, line in enumerate(whole_lines(path)):
        try:
            kind, _ = events.envelope(line)
            if kind == b"turn/start":
                turns.append((number, events.parse(line, _TURN_START).time))
            elif kind == b"session" and not identity:
                header = events.parse(line, _HEADER)
                identity = header.id, header.created_at
        except ValueError:
            continue
    return _Outline(identity, turns)
