"""What rolling back would make of each path, from its history and from what stands there now."""

import os
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.utils.translation import gettext_noop

from sessions_app.catalog.paths import spellings, typed_path
from sessions_app.changes.names import Names
from sessions_app.changes.on_disk import read_file, require_same_file, require_same_folder
from sessions_app.changes.recorded import ALIASED, LOST_EVENTS, Recorded, RecordedFile, event_of
from sessions_app.changes.unrecorded import UnrecordedFile, unrecorded_files
from sessions_app.dsh.edits.endings import caveats, is_crlf, with_endings
from sessions_app.dsh.edits.exact import BY_COMMAND
from sessions_app.dsh.edits.file_changes import Create, FileEdit, comparable
from sessions_app.dsh.edits.history import Link
from sessions_app.dsh.edits.hunks import lines_of
from sessions_app.dsh.edits.reversal import OVERLAP
from sessions_app.dsh.edits.steps import NOT_ON_DISK, Contents, Erased, Step, is_alike, is_folder, take_back
from sessions_app.dsh.home.paths import is_within, path_key, resolve
from sessions_app.dsh.recordings.spans import entry_at
from sessions_app.dsh.recordings.store import RecordingEntry
from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.lib.refusals import NotFound, NotReversible, Refusal
from sessions_app.lib.times import from_millis
from sessions_app.recording.wording import UNKEPT
from trash_app.trash.disk.guards import Bounds, check_place, movable_path, workspace_path

_REDACTED = gettext_noop("Some of its text has been redacted from the log.")
_ALSO_BY_COMMAND = gettext_noop("A shell command may have changed it too. That change is not undone.")
_AS_BEFORE = gettext_noop("It is already as it was before these changes.")
_AS_READ = gettext_noop("A read does not show line endings, a byte order mark, the final newline or the mode.")
_LATER_WORK_GOES = gettext_noop("Whatever was changed in it since goes to the trash with the present version.")


@dataclass(frozen=True)
class Choice:
    """An earlier version that is put back only if a person asks for it by name."""

    entry: RecordingEntry | None
    at: datetime
    is_as_read: bool = False  # from the log, and not from a recording
    caveats: tuple[str, ...] = ()


@dataclass
class Verdict:
    """`now` would become `then`. None stands for nothing there."""

    path: str
    contents: Contents
    recorded: RecordedFile | None = None
    source: str = ""  # the spelling under the session's workspace
    now: RecordingEntry | None = None
    then: RecordingEntry | None = None
    caveats: list[str] = field(default_factory=list)
    refusal: Refusal | None = None
    choice: Choice | None = None
    is_asked_back: bool = False  # a person has named it for its choice
    is_implied: bool = False  # a folder that comes or goes with what is in it

    @property
    def is_chosen(self) -> bool:
        return self.is_asked_back and self.choice is not None

    @property
    def restored(self) -> bytes | None:
        return None if self.then is None else self.contents.of(self.then)


class Judge:
    """Always within the workspace of the session that was named: neither a subagent nor a `cd` can widen it."""

    def __init__(self, bounds: Bounds, recorded: Recorded) -> None:
        self._bounds, self._recorded = bounds, recorded
        self.workspace, self._names = recorded.session.cwd, Names(recorded.session)
        self._folders: dict[str, bool] = {}

    @cached_property
    def unrecorded(self) -> dict[str, UnrecordedFile]:
        return unrecorded_files(self._recorded)

    def verdicts(self, paths: Sequence[str] | None = None, put_back: Sequence[str] = ()) -> list[Verdict]:
        """Of every changed path if none are given. They may be in any spelling, or relative to the workspace."""
        chosen, changed = dict.fromkeys(map(self._named, put_back)), [file.path for file in self._recorded.changed]
        wanted = dict.fromkeys([*(changed if paths is None else self._with_contents(paths)), *chosen])
        verdicts = [self.verdict(path, is_chosen=path in chosen) for path in wanted]
        for folder in self._recorded.implied_folders.values():
            if folder.path not in wanted and not (verdict := self.verdict(folder.path)).refusal:
                verdict.is_implied = True
                verdicts.append(verdict)
        return verdicts

    def verdict(self, path: str, is_chosen: bool = False) -> Verdict:
        file = self._recorded.files.get(path_key(path))
        verdict = Verdict(path, Contents(self._bounds.home), file if file and file.events else None)
        verdict.is_asked_back = is_chosen
        try:
            self._judge(verdict)
        except Refusal as refusal:
            verdict.refusal = refusal
        if unrecorded := self.unrecorded.get(path_key(path)):
            verdict.caveats.append(_ALSO_BY_COMMAND)
            with suppress(Refusal):
                verdict.choice = verdict.choice or self._as_last_read(verdict, unrecorded)
        if is_chosen and (choice := verdict.choice):
            verdict.then, verdict.caveats, verdict.refusal = choice.entry, list(choice.caveats), None
        elif is_chosen and not verdict.recorded and isinstance(verdict.refusal, NotFound):
            verdict.refusal = NotReversible(gettext_noop("There is no earlier version of it to put back."))
        return verdict

    def is_as_before(self, file: UnrecordedFile) -> bool:
        """Whether a file that a command names has the lines that it had."""
        with suppress(Refusal, UnicodeDecodeError):
            if file.original:
                content, _ = read_file(workspace_path(self._bounds, file.path, self.workspace))
                return lines_of(comparable(content.decode())) == lines_of(comparable(file.original.text))
        return False

    def entry_now(self, source: str) -> RecordingEntry | None:
        """Nothing is looked up through a link that has taken a folder's place."""
        return entry_at(source) if self._is_real_folder(os.path.dirname(source)) else None

    def _is_real_folder(self, folder: str) -> bool:
        if len(folder) <= len(os.path.normpath(self.workspace)):
            return True
        if folder not in self._folders:
            self._folders[folder] = is_folder(self.entry_now(folder))
        return self._folders[folder]

    def _named(self, typed: str) -> str:
        texts = (typed, typed_path(typed).replace("\\", "/"), typed_path(typed))
        paths = [resolve(text, self.workspace) for text in texts]
        # A recorded link is meant as itself, and not as what it leads to.
        in_workspace = (self._names.spellings(path) for path in paths)
        for spelling in (each for group in (*in_workspace, *map(spellings, paths)) for each in group):
            if (file := self._recorded.files.get(key := path_key(spelling))) and file.events:
                return file.path
            if key in self.unrecorded:
                return self.unrecorded[key].path
        return paths[-1] or typed

    def _with_contents(self, typed: Collection[str]) -> list[str]:
        """A folder that came or went stands for all that is in it."""
        paths = []
        for path in map(self._named, typed):
            file = self._recorded.files.get(path_key(path))
            has_contents = file and file.steps and is_folder(file.steps[0].before) != is_folder(file.steps[-1].after)
            inside = (
                [each.path for each in self._recorded.changed if is_within(each.path, path)] if has_contents else []
            )
            paths += inside or [path]
        return paths

    def _judge(self, verdict: Verdict) -> None:
        check_place(self._bounds, verdict.path, self.workspace)
        if not (file := verdict.recorded):
            is_by_command = path_key(verdict.path) in self.unrecorded
            raise NotFound(
                BY_COMMAND if is_by_command else gettext_noop("The log records no change to it in these turns.")
            )
        modified = self._look(verdict, is_recorded=bool(file.steps))
        if verdict.now is None and not file.steps:
            raise NotReversible(NOT_ON_DISK)
        if self._recorded.may_lack_changes:
            raise NotReversible(LOST_EVENTS)
        if self._recorded.has_alias(file):
            raise NotReversible(ALIASED)
        require_same_folder(file.steps, self.workspace)
        if not file.steps:
            require_same_file(file.edits, modified)
        try:
            self._take_back(verdict, file, _standing(file, file.changes, verdict), modified)
        except Erased:
            if not file.is_all_in_log:
                raise
            self._take_back(verdict, file, _standing(file, file.links, verdict), modified)

    def _look(self, verdict: Verdict, is_recorded: bool) -> float:
        """Note what stands at the path. Returns when it was written, in epoch milliseconds."""
        if not os.path.isdir(self.workspace):
            raise NotReversible(gettext_noop("There is no folder at %(path)s."), path=self.workspace)
        if is_recorded:
            verdict.source = os.path.join(os.path.normpath(self.workspace), *self._names.parts(verdict.path))
            verdict.now = self.entry_now(verdict.source)
            if verdict.now is None or verdict.now.kind != "file":
                return float("inf")
        else:
            verdict.source = workspace_path(self._bounds, verdict.path, self.workspace)
            if not os.path.lexists(verdict.source):
                return float("inf")
        content, modified = read_file(verdict.source)
        verdict.now = verdict.contents.keep(content, stat.S_IMODE(os.lstat(verdict.source).st_mode), is_lasting=True)
        return modified

    def _take_back(self, verdict: Verdict, file: RecordedFile, changes: Sequence[Step | Link], modified: float) -> None:
        steps = [change for change in changes if isinstance(change, Step)]
        if not changes:
            raise NotReversible(gettext_noop("It has been rolled back already."))
        try:
            verdict.then = _reverted(verdict, file, changes, modified)
        except NotReversible:
            if steps and not is_folder(verdict.now):
                with suppress(Refusal):
                    verdict.choice = self._recorded_choice(verdict, steps)
            raise
        if is_alike(verdict.then, verdict.now):
            raise NotReversible(_AS_BEFORE)
        restored = verdict.restored
        if doubt := next(filter(None, (step.doubt(self._recorded.recording.own_calls) for step in steps)), None):
            verdict.choice = Choice(verdict.then, from_millis(steps[0].span.started), caveats=(doubt,))
            raise NotReversible(doubt)
        if restored is not None and (links := [change for change in changes if isinstance(change, Link)]):
            mark = REDACTED.encode()
            if restored.count(mark) > verdict.contents.of(verdict.now).count(mark):
                raise NotReversible(_REDACTED)
            verdict.caveats = caveats(links, restored.decode(errors="replace"))

    def _recorded_choice(self, verdict: Verdict, steps: list[Step]) -> Choice | None:
        step = next((step for step in steps if not is_alike(step.before, verdict.now)), None)
        if not step or (step.before and step.before.kind == "unkept"):
            return None
        verdict.contents.of(step.before)
        if verdict.now:
            movable_path(self._bounds, verdict.source, self.workspace)
        return Choice(step.before, from_millis(step.span.started), caveats=(_LATER_WORK_GOES,) * bool(verdict.now))

    def _as_last_read(self, verdict: Verdict, file: UnrecordedFile) -> Choice | None:
        if not (earlier := file.earlier) or REDACTED in earlier.text:
            return None
        if not verdict.source:
            self._look(verdict, is_recorded=False)
        if verdict.now and verdict.now.kind != "file":
            return None
        current = verdict.contents.of(verdict.now).decode(errors="replace")
        if verdict.now and lines_of(comparable(current)) == lines_of(comparable(earlier.text)):
            return None
        text = earlier.text if earlier.has_own_endings else with_endings(earlier.text, is_crlf(current))
        entry = verdict.contents.keep(text.encode(), verdict.now.mode if verdict.now else 0o644, is_lasting=True)
        notes = (_AS_READ,) * (not earlier.has_own_endings) + (_LATER_WORK_GOES,) * bool(verdict.now)
        return Choice(entry, earlier.at, is_as_read=True, caveats=notes)


def _standing(file: RecordedFile, changes: Sequence[Step | Link], verdict: Verdict) -> list[Step | Link]:
    """Without what has been rolled back, unless someone has brought it back by other means than Undo."""
    is_back = not file.later and file.is_rolled_back(event_of(changes[-1])) and _is_left_by(changes[-1], verdict)
    is_gone = file.is_tried_again if is_back else file.is_rolled_back
    return [change for change in changes if not is_gone(event_of(change))]


def _is_left_by(change: Step | Link, verdict: Verdict) -> bool:
    if isinstance(change, Step):
        return is_alike(change.after, verdict.now)
    left = [after for _, after in change.texts]
    left += [change.edit.change.content] if isinstance(change.edit.change, Create) else []
    return comparable(verdict.contents.text_of(verdict.now) or "") in left


def _reverted(
    verdict: Verdict, file: RecordedFile, changes: Sequence[Step | Link], modified: float
) -> RecordingEntry | None:
    last = event_of(changes[-1])
    is_untouched = modified <= last.time and not file.later
    try:
        then = take_back(changes, verdict.now, verdict.contents, is_untouched)
    except NotReversible:
        unkept = next((change.unkept for change in changes if isinstance(change, Step) and change.unkept), None)
        if unkept:
            raise _not_kept(unkept) from None
        # The file still has what was redacted, which would otherwise be blamed on a later change.
        if any(map(_is_redacted, file.only_logged)) and REDACTED.encode() not in verdict.contents.of(verdict.now):
            raise NotReversible(_REDACTED) from None
        raise
    if then and then.kind == "unkept":
        raise _not_kept(then)
    # A later turn may have removed it and made the same again.
    if then is None and verdict.now and file.later and not is_folder(verdict.now):
        raise NotReversible(OVERLAP)
    return then


def _not_kept(entry: RecordingEntry) -> NotReversible:
    return NotReversible("%(cause)s", cause=str(UNKEPT[entry.why or "unreadable"]))


def _is_redacted(edit: FileEdit) -> bool:
    texts = [edit.written or "", *(line for hunk in edit.hunks or () for line in hunk.new)]
    return any(REDACTED in text for text in texts)
