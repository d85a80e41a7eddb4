"""What can still be read in a line that is no JSON: a write that follows a torn one, a lost newline, zeros or a NaN."""

import json
import re
from typing import NamedTuple

from sessions_app.lib.text import storable

# JavaScript writes null for what is no number, too.
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_START = re.compile(r'\{\s*"(?:type|seq0?)"\s*:')
_PIECES = re.compile(r'"(?:texts|args)":\["(?:[^"\\]|\\.|",")*+')
_FILLER = re.compile("[\x00-\x1f\ufeff]+")


class Salvage(NamedTuple):
    lines: list[bytes]  # one for each whole event
    rest: str


def salvage(line: bytes) -> Salvage:
    text, lines, rest, end = line.decode("utf-8", "replace"), [], [], 0
    for start in (found.start() for found in _START.finditer(text)):
        if start < end:
            continue
        try:
            event, stop = _LENIENT.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if "data" in event and ("seq" in event or "seq0" in event):
            lines.append(storable(json.dumps(event, ensure_ascii=False, separators=(",", ":"))).encode())
            rest.append(text[end:start])
            end = stop
    left = _FILLER.sub(" ", " ".join([*rest, text[end:]])).strip()
    # Streamed pieces are joined, or no search for a secret would find it in them.
    return Salvage(lines, _PIECES.sub(lambda pieces: pieces[0].replace('","', ""), left))
