"""Look for what is left of a secret, by other means than the product's."""

import json
import re
from contextlib import suppress
from pathlib import Path

import zstandard

from sessions_app.dsh.log.writer import encode

_WINDOW = 8
# What stands between two pieces of a stream, within a row or across the lines of format 0.
_SEAM = re.compile(rb'","(?!\w+":)|"\]?\}+(?:\n|,)\{[^\n]*?"(?:text|texts|args|argumentsdelta)":\[?"')


def content_of(path):
    data = Path(path).read_bytes()
    if str(path).endswith(".zstd"):
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
    return b"".join([data, *_frames_within(data)]) if ".sqlite3" in str(path) else data


def _frames_within(data):
    """The mirror's text is compressed, wherever in its file a live or a stale copy lies."""
    for start in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[start.start() :][: 2**16])


def events_of(path):
    return [json.loads(line) for line in content_of(path).split(b"\n") if line]


def traces(secret, *folders):
    """The files that hold any eight characters of it in a row: in any case, escaped or not, whole or in pieces."""
    spellings = [text.lower().replace(b"\\", b"") for text in (encode(secret)[1:-1], json.dumps(secret)[1:-1].encode())]
    windows = {text[start : start + _WINDOW] for text in spellings for start in range(len(text) - _WINDOW + 1)}
    found = []
    for path in (path for folder in folders for path in sorted(Path(folder).rglob("*")) if path.is_file()):
        data = content_of(path).lower()
        texts = [data, _SEAM.sub(b"", data)] if ".jsonl" in path.name else [data]
        if any(window in text for text in (text.replace(b"\\", b"") for text in texts) for window in windows):
            found.append(path.name)
    return found
