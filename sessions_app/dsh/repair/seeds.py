"""Where the part that a fork inherited ends. Without that, its source's turns and costs would pass for its own."""

from collections.abc import Iterable
from typing import NamedTuple

from .ledger import is_count, part
from .reading import decode_row


class Seed(NamedTuple):
    end: int = 0  # the number of the first event that is the session's own
    lacks_mark: bool = False


def last_mark(lines: Iterable[bytes]) -> int:
    """The number after the last mark of inherited events; 0 if there is none."""
    end = 0
    for row in (decode_row(line) for line in lines if b'"inherited"' in line):
        if row and row.type == "session/end-seed" and part(row.event, "data").get("inherited") is True:
            end = seq + 1 if is_count(seq := row.event.get("seq")) else end or 1
    return end


def seed_of_fork(lines: Iterable[bytes], created_at: int, marked_end: int) -> Seed:
    """Copies keep their times. So the mark of a fork of a fork may have been in a gap among events older than it."""
    end, copied = marked_end, 0
    for row in filter(None, map(decode_row, lines)):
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
