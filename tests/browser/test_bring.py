"""Bringing a session from a read-only home, and taking over what its copy there has gained."""

from django.urls import reverse
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.mirror import sync


def test_a_session_is_brought_into_a_folder_here_and_later_updated(visit, home, add_home, project):
    theirs = add_home("mei", read_only=True)
    log = Log("a", "C:\\Users\\mei\\shop").title("Fix the cart").prompt("kiwi").reply("Done")
    log.save(theirs)
    page = visit(reverse("session", args=["a"]))
    page.get_by_role("button", name="Bring here…").click()
    page.get_by_label("New folder").first.fill(str(project))
    page.get_by_role("button", name="Update the preview").click()
    expect(page.locator("#dialog .plan-going")).to_contain_text(str(project))
    page.get_by_role("button", name="Bring here", exact=True).click()
    expect(page.locator(".other-copy")).to_contain_text("also in mei")
    assert Session.objects.get(home_key=home.key).cwd == str(project)

    log.prompt("quokka").reply("Done too").save(theirs)
    sync()
    page.reload()
    page.get_by_role("button", name="Update this one…").click()
    page.get_by_role("button", name="Bring here", exact=True).click()
    expect(page.locator(".other-copy")).to_contain_text("also in mei")
    expect(page.locator("main")).to_contain_text("Done too")
