"""The last checks before a move: places that are taken, mounts, and audit lines that were edited."""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from sessions_app.dsh.home.layout import slug
from sessions_app.lib.refusals import FileSystemRefusal, PathOccupied, ProtectedPath
from tests.support.faults import kill_at
from tests.support.needs import need_links
from tests.support.trash_world import LOG, World
from trash_app.journal import files, rename
from trash_app.journal.intent import pending_journals
from trash_app.journal.moves import Move, retreat
from trash_app.trash.disk import restoration
from trash_app.trash.disk.guards import check_dsh_file, check_vacant_session
from trash_app.trash.disk.moved_home import session_directory_now

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows renames and owns files in its own way")


def cause(result):
    [refusal] = result.refused.values()
    return str(refusal)


def edit_audit(world, old, new):
    audit = world.home.audit_file
    audit.write_text(json.dumps(json.loads(audit.read_bytes())).replace(old, new) + "\n")


def report_status(monkeypatch, path, **changes):
    """A mount, or another's folder, takes rights that the tests do not have."""
    lstat, fields = os.lstat, ("st_mode", "st_ino", "st_dev", "st_nlink", "st_uid")

    def altered(asked, **options):
        status = lstat(asked, **options)
        if str(asked) != str(path):
            return status
        return os.stat_result([changes.get(name, getattr(status, name)) for name in fields] + list(status[5:]))

    monkeypatch.setattr(os, "lstat", altered)


def test_a_volume_mounted_inside_a_folder_is_neither_copied_nor_erased(world, monkeypatch):
    file = world.write("out/mount/theirs")
    report_status(monkeypatch, file.parent, st_dev=file.stat().st_dev ^ 1)
    with pytest.raises(FileSystemRefusal, match="Another volume"):
        files.copy_verified(str(world.workspace / "out"), str(world.base / "copy"))
    with pytest.raises(FileSystemRefusal, match="Another volume"):
        files.remove(str(world.workspace / "out"))
    assert file.exists()


@posix_only
def test_a_folder_that_could_not_be_emptied_does_not_cross_volumes(across, monkeypatch):
    file = across.write("out/theirs/a")
    report_status(monkeypatch, file.parent, st_uid=os.geteuid() + 1)
    monkeypatch.setattr(os, "access", lambda path, mode: path != str(file.parent))
    assert os.strerror(errno.EACCES) in cause(across.trash_paths(across.workspace / "out"))
    assert (file.exists(), across.entries()) == (True, [])


@posix_only
def test_a_volume_without_exclusive_renames_replaces_not_even_an_empty_folder(world, monkeypatch):
    monkeypatch.setattr(rename, "_rename_exclusively", lambda source, target: errno.EINVAL)
    (taken := world.workspace / "taken").mkdir()
    with pytest.raises(FileExistsError):
        rename.rename_new(str(world.write("out/a").parent), str(taken))


def test_a_move_whose_folder_has_gone_stays_at_its_target(world):
    target = world.write("arrived")
    with pytest.raises(PathOccupied):
        retreat(Move(str(world.workspace / "gone" / "a"), str(target)))
    assert target.exists()


def test_drafts_are_kept_for_as_long_as_their_journal_is_pending(world):
    world.add_session("s")
    kill_at(world.directory("s"), lambda: world.replace(world.relog("s"), "s"))
    [journal] = pending_journals(world.home)
    journal.write_text('{"version": 999}')
    assert world.recover()
    assert "new log of s" in [log.read_text() for log in world.base.rglob(LOG)]


@pytest.mark.parametrize("kind", ["link", "folder"])
def test_only_a_regular_file_gets_new_content(world, kind):
    path = world.write("folder/a").parent
    if kind == "link":
        need_links()
        (path := world.workspace / "link").symlink_to(world.write("a"))
    assert "not a regular file" in cause(world.replace(lambda drafts: drafts.file(str(path)).write_text("new")))


def test_a_session_does_not_move_beside_a_twin(world):
    world.add_session("s")
    (twin := world.home.sessions / slug(str(world.base)) / "s").mkdir(parents=True)
    bounds = world.bounds
    bounds.session_directories.clear()  # it appeared after they were listed
    with pytest.raises(PathOccupied):
        check_vacant_session(bounds, str(twin))

    def write(drafts):
        world.directory("s").rename(moved := world.directory("other"))
        drafts.session("s", moved, str(world.base / "third"))

    assert "does not start with two" in cause(world.replace(write, "s"))


def test_a_trash_among_the_sessions_is_not_dshs_own(tmp_path):
    world = World(tmp_path, tmp_path / "home" / "sessions" / ".trash")
    with pytest.raises(ProtectedPath):
        check_dsh_file(world.bounds, str(world.home.trash / "time" / "group" / "entry"))


def test_nothing_is_restored_into_a_file_that_has_taken_its_folders_name(world):
    world.trash_paths(path := world.write("out/a"))
    path.parent.rmdir()
    world.write("out")
    assert cause(world.restore()).startswith(f"{path.parent} already exists")


def test_an_older_log_does_not_bring_back_a_session_that_has_gone(world):
    world.add_session("s")
    (older := world.directory("s") / "session.jsonl").write_text("older")
    world.replace(lambda drafts: drafts.trash_dsh_file(older))
    shutil.rmtree(world.directory("s"))
    assert "no folder" in cause(world.restore())
    assert not world.directory("s").exists()


def test_a_file_is_not_restored_into_a_repository_that_a_link_now_leads_to(world):
    need_links()
    world.trash_paths(path := world.write("out/config"))
    edit_audit(world, '"cwd"', '"unknown"')
    path.parent.rmdir()
    path.parent.symlink_to(world.write(".git/HEAD").parent, target_is_directory=True)
    assert ".git" in cause(world.restore())
    assert not path.exists()


def test_an_edited_line_does_not_send_a_file_of_dshs_elsewhere(world):
    (cached := world.home.root / "cached").write_text("anything")
    world.replace(lambda drafts: drafts.trash_dsh_file(cached))
    edit_audit(world, 'cached"', 'settings.yaml"')
    assert "edited" in cause(world.restore())
    assert not cached.with_name("settings.yaml").exists()


@pytest.mark.parametrize("also_its_path", [False, True])
def test_an_edited_line_does_not_give_a_cache_record_to_another_session(world, also_its_path):
    world.add_session("s")
    world.trash(world.cargo("s"))
    line = json.loads(world.home.audit_file.read_bytes())
    [record] = line["projections"]
    record["sessionId"] = "other"
    if also_its_path:
        record["source"] = str(Path(record["source"]).with_stem("other"))
    world.home.audit_file.write_text(json.dumps(line) + "\n")
    assert "edited" in cause(world.restore())
    assert not world.home.projection_file("other").exists()


@pytest.mark.parametrize("linked", ["out", ".git"])
def test_a_file_does_not_follow_its_session_into_a_repositorys_data(world, monkeypatch, linked):
    need_links()
    world.trash_paths(world.write("config"))
    (world.workspace / linked).symlink_to(world.write("repo/.git/HEAD" if linked == "out" else "plain/a").parent, True)
    monkeypatch.setattr(restoration, "_after_moves", lambda *asked: str(world.workspace / linked / "config"))
    assert ".git" in cause(world.restore(known_workspace=str(world.workspace)))


def test_an_edited_line_does_not_climb_out_of_a_moved_home(world):
    recorded = str(world.base / "old" / "sessions" / ".." / "settings")
    assert session_directory_now(world.home, recorded, trash_has_moved=True) == recorded
