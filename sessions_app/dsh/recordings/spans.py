"""Read what was recorded of a session, including a call that is under way or that DSH did not outlive."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import psutil
from msgspec.structs import replace

from sessions_app.dsh.home.layout import Home, is_git_data, unescape
from sessions_app.dsh.home.paths import is_local

from .store import (
    LARGEST_FILE,
    ROWS,
    Gap,
    OpenCall,
    RecordedChange,
    RecordingEntry,
    Span,
    baseline_file,
    digest_of,
    files_in,
    read_plain,
    read_rows,
    session_file,
    store_folder,
)

T = TypeVar("T")

# A process's start is known only roughly, and moves when the clock is set.
_CLOCK_SLACK_MS = 60_000


def recorded_sessions(home: Home) -> set[str]:
    if home.read_only:
        return set()
    names = (path.name for path in files_in(store_folder(home) / "sessions") if path.suffix == ROWS)
    finished = {unescape(name.removesuffix(ROWS)) for name in names}
    return finished | {call.span.session_id for call in open_calls(home).values()}


def read_spans(home: Home, session_id: str, workspace: str) -> list[Span]:
    """Oldest first. A call without a span was not recorded.

    `workspace` is the folder that the session's log names. Paths are relative to it, and no other place is looked at.
    """
    if home.read_only:
        return []
    # A call that ends meanwhile is then in both, rather than in neither.
    unfinished = [call for call in open_calls(home).values() if call.span.session_id == session_id]
    by_call: dict[tuple[int | None, str], list[Span]] = defaultdict(list)
    for row in read_rows(session_file(home, session_id)):
        if (span := _convert(row, Span)) and span.session_id == session_id:
            by_call[span.turn, span.call_id].append(_with_safe_paths(span))
    for call in unfinished:
        earlier = by_call[call.span.turn, call.span.call_id]
        if not any(span.is_last and span.ended >= call.span.started for span in earlier):
            earlier.append(_unfinished(home, call, earlier, workspace))
    spans = [span for parts in by_call.values() for span in _noting_losses(parts)]
    return sorted(spans, key=lambda span: span.ended)


def open_calls(home: Home) -> dict[Path, OpenCall]:
    found = {path: _convert(next(read_rows(path), None), OpenCall) for path in files_in(store_folder(home) / "open")}
    return {path: call for path, call in found.items() if call}


def is_under_way(call: OpenCall) -> bool:
    try:
        process = psutil.Process(call.pid)
        is_same_process = process.create_time() * 1000 < call.span.started + _CLOCK_SLACK_MS
        return is_same_process and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OSError):
        return False


def read_baseline(home: Home, name: str) -> dict[str, RecordingEntry]:
    """Empty if a line is damaged, since an older entry would then pass for the last one."""
    entries: dict[str, RecordingEntry | None] = {}
    for row in read_rows(baseline_file(home, name)):
        if (update := _convert(row, dict[str, RecordingEntry | None])) is None:
            return {}
        entries |= update
    return {path: entry for path, entry in entries.items() if entry}


def _convert(row: Any, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(row, kind)
    except (msgspec.ValidationError, UnicodeError):
        return None


def _noting_losses(parts: list[Span]) -> Iterator[Span]:
    expected = 0
    for span in parts:
        is_whole = span.part == expected and (span.is_last or span is not parts[-1])
        yield span if is_whole else replace(span, gap=Gap.DAMAGED)
        expected = 0 if span.is_last else span.part + 1


def _with_safe_paths(span: Span) -> Span:
    changes = []
    for change in span.changes:
        with suppress(UnicodeError):
            if _stays_inside(change.path) and (change.before or change.after):
                before, after = _respelled_link(change.before), _respelled_link(change.after)
                changes.append(replace(change, path=_respelled(change.path), before=before, after=after))
    return replace(span, changes=tuple(changes), gap=span.gap if len(changes) == len(span.changes) else Gap.DAMAGED)


def _stays_inside(path: str) -> bool:
    steps = path.split("/")
    if os.name == "nt" and any(not step.rstrip(". ") or "\\" in step or ":" in step for step in steps):
        return False
    # A repository's own folder is named when it comes or goes, but nothing in it is ever recorded.
    return "\0" not in path and {"", ".", ".."}.isdisjoint(steps) and not is_git_data("/".join(steps[:-1]))


def _respelled(name: str) -> str:
    """Of a name that is not UTF-8 the recorder escapes every high byte, and Python only the stray ones."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def _respelled_link(entry: RecordingEntry | None) -> RecordingEntry | None:
    return replace(entry, target=_respelled(entry.target)) if entry and entry.target else entry


def _unfinished(home: Home, call: OpenCall, earlier: list[Span], workspace: str) -> Span:
    part = earlier[-1].part + 1 if earlier and not earlier[-1].is_last else 0
    span = replace(call.span, part=part, is_last=True, changes=())
    if is_under_way(call):
        return replace(span, gap=Gap.RUNNING, ended=round(time.time() * 1000))
    # The next DSH to start writes this span down, with the created paths too. Until then the disk tells what was lost.
    changes = _differences(read_baseline(home, call.baseline), workspace) if is_local(workspace) else ()
    ended = max(known.ended for known in [span, *earlier])
    return _with_safe_paths(replace(span, gap=Gap.INTERRUPTED, ended=ended, changes=tuple(changes)))


def _differences(baseline: dict[str, RecordingEntry], workspace: str) -> Iterator[RecordedChange]:
    folders = {""}
    for path, before in sorted(baseline.items()):
        if not _stays_inside(path):
            continue
        # Parents sort first, so nothing is looked up through a link that has taken a folder's place.
        after = entry_at(os.path.join(workspace, path)) if path.rpartition("/")[0] in folders else None
        if after and after.kind == "folder":
            folders.add(path)
        if not (after and (before.kind == "unkept" or is_same(before, after))):
            yield RecordedChange(path, before, after)


def is_same(before: RecordingEntry, after: RecordingEntry) -> bool:
    # Node and Python make up different modes on Windows.
    return before == (replace(after, mode=before.mode) if os.name == "nt" else after)


def entry_at(path: str) -> RecordingEntry | None:
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return RecordingEntry("link", target=os.readlink(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return RecordingEntry("unkept", why="unreadable")
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return RecordingEntry("folder", mode)
    if status.st_size > LARGEST_FILE:
        return RecordingEntry("unkept", size=status.st_size, why="large")
    content = read_plain(path)
    if content is None:
        return RecordingEntry("unkept", why="unreadable")
    return RecordingEntry("file", mode, len(content), digest_of(content))
