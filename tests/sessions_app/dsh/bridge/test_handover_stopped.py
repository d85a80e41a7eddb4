import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions_app.dsh.bridge.handover import SessionTree, bring_back, forget, take_away
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.lib.refusals import SessionRunning, Unreadable
from tests.support.registry import save_registry

IDS = list("abcdefgh")


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path / "home")
    save_registry(home, {"/p": IDS}, archived=["g", "b", "h"], pinned=["d", "c"])
    for session_id in IDS:
        (home.sessions / "--p--" / session_id).mkdir(parents=True)
    return home


def tree(home, *ids):
    return SessionTree(ids[0], {session_id: home.sessions / "--p--" / session_id for session_id in ids})


def test_moved_trees_are_cleared_from_the_lists_and_return_to_the_same_slots(home):
    before = json.loads(home.workspace_file.read_bytes())
    with take_away(home, [tree(home, "b"), tree(home, "c"), tree(home, "d")]) as handover:
        for session_id in "bc":
            (home.sessions / "--p--" / session_id).rename(home.root / session_id)
    registry = read_registry(home)
    assert ("".join(registry.workspaces[0].session_ids), registry.archived, registry.pinned) == (
        "adefgh",
        {"g", "h"},
        {"d"},
    )

    outcome = bring_back(home, json.loads(json.dumps(handover.placements)))
    assert (outcome.restart_required, outcome.warnings) == (False, [])
    assert json.loads(home.workspace_file.read_bytes()) == before


def test_a_locked_subagent_refuses_its_own_tree_only(home):
    child = home.sessions / "--p--" / "b"
    with hold_writer_locks([child]), take_away(home, [tree(home, "a", "b"), tree(home, "c")]) as handover:
        assert isinstance(handover.refused["a"], SessionRunning)
        assert list(handover.placements) == ["c"]


@pytest.mark.parametrize("placement", [None, "edited", {"workspaceId": 7}])
def test_a_session_without_a_usable_placement_is_unarchived_where_it_is(home, placement):
    bring_back(home, {"b": placement})
    registry = read_registry(home)
    assert (list(registry.workspaces[0].session_ids), registry.archived) == (IDS, {"g", "h"})


def test_a_damaged_registry_is_reported_and_does_not_block_the_move(home):
    home.workspace_file.write_text("{")
    with take_away(home, [tree(home, "a")]) as handover:
        (home.sessions / "--p--" / "a").rename(home.root / "a")
    assert [type(warning) for warning in handover.warnings] == [Unreadable]
    assert home.workspace_file.read_text() == "{"


def test_edits_at_the_same_time_all_take_effect(home):
    with ThreadPoolExecutor(len(IDS)) as pool:
        list(pool.map(lambda session_id: forget(home, [session_id]), IDS))
    assert read_registry(home).workspaces[0].session_ids == ()
