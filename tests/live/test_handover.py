import json
from pathlib import Path

import pytest

from sessions_app.dsh.bridge.control import stop_tree
from sessions_app.dsh.bridge.handover import MustStopFirst, SessionTree, bring_back, obstacles, take_away
from sessions_app.dsh.bridge.install import patch_file
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.reminders import read_reminders
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.lib.refusals import NotDeletable, SessionRunning
from tests.support.mock_model import FOREVER, tool_call
from tests.support.waiting import eventually


def tree_of(dsh, session_id):
    return SessionTree(session_id, {session_id: dsh.directory(session_id)})


def test_an_open_session_leaves_and_returns_to_its_slot_and_pin(bridged, tmp_path):
    _, middle, _ = (bridged.new_session() for _ in range(3))
    bridged.call("workspace/pinSession", sessionId=middle)
    before, directory = read_registry(bridged.home), bridged.directory(middle)

    with take_away(bridged.home, [tree_of(bridged, middle)]) as handover:
        assert handover.refused == {}
        directory.rename(tmp_path / "away")
    assert (handover.warnings, handover.restart_required) == ([], False)
    assert middle not in bridged.listed()
    assert middle not in bridged.home.workspace_file.read_text(encoding="utf-8")

    (tmp_path / "away").rename(directory)
    assert bring_back(bridged.home, handover.placements).warnings == []
    assert read_registry(bridged.home) == before


def test_dsh_has_finished_writing_a_closed_sessions_cache_record_before_the_move(bridged):
    session_id = bridged.new_session()
    with take_away(bridged.home, [tree_of(bridged, session_id)]):
        bridged.home.projection_file(session_id).unlink()
    bridged.stop()
    assert list(bridged.home.projections.iterdir()) == []


def test_a_failed_move_leaves_dsh_as_it_was(bridged):
    session_id = bridged.new_session()
    bridged.call("workspace/pinSession", sessionId=session_id)
    before = read_registry(bridged.home)
    with pytest.raises(OSError, match="disk full"), take_away(bridged.home, [tree_of(bridged, session_id)]):
        raise OSError("disk full")
    assert read_registry(bridged.home) == before
    bridged.prompt(session_id, "still there?")
    assert "still there?" in bridged.model.heard(session_id)


def test_a_background_job_must_be_stopped_first(dsh):
    plugin = {"id": "endless-job", "name": str(Path(__file__).with_name("endless_job.mjs"))}
    patch_file(dsh.home).write_text(json.dumps([{"insert": [plugin]}]))
    session_id = dsh.start_bridged().new_session()
    tree = tree_of(dsh, session_id)
    assert isinstance(obstacles(dsh.home, [tree])[session_id], MustStopFirst)
    assert stop_tree(dsh.home, [session_id]) == [session_id]
    assert obstacles(dsh.home, [tree]) == {}


def test_reminders_outlive_a_stop_and_keep_the_session_in_place(bridged):
    reminder = tool_call("schedule_create", title="喝水", prompt="Drink", after_seconds=9000)
    session_id = bridged.new_session(f"{reminder}\n{FOREVER}", wait=False)
    eventually(lambda: session_id in bridged.model.streaming)
    assert stop_tree(bridged.home, [session_id]) == [session_id]

    for _ in ("bridged", "stopped"):
        with take_away(bridged.home, [tree_of(bridged, session_id)]) as handover:
            refusal = handover.refused[session_id]
        assert isinstance(refusal, NotDeletable) and "喝水" in str(refusal)
        bridged.stop()
    assert read_reminders(bridged.home) == {session_id: ["喝水"]}


def test_without_the_bridge_only_closed_sessions_in_a_locking_format_can_go(dsh, tmp_path):
    closed = dsh.start().new_session()
    dsh.stop()
    opened = dsh.start().new_session()
    old = tmp_path / "old"
    old.mkdir()
    (old / "session.jsonl.zstd").touch()
    registry = dsh.home.workspace_file.read_bytes()

    with take_away(
        dsh.home, [tree_of(dsh, closed), tree_of(dsh, opened), SessionTree("old", {"old": old})]
    ) as handover:
        dsh.directory(closed).rename(tmp_path / "away")

    assert {name: type(refusal) for name, refusal in handover.refused.items()} == dict.fromkeys(
        [opened, "old"], SessionRunning
    )
    assert handover.restart_required
    assert dsh.home.workspace_file.read_bytes() == registry
    assert dsh_state(dsh.home, fresh=True).open_ids == {opened}
