"""Whether two logs hold the same conversation, or one of them goes further.

Converting, moving, renaming, repairing and redacting all renumber or reshape events, but keep the time of each and
what was said in it. So the two logs are walked side by side in the order of time, and only fingerprints are kept.
"""

import heapq
import os
import stat
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

from sessions_app.dsh.repair.calls import LOST_TOOL
from sessions_app.dsh.repair.images import LOST_IMAGE
from sessions_app.dsh.repair.shapes import Json, part
from sessions_app.dsh.secrets.redactor import MARK
from sessions_app.lib.fences import list_folder, open_file, status_of

from . import events
from .frames import Damage, Lines, is_compressed, read_lines
from .generations import generations
from .salvage import salvage
from .vocabulary import CALL, PROMPT, REPLY, RESULT, is_chunk

# The path of a log or of a session's folder, or what `read_lines` gives for each generation, oldest first.
Source = str | os.PathLike[str] | list[Iterator[Lines | Damage]]

_PROMPTS = (PROMPT, "steering/message")
_NESTED_CALLS = ("tool/ptc-dispatch", "tool/code-dispatch")
# What else a person types, and the fields that hold it.
_TYPED = ("command/run", "feedback/record", "goal/change")
_TYPED_FIELDS = ("name", "args", "text", "note", "objective")
# DSH makes these results up after a crash, and so does a repair.
_STAND_INS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
_MOST_AT_ONCE = 64


class Relation(StrEnum):
    """Of the first log to the second."""

    SAME = "same"
    AHEAD = "ahead"
    BEHIND = "behind"
    DIVERGED = "diverged"


@dataclass
class Side:
    """One of the two, and what only it holds."""

    identity: tuple[object, object] | None = None  # the header's id and time of creation
    is_damaged: bool = False  # its current log lacks a header, or has a part that cannot be read
    own_messages: int = 0  # prompts, replies, calls and results
    own_other_events: int = 0  # titles, broken-off replies and bookkeeping, which make no conversation
    parts_at: float | None = None  # the time of its first own message
    last_rename: tuple[float, str] | None = None  # when a person last gave it a title, and which
    # What it has redacted and the other still shows. These are secrets: never show or store one.
    redacted: set[str] = field(default_factory=set, repr=False)


class Comparison(NamedTuple):
    first: Side
    second: Side

    @property
    def relation(self) -> Relation:
        if self.first.own_messages:
            return Relation.DIVERGED if self.second.own_messages else Relation.AHEAD
        return Relation.BEHIND if self.second.own_messages else Relation.SAME

    @property
    def first_is_redundant(self) -> bool:
        """Stricter than being behind: the second is sound, and has even the first's titles and bookkeeping."""
        first, second = self
        are_sound = not first.is_damaged and not second.is_damaged
        return are_sound and first.identity == second.identity and not first.own_messages + first.own_other_events


class _Saying(NamedTuple):
    time: float
    kind: str  # empty for an event that makes no conversation
    texts: tuple[str, ...] = ()
    # A repair puts a lost prompt or call back at another time, from the event that queued or announced it.
    alias: object = None

    @property
    def fingerprints(self) -> tuple[int, ...]:
        """The other log holds it if it has either."""
        timed = hash((self.time, self.kind, self.texts))
        return (timed, hash((self.alias, self.kind, self.texts))) if isinstance(self.alias, str) else (timed,)


class _Unmatched:
    """What one log said at a time when the other did not. It may yet turn up there at another place."""

    def __init__(self) -> None:
        self.messages: dict[tuple[int, ...], float] = {}
        self.other_events: set[int] = set()

    def add(self, sayings: Iterable[_Saying]) -> None:
        for saying in sayings:
            if saying.kind:
                self.messages[saying.fingerprints] = saying.time
            else:
                self.other_events.update(saying.fingerprints)

    def fingerprints(self) -> Iterator[int]:
        yield from self.other_events
        for fingerprints in self.messages:
            yield from fingerprints

    def settle(self, side: Side, other: "_Unmatched", shared: Iterable[int]) -> None:
        wanted = set(self.fingerprints())
        held = wanted.intersection(shared) | wanted.intersection(other.fingerprints())
        times = []
        for fingerprints, time in self.messages.items():
            if held.isdisjoint(fingerprints):
                times.append(time)
                held.update(fingerprints)
        side.own_messages, side.parts_at = len(times), min(times, default=None)
        side.own_other_events = len(self.other_events - held)


def compare(first: Source, second: Source) -> Comparison:
    """Reads each once, and past any damage. Raises OSError."""
    comparison, shared = Comparison(Side(), Side()), array("q")
    only_first, only_second = _Unmatched(), _Unmatched()
    for ours, theirs in _side_by_side(_moments(first, comparison.first), _moments(second, comparison.second)):
        pairs = [(one, other) for one in ours for other in theirs if _agree(one, other, comparison)]
        matched = {id(saying): saying for pair in pairs for saying in pair}
        shared.extend({fingerprint for saying in matched.values() for fingerprint in saying.fingerprints})
        only_first.add(saying for saying in ours if id(saying) not in matched)
        only_second.add(saying for saying in theirs if id(saying) not in matched)
    only_first.settle(comparison.first, only_second, shared)
    only_second.settle(comparison.second, only_first, shared)
    return comparison


_Moment = list[_Saying]


def _side_by_side(first: Iterator[_Moment], second: Iterator[_Moment]) -> Iterator[tuple[_Moment, _Moment]]:
    ours, theirs = next(first, []), next(second, [])
    while ours or theirs:
        time = min(moment[0].time for moment in (ours, theirs) if moment)
        is_ours, is_theirs = (bool(moment) and moment[0].time == time for moment in (ours, theirs))
        yield ours if is_ours else [], theirs if is_theirs else []
        ours = next(first, []) if is_ours else ours
        theirs = next(second, []) if is_theirs else theirs


def _agree(one: _Saying, other: _Saying, comparison: Comparison) -> bool:
    if (one.kind, len(one.texts)) != (other.kind, len(other.texts)):
        return False
    redacted_in_first: list[str] = []
    redacted_in_second: list[str] = []
    for ours, theirs in zip(one.texts, other.texts, strict=True):
        if ours == theirs or _is_lost_attachment(ours, theirs):
            continue
        if (secrets := _under_marks(ours, theirs)) is not None:
            redacted_in_first += secrets
        elif (secrets := _under_marks(theirs, ours)) is not None:
            redacted_in_second += secrets
        elif not _are_redacted_apart(ours, theirs):
            return False
    comparison.first.redacted.update(redacted_in_first)
    comparison.second.redacted.update(redacted_in_second)
    return True


def _is_lost_attachment(one: str, other: str) -> bool:
    """An attachment reads as the note that a repair leaves in the place of a lost one, followed by its id."""
    return LOST_IMAGE in (one, other) and one.startswith(LOST_IMAGE) and other.startswith(LOST_IMAGE)


def _under_marks(redacted: str, plain: str) -> list[str] | None:
    """What the marks stand for, if they are all that tells the one text from the other."""
    head, *rest = redacted.split(MARK)
    if not rest or not plain.startswith(head) or not plain.endswith(rest[-1]):
        return None
    secrets, start, end = [], len(head), len(plain) - len(rest[-1])
    for between in rest[:-1]:
        if (found := plain.find(between, start + 1, end)) < 0:
            return None
        secrets.append(plain[start:found])
        start = found + len(between)
    return [secret for secret in [*secrets, plain[start:end]] if MARK not in secret] if start < end else None


def _are_redacted_apart(one: str, other: str) -> bool:
    """Each has lost another secret, so only their ends can be held against each other."""
    if MARK not in one or MARK not in other:
        return False
    short_head, long_head = sorted((text.partition(MARK)[0] for text in (one, other)), key=len)
    short_tail, long_tail = sorted((text.rpartition(MARK)[2] for text in (one, other)), key=len)
    return long_head.startswith(short_head) and long_tail.endswith(short_tail)


def _moments(source: Source, side: Side) -> Iterator[_Moment]:
    logs = source if isinstance(source, list) else [_read(path) for path in _log_paths(os.fspath(source))]
    # An older generation counts for its turns alone: an older DSH may have gone on in it.
    streams = [_sayings(log, side if log is logs[-1] else Side()) for log in logs]
    for _, sayings in groupby(heapq.merge(*streams, key=attrgetter("time")), key=attrgetter("time")):
        while moment := list(islice(sayings, _MOST_AT_ONCE)):
            yield moment
    side.is_damaged |= side.identity is None


def _log_paths(path: str) -> list[str]:
    is_folder = stat.S_ISDIR(status_of(path).st_mode)
    return [os.path.join(path, name) for _, name in generations(list_folder(path))] if is_folder else [path]


def _read(path: str) -> Iterator[Lines | Damage]:
    with open_file(path) as file:
        yield from read_lines(file, is_compressed(path))


def _sayings(log: Iterator[Lines | Damage], side: Side) -> Iterator[_Saying]:
    time, last_chunk = 0.0, None
    for event in _events(log, side):
        kind, data = event["type"], part(event, "data")
        # Conversion folds chunks into their reply, but those at the very end have none yet.
        last_chunk = event if is_chunk(kind) else None
        if kind == "session":
            side.identity = side.identity or (event.get("id"), event.get("createdAt"))
        elif not last_chunk:
            # A repair gives an event that has lost its time that of the one before.
            time = event["time"] if type(event.get("time")) is int else time
            if kind == "session/title" and part(data, "source").get("kind") == "user":
                side.last_rename = time, str(data.get("title", ""))
            yield _Saying(time, "")
            yield from _said_in(event, time)
    if last_chunk:
        yield _Saying(time, "", (repr(last_chunk),))


def _events(log: Iterator[Lines | Damage], side: Side) -> Iterator[Json]:
    for piece in log:
        if isinstance(piece, Damage):
            side.is_damaged = True
            continue
        for line in piece.lines:
            if event := _event(line):
                yield event
            else:
                side.is_damaged = True
                yield from filter(None, map(_event, salvage(line).lines))


def _event(line: bytes) -> Json | None:
    try:
        event = events.parse(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and isinstance(event.get("type"), str) else None


def _said_in(event: Json, time: float) -> Iterator[_Saying]:
    kind, data = event["type"], part(event, "data")
    message = part(data, "message") or data
    if kind in _PROMPTS:
        yield from _message(time, PROMPT, message, message.get("id"))
    elif kind == "agent/inbox/spliced":
        for queued in _objects(data.get("inserted")):
            yield from _message(time, PROMPT, queued, queued.get("id"))
    elif kind == REPLY:
        yield from _message(time, REPLY, message)
        for block in _objects(message.get("content")):
            yield from _call(time, block, block.get("id")) if block.get("type") == "tool-call" else ()
    elif kind == CALL:
        yield from _call(time, data, data.get("callId"))
    elif kind == RESULT or kind in _NESTED_CALLS:
        is_shortened_copy = isinstance(event.get("surfaceOp"), dict)
        if not is_shortened_copy and part(data, "error").get("code") not in _STAND_INS:
            yield _Saying(time, RESULT, tuple(_texts(message.get("content"))))
    elif kind in _TYPED:
        fields = data | part(data, "item") | part(data, "goal")
        yield _Saying(time, kind, tuple(str(fields[name]) for name in _TYPED_FIELDS if fields.get(name)))


def _message(time: float, kind: str, message: Json, alias: object = None) -> Iterator[_Saying]:
    if texts := tuple(_texts(message.get("content"))):
        yield _Saying(time, kind, texts, alias)


def _call(time: float, call: Json, call_id: object) -> Iterator[_Saying]:
    if call.get("name") != LOST_TOOL:
        yield _Saying(time, CALL, tuple(_leaves(events.parse_arguments(call.get("arguments")))), call_id)


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str) and content:
        yield content
    for block in _objects(content):
        if block.get("type") == "tool-result":
            yield from _texts(block.get("content"))
        elif block.get("type") in ("image", "file"):
            yield f"{LOST_IMAGE}{part(block, 'attachment').get('attachmentId', '')}"
        elif block.get("text"):
            yield str(block["text"])


def _leaves(arguments: Any) -> Iterator[str]:
    """A redaction may change how the arguments are laid out, and turn a number into a text."""
    pending = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
        else:
            yield str(value)
