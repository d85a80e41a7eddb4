import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync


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
