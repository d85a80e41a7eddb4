"""What was kept out of the dsh-session-archaeologist plugin's search stays out of this one."""

import sqlite3
from contextlib import closing

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import escape, slug
from tests.support.mirror import found_in, sync


@pytest.fixture
def plugin(home):
    """Its database, held open as by a running DSH."""
    home.archaeologist_folder.mkdir()
    with closing(sqlite3.connect(home.archaeologist_folder / "index.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE excluded_sessions (session_id TEXT PRIMARY KEY)")
        database.execute("CREATE TABLE excluded_workspaces (workspace TEXT PRIMARY KEY)")
        yield database


@pytest.mark.parametrize("is_running", [True, False])
def test_sessions_and_workspaces_stay_excluded(home, api, plugin, is_running):
    for name, cwd in {"私人": "/w", "open": "/w", "by-path": "/hr", "by-name": "/项目/pay roll"}.items():
        Log(name, cwd).prompt("kiwi").save(home)
    plugin.execute("INSERT INTO excluded_sessions VALUES (?)", [escape("私人")])
    plugin.execute("INSERT INTO excluded_workspaces VALUES (?), (?)", ["/hr", slug("/项目/pay roll")])
    if not is_running:
        plugin.close()
    before = sorted(home.archaeologist_folder.iterdir())
    assert not sync().warnings
    assert found_in(api, "kiwi") == ["open"]
    assert sorted(home.archaeologist_folder.iterdir()) == before


def test_one_that_an_admin_lifts_stays_lifted_and_a_later_one_is_taken(home, api, plugin):
    for name in ("a", "b"):
        Log(name, "/w").prompt("kiwi").save(home)
    plugin.execute("INSERT INTO excluded_sessions VALUES ('a')")
    sync()
    assert found_in(api, "kiwi") == ["b"]
    api.post("/exclude", sessionId="a", excluded=False)
    plugin.execute("INSERT INTO excluded_sessions VALUES ('b')")
    sync()
    assert found_in(api, "kiwi") == ["a"]


def test_a_workspace_is_excluded_when_its_first_session_comes(home, api, plugin):
    plugin.execute("INSERT INTO excluded_workspaces VALUES (?)", [slug("/hr")])
    sync()
    Log("late", "/hr").prompt("kiwi").save(home)
    assert sync().sessions == 1
    assert found_in(api, "kiwi") == []


def test_a_database_that_cannot_be_read_is_named(home):
    home.archaeologist_folder.mkdir()
    (home.archaeologist_folder / "index.db").write_bytes(b"not a database" * 100)
    Log("s", "/w").prompt("kiwi").save(home)
    report = sync()
    assert report.sessions == 1 and "index.db" in str(report.warnings[0])
