"""A session's folder holds one log for each format that it was written in. The highest is the session.

An older DSH that shares a home goes on appending to its own generation after a newer one has converted it.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import msgspec

from sessions_app.lib.fences import list_folder

from . import events
from .frames import COMPRESSED_SUFFIX, PLAIN_SUFFIX, whole_lines

LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]{0,8}))?\.jsonl(\.zstd)?")
_HEADER = msgspec.json.Decoder(events.Header)
_TURN_START = msgspec.json.Decoder(events.Event[events.TurnStart])


class Generation(NamedTuple):
    version: int
    name: str


def generations(names: Iterable[str]) -> list[Generation]:
    """The logs among these file names, oldest first."""
    return sorted(filter(None, map(_generation_named, names)))


@lru_cache
def _generation_named(name: str) -> Generation | None:
    """Cached, because a scan meets the same few names in thousands of folders."""
    match = LOG_NAME.fullmatch(name)
    return Generation(int(match[1] or 0), name) if match else None


def current_generation(names: Iterable[str]) -> Generation | None:
    found = generations(names)
    return found[-1] if found else None


def log_name(version: int, compressed: bool) -> str:
    return "session" + (f".v{version}" if version else "") + PLAIN_SUFFIX + (COMPRESSED_SUFFIX if compressed else "")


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
    """A sync asks this, so it decodes only the starts of turns, whose times conversion keeps. Raises OSError."""
    paths = [os.path.join(directory, name) for _, name in reversed(generations(list_folder(directory)))]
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
