"""One history of each file that a session and its subagents changed: from the raw logs, recordings and roll-backs."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from heapq import merge
from typing import Literal

from django.utils.translation import gettext_noop

from sessions_app.catalog.paths import spellings
from sessions_app.dsh.edits.file_changes import Create, FileEdit, FileEvent, Look, Overwrite, ShellCommand
from sessions_app.dsh.edits.file_log import FileLog, read_file_log
from sessions_app.dsh.edits.history import Link, follow
from sessions_app.dsh.edits.steps import Step, comes_to_nothing, folders_above, is_folder_that_came_or_went, revived
from sessions_app.dsh.fold.reader import LogFile, current_log
from sessions_app.dsh.home.paths import path_key
from sessions_app.files.recordings import Recording, logged_id
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.lib.times import to_millis
from sessions_app.models import Session

from .audited import Rollbacks, last_lossy_repair
from .turns import ALL_TURNS, Turns

# Of a log as it is on the disk. A longer one takes a noticeable time to read.
LONG_LOG_BYTES = 2**20
_reading_long_log = threading.Lock()
ALIASED = gettext_noop("The session also changed it under another name, through a link.")
LOST_EVENTS = gettext_noop("Part of the log is lost or could not be read, so it may not hold every change.")

Status = Literal["created", "modified", "deleted"]


def event_of(change: Step | Link) -> Step | FileEdit:
    return change.edit if isinstance(change, Link) else change


def status_of(is_created: bool, is_deleted: bool) -> Status:
    return "deleted" if is_deleted else "created" if is_created else "modified"


@dataclass
class RecordedFile:
    path: str
    records: list[Look | FileEdit] = field(default_factory=list)  # the log's, of all turns, oldest first
    # Of the chosen turns: the log's edits, those of them that no step stands for, and the recording's steps.
    edits: list[FileEdit] = field(default_factory=list)
    only_logged: list[FileEdit] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    later: list[FileEdit | Step] = field(default_factory=list)  # in the turns after those, and not rolled back
    rollback_times: dict[int, int] = field(default_factory=dict)  # by the `id` of an edit or a step
    is_revived: bool = False  # its steps came to nothing, and only those that are not rolled back are here

    @property
    def events(self) -> list[FileEdit | Step]:
        return list(merge(self.only_logged, self.steps, key=lambda event: event.time))

    @property
    def is_created(self) -> bool:
        first = self.events[0]
        return first.before is None if isinstance(first, Step) else isinstance(first.change, Create)

    @property
    def is_deleted(self) -> bool:
        last = self.events[-1]
        return isinstance(last, Step) and last.after is None

    @property
    def status(self) -> Status:
        return status_of(self.is_created, self.is_deleted)

    @property
    def is_all_in_log(self) -> bool:
        return bool(self.edits) and all(step.is_by_file_tool for step in self.steps)

    @cached_property
    def all_links(self) -> list[Link]:
        links, creation = follow(self.records), None
        for at, link in enumerate(links):
            if isinstance(link.edit.change, Create):
                # It was we who removed it, so this creates it as the first did.
                if creation and not creation.existed and self.is_rolled_back(creation.edit):
                    links[at] = replace(link, existed=False)
                creation = links[at]
        return links

    def links_of(self, edits: list[FileEdit]) -> list[Link]:
        wanted = set(map(id, edits))
        return [link for link in self.all_links if id(link.edit) in wanted] if edits else []

    @property
    def links(self) -> list[Link]:
        """The chosen turns as the log alone tells them."""
        return self.links_of(self.edits)

    @property
    def changes(self) -> list[Step | Link]:
        """The chosen turns, each call by the best that is known of it."""
        logged: Sequence[Step | Link] = self.links_of(self.only_logged)
        return list(merge(logged, self.steps, key=lambda change: event_of(change).time))

    def is_rolled_back(self, event: FileEvent) -> bool:
        return id(event) in self.rollback_times

    def is_tried_again(self, event: FileEvent) -> bool:
        """Whether it was rolled back, and the session has changed the file since."""
        return self.is_rolled_back(event) and not self.is_rolled_back(self._last_event)

    @cached_property
    def _last_event(self) -> FileEvent:
        return self.events[-1]


class Recorded:
    """Credentials are not masked in here."""

    def __init__(self, session: Session, turns: Turns = ALL_TURNS) -> None:
        self.session, self.turns = session, turns
        self._logs = {member: _read(member) for member in session.tree()}
        self._turn_times = self._logs[session].turn_times
        self.last_turn = max(self._turn_times, default=0)
        since = self._start_of(turns.first)
        self.has_lost_events = any(_last_loss(member, log) >= since for member, log in self._logs.items())
        self.recording = Recording(session, list(self._logs), self._turn_at, turns.numbers)
        self.commands: list[tuple[Session, ShellCommand]] = [
            (member, command)
            for member, log in self._logs.items()
            for command in log.commands
            if self.turn_of(member, command) in turns.numbers
        ]
        self.commands.sort(key=lambda owned: owned[1].time)
        self.files: dict[str, RecordedFile] = {}
        self._rollbacks = Rollbacks(session)
        self._add_records()

    @cached_property
    def changed(self) -> list[RecordedFile]:
        """Without the folders that came or went with what is in them."""
        return [file for key, file in self._changed.items() if key not in self.implied_folders]

    @cached_property
    def implied_folders(self) -> dict[str, RecordedFile]:
        above = folders_above(self._changed)
        folders = {key: file for key, file in self._changed.items() if key in above and file.steps}
        return {key: file for key, file in folders.items() if is_folder_that_came_or_went(file.steps)}

    @cached_property
    def unrecorded_commands(self) -> list[tuple[Session, ShellCommand]]:
        return [(member, command) for member, command in self.commands if not self._is_recorded(member, command)]

    @cached_property
    def may_lack_changes(self) -> bool:
        """A loss in the log does not matter if recording was on throughout."""
        if not self.has_lost_events:
            return False
        was_on = self.recording.first_turn <= max(self.turns.first, 1) and not self.recording.gaps
        return not was_on or bool(self.unrecorded_commands) or any(file.only_logged for file in self.files.values())

    @property
    def seq_before(self) -> int | None:
        """Of the event that ends the turn before the chosen ones."""
        return self._logs[self.session].turn_ends.get(self.turns.first - 1)

    def commands_behind(self, file: RecordedFile) -> list[ShellCommand]:
        calls = dict.fromkeys((*step.call, step.span.turn) for step in file.steps)
        return [self._commands_by_call[call] for call in calls if call in self._commands_by_call]

    def turn_of(self, member: Session, done: FileEdit | ShellCommand) -> int:
        """A subagent has turns of its own, so it goes by the clock."""
        return done.turn if member == self.session else self._turn_at(done.time)

    def end_of(self, turn: int) -> int:
        """No event of the turn is later."""
        return self._turn_times.get(turn + 1) or max(to_millis(member.updated_at) for member in self._logs)

    def has_alias(self, file: RecordedFile) -> bool:
        """Older logs do not resolve links, so one file's changes can be filed under two paths."""
        return bool(file.only_logged) and self._changes_by_place[_place_of(file)] > 1

    @cached_property
    def _changed(self) -> dict[str, RecordedFile]:
        return {
            key: file
            for key, file in sorted(self.files.items())
            if file.only_logged or (file.steps and not comes_to_nothing(file.steps))
        }

    @cached_property
    def _changes_by_place(self) -> Counter[str]:
        return Counter(_place_of(file) for file in self.changed if file.edits)

    @cached_property
    def _commands_by_call(self) -> dict[tuple[str, str, int | None], ShellCommand]:
        return {(member.session_id, command.call_id, command.turn): command for member, command in self.commands}

    def _add_records(self) -> None:
        key_of = cache(path_key)
        edits = []
        # Merging keeps each log's own order, even where its clock was set back.
        owned = ([(member, record) for record in log.records] for member, log in self._logs.items())
        for member, record in merge(*owned, key=lambda pair: pair[1].time):
            key = key_of(record.path)
            file = self.files.get(key) or self.files.setdefault(key, RecordedFile(record.path))
            file.records.append(record)
            if isinstance(record, FileEdit):
                edits.append((member, record, file))
        recorded_edits = set()
        for key, step in self.recording.keyed_steps(self.files):
            file = self.files.setdefault(key, RecordedFile(step.path))
            # The log can take back an edit of a file that is too large to record.
            if not (step.unkept and step.is_by_file_tool and file.records):
                recorded_edits.add((id(file), step.span.session_id, step.span.turn, logged_id(step.span)))
                file.steps += [step] if self._note(file, step, step.turn) else []
        for member, edit, file in edits:
            if self._note(file, edit, self.turn_of(member, edit)):
                file.edits.append(edit)
                is_idle = isinstance(edit.change, Overwrite) and not edit.hunks and self._is_recorded(member, edit)
                is_step = (id(file), member.session_id, edit.turn, edit.call_id) in recorded_edits
                file.only_logged += [] if is_step or (is_idle and file.steps) else [edit]
        for file in self.files.values():
            if not file.only_logged and (steps := revived(file.steps, file.is_rolled_back)):
                file.steps, file.is_revived = steps, True
                file.edits = [edit for edit in file.edits if not file.is_rolled_back(edit)]

    def _note(self, file: RecordedFile, event: FileEdit | Step, turn: int) -> bool:
        """Returns whether it is in the chosen turns."""
        if (time := self._rollbacks.time_of(file.path, turn, event.time)) is not None:
            file.rollback_times[id(event)] = time
        elif turn >= self.turns.numbers.stop:
            file.later.append(event)
        return turn in self.turns.numbers

    def _is_recorded(self, member: Session, done: FileEdit | ShellCommand) -> bool:
        return self.recording.is_whole(member.session_id, done.turn, done.call_id)

    def _turn_at(self, time: int) -> int:
        return max((turn for turn, start in self._turn_times.items() if start <= time), default=0)

    def _start_of(self, turn: int) -> int:
        # Whoever asks for turn -1 means the last, and must not be given them all.
        if turn < 0 or (turn > 1 and turn not in self._turn_times):
            message = gettext_noop("There is no turn %(turn)s. This session's last is %(last)s.")
            raise Refusal(message, turn=turn, last=self.last_turn)
        return self._turn_times.get(turn, 0)


def _place_of(file: RecordedFile) -> str:
    return path_key(spellings(file.path)[-1])


def _last_loss(session: Session, log: FileLog) -> float:
    """The latest time at which an event may be missing from the log, or -1."""
    if session.problems and log.last_loss < 0:
        return math.inf
    return log.last_loss if log.marks_losses else max(log.last_loss, last_lossy_repair(session))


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
