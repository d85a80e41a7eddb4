import errno
import json
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.fold import reader as logs
from sessions_app.lib.refusals import Unreadable
from sessions_app.mirror import rows
from sessions_app.models import Session
from tests.support.bulk_home import NEEDLES, write_bulk_home
from tests.support.damaged_home import write_damaged_home
from tests.support.mirror import append, found_in, snapshot, sync
from tests.support.traces import content_of


@pytest.fixture
def lines_read(monkeypatch):
    """Every line that the reader is given, and every log that it opens."""
    seen = []
    feed, read = logs.Fold.feed, rows.read_stretch
    monkeypatch.setattr(logs.Fold, "feed", lambda fold, lines: (seen.extend(lines), feed(fold, lines)))
    monkeypatch.setattr(rows, "read_stretch", lambda log, cursor: (seen.append(log.name), read(log, cursor))[1])
    return seen


def assert_equals_a_fresh_mirror():
    before = snapshot()
    sync(full=True)
    assert snapshot() == before


def write_projection(home, session_id, title=None, children=(), response=""):
    catalog = {"head": {"values": [{"childId": child, "label": f"Task of {child}"} for child in children]}}
    values = {"title": title, "subagentCatalog": catalog, "turnOutline": {"turns": [{"response": response}]}}
    record = {"identity": {"createdAt": 5, "cwd": "/w"}, "rows": {key: {"val": val} for key, val in values.items()}}
    home.projections.mkdir(parents=True, exist_ok=True)
    home.projection_file(session_id).write_text(json.dumps({"version": 7, "record": record}), "utf-8")


def test_each_kind_of_damage_stays_in_its_session(home, api, lines_read):
    cases = write_damaged_home(home)
    assert sync().sessions == len(cases) == 17
    problems = {session["sessionId"]: session["problems"] for session in api.get("/sessions")["sessions"]}
    for session_id, (words, flagged) in cases.items():
        assert flagged in (None, bool(problems[session_id])), session_id
        assert all(found_in(api, word) == [session_id] for word in words), session_id
    assert api.refused("GET", "/session/export", sessionId="session-notzstd") == "upstream-error"

    lines_read.clear()
    assert (sync().read, lines_read) == (0, [])


@pytest.mark.parametrize("name", ["session.v4.jsonl.zstd", "session.v4.jsonl"])
def test_a_grown_log_is_read_from_where_reading_stopped(home, project, lines_read, name):
    log = Log("s", project).prompt("first").write("a.txt", "1").reply("one")
    path = log.save(home, name)
    sync()
    lines_read.clear()
    known = len(log.lines)
    append(log.prompt("second").edit("a.txt", "1", "2").title("New title").reply("two"), path)
    sync()
    assert lines_read == [name, *(line.strip() for line in log.lines[known:])]
    assert_equals_a_fresh_mirror()


def test_a_log_read_at_every_length_while_it_is_written_ends_the_same(home, project):
    log = Log("s", project).prompt("first").write("a.txt", "1").shell("ls", "a.txt").reply("one")
    path = log.save(home)
    whole = path.read_bytes()
    path.write_bytes(b"")
    for start in range(0, len(whole), 97):
        with path.open("ab") as file:
            file.write(whole[start : start + 97])
        sync()
    assert Session.objects.get().problems is None
    assert_equals_a_fresh_mirror()


def test_short_stretches_give_the_same_mirror_even_for_a_fork(home, project, monkeypatch):
    source = Log("source", project).prompt("first").write("a.txt", "1").reply("one")
    fork = source.fork("fork").prompt("second").write("b.txt", "2").reply("two")
    for log in (source, fork, fork.fork("third").prompt("more").reply("three")):
        log.save(home)
    sync()
    monkeypatch.setattr(logs, "STRETCH_BYTES", 1)
    assert_equals_a_fresh_mirror()


@pytest.mark.parametrize("change", ["shrunk", "same size", "longer", "upgraded", "repaired"])
def test_a_log_that_did_not_simply_grow_is_read_again(home, api, change):
    old = Log("s", "/w").prompt("apple").reply("one").prompt("cherry").reply("two")
    path = old.save(home, "session.v3.jsonl" if change == "upgraded" else "session.v4.jsonl")
    if change == "repaired":
        path.write_bytes(path.read_bytes() + b'{"type":"turn/st')
    sync()
    new = Log("s", "/w").prompt("mango").reply("one")
    for word in {"shrunk": [], "same size": ["banana"]}.get(change, ["banana", "kiwi"]):
        new.prompt(word).reply("two")
    os.utime(new.save(home, "session.v4.jsonl"), (1, 1))
    sync()
    assert (found_in(api, "apple"), found_in(api, "mango")) == ([], ["s"])
    assert_equals_a_fresh_mirror()


@pytest.mark.usefixtures("no_keep")
def test_a_vanished_session_leaves_no_text_in_the_database_files(home, api, settings):
    Log("other", "/w").prompt("unrelated").reply("ok").save(home)
    path = Log("s", "/w").prompt("quixotrope 貔貅").title("quixotrope").reply("ok").save(home)
    sync()
    shutil.rmtree(path.parent)
    assert sync().removed == 1
    stored = b"".join(content_of(file) for file in settings.DATA_DIR.glob("*.sqlite3*"))
    assert b"unrelated" in stored
    assert b"uixotrope" not in stored and "貔".encode() not in stored


@pytest.mark.usefixtures("no_keep")
def test_a_missing_root_is_an_error_and_the_mirror_stays(home, run):
    Log("s", "/w").save(home)
    sync()
    home.sessions.rename(home.root / "elsewhere")
    with pytest.raises(Unreadable):
        sync()
    assert Session.objects.count() == 1
    assert "DSH_HOME" in run("sync", status=1).stderr


def test_a_folder_that_cannot_be_listed_is_not_taken_for_an_empty_one(home, bound_by_modes):
    workspace = Log("s", "/w").save(home).parents[1]
    sync()
    workspace.chmod(0)
    report = sync()
    assert report.sessions == 1 and "Permission denied" in str(report.warnings[0])
    workspace.chmod(0o700)
    home.sessions.chmod(0)
    with pytest.raises(Unreadable, match="Permission denied"):
        sync()
    home.sessions.chmod(0o700)


def test_a_log_that_cannot_be_opened_is_flagged_and_tried_again(home):
    log = Log("s", "/w").prompt("hello").reply("hi")
    path = log.save(home)
    path.unlink()
    path.mkdir()
    assert sync().damaged == 1
    path.rmdir()
    log.save(home)
    assert (sync().damaged, Session.objects.get().prompts) == (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_reported_and_stops_nothing(home):
    Log("s", "/w").save(home)
    odd = Log("odd", "/w").save(home).parent
    odd.rename(odd.with_name(os.fsdecode(b"\xff")))
    home.projections.mkdir(parents=True)
    (home.projections / os.fsdecode(b"\xff.json")).touch()
    report = sync()
    assert report.sessions == 1 and "not UTF-8" in str(report.warnings[0])


@pytest.mark.parametrize(("length", "is_reported"), [(40, False), (260, True)])
def test_a_session_that_windows_hides_for_its_long_path_is_not_taken_for_gone(home, monkeypatch, length, is_reported):
    def not_found(directory):
        raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified", "C:\\".ljust(length, "x"))

    Log("s", "/w").save(home)
    sync()
    monkeypatch.setattr(logs, "current_log", not_found)
    assert ("LongPathsEnabled" in "".join(map(str, sync().warnings))) == is_reported
    assert Session.objects.exists() == is_reported


def test_a_new_reader_version_reads_everything_again(home, monkeypatch):
    Log("s", "/w").prompt("hello").reply("hi").save(home)
    sync()
    monkeypatch.setattr(rows, "READER_VERSION", rows.READER_VERSION + 1)
    assert (sync().read, sync().read) == (1, 0)


@pytest.mark.slow
def test_killed_and_simultaneous_syncs_leave_no_duplicate_and_no_gap(home, run, api, settings):
    planted = write_bulk_home(home, sessions=120, seed=3)
    victim = run.start("sync")
    with closing(sqlite3.connect(settings.DATA_DIR / "mirror.sqlite3")) as database:
        while victim.poll() is None and not database.execute("SELECT 1 FROM sessions_app_session").fetchall():
            time.sleep(0.005)
    victim.kill()
    victim.communicate(timeout=30)  # its workers hold the pipes, so this also shows that they ended
    assert 0 < Session.objects.count() <= 120
    both = [run.start("sync", "--json") for _ in range(2)]
    assert [json.loads(process.communicate(timeout=120)[0])["sessions"] for process in both] == [120, 120]
    for needle in NEEDLES.values():
        assert sorted(found_in(api, needle)) == sorted(log.id for log in planted)
    assert_equals_a_fresh_mirror()


def test_subagents_fold_under_their_root_and_orphans_and_cycles_are_listed(home, api):
    root = Log("root", "/w").prompt("go")
    child = root.subagent("child", "Look")
    for log in (root, child, child.subagent("grandchild", "Look closer"), root.fork("fork")):
        log.save(home)
    for name, parent in [("orphan", "gone"), ("yin", "yang"), ("yang", "yin"), ("self", "self")]:
        Log(name, "/w", parentSession=parent, origin="subagent").save(home)
    sync()
    counts = {s["sessionId"]: s["childSessionCount"] for s in api.get("/sessions")["sessions"]}
    assert counts.pop("yin", None) or counts.pop("yang")
    assert counts == {"root": 2, "fork": 0, "orphan": 0, "self": 0}
    children = api.get("/session", sessionId="root")["session"]["children"]
    assert [child["sessionId"] for child in children] == ["child", "grandchild"]


def test_the_projection_cache_adds_titles_and_delegated_sessions(home, api):
    Log("untitled", "/w").prompt("go").save(home)
    Log("titled", "/w").title("From the log").save(home)
    write_projection(home, "titled", "Stale")
    write_projection(home, "untitled", "From the cache", children=["remote", "no-record"])
    write_projection(home, "remote", response="I wrote /w/out/report.md")
    home.projection_file("broken").write_text("{", "utf-8")
    sync()
    listed = {s["title"]: s["childSessionCount"] for s in api.get("/sessions")["sessions"]}
    assert listed == {"From the log": 0, "From the cache": 1}
    session = api.get("/session", sessionId="untitled")["session"]
    assert [(child["sessionId"], child["logPath"]) for child in session["children"]] == [("remote", None)]
    assert [(file["path"], file["sessionId"]) for file in session["files"]] == [("/w/out/report.md", "remote")]
    home.projection_file("remote").unlink()
    assert sync().sessions == 2


def test_titles_come_from_the_single_cache_file_of_early_releases(home):
    Log("s", "/w").save(home)
    home.shared_projection_file.parent.mkdir()
    cache = {"tables": {"sessions": {"s": {"rows": {"title": {"val": "Early"}}}}}}
    home.shared_projection_file.write_text(json.dumps(cache), "utf-8-sig")
    sync()
    assert Session.objects.get().title == "Early"


def test_favourites_come_from_the_plugin_too_and_survive_a_rebuild(home, api):
    for name in ("a", "b", "c"):
        Log(name, "/w").save(home)
    home.monitor_file.parent.mkdir()
    home.monitor_file.write_text(json.dumps({"version": 4, "pinnedSessionIds": ["a", "b"]}), "utf-8")
    sync()
    api.post("/sessions/pin", sessionId="b", pinned=False)
    api.post("/sessions/pin", sessionId="c", pinned=True)
    sync(full=True)
    assert {s["sessionId"] for s in api.get("/sessions", pinned=True)["sessions"]} == {"a", "c"}


def test_a_broken_workspace_file_is_reported_and_the_sessions_are_still_read(home, run):
    Log("s", "/w").save(home)
    home.workspace_file.parent.mkdir()
    home.workspace_file.write_text("{", "utf-8")
    finished = run("list")
    assert "workspace.json" in finished.stderr
    assert json.loads(finished.stdout)["sessionId"] == "s"
