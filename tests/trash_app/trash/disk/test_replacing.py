import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions_app.dsh.home.layout import slug
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.lib.refusals import Refusal, SessionRunning
from tests.support.registry import save_registry
from tests.support.trash_world import LOG


def codes(result):
    return [refusal.code for refusal in result.refused.values()]


def test_a_replaced_session_is_swapped_back_and_forth(anywhere):
    anywhere.add_session("s")
    (anywhere.directory("s") / "notes.txt").write_text("mine")
    before = anywhere.in_place()
    result = anywhere.replace(anywhere.relog("s"), "s")
    assert sorted(os.listdir(anywhere.directory("s"))) == ["notes.txt", LOG]
    assert (anywhere.directory("s") / LOG).read_text() == "new log of s"
    assert not anywhere.home.projection_file("s").exists()
    [entry] = anywhere.entries()
    assert (result.entry_ids, entry.is_replaced, entry.action) == ([entry.id], True, "rewritten")
    # DSH has looked at it since.
    (anywhere.directory("s") / "session.lock").touch()
    anywhere.home.projection_file("s").write_text("newer record")
    undone = anywhere.restore()
    assert anywhere.in_place() == before
    assert undone.entry_ids == [entry.id for entry in anywhere.entries()]
    anywhere.restore()
    assert (anywhere.directory("s") / LOG).read_text() == "new log of s"
    assert (anywhere.home.projection_file("s").read_text(), anywhere.strays()) == ("newer record", [])


@pytest.mark.parametrize("moved", [False, True])
def test_a_replacement_that_has_changed_stays_until_it_is_trashed(world, moved):
    world.add_session("s")
    before, cwd = world.in_place(), str(world.base / "elsewhere") if moved else None
    world.replace(world.relog("s", cwd=cwd), "s")
    [entry], [log] = world.entries(), world.home.sessions.rglob(LOG)
    times = log.stat().st_atime_ns, log.stat().st_mtime_ns
    log.write_text("NEW LOG OF S")
    os.utime(log, ns=times)
    assert "has changed since" in str(world.restore().refused[entry.id])
    assert log.read_text() == "NEW LOG OF S"
    world.trash(world.cargo("s", directory=log.parent))
    assert not world.restore(entry).refused
    assert before.items() <= world.in_place().items()


def test_the_sidebar_follows_a_move_and_its_undoing(world):
    (new := world.base / "new").mkdir()
    for name in ("root", "child"):
        world.add_session(name)
    save_registry(world.home, {world.workspace: ["first", "root"], new: []}, pinned=["root"])
    world.replace(world.relog("root", "child", cwd=str(new)), "root", "child")
    assert sorted(os.listdir(world.home.sessions / slug(str(new)))) == ["child", "root"]
    registry = read_registry(world.home)
    assert ([space.session_ids for space in registry.workspaces], registry.pinned) == (
        [("first",), ("root",)],
        {"root"},
    )
    assert not world.restore().refused
    registry = read_registry(world.home)
    assert ([space.session_ids for space in registry.workspaces], registry.pinned) == (
        [("first", "root"), ()],
        {"root"},
    )
    assert sorted(world.home.sessions.glob("*/*")) == [world.directory("child"), world.directory("root")]


def test_several_replacements_of_one_session_unwind_in_one_restore(world):
    world.add_session("s")
    log = (world.directory("s") / LOG).read_text()
    world.replace(world.relog("s"), "s")
    world.replace(world.relog("s", cwd=str(world.base / "a much longer name")), "s")
    assert not world.restore().refused
    assert (world.directory("s") / LOG).read_text() == log


def test_files_are_replaced_and_trashed_together_and_keep_their_mode(anywhere):
    edited, made = anywhere.write("edited"), anywhere.write("made")
    edited.chmod(0o751)
    before, mode = anywhere.in_place(), stat.S_IMODE(edited.stat().st_mode)

    def write(drafts):
        drafts.file(str(edited)).write_text("rolled back")
        drafts.trash_file(str(made))

    assert len(anywhere.replace(write).entry_ids) == 2
    assert (edited.read_text(), stat.S_IMODE(edited.stat().st_mode), made.exists()) == ("rolled back", mode, False)
    assert not anywhere.restore().refused
    assert anywhere.in_place() == before


@pytest.mark.parametrize("trouble", ["edited meanwhile", "refusal", "outside", "no draft", "gone meanwhile"])
def test_a_unit_in_trouble_changes_nothing(world, trouble):
    first, second = world.write("first"), world.write("second")

    def write(drafts):
        drafts.file(str(first)).write_text("new")
        draft = drafts.file(str(world.base / "x" if trouble == "outside" else second))
        if trouble == "refusal":
            raise Refusal("no")
        if trouble != "no draft":
            draft.write_text("new")
        if trouble == "edited meanwhile":
            second.write_text("by hand")
        if trouble == "gone meanwhile":
            second.unlink()

    assert world.replace(write).refused
    assert (first.read_text(), world.entries(), world.strays()) == ("content of first", [], [])


def test_drafts_are_written_under_the_lock_and_not_while_dsh_holds_it(world):
    world.add_session("s")

    def lock():
        with hold_writer_locks([world.directory("s")]):
            pass

    with ThreadPoolExecutor() as pool:
        with hold_writer_locks([world.directory("s")]):
            assert codes(pool.submit(world.replace, world.relog("s"), "s").result()) == ["session-running"]
        seen = []
        world.replace(lambda drafts: seen.append(pool.submit(lock).exception()), "s")
    assert isinstance(seen[0], SessionRunning)


def test_purging_an_original_leaves_the_living_records(world):
    world.add_session("s")
    world.home.projection_file("delegated").write_text("old")

    def write(drafts):
        world.relog("s")(drafts)
        for name in ("s", "delegated"):
            drafts.record(name).write_text("new")

    world.replace(write, "s", "delegated")
    living = world.in_place()
    assert not world.purge().refused
    assert (world.in_place(), world.entries()) == (living, [])
    assert world.home.projection_file("delegated").read_text() == "new"


def test_dshs_own_files_are_trashed_and_restored_but_not_its_folders(world):
    world.add_session("s")
    paths = [world.directory("s") / "session.jsonl", world.home.attachments / "objects/ab/abc"]
    for path in [*paths, world.home.root / "cache/a"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("left over")
    paths += [world.home.root / "cache", world.home.projection_file("s")]
    before = world.in_place()
    world.replace(lambda drafts: [drafts.trash_dsh_file(path) for path in paths], "s")
    assert not any(path.exists() for path in paths)
    assert not world.restore().refused
    assert world.in_place() == before
    for path in (
        world.home.root,
        world.directory("s"),
        world.home.root / "storages",
        world.home.audit_file,
        world.write("a"),
    ):
        assert codes(world.replace(lambda drafts, path=path: drafts.trash_dsh_file(path))) == ["protected-path"]
