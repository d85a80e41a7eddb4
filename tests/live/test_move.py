"""The real DSH lists a moved session in its new workspace, remembers its history, and works in the new folder."""

import io
import shutil
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.registry import save_registry
from tests.support.resuming import resume_twice
from tests.support.waiting import eventually
from trash_app.backup.imports import import_backup
from trash_app.backup.writer import write_backup
from trash_app.trash.plans.plan import YES

TITLE = "Quokka ledger"


def writing(name):
    return tool_call("write", file_path=name, content=name)


def begin(dsh):
    """A named and pinned session that has written a file."""
    session_id = dsh.new_session("Remember the zebracorn.\n" + writing("before.txt"))
    dsh.call("session/rename", sessionId=session_id, title=TITLE)
    dsh.call("workspace/pinSession", sessionId=session_id)
    return session_id


def move(api, old, new):
    reply = api.post("/sessions/move", to=str(new), confirm="MOVE 1 SESSIONS", **{"from": str(old)})
    assert (reply["count"], reply["warnings"]) == (1, [])
    return reply["entryIds"]


def assert_listed(dsh, session_id, folder):
    item = eventually(lambda: (item := dsh.listed()[session_id]).get("projections") and item)
    assert (item["cwd"], item["projections"]["values"]["title"]) == (str(folder), TITLE)
    found = dsh.call("workspace/create", path=str(folder))
    assert (found["created"], found["workspace"]["sessionIds"]) == (False, [session_id])
    assert [space.path for space in read_registry(dsh.home).workspaces if session_id in space.session_ids] == [
        str(folder)
    ]


def assert_continues(dsh, session_id, folder):
    resumed = resume_twice(dsh, [session_id], (writing("first.txt"), writing("second.txt")))[session_id]
    assert not resumed.refusal
    assert "zebracorn" in resumed.heard
    assert (folder / "first.txt").exists() and (folder / "second.txt").exists()


def test_with_dsh_stopped_a_renamed_folder_is_followed(dsh, api):
    session_id = begin(dsh.start())
    dsh.prompt(session_id, tool_call("subagent", description="Help", prompt="Say hello"))
    eventually(lambda: len(dsh.listed()) == 2 and not any(item["running"] for item in dsh.listed().values()))
    dsh.stop()
    old, new = dsh.project, dsh.project.rename(dsh.scratch / "新 place")
    dsh.project = dsh.scratch
    move(api, old, new)
    dsh.start()
    assert_listed(dsh, session_id, new)
    assert {item["cwd"] for item in dsh.listed().values()} == {str(new)}
    assert dsh.pinned() == [session_id]
    dsh.stop()
    assert_continues(dsh, session_id, new)
    sync()
    files = api.get("/session", sessionId=session_id)["session"]["files"]
    assert {file["path"] for file in files if file["exists"]} == {
        str(new / name) for name in ("before.txt", "first.txt", "second.txt")
    }


def test_with_the_bridge_an_open_session_moves_and_comes_back(bridged, api):
    session_id, old = begin(bridged), bridged.project
    new = shutil.copytree(old, bridged.scratch / "新 place")
    [entry_id] = move(api, old, new)
    assert_listed(bridged, session_id, new)
    assert (bridged.pinned(), bridged.archived()) == ([session_id], [])

    assert not api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")["warnings"]
    assert_listed(bridged, session_id, old)

    move(api, old, new)
    bridged.prompt(session_id, writing("at-once.txt"))
    assert (new / "at-once.txt").exists()
    bridged.stop()
    assert_continues(bridged, session_id, new)
    assert [path.name for path in old.iterdir()] == ["before.txt"]


def test_without_the_bridge_only_a_closed_session_moves(dsh, api):
    closed = begin(dsh.start())
    dsh.stop()
    opened = dsh.start().new_session()
    new = shutil.copytree(dsh.project, dsh.scratch / "新 place")
    reply = api.post("/sessions/move", sessionIds=[closed, opened], to=str(new), confirm="MOVE 1 SESSIONS")
    assert [row["code"] for row in reply["sessions"]] == [None, "session-running"]
    assert "outside any workspace" in reply["sessions"][0]["warnings"][0]
    dsh.prompt(closed, writing("at-once.txt"))
    assert (new / "at-once.txt").exists()
    dsh.stop()
    assert_continues(dsh, closed, new)


@pytest.mark.parametrize("name", ["v0-web", "v3-web", "upgraded"])
def test_logs_of_older_releases_continue_in_the_new_folder(stage, home, dsh, api, name):
    stage(name)
    old = home.root.parent / "projects"
    request = {"from": str(old), "to": str(old.rename(old.with_name("elsewhere")))}
    api.post("/sessions/move", confirm=api.post("/sessions/move", **request)["confirm"], **request)
    folders = dict(Session.objects.filter(is_primary=True, archived=False).values_list("session_id", "cwd"))
    resumed = resume_twice(dsh, folders, ("again", writing("new.txt")))
    assert {outcome.refusal for outcome in resumed.values()} == {""}
    assert all(Path(cwd, "new.txt").exists() for cwd in folders.values())
    assert not old.exists()


@pytest.fixture
def from_windows(home):
    """It has changed directory, and so would not even open with only its header rewritten."""
    log = Log("win", "C:\\Users\\li\\shop").prompt("Remember the zebracorn.").title(TITLE)
    log.add("working-directory/change", {"cwd": "C:\\Users\\li\\shop\\src"})
    log.reply("I will.").save(home)
    sync()
    return log


def test_with_the_bridge_a_session_that_dsh_hid_ends_up_in_one_workspace(from_windows, dsh, home, api):
    save_registry(home, {from_windows.cwd: ["win"]})
    (dsh.project / "src").mkdir()
    move(api, from_windows.cwd, dsh.start_bridged().project)
    assert_listed(dsh, "win", dsh.project)
    dsh.stop()
    assert_continues(dsh, "win", dsh.project / "src")


def test_a_backup_from_windows_is_continued_here(from_windows, dsh, home, admin):
    write_backup(admin, list(Session.objects.all()), backup := io.BytesIO())
    shutil.rmtree(home.root)
    (dsh.project / "src").mkdir()
    import_backup(admin, home, backup, YES, {from_windows.cwd: str(dsh.project)})
    assert_continues(dsh, "win", dsh.project / "src")
