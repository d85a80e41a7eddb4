"""A data folder belongs to a home, not to a spelling of its path."""

import json
import shutil
from itertools import pairwise

import pytest

from dshadmin.demo.log import Log
from dshadmin.stores import folder
from dshadmin.stores.sqlite_files import MIRROR_NAME, PEOPLE_NAME, connect
from sessions_app.dsh.home.layout import Home
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.needs import need_links


@pytest.fixture(params=["default", "chosen"])
def locate(request, monkeypatch, tmp_path):
    monkeypatch.setattr(folder, "user_data_path", lambda *_, **__: tmp_path / "data")
    monkeypatch.setenv("DSHADMIN_DATA_DIR", str(tmp_path / "data") if request.param == "chosen" else "")
    return lambda root: folder.locate(Home.at(root))


def home_with(root, session_id):
    Log(session_id, "/w").prompt("hello").save(Home.at(root))
    return root


def link(path, target):
    need_links()
    path.symlink_to(target, target_is_directory=True)
    return path


def note(data_folder, text=None):
    """Stands for all that people add."""
    with connect(data_folder / PEOPLE_NAME) as database:
        database.execute("CREATE TABLE IF NOT EXISTS notes (text)")
        if text:
            database.execute("INSERT INTO notes VALUES (?)", [text])
        return [text for (text,) in database.execute("SELECT text FROM notes")]


def test_it_follows_a_home_that_is_renamed(locate, tmp_path):
    own = locate(home_with(tmp_path / "a", "s"))
    assert locate((tmp_path / "a").rename(tmp_path / "b")) == own
    assert locate(home_with(tmp_path / "a", "new")) != own


def test_what_people_added_follows_a_home_from_disk_to_disk_and_back(locate, tmp_path):
    places = [tmp_path / name for name in ("a", "b", "c", "a")]
    first = locate(home_with(places[0], "s"))
    key = folder.secret_key(first)
    with connect(first / MIRROR_NAME) as mirror:
        mirror.executescript("CREATE TABLE texts (text); INSERT INTO texts VALUES ('kiwi')")
    for number, (old, new) in enumerate(pairwise(places)):
        note(locate(old), f"at {old.name}")
        shutil.copytree(old, new)
        # Not erased, since a later folder could get its inode.
        old.rename(tmp_path / f"gone-{number}")
    assert (note(locate(places[-1])), folder.secret_key(locate(places[-1]))) == (["at a", "at b", "at c"], key)
    assert not any(b"kiwi" in file.read_bytes() for file in first.glob("mirror*"))


@pytest.mark.parametrize("is_copy_kept", [True, False])
@pytest.mark.parametrize("returns_to", ["a", "another-letter"])
def test_a_copy_does_not_take_the_folder_of_a_home_that_is_unplugged(locate, tmp_path, returns_to, is_copy_kept):
    own = locate(home_with(tmp_path / "a", "s"))
    note(own, "before")
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    (tmp_path / "unplugged").mkdir()
    away = (tmp_path / "a").rename(tmp_path / "unplugged" / "a")
    assert note(locate(tmp_path / "copy"), "in the copy") == ["before", "in the copy"]
    if not is_copy_kept:
        shutil.rmtree(tmp_path / "copy")
    assert (locate(away.rename(tmp_path / returns_to)), note(own)) == (own, ["before"])


def test_it_follows_a_home_that_has_no_session_yet(locate, tmp_path):
    (tmp_path / "a").mkdir()
    own = locate(tmp_path / "a")
    assert locate((tmp_path / "a").rename(tmp_path / "b")) == own


def test_a_link_stands_for_the_home_that_it_leads_to(locate, tmp_path):
    work, private = locate(home_with(tmp_path / "work", "w")), locate(home_with(tmp_path / "private", "p"))
    assert locate(link(tmp_path / "current", tmp_path / "work")) == work != private
    (tmp_path / "current").unlink()
    assert locate(link(tmp_path / "current", tmp_path / "private")) == private
    (tmp_path / "work").rename(tmp_path / "big-disk")
    assert locate(link(tmp_path / "work", tmp_path / "big-disk")) == work


def test_a_new_home_in_the_place_of_a_renamed_one_does_not_take_its_folder(locate, tmp_path):
    own = locate(home_with(tmp_path / "a", "s"))
    (tmp_path / "a").rename(tmp_path / "a-old")
    new = locate(home_with(tmp_path / "a", "new"))
    assert (locate(tmp_path / "a-old"), locate(tmp_path / "a")) == (own, new) and own != new


def test_a_home_whose_sessions_are_all_replaced_keeps_its_folder(locate, tmp_path):
    own = locate(home_with(tmp_path / "a", "s"))
    shutil.rmtree(tmp_path / "a")
    assert locate(tmp_path / "a") == locate(home_with(tmp_path / "a", "new")) == own


def test_a_copy_is_another_home(locate, tmp_path):
    own = locate(home_with(tmp_path / "a", "s"))
    assert locate(shutil.copytree(tmp_path / "a", tmp_path / "copy")) != own == locate(tmp_path / "a")


def test_a_home_and_its_data_folder_can_be_copied_together(tmp_path, monkeypatch):
    for name in ("first", "second"):
        monkeypatch.setenv("DSHADMIN_DATA_DIR", str(tmp_path / name / "data"))
        assert folder.locate(Home.at(home_with(tmp_path / name / "home", "s"))) == tmp_path / name / "data"
        shutil.copytree(tmp_path / name, tmp_path / "second" if name == "first" else tmp_path / "third")


def test_a_folder_of_release_0_1_is_found_after_a_move(released, home, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "user_data_path", lambda *_, **__: tmp_path / "share")
    monkeypatch.delenv("DSHADMIN_DATA_DIR")
    own = shutil.copytree(settings.DATA_DIR, tmp_path / "share" / "0123456789ab")
    assert folder.locate(Home.at(home_with(tmp_path / "unrelated", "s"))) != own == folder.locate(home)


def test_a_moved_home_is_not_read_again(home, settings, tmp_path):
    Log("s", "/w").prompt("hello").save(home)
    sync()
    settings.DSH_HOME = Home.at(home.root.rename(tmp_path / "家"))
    report = sync()
    assert (report.read, report.removed) == (0, 0)
    assert Session.objects.get().log_path == str(next(settings.DSH_HOME.sessions.glob("*/s/*")))


@pytest.mark.parametrize("how", ["moved", "linked", "copied", "moved without its trash"])
def test_the_trash_is_restored_into_the_home_where_it_is_now(home, settings, tmp_path, api, how):
    variables = {"DSHADMIN_TRASH_DIR": str(tmp_path / "bin")} if how == "moved without its trash" else {}
    settings.DSH_HOME = Home.from_environment({"DSH_HOME": str(home_with(home.root, "s")), **variables})
    api.post("/sessions/delete", sessionId="s", confirm="DELETE SESSION s")
    (before,) = api.get("/trash")["entries"]
    new = tmp_path / "new"
    {"linked": lambda old, new: link(new, old), "copied": shutil.copytree}.get(how, shutil.move)(home.root, new)
    settings.DSH_HOME = Home.from_environment({"DSH_HOME": str(new), **variables})

    (entry,) = api.get("/trash")["entries"]
    assert (entry["id"], entry["restorable"]) == (before["id"], True)
    api.post("/trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")
    assert len(list(new.glob("sessions/*/s/*"))) == 1
    assert len(list(home.root.glob("sessions/*/s/*"))) == (how == "linked")


def test_two_homes_in_one_data_folder_share_no_rows_and_no_accounts(home, run, tmp_path, api):
    home_with(home.root, "s")
    other = {"DSH_HOME": str(home_with(tmp_path / "other", "s"))}
    reads = [json.loads(run("sync", "--json", **variables).stdout)["read"] for variables in ({}, other, {}, other)]
    assert reads == [1, 1, 0, 0]
    token = run("token", "stranger", **other).stdout.strip()
    route = "/api/dsh-session-monitor/sessions"
    assert api.client.get(route, headers={"Authorization": f"Bearer {token}"}).status_code == 401
