import errno
import json
import os
import time
from datetime import timedelta

import pytest
from django.core.management import call_command

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.state import Agent, Bridge, DshState
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.amounts import parse_age, parse_size
from sessions_app.lib.refusals import Refusal
from tests.support.damage import spoil
from tests.support.mirror import sync
from tests.support.registry import save_registry
from tests.support.samples import digests


def days_ago(days):
    return int((time.time() - days * 86_400) * 1000)


@pytest.fixture
def said(home, project):
    return lambda name, age=100: Log(name, project, days_ago(age)).prompt("hello").reply("hi")


def chosen(api, **rules):
    return sorted(row["sessionId"] for row in api.post("/cleanup", **rules)["sessions"] if row["status"] == "planned")


def test_each_rule_chooses_its_own_sessions_and_rules_narrow_each_other(home, project, said, api):
    old = said("old")
    old.fork("empty-fork").save(home)
    old.fork("used-fork").prompt("more").reply("ok").save(home)
    old.save(home)
    said("gone").fork("only-copy").save(home)
    said("gone").subagent("orphan", "help").prompt("go").save(home)
    said("new", 1).prompt("".join(str(number**7) for number in range(3000))).save(home)
    Log("blank", project.parent, days_ago(1)).save(home)
    save_registry(home, {project: ["old", "new"]}, archived=["old", "new"])
    assert chosen(api, olderThan="30d") == ["empty-fork", "old", "only-copy", "orphan", "used-fork"]
    assert chosen(api, largerThan="10KB") == ["new"]
    assert chosen(api, workspace=f"{project.parent}/") == chosen(api, blank=True) == ["blank"]
    assert chosen(api, emptyForks=True) == ["empty-fork"]
    assert chosen(api, archived=True, olderThan="30d", workspace="workspace 0") == ["old"]
    assert chosen(api, blank=True, emptyForks=True, orphans=True) == ["blank", "empty-fork", "orphan"]


def test_a_session_is_as_recent_as_its_latest_subagent(home, said, api):
    parent = said("parent")
    child = parent.subagent("child", "help")
    child.time = days_ago(1)
    child.prompt("go").save(home)
    parent.save(home)
    assert chosen(api, olderThan="30d") == []


def test_favourites_open_sessions_and_damaged_logs_are_skipped_with_their_reasons(home, said, api):
    folders = {name: said(name).save(home).parent for name in ("plain", "star", "open", "torn")}
    parent = said("parent")
    spoil(parent.subagent("child", "help").prompt("go").reply("ok").save(home).parent, "bad line")
    parent.save(home)
    spoil(folders["torn"], "torn tail")
    sync()
    api.post("/sessions/pin", sessionId="star", pinned=True)
    with hold_writer_locks([folders["open"]]):
        reply = api.post("/cleanup", olderThan="30d", confirm="DELETE 1 SESSIONS")
    assert {row["sessionId"]: row["code"] or row["status"] for row in reply["sessions"]} == {
        "plain": "done",
        "star": "not-deletable",
        "open": "session-running",
        "torn": "not-deletable",
        "parent": "not-deletable",
    }
    assert [name for name, folder in folders.items() if not folder.exists()] == ["plain"]


def test_the_command_is_a_dry_run_until_confirmed_and_can_be_undone(home, project, said, run, api):
    said("a").prompt("write it").write("made.txt", "mine").reply("ok").save(home)
    before = digests(home.sessions)
    assert '--confirm "DELETE 1 SESSIONS"' in run("cleanup", "--older-than", "30d").stdout
    run("cleanup", "--older-than", "30d", "--confirm", "DELETE 2 SESSIONS", status=1)
    assert digests(home.sessions) == before
    reply = json.loads(run("cleanup", "--older-than", "30d", "--confirm", "DELETE 1 SESSIONS", "--json").stdout)
    assert (digests(home.sessions), (project / "made.txt").read_text()) == ({}, "mine")
    assert reply["bytes"] == api.get("/stats")["disk"]["trash"]
    api.post("/trash/restore-batch", ids=reply["entryIds"], confirm="RESTORE 1 ITEMS")
    assert digests(home.sessions) == before


def test_a_move_that_fails_stops_no_other_and_fails_the_command(home, said, monkeypatch, capsys):
    stuck, free = (said(name).save(home).parent for name in ("stuck", "free"))

    def rename(source, target):
        if source == str(stuck):
            raise PermissionError(errno.EACCES, "Permission denied")
        os.rename(source, target)

    monkeypatch.setattr("trash_app.journal.moves.rename_new", rename)
    with pytest.raises(Refusal, match="Permission denied"):
        call_command("cleanup", older_than="30d", confirm="DELETE 2 SESSIONS")
    assert (stuck.exists(), free.exists()) == (True, False)
    assert "Skipped\tstuck" in capsys.readouterr().out


def test_a_confirmation_is_not_spent_on_other_sessions_than_were_previewed(home, said, api):
    said("a").save(home)
    preview = api.post("/cleanup", olderThan="30d")
    api.post("/sessions/pin", sessionId="a", pinned=True)
    said("b").save(home)
    agreed = {"confirm": preview["confirm"], "fingerprint": preview["fingerprint"]}
    assert api.refused("POST", "/cleanup", olderThan="30d", **agreed) == "confirm-mismatch"
    assert api.get("/trash")["entries"] == []


@pytest.mark.parametrize("rules", [{}, {"olderThan": " "}, {"blank": True, "olderthan": "30d"}, {"workspace": "typo"}])
def test_a_missing_or_misspelt_rule_chooses_nothing(home, said, api, rules):
    said("a").save(home)
    assert api.refused("POST", "/cleanup", **rules) in ("bad-request", "not-found")


def test_a_name_that_two_workspaces_share_is_refused(home, project, run):
    Log("a", project).save(home)
    Log("b", project / "app").save(home)
    assert "give its path" in run("cleanup", "--workspace", "App", status=1).stderr


def test_emptying_erases_only_old_trash_in_as_many_batches_as_it_takes(home, said, api, monkeypatch):
    monkeypatch.setattr("trash_app.trash.purges.MOST_PURGED", 2)
    for name in "abc":
        said(name).save(home)
    said("recent", 1).save(home)
    api.post("/cleanup", olderThan="30d", confirm="DELETE 3 SESSIONS")
    lines = [json.loads(line) | {"at": "2020-01-01T00:00:00.000Z"} for line in home.audit_file.read_text().splitlines()]
    home.audit_file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    api.post("/sessions/delete", sessionId="recent", confirm="DELETE SESSION recent")
    assert api.post("/cleanup/empty-trash", olderThan="30d")["confirm"] == "PURGE 3 ITEMS"
    assert api.refused("POST", "/cleanup/empty-trash", olderThan="30d", confirm="PURGE 4 ITEMS") == "confirm-mismatch"
    assert api.post("/cleanup/empty-trash", olderThan="30d", confirm="PURGE 3 ITEMS")["count"] == 3
    assert [entry["sessionId"] for entry in api.get("/trash")["entries"]] == ["recent"]


def test_trashing_needs_an_operator_and_emptying_an_admin(api):
    viewer, operator = api.as_role("viewer"), api.as_role("operator")
    assert viewer.refused("POST", "/cleanup", blank=True, confirm="DELETE 0 SESSIONS") == "forbidden"
    assert operator.refused("POST", "/cleanup/empty-trash", olderThan="1d", confirm="PURGE 0 ITEMS") == "forbidden"


@pytest.mark.parametrize("text", ["30d", "30", " 30 Days ", "３０天", "720h", "1mo"])
def test_an_age_is_read_however_it_is_typed(text):
    assert parse_age(text) == timedelta(days=30)


@pytest.mark.parametrize("text", ["1.5MB", "1.5 mib", "1,536k", "1572864B"])
def test_a_size_is_read_however_it_is_typed(text):
    assert parse_size(text) == 1_572_864


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_age, "6m"), (parse_age, "-1d"), (parse_age, "9999y"), (parse_size, "10"), (parse_size, "1,5MB")],
)
def test_an_ambiguous_amount_is_refused(parse, text):
    with pytest.raises(Refusal, match=text):
        parse(text)


def test_a_session_can_be_kept_out_and_the_whole_trash_emptied(home, project, api, run):
    for name in ("stays", "goes"):
        Log(name, project, 10**12).prompt("x").save(home)
    sync()
    assert api.refused("POST", "/cleanup", olderThan="1d", keep=["stay"]) == "not-found"
    assert api.post("/cleanup", olderThan="1d", keep=["stays"])["count"] == 1
    run("cleanup", "--older-than", "1d", "--keep", "sta", "--confirm", "DELETE 1 SESSIONS")
    assert api.as_role("operator").refused("POST", "/trash/empty", confirm="PURGE 1 ITEMS") == "forbidden"
    run("trash", "empty", "--confirm", "PURGE 1 ITEMS")
    assert [path.parent.name for path in home.root.rglob("*.zstd")] == ["stays"]


def test_a_session_that_is_there_twice_is_left_to_the_doctor(home, project, said, api):
    said("twin").save(home)
    Log("twin", project.parent, days_ago(90)).prompt("other turns").save(home)
    rows = api.post("/cleanup", olderThan="30d")["sessions"]
    assert rows and all("same id" in row["reason"] for row in rows)


@pytest.mark.parametrize("open_ids", [{"s"}, set()], ids=["known to be open", "in a format without locks"])
def test_the_preview_spares_what_a_running_dsh_may_have_open(home, project, api, monkeypatch, open_ids):
    version, name = (4, "session.v4.jsonl.zstd") if open_ids else (0, "session.jsonl.zstd")
    Log("s", project, days_ago(100), version=version).prompt("hello").reply("hi").save(home, name)
    assert chosen(api, olderThan="30d") == ["s"]
    running = DshState(unbridged_pids=frozenset({1}), unbridged_open_ids=frozenset(open_ids))
    for module in ("trash_app.cleanup.rules", "trash_app.trash.trees", "sessions_app.dsh.bridge.handover"):
        monkeypatch.setattr(f"{module}.dsh_state", lambda home, fresh=False: running)
    assert chosen(api, olderThan="30d") == []


def test_an_idle_session_is_spared_although_the_bridge_could_close_it(home, said, api, monkeypatch):
    for name in ("idle", "closed"):
        said(name).save(home)
    bridge = Bridge(None, "", frozenset({"archive", "release"}), (Agent("idle", running=False),))
    for module in ("trash_app.cleanup.rules", "trash_app.trash.trees", "sessions_app.dsh.bridge.handover"):
        monkeypatch.setattr(f"{module}.dsh_state", lambda home, fresh=False: DshState((bridge,)))
    assert api.post("/sessions/delete", sessionId="idle", dryRun=True)["count"] == 1
    assert chosen(api, olderThan="30d") == ["closed"]
