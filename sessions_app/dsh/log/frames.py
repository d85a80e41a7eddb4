"""Turn a log file into lines, in bounded memory, from any earlier stopping point and past any damage."""

import codecs
import io
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec
import zstandard

from sessions_app.lib.fences import open_file

from .problems import Fault

PLAIN_SUFFIX, COMPRESSED_SUFFIX = ".jsonl", ".zstd"
MAX_LINE_BYTES = 64 * 2**20
# Four bytes of zstd can stand for 128 KiB, so small feeds are what bounds the output of one call.
_FEED_BYTES = 1024
# A frame's text is held back until its checksum passes, unless it is larger than this.
_HOLD_BYTES = 4 * 2**20
_READ_BYTES = 2**18


class Mark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A place to resume: where a frame starts in the file, and how much of its text is already read."""

    offset: int = 0
    skip: int = 0


class Lines(msgspec.Struct, gc=False):
    lines: list[bytes]
    size: int
    end: Mark
    lacks_newline: bool = False


class Damage(NamedTuple):
    fault: Fault
    offset: int


class _Text(msgspec.Struct, gc=False):
    data: bytes
    start: Mark
    end: Mark


START = Mark()


def read_lines(file: BinaryIO, compressed: bool, start: Mark = START) -> Iterator[Lines | Damage]:
    # It grows in place and hands over its bytes uncopied, where joining parts would hold a long line twice.
    partial = io.BytesIO()
    partial_size, end = 0, start
    for piece in _frames(file, start) if compressed else _plain(file, start):
        if isinstance(piece, Damage):
            partial, partial_size = io.BytesIO(), 0
            yield piece
            continue
        data, begin, end = piece.data, piece.start, piece.end
        if partial_size and compressed and not begin.skip and data.startswith(b'{"type":"'):
            # DSH starts every frame on a new line, so an unfinished one must not swallow this event.
            if partial.tell():
                yield Lines([partial.getvalue()], partial_size, begin, lacks_newline=True)
            partial, partial_size = io.BytesIO(), 0
        lines = (data.removeprefix(codecs.BOM_UTF8) if begin == START else data).split(b"\n")
        rest = lines.pop()
        growth = len(lines[0]) if lines else len(rest)
        if partial_size <= MAX_LINE_BYTES < partial_size + growth:
            partial = io.BytesIO()
            yield Damage(Fault.LONG_LINE, begin.offset)
        if lines:
            if partial_size + growth > MAX_LINE_BYTES:
                del lines[0]
            elif partial.tell():
                partial.write(lines[0])
                lines[0] = partial.getvalue()
            partial, partial_size = io.BytesIO(), 0
            yield Lines(lines, len(data), _within(begin, len(data) - len(rest), compressed) if rest else end)
        partial_size += len(rest)
        if rest and partial_size <= MAX_LINE_BYTES:
            partial.write(rest)
    if last := partial.getvalue().strip():
        whole = Lines([last], len(last), end, lacks_newline=True)
        yield whole if _is_json(last) else Damage(Fault.TORN_TAIL, end.offset)


def is_compressed(path: str | os.PathLike[str]) -> bool:
    """The trash adds a hash to a log's name, and a person's copy may end in `.bak`."""
    return COMPRESSED_SUFFIX in os.path.basename(path)


def whole_lines(path: str) -> Iterator[bytes]:
    """Every line of a log that can be read. Raises OSError."""
    with open_file(path) as file:
        for piece in read_lines(file, is_compressed(path)):
            if isinstance(piece, Lines):
                yield from piece.lines
                piece.lines.clear()  # one may be long, and so may the next


def _within(start: Mark, size: int, compressed: bool) -> Mark:
    return Mark(start.offset, start.skip + size) if compressed else Mark(start.offset + size)


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _plain(file: BinaryIO, start: Mark) -> Iterator[_Text | Damage]:
    file.seek(start.offset)
    while data := file.read(_READ_BYTES):
        end = Mark(start.offset + len(data))
        yield _Text(data, start, end)
        start = end


def _frames(file: BinaryIO, start: Mark) -> Iterator[_Text | Damage]:
    decompressor = zstandard.ZstdDecompressor()
    offset, skip = start.offset, start.skip
    file.seek(offset)
    feed = file.read(_FEED_BYTES)
    while feed:
        decoder = decompressor.decompressobj()
        held: list[bytes] = []
        decoded = consumed = 0
        try:
            while feed:
                text = decoder.decompress(feed)
                consumed += len(feed)
                decoded += len(text)
                if decoded > skip:
                    held.append(text[skip - decoded :])
                if decoder.eof:
                    break
                if decoded - skip > _HOLD_BYTES:
                    yield _Text(b"".join(held), Mark(offset, skip), Mark(offset, decoded))
                    held, skip = [], decoded
                feed = file.read(_FEED_BYTES)
        except zstandard.ZstdError:
            pass
        else:
            if decoder.eof:
                feed = decoder.unused_data
                following = offset + consumed - len(feed)
                yield _Text(b"".join(held), Mark(offset, skip), Mark(following))
                offset, skip = following, 0
                feed = feed or file.read(_FEED_BYTES)
                continue
        resume = _next_frame(file, offset + 1)
        if resume is None and not feed:
            yield _Text(b"".join(held), Mark(offset, skip), Mark(offset, max(decoded, skip)))
            yield Damage(Fault.TORN_TAIL, offset)
            return
        yield Damage(Fault.BAD_FRAME, offset)
        if resume is None:
            return
        offset, skip = resume, 0
        file.seek(offset)
        feed = file.read(_FEED_BYTES)


def _next_frame(file: BinaryIO, offset: int) -> int | None:
    overlap = len(zstandard.FRAME_HEADER) - 1
    while True:
        file.seek(offset)
        data = file.read(4 * _FEED_BYTES)
        if (found := data.find(zstandard.FRAME_HEADER)) >= 0:
            return offset + found
        if len(data) <= overlap:
            return None
        offset += len(data) - overlap
