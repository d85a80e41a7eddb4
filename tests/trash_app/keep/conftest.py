import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync
from trash_app.keep.store import KeepSettings, write_settings


@pytest.fixture
def saved(home, project):
    """Save a session of two turns and sync. Returns its log and the file."""

    def save(name, words="", *attachments, into=home):
        log = Log(name, project).prompt(f"First about {name} {words}", *attachments).reply("Done")
        log.flush()
        path = log.prompt(f"Second about {name}").reply("Done again").save(into)
        sync()
        return log, path

    return save


@pytest.fixture
def lost(api):
    def causes():
        sync()
        return {row["sessionId"]: row["cause"] for row in api.get("/lost")["sessions"]}

    return causes


@pytest.fixture(autouse=True)
def keep_is_on(home):
    write_settings(KeepSettings(is_on=True))
