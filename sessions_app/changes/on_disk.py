"""A changed file as it is now."""

import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext_noop

from sessions_app.dsh.edits.file_changes import Create, FileEdit
from sessions_app.dsh.edits.steps import NOT_TEXT, Step
from sessions_app.dsh.home.paths import is_local, is_windows
from sessions_app.lib.refusals import NotReversible, ProtectedPath, cannot_read

_LARGEST_MIB = 64
# A write is logged just after it happens, and some file systems round times to two seconds.
_CLOCK_SLACK_MS = 5000
_MOST_NEIGHBOURS, _MOST_SAMPLED = 50, 2**18
_ASKS_FOR_CRLF = re.compile(rb"^[^#;\n]*(?:eol|end_of_line) *= *crlf", re.IGNORECASE | re.MULTILINE)


def require_same_file(edits: Sequence[FileEdit], modified: float) -> None:
    """After a move, a path may lead to a file that only looks like the session's. Raises NotReversible."""
    for edit in (edit for edit in edits if edit.logged_path):
        former = edit.logged_path
        is_left_behind = is_local(former) and os.path.lexists(former)
        if is_left_behind and os.path.realpath(former) != os.path.realpath(edit.path):
            message = gettext_noop("The session changed %(path)s before it was moved, and that file is still there.")
            raise NotReversible(message, path=former)
        # Where the old folder still stands, only its time ties the file to the session.
        is_folder_left = is_local(former) and os.path.isdir(os.path.dirname(former))
        is_later = is_folder_left and modified > edits[-1].time + _CLOCK_SLACK_MS
        if modified < edit.time - _CLOCK_SLACK_MS or (is_later and isinstance(edit.change, Create)):
            raise NotReversible(gettext_noop("The session was moved, and this may not be the file that it changed."))


def require_same_folder(steps: Sequence[Step], workspace: str) -> None:
    """What was recorded before a move is about this workspace only if the folder came along. Raises NotReversible."""
    for former in {step.former_workspace for step in steps if is_local(step.former_workspace)}:
        if os.path.isdir(former) and os.path.realpath(former) != os.path.realpath(workspace):
            message = gettext_noop(
                "The session worked in %(path)s before it was moved, and that folder is still there."
            )
            raise NotReversible(message, path=former)


def has_plain_surroundings(path: str) -> bool:
    """Whether the files of its type in its folder, the settings above it and the system all speak for line feeds."""
    if is_windows(path):
        return False
    file = Path(path)
    rules = (_start_of(folder / name) for folder in file.parents for name in (".gitattributes", ".editorconfig"))
    if any(_ASKS_FOR_CRLF.search(text) for text in rules):
        return False
    try:
        neighbours = list(
            islice((other for other in file.parent.iterdir() if other.suffix == file.suffix), _MOST_NEIGHBOURS)
        )
    except OSError:
        return False
    texts = (text for text in map(_start_of, neighbours) if b"\n" in text and b"\0" not in text)
    return all(b"\r\n" not in text and (text.endswith(b"\n") or len(text) == _MOST_SAMPLED) for text in texts)


def _start_of(path: Path) -> bytes:
    with suppress(OSError):
        if stat.S_ISREG(path.lstat().st_mode):
            with path.open("rb") as file:
                return file.read(_MOST_SAMPLED)
    return b""


def read_text(path: str) -> tuple[str, int]:
    """With its line endings and byte order mark, and when it was last written in epoch milliseconds."""
    content, modified = read_file(path)
    try:
        return content.decode(), modified
    except UnicodeDecodeError:
        raise NotReversible(NOT_TEXT) from None


def read_file(path: str) -> tuple[bytes, int]:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ProtectedPath(gettext_noop("%(path)s is not a regular file."), path=path)
        if status.st_size > _LARGEST_MIB * 2**20:
            raise NotReversible(gettext_noop("It is larger than %(limit)s MiB."), limit=_LARGEST_MIB)
        return Path(path).read_bytes(), os.stat(path).st_mtime_ns // 10**6
    except OSError as error:
        raise cannot_read(path, error.strerror) from error
