import os

import pytest

from sessions_app.lib.refusals import ProtectedPath
from tests.support.needs import need_links
from trash_app.trash.disk.guards import Bounds, check_names, movable_path, session_directory

WINDOWS_HOME = [r"C:\Users\Ada\.dsh"]


@pytest.mark.parametrize(
    ("path", "workspace", "cause"),
    [
        ("c:/users/ADA/", r"C:\Users\Ada", "workspace itself"),
        (r"\\?\C:\Users\Ada", r"C:\Users\Ada", "workspace itself"),
        (r"C:\Users\Ada. ", r"C:\Users\Ada", "workspace itself"),
        (r"C:\Users\Ada\x\..", r"C:\Users\Ada", "workspace itself"),
        (r"\\?\UNC\Server\Share\p", r"\\server\share\p", "workspace itself"),
        (r"D:\Users\Ada\a.txt", r"C:\Users\Ada", "outside"),
        (r"C:\Users\Adam\a.txt", r"C:\Users\Ada", "outside"),
        (r"\\other\share\p\a.txt", r"\\server\share\p", "outside"),
        (r"C:\p\..\a.txt", r"C:\p", "outside"),
        ("/p/a.txt", "", "outside"),
        (r"C:\p\.GIT\config", r"C:\p", "git"),
        (r"C:\p\.git.\config", r"C:\p", "git"),
        (r"C:\p\GIT~1", r"C:\p", "git"),
        (r"C:\p\.git::$INDEX_ALLOCATION\config", r"C:\p", "git"),
        ("/p/sub/.Git", "/p", "git"),
        (r"c:\users\ada\.DSH.\sessions", r"C:\Users\Ada", "belongs to DSH"),
        (r"\\?\c:\Users\Ada\.dsh", r"C:\Users\Ada", "belongs to DSH"),
        (r"C:\USERS", "C:\\", "belongs to DSH"),
    ],
)
def test_no_spelling_gets_past_a_rule(path, workspace, cause):
    with pytest.raises(ProtectedPath, match=cause):
        check_names(path, workspace, WINDOWS_HOME)


def test_names_that_only_resemble_protected_ones_may_move(world):
    for name in (".gitignore", ".github/ci.yml", "repo.git", "..notes"):
        assert movable_path(world.bounds, str(world.write(name)), str(world.workspace)) == str(world.workspace / name)


@pytest.mark.parametrize("name", ["home", "home/storages", "trash", "nested", "nested/data", "clone"])
def test_protected_folders_in_a_workspace_stay_with_all_that_contains_them(world, name):
    for folder in ("trash", "nested/data", "clone/vendor/.git"):
        (world.base / folder).mkdir(parents=True)
    with pytest.raises(ProtectedPath):
        movable_path(Bounds(world.home, world.base / "nested/data"), str(world.base / name), str(world.base))


def test_recordings_that_were_linked_into_a_workspace_are_none_of_its_files(world):
    need_links()
    recorded = world.write("big disk/v1/sessions/s.rows")
    world.home.recordings.parent.mkdir(parents=True)
    world.home.recordings.symlink_to(world.workspace / "big disk", target_is_directory=True)
    with pytest.raises(ProtectedPath):
        movable_path(Bounds(world.home, world.base / "data"), str(recorded), str(world.workspace))


def test_a_link_moves_as_a_link_and_is_no_way_out(world):
    need_links()
    world.write(".git/config")
    for name, target in [("out", world.home.root), ("git", world.workspace / ".git")]:
        link = world.workspace / name
        link.symlink_to(target, target_is_directory=True)
        assert movable_path(world.bounds, str(link), str(world.workspace)) == str(link)
        with pytest.raises(ProtectedPath):
            movable_path(world.bounds, str(link / os.listdir(link)[0]), str(world.workspace))


def test_a_workspace_may_be_reached_through_a_link(world):
    need_links()
    (world.base / "alias").symlink_to(world.workspace, target_is_directory=True)
    assert movable_path(world.bounds, str(world.write("a")), str(world.base / "alias")) == str(world.base / "alias/a")


@pytest.mark.skipif(os.name == "nt", reason="the path is local there")
def test_a_path_from_another_system_is_never_looked_up(world):
    with pytest.raises(ProtectedPath, match="not a full path on this system"):
        movable_path(world.bounds, r"D:\p\a.txt", r"D:\p")


def test_a_restore_does_not_follow_a_link_that_has_replaced_its_folder(world):
    need_links()
    path = world.write("out/a")
    world.trash_paths(path)
    path.parent.rmdir()
    path.parent.symlink_to(world.base, target_is_directory=True)
    assert "through a link" in str(*world.restore().refused.values())


def test_the_sessions_root_may_be_a_link_but_nothing_below_it(world):
    need_links()
    world.add_session("s")
    real = world.home.sessions.rename(world.base / "real")
    world.home.sessions.symlink_to(real, target_is_directory=True)
    assert session_directory(world.bounds, str(world.directory("s"))) == str(world.directory("s"))
    world.directory("linked").symlink_to(world.workspace, target_is_directory=True)
    for directory in (world.directory("linked"), world.directory("s").parent, world.workspace):
        with pytest.raises(ProtectedPath):
            session_directory(world.bounds, str(directory))


def test_a_session_is_not_restored_beside_a_twin_in_another_workspace(world):
    world.add_session("s")
    world.trash(world.cargo("s"))
    (world.home.sessions / "--elsewhere--/s").mkdir(parents=True)
    assert "does not start with two" in str(*world.restore().refused.values())
