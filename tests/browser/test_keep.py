import shutil

from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.mirror import sync


def test_lost_sessions_are_announced_read_forgotten_and_recovered(visit, home, project):
    logs = [Log(name, project).prompt(f"About the {name}").reply("Seen").save(home) for name in ("heron", "stork")]
    sync()
    for log in logs:
        shutil.rmtree(log.parent)
    page = visit()
    expect(page.get_by_role("alert")).to_contain_text("2 sessions disappeared")
    page.get_by_role("link", name="Read or recover").click()
    page.get_by_role("link", name="About the stork").click()
    expect(page.get_by_text("Seen", exact=True)).to_be_visible()
    page.get_by_role("button", name="Forget…").click()
    page.get_by_label("to confirm").fill("FORGET 1 SESSIONS")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_text("Forgot 1 session.")).to_be_visible()
    page.get_by_role("button", name="Recover all…").click()
    page.get_by_role("button", name="Recover", exact=True).click()
    expect(page.get_by_text("Recovered 1 session.")).to_be_visible()
    assert list(Session.with_trashed.values_list("session_id", "trashed")) == [("heron", False)]
