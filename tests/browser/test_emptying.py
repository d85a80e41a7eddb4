"""Choosing what a clean-up takes, and erasing what is in the trash."""

from playwright.sync_api import expect

from dshadmin.demo.log import Log
from tests.support.mirror import sync

TRASH = "/admin/trash_app/trashentry/"


def write_sessions(home, project, count):
    for number in range(count):
        Log(f"s{number}", project, 10**12 + number * 10**6).prompt("x").title(f"Title {number}").save(home)
    sync()


def test_unticked_rows_stay_across_pages_and_a_reload(visit, home, project):
    write_sessions(home, project, 53)
    page = visit("/admin/cleanup/?older_than=30d")
    page.locator("tr[data-session=s1] [type=checkbox]").uncheck()
    page.locator("tr[data-session=s2] [type=checkbox]").uncheck()
    expect(page.get_by_text("2 unticked")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    page.get_by_label("Select all").uncheck()
    expect(page.get_by_text("5 unticked")).to_be_visible()
    page.locator("tr[data-session=s51] [type=checkbox]").check()
    expect(page.get_by_text("4 unticked")).to_be_visible()
    page.get_by_role("link", name="Previous").click()
    page.reload()
    expect(page.locator("tr[data-session=s1] [type=checkbox]")).not_to_be_checked()
    page.get_by_role("button", name="Move to the trash").click()
    expect(page.get_by_text("Sessions moved to the trash: 49")).to_be_visible()
    assert sorted(path.name for path in home.sessions.glob("*/*")) == ["s1", "s2", "s50", "s52"]


def test_more_entries_than_one_purge_takes_are_emptied(visit, home, project, api):
    write_sessions(home, project, 205)
    api.post("/cleanup", olderThan="1d", confirm="DELETE 205 SESSIONS")
    page = visit(TRASH)
    page.get_by_role("button", name="Empty the trash").click()
    page.get_by_label("To confirm").fill("PURGE 205 ITEMS")
    page.locator("#dialog").get_by_role("button", name="Delete permanently").click()
    expect(page.get_by_text("The trash is empty")).to_be_visible()
    assert not list(home.trash.rglob("*.zstd"))


def test_a_purge_names_the_forks_that_keep_the_text(visit, home, project, api):
    source = Log("source", project).prompt("secret").reply("kept")
    fork = source.fork("fork").prompt("more").reply("yes").title("The fork")
    for log in (source, fork, fork.fork("second").title("Its own fork")):
        log.save(home)
    api.post("/sessions/delete", sessionId="source", confirm="DELETE SESSION source")
    assert api.post("/trash/empty")["keptForks"] == ["fork", "second"]
    page = visit(TRASH)
    page.get_by_label("Select all").check()
    page.locator("[data-bulk]").get_by_role("button", name="Delete permanently").click()
    expect(page.locator(".plan-stays [title]")).to_contain_text(["The fork", "Its own fork"])
