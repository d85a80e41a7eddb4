"""Read from the raw logs what a session and its subagents did to files, from one of its turns on."""

import math
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, lru_cache
from heapq import merge
from typing import NamedTuple

from django.utils.translation import gettext_noop

from sessions_app.catalog.paths import spellings
from sessions_app.dsh.edits.file_changes import Create, FileEdit, Look, ShellCommand
from sessions_app.dsh.edits.file_log import FileLog, read_file_log
from sessions_app.dsh.edits.history import Link, follow
from sessions_app.dsh.edits.hunks import text_of
from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import flavour, is_within, path_key
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.lib.times import from_millis, to_millis
from sessions_app.models import Session

# Of a log as it is on the disk. A longer one takes a noticeable time to read.
LONG_LOG_BYTES = 2**20
_reading_long_log = threading.Lock()
_LOSSES = ("bad-frame", "bad-line", "long-line", "gap", "bad-event", "lost-call")
ALIASED = gettext_noop("The session also changed it under another name, through a link.")
LOST_EVENTS = gettext_noop("Part of the log is lost or could not be read, so it may not hold every change.")


@dataclass
class RecordedFile:
    path: str
    records: list[Look | FileEdit] = field(default_factory=list)  # of all turns, oldest first
    edits: list[FileEdit] = field(default_factory=list)  # of the chosen turns

    @property
    def is_created(self) -> bool:
        return isinstance(self.edits[0].change, Create)

    @cached_property
    def links(self) -> list[Link]:
        chosen = set(map(id, self.edits))
        return [link for link in follow(self.records) if id(link.edit) in chosen]


class Recorded:
    """Credentials are not masked in here."""

    def __init__(self, session: Session, from_turn: int = 1) -> None:
        logs = {member: _read(member) for member in session.tree()}
        self.session, self.from_turn = session, from_turn
        self._since = _start_of(logs[session], from_turn)
        self.has_lost_events = any(_last_loss(member, log) >= self._since for member, log in logs.items())
        self.commands: list[tuple[Session, ShellCommand]] = [
            (member, command)
            for member, log in logs.items()
            for command in log.commands
            if self._is_chosen(member, command)
        ]
        self.commands.sort(key=lambda owned: owned[1].time)
        self.files: dict[str, RecordedFile] = {}
        key_of = cache(path_key)
        # Merging keeps each log's own order, even where its clock was set back.
        owned = ([(member, record) for record in log.records] for member, log in logs.items())
        for member, record in merge(*owned, key=lambda pair: pair[1].time):
            key = key_of(record.path)
            file = self.files.get(key) or self.files.setdefault(key, RecordedFile(record.path))
            file.records.append(record)
            if isinstance(record, FileEdit) and self._is_chosen(member, record):
                file.edits.append(record)

    @property
    def changed(self) -> list[RecordedFile]:
        return [file for _, file in sorted(self.files.items()) if file.edits]

    def has_alias(self, file: RecordedFile) -> bool:
        """Older logs do not resolve links, so one file's changes can be filed under two paths."""
        return self._changes_by_place[_place_of(file)] > 1

    @cached_property
    def _changes_by_place(self) -> Counter[str]:
        return Counter(map(_place_of, self.changed))

    def _is_chosen(self, member: Session, done: FileEdit | ShellCommand) -> bool:
        """A subagent has turns of its own, so it goes by the clock."""
        if self.from_turn <= 1:
            return True
        return done.turn >= self.from_turn if member == self.session else done.time >= self._since


class Names:
    """Paths as a patch gives them: below the workspace, with forward slashes."""

    def __init__(self, workspace: str) -> None:
        # Recent logs record paths with their links resolved, but the workspace as it was typed.
        self._roots = spellings(workspace)

    def relative(self, path: str) -> str | None:
        for root in (root for root in self._roots if is_within(path, root)):
            rules = flavour(root)
            depth = len(rules.normpath(root).rstrip(rules.sep).split(rules.sep))
            return "/".join(path.split(rules.sep)[depth:]) or None
        return None

    def shown(self, path: str) -> str:
        return self.relative(path) or path


def _place_of(file: RecordedFile) -> str:
    return path_key(spellings(file.path)[-1])


def _start_of(log: FileLog, turn: int) -> int:
    # Whoever asks for turn -1 means the last, and must not be given them all.
    if turn < 0 or (turn > 1 and turn not in log.turn_times):
        message = gettext_noop("There is no turn %(turn)s. This session's last is %(last)s.")
        raise Refusal(message, turn=turn, last=max(log.turn_times, default=0))
    return log.turn_times.get(turn, 0)


def _last_loss(session: Session, log: FileLog) -> float:
    """The latest time at which an event may be missing from the log, or -1."""
    if session.problems and log.last_loss < 0:
        return math.inf
    unmarked = {} if log.marks_losses else _unmarked_losses(session.home)
    return max(log.last_loss, unmarked.get(session.session_id, -1))


def _unmarked_losses(home: Home) -> dict[str, int]:
    """An earlier release left no mark where its repair closed a gap. The audit file tells when it repaired what."""
    try:
        status = home.audit_file.stat()
    except OSError:
        return {}
    return _lossy_repairs(home, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _lossy_repairs(home: Home, *_audit_stamp: object) -> dict[str, int]:
    return {
        str(line.fields.get("sessionId")): to_millis(line.at)
        for line in read_audit(home).lines
        if line.action == "session-repaired" and isinstance(flaws := line.fields.get("flaws"), list)
        if any(flaw in _LOSSES for flaw in flaws)
    }


def _read(session: Session) -> FileLog:
    try:
        if not (log := current_log(session.directory) if session.directory else None):
            return FileLog()
        if log.size <= LONG_LOG_BYTES:
            return read_file_log(log)
        # A page asks for its diffs one by one, and all but the first then find the log read.
        with _reading_long_log:
            return _read_long(log)
    except OSError as error:
        raise cannot_read(session.log_path, error.strerror) from error


@lru_cache(maxsize=1)
def _read_long(log: LogFile) -> FileLog:
    return read_file_log(log)


class EarlierText(NamedTuple):
    text: str
    at: datetime


@dataclass
class UnrecordedFile:
    """Credentials are not masked in here."""

    path: str
    name: str
    earlier: EarlierText | None  # as the session last read it whole before the first of the commands
    commands: list[tuple[Session, ShellCommand]] = field(default_factory=list)


def unrecorded_files(recorded: Recorded) -> dict[str, UnrecordedFile]:
    """By path key. Outside the workspace, only those that the session also read or wrote are worth naming."""
    files: dict[str, UnrecordedFile] = {}
    names = Names(recorded.session.cwd)
    for member, command in recorded.commands:
        for path in command.may_change:
            known = recorded.files.get(key := path_key(path))
            if key not in files and (known or names.relative(path)):
                files[key] = UnrecordedFile(path, names.shown(path), _read_before(known, command.time))
            if key in files:
                files[key].commands.append((member, command))
    return dict(sorted(files.items()))


def _read_before(file: RecordedFile | None, time: int) -> EarlierText | None:
    look, found = None, None
    for record in (record for record in (file.records if file else ()) if record.time <= time):
        look = (look.joined(record) if look else record) if isinstance(record, Look) else None
        if look and (lines := look.whole) is not None:
            look, found = None, EarlierText(text_of(lines), from_millis(record.time))
    return found
