"""What a release stored opens whole. `tests/fixtures/write_release_*.py` say what that is."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection

from dshadmin.stores.prepare import prepare
from tests.support.mirror import found_in, sync
from tests.support.stores import assert_release_is_whole, files_holding, spoil


def edit_released(settings, script):
    with closing(sqlite3.connect(settings.DATA_DIR / "dshadmin.sqlite3")) as database:
        database.executescript(script)


def test_what_people_added_is_kept_and_the_logs_text_leaves_their_database(released):
    assert files_holding("kiwi") == ["dshadmin.sqlite3"]
    prepare()
    assert_release_is_whole(released)
    assert files_holding("kiwi") == ["mirror.sqlite3", "session.v4.jsonl.zstd"]


def test_the_trash_is_restored_and_purged_and_the_audit_file_is_read(released, home):
    prepare()
    entries = {entry["kind"]: entry["id"] for entry in released.admin.get("/trash")["entries"]}
    assert released.admin.get("/audit")["total"] == 2
    released.admin.post("/trash/restore", id=entries["session"], confirm=f"RESTORE {entries['session']}")
    released.admin.post("/trash/permanently-delete", id=entries["file"], confirm=f"PURGE {entries['file']}")
    restored = released.viewer.get("/session", sessionId="trashed")["session"]
    assert (restored["pinned"], restored["tags"], restored["childSessionCount"]) == (True, ["重要"], 1)
    assert restored["logPath"].startswith(str(home.sessions)) and not released.admin.get("/trash")["entries"]


def test_an_index_that_was_deleted_stays_off(released, settings):
    edit_released(settings, "UPDATE sessions_app_mirrorstate SET index_enabled = 0")
    prepare()
    assert not released.admin.post("/index")["enabled"] and not found_in(released.admin, "kiwi")


def test_the_backup_is_imported(released, home, run, tmp_path):
    elsewhere = {"DSH_HOME": str(tmp_path / "other"), "DSHADMIN_DATA_DIR": str(tmp_path / "other-data")}
    (tmp_path / "other" / "sessions").mkdir(parents=True)
    run("import-backup", released.backup, "--confirm", "IMPORT 5 SESSIONS", **elsewhere)
    listed = run("list", "--all", **elsewhere).stdout
    assert (listed.count("\n"), listed.count("重要")) == (5, 2)


def test_damage_to_the_mirrored_part_of_the_old_file_costs_nothing(released):
    spoil("dshadmin.sqlite3", "sessions_app_message")
    prepare()
    assert_release_is_whole(released)
    assert files_holding("kiwi") == ["mirror.sqlite3", "session.v4.jsonl.zstd"]


def test_a_first_start_that_left_tables_without_their_record_is_finished(released, settings):
    edit_released(settings, "DELETE FROM django_migrations; DROP TABLE sessions_app_favourite; PRAGMA user_version = 0")
    prepare()
    assert sync().sessions == 3


def test_a_start_with_nothing_to_do_writes_nothing(home, settings):
    prepare()
    connection.close()
    before = {path: path.read_bytes() for path in settings.DATA_DIR.iterdir()}
    prepare()
    connection.close()
    assert {path: path.read_bytes() for path in settings.DATA_DIR.iterdir()} == before


@pytest.mark.parametrize("released", ["0.2"], indirect=True)
def test_what_release_0_2_stored_opens_whole(released, home):
    prepare()
    assert not sync().warnings
    admin, viewer = released.admin, released.viewer
    sessions = {row["sessionId"]: (row["pinned"], row["tags"]) for row in viewer.get("/sessions")["sessions"]}
    assert sessions == {"starred": (True, ["重要"]), **dict.fromkeys(["redacted", "private", "hr"], (False, []))}
    assert viewer.get("/session/note", sessionId="starred")["note"]["text"] == "备注"
    assert viewer.send("POST", "/reindex").status_code == 403
    assert [found_in(admin, word) for word in ("kiwi", "zebrawood", "wombat")] == [["starred"], [], []]
    assert [(price["input"], price["output"]) for price in admin.get("/prices")["prices"]] == [(2, 8)]
    assert admin.get("/stats")["cost"]["amount"] == 12

    entries = {entry["sessionId"]: entry for entry in admin.get("/trash")["entries"]}
    assert {name: entry["replaced"] for name, entry in entries.items()} == {"redacted": True, "interrupted": False}
    for entry in entries.values():
        admin.post("/trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")
    assert [found_in(admin, word) for word in ("wombat", "lychee")] == [["redacted"], ["interrupted"]]
    assert admin.get("/stats")["cost"]["removedAmount"] == 2
    admin.post("/backup/import", path=str(released.backup), confirm="IMPORT 1 SESSIONS")
    assert found_in(admin, "papaya") == ["purged"] and admin.get("/stats")["cost"]["amount"] == 12
