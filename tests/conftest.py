import ctypes
import gc
import os
import shutil
import sys

import pytest
from django.conf import settings as django_settings
from django.db import connection, connections
from django.db.backends.signals import connection_created
from django.utils import translation
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from dshadmin.homes import actions as homes
from dshadmin.stores.folder import OWNER_FILE
from dshadmin.stores.prepare import prepare
from dshadmin.stores.sqlite_files import PEOPLE_NAME
from sessions_app.access import Actor, Role
from sessions_app.dsh.home.layout import Home
from sessions_app.sight import seeing_all
from tests.support.clients import Api, logged_in
from tests.support.commands import Commands
from tests.support.samples import stage_sample
from trash_app.keep.store import KeepSettings, write_settings

pytest_plugins = ["tests.support.browser"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    # One more than the cores, since browser tests spend much of their time waiting.
    return os.cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames or item.nodeid.startswith("tests/live/"):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    # What is imported by now stays for good, and the collector would walk it thousands of times.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell the difference. Commands in processes of their own still wait."""

    def relax(connection, **signal):
        connection.connection.executescript("PRAGMA main.synchronous = OFF; PRAGMA mirror.synchronous = OFF")

    connection_created.connect(relax)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def tests_see_all():
    """As commands do. A request says for itself who is asking, and so must another thread."""
    with seeing_all():
        yield


@pytest.fixture(scope="session")
def empty_database(django_db_blocker):
    with django_db_blocker.unblock():
        prepare()
        connection.close()
    return django_settings.DATA_DIR / PEOPLE_NAME


@pytest.fixture
def home(tmp_path, settings, empty_database, django_db_blocker):
    """An empty DSH home, with a data folder and a real SQLite file of its own."""
    settings.DSH_HOME = Home.at(tmp_path.resolve() / ".dsh")
    settings.DSH_HOME.sessions.mkdir(parents=True)
    settings.DATA_DIR = tmp_path.resolve() / "data"
    shutil.copytree(empty_database.parent, settings.DATA_DIR, ignore=shutil.ignore_patterns(OWNER_FILE))
    # Every thread's connection shares this dictionary.
    connection.settings_dict["NAME"] = settings.DATA_DIR / PEOPLE_NAME
    with django_db_blocker.unblock():
        yield settings.DSH_HOME
        connections.close_all()
    # The next test shares this process.
    translation.deactivate()


@pytest.fixture
def add_home(home, admin):
    """Register one more empty home, by name."""

    def add(name, read_only=False):
        root = home.root.parent / "homes" / name
        (root / "sessions").mkdir(parents=True, exist_ok=True)
        return homes.add_home(admin, name, str(root), read_only)

    return add


@pytest.fixture
def no_keep(home):
    """For a test that deletes or overwrites a log, and is not about losing it."""
    write_settings(KeepSettings(is_on=False))


@pytest.fixture
def project(tmp_path):
    """A workspace folder."""
    folder = tmp_path.resolve() / "projects" / "app"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def stage(home):
    """Copy a home that the real DSH wrote into `home`, and return its expected sessions."""
    return lambda name: stage_sample(name, home.root.parent)


@pytest.fixture
def admin():
    return Actor("ada", Role.ADMIN)


@pytest.fixture
def api(home):
    """The API as an admin. `api.as_role("viewer")` is the same with less."""
    return Api("admin")


@pytest.fixture
def pages(home):
    """A test client that is logged in as an admin."""
    return logged_in("admin")


@pytest.fixture
def run(home):
    """Run a command on `home`. `run.apart` gives it a process of its own."""
    return Commands(home, django_settings.DATA_DIR)


@pytest.fixture
def bound_by_modes():
    """File modes apply during the test even to root, whose thread lays down its right to override them."""
    if os.name != "posix" or (os.geteuid() == 0 and sys.platform != "linux"):
        pytest.skip("file modes do not bind this user")
    if os.geteuid():
        yield
        return
    version_3, overrides = 0x20080522, 0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(version_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~overrides
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    libc.capset(header, sets)
