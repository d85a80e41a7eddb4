"""Files that a command may have changed with no recording, and the text that the log has of them from before."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.utils.translation import gettext

from sessions_app.dsh.edits.file_changes import FileEdit, Look, ShellCommand
from sessions_app.dsh.edits.hunks import text_of
from sessions_app.dsh.edits.steps import folders_above
from sessions_app.dsh.home.paths import is_local, is_within, path_key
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
    names, unrecorded = Names(recorded.session.cwd), {id(command) for _, command in recorded.unrecorded_commands}
    holding = folders_above(recorded.files)
    for member, command in recorded.commands:
        paths = {path_key(path): path for path in command.may_change}
        if id(command) not in unrecorded:
            paths = {key: path for key, path in paths.items() if not names.relative(path)}
        elif _SWEEPING.search(command.text):
            paths |= _caught_up(recorded, member, command, [recorded.session.cwd])
        else:
            paths |= _caught_up(recorded, member, command, [path for key, path in paths.items() if key in holding])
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


def _caught_up(recorded: Recorded, member: Session, command: ShellCommand, folders: list[str]) -> dict[str, str]:
    """The files in these folders that the session knew before the command, and that the disk shows it to have hit."""
    if not folders or not is_local(recorded.session.cwd) or not os.path.isdir(recorded.session.cwd):
        return {}
    latest = recorded.end_of(recorded.turn_of(member, command)) + _ROUNDING_MS
    roots = [root for folder in folders for root in dict.fromkeys([folder, os.path.realpath(folder)])]
    return {
        key: file.path
        for key, file in recorded.files.items()
        if file.records and file.records[0].time <= command.time
        if any(is_within(file.path, root) for root in roots) and _was_hit(file, command.time, latest)
    }


def _was_hit(file: RecordedFile, earliest: int, latest: int) -> bool:
    try:
        modified = os.lstat(file.path).st_mtime_ns // 10**6
    except (OSError, ValueError):
        return file.records[-1].time <= earliest
    last_edit = max((record.time for record in file.records if isinstance(record, FileEdit)), default=0)
    last_sight = max(record.time for record in file.records if record.time <= earliest)
    return max(last_edit, last_sight, earliest - _ROUNDING_MS) < modified <= latest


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
