"""Every byte of the home and of the data folder is in one of the overview's figures."""

import threading
from pathlib import Path

from dshadmin.demo.log import Log
from dshadmin.overview import disk
from tests.support.leftovers import put, put_record, store_upload
from tests.support.mirror import sync


def size_of(folder):
    # Windows may give no number for a file that is in use.
    files = filter(Path.is_file, folder.rglob("*"))
    return sum({path.stat().st_ino or path: path.stat().st_size for path in files}.values())


def test_the_figures_add_up_to_the_home(home, project, api, settings):
    for name in ("kept", "trashed"):
        Log(name, project).prompt("x").save(home)
        put_record(home, name)
    put_record(home, "orphan")
    store_upload(home, b"12345", "a.txt")
    for name in ("cache/attachments/a", "attachments/v1/tmp/b", "logs/c.log", "sessions/--w--/no-log/d"):
        put(home.root / name, bytes(40))
    plugin = put(home.root / "profiles/web/node_modules/p/index.js", bytes(700))
    plugin.with_name("same.js").hardlink_to(plugin)
    api.post("/sessions/delete", sessionId="trashed", confirm="DELETE SESSION trashed")
    stats = api.get("/stats")
    assert stats["footprint"]["profiles"] == 700
    assert stats["footprint"]["dataFolder"] == size_of(settings.DATA_DIR)
    assert stats["totalBytes"] == size_of(home.root) + size_of(settings.DATA_DIR)


def test_a_page_does_not_wait_for_a_long_walk_and_it_is_not_repeated(home, project, pages, api, monkeypatch):
    Log("a", project).prompt("x").save(home)
    sync()
    may_finish, walks = threading.Event(), []

    def long_walk(*arguments):
        walks.append(arguments)
        yield from [("profiles", 1)] * 1000
        may_finish.wait(30)

    monkeypatch.setattr(disk, "_sizes", long_walk)
    assert "Measuring the rest of the home" in pages.get("/admin/").text
    may_finish.set()
    assert api.get("/stats")["footprint"]["profiles"] == 1000
    assert "Measuring the rest of the home" not in pages.get("/admin/").text
    assert len(walks) == 1
