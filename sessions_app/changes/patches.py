"""A patch for `git apply`. Each file's part in it is exact, or the file is left out by name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.edits.exact import BY_COMMAND, MASKED, Evidence, Inexact, exact_hunks
from sessions_app.dsh.edits.hunks import lines_of
from sessions_app.dsh.home.layout import is_git_data
from sessions_app.dsh.home.paths import is_local, is_within, path_key
from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.files.git import committed_texts, place_in_repository
from sessions_app.lib.diffs import UNENDED, Line
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import one_line

from .diffs import Differ, FileDiff
from .on_disk import read_text, require_same_file
from .recorded import ALIASED, LOST_EVENTS, Names, Recorded, RecordedFile, unrecorded_files

_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


@dataclass(frozen=True)
class FilePatch:
    name: str  # masked
    is_created: bool
    hunks: Sequence[list[Line]] = ()
    left_out: str = ""  # the reason
    is_masked: bool = False  # it is left out only for its credentials

    @property
    def is_empty_file(self) -> bool:
        return self.is_created and not self.hunks and not self.left_out

    def text(self, folder: str | None = None) -> str:
        return "" if self.left_out else _file_part(self.name, self.is_created, self.hunks, folder)


class SessionPatch:
    def __init__(self, recorded: Recorded, differ: Differ, files: Iterable[RecordedFile] | None = None) -> None:
        self._recorded, self._differ = recorded, differ
        self._workspace = recorded.session.cwd
        self._names = Names(self._workspace)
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

    def _folder_in_names(self) -> str | None:
        """The workspace's place in its repository, if names must start at the top of that. Mostly they need not."""
        folder = place_in_repository(self._workspace) if is_local(self._workspace) else ""
        files = self.files.values()
        # In `shop/`, git would take `shop/urls.py` to start at the top.
        is_misread = folder and any(file.name.startswith(folder) for file in files if not file.left_out)
        return folder if is_misread or any(file.is_empty_file for file in files) else None

    def _file_patch(self, file: RecordedFile) -> FilePatch:
        name = self._differ.mask(self._names.shown(file.path))
        try:
            return FilePatch(name, file.is_created, self._hunks(file, name))
        except Inexact as refusal:
            reason = refusal.sentence(gettext)
            return FilePatch(name, file.is_created, left_out=reason, is_masked=reason == gettext(MASKED))

    def _hunks(self, file: RecordedFile, name: str) -> list[list[Line]]:
        relative = self._names.relative(file.path)
        if relative is None or is_git_data(relative):
            raise Inexact(gettext_noop("It is outside the workspace, or in git’s own data."))
        if REDACTED in relative:
            raise Inexact(gettext_noop("Part of its name has been redacted from the log."))
        if self._recorded.has_lost_events:
            raise Inexact(LOST_EVENTS)
        if self._recorded.has_alias(file):
            raise Inexact(ALIASED)
        current, is_untouched = self._on_disk(file)
        evidence = Evidence(
            current,
            is_untouched,
            self._committed.get(relative, []),
            self._is_named_by_command(file, is_gone=current is None),
            self._differ.masked_lines,
        )
        hunks = exact_hunks(file.links, evidence)
        if name != relative:
            raise Inexact(MASKED)
        return hunks

    def _on_disk(self, file: RecordedFile) -> tuple[str | None, bool]:
        """Its text, and whether the session's last change was the last of all."""
        if is_local(file.path):
            with suppress(Refusal):
                current, modified = read_text(file.path)
                require_same_file(file.edits, modified)
                return current, modified <= file.edits[-1].time
        return None, False

    def _is_named_by_command(self, file: RecordedFile, is_gone: bool) -> bool:
        """Raises Inexact if a command came first, and so may have made the text that the edits start from."""
        if not (named := self._by_command.get(path_key(file.path))):
            return is_gone and any(is_within(file.path, folder.path) for folder in self._by_command.values())
        if named.commands[0][1].time < file.edits[0].time:
            starts = [lines_of(before) for before, _ in file.links[0].texts]
            if not named.earlier or lines_of(named.earlier.text) not in starts:
                raise Inexact(BY_COMMAND)
        return True

    @cached_property
    def _committed(self) -> dict[str, list[str]]:
        edited = [file for file in self._chosen if not file.is_created]
        names = [name for file in edited if (name := self._names.relative(file.path))]
        if not names or not is_local(self._workspace) or not os.path.isdir(self._workspace):
            return {}
        return committed_texts(self._workspace, names, min(file.edits[0].time for file in edited))


def unified(diff: FileDiff) -> str:
    """For reading: it may be masked, and may lack true line numbers."""
    return _file_part(diff.name, diff.is_created, [block.lines for block in diff.blocks])


def _file_part(name: str, is_created: bool, hunks: Sequence[list[Line]], folder: str | None = None) -> str:
    """A `diff --git` line makes names start at the top of the repository. Only an empty file cannot do without it."""
    old, new = (_quoted(f"{side}/{folder or ''}{name.lstrip('/')}") for side in "ab")
    lines = []
    if (is_created and not hunks) or (hunks and folder is not None):
        lines = [f"diff --git {old} {new}", *["new file mode 100644"] * is_created]
    if hunks:
        end = "\t" if " " in old else ""
        lines += ["--- /dev/null" if is_created else f"--- {old}{end}", f"+++ {new}{end}"]
    return "".join(f"{line}\n" for line in [*lines, *(line for hunk in hunks for line in _hunk(hunk))])


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda character: f"\\{ord(character[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _hunk(lines: list[Line]) -> Iterator[str]:
    old = [line.old_number for line in lines if line.old_number]
    new = [line.new_number for line in lines if line.new_number]
    yield f"@@ -{old[0] if old else 0},{len(old)} +{new[0] if new else 0},{len(new)} @@"
    for line in lines:
        yield str(line).removesuffix(UNENDED)
        if line.text.endswith(UNENDED):
            yield "\\ No newline at end of file"
