"""Where a restore may lead, when what is protected, the workspace or the home has changed since."""

import os
import time

import pytest

from sessions_app.dsh.log.folder_moves import FolderMove, write_moves
from tests.support.needs import need_links
from trash_app.trash.disk.guards import Bounds
from trash_app.trash.disk.moved_home import destination_now, home_file_now, session_directory_now
from trash_app.trash.disk.restoration import obstacle


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("protected", ["by its name", "where it really is"])
def test_no_file_goes_back_into_what_has_become_protected(world, has_moved, protected):
    need_links()
    world.add_session("s")
    world.trash_paths(world.write("out/a"))
    [entry] = world.entries()
    (world.workspace / "out").rmdir()
    world.workspace.rmdir()
    workspace, real = world.base / "new" if has_moved else world.workspace, world.base / "real"
    if has_moved:
        write_moves(
            world.directory("s"), [FolderMove(str(world.workspace), str(workspace), int(time.time() + 9) * 1000)]
        )
    (real / "out").mkdir(parents=True)
    workspace.symlink_to(real, target_is_directory=True)
    assert obstacle(world.bounds, entry, str(workspace)) is None
    other_home = (workspace if protected == "by its name" else real) / "out"
    bounds = Bounds(world.home, world.base / "data", [str(other_home)])
    # Without its session's log, nothing says where the workspace is.
    for known in [str(workspace)] if has_moved else [str(workspace), ""]:
        assert "belongs to DSH" in str(obstacle(bounds, entry, known))


def test_a_link_into_a_protected_folder_is_seen_even_where_no_workspace_is_known(world):
    need_links()
    world.trash_paths(world.write("out/a"))
    [entry] = world.entries()
    entry.workspace = ""
    (world.workspace / "out").rmdir()
    (world.workspace / "out").symlink_to(world.home.projections, target_is_directory=True)
    assert "belongs to DSH" in str(obstacle(world.bounds, entry, ""))


def test_an_entry_is_followed_only_to_a_plain_place_that_is_in_this_trash(world):
    (here := world.home.trash / "day" / "files" / "a").mkdir(parents=True)
    assert destination_now(world.home, "/old/trash/day/files/a") == str(here)
    for recorded in ("/old/trash/day/files/gone", "/old/trash/day/files/..", "/old/../home/sessions", "day/files/a"):
        assert destination_now(world.home, recorded) == recorded


@pytest.mark.parametrize("recorded", ["/old/sessions/../s", "/old/sessions/--w--/.. ", "/old/storages/../../x"])
def test_a_path_that_climbs_is_not_followed_into_a_moved_home(world, recorded):
    follow = home_file_now if "storages" in recorded else session_directory_now
    assert follow(world.home, recorded, True) == recorded


def test_a_trash_that_serves_two_homes_gives_each_its_own_back(world):
    (folder := world.base / "other" / "sessions" / "--w--").mkdir(parents=True)
    recorded, here = str(folder / "s"), world.home.sessions / "--w--" / "s"
    here.parent.mkdir()
    assert session_directory_now(world.home, recorded, False) == recorded
    # What DSH has made in the place of a home that was moved lacks the workspace's folder.
    folder.rmdir()
    assert session_directory_now(world.home, recorded, False) == str(here)
    here.parent.rmdir()
    assert session_directory_now(world.home, recorded, False) == recorded
    folder.parent.rmdir()
    assert session_directory_now(world.home, recorded, False) == str(here)


def test_a_path_of_another_system_is_followed_only_with_its_trash(world):
    recorded = "/old/sessions/--w--/s" if os.name == "nt" else r"C:\old\sessions\--w--\s"
    assert session_directory_now(world.home, recorded, False) == recorded
    assert session_directory_now(world.home, recorded, True) == str(world.home.sessions / "--w--" / "s")
