"""Put a reply together from the pieces that it was streamed in, or read a log without those pieces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from .events import Block, Count, LoggedUsage, Millis, Shape, parse
from .vocabulary import ATTEMPT, REPLY, ends_request, is_chunk


class Stream(NamedTuple):
    blocks: list[Block]
    usage: LoggedUsage | None
    time: int  # of its last piece


class _Chunk(Shape):
    type: str = ""
    index: Count = 0
    text: str = ""
    block: Block | None = None
    usage: LoggedUsage | None = None


class _StreamRow(_Chunk):
    """One chunk, or a run of text chunks. In formats 0 and 1 it is a line, and keeps these fields in `data`."""

    time: Millis = 0
    time0: Millis = 0
    chunk: _Chunk | None = None
    texts: list[str] = []
    data: "_StreamRow | None" = None


_ROW = msgspec.json.Decoder(_StreamRow)
_ROWS = msgspec.json.Decoder(list[_StreamRow])
_BLOCK_TYPES = {
    "text-delta": "text",
    "text-chunks": "text",
    "reasoning-delta": "reasoning",
    "reasoning-chunks": "reasoning",
}


def of_field(stream: msgspec.Raw) -> Stream:
    """From the `stream` of a reply or an attempt, in format 2 and later."""
    try:
        return _assemble(parse(bytes(stream), _ROWS))
    except ValueError:
        return _assemble([])


def of_lines(lines: list[bytes]) -> Stream:
    rows = []
    for line in lines:
        with suppress(ValueError):
            rows.append(parse(line, _ROW))
    return _assemble(rows)


def finishes(line: bytes) -> bool:
    return _holds_chunk(line, "finish")


def starts_content(line: bytes) -> bool:
    """Usage may trail a request's last chunk. Anything else after it belongs to the next request."""
    return not _holds_chunk(line, "usage")


def _holds_chunk(line: bytes, kind: str) -> bool:
    with suppress(ValueError):
        if kind.encode() in line and (data := parse(line, _ROW).data) and data.chunk:
            return bool(data.chunk.type == kind)
    return False


def _assemble(rows: Iterable[_StreamRow]) -> Stream:
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)  # by the block's index and type
    usage, time = None, 0.0
    for row in rows:
        body = row.data or row
        chunk = body.chunk or body
        usage, time = chunk.usage or usage, row.time or row.time0 or time
        if block_type := _BLOCK_TYPES.get(chunk.type or row.type):
            pieces[chunk.index, block_type] += body.texts or [chunk.text]
        elif chunk.block and chunk.block.text:
            pieces[chunk.index, chunk.block.type] = [chunk.block.text]
    return Stream([Block(kind, "".join(texts)) for (_, kind), texts in sorted(pieces.items())], usage, int(time))


Event = dict[str, Any]


def without_streaming(rows: Iterable[tuple[bytes, Event]]) -> Iterator[Event]:
    """A reply that exists only in pieces becomes an `assistant/attempt` with `content`."""
    chunks: list[bytes] = []
    is_finished = False
    for line, event in rows:
        kind = str(event.get("type"))
        if ends_request(kind) or (is_chunk(kind) and is_finished and starts_content(line)):
            if kind != REPLY:
                yield from _attempt(chunks)
            chunks, is_finished = [], False
        if is_chunk(kind):
            chunks.append(line)
            is_finished |= finishes(line)
            continue
        if kind in (REPLY, ATTEMPT) and isinstance(data := event.get("data"), dict):
            stream = data.pop("stream", [])
            if kind == ATTEMPT:
                data["content"] = _content(of_field(msgspec.Raw(msgspec.json.encode(stream))))
        yield event
    yield from _attempt(chunks)


def _attempt(chunks: list[bytes]) -> Iterator[Event]:
    if content := _content(stream := of_lines(chunks)):
        yield {"type": ATTEMPT, "time": stream.time, "data": {"content": content}}


def _content(stream: Stream) -> list[dict[str, str]]:
    return [{"type": block.type, "text": block.text} for block in stream.blocks if block.text]
