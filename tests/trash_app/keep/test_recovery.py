"""What something else deletes or damages comes back byte for byte, and displaces nothing."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from django.conf import settings

from dshadmin.demo.log import Log
from dshadmin.stores.sqlite_files import PEOPLE_NAME
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.models import Note, Session
from tests.support.clients import logged_in
from tests.support.leftovers import put_record, store_image, store_upload
from tests.support.mirror import append, found_in, sync
from tests.support.traces import content_of, traces


def files_of(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != "session.lock"}


@pytest.mark.parametrize("sample", ["v4-everyday", "v3-web"])
def test_a_home_that_is_deleted_whole_comes_back(sample, home, stage, api, run, pages):
    stage(sample)
    sync()
    before, sidebar = files_of(home.sessions, home.attachments), read_registry(home)
    listed = api.get("/sessions", all=True)["sessions"]
    count = len(list(home.sessions.glob("*/*")))
    shutil.rmtree(home.root)

    assert len(run("recover", "--list").stdout.splitlines()) == count
    assert f"{count} sessions disappeared" in run("doctor", status=1).stdout
    assert f"{count} sessions disappeared" in pages.get("/admin/").text
    assert not Session.objects.exclude(directory=None).exists()
    run("recover", "--confirm", f"RECOVER {count} SESSIONS")
    assert files_of(home.sessions, home.attachments) == before
    assert read_registry(home) == sidebar
    assert api.get("/sessions", all=True)["sessions"] == listed
    assert api.get("/lost") == {"sessions": []}


def test_a_lost_session_can_be_read_and_is_out_of_search(home, saved, lost, api, pages):
    _, path = saved("heron")
    saved("stork")
    shutil.rmtree(path.parent)
    assert lost() == {"heron": "gone"}
    assert set(found_in(api, "Second")) == {"stork"}
    address = Session.with_trashed.get(session_id="heron").get_absolute_url()
    assert address in pages.get("/admin/lost/").text
    assert "Second about heron" in pages.get(address).text


DAMAGES = {
    "emptied": lambda log: b"",
    "cut in a frame": lambda log: b"".join(log.frames)[:-9],
    "cut between frames": lambda log: b"".join(log.frames[:-1]),
    "zeroed": lambda log: bytes(len(b"".join(log.frames))),
    "garbled inside": lambda log: b"".join([log.frames[0], log.frames[1][::-1], *log.frames[2:]]),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_log_never_overwrites_its_copy(damage, saved, lost, api):
    log, path = saved("heron")
    good = path.read_bytes()
    path.write_bytes(DAMAGES[damage](log))
    assert lost() == lost() == {"heron": "damaged"}
    api.post("/lost/recover", confirm="RECOVER 1 SESSIONS")
    assert path.read_bytes() == good
    assert lost() == {}


def test_a_log_that_lost_only_its_last_event_is_healed(saved, lost, api):
    log, path = saved("heron")
    log.add("session/title", {"title": "Waders", "source": {"kind": "user"}})
    append(log, path)
    sync()
    good = path.read_bytes()
    path.write_bytes(b"".join(log.frames[:-1]))
    assert lost() == {"heron": "damaged"}
    api.post("/lost/recover", confirm="RECOVER 1 SESSIONS")
    assert path.read_bytes() == good


@pytest.mark.parametrize("is_deleted_too", [False, True])
def test_newer_turns_are_kept_and_never_displaced(is_deleted_too, home, project, saved, lost, api):
    _, path = saved("heron")
    other = Log("heron", project).prompt("First about heron ").reply("Done")
    other.time += 99_000
    other.prompt("Newer turn").reply("Fine").save(home)
    assert lost() == {"heron": "damaged"}
    if is_deleted_too:
        shutil.rmtree(path.parent)
        assert lost() == {"heron": "gone"}
    api.post("/lost/recover", confirm="RECOVER 1 SESSIONS")
    assert len({*found_in(api, "Newer"), *found_in(api, "Second")}) == 2
    assert is_deleted_too or b"Newer turn" in content_of(path)
    assert lost() == {}


def test_a_session_comes_with_its_subagents_and_attachments(home, project, lost, api):
    image, block = store_image(home)
    parent = Log("heron", project).prompt("Look", block)
    parent.subagent("chick", "Help").prompt("Go").reply("Gone").save(home)
    parent.reply("Done").save(home)
    Log("stork", project).prompt("Other").reply("Done").save(home)
    sync()
    for folder in (*home.sessions.iterdir(), home.attachments):
        shutil.rmtree(folder)
    assert len(lost()) == 3
    api.post("/lost/recover", sessionIds=["heron"], confirm="RECOVER 2 SESSIONS")
    assert lost() == {"stork": "gone"}
    assert image.exists()
    assert "no lost session" in api.send("POST", "/lost/recover", sessionIds=["heron"]).json()["error"]


def test_an_attachment_that_is_deleted_alone_comes_back(home, saved, run):
    image, block = store_image(home)
    saved("heron", "", block)
    image.unlink()
    run("recover", "--yes")
    assert image.exists()


def test_forgetting_leaves_nothing(home, saved, lost, api):
    image, block = store_image(home)
    _, path = saved("heron", "xylophonist", block)
    put_record(home, "heron", ["xylophonist"])
    Note.objects.create(session_id="heron", text="xylophonist", author="ada", updated_at="2026-01-01T00:00Z")
    shutil.rmtree(path.parent)
    image.unlink()
    assert lost() == {"heron": "gone"}
    assert api.as_role("operator").send("POST", "/lost/forget").status_code == 403
    assert api.send("POST", "/lost/forget", confirm="FORGET 2 SESSIONS").json()["code"] == "confirm-mismatch"
    api.post("/lost/forget", confirm="FORGET 1 SESSIONS")
    assert not traces("xylophonist", home.root, settings.DATA_DIR)
    assert not list(settings.DATA_DIR.rglob(image.name))
    assert lost() == {}


def test_a_private_session_stays_unseen_when_it_is_lost(home, saved, lost, api):
    paths = [saved(name)[1] for name in ("heron", "stork")]
    api.post("/private", sessionId="heron")
    for path in paths:
        shutil.rmtree(path.parent)
    assert len(lost()) == 2
    operator = api.as_role("operator")
    assert "heron" not in json.dumps([operator.get("/lost"), operator.post("/lost/recover"), operator.get("/doctor")])
    assert "1 session disappeared" in logged_in("viewer").get("/admin/").text
    operator.post("/lost/recover", confirm="RECOVER 1 SESSIONS")
    assert lost() == {"heron": "gone"}


def test_each_writable_home_has_its_keep(add_home, saved, lost, api, run):
    laptop, theirs = add_home("laptop"), add_home("theirs", read_only=True)
    paths = [saved("heron", into=laptop)[1], saved("stork", "xylophonist", into=theirs)[1]]
    assert not traces("xylophonist", settings.DATA_DIR / "keep")
    for path in paths:
        shutil.rmtree(path.parent)
    assert lost() == {"heron": "gone"}
    assert "last copy" in run("homes", "remove", "laptop", status=1).stderr
    api.post("/lost/recover", home="laptop", confirm="RECOVER 1 SESSIONS")
    assert paths[0].exists()


def test_a_recovery_names_the_other_homes_that_it_leaves(add_home, saved, run, tmp_path):
    saved("stork")
    path = saved("heron", into=add_home("laptop"))[1]
    run("keep", "add", disk := tmp_path / "disk")
    assert str(disk / "homes" / "laptop") in run("recover", "--from", disk).stdout
    shutil.rmtree(path.parent)
    printed = run("recover").stdout
    assert "--home laptop" in printed
    assert "No session is lost" not in printed
    run("recover", "heron", "--yes")
    assert path.exists()


def test_a_new_machine_gets_everything_from_a_further_keep(home, project, saved, api, run, tmp_path):
    stored, named = store_upload(home, b"figures", "report.csv")
    upload = {"type": "file", "attachment": {"attachmentId": f"sha256:{stored.name}", "name": "report.csv"}}
    saved("heron", "", upload)
    shutil.rmtree(saved("stork")[1].parent)
    Note.objects.create(session_id="heron", text="Mind this", author="ada", updated_at="2026-01-01T00:00Z")
    api.post("/private", sessionId="heron")
    run("keep", "add", disk := tmp_path / "disk")

    (work := tmp_path / "work").mkdir()
    machine = {"DSH_HOME": str(tmp_path / "new" / ".dsh"), "DSHADMIN_DATA_DIR": str(tmp_path / "new" / "data")}
    assert "recover --from" in run("keep", "add", disk, status=1, **machine).stderr
    run("recover", "--from", disk, "--map", f"{project}={work}", "--confirm", "RECOVER 2 SESSIONS", **machine)
    shown = json.loads(run("show", "heron", "--json", **machine).stdout)
    assert (shown["cwd"], shown["private"]) == (str(work), True)
    with closing(sqlite3.connect(tmp_path / "new" / "data" / PEOPLE_NAME)) as database:
        assert database.execute("SELECT text FROM sessions_app_note").fetchall() == [("Mind this",)]
    assert (tmp_path / "new" / named.relative_to(home.root.parent)).read_bytes() == b"figures"
    run("keep", "add", disk, **machine)
    assert "filled from elsewhere" in run("sync").stderr
