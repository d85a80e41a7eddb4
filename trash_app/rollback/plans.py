"""What rolling back would make of each file, from the raw logs and the file as it is now."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.paths import spellings, typed_path
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.on_disk import read_text, require_same_file
from sessions_app.changes.recorded import ALIASED, LOST_EVENTS, Recorded, RecordedFile, unrecorded_files
from sessions_app.dsh.edits.endings import caveats, dressed
from sessions_app.dsh.edits.file_changes import FileEdit, comparable
from sessions_app.dsh.edits.reversal import undo
from sessions_app.dsh.home.paths import path_key, resolve
from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotFound, NotReversible, Refusal
from trash_app.trash.disk.guards import Bounds, check_place, movable_path
from trash_app.trash.disk.result import MoveResult

_REDACTED = gettext_noop("Some of its old text has been redacted from the log.")
_BY_COMMAND = gettext_noop("A shell command may have changed it too. That change is not undone.")


@dataclass
class FilePlan:
    """`restored` is None for a file that only goes to the trash."""

    path: str
    recorded: RecordedFile | None = None
    source: str = ""  # the spelling that is past the guards
    current: bytes = b""
    restored: bytes | None = None
    caveats: list[str] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def warnings(self) -> list[str]:
        return [gettext(sentence) for sentence in self.caveats]


@dataclass
class Plan:
    recorded: Recorded
    files: list[FilePlan]
    obstacle: Refusal | None = None  # of the session, which stops every file
    result: MoveResult | None = None
    told_agent: bool = False

    @property
    def going(self) -> list[FilePlan]:
        return [file for file in self.files if not file.refusal]

    @property
    def confirm(self) -> str:
        return Confirm.ROLL_BACK_FILES.of(len(self.going))

    @property
    def fingerprint(self) -> str:
        """Differs between two plans if any file, or what would become of it, does."""
        digest = hashlib.sha256()
        for file in sorted(self.going, key=lambda file: file.source):
            for part in (os.fsencode(file.source), file.current, b"-" if file.restored is None else file.restored):
                digest.update(hashlib.sha256(part).digest())
        return digest.hexdigest()

    def reasons(self, file: FilePlan) -> list[str]:
        return [refusal.sentence(gettext) for refusal in (file.refusal, self.obstacle) if refusal]


def plan_files(bounds: Bounds, recorded: Recorded, paths: Sequence[str] | None) -> list[FilePlan]:
    """Of every changed file if no paths are given. Those may be in any spelling, or relative to the workspace."""
    if paths is None:
        files = [FilePlan(file.path, file) for file in recorded.changed]
    else:
        files = list({file.path: file for file in (_named(recorded, path) for path in paths)}.values())
    by_command = unrecorded_files(recorded)
    for file in files:
        try:
            _plan(bounds, recorded, file)
        except Refusal as refusal:
            file.refusal = refusal
        if path_key(file.path) in by_command:
            file.caveats.append(_BY_COMMAND)
    return files


def _named(recorded: Recorded, typed: str) -> FilePlan:
    texts = (typed, typed_path(typed).replace("\\", "/"), typed_path(typed))
    paths = [resolve(text, recorded.session.cwd) for text in texts]
    for spelling in (spelling for path in paths for spelling in spellings(path)):
        if (file := recorded.files.get(path_key(spelling))) and file.edits:
            return FilePlan(file.path, file)
    return FilePlan(paths[-1] or typed)


def _plan(bounds: Bounds, recorded: Recorded, file: FilePlan) -> None:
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


@dataclass(frozen=True)
class Preview:
    file: FilePlan
    diff: FileDiff  # from the file as it is now
    reasons: list[str]

    @property
    def goes_to_trash(self) -> bool:
        return not self.file.refusal and self.file.restored is None


def previews(actor: Actor, plan: Plan, reveal: bool = False) -> list[Preview]:
    require(actor, Role.OPERATOR)
    differ = Differ(actor, plan.recorded.session, reveal)
    shown = []
    for file in plan.files:
        old, new = (b"", b"") if file.refusal else (file.current, file.restored or b"")
        diff = differ.between(file.path, old.decode(), new.decode())
        shown.append(Preview(file, diff, [differ.mask(reason) for reason in plan.reasons(file)]))
    return shown
