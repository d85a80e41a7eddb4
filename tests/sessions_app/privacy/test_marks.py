"""How far a private mark reaches, and who sees what is left. tests/dshadmin/test_private.py tries every URL."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connections
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app import screen
from sessions_app.catalog import waits as waiting
from sessions_app.dsh.bridge.install import bridge_status
from sessions_app.dsh.bridge.state import DshState
from sessions_app.live import status
from sessions_app.meaning import controls, work
from sessions_app.mirror import sync as syncing
from sessions_app.models import Message, MirrorState, Preferences, Session
from sessions_app.search import mcp_server
from sessions_app.search.matches import Matcher
from sessions_app.search.query import parse
from sessions_app.search.scope import Scope
from sessions_app.sql import execute
from tests.support.clients import logged_in
from tests.support.embedding import write_model
from tests.support.leftovers import store_image
from tests.support.mirror import found_in, sync

SECRET = "zebrawood"


@pytest.fixture
def family(home, project):
    source = Log("hr", project).prompt(f"kiwi {SECRET}").title(f"About {SECRET}").reply("Done.")
    helper = source.subagent("helper", "Help").prompt(f"kiwi {SECRET}").reply("Done.")
    fork = source.reply("Done.").fork("fork").prompt("kiwi mango").write("a.txt", "1").reply("Done.")
    for log in (source, helper, fork, Log("other", project).prompt("kiwi").reply("Done.")):
        log.save(home)
    sync()


@pytest.fixture
def viewer(api):
    return api.as_role("viewer")


def listed(api):
    return {row["sessionId"]: row for row in api.get("/sessions", all=True)["sessions"]}


def purge(api, session_id):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")
    api.post("/trash/empty", confirm="PURGE 1 ITEMS")


def test_every_table_has_a_rule():
    """Give a new one a session's key or id, or a line in sessions_app/screen.py."""
    assert [model for model in screen.screened_models() if not screen.conditions_for(model)] == []


def test_code_that_has_not_said_who_is_asking_sees_nothing(family):
    def look():
        hits = Matcher(Scope()).matches(parse("kiwi")).count()
        (raw,) = execute("SELECT count(*) FROM sessions_app_textblock").fetchone()
        return [Session.with_trashed.count(), Message.objects.count(), raw, hits]

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(look).result() == [0, 0, 0, 0]
        thread.submit(connections.close_all).result()
    assert all(look())


def test_a_mark_takes_subagents_and_the_inherited_part_and_can_be_lifted(family, api, viewer, run):
    assert json.loads(run("private", "add", "--session", "hr").stdout)["privateSessions"] == ["hr"]
    assert {name for name, row in listed(api).items() if row["private"]} == {"hr", "helper"}
    assert set(listed(viewer)) == set(found_in(viewer, "kiwi")) == {"fork", "other"}
    assert viewer.refused("GET", "/session", sessionId="helper") == "not-found"
    history = json.dumps(viewer.get("/session/history", sessionId="fork"))
    assert "mango" in history and SECRET not in history + json.dumps(listed(viewer))
    assert listed(viewer)["fork"]["parentSession"] is None
    opening = viewer.get("/session/history", sessionId="fork", limit=1)
    assert (opening["messages"][0]["text"], opening["nextOffset"], opening["total"]) == ("kiwi mango", 1, 4)
    assert set(found_in(api, SECRET)) == {"hr", "helper"}
    assert "stays private" in run("private", "remove", "--session", "helper", status=1).stderr
    run("private", "remove", "--session", "hr")
    assert listed(viewer) == listed(api)


def test_a_fork_keeps_its_inherited_part_private_after_a_purge_and_a_rebuild(family, api, viewer):
    api.post("/private", sessionId="hr")
    purge(api, "hr")
    sync(full=True)
    assert found_in(api, SECRET) and (found_in(viewer, SECRET), found_in(viewer, "mango")) == ([], ["fork"])
    operator = api.as_role("operator")
    assert operator.refused("GET", "/session/export", sessionId="fork", format="json", raw=True) == "forbidden"
    assert operator.get("/audit")["rows"] == []


@pytest.mark.parametrize(("renamed", "shown"), [("", None), ("Mango", "Mango")])
def test_a_fork_does_not_take_its_inherited_title_to_the_trash(family, api, viewer, renamed, shown):
    api.post("/private", sessionId="hr")
    if renamed:
        api.post("/sessions/rename", sessionId="fork", title=renamed)
    api.post("/sessions/delete", sessionId="fork", confirm="DELETE SESSION fork")
    assert [entry["sessionTitle"] for entry in viewer.get("/trash")["entries"]] == [shown]
    assert viewer.get("/trash", q=SECRET)["total"] == 0
    assert api.get("/trash")["entries"][0]["sessionTitle"] == (renamed or f"About {SECRET}")


def test_an_operator_is_told_why_a_fork_cannot_be_backed_up(family, api):
    api.post("/private", sessionId="hr")
    assert "Only an admin" in api.as_role("operator").send("POST", "/backup", sessionIds=["fork"]).json()["error"]


@pytest.fixture
def nested(home, project, api):
    """A private workspace in a folder that a shared session made."""
    outer = Log("outer", project).prompt("kiwi").shell("mkdir -p teams").write("teams/open.txt", "1")
    outer.write("teams/hr/draft.txt", "1").reply("Done.").save(home)
    Log("inner", project / "teams" / "hr").prompt("kiwi").write(f"{SECRET}.txt", "1").reply("Done.").save(home)
    sync()
    api.post("/private", workspace=str(project / "teams" / "hr"))


def test_a_shared_folder_does_not_list_the_private_workspace_in_it(nested, project, api, viewer):
    asked = {"sessionId": "outer", "path": str(project / "teams")}
    assert [client.get("/session/folder", **asked)["total"] for client in (api, viewer)] == [2, 1]
    shown = [SECRET in json.dumps(client.get("/session", sessionId="outer")) for client in (api, viewer)]
    assert shown == [True, False]
    guessed = viewer.send("GET", "/session/folder", sessionId="outer", path=str(project / "teams" / "hr"))
    assert guessed.json()["code"] == "not-found"


def test_only_an_admin_trashes_a_folder_that_holds_a_private_workspace(nested, project, api, viewer):
    asked = {"sessionId": "outer", "force": True, "confirm": "DELETE FILES outer"}
    for paths in (["teams"], ["teams/open.txt", "teams/hr/draft.txt"]):
        assert api.as_role("operator").send("POST", "/files/delete", paths=paths, **asked).status_code == 400
    assert (project / "teams" / "hr" / "draft.txt").exists()
    api.post("/files/delete", paths=["teams"], **asked)
    assert (api.get("/trash")["total"], viewer.get("/trash")["total"]) == (1, 0)


def test_no_size_or_progress_grows_with_what_is_private(family, home, project, api, viewer):
    def figures():
        stats, index, pages = viewer.get("/stats"), viewer.get("/index"), logged_in("viewer")
        overview = pages.get(reverse("admin:index")).context
        assert not overview["is_measuring"]
        assert "731,731" not in pages.get(reverse("status")).text
        sizes = [stats[name] for name in ("bytes", "disk", "footprint", "totalBytes")]
        return [*sizes, index | {"syncedAt": None}, overview["disk"], overview["disk_bytes"]]

    api.post("/private", workspace=str(project / "hr"))
    before = figures()
    Log("more", project / "hr").prompt(f"{SECRET} " * 999, store_image(home)[1]).reply("Done.").save(home)
    sync()
    MirrorState.record(logs_done=1, logs_due=731731)
    assert figures() == before
    assert api.get("/index")["due"] and api.get("/stats")["disk"]["attachments"]


def test_a_private_subagent_is_neither_counted_nor_trashed_with_its_parent(family, api):
    operator = api.as_role("operator")
    api.post("/private", sessionId="helper")
    assert listed(operator)["hr"]["childSessionCount"] == 0
    assert listed(operator)["hr"]["size"] == listed(api)["hr"]["size"] - listed(api)["helper"]["size"]
    operator.post("/sessions/delete", sessionId="hr", confirm="DELETE SESSION hr")
    assert "helper" in listed(api)


def test_a_new_session_is_private_before_its_sync_has_ended(family, home, project, api, viewer, monkeypatch):
    api.post("/private", workspace=str(project / "hr"))
    root = Log("new", project / "hr" / "pay").prompt(SECRET)
    child = root.subagent("child", "Help").prompt(SECRET)
    child.cwd = str(project)
    root.save(home), child.save(home)
    before, seen = listed(viewer), []
    monkeypatch.setattr(syncing, "spread_secrets", lambda *_: seen.append((len(listed(api)), listed(viewer))))
    sync()
    assert seen == [(6, before)]


def test_it_stays_private_after_a_move_and_in_a_backup(family, home, project, api, viewer, run, tmp_path):
    (new := project.with_name("new")).mkdir()
    api.post("/private", workspace=str(project))
    api.post("/sessions/move", **{"from": str(project)}, to=str(new), confirm="MOVE 3 SESSIONS")
    Log("later", new).prompt("kiwi").save(home)
    run("backup", "-o", backup := tmp_path / "all.zip")
    assert listed(viewer) == {}
    for folder in (project, new):
        api.post("/private", workspace=str(folder), private=False)
    assert len(listed(viewer)) == 5
    for folder in list(home.sessions.iterdir()):
        shutil.rmtree(folder)
    run("import-backup", backup, "--yes")
    assert (len(listed(api)), listed(viewer), len(found_in(api, "mango"))) == (5, {}, 1)


def test_a_private_home_hides_its_name_its_sessions_and_their_copies(family, add_home, project, api, viewer):
    laptop = add_home("zebrabook")
    Log("far", project).prompt(f"kiwi {SECRET}").reply("Done.").save(laptop)
    Log("other", project).prompt("kiwi").reply("Done.").save(laptop)
    sync()
    assert api.post("/private", home="ZebraBook")["privateHomes"] == ["zebrabook"]
    client = logged_in("viewer")
    client.post("/admin/refresh/")
    assert "far" in listed(api) and set(listed(viewer)) == {"hr", "helper", "fork"}
    shown = client.get("/admin/settings/").text + client.get("/admin/").text + json.dumps(viewer.get("/stats"))
    assert "zebrabook" not in shown


def test_the_mark_of_a_removed_home_holds_when_it_is_back_and_can_be_lifted(add_home, project, api, viewer, run):
    laptop = add_home("laptop")
    api.post("/private", home="laptop")
    run("homes", "remove", "laptop")
    assert api.get("/private")["privateHomes"] == [str(laptop.root)]
    Log("far", project).prompt("kiwi").save(laptop)
    run("homes", "add", "again", laptop.root)
    sync()
    assert (set(listed(api)), listed(viewer)) == ({"far"}, {})
    run("homes", "remove", "again")
    assert api.post("/private", home=str(laptop.root), private=False)["privateHomes"] == []


def test_the_first_home_can_be_private(family, add_home, project, api, viewer):
    Log("far", project).prompt("kiwi").save(add_home("laptop"))
    sync()
    api.post("/private", home="main")
    assert list(listed(viewer)) == found_in(viewer, "kiwi") == ["far"]


def test_dsh_reports_no_private_session_as_running_or_waiting(home, project, api, viewer, monkeypatch):
    for name in ("hr", "shared"):
        log = Log(name, project).prompt("go")
        log.add("tool/call", {"callId": "c", "name": "exit_plan_mode", "arguments": "{}"})
        log.save(home)
    sync()
    api.post("/private", sessionId="hr")
    state = DshState(unbridged_pids=frozenset({1}), unbridged_open_ids=frozenset({"hr", "shared", "unread"}))
    monkeypatch.setattr(status, "bridge_status", lambda home: replace(bridge_status(home), state=state))
    monkeypatch.setattr(waiting, "dsh_states", lambda homes, fresh: dict.fromkeys(homes, state))
    assert (len(api.get("/dsh")["openSessionIds"]), viewer.get("/dsh")["openSessionIds"]) == (3, ["shared"])
    for role, count in (("admin", 2), ("viewer", 1)):
        assert len(logged_in(role).get("/admin/status/").context["waiting"].blocked) == count


def test_no_private_session_is_similar_or_close_in_meaning(home, project, api, viewer, admin, tmp_path):
    for name in ("hr", "shared", "asked"):
        Log(name, project).prompt("Why are customers charged twice?").reply("A webhook ran again.").save(home)
    Log("pets", project).prompt("My cat sleeps").save(home)
    sync()
    controls.turn_on(admin, str(write_model(tmp_path / "hub" / "tests" / "tiny")))
    work.do_what_is_due()
    api.post("/private", sessionId="hr")
    for asker, is_told in ((api, True), (viewer, False), (api, True)):
        similar = asker.get("/session/similar", sessionId="asked")
        for reply in map(json.dumps, [similar, asker.post("/search", query="customers billed", mode="meaning")]):
            assert '"shared"' in reply and ('"hr"' in reply) == is_told


def test_its_cost_is_one_unnamed_part_of_the_total(family, api, viewer):
    api.post("/private", sessionId="hr")
    whole, shown = api.get("/stats")["cost"], viewer.get("/stats")["cost"]
    hidden = sum(listed(api)[name]["cost"]["amount"] for name in ("hr", "helper"))
    assert (shown["amount"], whole["otherAmount"]) == (pytest.approx(whole["amount"]), 0)
    assert shown["otherAmount"] == pytest.approx(hidden, abs=1e-5) and hidden
    assert sum(row["amount"] for row in shown["workspaces"]) == pytest.approx(whole["amount"] - hidden, abs=1e-5)


def test_a_private_word_does_not_change_how_a_search_is_widened(home, project, api, viewer):
    Log("shared", project).prompt("the zebrawoods grow").save(home)
    sync()
    before = [viewer.post("/search", query=word, mode="forgiving") for word in ("zebrawoad", "zebrawood")]
    Log("hr", project).prompt(SECRET).save(home)
    sync()
    api.post("/private", sessionId="hr")
    assert [viewer.post("/search", query=word, mode="forgiving") for word in ("zebrawoad", "zebrawood")] == before


def test_a_private_change_still_protects_a_file(family, home, project, api):
    written = (project / "a.txt").stat().st_mtime_ns
    Log("later", project, 1_800_000_000_000).title(SECRET).prompt("go").write("a.txt", "1").save(home)
    os.utime(project / "a.txt", ns=(written, written))
    sync()
    api.post("/private", sessionId="later")
    (file,) = api.as_role("operator").get("/session", sessionId="fork")["session"]["files"]
    assert not file["deletable"] and "later" not in json.dumps(file) and SECRET not in json.dumps(file)


def test_an_agent_reads_nothing_private(family, api):
    api.post("/private", sessionId="hr")
    hits = mcp_server.search("kiwi")["hits"]
    assert {hit["sessionId"] for hit in hits} == {"fork", "other"}
    assert SECRET not in mcp_server.excerpt([hit["id"] for hit in hits], 5) + json.dumps(mcp_server.timeline("fork"))


def test_after_damage_only_admins_see_anything_until_one_has_looked(family, api, viewer):
    Preferences.record(lost_tables=["sessions_app_exclusion"])
    assert (listed(viewer), found_in(viewer, "kiwi"), len(listed(api))) == ({}, [], 4)
    assert "until an admin" in logged_in("viewer").get("/admin/").text
    api.post("/reindex")
    assert len(listed(viewer)) == 4


@pytest.mark.parametrize("fields", [{}, {"sessionId": "hr", "home": "main"}, {"sessionId": "no"}, {"home": "no"}])
def test_a_mark_names_one_thing_that_exists(family, api, fields):
    assert api.refused("POST", "/private", **fields) in ("bad-request", "not-found")
    assert not any(api.get("/private").values())
