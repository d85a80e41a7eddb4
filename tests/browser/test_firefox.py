"""The main pages, and the way from the list to the trash and back, in a second browser engine."""

import pytest

from dshadmin.demo.log import Log
from tests.support.firefox import running_firefox
from tests.support.mirror import sync
from tests.support.server import serving

pytestmark = pytest.mark.slow

PAGES = {
    "": "Sessions",
    "sessions_app/session/": "Tide tables",
    "session/s/": "The tide is in.",
    "session/s/files/": "tides.txt",
    "session/s/changes/": "high water",
    "session/s/cost/": "Tide tables",
    "search/?q=harbour": "Tide tables",
    "cost/": "deepseek-flash",
    "cleanup/?older_than=1h": "Tide tables",
    "trash_app/trashentry/": "Trash",
    "doctor/": "Doctor",
    "settings/": "Settings",
}


def test_the_main_pages_work_in_firefox(home, project, run, tmp_path):
    log = Log("s", project).prompt("When is the harbour full?").title("Tide tables").write("tides.txt", "high water\n")
    path = log.reply(r"The tide is in. $\frac{a}{b}$").save(home)
    sync()
    with running_firefox(tmp_path / "profile") as firefox, serving(run) as server:
        firefox.go(server.login_link)
        for address, text in PAGES.items():
            firefox.resize(1280)
            firefox.go(f"{server.origin}/admin/{address}")
            firefox.wait_for("main", text)
            firefox.resize(390)
            overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
            assert firefox.evaluate(overflow)["value"] == 0, f"{address} is wider than a phone"

        firefox.resize(1280)
        firefox.go(f"{server.origin}/admin/search/")
        firefox.type("main [name=q]", "harbour")
        firefox.wait_for("mark", "harbour")

        firefox.go(f"{server.origin}/admin/sessions_app/session/")
        firefox.click("tbody summary")
        firefox.click("tbody button", "Move to the trash")
        firefox.click("#dialog button", "Move to the trash")
        firefox.wait_for(".notice.success", "Moved 1 session to the trash.")
        assert not path.exists()
        firefox.click("button", "Undo")
        firefox.wait_for(".notice.success", "Restored")
        assert path.exists()
        assert not firefox.faults
