"""Somebody else's home: nothing is written there, no link is followed, and no path that it names is looked up."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.fences import fenced, open_file
from sessions_app.mirror import watch
from sessions_app.models import Session
from tests.support.clients import ROOT
from tests.support.commands import Commands
from tests.support.mirror import found_in, sync
from tests.support.server import call, serving
from tests.support.stores import files_holding
from tests.support.waiting import eventually

DIGEST = "ab" * 32
PNG = b"\x89PNG a wombat"
IMAGE = {"type": "image", "attachment": {"attachmentId": f"sha256:{DIGEST}", "mediaType": "image/png"}}
TABS = ["session", "session-files", "session-changes", "session-timeline", "session-cost", "session-menu"]
needs_links = pytest.mark.skipif(os.name == "nt", reason="making a link takes a privilege")


@pytest.fixture
def theirs(add_home):
    return add_home("mei", read_only=True)


def state_of(root):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in [root, *root.rglob("*")]}


def read_everything(pages, api, session_id):
    """All the text that its pages, exports and replies give."""
    replies = [pages.get(reverse(name, args=[session_id])) for name in TABS]
    assert replies[0].status_code == 200
    replies += [
        pages.get(reverse("session-export", args=[session_id]), {"format": kind}) for kind in ("md", "html", "json")
    ]
    replies += [
        pages.get(reverse("session-patch", args=[session_id])),
        api.send("GET", "/session", sessionId=session_id),
    ]
    replies += [
        pages.get(reverse("doctor"), {"home": "mei"}),
        pages.get(reverse("admin:index")),
        api.send("GET", "/stats"),
    ]
    assert all(reply.status_code < 500 for reply in replies)
    return b"".join(reply.getvalue() for reply in replies).decode(errors="replace")


def test_reading_and_annotating_write_nothing_and_offer_no_change(theirs, api, pages, project):
    Log("b", project).prompt("kiwi").write("b.txt", "b\n").reply("Done").save(theirs)
    theirs.archaeologist_folder.mkdir()
    with closing(sqlite3.connect(theirs.archaeologist_folder / "index.db", isolation_level=None)) as plugin:
        plugin.executescript(
            """PRAGMA journal_mode = WAL; CREATE TABLE excluded_sessions (session_id);
            CREATE TABLE excluded_workspaces (workspace); INSERT INTO excluded_sessions VALUES ('hidden')"""
        )
        shutil.copytree(
            theirs.archaeologist_folder, copied := theirs.root / "x", ignore=shutil.ignore_patterns("*-shm")
        )
    shutil.rmtree(theirs.archaeologist_folder)
    copied.rename(theirs.archaeologist_folder)
    Log("hidden", project).prompt("kiwi").save(theirs)
    before = state_of(theirs.root)
    assert not sync().warnings
    api.post("/sessions/pin", sessionId="b", pinned=True)
    api.post("/sessions/tag", sessionIds=["b"], add=["train"])
    api.post("/sessions/note", sessionId="b", text="Ask Mei")
    shown = read_everything(pages, api, "b")
    assert found_in(api, "kiwi") == ["b"] and "Ask Mei" in shown and "Bring here…" in shown
    shown += pages.get(reverse("admin:sessions_app_session_changelist"), {"home": "mei"}).text
    assert not [
        label for label in ("Move to the trash", "Redact…", "Roll back", "Organise", "Hide from") if label in shown
    ]
    assert state_of(theirs.root) == before


def test_no_path_that_it_names_is_looked_up(theirs, api, pages, project, monkeypatch):
    (project / "b.txt").write_text("b\n")
    Log("b", project).prompt("kiwi").write("b.txt", "b\n").edit("b.txt", "b", "c").shell(
        "cat src/c.txt; git reset --hard"
    ).save(theirs)
    theirs.trash.mkdir(parents=True)
    line = {"action": "file-trashed", "at": "2027-01-01T00:00:00Z", "source": str(project), "destination": str(project)}
    theirs.audit_file.write_text(json.dumps(line) + "\n")
    asked = []
    for name in ("stat", "lstat", "listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *given, real=real, **more: asked.append(given) or real(*given, **more))
    sync()
    read_everything(pages, api, "b")
    api.get("/trash")
    assert asked
    assert not [given for given in asked if str(project) in str(given[:1])]
    assert [
        (file["exists"], file["deletable"]) for file in api.get("/session", sessionId="b")["session"]["files"][:1]
    ] == [(False, False)]


@needs_links
@pytest.mark.parametrize("after_a_sync", [False, True])
@pytest.mark.parametrize("depth", range(4))
def test_no_link_is_followed_to_a_log(theirs, api, pages, tmp_path, depth, after_a_sync):
    own = Log("b", tmp_path).prompt("kiwi").write("a.txt", "kiwi").save(theirs)
    target = Log("b", tmp_path).prompt("wombat").write("b.txt", "wombat").save(Home.at(tmp_path / "private"))
    if after_a_sync:
        sync()
    own, target = ([path, *path.parents][depth] for path in (own, target))
    own.rename(tmp_path / "away")
    own.symlink_to(target)
    if after_a_sync:
        assert "wombat" not in read_everything(pages, api, "b")
    assert sync().warnings and not files_holding("wombat")
    assert not [path for path in watch._watched(theirs) if path.is_relative_to(own)]


@needs_links
def test_no_link_is_followed_to_an_image_a_record_or_the_sidebar(theirs, api, pages, tmp_path):
    Log("b", tmp_path).prompt("kiwi", IMAGE).save(theirs)
    (image := theirs.attachments / "objects" / "ab" / DIGEST).parent.mkdir(parents=True)
    image.write_bytes(PNG)
    sync()
    address = reverse("session-image", args=["b", Session.objects.get().message_count, 0])
    assert pages.get(address).getvalue() == PNG
    image.symlink_to(image.rename(tmp_path / "private.png"))
    (secret := tmp_path / "private.json").write_text('{"record": {"rows": {"title": {"val": "wombat"}}}}')
    theirs.projections.mkdir(parents=True)
    for link in (theirs.projection_file("b"), theirs.workspace_file, theirs.monitor_file):
        link.symlink_to(secret)
    assert len(sync().warnings) == 2 and not files_holding("wombat")
    assert pages.get(address).status_code == 404 and "data:image/png" not in read_everything(pages, api, "b")


@needs_links
def test_a_link_that_appears_after_the_check_is_not_followed(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    monkeypatch.setattr("sessions_app.lib.fences.status_of", os.stat)
    with fenced(tmp_path), pytest.raises(OSError):
        open_file(tmp_path / "link" / "file")


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_HALF_COPIES", "2"))))
def test_a_half_copied_home_is_read_and_brought_as_far_as_it_goes(home, stage, add_home, api, pages, project, seed):
    chance = random.Random(seed)
    stage(chance.choice(["v4-everyday", "v3-web", "v0-web"]))
    (root := home.root.parent / "homes").mkdir()
    home.root.rename(root / "mei")
    home.sessions.mkdir(parents=True)
    for path in sorted(path for path in (root / "mei").rglob("*") if path.is_file()):
        content, fate = path.read_bytes(), chance.randrange(12)
        cut = content[: chance.randrange(len(content) + 1)]
        if fate < 2:
            path.with_name(f".{path.name}.Xy12Zq").write_bytes(cut)
        if fate in (0, 2, 3):
            path.unlink()
        if fate == 3:
            path.mkdir() if os.name == "nt" or seed % 2 else os.mkfifo(path)
        elif fate in (4, 5):
            path.write_bytes(cut if fate == 4 else cut + chance.randbytes(50))
    theirs = add_home("mei", read_only=True)
    before = state_of(theirs.root)
    sync()
    sessions = list(Session.objects.filter(is_primary=True))
    for session in chance.sample(sessions, 2):
        read_everything(pages, api, session.url_key)
    request = {"sessionIds": [s.session_id for s in sessions], "map": {s.cwd: str(project) for s in sessions if s.cwd}}
    count = api.post("/sessions/bring", **request)["count"]
    assert api.post("/sessions/bring", **request, confirm=f"IMPORT {count} SESSIONS")["count"] == count > 0
    assert len(api.get("/sessions")["sessions"]) == len(sessions)
    assert not list(home.root.rglob("*.Xy12Zq")) and state_of(theirs.root) == before


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can act as two accounts")
def test_a_server_of_one_account_shows_what_another_lets_it_read():
    ada, mei = 61001, 61002
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder).resolve()).chmod(0o755)
        own, theirs = Home.at(root / "ada" / ".dsh"), Home.at(root / "mei" / ".dsh")
        own.sessions.mkdir(parents=True)
        Log("open", "/mei/app").prompt("kiwi").reply("Done").save(theirs)
        closed = Log("closed", "/mei/hr").prompt("kiwi").save(theirs).parent
        for name, account in (("ada", ada), ("mei", mei)):
            for path in [root / name, *(root / name).rglob("*")]:
                os.chown(path, account, account)
                path.chmod(0o700 if path == closed else 0o755)
        before = state_of(theirs.root)
        commands = Commands(own, root / "ada" / "data", user=ada, group=ada, extra_groups=[], cwd=root)
        commands.environment["HOME"] = str(root / "ada")
        try:
            subprocess.run(
                [sys.executable, "-c", f"import django; open({str(ROOT / 'manage.py')!r})"], user=ada, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("another account cannot run this Python or read this checkout")
        assert str(closed) in commands.apart("homes", "add", "mei", theirs.root, "--read-only").stderr
        token = commands.apart("token", "ada", "--role", "admin").stdout.strip()
        with serving(commands) as server:
            hits = call(server.origin, token, "search", {"query": "kiwi"})[1]["hits"]
            assert [(hit["home"], hit["sessionId"]) for hit in hits] == [("mei", "open")]
            request = {"sessionIds": ["open"], "map": {"/mei/app": str(root / "ada")}, "confirm": "IMPORT 1 SESSIONS"}
            assert call(server.origin, token, "sessions/bring", request)[1]["count"] == 1
            assert state_of(theirs.root) == before
            Log("later", "/mei/app").prompt("mango").save(theirs)
            for path in theirs.sessions.glob("*/later/**/*"):
                path.chmod(0o644)
                path.parent.chmod(0o755)
            eventually(lambda: call(server.origin, token, "search", {"query": "mango"})[1]["hits"])
        assert {path.stat().st_uid for path in own.sessions.rglob("*")} == {ada}
