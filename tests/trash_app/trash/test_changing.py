"""The write path as a verb uses it: with the mirror, the API and the pages."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.access import Actor, Role
from sessions_app.lib.refusals import Forbidden
from sessions_app.mirror import sync as syncing
from sessions_app.mirror.lock import mirror_lock
from sessions_app.models import Session
from trash_app.trash.change import changing
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import PREVIEW
from trash_app.trash.trees import plan_sessions

TRASH_PAGE = "/admin/trash_app/trashentry/"


def reword(actor, home, cwd):
    """Gives `root` a new log, in the workspace `cwd`."""
    with changing(actor, Role.OPERATOR, home) as change:
        [plan] = plan_sessions(change, ["root"])

        def write(drafts):
            draft = drafts.session("root", plan.directories["root"], str(cwd))
            log = Log("root", cwd).prompt("Count the axolotls").title("Reworded")
            saved = log.save(type(home).at(home.root.parent / "elsewhere"))
            (draft / saved.name).write_bytes(saved.read_bytes())

        return change.replace([Rewrite("root", "reworded", "root", plan.session.cwd, write, plan.tree)])


def found(api, query):
    return {hit["sessionId"] for hit in api.post("/search", query=query)["hits"]}


@pytest.mark.parametrize("moved", [False, True])
def test_the_mirror_follows_a_replace_and_its_undoing(api, pages, family, home, admin, project, moved):
    [entry_id] = reword(admin, home, project.parent if moved else project).entry_ids
    session = api.get("/session", sessionId="root")["session"]
    assert (session["title"], session["childSessionCount"], found(api, "axolotls")) == ("Reworded", 2, {"root"})
    [entry] = api.get("/trash")["entries"]
    assert (entry["id"], entry["sessionTitle"], entry["replaced"], entry["restorable"]) == (
        entry_id,
        "Quokka ledger",
        True,
        True,
    )
    assert "Swap back" in pages.get(TRASH_PAGE).text
    assert "Twelve zebracorns" in pages.get(f"/admin/trash/read/{entry_id}/", follow=True).text
    undone = api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    session = api.get("/session", sessionId="root")["session"]
    assert (session["title"], session["cwd"], found(api, "axolotls")) == ("Quokka ledger", str(project), set())
    assert undone["restored"] == [str(Path(session["logPath"]).parent)]
    assert [(entry["id"], entry["sessionTitle"]) for entry in api.get("/trash")["entries"]] == [
        (*undone["entryIds"], "Reworded")
    ]


def test_a_session_that_went_on_is_not_swapped_back(api, family, home, admin, project):
    [entry_id] = reword(admin, home, project).entry_ids
    Log("root", project).prompt("Count the axolotls").reply("and more").save(home)
    assert "has changed since" in api.get("/trash")["entries"][0]["reason"]
    assert api.refused("POST", "/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}") == "path-occupied"


def test_purging_the_original_leaves_the_living_session_its_annotations(api, family, home, admin, project):
    api.post("/sessions/note", sessionId="root", text="keep")
    api.post("/sessions/pin", sessionId="root", pinned=True)
    [entry_id] = reword(admin, home, project).entry_ids
    api.post("/trash/permanently-delete", id=entry_id, confirm=f"PURGE {entry_id}")
    assert api.get("/trash")["entries"] == []
    assert api.get("/session", sessionId="root")["session"]["pinned"]
    assert api.get("/session/note", sessionId="root")["note"]["text"] == "keep"


def test_the_role_is_checked_and_a_dry_run_cannot_act(family, home, admin, project):
    with pytest.raises(Forbidden):
        reword(Actor("vic", Role.VIEWER), home, project)
    with changing(admin, Role.OPERATOR, home, PREVIEW) as change, pytest.raises(RuntimeError):
        change.replace([])


def test_previews_answer_while_a_writer_holds_the_lock(api, pages, family):
    taken, finished = threading.Event(), threading.Event()

    def write():
        with mirror_lock():
            taken.set()
            return finished.wait(20)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        taken.wait()
        assert api.get("/session/inspect", sessionId="root")["canDelete"]
        assert api.post("/cleanup", olderThan="0d")["count"] == 2
        assert api.post("/cleanup/empty-trash", olderThan="0d")["count"] == 0
        assert "made.txt" in pages.post("/admin/trash/session/root/files/", {"path": "out/made.txt"}).text
        assert pages.get(TRASH_PAGE).status_code == 200
        finished.set()
        assert writer.result()


def test_an_action_scans_the_home_once_and_leaves_the_mirror_up_to_date(api, family, home, monkeypatch):
    scans, scan = [], syncing.scan_sessions
    monkeypatch.setattr(syncing, "scan_sessions", lambda root: scans.append(root) or scan(root))

    def act(route, scans_due=1, **fields):
        scans.clear()
        reply = api.post(route, **fields)
        assert len(scans) == scans_due
        rows = list(Session.with_trashed.values())
        report = syncing.sync(home)
        assert (report.read, report.removed, list(Session.with_trashed.values())) == (0, 0, rows)
        return reply

    [entry_id] = act("/sessions/delete", sessionId="root", confirm="DELETE SESSION root")["entryIds"]
    act("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    # A rule first has the keep say which sessions are lost, and that takes a sync of its own.
    act("/cleanup", scans_due=2, olderThan="0d", confirm="DELETE 2 SESSIONS")
    act("/cleanup/empty-trash", olderThan="0d", confirm="PURGE 2 ITEMS")
    assert not Session.with_trashed.exists()
