import sys

import pytest

from sessions_app.dsh.home.lock import hold_writer_locks, semaphore_names
from sessions_app.lib.refusals import SessionRunning
from tests.support.needs import need_links

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no lock files")


def folders(root, count):
    made = [root / f"s{number}" for number in range(count)]
    for folder in made:
        folder.mkdir()
    return made


def test_one_held_lock_refuses_all_and_frees_the_rest(tmp_path):
    free, taken = folders(tmp_path, 2)
    with hold_writer_locks([taken]):
        with pytest.raises(SessionRunning, match="s1"), hold_writer_locks([free, taken]):
            pass
        with hold_writer_locks([free]):
            assert free.exists()
    assert list(free.iterdir()) == list(taken.iterdir()) == []


@posix_only
def test_a_lock_file_of_ours_does_not_travel_with_the_directory(tmp_path):
    old, new = folders(tmp_path, 2)
    (new / "session.lock").touch()
    modified = old.stat().st_mtime_ns
    with hold_writer_locks([old, new, tmp_path / "missing"]) as created:
        assert created == {old / "session.lock"}
        moved = old.rename(tmp_path / "moved")
    assert (list(moved.iterdir()), moved.stat().st_mtime_ns) == ([], modified)
    assert (new / "session.lock").exists()


@posix_only
def test_hundreds_of_locks_fit_under_the_descriptor_limit_of_macos(tmp_path):
    import resource

    many = folders(tmp_path, 600)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with hold_writer_locks(many) as created:
            assert len(created) == 600
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@posix_only
def test_the_windows_lock_is_named_for_both_spellings_of_a_linked_folder(tmp_path):
    need_links()
    [real] = folders(tmp_path.resolve(), 1)
    (tmp_path / "link").symlink_to(real)
    [resolved] = semaphore_names(real)
    given, second = semaphore_names(tmp_path / "link")
    assert given != second == resolved


@posix_only
def test_a_lock_file_that_is_replaced_while_it_is_taken_does_not_count(tmp_path, monkeypatch):
    import fcntl

    flock = fcntl.flock

    def replace_then_lock(descriptor, flags):
        (tmp_path / "session.lock").unlink()
        (tmp_path / "session.lock").touch()
        flock(descriptor, flags)

    monkeypatch.setattr(fcntl, "flock", replace_then_lock)
    with pytest.raises(SessionRunning), hold_writer_locks([tmp_path]):
        pass
