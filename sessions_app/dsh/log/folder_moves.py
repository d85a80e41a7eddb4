"""Moving a session to another folder: its rewritten logs, and where its files are afterwards.

A move changes the directories in a log, but not what was said, so older messages go on naming the old folder.
The moves are listed in a file beside the log, which DSH ignores: formats 0 to 2 admit no event of ours.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

import msgspec

from sessions_app.dsh.home.paths import flavour, folder_prefix, is_absolute, is_windows, is_within
from sessions_app.lib.fences import read_file
from sessions_app.lib.refusals import Unreadable, gettext_noop

from .frames import Damage, read_lines
from .problems import Fault
from .writer import encode, rewrite_log

MOVES_NAME = "dshadmin-moves.json"


class FolderMove(msgspec.Struct, frozen=True):
    old: str
    new: str
    time: int  # no event that was logged before the move is later

    def carry(self, path: str) -> str:
        """The same place under the new folder, spelt for that folder's system. Any other path stays as it is."""
        # A session can be moved from a folder to one inside it, whose files are then already in place.
        is_in_place = is_within(path, self.new) and not is_within(self.old, self.new)
        return path if is_in_place else _rebase(path, self.old, self.new)


def _rebase(path: str, old: str, new: str) -> str:
    if not is_within(path, old):
        return path
    depth = folder_prefix(path).count("/") - folder_prefix(old).count("/")
    if not depth:
        return new
    source, separator = flavour(path), flavour(new).sep
    names = re.split(rf"[/{re.escape(source.sep)}]", source.normpath(path))[-depth:]
    return str(separator.join([new.rstrip(separator), *names]))


def read_moves(directory: Path | str | None) -> list[FolderMove]:
    """Oldest first. Without a readable list, paths are taken as they were logged."""
    if not directory:
        return []
    try:
        return msgspec.json.decode(read_file(Path(directory, MOVES_NAME)), type=list[FolderMove])
    except (OSError, ValueError):
        return []


def write_moves(directory: Path, moves: Sequence[FolderMove]) -> None:
    if moves:
        (directory / MOVES_NAME).touch(mode=0o600)
        (directory / MOVES_NAME).write_bytes(msgspec.json.encode(moves))


def since(moves: Sequence[FolderMove], time: int) -> list[FolderMove]:
    """Those that came after an event of that time."""
    return [move for move in moves if time <= move.time]


def backwards(cwd: str, moves: Sequence[FolderMove]) -> str:
    """What a directory in the log was before these moves rewrote it."""
    for move in reversed(moves):
        cwd = _rebase(cwd, move.new, move.old) if move.old else cwd
    return cwd


def forwards(path: str, moves: Sequence[FolderMove]) -> str:
    """Where a path that was logged before these moves leads now."""
    for move in moves:
        path = move.carry(path)
    return path


# What lists a session, and all that is known of a subagent with no log. DSH works the other rows out again.
_KEPT_ROWS = ("title", "sessionListMetadata", "subagentCatalog", "turnOutline")


@dataclass(frozen=True)
class Destination:
    """One session's part in a move."""

    move: FolderMove
    cwd: str  # for its header

    @classmethod
    def of(cls, move: FolderMove, cwd: str) -> "Destination":
        return cls(move, _directory(move, cwd, fallback=move.new))

    def copy_log(self, source: Path, target: Path) -> None:
        """Every line but the header and the changes of directory stays byte for byte. Raises OSError."""
        is_first = True

        def change(line: bytes) -> bytes:
            nonlocal is_first
            is_header, is_first = is_first, False
            return self._header(line, source) if is_header else self._event(line)

        rewrite_log(source, target, change)
        # The session was not used, and an older generation must not seem to have been written after the current one.
        status = source.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def record(self, text: bytes) -> bytes | None:
        """The cache record, which DSH ignores unless its `cwd` is the header's. None if it cannot be understood."""
        try:
            document = json.loads(text)
            record = document["record"]
            record["identity"]["cwd"] = self.cwd
            record["rows"] = {name: row for name, row in record["rows"].items() if name in _KEPT_ROWS}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        return encode(document)

    def _header(self, line: bytes, source: Path) -> bytes:
        if header := _row(line, "session"):
            return encode(header | {"cwd": self.cwd})
        raise Unreadable(gettext_noop("Part of the log %(path)s cannot be read. Repair it first."), path=source)

    def _event(self, line: bytes) -> bytes:
        event = _row(line, "working-directory/change") if b"working-directory" in line else None
        match event:
            case {"data": {"cwd": str(cwd)} as data}:
                data["cwd"] = _directory(self.move, cwd, fallback=self.cwd)
                return encode(event)
        return line


def can_be_moved(log: IO[bytes], compressed: bool) -> bool:
    """Whether `copy_log` would take it."""
    has_header = False
    for piece in read_lines(cast(BinaryIO, log), compressed):
        if isinstance(piece, Damage):
            if piece.fault != Fault.TORN_TAIL:
                return False
        elif piece.lines and not has_header:
            if not _row(piece.lines[0], "session"):
                return False
            has_header = True
    return has_header


def _row(line: bytes, kind: str) -> dict[str, Any] | None:
    """The line decoded as DSH decodes it, if it is of this type."""
    try:
        row = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) and row.get("type") == kind else None


def _directory(move: FolderMove, cwd: str, fallback: str) -> str:
    """One outside the moved folder stays, unless DSH would refuse it on the new folder's system."""
    moved = move.carry(cwd)
    return moved if is_absolute(moved) and is_windows(moved) == is_windows(move.new) else fallback
