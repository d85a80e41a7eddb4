"""What rolling back would make of each file, from the raw logs and the file as it is now."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext, gettext_noop

from sessions_app.catalog.paths import spellings, typed_path
from sessions_app.changes.on_disk import read_text, require_same_file
from sessions_app.changes.recorded import ALIASED, LOST_EVENTS, Recorded, RecordedFile, unrecorded_files
from sessions_app.dsh.edits.endings import caveats, dressed
from sessions_app.dsh.edits.file_changes import FileEdit, comparable
from sessions_app.dsh.edits.reversal import undo
from sessions_app.dsh.home.paths import path_key, resolve
from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.lib.refusals import NotFound, NotReversible, Refusal
from trash_app.trash.disk.guards import Bounds, check_place, movable_path

_REDACTED = gettext_noop("Some of its text has been redacted from the log.")
_BY_COMMAND = gettext_noop("A shell command may have changed it too. That change is not undone.")


@dataclass
class Verdict:
    """`restored` is None for a file that only goes to the trash."""

    path: str
    recorded: RecordedFile | None = None
    source: str = ""  # the spelling that is past the guards
    current: bytes = b""
    restored: bytes | None = None
    caveats: list[str] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def digest(self) -> str:
        """Differs if the file, or what would become of it, does."""
        parts = (os.fsencode(self.source), self.current, b"-" if self.restored is None else self.restored)
        return "".join(hashlib.sha256(part).hexdigest() for part in parts)

    @property
    def warnings(self) -> list[str]:
        return [gettext(sentence) for sentence in self.caveats]


def judge_files(bounds: Bounds, recorded: Recorded, paths: Sequence[str] | None) -> list[Verdict]:
    """Of every changed file if no paths are given. Those may be in any spelling, or relative to the workspace."""
    if paths is None:
        files = [Verdict(file.path, file) for file in recorded.changed]
    else:
        files = list({file.path: file for file in (_named(recorded, path) for path in paths)}.values())
    by_command = unrecorded_files(recorded)
    for file in files:
        try:
            _judge(bounds, recorded, file)
        except Refusal as refusal:
            file.refusal = refusal
        if path_key(file.path) in by_command:
            file.caveats.append(_BY_COMMAND)
    return files


def _named(recorded: Recorded, typed: str) -> Verdict:
    texts = (typed, typed_path(typed).replace("\\", "/"), typed_path(typed))
    paths = [resolve(text, recorded.session.cwd) for text in texts]
    for spelling in (spelling for path in paths for spelling in spellings(path)):
        if (file := recorded.files.get(path_key(spelling))) and file.edits:
            return Verdict(file.path, file)
    return Verdict(paths[-1] or typed)


def _judge(bounds: Bounds, recorded: Recorded, file: Verdict) -> None:
    # Always the workspace of the session that was named: a subagent's log, or a change of directory, cannot widen it.
    workspace = recorded.session.cwd
    check_place(bounds, file.path, workspace)
    if not file.recorded:
        raise NotFound(gettext_noop("The log records no change to it in these turns."))
    if not os.path.lexists(file.path):
        raise NotReversible(gettext_noop("It is not on the disk."))
    file.source = movable_path(bounds, file.path, workspace)
    if recorded.has_lost_events:
        raise NotReversible(LOST_EVENTS)
    if recorded.has_alias(file.recorded):
        raise NotReversible(ALIASED)
    current, modified = read_text(file.source)
    require_same_file(file.recorded.edits, modified)
    file.current = current.encode()
    links = file.recorded.links
    try:
        restored = undo(links, comparable(current), is_untouched=modified <= links[-1].edit.time)
    except NotReversible:
        # The file still has what was redacted, which would otherwise be blamed on a later change.
        if REDACTED not in current and any(map(_is_redacted, file.recorded.edits)):
            raise NotReversible(_REDACTED) from None
        raise
    if restored is not None:
        restored = dressed(restored, current, links)
        if restored == current:
            raise NotReversible(gettext_noop("It is already as it was before these changes."))
        if restored.count(REDACTED) > current.count(REDACTED):
            raise NotReversible(_REDACTED)
        file.restored, file.caveats = restored.encode(), caveats(links, restored)


def _is_redacted(edit: FileEdit) -> bool:
    texts = [edit.written or "", *(line for hunk in edit.hunks or () for line in hunk.new)]
    return any(REDACTED in text for text in texts)
