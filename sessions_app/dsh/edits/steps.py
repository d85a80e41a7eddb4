"""What the bridge recorded of each path, and how such steps are taken back together with logged edits."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from msgspec.structs import replace

from sessions_app.dsh.fold.tools import FILE_TOOLS
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import flavour
from sessions_app.dsh.log.folder_moves import FolderMove, backwards, since
from sessions_app.dsh.recordings.spans import is_same
from sessions_app.dsh.recordings.store import Gap, RecordingEntry, Rival, Span, digest_of, read_content
from sessions_app.lib.merge import merged
from sessions_app.lib.refusals import NotReversible, gettext_noop

from .endings import dressed
from .file_changes import FileEvent, comparable
from .history import Link
from .reversal import CHANGED_SINCE_CREATED, OVERLAP, undo

NOT_ON_DISK = gettext_noop("It is not on the disk.")
NOT_TEXT = gettext_noop("It is no longer UTF-8 text.")
_ERASED = gettext_noop("Its recorded content is gone: it has expired, or was erased with a secret.")
_BY_RIVAL = gettext_noop("Another session or job was at work at the same time, and may have made this change.")
_DURING_JOB = gettext_noop("It changed while a background job ran, so a person may have changed it.")
_AFTER_CRASH = gettext_noop("DSH stopped during the call, so a person may have changed it afterwards.")


class Erased(NotReversible):
    """The recording no longer has a content that it names."""


@dataclass(frozen=True, slots=True)
class Step(FileEvent):
    """One call's change to one path. None stands for nothing there."""

    span: Span
    before: RecordingEntry | None
    after: RecordingEntry | None
    rivals: tuple[Rival, ...] = ()
    former_workspace: str = ""  # if the session has been moved since

    @property
    def call(self) -> tuple[str, str]:
        return self.span.session_id, self.span.call_id

    @property
    def is_by_file_tool(self) -> bool:
        return self.span.tool in FILE_TOOLS

    @property
    def unkept(self) -> RecordingEntry | None:
        return next((entry for entry in (self.before, self.after) if entry and entry.kind == "unkept"), None)

    def doubt(self, own_calls: set[tuple[str, str]]) -> str | None:
        """Why it may not be the work of any of these calls."""
        if self.span.gap == Gap.INTERRUPTED:
            return _AFTER_CRASH
        if self.is_by_file_tool:
            return None
        if any((rival.session_id, rival.call_id) not in own_calls for rival in self.rivals):
            return _BY_RIVAL
        return _DURING_JOB if self.span.is_job else None


def steps_in(span: Span, turn: int, workspace: str, moves: Sequence[FolderMove]) -> Iterator[Step]:
    former = backwards(workspace, since(moves, span.started))
    former = "" if former == workspace else former
    # Where names differ only in case, a renaming is a removal and then a creation.
    for change in sorted(span.changes, key=lambda change: change.after is not None):
        path = flavour(workspace).join(workspace, *change.path.split("/"))
        yield Step(path, span.ended, turn, span, change.before, change.after, change.rivals, former)


def once_each(steps: Iterable[Step], preferred_turns: range) -> list[Step]:
    """Oldest first. Calls that overlap each record the same change, which is kept for the likeliest of them."""
    kept, contested = [], defaultdict(list)
    for step in steps:
        if step.rivals:
            contested[step.path, step.before, step.after].append(step)
        else:
            kept.append(step)
    for alike in contested.values():
        alike.sort(key=lambda step: (not step.is_by_file_tool, step.turn not in preferred_turns, step.span.is_job))
        while alike:
            kept.append(winner := alike.pop(0))
            for rival in winner.rivals:
                twins = [step for step in alike if step.call == (rival.session_id, rival.call_id)]
                if twins:
                    alike.remove(min(twins, key=lambda step: abs(step.time - winner.time)))
    return sorted(kept, key=lambda step: step.time)


def is_alike(one: RecordingEntry | None, other: RecordingEntry | None) -> bool:
    """Of what was not kept, nothing can be said."""
    if one is None or other is None:
        return one is other
    return one.kind != "unkept" and is_same(one, other) and not (os.name == "nt" and _differ_in_writing(one, other))


def _differ_in_writing(one: RecordingEntry, other: RecordingEntry) -> bool:
    return one.kind == "file" and bool((one.mode ^ other.mode) & 0o200)


def is_folder(entry: RecordingEntry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def comes_to_nothing(steps: Sequence[Step]) -> bool:
    """As with a scratch file that was made and removed."""
    return len(_unbroken_runs(steps)) == 1 and is_alike(steps[0].before, steps[-1].after)


def revived(steps: Sequence[Step], is_rolled_back: Callable[[Step], bool]) -> list[Step]:
    """Of steps that came to nothing, those that count again because what cancelled them has been rolled back."""
    standing = [step for step in steps if not is_rolled_back(step)] if comes_to_nothing(steps) else []
    return [] if comes_to_nothing(standing) else standing


def is_folder_that_came_or_went(steps: Sequence[Step]) -> bool:
    first, last = steps[0].before, steps[-1].after
    return (first is None and is_folder(last)) or (last is None and is_folder(first))


def folders_above(keys: Iterable[str]) -> set[str]:
    above: set[str] = set()
    for key in keys:
        while (key := key.rpartition("/")[0]) and key not in above:
            above.add(key)
    return above


class Contents:
    """The bytes of one path's entries: from the recording, or as they were read from the disk or merged."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lasting: dict[str, bytes] = {}
        self._kept: dict[str, bytes] = {}

    def keep(self, content: bytes, mode: int, is_lasting: bool = False) -> RecordingEntry:
        """Of those that do not last, only the latest is kept, however many merges there are."""
        digest = digest_of(content)
        self._lasting |= {digest: content} if is_lasting else {}
        self._kept = (self._kept if is_lasting else self._lasting) | {digest: content}
        return RecordingEntry("file", mode, len(content), digest)

    def of(self, entry: RecordingEntry | None) -> bytes:
        """Empty for anything but a file. Raises Erased."""
        if entry is None or entry.kind != "file" or not entry.size:
            return b""
        if (content := self._kept.get(entry.digest) or read_content(self._home, entry.digest)) is None:
            raise Erased(_ERASED)
        return content

    def text_of(self, entry: RecordingEntry | None) -> str | None:
        """None unless it is UTF-8 text."""
        try:
            text = self.of(entry).decode()
        except UnicodeDecodeError:
            return None
        return None if "\0" in text else text


def take_back(
    changes: Sequence[Step | Link], now: RecordingEntry | None, contents: Contents, is_untouched: bool = False
) -> RecordingEntry | None:
    """What would stand at the path without these changes, and with all others. Raises NotReversible."""
    for _, alike in groupby(reversed(changes), key=type):
        group = list(alike)[::-1]
        if links := [change for change in group if isinstance(change, Link)]:
            now = _without_edits(links, now, contents, is_untouched)
        for run in reversed(_unbroken_runs([change for change in group if isinstance(change, Step)])):
            is_partly_undone = any(is_alike(now, step.before) for step in run)
            now = run[0].before if is_partly_undone else _carried(run[-1].after, run[0].before, now, contents)
        is_untouched = False
    return now


def replayed(steps: Sequence[Step], start: RecordingEntry | None, contents: Contents) -> RecordingEntry | None:
    """What these steps alone make of `start`, without what others changed between them. Raises NotReversible."""
    for run in _unbroken_runs(steps):
        start = _carried(run[0].before, run[-1].after, start, contents)
    return start


def _unbroken_runs(steps: Sequence[Step]) -> list[Sequence[Step]]:
    """Nobody else changed the path within a run, so only its two ends matter."""
    starts = [at for at, (step, following) in enumerate(pairwise(steps), 1) if step.after != following.before]
    return [steps[start:end] for start, end in pairwise([0, *starts, len(steps)]) if steps]


def _carried(
    old: RecordingEntry | None, new: RecordingEntry | None, onto: RecordingEntry | None, contents: Contents
) -> RecordingEntry | None:
    """The change from `old` to `new`, made to `onto`."""
    if is_alike(onto, old):
        return new
    if is_alike(old, new):
        return onto
    if onto is None:
        raise NotReversible(NOT_ON_DISK)
    if new is None:
        raise NotReversible(CHANGED_SINCE_CREATED)
    if old is None or not old.kind == new.kind == onto.kind == "file":
        raise NotReversible(OVERLAP)
    if len({old.mode, new.mode, onto.mode}) == 3 and os.name != "nt":
        raise NotReversible(OVERLAP)
    mode = onto.mode if old.mode == new.mode else new.mode
    if new.digest in (old.digest, onto.digest):
        return replace(onto, mode=mode)
    if onto.digest == old.digest:
        return replace(new, mode=mode)
    # One character for each byte, so that any encoding and any line endings come through as they are.
    base, ours, theirs = (contents.of(entry).decode("latin-1") for entry in (old, onto, new))
    if "\0" in base + ours + theirs or (text := merged(base, ours, theirs)) is None:
        raise NotReversible(OVERLAP)
    return contents.keep(text.encode("latin-1"), mode)


def _without_edits(
    links: Sequence[Link], now: RecordingEntry | None, contents: Contents, is_untouched: bool
) -> RecordingEntry | None:
    if now is None:
        raise NotReversible(NOT_ON_DISK)
    if now.kind != "file":
        raise NotReversible(OVERLAP)
    try:
        current = contents.of(now).decode()
    except UnicodeDecodeError:
        raise NotReversible(NOT_TEXT) from None
    restored = undo(links, comparable(current), is_untouched)
    return None if restored is None else contents.keep(dressed(restored, current, links).encode(), now.mode)
