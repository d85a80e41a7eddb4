"""Record a generated log's calls as the bridge would."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.spans import entry_at
from sessions_app.dsh.recordings.store import (
    RecordedChange,
    RecordingEntry,
    Rival,
    Span,
    content_file,
    encode_row,
    session_file,
)

from .log import Log


@contextmanager
def recorded(home: Home, log: Log, rivals: tuple[Rival, ...] = (), **fields: Any) -> Iterator[Path]:
    """The block logs one call, and does its work on the real files. Yields the workspace."""
    before = _entries(home, log.cwd)
    yield Path(log.cwd)
    after, (call_id, tool, started) = _entries(home, log.cwd), log.last_call
    changes = tuple(
        RecordedChange(path, before.get(path), after.get(path), rivals)
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    )
    about_call: dict[str, Any] = {
        "session_id": log.id,
        "call_id": call_id,
        "root_call_id": call_id,
        "tool": tool,
        "turn": log.turn,
    }
    span = Span(started=started, ended=started + 1, changes=changes, **about_call | fields)
    session_file(home, log.id).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with session_file(home, log.id).open("ab") as file:
        file.write(encode_row(span))


def _entries(home: Home, workspace: str) -> dict[str, RecordingEntry]:
    entries = {}
    for folder, folders, files in os.walk(workspace):
        for path in (Path(folder, name) for name in folders + files):
            if entry := entry_at(str(path)):
                entries[path.relative_to(workspace).as_posix()] = entry
            if entry and entry.digest and not (kept := content_file(home, entry.digest)).exists():
                kept.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                kept.write_bytes(zlib.compress(path.read_bytes()))
    return entries
