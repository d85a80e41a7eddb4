"""Fail, and separately kill, an action at each file-system step in turn. No byte may be lost or left unlisted."""

import os
from dataclasses import replace

import pytest

from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import read_registry
from tests.support.faults import FAIL, KILL, Ending, every_step, kill_at
from tests.support.registry import save_registry
from tests.support.trash_world import LOG, World


def furnish(world):
    world.add_session("root")
    world.add_session("child", record=False)
    world.write("out/deep/a.txt").chmod(0o640)
    if os.name == "posix":
        (world.workspace / "out/link").symlink_to("nowhere")
    save_registry(world.home, {world.workspace: ["root"]}, pinned=["root"])
    return world.cargo("root", "child", files=[world.workspace / "out"])


def content(pairs):
    """Without DSH's empty lock files and the registry, which are meant to change."""
    return sorted(pair for pair in pairs if not pair[0].endswith(("session.lock", "workspace.json", ".tmp")))


def check(world, before, verb):
    assert world.recover() == []
    assert world.strays() == []
    now = content([*world.in_place().items(), *world.in_entries()])
    purged = any("permanent" in line.action for line in read_audit(world.home).lines)
    if verb == "purge" and purged:
        assert world.entries() == []
    else:
        assert now == before
    tree = [world.directory("root"), world.directory("child"), world.home.projection_file("root")]
    assert len({path.exists() for path in tree}) == 1
    actions = [line.action for line in read_audit(world.home).lines]
    trashed = actions.count("session-tree-trash")
    assert len(world.entries()) == (0 if purged else 2 * trashed - actions.count("trash-restore"))


def prepare(base, trash_folder, verb):
    world = World(base, trash_folder)
    cargo = furnish(world)
    before = content(world.in_place().items())
    if verb != "trash":
        world.trash(cargo)
    action = {"trash": lambda: world.trash(cargo), "restore": world.restore, "purge": world.purge}[verb]
    return world, before, action


@pytest.mark.parametrize("fault", [FAIL, KILL])
@pytest.mark.parametrize("verb", ["trash", "restore", "purge"])
def test_every_byte_is_at_its_origin_or_in_a_listed_entry(tmp_path, trash_folder, verb, fault):
    endings = set()
    for trial in every_step(fault):
        world, before, action = prepare(tmp_path / "world", trash_folder, verb)
        entries = len(world.entries())
        endings.add(ending := trial.run(action))
        assert not list(world.home.sessions.rglob(".*"))
        if ending == Ending.REFUSED:
            # Undone at once, not by the next command. The file and the session are restored separately.
            assert world.strays() == []
            assert len(world.entries()) in ((1, 2) if verb == "restore" else (entries,))
        check(world, before, verb)
        if fault == KILL:
            assert ("root" in read_registry(world.home).pinned) == world.directory("root").exists()
        world.erase()
    assert endings == {Ending.REFUSED if fault == FAIL else Ending.KILLED, Ending.DONE}


@pytest.mark.parametrize("verb", ["trash", "restore"])
def test_a_kill_during_recovery_is_recovered_from_too(tmp_path, trash_folder, verb):
    for trial in every_step(KILL, at_least=5):
        world, before, action = prepare(tmp_path / "world", trash_folder, verb)
        kill_at(world.directory("root"), action)
        trial.run(world.recover)
        check(world, before, verb)
        assert world.directory("root").exists()
        world.erase()


def test_what_cannot_go_back_after_a_kill_is_listed_in_the_trash(anywhere):
    first, second = anywhere.write("first"), anywhere.write("second")
    kill_at(second, lambda: anywhere.trash_paths(first, second))
    anywhere.write("first", "written since")
    assert anywhere.recover() == []
    assert (first.read_text(), second.exists(), anywhere.strays()) == ("written since", True, [])
    assert [(path, seen[1]) for path, seen in anywhere.in_entries()] == [(str(first), b"content of first")]


def prepare_replace(base, trash_folder):
    """A move of a session, with a file that is replaced and one that is only trashed."""
    world = World(base, trash_folder)
    world.add_session("root")
    edited, made, new = world.write("edited"), world.write("made"), world.write("new/a").parent
    save_registry(world.home, {world.workspace: ["root"], new: []})

    def write(drafts):
        world.relog("root", cwd=str(new))(drafts)
        drafts.file(str(edited)).write_text("rolled back")
        drafts.trash_file(str(made))

    return world, lambda: world.replace(write, "root")


def texts(pairs):
    return {seen[1].decode() for _, seen in content(pairs) if seen[0] == "file"} - {"content of new/a"}


ORIGINALS = {"log of root", "record of root", "content of edited", "content of made"}
REPLACEMENTS = {"new log of root", "rolled back"}


def check_replace(world):
    """Returns whether it happened."""
    assert (world.recover(), world.strays()) == ([], [])
    found = texts(world.in_place().items()), texts(world.in_entries())
    assert found in [(ORIGINALS, set()), (REPLACEMENTS, ORIGINALS)]
    return found[0] == REPLACEMENTS


def is_grouped_where_it_is(world):
    [log], [old, new] = world.home.sessions.rglob(LOG), read_registry(world.home).workspaces
    return (old.session_ids, new.session_ids) == (
        (("root",), ()) if log.parent == world.directory("root") else ((), ("root",))
    )


@pytest.mark.parametrize("fault", [FAIL, KILL])
def test_a_replace_happens_wholly_or_not_at_all(tmp_path, trash_folder, fault):
    outcomes = set()
    for trial in every_step(fault):
        world, action = prepare_replace(tmp_path / "world", trash_folder)
        ending = trial.run(action)
        outcomes.add(happened := check_replace(world))
        assert ending == Ending.KILLED or happened == (ending == Ending.DONE)
        assert fault == FAIL or is_grouped_where_it_is(world)
        world.erase()
    assert outcomes == {True, False}


@pytest.mark.parametrize("fault", [FAIL, KILL])
def test_a_swap_back_loses_neither_version(tmp_path, trash_folder, fault):
    for trial in every_step(fault):
        world, action = prepare_replace(tmp_path / "world", trash_folder)
        action()
        trial.run(world.restore)
        assert (world.recover(), world.strays()) == ([], [])
        in_place, in_trash = texts(world.in_place().items()), texts(world.in_entries())
        assert in_place ^ in_trash == ORIGINALS | REPLACEMENTS
        assert ("log of root" in in_place) == ("record of root" in in_place) != ("new log of root" in in_place)
        assert ("content of edited" in in_place) != ("rolled back" in in_place)
        assert fault == FAIL or is_grouped_where_it_is(world)
        world.erase()


@pytest.mark.parametrize(("name", "occurrence"), [("made", 1), ("edited", 2)])
def test_a_kill_while_a_replace_is_recovered_is_recovered_from_too(tmp_path, name, occurrence):
    for trial in every_step(KILL):
        world, action = prepare_replace(tmp_path / "world", tmp_path / "trash")
        kill_at(world.workspace / name, action, occurrence)
        trial.run(world.recover)
        check_replace(world)
        world.erase()


def test_recovery_keeps_a_replacement_that_was_used_after_the_kill(world):
    first, second = world.write("first"), world.write("second")

    def write(drafts):
        for path in (first, second):
            drafts.file(str(path)).write_text("new")

    kill_at(first, lambda: world.replace(write), occurrence=2)
    second.write_text(second.read_text() + ", and then edited")
    assert world.recover() == []
    assert (first.read_text(), second.read_text(), len(world.entries())) == ("new", "new, and then edited", 2)


@pytest.mark.parametrize("trash", ["home/trash/session-manager", "trash"])
def test_a_replace_is_settled_in_a_home_that_was_moved_after_the_kill(tmp_path, trash):
    outcomes, base = set(), tmp_path / "world"
    for trial in every_step(KILL):
        world, action = prepare_replace(base, base / trash)
        trial.run(action)
        moved = Home.at(world.home.root.rename(base / "moved"))
        world.home = replace(moved, trash=world.home.trash) if trash == "trash" else moved
        outcomes.add(check_replace(world))
        assert not (base / "home").exists()
        world.erase()
    assert outcomes == {False, True}
