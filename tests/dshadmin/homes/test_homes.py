"""Adding and removing homes, reading across them, and acting within one."""

import asyncio
import json
import os
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse
from mcp.server.mcpserver.exceptions import ToolError

from dshadmin.demo.log import Log
from sessions_app import homes
from sessions_app.dsh.fold import reader
from sessions_app.dsh.home.audit import read_audit
from sessions_app.mirror import survey, workers
from sessions_app.mirror import sync as syncing
from sessions_app.mirror.watch import follow_all
from sessions_app.models import Session
from sessions_app.search import mcp_server
from tests.support.mirror import found_in, sync
from tests.support.stores import files_holding, spoil
from tests.support.waiting import eventually

LIST = "admin:sessions_app_session_changelist"


@pytest.fixture
def laptop(home, add_home, project):
    """Beside the first home, with a session in each."""
    laptop = add_home("laptop")
    Log("a", project).prompt("kiwi at the desk").write("a.txt", "a\n").reply("Done").save(home)
    Log("b", project).prompt("kiwi quokka on the train").write("b.txt", "b\n").reply("Done").save(laptop)
    sync()
    return laptop


def contents(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def listed(api, **filters):
    return sorted((row["home"], row["sessionId"]) for row in api.get("/sessions", **filters)["sessions"])


def trash(api, session_id, **more):
    return api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}", **more)


def test_the_command_adds_lists_and_removes_and_touches_no_file(home, run, api, tmp_path):
    other = home.at(tmp_path.resolve() / "别的 home")
    Log("b", "/work/quokka").prompt("quokka").title("A quokka").reply("Done").save(other)
    before = contents(other)
    run("homes", "add", "笔记本", f"{other.root}{os.sep}", "--read-only")
    rows = json.loads(run("homes", "list", "--json").stdout)["homes"]
    assert [(row["name"], row["readOnly"], row["sessions"]) for row in rows] == [
        ("main", False, 0),
        ("笔记本", True, 1),
    ]
    assert api.as_role("viewer").get("/homes")["homes"] == rows
    assert files_holding("quokka")
    run("homes", "remove", "笔记本")
    assert not files_holding("quokka")
    assert (listed(api), api.get("/stats")["cost"]["tokens"], contents(other)) == ([], 0, before)


def test_what_is_no_home_of_its_own_is_refused_with_the_cause(home, laptop, run, tmp_path):
    (inner := laptop.root / "inner" / "sessions").mkdir(parents=True)
    (free := tmp_path / "free" / "sessions").mkdir(parents=True)
    for arguments, cause in [
        (["add", "x", tmp_path / "nowhere"], "There is no folder"),
        (["add", "x", free], "is not a DSH home"),
        (["add", "x", home.root], "the home main"),
        (["add", "x", inner.parent], "the home laptop"),
        (["add", "LAPTOP", free.parent], "called laptop already"),
        (["add", "a\nb", free.parent], "name is 1 to"),
        (["add", "x"], "Write one of"),
        (["remove", "main"], "cannot be removed"),
        (["remove", "x"], "Choose from: main, laptop"),
    ]:
        assert cause in run("homes", *arguments, status=1).stderr
    assert [each.name for each in homes.all_homes()] == ["main", "laptop"]


def test_a_page_adds_only_a_home_that_was_found(home, pages, tmp_path):
    (tmp_path / "any" / "sessions").mkdir(parents=True)
    assert pages.post(reverse("home-add"), {"path": tmp_path / "any"}).status_code == 404
    assert not homes.has_several_homes()


def test_reading_spans_the_homes_and_can_be_filtered(laptop, api, run):
    assert listed(api) == [("laptop", "b"), ("main", "a")]
    assert listed(api, home=" Laptop") == [("laptop", "b")]
    assert (sorted(found_in(api, "kiwi")), found_in(api, "kiwi", homes="laptop")) == (["a", "b"], ["b"])
    assert json.loads(run("search", "kiwi", "--home", "main", "--json").stdout)["hits"][0]["home"] == "main"
    whole, own = api.get("/stats"), json.loads(run("stats", "--home", "laptop", "--json").stdout)
    by_home = {row["home"]: row["amount"] for row in whole["cost"]["homes"]}
    assert (whole["sessions"], own["sessions"], own["cost"]["amount"]) == (2, 1, by_home["laptop"])
    assert 0 < by_home["laptop"] < whole["cost"]["amount"] == pytest.approx(sum(by_home.values()))
    assert api.refused("GET", "/sessions", home="nowhere") == "not-found"


@pytest.mark.parametrize(
    "page",
    ["admin:index", LIST, "admin:sessions_app_session_records", "admin:sessions_app_sessionfile_changelist", "search"],
)
def test_pages_filter_by_home(laptop, pages, page):
    query = {"q": "kiwi"} if page == "search" else {}
    both, one = (pages.get(reverse(page), query | more).text for more in ({}, {"home": "laptop"}))
    assert ("at the desk" in both, "on the train" in both) == (True, True)
    assert ("at the desk" in one, "on the train" in one) == (False, True)


def test_with_one_home_no_page_speaks_of_homes(home, pages):
    Log("a", "/w").prompt("hello").reply("Done").save(home)
    sync()
    for page in (LIST, "search", "doctor", "cleanup", "settings", "admin:sessions_app_session_records"):
        text = pages.get(reverse(page)).text
        assert 'name="home"' not in text and "home=" not in text


def test_kin_never_crosses_homes(home, laptop, api):
    Log("a", "/w").subagent("child", "Help").prompt("go").save(laptop)
    sync()
    assert (Session.objects.get(session_id="a").child_count, Session.objects.get(session_id="child").is_primary) == (
        0,
        True,
    )
    before = contents(laptop)
    trash(api, "a")
    assert contents(laptop) == before


def test_an_action_finds_its_home_and_leaves_the_other_alone(home, laptop, api):
    before = contents(home)
    api.post("/sessions/rename", sessionId="b", title="Train")
    [entry_id] = trash(api, "b")["entryIds"]
    assert [(row["home"], row["id"]) for row in api.get("/trash")["entries"]] == [("laptop", entry_id)]
    assert api.get("/trash", home="main")["total"] == api.post("/trash/empty")["count"] == 0
    api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    trash(api, "b")
    api.post("/trash/empty", home="laptop", confirm="PURGE 1 ITEMS")
    assert len(read_audit(laptop).lines) == api.get("/audit", home="laptop")["total"] == 5
    assert (contents(home), listed(api)) == (before, [("main", "a")])


def test_a_session_that_is_too_new_for_the_mirror_is_found_in_its_home(laptop, api):
    Log("new", "/w").prompt("hello").save(laptop)
    assert trash(api, "new")["entryIds"]


def test_a_rule_covers_one_home_and_so_does_a_move_or_a_redaction(home, laptop, api, project):
    for name, session_id in ((None, "a"), ("laptop", "b")):
        assert [row["sessionId"] for row in api.post("/cleanup", olderThan="1h", home=name)["sessions"]] == [session_id]
    for route, more in [
        ("move", {"to": str(project)}),
        ("redact", {"text": "kiwi"}),
    ]:
        reply = api.send("POST", f"/sessions/{route}", sessionIds=["a", "b"], **more).json()
        assert "several homes (main, laptop)" in reply["error"]


def test_all_that_match_in_one_home_are_not_taken_for_their_copies_in_another(home, laptop, pages):
    shutil.copytree(home.sessions, laptop.sessions, dirs_exist_ok=True)
    sync()
    before = contents(home)
    pages.post(reverse("trash-sessions"), {"matching": "home=laptop", "confirm": "DELETE 2 SESSIONS"})
    assert contents(home) == before
    assert [(session.home.name, session.session_id) for session in Session.objects.all()] == [("main", "a")]


def test_a_workspace_that_holds_another_home_does_not_reach_into_it(home, laptop, api):
    Log("c", laptop.root.parent).prompt("write").write("laptop/notes.txt", "mine\n").save(home)
    sync()
    request = {"sessionId": "c", "paths": [str(laptop.root / "notes.txt")], "force": True, "confirm": "DELETE FILES c"}
    assert api.refused("POST", "/files/delete", **request) == "protected-path"
    assert not any(file["reversible"] for file in api.post("/files/rollback", sessionId="c")["files"])
    trash(api, "c", includeFiles=True)
    assert (laptop.root / "notes.txt").exists()


def test_a_file_that_another_homes_session_changed_is_not_taken_along(laptop, api, project):
    Log("c", project, 1_790_000_900_000).prompt("more").write("a.txt", "a\n").save(laptop)
    trash(api, "b", includeFiles=True)
    trash(api, "a", includeFiles=True)
    assert [path.name for path in project.iterdir()] == ["a.txt"]


def test_nothing_is_written_to_a_read_only_home(add_home, api, project):
    theirs = add_home("mei", read_only=True)
    Log("m", project).prompt("hello").write("m.txt", "m\n").save(theirs)
    before, one, whole = contents(theirs), {"sessionId": "m"}, {"home": "mei"}
    sync()
    for route, request in {
        "/sessions/delete": one | {"confirm": "DELETE SESSION m"},
        "/sessions/rename": one | {"title": "Mine"},
        "/sessions/archive": one | {"archived": True},
        "/sessions/stop": one | {"confirm": "STOP SESSION m"},
        "/sessions/redact": {"sessionIds": ["m"], "text": "hello"},
        "/files/unhide": one,
        "/files/rollback": one,
        "/context": one | {"text": "hi"},
        "/cleanup/leftovers": whole,
        "/trash/empty": whole,
        "/bridge/install": whole,
    }.items():
        assert api.refused("POST", route, **request) == "read-only", route
    api.post("/sessions/tag", sessionIds=["m"], add=["theirs"])
    assert (contents(theirs), listed(api, tag="theirs")) == (before, [("mei", "m")])


def test_a_missing_home_is_reported_keeps_its_rows_and_obeys_exclusions(home, laptop, api, pages, run, tmp_path):
    Log("t", "/w").prompt("hello").save(laptop)
    trash(api, "t")
    away = laptop.root.rename(tmp_path / "away")
    Log("c", "/w").prompt("hello").save(home)
    assert "The home laptop is missing" in run("sync").stderr
    assert "The home laptop is missing" in pages.get(reverse(LIST)).text
    assert (len(listed(api)), api.get("/trash")["total"]) == (3, 1)
    api.post("/reindex")
    assert found_in(api, "quokka") == ["b"]
    api.post("/exclude", sessionId="b")
    assert found_in(api, "quokka") == []
    assert api.refused("POST", "/sessions/delete", sessionId="b", confirm="DELETE SESSION b") == "upstream-error"
    assert not laptop.root.exists()
    run("homes", "add", "laptop", away)
    assert (sync().warnings, len(listed(api))) == ([], 3)


def test_a_home_whose_disk_hangs_holds_up_no_other(home, laptop, api, monkeypatch):
    answered, subfolders = threading.Event(), reader._subfolders

    def hanging(folder):
        if folder.startswith(str(laptop.root)):
            answered.wait()
        return subfolders(folder)

    monkeypatch.setattr(reader, "_subfolders", hanging)
    monkeypatch.setattr(survey, "ROUND_SECONDS", 0.3)
    stop, errors = threading.Event(), []
    watcher = threading.Thread(target=follow_all, args=(stop, lambda *_: None, errors.append))
    watcher.start()
    try:
        Log("c", "/w").prompt("hello").save(home)
        Log("d", "/w").prompt("hello").save(laptop)
        eventually(lambda: "slow to answer" in str(api.get("/homes")["homes"][1]["warnings"]))
        eventually(lambda: ("main", "c") in listed(api))
        trash(api, "a")
        assert listed(api) == [("laptop", "b"), ("main", "c")]
        answered.set()
        eventually(lambda: ("laptop", "d") in listed(api) and not api.get("/homes")["homes"][1]["warnings"])
    finally:
        answered.set()
        stop.set()
        watcher.join()
    assert not errors


def test_a_home_whose_logs_are_being_read_holds_up_nothing_and_is_read_once(home, laptop, api, monkeypatch):
    is_reading, goes_on, read_jobs = threading.Event(), threading.Event(), workers.read_jobs

    def slow(jobs):
        if threading.current_thread() is thread and not is_reading.is_set():
            is_reading.set()
            goes_on.wait()
        return read_jobs(jobs)

    def sync_laptop():
        syncing.sync(laptop)
        connection.close()

    monkeypatch.setattr(workers, "read_jobs", slow)
    monkeypatch.setattr(survey, "_QUIET_SECONDS", 0.01)
    for number, overtakes in enumerate([False, True]):
        Log(f"far{number}", "/w").prompt("axolotl").save(laptop)
        Log(f"near{number}", "/w").prompt("hello").save(home)
        for event in (is_reading, goes_on):
            event.clear()
        (thread := threading.Thread(target=sync_laptop)).start()
        try:
            assert is_reading.wait(30)
            syncing.sync(laptop if overtakes else home)
            api.post("/cleanup/leftovers", confirm="DELETE 0 LEFTOVERS")
        finally:
            goes_on.set()
            thread.join()
    assert sorted(found_in(api, "axolotl")) == ["far0", "far1"]
    assert [name for name, _ in listed(api)] == ["laptop"] * 3 + ["main"] * 3


def test_every_home_is_back_after_the_mirror_was_corrupt(laptop, run):
    spoil("mirror.sqlite3", "sessions_app_mirroredhome")
    assert len(run("list").stdout.splitlines()) == 2


@pytest.mark.parametrize("closed", ["", "sessions", "storages", "trash"])
def test_a_home_that_may_not_be_read_is_still_shown(laptop, api, pages, bound_by_modes, closed):
    Log("t", "/w").prompt("hello").save(laptop)
    trash(api, "t")
    (folder := laptop.root / closed).mkdir(exist_ok=True)
    folder.chmod(0)
    try:
        assert str(laptop.root) in str(*sync().warnings[:1])
        assert (len(listed(api)), api.get("/trash")["total"], api.get("/stats")["sessions"]) == (2, 1, 2)
        assert "on the train" in pages.get(reverse("session", args=["b"])).text
        assert pages.get(reverse("settings"), {"home": "laptop"}).status_code == 200
        assert trash(api, "a")["entryIds"]
    finally:
        folder.chmod(0o700)


def test_a_transcript_is_read_while_its_homes_disk_does_not_answer(laptop, pages, monkeypatch):
    if not hasattr(os, "mkfifo"):
        pytest.skip("this system has no named pipes in folders")
    monkeypatch.setattr(homes, "_probes", {})
    laptop.workspace_file.parent.mkdir(exist_ok=True)
    os.mkfifo(laptop.workspace_file)
    try:
        for address in (reverse("session", args=["b"]), reverse(LIST), reverse("admin:index")):
            assert "on the train" in pages.get(address).text
    finally:
        os.close(os.open(laptop.workspace_file, os.O_RDWR))


def test_a_redaction_names_each_other_home_that_holds_the_secret(home, laptop, add_home, api, pages, run):
    secret = "hunter2-Zq81x"
    shared, away, _ = add_home("shared", read_only=True), add_home("away"), add_home("clean")
    for each in (home, laptop, shared):
        Log(f"leak-{each.name}", "/w").prompt(f"use {secret}").reply("ok").save(each)
    sync()
    trash(api, "leak-laptop")
    shutil.rmtree(away.root)
    before = contents(laptop) | contents(shared)
    seen = api.post("/sessions/redact", text=secret)
    named = {each["id"]: each["kind"] for each in seen["remains"]}
    assert named == {"laptop": "home", "shared": "read-only-home", "away": "unread-home"}
    pages.post(reverse("redact-plan"), {"secret": secret, "confirm": seen["confirm"]})
    assert "The home laptop holds it too" in pages.get(reverse("redact")).text
    assert contents(laptop) | contents(shared) == before


def test_an_agent_searches_the_homes_that_it_names(laptop):
    def search(**filters):
        # A tool closes its thread's connections.
        with ThreadPoolExecutor(1) as thread:
            call = mcp_server.server.call_tool("search", {"query": "kiwi", **filters})
            hits = thread.submit(asyncio.run, call).result().structured_content["hits"]
        return sorted({(hit["home"], hit["sessionId"]) for hit in hits})

    assert (search(), search(homes=["Laptop"])) == ([("laptop", "b"), ("main", "a")], [("laptop", "b")])
    with pytest.raises(ToolError, match="no home called"):
        search(homes=["nowhere"])


def test_the_overview_of_one_home_leads_to_that_homes_figures(laptop, add_home, pages):
    page = pages.get(reverse("admin:index"), {"home": "laptop"})
    links = re.findall(r'href="([^"]*[?;](?:after|o|tool)=[^"]*)"', page.text)
    assert page.context["stats"]["sessions"] == 1
    assert len(links) > 10 and all("home=laptop" in link for link in links)
    add_home("empty")
    assert 'name="home"' in pages.get(reverse("admin:index"), {"home": "empty"}).text
