"""Write a recording as the bridge would, without DSH."""

import os
import stat
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

from sessions_app.dsh.recordings.store import Change, Entry, Span, content_file, digest_of, encode_row, session_file


def kept(home, content, mode=0o644):
    """A file's entry, with its content in the store."""
    digest = digest_of(content)
    content_file(home, digest).parent.mkdir(parents=True, exist_ok=True)
    content_file(home, digest).write_bytes(zlib.compress(content))
    return Entry("file", mode, len(content), digest)


def append_rows(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.writelines(map(encode_row, rows))


def write_span(home, session_id, call_id, changes=(), **fields):
    now = round(time.time() * 1000)
    defaults = {"root_call_id": call_id, "tool": "bash", "turn": 1, "started": now, "ended": now}
    span = Span(session_id=session_id, call_id=call_id, changes=tuple(changes), **defaults | fields)
    append_rows(session_file(home, session_id), span)
    return span


def snapshot(home, workspace):
    entries = {}
    for folder, folders, files in os.walk(workspace):
        for path in (Path(folder, name) for name in folders + files):
            mode = stat.S_IMODE(path.lstat().st_mode)
            if path.name in (".git", "node_modules"):
                entry = Entry("unkept", why="skipped")
            elif path.is_symlink():
                entry = Entry("link", target=os.readlink(path))
            else:
                entry = Entry("folder", mode) if path.is_dir() else kept(home, path.read_bytes(), mode)
            entries[path.relative_to(workspace).as_posix()] = entry
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
    return entries


@contextmanager
def recording(home, workspace, session_id, call_id, rivals=(), **fields):
    """Record what the block does to the workspace as the work of one call."""
    before = snapshot(home, workspace)
    yield
    after = snapshot(home, workspace)
    changes = [
        Change(path, before.get(path), after.get(path), tuple(rivals))
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    ]
    write_span(home, session_id, call_id, changes, **fields)
