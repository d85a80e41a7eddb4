import shutil
import sqlite3
from functools import partial

import pytest

from dshadmin.stores.sqlite_files import connect, reset


@pytest.mark.parametrize("page_size", [4096, 16384])
@pytest.mark.parametrize("is_header_lost", [False, True])
def test_a_killed_database_of_any_page_size_can_be_reset(tmp_path, page_size, is_header_lost):
    path = tmp_path / "left.sqlite3"
    with connect(tmp_path / "live.sqlite3") as database:
        database.executescript(f"""PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL; CREATE TABLE old (x);
            PRAGMA wal_checkpoint(TRUNCATE); INSERT INTO old VALUES ('kiwi')""")
        for ending in ("", "-wal"):
            shutil.copy(tmp_path / f"live.sqlite3{ending}", f"{path}{ending}")
    if is_header_lost:
        path.write_bytes(b"\xff" * 100 + path.read_bytes()[100:])
    reset(path, ["CREATE TABLE new (x)"])
    with connect(path) as database:
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("new",)]
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not any(b"kiwi" in file.read_bytes() for file in tmp_path.glob("left*"))


def test_a_reset_needs_no_serialize(tmp_path, monkeypatch):
    class Older(sqlite3.Connection):
        serialize = deserialize = None

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Older))
    reset(tmp_path / "new.sqlite3", ["CREATE TABLE new (x)"])
    with connect(tmp_path / "new.sqlite3") as database:
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("new",)]
    assert not list(tmp_path.glob("*.blank"))
