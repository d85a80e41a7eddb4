import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import connection

from dshadmin.models import ApiToken
from dshadmin.stores.prepare import prepare
from sessions_app.mirror import corruption
from sessions_app.models import Note
from tests.support.clients import Api, logged_in
from tests.support.mirror import found_in, sync
from tests.support.stores import assert_release_is_whole, files_holding, spoil


@pytest.fixture
def in_use(released):
    prepare()
    sync()
    return released


@pytest.mark.parametrize("part", ["header", "end", "sessions_app_session", "search_index_0_data"])
def test_a_corrupt_mirror_costs_nothing_and_the_command_that_meets_it_answers(in_use, run, settings, part):
    spoil("mirror.sqlite3", part)
    finished = run.apart("search", "kiwi", "--json")
    assert json.loads(finished.stdout)["total"] == 1 and "every log is read again" in finished.stderr
    assert_release_is_whole(in_use)
    assert files_holding("kiwi") == ["mirror.sqlite3", "session.v4.jsonl.zstd"]  # the second is the keep's


def test_a_server_that_meets_corruption_mends_it_at_its_next_sync(in_use):
    spoil("mirror.sqlite3", "search_index_0_data")
    assert in_use.admin.refused("POST", "/search", query="kiwi") == "upstream-error"
    assert_release_is_whole(in_use)


@pytest.mark.parametrize("damage", ["none", "header", "emptied"])
def test_the_mirror_is_rebuilt_under_a_process_that_has_it_open(in_use, run, settings, damage):
    mirror = settings.DATA_DIR / "mirror.sqlite3"
    identity = mirror.stat().st_ino
    with closing(sqlite3.connect(mirror)) as server:
        server.executescript("UPDATE sessions_app_session SET title = 'stale'; PRAGMA wal_checkpoint(TRUNCATE)")
        if damage != "none":
            # In a process of its own, since closing the file here would drop the locks of `server`.
            how = "write(b'x' * 200)" if damage == "header" else "truncate()"
            subprocess.run([sys.executable, "-c", f"open({str(mirror)!r}, 'r+b', 0).{how}"], check=True)
        corruption.note().touch()
        run.apart("sync")
        assert ("Fix the cart",) in server.execute("SELECT title FROM sessions_app_session").fetchall()
    assert mirror.stat().st_ino == identity


def test_lost_exclusions_keep_search_off_until_an_admin_rebuilds_it(in_use, run, settings):
    spoil("dshadmin.sqlite3", "sessions_app_exclusion")
    finished = run.apart("search", "zebrawood", "--json")
    assert "were lost: exclusions from search and private marks. Search" in finished.stderr
    assert "zebrawood" not in json.dumps(json.loads(finished.stdout)["hits"])
    viewer = logged_in("viewer")
    assert "Search and MCP are off" in logged_in("admin").get("/admin/").text
    assert "until an admin has looked" in viewer.get("/admin/").text
    assert "exclusions from search" not in logged_in("admin").get("/admin/", headers={"Accept-Language": "zh-CN"}).text
    assert Note.objects.count() == 2 and list(settings.DATA_DIR.glob("damaged-*"))

    in_use.admin.post("/exclude", sessionId="private")
    assert not found_in(in_use.admin, "kiwi")
    in_use.admin.post("/reindex")
    assert [found_in(in_use.admin, word) for word in ("kiwi", "zebrawood")] == [["starred"], []]
    assert not sync().warnings and not list(settings.DATA_DIR.glob("damaged-*"))


@pytest.mark.parametrize("how", ["overwritten", "deleted", "emptied"])
def test_the_loss_of_the_whole_file_is_reported(in_use, settings, how):
    connection.close()
    path = settings.DATA_DIR / "dshadmin.sqlite3"
    path.unlink() if how == "deleted" else path.write_bytes(b"junk" * 5000 if how == "overwritten" else b"")
    prepare()
    (warning,) = sync().warnings
    assert "accounts" in str(warning) and "notes" in str(warning)
    assert not found_in(Api("admin"), "zebrawood")


def test_the_token_of_a_lost_account_does_not_pass_to_a_new_one(in_use):
    spoil("dshadmin.sqlite3", "auth_user")
    corruption.note().touch()
    prepare()
    assert (ApiToken.objects.count(), User.groups.through.objects.count(), Note.objects.count()) == (0, 0, 2)


def test_the_doctor_finds_a_database_that_release_0_1_set_aside(home, settings, api, pages):
    copy = settings.DATA_DIR / "corrupt-20261231-101010-000001.sqlite3"
    copy.write_bytes(b"purged text")
    assert [(row["kind"], row["path"]) for row in api.get("/doctor")["findings"]] == [("old-database", str(copy))]
    assert logged_in("operator").post("/admin/doctor/old-databases/").status_code == 403 and copy.exists()
    assert "/admin/doctor/old-databases/" in pages.get("/admin/doctor/").text
    assert "PURGE 1 DATABASES" in pages.post("/admin/doctor/old-databases/").text and copy.exists()
    pages.post("/admin/doctor/old-databases/", {"confirm": "PURGE 1 DATABASES"})
    assert not copy.exists()
