"""Text as the mirror stores it: neighbouring messages, compressed together, since they repeat each other."""

import threading
from collections.abc import Iterable, Iterator

import zstandard

# Reading one message unpacks its whole block, which at this size takes about as long as ten look-ups in SQLite.
BLOCK_BYTES = 64 * 2**10
_SEPARATOR = b"\0"  # no stored text has one


class _Codec(threading.local):
    """Making one costs as much as unpacking a block, and no two threads may share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def blocks_of(texts: Iterable[bytes], first_key: int) -> Iterator[tuple[int, bytes]]:
    """Each packed block, with the key of its first text. Only a block of one text is ever over `BLOCK_BYTES`."""
    block: list[bytes] = []
    size = 0
    for text in texts:
        if block and size + len(text) > BLOCK_BYTES:
            yield first_key, pack(block)
            first_key, block, size = first_key + len(block), [], 0
        block.append(text)
        size += len(text) + len(_SEPARATOR)
    if block:
        yield first_key, pack(block)


def pack(texts: list[bytes]) -> bytes:
    return _codec.compressor.compress(_SEPARATOR.join(texts))


def unpack(packed: bytes) -> list[bytes]:
    return _codec.decompressor.decompress(packed).split(_SEPARATOR)


def is_oversized(packed: bytes) -> bool:
    return zstandard.frame_content_size(packed) > BLOCK_BYTES


def unpack_start(packed: bytes, size: int) -> bytes:
    return _codec.decompressor.stream_reader(packed).read(size)
