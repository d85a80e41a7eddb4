from playwright.sync_api import expect

from dshadmin.demo.log import Log
from tests.support.damage import spoil

HOSTILE = "<img src=x onerror=alert(1)>"


def spoilt(home, cwd, name, how):
    spoil(Log(name, cwd).prompt("heron").title(f"{name} {HOSTILE}").reply("noted").save(home).parent, how)


def test_a_session_is_repaired_from_its_page_and_that_is_undone(home, project, visit):
    spoilt(home, project, "a", "bad line")
    page = visit("/admin/session/a/")
    expect(page.locator("#outlook")).to_contain_text("DSH will refuse")
    page.get_by_role("link", name="Repair…").click()
    expect(page.locator("#repair")).to_contain_text("does not return to the conversation")
    page.get_by_role("button", name="Repair 1 session").click()
    expect(page.get_by_text("Repaired 1 session.")).to_be_visible()
    expect(page.locator("#outlook")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#outlook")).to_be_visible()


def test_repair_all_asks_for_a_lost_workspace_and_returns_to_the_doctor(home, project, visit):
    spoilt(home, project, "a", "bad line")
    spoilt(home, project, "b", "renamed")
    spoilt(home, project / "gone", "c", "no header")
    page = visit("/admin/doctor/", viewport={"width": 390, "height": 800})
    page.get_by_role("link", name="Repair all…").click()
    page.get_by_label("Workspace folder").fill(str(project / "typo"))
    page.get_by_role("button", name="Use this folder").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no folder")
    page.get_by_label("Workspace folder").fill(str(project))
    page.get_by_role("button", name="Use this folder").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Repair 3 sessions").click()
    expect(page.get_by_text("Repaired 3 sessions.")).to_be_visible()
    expect(page.get_by_text("Nothing is wrong")).to_be_visible()
