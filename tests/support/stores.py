"""Damage the databases, and check what people had stored in them."""

import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import connections

from sessions_app.models import HiddenPath, Note
from tests.support.mirror import found_in, sync
from tests.support.traces import content_of


def spoil(name, part):
    """Overwrite the file's "header" or a table's first page, or cut off its "end"."""
    connections.close_all()
    path = settings.DATA_DIR / name
    with closing(sqlite3.connect(path)) as database:
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
        pages = dict(database.execute("SELECT name, rootpage FROM sqlite_master")) | {"header": 1}
    with path.open("r+b") as file:
        if part == "end":
            file.truncate(path.stat().st_size // 2)
        else:
            file.seek((pages[part] - 1) * page_size)
            file.write(b"\xff" * 200)


def files_holding(word):
    """The names of those in the data folder. A log among them is the keep's."""
    connections.close_all()
    files = (path for path in settings.DATA_DIR.rglob("*") if path.is_file())
    return sorted(path.name for path in files if word.encode() in content_of(path))


def assert_release_is_whole(released):
    assert not sync().warnings
    sessions = {row["sessionId"]: row for row in released.viewer.get("/sessions")["sessions"]}
    assert {name: row["pinned"] for name, row in sessions.items()} == {"starred": True, "private": False, "hr": False}
    assert sessions["starred"]["tags"] == ["重要"]
    assert sorted(Note.objects.values_list("text", flat=True)) == ["备注 on starred", "备注 on trashed"]
    assert HiddenPath.objects.get().path.endswith("gone.txt")
    assert [found_in(released.admin, word) for word in ("kiwi", "zebrawood", "salary")] == [["starred"], [], []]
    assert released.viewer.send("POST", "/reindex").status_code == 403
