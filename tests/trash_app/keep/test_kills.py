"""Wherever the copier or a recovery is killed or fails, the next run finishes it and nothing is lost."""

import shutil

import pytest
from django.conf import settings
from django.db import connection, connections

from dshadmin.demo.log import Log
from sessions_app.mirror.sync import after_release
from tests.support.faults import FAIL, KILL, every_step
from tests.support.leftovers import PNG, put_record, store_image
from tests.support.mirror import append, sync
from tests.support.traces import traces
from trash_app.keep.lost import forget, recover
from trash_app.keep.store import own_keep, read_settings, write_settings
from trash_app.trash.plans.plan import YES

pytestmark = pytest.mark.slow


def logs_in(root):
    return {path.relative_to(root): path.read_bytes() for path in root.glob("sessions/*/*/*.zstd")}


@pytest.fixture
def rewind(home, tmp_path):
    """Note how all folders stand. The function that is returned puts them back so."""

    def note():
        folders = [home.root, settings.DATA_DIR, *tmp_path.glob("disk")]
        connections.close_all()
        for folder in folders:
            shutil.copytree(folder, tmp_path / "noted" / folder.name)

        def put_back():
            connections.close_all()
            for folder in folders:
                shutil.rmtree(folder)
                shutil.copytree(tmp_path / "noted" / folder.name, folder)

        return put_back

    return note


@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_the_copier(fault, home, project, saved, lost, run, rewind, tmp_path):
    (log, grown), (_, gone), (_, emptied) = saved("grown"), saved("gone"), saved("emptied")
    saved("purged", "xylophonist")
    run("keep", "add", disk := tmp_path / "disk")
    good, chosen = {path: path.read_bytes() for path in (gone, emptied)}, read_settings()
    write_settings(type(chosen)(is_on=False))
    run("trash", "put", "purged", "--yes")
    run("trash", "empty", "--yes")
    append(log.prompt("Third").reply("Done"), grown)
    shutil.rmtree(gone.parent)
    emptied.write_bytes(b"")
    image, block = store_image(home)
    new = Log("new", project).prompt("Look", block).reply("Done").save(home)
    put_record(home, "new")
    sync()
    write_settings(chosen)
    good |= {path: path.read_bytes() for path in (grown, new)}
    put_back = rewind()
    for trial in every_step(fault):
        put_back()
        connection.ensure_connection()
        trial.run(lambda: after_release(home))
        assert lost() == {"gone": "gone", "emptied": "damaged"}
        for root in (own_keep(home).root, disk):
            assert {home.root / path: data for path, data in logs_in(root).items() if data} == good
            assert (root / image.relative_to(home.root)).read_bytes() == PNG
            assert not traces("xylophonist", root)


@pytest.fixture
def losses(home, saved):
    image, block = store_image(home)
    (_, gone), (_, emptied) = saved("gone", "xylophonist", block), saved("emptied")
    good = logs_in(home.root)
    shutil.rmtree(gone.parent)
    image.unlink()
    emptied.write_bytes(b"")
    sync()
    return good, image


def test_a_recovery(home, losses, lost, admin, rewind):
    (good, image), put_back = losses, rewind()
    for trial in every_step(KILL):
        put_back()
        trial.run(lambda: recover(admin, home, None, YES))
        connections.close_all()
        recover(admin, home, None, YES)
        assert logs_in(home.root) == good
        assert sorted(logs_in(own_keep(home).root).values()) == sorted(good.values())
        assert (lost(), image.read_bytes()) == ({}, PNG)


def test_forgetting(home, losses, lost, admin, rewind):
    put_back = rewind()
    for trial in every_step(KILL):
        put_back()
        trial.run(lambda: forget(admin, home, ["gone"], YES))
        connections.close_all()
        if "gone" in lost():
            forget(admin, home, ["gone"], YES)
        assert lost() == {"emptied": "damaged"}
        assert not traces("xylophonist", settings.DATA_DIR)
