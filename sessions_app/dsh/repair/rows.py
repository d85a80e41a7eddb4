"""A log's lines as rows, with what is wrong between them: corrupt data, repeats and a crash that never happened."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from itertools import chain, pairwise
from typing import BinaryIO, NamedTuple

import msgspec
import zstandard

from sessions_app.dsh.log import events
from sessions_app.dsh.log.frames import Lines, read_lines
from sessions_app.dsh.log.problems import Fault
from sessions_app.dsh.log.salvage import salvage
from sessions_app.dsh.log.vocabulary import RESULT

from .fields import width_of
from .flaws import Flaw
from .ledger import Row
from .shapes import is_count, part

_DECODER = msgspec.json.Decoder()
_CLOSERS = ("step/end", "turn/end", "session/end-seed")
_CRASH_CODES = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
_MOST_CLOSERS = 1000


class Framing(Enum):
    WHOLE = auto()
    CUT_SHORT = auto()
    BROKEN = auto()


class Repeat(NamedTuple):
    """A line that the log has held before."""

    type: str


class Garbled(NamedTuple):
    """A line that DSH cannot read. The whole events in it follow as rows."""

    rest: str


Reading = Row | Repeat | Garbled | Flaw


def framing_of(file: BinaryIO, offset: int = 0, frames: float = math.inf) -> Framing:
    """Follow the frames by their stated sizes alone. That is how DSH tells an unfinished write from damage."""
    size = file.seek(0, os.SEEK_END)
    while offset < size and frames > 0:
        frames -= 1
        file.seek(offset)
        head = file.read(5)
        if len(head) >= 4 and not head.startswith(zstandard.FRAME_HEADER):
            return Framing.BROKEN
        if len(head) < 5:
            return Framing.CUT_SHORT
        if head[4] & 0b11000:
            return Framing.BROKEN
        offset += zstandard.frame_header_size(head)
        is_last = False
        while not is_last:
            file.seek(offset)
            if len(head_of_block := file.read(3)) < 3:
                return Framing.CUT_SHORT
            block = int.from_bytes(head_of_block, "little")
            is_last, kind, length = bool(block & 1), block >> 1 & 3, block >> 3
            if kind == 3:
                return Framing.BROKEN
            offset += 3 + (1 if kind == 1 else length)
        offset += 4 if head[4] & 0b100 else 0
    return Framing.WHOLE if offset <= size else Framing.CUT_SHORT


def decode_row(line: bytes) -> Row | None:
    try:
        row = Row(_DECODER.decode(line), line)
    except (ValueError, RecursionError):
        try:
            # Half a surrogate pair, which providers refuse, or bytes that are not UTF-8. A repair writes U+FFFD.
            row = Row(events.parse(b" " + line), line, is_changed=True)
        except ValueError:
            return None
    if not isinstance(row.event, dict):
        return None
    if not isinstance(row.event.get("type"), str) and "data" in row.event:
        row.put(row.event, "type", "")
    return row if isinstance(row.event.get("type"), str) else None


def _rows_in(line: bytes) -> list[Row]:
    if row := decode_row(line):
        return [row]
    return [replace(row, is_salvaged=True) for row in map(decode_row, salvage(line).lines) if row]


def read_rows(file: BinaryIO, compressed: bool, framing: Framing, version: int) -> Iterator[Reading]:
    """One item for each line, and one for each unreadable stretch."""
    return _numbered(_without_false_crashes(_rows(file, compressed, framing)), version)


def _numbered(items: Iterator[Reading], version: int) -> Iterator[Reading]:
    """A row that is out of step with both of its neighbours merely has the wrong number."""
    expected = 0
    for item, following in pairwise(chain(items, [None])):
        if isinstance(item, Row) and item.type != "session":
            item.width, written = width_of(item.event, version), item.event.get(item.seq_key)
            fills_the_place = _seq_of(following) == expected + item.width
            item.seq = written if is_count(written) and not fills_the_place else expected
            expected = item.seq + item.width
        if item is not None:
            yield item


def _seq_of(item: Reading | None) -> object:
    return item.event.get(item.seq_key) if isinstance(item, Row) else None


def _rows(file: BinaryIO, compressed: bool, framing: Framing) -> Iterator[Reading]:
    may_end_early = not compressed or framing == Framing.CUT_SHORT
    seen: set[int] = set()
    for piece in read_lines(file, compressed):
        if not isinstance(piece, Lines):
            if piece.fault == Fault.TORN_TAIL and not may_end_early:
                yield Flaw.BAD_LINE
            else:
                yield Flaw(piece.fault)
            continue
        if piece.lacks_newline:
            yield Flaw.TORN_TAIL if may_end_early else Flaw.RESAVED
        for line in piece.lines:
            rows = _rows_in(line)
            if not rows or rows[0].is_salvaged:
                yield Garbled(salvage(line).rest)
            for row in rows:
                # A line has its own number in it, so no two are equal by chance.
                if hash(row.line) not in seen:
                    seen.add(hash(row.line))
                    yield row
                elif not row.is_salvaged:
                    yield Repeat(row.type)


def _without_false_crashes(items: Iterator[Reading]) -> Iterator[Reading]:
    """A second DSH closes a turn that looks abandoned; then the first goes on with it, under the same numbers."""
    held: list[Row] = []
    for item in items:
        if held and isinstance(item, Row) and (start := _start_of_false_ending(held, item)) is not None:
            yield from held[:start]
            yield from [Flaw.FALSE_CRASH] * (len(held) - start)
            held = []
        if isinstance(item, Row) and _may_close_a_crash(item) and len(held) < _MOST_CLOSERS:
            held.append(item)
        else:
            yield from held
            held = []
            yield item
    yield from held


def _may_close_a_crash(row: Row) -> bool:
    if row.type == RESULT:
        return part(row.event, "data", "error").get("code") in _CRASH_CODES
    return row.type in _CLOSERS and not part(row.event, "data").get("inherited")


def _start_of_false_ending(held: list[Row], following: Row) -> int | None:
    seq, seqs = _seq_of(following), [row.event.get("seq") for row in held]
    if not is_count(seq) or seq not in seqs:
        return None
    start = seqs.index(seq)
    is_crash = any(part(row.event, "data", "reason").get("kind") == "interrupted" for row in held[start:])
    return start if is_crash else None


class Seed(NamedTuple):
    """Where the part that a fork inherited ends. Without that, its source's turns and costs would pass for its own."""

    end: int = 0  # the number of the first event that is the session's own
    lacks_mark: bool = False


def last_mark(lines: Iterable[bytes]) -> int:
    """The number after the last mark of inherited events; 0 if there is none."""
    end = 0
    for row in (row for line in lines if b'"inherited"' in line for row in _rows_in(line)):
        if row.type == "session/end-seed" and part(row.event, "data").get("inherited") is True:
            end = seq + 1 if is_count(seq := row.event.get("seq")) else end or 1
    return end


def seed_of_fork(lines: Iterable[bytes], created_at: int, marked_end: int) -> Seed:
    """Copies keep their times. So the mark of a fork of a fork may have been in a gap among events older than it."""
    end, copied = marked_end, 0
    for row in chain.from_iterable(map(_rows_in, lines)):
        seq, time = row.event.get("seq"), row.event.get("time")
        if not (is_count(seq) and is_count(time)):
            continue
        if seq > copied:
            end = max(end, copied)
        if time >= created_at:
            break
        copied = seq + 1
    end = end if marked_end else copied
    return Seed(end, lacks_mark=end > marked_end)
