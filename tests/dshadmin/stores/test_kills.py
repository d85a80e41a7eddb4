"""A first start, a migration and a recovery are killed at each step, and the next command goes on."""

import shutil
import subprocess
import sys
from itertools import count

import pytest
from django.db import connection

from dshadmin.stores.prepare import prepare
from sessions_app.mirror import corruption
from tests.support.clients import ROOT, Api
from tests.support.faults import STRIDE
from tests.support.mirror import found_in, sync
from tests.support.stores import assert_release_is_whole, files_holding, spoil

pytestmark = pytest.mark.slow

# Dies before the nth step that changes a file for good, or that Django takes between two migrations.
VICTIM = r"""
import os, re, sqlite3, sys

steps_left = int(sys.argv[1])
STEP = re.compile(r"COMMIT|VACUUM|checkpoint|journal_mode|main.user_version =|INSERT.*django_migrations.*'people'")

def step():
    global steps_left
    steps_left -= 1
    if not steps_left:
        os._exit(9)

def connect(*arguments, real=sqlite3.connect, **options):
    database = real(*arguments, **options)
    database.set_trace_callback(lambda statement: STEP.search(statement) and step())
    return database

sqlite3.connect = sqlite3.dbapi2.connect = connect
sys.addaudithook(lambda event, details: event in ("os.rename", "os.remove") and step())
os.environ["DJANGO_SETTINGS_MODULE"] = "dshadmin.settings"
import django
django.setup()
from dshadmin.stores.prepare import prepare
prepare()
"""


@pytest.fixture
def after_each_kill(run, settings, tmp_path):
    def kill_and_resume():
        shutil.copytree(settings.DATA_DIR, tmp_path / "before")
        for step in count(1, STRIDE):
            status = subprocess.run([sys.executable, "-c", VICTIM, str(step)], env=run.environment, cwd=ROOT).returncode
            assert status in (0, 9)
            prepare()
            yield
            if not status:
                assert step > 8
                return
            connection.close()
            shutil.rmtree(settings.DATA_DIR)
            shutil.copytree(tmp_path / "before", settings.DATA_DIR)

    return kill_and_resume


def test_a_first_start(released, settings, after_each_kill):
    shutil.rmtree(settings.DATA_DIR)
    settings.DATA_DIR.mkdir()
    for _ in after_each_kill():
        assert not sync().warnings and found_in(Api("viewer"), "kiwi") == ["starred"]


def test_a_migration(released, after_each_kill):
    for _ in after_each_kill():
        assert_release_is_whole(released)
        assert files_holding("kiwi") == ["mirror.sqlite3", "session.v4.jsonl.zstd"]


def test_a_recovery_of_both_files(released, after_each_kill):
    prepare()
    sync()
    spoil("mirror.sqlite3", "header")
    spoil("dshadmin.sqlite3", "django_session")
    corruption.note().touch()
    for _ in after_each_kill():
        assert_release_is_whole(released)
