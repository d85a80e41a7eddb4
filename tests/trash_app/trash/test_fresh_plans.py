"""No watcher runs here: whatever changed on the disk since the last sync, the action itself has to notice."""

import os
import time

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home import layout
from sessions_app.models import Projection, Session
from tests.support.leftovers import put_record
from tests.support.mirror import sync


@pytest.fixture
def root(family):
    """With nothing left over for the next sync to look at."""
    sync()
    return family


def trash_root(api):
    return api.post("/sessions/delete", sessionId="root", confirm="DELETE SESSION root", includeFiles=True)


def test_a_subagent_that_has_just_appeared_goes_with_its_tree(api, root, home):
    late = Log("late", "/elsewhere", root.time, parentSession="grandchild", origin="subagent").save(home)
    trash_root(api)
    assert not late.exists()
    assert [session.session_id for session in Session.objects.all()] == ["fork"]


def test_a_fork_that_has_just_appeared_is_named_and_stays_searchable(api, root, home):
    root.fork("late").save(home)
    assert api.get("/session/inspect", sessionId="root")["keptForks"] == ["fork", "late"]
    trash_root(api)
    assert api.post("/search", query="twelve zebracorns")["total"] == 1


@pytest.mark.parametrize("is_new", [True, False])
def test_a_file_that_a_stranger_has_just_begun_to_use_stays(api, root, home, project, is_new):
    made, stranger = project / "out" / "made.txt", Log("stranger", project, root.time + 10**6).prompt("hello")
    if not is_new:
        stranger.save(home)
        sync()
    before = made.stat()
    stranger.write("out/made.txt", "made").save(home)
    # Only the stranger's log tells of it.
    os.utime(made, ns=(before.st_atime_ns, before.st_mtime_ns))
    trash_root(api)
    assert (made.exists(), (project / "out" / "by-child.txt").exists()) == (True, False)


def test_a_new_generation_in_a_folder_whose_listing_is_remembered_counts(api, root, home, project, monkeypatch):
    made, stranger = project / "out" / "made.txt", Log("stranger", project, root.time + 10**6).prompt("hello")
    folder = stranger.save(home, "session.v3.jsonl.zstd").parent
    monkeypatch.setattr(layout, "_SETTLED_NS", 50 * 10**6)
    time.sleep(0.1)
    sync()
    before = {path: path.stat() for path in (made, folder)}
    stranger.write("out/made.txt", "made").save(home)
    for path, status in before.items():
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    trash_root(api)
    assert made.exists()


def test_a_file_that_the_log_has_just_recorded_goes_along(api, root, home, project):
    root.prompt("one more").write("late.txt", "late").save(home)
    trash_root(api)
    assert not (project / "late.txt").exists()


def test_a_session_that_went_on_after_the_preview_is_not_cleaned_up(api, home):
    log = Log("sleeper", "/w")
    path = log.save(home)
    assert api.post("/cleanup", blank=True)["count"] == 1
    log.prompt("awake").save(home)
    assert api.refused("POST", "/cleanup", blank=True, confirm="DELETE 1 SESSIONS") == "confirm-mismatch"
    assert path.exists()


def test_the_mirror_follows_cache_records_through_every_action(api, root, home):
    def records_after(route, **fields):
        reply = api.post(route, **fields)
        mirrored = list(Projection.objects.order_by("file").values())
        sync()
        assert list(Projection.objects.order_by("file").values()) == mirrored
        return reply, [record["session_id"] for record in mirrored]

    for name in ("root", "child", "fork"):
        put_record(home, name)
    reply, records = records_after("/sessions/delete", sessionId="root", confirm="DELETE SESSION root")
    assert records == ["fork"]
    [entry] = reply["entryIds"]
    assert records_after("/trash/restore", id=entry, confirm=f"RESTORE {entry}")[1] == ["child", "fork", "root"]
    records_after("/sessions/rename", sessionId="root", title="Renamed")
    [entry] = api.post("/sessions/delete", sessionId="root", confirm="DELETE SESSION root")["entryIds"]
    # DSH may write a record once more after its session has gone.
    put_record(home, "child")
    assert records_after("/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}")[1] == ["fork"]
