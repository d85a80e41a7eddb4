"""Write a recording without DSH: by hand, as the bridge would, or through the bridge's recorder under plain Node."""

import json
import os
import stat
import subprocess
import time
import zlib
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from sessions_app.dsh.bridge.client import bridge_folder
from sessions_app.dsh.recordings.settings import read_settings, write_settings
from sessions_app.dsh.recordings.store import (
    RecordedChange,
    RecordingEntry,
    Span,
    content_file,
    digest_of,
    encode_row,
    session_file,
    store_folder,
)


def kept(home, content, mode=0o644):
    """A file's entry, with its content in the store."""
    digest = digest_of(content)
    content_file(home, digest).parent.mkdir(parents=True, exist_ok=True)
    content_file(home, digest).write_bytes(zlib.compress(content))
    return RecordingEntry("file", mode, len(content), digest)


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
                entry = RecordingEntry("unkept", why="skipped")
            elif path.is_symlink():
                entry = RecordingEntry("link", target=os.readlink(path))
            else:
                entry = RecordingEntry("folder", mode) if path.is_dir() else kept(home, path.read_bytes(), mode)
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
        RecordedChange(path, before.get(path), after.get(path), tuple(rivals))
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    ]
    write_span(home, session_id, call_id, changes, **fields)


def limit(home, **limits):
    write_settings(home, replace(read_settings(home), **limits))


def stored_contents(home):
    return {zlib.decompress(path.read_bytes()) for path in store_folder(home).glob("contents/*/*")}


class RecorderHost:
    """One process with the installed bridge's hooks. The test plays the tool, between `begin` and `leave`."""

    def __init__(self, home, workspace):
        [hooks] = bridge_folder(home).glob("*/hooks.mjs")
        command = ["node", os.fspath(Path(__file__).with_name("recorder_host.mjs")), hooks.as_uri()]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.workspace = workspace

    def send(self, event, **facts):
        print(json.dumps({"event": event, **facts}), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def begin(self, session_id="s", tool="bash", cwd=None, root=None, **arguments):
        key = uuid4().hex
        place = {"sessionId": session_id, "cwd": str(cwd or self.workspace)}
        self.send("begin", key=key, callId=key, rootCallId=root or key, name=tool, arguments=arguments, **place)
        return key

    @contextmanager
    def call(self, *args, job=None, **kwargs):
        key = self.begin(*args, **kwargs)
        yield key
        self.send("leave", key=key, jobId=job)

    def kill(self):
        self.process.kill()
        self.process.communicate()
