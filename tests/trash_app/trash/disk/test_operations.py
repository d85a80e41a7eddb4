import errno
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessions_app.dsh.home.audit import own_folder, read_audit
from sessions_app.dsh.home.lock import hold_writer_locks
from tests.support.needs import need_links
from tests.support.trash_world import volume_of
from trash_app.journal import files, moves, rename

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX only")


def codes(report):
    return [refusal.code for refusal in report.refused.values()]


@posix
def test_trash_then_restore_keeps_bytes_times_modes_and_links(anywhere):
    anywhere.add_session("odd/id #1")
    anywhere.write("out/run.sh").chmod(0o751)
    anywhere.write("out/locked/" + "长" * 85).chmod(0o400)
    anywhere.write(os.fsdecode(b"out/not-utf8-\xff") if sys.platform == "linux" else "out/plain", "x")
    (anywhere.workspace / "out/locked").chmod(0o555)
    (anywhere.workspace / "out/up").symlink_to("..")
    (anywhere.workspace / "link").symlink_to("out")
    chosen = [anywhere.workspace / "out", anywhere.workspace / "link", anywhere.write("名" * 85)]
    os.utime(chosen[0], (1e9, 1e9))
    before = anywhere.in_place()
    report = anywhere.trash(anywhere.cargo("odd/id #1", files=chosen))
    assert os.listdir(anywhere.workspace) == []
    assert [entry.kind for entry in anywhere.entries()] == ["session", "directory", "file", "file"]
    assert report.entry_ids == [entry.id for entry in anywhere.entries()]
    assert not anywhere.restore().refused
    assert anywhere.in_place() == before
    assert chosen[0].stat().st_mtime == 1e9
    assert sorted(os.listdir(anywhere.home.trash)) == [".dshadmin", "audit.jsonl"]


def test_a_held_lock_refuses_its_whole_tree_and_no_other(world):
    for name in ("root", "child", "other"):
        world.add_session(name)
    with ThreadPoolExecutor() as pool, hold_writer_locks([world.directory("child")]):
        report = pool.submit(world.trash, world.cargo("root", "child"), world.cargo("other")).result()
    assert (codes(report), list(report.moved)) == (["session-running"], ["other"])
    assert world.directory("root").exists()


@pytest.mark.parametrize("obstacle", ["file", "dangling link", "empty folder"])
@pytest.mark.parametrize("name", ["a.txt", "folder/inner"])
def test_restore_never_replaces_what_appears_at_the_last_moment(anywhere, monkeypatch, obstacle, name):
    if obstacle == "dangling link":
        need_links()
    anywhere.write(name)
    origin = anywhere.workspace / name.split("/")[0]
    anywhere.trash_paths(origin)
    trashed, real_rename = anywhere.in_entries(), moves.rename_new

    def racing(source, target):
        if target == str(origin) and volume_of(source) == volume_of(origin.parent):
            {"file": origin.touch, "dangling link": lambda: origin.symlink_to("x"), "empty folder": origin.mkdir}[
                obstacle
            ]()
        real_rename(source, target)

    monkeypatch.setattr(moves, "rename_new", racing)
    assert codes(anywhere.restore()) == ["path-occupied"]
    assert (anywhere.in_entries(), anywhere.strays()) == (trashed, [])
    assert not (anywhere.workspace / name).is_file() or not origin.read_bytes()


@posix
def test_a_volume_without_an_exclusive_rename_still_never_overwrites(world, monkeypatch):
    monkeypatch.setattr(rename, "_rename_exclusively", lambda source, target: errno.EINVAL)
    paths = [world.write("a"), world.write("folder/b").parent]
    before = world.in_place()
    world.trash_paths(*paths)
    world.restore()
    assert world.in_place() == before
    monkeypatch.setattr(os.path, "lexists", lambda path: False)
    with pytest.raises(FileExistsError):
        rename.rename_new(str(paths[0]), str(paths[1] / "b"))


def test_restore_recreates_parents_and_puts_a_folder_back_before_what_was_in_it(world):
    inner, other = world.write("a/b/inner"), world.write("x/y/other")
    world.write("a/kept")
    before = world.in_place()
    world.trash_paths(inner, other)
    world.trash_paths(world.workspace / "a")
    shutil.rmtree(world.workspace / "x")
    assert not world.restore().refused
    assert world.in_place() == before


@pytest.mark.parametrize(
    "years", [(2026, 2027), (2027, 2027), (2027, 2026)], ids=["later", "at once", "clock set back"]
)
def test_of_two_entries_from_one_path_the_newer_is_restored(world, years):
    for text in ("older", "newer"):
        world.trash_paths(world.write("a", text))
    lines = [json.loads(line) for line in world.home.audit_file.read_bytes().splitlines()]
    dated = [line | {"at": f"{year}-01-01T00:00:00.000Z"} for line, year in zip(lines, years, strict=True)]
    world.home.audit_file.write_text("".join(json.dumps(line) + "\n" for line in dated))
    assert codes(world.restore()) == ["path-occupied"]
    assert (world.workspace / "a").read_text() == "newer"


def test_a_record_that_dsh_wrote_again_does_not_block_a_restore(world):
    world.add_session("s")
    world.trash(world.cargo("s"))
    world.home.projection_file("s").write_text("newer")
    assert not world.restore().refused
    assert (world.home.projection_file("s").read_text(), world.entries(), world.strays()) == ("newer", [], [])


def test_a_file_that_changes_while_it_is_copied_stays(across, monkeypatch):
    path = across.write("a")

    def copy_then_change(*arguments):
        files.copy_verified(*arguments)
        path.write_text("changed meanwhile")

    monkeypatch.setattr(moves, "copy_verified", copy_then_change)
    assert "changed while" in str(across.trash_paths(path).refused["s"])
    assert (path.read_text(), across.entries(), across.strays()) == ("changed meanwhile", [], [])


def test_a_copy_that_reads_back_differently_is_discarded(across, monkeypatch):
    path = across.write("a")
    monkeypatch.setattr(os, "fsync", lambda fd: os.fstat(fd).st_size == len("content of a") and os.write(fd, b"!"))
    assert "differs from the original" in str(across.trash_paths(path).refused["s"])
    assert (path.read_text(), across.strays()) == ("content of a", [])


@posix
def test_a_pipe_is_named_and_the_rest_comes_back(across):
    first, folder = across.write("first"), across.write("folder/a").parent
    os.mkfifo(folder / "pipe")
    assert f"{folder / 'pipe'} is a pipe" in str(across.trash_paths(first, folder).refused["s"])
    assert (first.exists(), sorted(os.listdir(folder)), across.strays()) == (True, ["a", "pipe"], [])


def test_purge_follows_no_link(world):
    need_links()
    kept = world.write("kept/a")
    (world.write("folder/b").parent / "link").symlink_to(kept.parent, target_is_directory=True)
    (world.workspace / "link").symlink_to(kept.parent, target_is_directory=True)
    world.trash_paths(world.workspace / "folder", world.workspace / "link")
    world.purge()
    assert (kept.exists(), world.entries(), world.strays()) == (True, [], [])


def test_purge_erases_every_cached_record_but_those_of_living_sessions(world):
    for name in ("gone", "reborn"):
        world.add_session(name)
        world.trash(world.cargo(name))
    world.add_session("reborn")
    world.home.projection_file("gone").write_text("written late")
    world.home.shared_projection_file.write_text(json.dumps({"x": 1, "tables": {"sessions": {"gone": 1, "reborn": 2}}}))
    world.purge()
    assert os.listdir(world.home.projections) == ["reborn.json"]
    assert json.loads(world.home.shared_projection_file.read_text()) == {"x": 1, "tables": {"sessions": {"reborn": 2}}}


def test_requests_that_race_for_one_file_move_it_once(world):
    path = world.write("a")
    with ThreadPoolExecutor(6) as pool:
        reports = list(pool.map(world.trash_paths, [path] * 6))
    assert sum(not report.refused for report in reports) == len(read_audit(world.home).lines) == 1
    assert world.strays() == []


def test_a_journal_copied_from_another_home_is_not_acted_on(world):
    world.recover()
    victim = world.write("a")
    unit = {"key": "", "moves": [], "line": {"operation": "1"}, "erase": [str(victim)]}
    intent = {"verb": "purge", "trash": str(Path("/elsewhere")), "units": [unit], "new_folders": []}
    (own_folder(world.home) / "pending-1.json").write_text(json.dumps(intent))
    assert "another trash folder" in str(world.recover()[0])
    assert victim.exists()


@posix
def test_a_file_in_a_read_only_folder_is_named_and_the_rest_comes_back(anywhere, bound_by_modes):
    first, stuck = anywhere.write("first"), anywhere.write("locked/a")
    stuck.parent.chmod(0o555)
    before = anywhere.in_place()
    refusal = anywhere.trash_paths(first, stuck).refused["s"]
    assert (refusal.code, refusal.values["path"]) == ("permission-denied", str(stuck))
    assert (anywhere.in_place(), anywhere.entries(), anywhere.strays()) == (before, [], [])
