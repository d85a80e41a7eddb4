"""What other plugins keep that carries over: the monitor's favourites and hidden paths, and the archaeologist's
exclusions from search. Their files are never written.
"""

import os
import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec

from sessions_app.dsh.fold.reader import LogFile, raw_events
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
        return msgspec.json.decode(home.monitor_file.read_text("utf-8-sig"), type=MonitorIndex)
    except FileNotFoundError:
        return MonitorIndex()
    except (OSError, ValueError, RecursionError) as error:
        raise cannot_read(home.monitor_file, error) from None


class Excluded(NamedTuple):
    session_ids: list[str]
    workspaces: list[str]  # each a path, or DSH's name for the folder of its sessions


def read_excluded(home: Home) -> Excluded:
    path = home.archaeologist_folder / "index.db"
    if not os.path.exists(path):
        return Excluded([], [])
    # Without a WAL the plugin has closed it, and a plain reader would leave side files in the home.
    access = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{access}", uri=True)) as database:
            folders = database.execute("SELECT session_id FROM excluded_sessions").fetchall()
            workspaces = database.execute("SELECT workspace FROM excluded_workspaces").fetchall()
    except sqlite3.Error as error:
        raise cannot_read(path, error) from None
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
