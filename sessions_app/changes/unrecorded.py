"""Files that a command may have changed with no recording, and the text that the log has of them from before."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple

from django.utils.translation import gettext

from sessions_app.catalog.paths import spellings
from sessions_app.dsh.edits.file_changes import FileEdit, Look, ShellCommand
from sessions_app.dsh.edits.hunks import text_of
from sessions_app.dsh.edits.steps import folders_above
from sessions_app.dsh.home.paths import flavour, folder_prefix, is_local, path_key
from sessions_app.dsh.recordings.store import CACHE_MARKS, SKIPPED_FOLDERS
from sessions_app.lib.times import from_millis
from sessions_app.models import Session
from sessions_app.recording.wording import GAPS

from .names import Names
from .recorded import Recorded, RecordedFile

# Commands that change files without naming them.
_SWEEPING = re.compile(
    r"\bgit\b[^\n;&|]{0,200}\b(?:checkout|restore|reset|clean|stash(?! list| show)|switch|revert|rebase|merge|pull)\b"
    r"|\bfind\b[^\n;&|]{0,400}\s-(?:delete|exec)\b|\bxargs\b[^\n;&|]{0,40}\b(?:rm|mv|sed|perl)\b|\brmtree\b"
    r"|(?i:\b(?:rm|mv|del|remove-item|(?:sed|perl) -\w*i\S*)\s[^\n;&|]{0,400}\*)"
)
# Some file systems round times to two seconds.
_ROUNDING_MS = 2000


class EarlierText(NamedTuple):
    text: str
    at: datetime
    has_own_endings: bool = False  # the session wrote it. A read shows no carriage return or final newline.


@dataclass
class UnrecordedFile:
    """Credentials are not masked in here."""

    path: str
    name: str
    known: RecordedFile | None
    commands: list[tuple[Session, ShellCommand]] = field(default_factory=list)

    @cached_property
    def original(self) -> EarlierText | None:
        """The last whole text from before the chosen turns changed it."""
        edits = self.known.edits[:1] if self.known else []
        return _text_before(self.known, min([self.commands[0][1].time, *(edit.time - 1 for edit in edits)]))

    @cached_property
    def earlier(self) -> EarlierText | None:
        return self.original or _text_before(self.known, self.commands[-1][1].time)


def unrecorded_files(recorded: Recorded) -> dict[str, UnrecordedFile]:
    """By path key. Outside the workspace, only those that the session also read or wrote are worth naming."""
    files: dict[str, UnrecordedFile] = {}
    names, unrecorded = Names(recorded.session), {id(command) for _, command in recorded.unrecorded_commands}
    holding, disk = folders_above(recorded.files), _Disk(recorded)
    for member, command in recorded.commands:
        paths = {path_key(path): path for path in command.may_change}
        if _SWEEPING.search(command.text):
            hit = disk.hit(member, command, [recorded.session.cwd])
            paths |= {key: path for key, path in hit.items() if key not in files}
        else:
            paths |= disk.hit(member, command, [path for key, path in paths.items() if key in holding])
        if id(command) not in unrecorded:
            paths = {key: path for key, path in paths.items() if not names.relative(path) or disk.is_skipped(path)}
        for key, path in paths.items():
            known = recorded.files.get(key)
            is_recorded = known and any(step.call == (member.session_id, command.call_id) for step in known.steps)
            if not is_recorded and ((known and known.records) or names.relative(path)):
                files.setdefault(key, UnrecordedFile(path, names.shown(path), known)).commands.append((member, command))
    return dict(sorted(files.items()))


def gap_sentences(recorded: Recorded, shown: Callable[[ShellCommand], str]) -> list[str]:
    """Where more may have changed than can be named."""
    gaps = [(turn, str(GAPS[gap])) for turn, gap in recorded.recording.gaps]
    sweeping = gettext("This may have changed files that the log does not name: %(command)s")
    gaps += [
        (recorded.turn_of(member, command), sweeping % {"command": shown(command)})
        for member, command in recorded.unrecorded_commands
        if _SWEEPING.search(command.text)
    ]
    return [gettext("Turn %(turn)s. %(cause)s") % {"turn": turn, "cause": cause} for turn, cause in sorted(set(gaps))]


class _Disk:
    """Tells which of the files that the session knew were hit by a command that does not name them."""

    def __init__(self, recorded: Recorded) -> None:
        self._recorded = recorded
        self._names = Names(recorded.session)
        self._is_skipped_folder = cache(self._look_for_skipping)

    def is_skipped(self, path: str) -> bool:
        """Whether it lies in a folder of the workspace that recording does not look into."""
        return any(map(self._is_skipped_folder, folders_above([self._names.relative(path) or ""])))

    def _look_for_skipping(self, name: str) -> bool:
        workspace = self._recorded.session.cwd
        folder = flavour(workspace).join(workspace, *name.split("/"))
        files = (self._recorded.files.get(path_key(spelling)) for spelling in self._names.spellings(folder))
        return (
            name.rpartition("/")[2] in SKIPPED_FOLDERS
            or any(step.unkept and step.unkept.why == "skipped" for file in files if file for step in file.steps)
            or (is_local(folder) and any(os.path.lexists(os.path.join(folder, mark)) for mark in CACHE_MARKS))
        )

    def hit(self, member: Session, command: ShellCommand, folders: list[str]) -> dict[str, str]:
        if not folders or not self._suspects:
            return {}
        start, end = command.time, self._recorded.end_of(self._recorded.turn_of(member, command)) + _ROUNDING_MS
        prefixes = tuple(folder_prefix(root) for folder in folders for root in spellings(folder))
        return {
            key: file.path
            for key, file, modified in self._suspects
            if (file.records[-1].time <= start if modified is None else start - _ROUNDING_MS < modified <= end)
            if key.startswith(prefixes) and file.records[0].time <= start
            if modified is None or not any(modified <= record.time <= start for record in file.records)
        }

    @cached_property
    def _suspects(self) -> list[tuple[str, RecordedFile, int | None]]:
        """Those that are gone, or were written after the session's last edit, with the time of that."""
        session = self._recorded.session
        if session.home.read_only or not is_local(session.cwd) or not os.path.isdir(session.cwd):
            return []
        names, found = Names(session), []
        for key, file in self._recorded.files.items():
            if file.records and names.relative(file.path):
                modified = _modified(file.path)
                edits = (record for record in file.records if isinstance(record, FileEdit))
                if modified is None or all(edit.time < modified for edit in edits):
                    found.append((key, file, modified))
        return found


def _modified(path: str) -> int | None:
    try:
        return os.lstat(path).st_mtime_ns // 10**6
    except (OSError, ValueError):
        return None


def _text_before(file: RecordedFile | None, time: int) -> EarlierText | None:
    if not file:
        return None
    records = [record for record in file.records if record.time <= time]
    links = {id(link.edit): link for link in file.links_of([each for each in records if isinstance(each, FileEdit)])}
    look = None
    for record in reversed(records):
        if isinstance(record, Look):
            # A long file is read a page at a time.
            look = record.joined(look) if look and record.is_of_same_text(look) else record
            if (lines := look.whole) is not None:
                return EarlierText(text_of(lines), from_millis(look.time))
            continue
        look = None
        if file.is_rolled_back(record):
            continue
        if record.written is not None:
            return EarlierText(record.written, from_millis(record.time), has_own_endings=True)
        if texts := links[id(record)].texts:
            return EarlierText(texts[0].after, from_millis(record.time))
    return None
