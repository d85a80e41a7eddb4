"""A `workspace.json` that DSH refuses is named, and rebuilt with all that can be kept."""

import json

import pytest

from dshadmin.demo.log import Log
from sessions_app.annotations.marks import set_favourite
from sessions_app.catalog.lookup import find_session
from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.home.salvage import defects_of, salvage
from sessions_app.dsh.home.workspaces import read_registry
from tests.support.mirror import sync
from tests.support.registry import BREAKAGES, save_registry

ROUTE, CONFIRM = "/doctor/rebuild-workspaces", "REBUILD WORKSPACES"


@pytest.fixture(autouse=True)
def no_dsh(monkeypatch):
    monkeypatch.setattr("dshadmin.doctor.cures.dsh_state", lambda home, fresh: DshState())


@pytest.fixture
def sound(home, project):
    """The file's bytes. Somebody has taken one session out of its workspace."""
    (other := project / "文档").mkdir()
    for number, (name, folder) in enumerate({"loose": project, "a": project, "b": project, "c": other}.items()):
        Log(name, folder, 10**12 + number).prompt("hello").save(home)
    save_registry(home, {project: ["b", "a"], other: ["c"]}, archived=["a"], pinned=["c"])
    return home.workspace_file.read_bytes()


def groups(home):
    return {workspace.title: workspace.session_ids for workspace in read_registry(home).workspaces}


@pytest.mark.parametrize("how", BREAKAGES)
def test_the_sidebar_comes_back_as_it_was_last_seen(home, api, sound, how):
    before = read_registry(home)
    sync()
    home.workspace_file.write_bytes(broken := BREAKAGES[how](sound))
    sync()
    [finding] = api.get("/doctor")["findings"]
    assert (finding["severity"], finding["actions"][0]["label"]) == ("error", "Rebuild…")
    assert api.post(ROUTE)["confirm"] == CONFIRM and home.workspace_file.read_bytes() == broken

    (entry,) = api.post(ROUTE, confirm=CONFIRM)["entryIds"]
    assert (read_registry(home), api.get("/doctor")["findings"]) == (before, [])

    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert home.workspace_file.read_bytes() == broken


@pytest.mark.parametrize("was_seen", [True, False])
def test_a_file_saved_in_a_local_encoding_gets_its_folders_back(home, project, api, sound, was_seen):
    if was_seen:
        sync()
    home.workspace_file.write_bytes(sound.decode().encode("gbk"))
    [finding] = api.get("/doctor")["findings"]
    assert finding["details"]["faults"] == ["code-page"] and "misreads" in finding["message"]
    api.post(ROUTE, confirm=CONFIRM)
    folders = {workspace.path: workspace.session_ids for workspace in read_registry(home).workspaces}
    assert folders == {str(project): ("b", "a"), str(project / "文档"): ("c",)}


def test_without_a_memory_what_the_file_lost_is_grouped_by_folder(home, project, api, sound):
    home.workspace_file.write_bytes(sound[: sound.rindex(b'"w1"')])
    assert api.post(ROUTE, confirm=CONFIRM)["warnings"]
    assert groups(home) == {"Workspace 0": ("b", "a"), "文档": ("c",)}
    assert (read_registry(home).archived, read_registry(home).pinned) == ({"a"}, {"c"})


def test_a_session_that_came_since_joins_its_workspace_and_a_favourite_is_no_pin(home, project, api, sound):
    sync()
    api.post("/sessions/pin", sessionId="b", pinned=True)
    home.workspace_file.write_bytes(b"")
    Log("later", project, 2 * 10**12).prompt("hello").save(home)
    assert api.post(ROUTE, confirm=CONFIRM)["pinned"] == ["c"]
    assert groups(home) == {"Workspace 0": ("later", "b", "a"), "Workspace 1": ("c",)}


def test_a_session_that_was_trashed_since_the_damage_returns_to_its_place(home, api, sound):
    api.post("/sessions/delete", sessionId="b", confirm="DELETE SESSION b")
    home.workspace_file.write_bytes(b"")
    (entry,) = api.post("/sessions/delete", sessionId="c", confirm="DELETE SESSION c")["entryIds"]
    api.post(ROUTE, confirm=CONFIRM)
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert (groups(home), read_registry(home).pinned) == ({"Workspace 0": ("a",), "Workspace 1": ("c",)}, {"c"})


def test_a_cut_anywhere_invents_nothing(sound):
    whole = {group.id: group for group in salvage(sound).groups}
    for end in range(len(sound.rstrip())):
        assert defects_of(sound[:end])
        for group in salvage(sound[:end]).groups:
            original = whole[group.id]
            assert group.path in ("", original.path) and group.title in ("", original.title)
            assert (
                group.sessions.ids
                == original.sessions.ids[: None if group.sessions.is_whole else len(group.sessions.ids)]
            )


@pytest.mark.parametrize("version", [2, 3])
def test_a_sound_file_or_one_of_a_later_release_is_left_alone(home, api, sound, version):
    content = (
        sound if version == 2 else json.dumps({"unit": {"name": "workspace", "version": 3}, "tables": {}}).encode()
    )
    home.workspace_file.write_bytes(content)
    assert api.post(ROUTE, confirm=CONFIRM)["count"] == 0 and home.workspace_file.read_bytes() == content


def test_it_is_refused_while_dsh_runs_or_if_the_file_has_changed(home, api, sound, monkeypatch):
    home.workspace_file.write_bytes(b"")
    api.post(ROUTE)
    home.workspace_file.write_bytes(sound[:-9])
    assert api.refused("POST", ROUTE, confirm=CONFIRM) == "confirm-mismatch"
    api.post(ROUTE)
    running = DshState(unbridged_pids=frozenset({1}))
    monkeypatch.setattr("dshadmin.doctor.cures.dsh_state", lambda home, fresh: running)
    assert api.refused("POST", ROUTE, confirm=CONFIRM) == "session-running"
    assert home.workspace_file.read_bytes() == sound[:-9]


def test_the_command_says_the_cause_and_rebuilds(home, run, sound):
    home.workspace_file.write_bytes(b"")
    assert "The file is empty." in run("doctor", status=1).stdout
    assert f'--confirm "{CONFIRM}"' in run("doctor", "--rebuild-workspaces").stdout
    run("doctor", "--rebuild-workspaces", "--yes")
    assert groups(home)["文档"] == ("c",)


@pytest.mark.parametrize("is_favourite", [True, False])
def test_lost_pins_come_back_whatever_was_starred_here(home, api, admin, sound, is_favourite):
    sync()
    set_favourite(admin, [find_session("c")], is_favourite)
    set_favourite(admin, [find_session("b")], True)
    home.workspace_file.write_bytes(b"")
    assert api.post(ROUTE, confirm=CONFIRM)["pinned"] == ["c"]
