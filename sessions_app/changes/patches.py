"""A patch for `git apply`. Each file's part in it is exact, or the file is left out by name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.edits.exact import BY_COMMAND, MASKED, MIXED_UP, FileClues, Inexact, exact_hunks, hunks_between
from sessions_app.dsh.edits.file_changes import FileEdit, comparable
from sessions_app.dsh.edits.hunks import lines_of
from sessions_app.dsh.edits.steps import Contents, Erased, Step, folders_above, replayed
from sessions_app.dsh.home.layout import is_git_data
from sessions_app.dsh.home.paths import is_local, is_within, path_key
from sessions_app.dsh.recordings.store import RecordingEntry
from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.files.git import committed_texts, place_in_repository
from sessions_app.lib.diffs import UNENDED, DiffLine
from sessions_app.lib.refusals import NotReversible, Refusal
from sessions_app.lib.text import one_line, storable

from .diffs import FOR_OPERATORS, Differ, FileDiff
from .names import Names
from .on_disk import has_plain_surroundings, read_text, require_same_file
from .recorded import ALIASED, LOST_EVENTS, Recorded, RecordedFile
from .unrecorded import unrecorded_files

_PLAIN, _EXECUTABLE = "100644", "100755"
_NOT_TEXT = gettext_noop("A patch holds only UTF-8 text files, and whether they are executable.")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


@dataclass(frozen=True)
class FilePatch:
    name: str  # masked
    old_mode: str | None  # as git spells it; None where there is no file
    new_mode: str | None
    hunks: Sequence[list[DiffLine]] = ()
    left_out: str = ""  # the reason
    is_masked: bool = False  # it is left out only for its credentials

    @property
    def needs_git_header(self) -> bool:
        """Hunks cannot say that an empty file came or went, nor give a mode."""
        is_unusual = not self.hunks or self.new_mode == _EXECUTABLE or None not in (self.old_mode, self.new_mode)
        return not self.left_out and self.old_mode != self.new_mode and is_unusual

    def text(self, folder: str | None = None) -> str:
        """A `diff --git` line makes names start at the top of the repository, where the workspace is `folder`."""
        if self.left_out:
            return ""
        old, new = (_quoted(f"{side}/{folder or ''}{self.name.lstrip('/')}") for side in "ab")
        lines = []
        if self.needs_git_header or (self.hunks and folder is not None):
            lines = [f"diff --git {old} {new}", *self._mode_lines()]
        if self.hunks:
            end = "\t" if " " in old else ""
            lines.append(f"--- {old}{end}" if self.old_mode else "--- /dev/null")
            lines.append(f"+++ {new}{end}" if self.new_mode else "+++ /dev/null")
        return "".join(f"{line}\n" for line in [*lines, *(line for hunk in self.hunks for line in _hunk(hunk))])

    def _mode_lines(self) -> list[str]:
        if self.old_mode == self.new_mode:
            return []
        if self.old_mode and self.new_mode:
            return [f"old mode {self.old_mode}", f"new mode {self.new_mode}"]
        return [f"new file mode {self.new_mode}" if self.new_mode else f"deleted file mode {self.old_mode}"]


class SessionPatch:
    def __init__(self, recorded: Recorded, differ: Differ, files: Iterable[RecordedFile] | None = None) -> None:
        self._recorded, self._differ = recorded, differ
        self._workspace = recorded.session.cwd
        self._names = Names(recorded.session)
        self._is_here = not recorded.session.home.read_only
        self._chosen = recorded.changed if files is None else list(files)
        self._by_command = unrecorded_files(recorded)
        self.files = {file.path: self._file_patch(file) for file in self._chosen}

    @property
    def left_out(self) -> list[FilePatch]:
        return [file for file in self.files.values() if file.left_out]

    @property
    def remarks(self) -> list[str]:
        remark = gettext("%(path)s is left out of the patch. %(cause)s")
        return [one_line(remark % {"path": file.name, "cause": file.left_out}) for file in self.left_out]

    @property
    def text(self) -> str:
        """Git passes over the remarks at its top."""
        remarks, folder = self.remarks, self._folder_in_names()
        if folder:
            remark = gettext("Paths start at the top of the repository. Outside it, use: git apply -p%(n)s")
            remarks.append(remark % {"n": folder.count("/") + 1})
        return "".join([*(f"# {remark}\n" for remark in remarks), *(file.text(folder) for file in self.files.values())])

    def _may_look_up(self, path: str) -> bool:
        return self._is_here and is_local(path)

    def _folder_in_names(self) -> str | None:
        """The workspace's place in its repository, if names must start at the top of that. Mostly they need not."""
        folder = place_in_repository(self._workspace) if self._may_look_up(self._workspace) else ""
        files = self.files.values()
        # In `shop/`, git would take `shop/urls.py` to start at the top.
        is_misread = folder and any(file.name.startswith(folder) for file in files if not file.left_out)
        return folder if is_misread or any(file.needs_git_header for file in files) else None

    def _file_patch(self, file: RecordedFile) -> FilePatch:
        name = self._differ.mask(self._names.shown(file.path))
        try:
            relative = self._patchable_name(file)
            patch = self._from_recording(file, name) or self._from_log(file, name, relative)
            if name != relative:
                raise Inexact(MASKED)
        except Inexact as refusal:
            reason = refusal.sentence(gettext)
            return FilePatch(name, None, None, left_out=reason, is_masked=reason == gettext(MASKED))
        return patch

    def _patchable_name(self, file: RecordedFile) -> str:
        relative = self._names.relative(file.path)
        if relative is None or is_git_data(relative):
            raise Inexact(gettext_noop("It is outside the workspace, or in git’s own data."))
        if REDACTED in relative:
            raise Inexact(gettext_noop("Part of its name has been redacted from the log."))
        if storable(relative) != relative:
            raise Inexact(_NOT_TEXT)
        if self._recorded.may_lack_changes:
            raise Inexact(LOST_EVENTS)
        if self._is_here and self._recorded.has_alias(file):
            raise Inexact(ALIASED)
        if file.is_revived:
            raise Inexact(gettext_noop("The session took this change back, in a turn that has been rolled back since."))
        return relative

    def _from_recording(self, file: RecordedFile, name: str) -> FilePatch | None:
        """None where the log may do instead."""
        if not file.steps or (file.is_all_in_log and (file.only_logged or not self._differ.sees_recordings)):
            return None
        if not self._differ.sees_recordings:
            raise Inexact(FOR_OPERATORS)
        if file.only_logged or path_key(file.path) in self._by_command:
            raise Inexact(gettext_noop("Only some of its changes were recorded."))
        if doubt := next(filter(None, (step.doubt(self._recorded.recording.own_calls) for step in file.steps)), None):
            raise Inexact(doubt)
        contents, old = Contents(self._recorded.session.home), file.steps[0].before
        if any(step.unkept for step in file.steps):
            raise Inexact(_NOT_TEXT)
        if self._is_under_a_former_file(file):
            raise Inexact(gettext_noop("Its folder took the place of a file or a link, or the other way round."))
        try:
            new = replayed([step for step in file.steps if not file.is_tried_again(step)], old, contents)
            old_text, new_text = (
                ("", "") if old and new and old.digest == new.digest else map(contents.text_of, (old, new))
            )
        except Erased as refusal:
            if file.is_all_in_log:
                return None
            raise Inexact("%(cause)s", cause=refusal.sentence(gettext)) from None
        except NotReversible:
            raise Inexact(MIXED_UP) from None
        if old_text is None or new_text is None or any(entry and entry.kind != "file" for entry in (old, new)):
            raise Inexact(_NOT_TEXT)
        masked = self._differ.masked_lines(comparable(old_text), comparable(new_text))
        patch = FilePatch(name, _git_mode(old), _git_mode(new), hunks_between(old_text, new_text, masked))
        if old != new and not patch.text():
            raise Inexact(_NOT_TEXT)
        return patch

    def _is_under_a_former_file(self, file: RecordedFile) -> bool:
        above = (self._recorded.files.get(key) for key in folders_above([path_key(file.path)]))
        steps = [step for folder in above if folder for step in folder.steps]
        return any(entry and entry.kind != "folder" for step in steps for entry in (step.before, step.after))

    def _from_log(self, file: RecordedFile, name: str, relative: str) -> FilePatch:
        current, is_untouched = self._on_disk(file)
        evidence = FileClues(
            current,
            is_untouched,
            self._committed.get(relative, []),
            self._is_named_by_command(file, is_gone=current is None),
            cache(lambda: current is not None and has_plain_surroundings(file.path)),
            self._differ.masked_lines,
        )
        return FilePatch(name, None if file.is_created else _PLAIN, _PLAIN, exact_hunks(file.links, evidence))

    def _on_disk(self, file: RecordedFile) -> tuple[str | None, bool]:
        """Its text, and whether the session's last change was the last of all."""
        # Edits keep a file's line endings, and nothing else that a later turn does is sure to.
        if self._may_look_up(file.path) and all(_keeps_endings(event) for event in file.later):
            with suppress(Refusal):
                current, modified = read_text(file.path)
                require_same_file(file.edits, modified)
                return current, modified <= file.edits[-1].time and not file.later
        return None, False

    def _is_named_by_command(self, file: RecordedFile, is_gone: bool) -> bool:
        """Raises Inexact if a command came first, and so may have made the text that the edits start from."""
        if not (named := self._by_command.get(path_key(file.path))):
            return is_gone and any(is_within(file.path, folder.path) for folder in self._by_command.values())
        if named.commands[0][1].time < file.edits[0].time:
            starts = [lines_of(before) for before, _ in file.links[0].texts]
            if not named.original or lines_of(comparable(named.original.text)) not in starts:
                raise Inexact(BY_COMMAND)
        return True

    @cached_property
    def _committed(self) -> dict[str, list[str]]:
        edited = [file for file in self._chosen if file.edits and not file.is_created]
        names = [name for file in edited if (name := self._names.relative(file.path))]
        if not names or not self._may_look_up(self._workspace) or not os.path.isdir(self._workspace):
            return {}
        return committed_texts(self._workspace, names, min(file.edits[0].time for file in edited))


def unified(diff: FileDiff) -> str:
    """For reading: it may be masked, and may lack true line numbers."""
    modes = None if diff.is_created else _PLAIN, None if diff.is_deleted else _PLAIN
    return FilePatch(diff.name, *modes, [block.lines for block in diff.blocks]).text()


def _keeps_endings(event: FileEdit | Step) -> bool:
    return event.is_by_file_tool if isinstance(event, Step) else event.written is None


def _git_mode(entry: RecordingEntry | None) -> str | None:
    if entry is None:
        return None
    return _EXECUTABLE if entry.mode & 0o100 else _PLAIN


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda character: f"\\{ord(character[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _hunk(lines: list[DiffLine]) -> Iterator[str]:
    old = [line.old_number for line in lines if line.old_number]
    new = [line.new_number for line in lines if line.new_number]
    yield f"@@ -{old[0] if old else 0},{len(old)} +{new[0] if new else 0},{len(new)} @@"
    for line in lines:
        yield str(line).removesuffix(UNENDED)
        if line.text.endswith(UNENDED):
            yield "\\ No newline at end of file"
