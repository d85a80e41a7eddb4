"""The keep follows what is meant to happen, raises no alarm for it, and holds nothing that was erased."""

import json
import os
import shutil
from contextlib import suppress

import msgspec
import pytest
from django.conf import settings

from dshadmin.demo.log import Log
from dshadmin.stores.folder import locate
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.writer import frame
from sessions_app.lib.refusals import Unreadable
from tests.support.leftovers import put_older, store_image
from tests.support.mirror import append, found_in, sync
from tests.support.traces import traces
from trash_app.keep.store import KeepState, load, own_keep, state_file
from trash_app.keep.verdicts import identity

SECRET = "zq8k2m4v6x1c3b5n7l9j0h"


def copy_of(home, path, root=None):
    return (root or own_keep(home).root) / path.relative_to(home.root)


def do(api, route, **request):
    plan = api.post(route, **request, **({"dryRun": True} if "delete" in route or "restore" in route else {}))
    return api.post(route, **request, confirm=plan["confirm"])


def trash_and_purge(api, name):
    do(api, "/sessions/delete-batch", sessionIds=[name])
    return do(api, "/trash/empty", includeAttachments=True)


def test_an_appended_turn_costs_its_own_bytes(home, saved, monkeypatch):
    log, path = saved("heron", os.urandom(200_000).hex())
    size, inode, written, write = path.stat().st_size, copy_of(home, path).stat().st_ino, [], os.write
    append(log.prompt("Third").reply("Done"), path)
    monkeypatch.setattr(os, "write", lambda descriptor, data: written.append(len(data)) or write(descriptor, data))
    sync()
    assert copy_of(home, path).read_bytes() == path.read_bytes()
    assert copy_of(home, path).stat().st_ino == inode != path.stat().st_ino
    assert 0 < sum(written) - (path.stat().st_size - size) < 1000


def test_our_own_verbs_raise_no_alarm(home, saved, lost, api, tmp_path):
    log, path = saved("heron", SECRET)
    log.frames.append(frame(b"no JSON\n"))
    append(log, path)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for route, request in [
        ("/sessions/repair", {"all": True}),
        ("/sessions/move", {"sessionIds": ["heron"], "to": str(elsewhere)}),
        ("/sessions/redact", {"text": SECRET}),
        ("/sessions/delete-batch", {"sessionIds": ["heron"]}),
    ]:
        do(api, route, **request)
        assert lost() == {}
        logs = list(home.sessions.glob("*/*/*.zstd"))
        assert [copy_of(home, log) for log in logs] == list(own_keep(home).root.rglob("*.zstd"))
        assert all(copy_of(home, log).read_bytes() == log.read_bytes() for log in logs)


def test_the_plugin_may_be_seen_between_its_move_and_its_line(home, saved, lost):
    source = saved("heron")[1].parent
    (destination := home.trash / "2026-01-01" / "sessions-heron" / "heron-0123").parent.mkdir(parents=True)
    source.rename(destination)
    sync()
    moved = {"sessionId": "heron", "source": str(source), "destination": str(destination)}
    append_audit(home, "session-tree-trash", "plugin", sessionId="heron", sessions=[moved])
    assert lost() == {}
    assert not own_keep(home).entries


def test_a_conversion_and_a_mended_tail_raise_no_alarm(home, saved, lost):
    log, path = saved("heron")
    older = put_older(path, change=lambda line: line.replace(b'"session","version":4', b'"session","version":3'))
    whole = path.read_bytes()
    path.unlink()
    assert lost() == {}
    path.write_bytes(whole + frame(b'{"type":"user/message","data":{"content":"%s"}}\n' % SECRET.encode())[:-3])
    assert lost() == {}
    path.write_bytes(whole)
    append(log.prompt("After the crash").reply("Done"), path)
    assert lost() == {}
    assert [copy_of(home, file).read_bytes() for file in (older, path)] == [older.read_bytes(), path.read_bytes()]


@pytest.mark.parametrize("way", ["renamed", "renamed, and made anew", "mount point left", "parent gone"])
def test_a_home_that_is_away_raises_no_alarm(way, home, saved, api, tmp_path, settings):
    (disk := tmp_path / "disk").mkdir()
    (tmp_path / "far").mkdir()
    saved("heron")
    settings.DSH_HOME = moved = Home.at(home.root.rename(disk / "home"))
    sync()
    moved.root.rename(disk / "old" if way.startswith("renamed") else tmp_path / "far" / "home")
    if way == "parent gone":
        disk.rmdir()
    elif way != "renamed":
        (moved.root if way == "mount point left" else moved.sessions).mkdir(parents=True)
    with suppress(Unreadable):
        sync()
    assert api.get("/lost") == {"sessions": []}
    assert api.post("/lost/recover")["confirm"] == "RECOVER 1 SESSIONS"


def test_a_folder_that_gets_a_deleted_homes_number_is_not_that_home(home, saved, lost):
    saved("heron")
    (stranger := home.root.with_name("stranger")).mkdir()
    state = load(path := state_file(own_keep(home)), KeepState)
    state.inode = identity(stranger)[0]
    path.write_bytes(msgspec.json.encode(state))
    shutil.rmtree(home.sessions)
    saved("stork")
    assert lost() == {"heron": "gone"}


@pytest.mark.parametrize("is_copied_back", [False, True])
def test_a_home_that_replaces_a_renamed_one_is_followed(is_copied_back, home, saved, lost, api):
    image, block = store_image(home)
    _, heron = saved("heron", "", block)
    aside = home.root.rename(home.root.with_name("aside"))
    if is_copied_back:
        shutil.copytree(aside, home.root)
    saved("crane", "xylophonist")
    shutil.rmtree(saved("stork")[1].parent)
    trash_and_purge(api, "crane")
    assert lost() == {"stork": "gone"}
    assert not traces("xylophonist", own_keep(home).root)
    assert copy_of(home, image).exists()
    shutil.rmtree(heron.parent if is_copied_back else aside)
    assert lost() == {"stork": "gone", "heron": "gone"}


def test_no_rule_takes_what_is_left_of_a_lost_session(home, project, saved, lost, api, run):
    log, path = saved("heron")
    parent = Log("stork", project).prompt("Delegate")
    parent.subagent("chick", "Helper").prompt("Help").reply("Done").save(home)
    folder = parent.reply("Done").save(home).parent
    sync()
    path.write_bytes(log.frames[0])
    shutil.rmtree(folder)
    assert run("cleanup", "--blank", "--orphans", "--yes").stdout.count("Recover or forget that first") == 2
    do(api, "/sessions/delete-batch", sessionIds=["heron"])
    run("cleanup", "--empty-trash", "0d", "--yes")
    assert lost().keys() == {"heron", "stork"}


def test_a_log_that_is_put_back_by_hand_is_lost_no_more(home, saved, lost, tmp_path):
    _, path = saved("heron")
    path.rename(tmp_path / "aside")
    assert lost() == {"heron": "gone"}
    (tmp_path / "aside").rename(path)
    assert lost() == {}
    assert len(own_keep(home).entries) == 1


def test_a_repair_does_not_excuse_the_damage_before_it(saved, lost, api, run):
    log, path = saved("heron")
    path.write_bytes(b"".join([*log.frames[:-1], frame(b"no JSON\n")]))
    run("repair", "heron", "--yes")
    assert lost() == {"heron": "damaged"}
    do(api, "/lost/recover")
    assert found_in(api, "Second")


def test_a_purge_reaches_every_keep_when_it_returns(home, saved, api, run, tmp_path):
    image, block = store_image(home)
    log, path = saved("heron", "xylophonist", block)
    run("keep", "add", disk := tmp_path / "disk")
    assert copy_of(home, path, disk).read_bytes() == path.read_bytes()
    path.write_bytes(b"".join(log.frames[:-1]))
    sync()
    disk.rename(tmp_path / "unplugged")
    assert "out of reach" in trash_and_purge(api, "heron")["warnings"][0]
    assert not disk.exists()
    assert not traces("xylophonist", settings.DATA_DIR)
    (tmp_path / "unplugged").rename(disk)
    assert not sync().warnings
    assert not traces("xylophonist", disk)
    assert not [*disk.rglob(image.name), *settings.DATA_DIR.rglob(image.name)]


def test_a_redaction_reaches_lost_sessions_and_further_keeps(home, saved, lost, api, run, tmp_path):
    saved("heron", SECRET)
    shutil.rmtree(saved("stork", SECRET)[1].parent)
    run("keep", "add", disk := tmp_path / "disk")
    assert len(traces(SECRET, disk)) == 2
    assert do(api, "/sessions/redact", text=SECRET, purge=True)["remains"] == []
    assert not traces(SECRET, home.root, settings.DATA_DIR, disk)
    do(api, "/lost/recover")
    assert set(found_in(api, "redacted")) == {"heron", "stork"}


def test_on_a_full_disk_it_pauses_and_says_so(home, saved, api, pages, monkeypatch):
    saved("stork", "xylophonist")
    usage = shutil.disk_usage(home.root)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=10**5))
        _, path = saved("heron")
        assert "is paused" in str(sync().warnings[0])
        assert "is paused" in pages.get("/admin/").text
        assert found_in(api, "heron")
        trash_and_purge(api, "stork")
        assert not traces("xylophonist", settings.DATA_DIR)
    assert not sync().warnings
    assert copy_of(home, path).read_bytes() == path.read_bytes()


def test_turning_it_off_erases_it_unless_something_is_lost(home, saved, api, run):
    _, path = saved("heron")
    assert api.get("/stats")["footprint"]["keep"] > path.stat().st_size
    shutil.rmtree(path.parent)
    assert "last copy" in run("keep", "off", status=1).stderr
    run("recover", "--yes")
    run("keep", "off")
    sync()
    assert not own_keep(home).root.exists()
    assert json.loads(run("keep", "on", "--json").stdout)["sessions"] == 1


def test_a_further_keep_needs_a_folder_of_its_own(home, project, run, tmp_path):
    (project / "mine.txt").touch()
    for folder in (project, project / "mine.txt", home.root / "keep", settings.DATA_DIR, tmp_path / "no" / "disk"):
        assert str(folder.parent) in run("keep", "add", folder, status=1).stderr


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)], ids=["deleted", "emptied"])
def test_a_further_keep_outlives_what_hits_a_log_and_its_first_copy(harm, home, saved, api, run, tmp_path):
    path = saved("heron")[1]
    whole = path.read_bytes()
    run("keep", "add", disk := tmp_path / "disk")
    disk.rename(tmp_path / "unplugged")
    harm(path)
    harm(copy_of(home, path))
    sync()
    (tmp_path / "unplugged").rename(disk)
    assert "recover --from" in run("sync").stderr
    run("recover", "--from", disk, "--yes")
    assert path.read_bytes() == whole
    assert not sync().warnings
    assert not trash_and_purge(api, "heron")["warnings"]
    assert not copy_of(home, path, disk).exists()


def test_a_further_keep_stays_out_of_a_share(saved, run, tmp_path):
    saved("heron")
    run("share", "add", share := tmp_path / "share", "--all", "--yes")
    assert "overlaps" in run("keep", "add", share / "keep", status=1).stderr
    assert not (share / "keep").exists()


def test_a_further_keep_that_is_removed_stays_as_it_was(home, saved, run, tmp_path):
    heron = saved("heron")[1]
    run("keep", "add", disk := tmp_path / "disk")
    run("keep", "remove", disk)
    assert not copy_of(home, saved("stork")[1], disk).exists()
    assert copy_of(home, heron, disk).read_bytes() == heron.read_bytes()
    assert "no further keep" in run("keep", "remove", disk, status=1).stderr


def test_a_further_keep_outlives_the_deletion_of_the_first(home, saved, run, tmp_path):
    _, path = saved("heron")
    run("keep", "add", disk := tmp_path / "disk")
    shutil.rmtree(path.parent)
    shutil.rmtree(own_keep(home).root)
    sync()
    assert copy_of(home, path, disk).exists()


def test_it_is_handed_down_to_a_home_on_another_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("DSHADMIN_DATA_DIR", str(tmp_path / "data"))
    (old := Home.at(tmp_path / "a" / "home")).sessions.joinpath("--w--", "heron").mkdir(parents=True)
    (locate(old) / "keep" / "0").mkdir(parents=True)
    shutil.copytree(old.root, tmp_path / "b")
    shutil.rmtree(old.root)
    folder = locate(Home.at(tmp_path / "b"))
    assert list((tmp_path / "data").rglob("keep/0")) == [folder / "keep" / "0"] != [tmp_path / "data" / "keep" / "0"]


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_session_that_was_redacted_and_then_lost_is_recovered_as_it_last_was(saved, lost, api, is_undone):
    _, path = saved("heron", SECRET)
    [entry] = do(api, "/sessions/redact", text=SECRET)["entryIds"]
    if is_undone:
        do(api, "/trash/restore", id=entry)
    lost()
    shutil.rmtree(path.parent)
    assert do(api, "/lost/recover")["count"] == 1
    assert bool(traces(SECRET, path.parent)) == is_undone
