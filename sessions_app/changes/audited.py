"""What the audit file adds to a session's history: our own roll-backs, and repairs that closed a gap."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from sessions_app.dsh.home.audit import AuditLine, read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.log.folder_moves import forwards, read_moves, since
from sessions_app.homes import answering
from sessions_app.lib.times import to_millis
from sessions_app.models import Session

from .names import Names

ROLLED_BACK = "files-rolled-back"
_LOSSES = ("bad-frame", "bad-line", "long-line", "gap", "bad-event", "lost-call")


class _Moved(msgspec.Struct):
    source: str
    destination: str


class _Replaced(msgspec.Struct):
    files: list[_Moved] = []


class _Line(msgspec.Struct, rename="camel"):
    session_id: str = ""
    from_turn: int = 1
    to_turn: int = 2**31
    # A folder that is put back may hold only some of the files that it had.
    name_marks: frozenset[str] | None = None
    destination: str = ""
    replaced: _Replaced = msgspec.field(default_factory=_Replaced)


@dataclass
class _Swap:
    """One file or folder of a roll-back."""

    line: _Line
    source: str
    time: int
    stands: bool = True


@dataclass
class _Audited:
    swaps: dict[str, list[_Swap]] = field(default_factory=lambda: defaultdict(list))  # by session id
    lossy_repairs: dict[str, int] = field(default_factory=dict)


def name_mark(relative: str) -> str:
    """Stands for a file in an audit line. Its name may hold a credential."""
    return hashlib.sha256(relative.encode(errors="surrogatepass")).hexdigest()[:12]


class Rollbacks:
    """Those of one session that have not been undone."""

    def __init__(self, session: Session) -> None:
        self._names = Names(session)
        self._by_name: dict[str, list[_Swap]] = defaultdict(list)
        swaps = [swap for swap in _audited(session.home).swaps.get(session.session_id, ()) if swap.stands]
        moves = read_moves(session.directory) if swaps else []
        for swap in swaps:
            if name := self._names.relative(forwards(swap.source, since(moves, swap.time))):
                self._by_name[name].append(swap)

    def time_of(self, path: str, turn: int, time: int) -> int | None:
        """When a change to this path, made in that turn at that time, was rolled back."""
        if not self._by_name or not (name := self._names.relative(path)):
            return None
        steps = name.split("/")
        swaps = (swap for end in range(len(steps)) for swap in self._by_name.get("/".join(steps[: end + 1]), ()))
        times = [
            swap.time
            for swap in swaps
            if time <= swap.time and max(swap.line.from_turn, 1) <= max(turn, 1) <= swap.line.to_turn
            if swap.line.name_marks is None or name_mark(name) in swap.line.name_marks
        ]
        return min(times, default=None)


def last_lossy_repair(session: Session) -> int:
    """An earlier release left no mark in the log where its repair closed a gap. -1 if there was none."""
    return _audited(session.home).lossy_repairs.get(session.session_id, -1)


def _audited(home: Home) -> _Audited:
    if home.read_only or not answering([home]):
        return _Audited()
    try:
        status = home.audit_file.stat()
    except OSError:
        return _Audited()
    return _read(home, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _read(home: Home, *_audit_stamp: object) -> _Audited:
    found = _Audited()
    in_trash: dict[str, _Swap] = {}
    for line in read_audit(home).lines:
        if line.action == "session-repaired" and _closed_a_gap(line):
            found.lossy_repairs[str(line.fields.get("sessionId"))] = to_millis(line.at)
        elif line.action == ROLLED_BACK and (fields := _fields(line)):
            for moved in fields.replaced.files:
                in_trash[_entry_key(moved.destination)] = swap = _Swap(fields, moved.source, to_millis(line.at))
                found.swaps[fields.session_id].append(swap)
        elif (
            line.action == "trash-restore" and (fields := _fields(line)) and _entry_key(fields.destination) in in_trash
        ):
            undone = in_trash.pop(_entry_key(fields.destination))
            undone.stands = not undone.stands
            # An Undo leaves an entry of its own, and restoring that does the roll-back again.
            in_trash |= {_entry_key(moved.destination): undone for moved in fields.replaced.files}
    return found


def _closed_a_gap(line: AuditLine) -> bool:
    flaws = line.fields.get("flaws")
    return isinstance(flaws, list) and any(flaw in _LOSSES for flaw in flaws)


def _fields(line: AuditLine) -> _Line | None:
    try:
        return msgspec.convert(line.fields, _Line)
    except msgspec.ValidationError:
        return None


def _entry_key(destination: str) -> str:
    """The same wherever the home has been moved."""
    return "/".join(path_key(destination).split("/")[-3:])
