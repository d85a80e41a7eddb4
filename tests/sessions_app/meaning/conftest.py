import pytest

from dshadmin.demo.log import Log
from sessions_app.meaning import controls, work
from tests.support.embedding import write_model
from tests.support.mirror import sync


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("hub") / "tests" / "tiny")


@pytest.fixture
def logs(home, project):
    """Three sessions on three subjects, oldest first."""
    written = {
        "billing": Log("billing", project).prompt("Why are customers charged twice?").reply("A webhook ran again."),
        "storage": Log("storage", project / "ops", 1_791_000_000_000).prompt("Help").reply("The disk is full."),
        "pets": Log("pets", project, 1_792_000_000_000).prompt("Hello").title("My cat sleeps").reply("Hi."),
    }
    for log in written.values():
        log.save(home)
    sync()
    return written


@pytest.fixture
def embedded(logs, tiny_model, admin):
    controls.turn_on(admin, str(tiny_model))
    work.do_what_is_due()
    return logs
