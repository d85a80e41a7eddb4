"""What other plugins keep that carries over: the monitor's favourites and hidden paths, and the archaeologist's
exclusions from search. Their files are never written.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from sessions_app.dsh.fold.reader import LogFile, raw_events
from sessions_app.lib.fences import fence_around, is_within_reach, open_file, read_file, status_of
from sessions_app.lib.refusals import cannot_read

from .layout import Home, unescape
from .paths import is_absolute


class MonitorSession(msgspec.Struct, rename="camel"):
    session_id: str = ""
    hidden_paths: list[str] = []


class MonitorIndex(msgspec.Struct, rename="camel"):
    pinned_session_ids: list[str] = []
    sessions: list[MonitorSession] = []


def read_monitor_index(home: Home) -> MonitorIndex:
    try:
        return msgspec.json.decode(read_file(home.monitor_file).decode("utf-8-sig"), type=MonitorIndex)
    except FileNotFoundError:
        return MonitorIndex()
    except (OSError, ValueError, RecursionError) as error:
        raise cannot_read(home.monitor_file, error) from None


class Excluded(NamedTuple):
    session_ids: list[str]
    workspaces: list[str]  # each a path, or DSH's name for the folder of its sessions


def read_excluded(home: Home) -> Excluded:
    path = home.archaeologist_folder / "index.db"
    if not is_within_reach(path):
        return Excluded([], [])
    try:
        if not fence_around(path):
            return _excluded_in(path)
        files = filter(is_within_reach, [path, Path(f"{path}-wal")])
        return _excluded_in_copy(tuple((file, status_of(file).st_mtime_ns, status_of(file).st_size) for file in files))
    except (OSError, sqlite3.Error) as error:
        raise cannot_read(path, error) from None


@lru_cache(maxsize=32)
def _excluded_in_copy(stamps: tuple[tuple[Path, int, int], ...]) -> Excluded:
    """SQLite follows links, and even its readers write to a side file."""
    with tempfile.TemporaryDirectory() as folder:
        for path, *_ in stamps:
            with open_file(path) as original, open(Path(folder, path.name), "wb") as copy:
                shutil.copyfileobj(original, copy)
        return _excluded_in(Path(folder, "index.db"))


def _excluded_in(path: Path) -> Excluded:
    # Without a WAL the plugin has closed it, and a plain reader would leave side files in the home.
    access = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{access}", uri=True)) as database:
        folders = database.execute("SELECT session_id FROM excluded_sessions").fetchall()
        workspaces = database.execute("SELECT workspace FROM excluded_workspaces").fetchall()
    return Excluded([unescape(str(name)) for (name,) in folders], [str(name) for (name,) in workspaces])


def folders_of(workspace: str, logs: list[LogFile]) -> set[str]:
    """DSH's name for a folder fits several, so the logs that lie under it have to say."""
    if is_absolute(workspace):
        return {workspace}
    folders = set()
    for log in logs:
        if os.path.basename(os.path.dirname(log.directory)) == workspace:
            with suppress(OSError, StopIteration):
                _, header = next(raw_events(log.path))
                folders.add(str(header.get("cwd")))
    return set(filter(is_absolute, folders))
