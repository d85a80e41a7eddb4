import json

import pytest

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import NOWHERE, Registry, read_registry, write_placements
from sessions_app.lib.refusals import Unreadable, Unsupported
from tests.support.registry import save_registry


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path)
    save_registry(home, {"/后端": ["a", "b", "c", "d"], "/web": ["e"]}, archived=["b"], pinned=["c"])
    return home


def edit(home, change):
    document = json.loads(home.workspace_file.read_bytes())
    change(document)
    home.workspace_file.write_text(json.dumps(document))


def test_workspaces_come_in_sidebar_order(home):
    edit(home, lambda document: document["global"]["workspaceIds"].reverse())
    registry = read_registry(home)
    assert [(row.path, row.session_ids) for row in registry.workspaces] == [
        ("/web", ("e",)),
        ("/后端", ("a", "b", "c", "d")),
    ]
    assert (registry.archived, registry.pinned) == ({"b"}, {"c"})


def test_a_file_saved_by_notepad_reads_the_same(home):
    clean = read_registry(home)
    home.workspace_file.write_bytes(b"\xef\xbb\xbf" + home.workspace_file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_registry(home) == clean


def test_no_file_is_an_empty_registry_and_is_not_invented(tmp_path):
    home = Home.at(tmp_path)
    assert read_registry(home) == Registry()
    write_placements(home, {"a": NOWHERE})
    with pytest.raises(Unsupported):
        write_placements(home, {"a": NOWHERE | {"archived": True}})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"tables":{}}', b'{"tables":{"workspaces":{"w":{}}}}'])
def test_a_damaged_file_is_left_alone_for_the_doctor(home, content):
    home.workspace_file.write_bytes(content)
    with pytest.raises(Unreadable, match="The doctor can rebuild it"):
        write_placements(home, {"a": NOWHERE})
    assert home.workspace_file.read_bytes() == content


def test_clearing_sessions_and_placing_them_again_gives_the_same_registry(home):
    before = read_registry(home)
    placements = before.placements(["d", "b", "c"])
    write_placements(home, dict.fromkeys(placements, NOWHERE))
    cleared = read_registry(home)
    assert (cleared.workspaces[0].session_ids, cleared.archived, cleared.pinned) == (("a",), set(), set())

    write_placements(home, placements)
    write_placements(home, placements)
    assert read_registry(home) == before


def test_an_edit_keeps_keys_that_it_does_not_know(home):
    edit(home, lambda document: document["global"].update(future={"odd": "\ud83d"}))
    edit(home, lambda document: document["tables"]["workspaces"]["w0"].update(colour="red"))
    write_placements(home, {"b": NOWHERE})
    document = json.loads(home.workspace_file.read_bytes())
    assert document["global"]["future"] == {"odd": "\ud83d"}
    assert document["tables"]["workspaces"]["w0"]["colour"] == "red"


def test_a_newer_layout_is_not_edited(home):
    edit(home, lambda document: document["unit"].update(version=3))
    with pytest.raises(Unsupported):
        write_placements(home, {"a": NOWHERE})
