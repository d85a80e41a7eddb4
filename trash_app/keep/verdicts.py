"""When a copy may go or be replaced: its turns are elsewhere, or the audit file says that someone meant them to go."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sessions_app.dsh.home.attachments import stored_digest
from sessions_app.dsh.home.audit import AuditLine, read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.comparison import compare
from sessions_app.dsh.log.frames import Damage, is_compressed, read_lines
from sessions_app.dsh.log.generations import current_generation
from sessions_app.dsh.log.problems import Fault
from sessions_app.lib.times import to_millis
from trash_app.copier import begins_with, session_files
from trash_app.journal.recovery import has_unfinished
from trash_app.trash.disk.entries import SESSION_TRASH
from trash_app.trash.disk.moved_home import ENTRY_DEPTH, destination_now

from .store import KeepState, KeptSession


def covers(holder: Path, copy: Path) -> bool:
    """Whether nothing would be lost if the one session folder stood in for the other. Raises OSError."""
    if is_empty(copy) or _is_beginning(copy, holder):
        return True
    ours, theirs = compare(copy, holder)
    if ours.is_damaged and _was_mended(copy, holder):
        return True
    if ours.own_messages or (not ours.is_damaged and _is_beginning(holder, copy)):
        return False
    # A log that is being written ends in a tear, which is no damage.
    return ours.is_damaged or not theirs.is_damaged or (bool(theirs.identity) and _tear_in(holder) is not None)


def is_empty(copy: Path) -> bool:
    return not copy.is_dir() or not any((copy / name).stat().st_size for name in session_files(copy))


def _is_beginning(start: Path, whole: Path) -> bool:
    names = session_files(start)
    return names == session_files(whole) and all(begins_with(whole / name, start / name) for name in names)


def _tear_in(folder: Path) -> int | None:
    """Where an unfinished write starts in the current log, if that is the last thing wrong with it."""
    if not (current := current_generation(os.listdir(folder))):
        return None
    with open(folder / current.name, "rb") as file:
        damages = [piece for piece in read_lines(file, is_compressed(current.name)) if isinstance(piece, Damage)]
    return damages[-1].offset if damages and damages[-1].fault == Fault.TORN_TAIL else None


def _was_mended(copy: Path, holder: Path) -> bool:
    """DSH cuts off a write that a crash left unfinished, and goes on from there."""
    current, tear = current_generation(os.listdir(copy)), _tear_in(copy)
    if not current or tear is None or current != current_generation(os.listdir(holder)):
        return False
    return begins_with(holder / current.name, copy / current.name, length=tear)


def is_home_away(home: Home, state: KeepState) -> bool:
    """Whether it was moved or its disk unplugged, as against deleted or emptied."""
    if not state.inode:
        return not os.path.isdir(home.sessions)
    if is_behind_dead_link(home.sessions) or not os.path.isdir(home.root.parent):
        return True
    if renamed_home(home, state):
        return True
    if _in(home.sessions):
        return False
    is_same_root = identity(home.root)[0] == state.inode
    if not is_same_root and not _in(home.root) and (os.path.isdir(home.root) or home.key != Home.FIRST):
        # A mount point, or a home that was added from somewhere that comes and goes.
        return True
    return identity(_nearest(home.sessions))[1] != state.device


def renamed_home(home: Home, state: KeepState) -> Home | None:
    """The home under its new name. The number alone is no proof: a deleted folder's goes to the next that is made."""
    if not state.inode or identity(home.root)[0] == state.inode or not home.sessions.is_relative_to(home.root):
        return None
    for root in map(Path, _in(home.root.parent)):
        sessions = root / home.sessions.relative_to(home.root)
        if identity(root) == (state.inode, state.device) and _in(sessions):
            return replace(home, root=root, sessions=sessions)
    return None


def is_behind_dead_link(path: Path) -> bool:
    return not os.path.exists(_nearest(path))


def identity(path: Path) -> tuple[int, int]:
    with suppress(OSError):
        status = path.stat()
        # ReFS has file ids of 128 bits, which cannot be stored as they are.
        return hash(status.st_ino), hash(status.st_dev)
    return 0, 0


def _nearest(path: Path) -> Path:
    return next(filter(os.path.lexists, [path, *path.parents]), path)


def _in(folder: Path) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    return []


class _Departure(NamedTuple):
    line: AuditLine
    destination: str
    is_purged: bool


class Departures:
    """What dshadmin and the monitor plugin have taken out of the home, or purged, since the keep last looked."""

    def __init__(self, home: Home, state: KeepState) -> None:
        self._home, self._stamp = home, _audit_stamp(home)
        self._mark = state.audit_lines, state.audit_checksum
        self._folders: defaultdict[str, list[_Departure]] = defaultdict(list)  # by place
        self._purged: dict[str, int] = {}  # when each session, by its folder's name, went to the trash
        self.records: set[str] = set()  # the names of sessions whose cache record was changed
        self.attachments: set[str] = set()
        self._is_continued = True  # or the file was replaced, and a line that looks new may be old
        if self._stamp != state.audit_stamp:
            audit = read_audit(home)
            count, checksum = self._mark
            self._is_continued = count < len(audit.checksums) and audit.checksums[count] == checksum
            self._read(audit.lines, known=count if self._is_continued else 0)
            self._mark = len(audit.checksums) - 1, audit.checksums[-1]

    def _read(self, lines: list[AuditLine], known: int) -> None:
        purges = [line for line in lines if line.number > known and line.action.startswith("trash-permanent-delete")]
        entries = [entry for line in purges for entry in _objects(line.fields.get("entries", [line.fields]))]
        purged = {_last_steps(str(entry.get("destination")), ENTRY_DEPTH) for entry in entries}
        for line in (line for line in lines if purged or line.number > known):
            moves = list(_moves_in(line))
            # A purge names an entry by its first piece.
            is_purged = any(_last_steps(destination, ENTRY_DEPTH) in purged for _, destination in moves)
            for source, destination in moves if is_purged or line.number > known else ():
                place, name = _last_steps(source, 2), _last_steps(source, 1)
                if is_purged and line.action == SESSION_TRASH:
                    self._purged[name] = to_millis(line.at)
                if line.number > known:
                    self._folders[place].append(_Departure(line, destination, is_purged))
                    self.records |= {name.removesuffix(".json")} if name.endswith(".json") else set()
                    self.attachments.add(stored_digest(source))

    def names(self, entry: KeptSession) -> bool:
        return entry.source in self._folders or entry.name in self._purged

    def excuse(self, entry: KeptSession, copy: Path) -> bool:
        """Whether the copy's turns went to the trash, and are still there or were purged."""
        if entry.since <= self._purged.get(entry.name, -1):
            return True
        for line, destination, is_purged in self._folders.get(entry.source, ()):
            if entry.cause and line.action != SESSION_TRASH:
                # What was replaced is the log that took this one's place.
                continue
            in_trash = Path(destination_now(self._home, destination))
            is_later = (self._is_continued and not entry.cause) or entry.since <= to_millis(line.at)
            if covers(in_trash, copy) if in_trash.is_dir() else is_purged and is_later:
                return True
        return False

    @property
    def are_complete(self) -> bool:
        """A move comes before its audit line, so the keep may look between the two."""
        return not has_unfinished(self._home) and _audit_stamp(self._home) == self._stamp

    def note_as_read(self, state: KeepState) -> None:
        state.audit_stamp, (state.audit_lines, state.audit_checksum) = self._stamp, self._mark


def _audit_stamp(home: Home) -> str:
    with suppress(OSError):
        status = home.audit_file.stat()
        return f"{status.st_size}:{status.st_mtime_ns}"
    return ""


def _moves_in(line: AuditLine) -> Iterator[tuple[str, str]]:
    """Anyone can edit the audit file, so no field is taken on trust."""
    for lists in _objects([line.fields, line.fields.get("replaced")]):
        for item in (item for name in ("sessions", "projections", "dshFiles") for item in _objects(lists.get(name))):
            if isinstance(item.get("source"), str) and isinstance(item.get("destination"), str):
                yield item["source"], item["destination"]


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _last_steps(path: str, count: int) -> str:
    """They stay the same when a home moves, even to another system."""
    return "/".join(re.split(r"[\\/]", path)[-count:])
