"""Adding a home that has a data folder of its own."""

import json
import shutil

import pytest
from django.contrib.auth.models import User

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home
from sessions_app.mirror import watch
from sessions_app.models import Note
from tests.support.clients import ROOT
from tests.support.mirror import found_in, sync
from tests.support.server import serving_here
from tests.support.waiting import eventually


@pytest.fixture
def laptop(home, settings, tmp_path):
    """As release 0.2 left it, with its data folder where a second home gets one."""
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "release-0.2.zip", unpacked := tmp_path.resolve() / "laptop")
    (settings.DATA_DIR / "homes").mkdir()
    record = (unpacked / "data").rename(settings.DATA_DIR / "homes" / "laptop") / "home.json"
    moved = {"root": str(unpacked / ".dsh"), "folder": str(record.parent), "inode": (unpacked / ".dsh").stat().st_ino}
    record.write_text(json.dumps(json.loads(record.read_text()) | moved))
    return Home.at(unpacked / ".dsh")


def found_by_itself(run, home, word):
    hits = json.loads(run("search", word, "--json", DSH_HOME=str(home.root)).stdout)["hits"]
    return sorted(hit["sessionId"] for hit in hits)


def test_what_people_stored_comes_along_but_no_account(laptop, run, api):
    Note.objects.create(session_id="starred", text="Mine", author="ada", updated_at="2027-01-01T00:00Z")
    run("homes", "add", "laptop", laptop.root)
    starred = api.get("/session", sessionId="starred")["session"]
    assert (starred["pinned"], starred["tags"], Note.objects.get().text) == (True, ["重要"], "Mine\n\n备注")
    assert (found_in(api, "kiwi"), found_in(api, "zebrawood")) == (["starred"], [])
    cost = api.get("/stats")["cost"]
    assert cost["tokens"] == 6_000_000 and [row["home"] for row in cost["homes"] if row["amount"]] == ["laptop"]
    assert not User.objects.filter(username="bo").exists()


def test_exclusions_are_then_one_list_from_either_side(laptop, run, api):
    run("sync")
    run("homes", "add", "laptop", laptop.root)
    api.post("/exclude", sessionId="starred")
    api.post("/exclude", sessionId="private", excluded=False)
    assert (found_by_itself(run, laptop, "kiwi"), found_by_itself(run, laptop, "zebrawood")) == ([], ["private"])
    run("index", "include", "--session", "starred", DSH_HOME=str(laptop.root))
    run("index", "exclude", "--session", "redacted", DSH_HOME=str(laptop.root))
    sync()
    assert (found_in(api, "kiwi"), found_in(api, "mango")) == (["starred"], [])


def test_a_home_that_is_first_opened_by_itself_later_obeys_them_too(home, add_home, run, api):
    run("sync")
    Log("b", "/hr").prompt("salary").save(desktop := add_home("desktop"))
    Log("c", "/shop").prompt("salary").save(desktop)
    api.post("/exclude", workspace="/hr")
    assert found_by_itself(run, desktop, "salary") == ["c"]


def test_an_idle_server_soon_obeys_a_mark_that_was_made_on_the_other_side(home, add_home, run, api, monkeypatch):
    monkeypatch.setattr(watch, "_SECOND_LOOK_SECONDS", 3600)
    Log("a", "/shop").prompt("kiwi").save(home)
    Log("b", "/hr").prompt("salary").save(desktop := add_home("desktop"))
    run("sync")
    viewer = api.as_role("viewer")
    with serving_here(home):
        assert found_in(viewer, "salary") == ["b"]
        run("private", "add", "--session", "b", DSH_HOME=str(desktop.root))
        eventually(lambda: not found_in(viewer, "salary"))


def test_the_mark_of_a_whole_home_is_on_that_list_too(home, add_home, run, api):
    Log("a", "/shop").prompt("salary").save(home)
    Log("b", "/hr").prompt("salary").save(desktop := add_home("desktop"))
    run("sync")
    run("private", "add", "--home", "main", DSH_HOME=str(desktop.root))
    sync()
    assert (api.get("/private")["privateHomes"], found_in(api.as_role("viewer"), "salary")) == (["desktop"], ["a"])
    api.post("/private", home="desktop", private=False)
    assert json.loads(run("private", DSH_HOME=str(desktop.root)).stdout)["privateHomes"] == []
    api.post("/private", home="desktop")
    run("sync", DSH_HOME=str(desktop.root))
    assert json.loads(run("private", DSH_HOME=str(desktop.root)).stdout)["privateHomes"] == ["main"]


def test_a_home_whose_exclusions_cannot_be_read_is_not_added(laptop, run, api, settings):
    (settings.DATA_DIR / "homes" / "laptop" / "dshadmin.sqlite3").write_bytes(b"rubbish" * 1000)
    for side_file in (settings.DATA_DIR / "homes" / "laptop").glob("dshadmin.sqlite3-*"):
        side_file.unlink()
    assert "dshadmin.sqlite3" in run("homes", "add", "laptop", laptop.root, status=1).stderr
    assert len(api.get("/homes")["homes"]) == 1
