"""Give a closed session a title as DSH itself does: with one more event in its log, and in its cache record."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import Refusal, Unreadable, Unsupported, cannot_read, gettext_noop
from sessions_app.lib.text import storable

from . import events
from .frames import Damage, read_lines
from .writer import append_line, encode

MAX_TITLE_BYTES = 80
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]")
_CACHED_ID = re.compile(r"[A-Za-z0-9_-]+")
# The releases that write these formats share one version of the cache record.
_RECORD_VERSIONS = {3: 7, 4: 7}


class LogEnds(NamedTuple):
    header: events.Header
    inherited_events: int
    next_seq: int


def tidy_title(typed: str) -> str:
    if title := " ".join(_INVISIBLE.sub("", storable(typed)).split()):
        return title
    raise Refusal(gettext_noop("A title cannot be blank."))


def fit_title(title: str) -> str:
    """As much of a tidy title as DSH keeps."""
    return title.encode()[:MAX_TITLE_BYTES].decode(errors="ignore").rstrip()


def write_title(home: Home, directory: Path, title: str) -> None:
    with hold_writer_locks([directory]):
        ends = append_title(directory, title)
        # The log has the title now. Without the cache, DSH shows it once the session is opened.
        with suppress(Refusal):
            cache_title(home, ends, title)


def append_title(directory: Path, title: str) -> LogEnds:
    """To a draft, or under the writer lock. Returns the log's ends as they were before."""
    try:
        log = current_log(str(directory))
        if log is None:
            raise cannot_read(directory, "no log")
        with open(log.path, "rb") as file:
            ends = _read_ends(file, log)
    except OSError as error:
        raise cannot_read(directory, error.strerror) from error
    data = {"title": title, "messageSeqs": [], "source": {"kind": "user"}}
    event = {"type": "session/title", "seq": ends.next_seq, "time": time.time_ns() // 10**6, "data": data}
    append_line(Path(log.path), encode(event))
    return ends


def _read_ends(file: BinaryIO, log: LogFile) -> LogEnds:
    """Refuses a log that has no clean end: an event after a torn write would turn it into lasting damage."""
    header, inherited, last = None, 0, b""
    try:
        for piece in read_lines(file, log.compressed):
            if isinstance(piece, Damage):
                raise _damaged(log)
            for last in piece.lines:
                if header is None:
                    header = _header(last, log)
                elif header.is_seeded and events.envelope(last)[0] == b"session/end-seed":
                    mark = events.parse(last)
                    inherited = mark["seq"] if mark["data"].get("inherited") else inherited
        if header is None or not (log.compressed or _ends_with_newline(file)):
            raise _damaged(log)
        return LogEnds(header, inherited, _seq_after(events.parse(last)))
    except (ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError):
        raise _damaged(log) from None


def _header(line: bytes, log: LogFile) -> events.Header:
    if log.version > events.LATEST_FORMAT:
        message = gettext_noop("This log is in format %(version)s, which dshadmin cannot write. Rename it in DSH.")
        raise Unsupported(message, version=log.version)
    header = msgspec.convert(events.parse(line), events.Header)
    if header.version != log.version:
        raise _damaged(log)
    return header


def _ends_with_newline(file: BinaryIO) -> bool:
    file.seek(-1, os.SEEK_END)
    return file.read() == b"\n"


def _seq_after(row: Any) -> int:
    if row["type"] == "session":
        return 0
    # Formats 0 and 1 pack a run of streamed chunks into one row, with the time of each gap between them.
    last_seq = row["seq0"] + len(row["data"]["dt"]) if "seq0" in row else row["seq"]
    return int(last_seq + 1)


def _damaged(log: LogFile) -> Unreadable:
    return Unreadable(
        gettext_noop(
            "The log %(path)s is cut short or damaged, so it was left as it is. "
            "Open the session in DSH, which mends a cut-off end, and try again."
        ),
        path=log.path,
    )


def cache_title(home: Home, ends: LogEnds, title: str) -> None:
    """DSH's list takes titles from its cache alone. Each row there has its own `seq`, so the others stay valid."""
    header, row = ends.header, {"ver": 1, "seq": ends.next_seq, "val": title}
    own_file = home.projection_file(header.id)
    if header.version in _RECORD_VERSIONS and _CACHED_ID.fullmatch(header.id) and not os.path.lexists(own_file):
        record = {"identity": _identity(ends), "rows": {"title": row}}
        replace_file(own_file, json.dumps({"version": _RECORD_VERSIONS[header.version], "record": record}).encode())
        return
    places = {own_file: ["record"]}
    if header.version == 0:
        places[home.shared_projection_file] = ["tables", "sessions", header.id]
    for path, keys in places.items():
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = document = json.loads(path.read_bytes())
            for key in keys:
                record = record[key]
            record["rows"]["title"] = row
            replace_file(path, json.dumps(document).encode())


def _identity(ends: LogEnds) -> dict[str, object]:
    header = ends.header
    identity = {"formatVersion": header.version, "createdAt": header.created_at, "isSeeded": header.is_seeded}
    return identity | {"inheritedEventCount": ends.inherited_events} | ({"cwd": header.cwd} if header.cwd else {})
