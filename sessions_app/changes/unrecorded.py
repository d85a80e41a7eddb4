"""Files that a shell command may have changed. The log holds only the command."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sessions_app.dsh.edits.hunks import text_of
from sessions_app.dsh.edits.steps import Look, ShellCommand
from sessions_app.dsh.fold.mentions.commands import paths_in_command
from sessions_app.dsh.fold.mentions.names import locate
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.log.moves import forwards
from sessions_app.lib.times import from_millis
from sessions_app.models import Session

from .recorded import Names, Recorded, RecordedFile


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
        named = paths_in_command(command.text, command.directory)
        located = (locate(name.spelling, name.directory) for name in named if name.may_change)
        for path in dict.fromkeys(forwards(path, command.later_moves) for path in located):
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
