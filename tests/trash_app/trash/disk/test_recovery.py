"""Journals that this version did not write, and disks with no room for one."""

import errno
import json
import os
import sys

import pytest

from sessions_app.dsh.home.audit import own_folder, read_audit
from tests.support.faults import kill_at


def half_trashed(world, name="first"):
    first, second = world.write(name, "x"), world.write("second")
    kill_at(second, lambda: world.trash_paths(first, second))
    [journal] = own_folder(world.home).glob("pending-*")
    assert not first.exists()
    return first, journal


def test_a_journal_of_the_first_release_is_recovered(world):
    first, journal = half_trashed(world)
    intent = json.loads(journal.read_text())
    units = [{name: unit[name] for name in ("key", "moves", "line", "erase", "placements")} for unit in intent["units"]]
    journal.write_text(json.dumps({"verb": "trash", "trash": intent["trash"], "units": units, "new_folders": []}))
    assert (world.recover(), first.exists(), journal.exists()) == ([], True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_journal_that_names_a_file_in_another_encoding_is_recovered(world):
    first, _ = half_trashed(world, os.fsdecode(b"caf\xe9"))
    assert (world.recover(), first.exists(), world.strays()) == ([], True, [])


@pytest.mark.parametrize("change", [{"version": 99}, {"verb": "teleport"}, {"units": [{"key": 1}]}, "cut short"])
def test_a_journal_that_is_not_understood_is_kept_and_reported(world, change):
    first, journal = half_trashed(world)
    sound = journal.read_text()
    journal.write_text(sound[:-9] if change == "cut short" else json.dumps(json.loads(sound) | change))
    assert [str(journal) in str(problem) for problem in world.recover()] == [True]
    assert not world.trash_paths(world.write("other")).refused
    assert journal.exists()
    journal.write_text(sound)
    assert (world.recover(), first.exists()) == ([], True)


@pytest.mark.parametrize("full_for", ["fsync", "write"])
def test_a_purge_needs_no_room(world, monkeypatch, full_for):
    world.add_session("s")
    world.trash(world.cargo("s"))
    real = getattr(os, full_for)

    def full_until_erased(*arguments):
        if any(world.home.trash.rglob("*.zstd")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments)

    monkeypatch.setattr(os, full_for, full_until_erased)
    result = world.purge()
    assert (result.refused, result.warnings, world.entries(), world.strays()) == ({}, [], [], [])
    assert read_audit(world.home).lines[-1].action == "trash-permanent-delete-batch"


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_purge_takes_a_record_that_dsh_wrote_after_the_trashing(world, is_killed):
    world.add_session("s")
    world.add_session("child")
    world.trash(world.cargo("s", "child"))
    (late := world.home.projection_file("child")).write_text("late")
    if is_killed:
        [entry] = world.entries()
        kill_at(world.home.audit_file, lambda: world.purge(entry))
        assert late.exists() and world.recover() == []
    else:
        world.purge()
    assert (world.entries(), late.exists()) == ([], False)
