"""Write a log as DSH does, in bounded memory: the header alone in the first frame, then whole lines in batches.

As in `frames`, a line is bytes without its newline.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import zstandard

from sessions_app.lib.atomic import writing_to
from sessions_app.lib.refusals import Unreadable, gettext_noop

from .frames import Lines, is_compressed, read_lines
from .problems import Fault

_BATCH_BYTES = 2**20


def encode(row: object) -> bytes:
    """One line as JavaScript writes it: raw UTF-8, with lone surrogates escaped."""
    return json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def frame(text: bytes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(text)


def pack(lines: Iterable[bytes], compressed: bool) -> bytes:
    """One batch of lines, as it stands in the file."""
    text = b"\n".join([*lines, b""])
    return frame(text) if compressed else text


def write_log(path: Path, lines: Iterable[bytes]) -> None:
    """The first line is the header. The file's name says whether it is compressed. Raises OSError."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        for batch in _batches(iter(lines)):
            file.write(pack(batch, is_compressed(path)))


def rewrite_log(source: Path, target: Path, change: Callable[[bytes], bytes | None]) -> None:
    """Copy a log through `change`, which gets each line, header first, and returns it, another, or None to drop it."""
    write_log(target, (changed for changed in map(change, intact_lines(source)) if changed is not None))


def intact_lines(path: Path) -> Iterator[bytes]:
    """Refuses a log whose copy would silently lack a part. Only an unfinished last write is left out, as DSH does."""
    with open(path, "rb") as file:
        for piece in read_lines(file, is_compressed(path)):
            if isinstance(piece, Lines):
                yield from piece.lines
            elif piece.fault != Fault.TORN_TAIL:
                raise Unreadable(gettext_noop("Part of the log %(path)s cannot be read. Repair it first."), path=path)


def append_line(path: Path, line: bytes) -> None:
    """All of it, or none. The caller holds the writer lock."""
    addition = pack([line], is_compressed(path))
    with writing_to(path), open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            # A disk that fills up takes a part of a write without complaint, and refuses the rest.
            while addition:
                addition = addition[file.write(addition) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def _batches(lines: Iterator[bytes]) -> Iterator[list[bytes]]:
    if (header := next(lines, None)) is not None:
        yield [header]
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line) + 1
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
