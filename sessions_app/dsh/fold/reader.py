"""Find each session's current log, and read it a stretch at a time."""

import copy
import errno
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from sessions_app.dsh.home.layout import names_in
from sessions_app.dsh.home.paths import is_too_long_for_windows
from sessions_app.dsh.log import events
from sessions_app.dsh.log.folder_moves import read_moves
from sessions_app.dsh.log.frames import START, Damage, Mark, is_compressed, read_lines, whole_lines
from sessions_app.dsh.log.generations import branches, generations
from sessions_app.dsh.log.problems import Fault, Problem
from sessions_app.lib.fences import fence_around, fenced, is_link, open_file, require_no_link, status_of
from sessions_app.lib.refusals import PATH_TOO_LONG, Unreadable, gettext_noop
from sessions_app.lib.text import is_storable, storable

from .fold import Fold
from .harvest import Harvest, Request, Summary

STRETCH_BYTES = 16 * 2**20
_SAMPLE_BYTES = 4096


class LogFile(NamedTuple):
    directory: str
    name: str
    version: int
    size: int
    modified_ns: int
    inode: int
    superseded_size: int
    folder_size: int
    fence: str = ""  # a worker process knows of none by itself

    @property
    def path(self) -> str:
        return os.path.join(self.directory, self.name)

    @property
    def compressed(self) -> bool:
        return is_compressed(self.name)

    @property
    def stamp(self) -> str:
        """Equal stamps mean that the log need not be opened."""
        return f"{self.name}:{self.inode}:{self.size}:{self.modified_ns}:{self.superseded_size}"


class Provisional(msgspec.Struct):
    """What a read made of a log's unfinished end. The next read takes it back, since more may have been written."""

    summary: Summary
    requests: list[Request]


class Cursor(msgspec.Struct):
    """Where reading stopped, and how to tell that the file is still the one that was read."""

    name: str
    inode: int
    listed_size: int = 0  # when its stamp was taken; it may have grown during the read
    size: int = 0
    sample: int = 0
    mark: Mark = START
    summary: Summary = msgspec.field(default_factory=Summary)
    finished: bool = False
    provisional: Provisional | None = None
    superseded_size: int = 0
    older_checked: bool = False
    branched: bool = False  # turns of an older generation follow the log's own, so there is no going on from here


@dataclass
class Stretch:
    cursor: Cursor
    harvest: Harvest
    restarted: bool  # the log was read from its start, so what was known of it is void
    problems: list[Problem]
    size: int = 0  # of the text decoded
    failed: bool = False
    # What the read before had only supposed: its entries after this position, and these requests.
    retracted_after: int | None = None
    retracted_requests: list[Request] = field(default_factory=list)

    @property
    def is_last(self) -> bool:
        return self.cursor.finished or self.failed

    @property
    def summary(self) -> Summary:
        """The session as it is to be shown."""
        return (self.cursor.provisional or self.cursor).summary


@dataclass
class Scan:
    logs: list[LogFile]
    # Folders that could not be listed, with the cause. What they held is unknown, not gone.
    unreadable: dict[str, str]


def scan_sessions(root: Path, into: Scan | None = None) -> Scan:
    """Another thread can follow its progress in `into`."""
    try:
        workspaces = _subfolders(str(root))
    except FileNotFoundError:
        message = gettext_noop(
            "There is no DSH sessions folder at %(path)s. Start a session in DSH, or set DSH_HOME to its home."
        )
        raise Unreadable(message, path=root) from None
    except OSError as error:
        message = gettext_noop("The sessions folder %(path)s cannot be read: %(cause)s.")
        raise Unreadable(message, path=root, cause=error.strerror) from None
    scan = into or Scan([], {})

    def visit(folder: str, is_workspace: bool) -> None:
        try:
            if not is_storable(folder):
                scan.unreadable[storable(folder)] = "its name is not UTF-8"
            elif is_workspace:
                for directory in _subfolders(folder):
                    visit(directory, is_workspace=False)
            elif log := current_log(folder):
                scan.logs.append(log)
        except FileNotFoundError as error:
            if is_too_long_for_windows(error.filename or ""):
                scan.unreadable[folder] = PATH_TOO_LONG
        except OSError as error:
            scan.unreadable[folder] = str(error.strerror)

    for workspace in workspaces:
        visit(workspace, is_workspace=True)
    return scan


def _subfolders(folder: str) -> list[str]:
    require_no_link(folder)
    is_fenced = bool(fence_around(folder))
    with os.scandir(folder) as entries:
        # Inside a fence a link is not looked through. It is taken for a folder, and so reported when it is visited.
        return [entry.path for entry in entries if (is_fenced and entry.is_symlink()) or entry.is_dir()]


def current_log(directory: str) -> LogFile | None:
    """The highest generation in a session's folder. Older ones are mostly copies of its beginning; see `branches`."""
    if fence := fence_around(directory):
        require_no_link(directory)
    names = names_in(directory)
    found = generations(names)
    if not found:
        return None
    version, name = found.pop()
    status = status_of(f"{directory}{os.sep}{name}")
    if stat.S_ISFIFO(status.st_mode):
        # Opening it would wait for ever.
        raise OSError(errno.EINVAL, "its log is a pipe")
    superseded = sum(status_of(os.path.join(directory, older)).st_size for _, older in found) if found else 0
    folder_size = status.st_size
    for other in names:
        if other != name:
            folder_size += _size_of(f"{directory}{os.sep}{other}")
    # ReFS has file ids of 128 bits, which cannot be stored as they are.
    inode = hash(status.st_ino)
    return LogFile(directory, name, version, status.st_size, status.st_mtime_ns, inode, superseded, folder_size, fence)


def _size_of(path: str) -> int:
    """A link counts as itself. What has just gone, or cannot be read, counts as nothing."""
    try:
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode) and not is_link(status):
            return sum(_size_of(os.path.join(path, name)) for name in os.listdir(path))
    except (OSError, RecursionError):
        return 0
    return status.st_size


def read_stretch(log: LogFile, cursor: Cursor | None) -> Stretch:
    """Read on from `cursor` if the log has only grown since, else from the start."""
    try:
        with fenced(log.fence):
            return _read_stretch(log, cursor)
    except OSError as error:
        # What was read before stays: the cause may be a virus scanner holding the file for a moment.
        kept = cursor or Cursor(log.name, log.inode)
        problems = [*kept.summary.problems, Problem(Fault.UNREADABLE, detail=str(error.strerror))]
        return Stretch(kept, Harvest(), cursor is None, problems, failed=True)


def _read_stretch(log: LogFile, saved: Cursor | None) -> Stretch:
    with open_file(log.path) as file:
        resumed = copy.deepcopy(saved) if saved and _continues(file, log, saved) else None
        cursor = resumed or Cursor(log.name, log.inode, summary=Summary(moves=read_moves(log.directory)))
        fold, unfinished = Fold(cursor.summary), []
        settled, supposed, cursor.provisional = cursor.summary.position, cursor.provisional, None
        # Resuming inside a frame decodes its beginning again; longer stretches keep the total work linear.
        budget = max(STRETCH_BYTES, cursor.mark.skip // 4)
        cursor.finished, size = True, 0
        for piece in read_lines(file, log.compressed, cursor.mark):
            if not isinstance(piece, Damage):
                fold.feed(piece.lines)
                cursor.mark = piece.end
                size += piece.size
                if size >= budget:
                    cursor.finished = False
                    break
            elif piece.fault == Fault.TORN_TAIL:
                # DSH may be in the middle of this write, so the next read decides afresh.
                unfinished = [Problem(piece.fault, piece.offset)]
            else:
                fold.note_damage(piece.fault, piece.offset)
        cursor.listed_size, cursor.superseded_size, cursor.size = log.size, log.superseded_size, file.tell()
        cursor.sample = _sample(file, cursor.size)
    if cursor.finished:
        _read_ending(log, cursor, fold)
    problems = _header_problems(log, cursor.summary) + cursor.summary.problems + unfinished
    stretch = Stretch(cursor, fold.harvest, resumed is None, problems, size)
    if supposed:
        stretch.retracted_after = settled
        stretch.retracted_requests = [] if fold.harvest.disowned else supposed.requests
    return stretch


def _read_ending(log: LogFile, cursor: Cursor, fold: Fold) -> None:
    """Add what comes after the log's last whole message."""
    if log.superseded_size and not cursor.older_checked:
        for branch in branches(log.directory):
            fold.feed_branch(os.path.basename(branch.path), branch.lines())
            cursor.branched = True
        cursor.older_checked = True
    if ending := fold.ending():
        fold.harvest.entries += ending.harvest.entries
        fold.harvest.requests += ending.harvest.requests
        cursor.provisional = Provisional(ending.summary, ending.harvest.requests)


def _continues(file: BinaryIO, log: LogFile, cursor: Cursor) -> bool:
    grown = log.size > cursor.listed_size or not cursor.finished
    same_files = (log.name, log.inode, log.superseded_size) == (cursor.name, cursor.inode, cursor.superseded_size)
    return grown and same_files and not cursor.branched and _sample(file, cursor.size) == cursor.sample


def _sample(file: BinaryIO, size: int) -> int:
    """A checksum of both ends of the file's first `size` bytes."""
    length = min(size, _SAMPLE_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(size - length)
    return zlib.crc32(head + file.read(length))


def _header_problems(log: LogFile, summary: Summary) -> list[Problem]:
    if not summary.header:
        if not log.size:
            return [Problem(Fault.EMPTY)]
        return [Problem(Fault.NO_HEADER)] if summary.line or not summary.problems else []
    version = summary.header.version
    if max(version, log.version) > events.LATEST_FORMAT:
        return [Problem(Fault.FUTURE_VERSION, detail=str(max(version, log.version)))]
    return [Problem(Fault.WRONG_VERSION, detail=str(version))] if version != log.version else []


def raw_events(path: str) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Every readable line of a log, header included, with its decoded object. Raises OSError."""
    return decoded_events(whole_lines(path))


def decoded_events(lines: Iterable[bytes]) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for line in lines:
        try:
            event = events.parse(line)
        except ValueError:
            continue
        if isinstance(event, dict):
            yield line.strip(), event
