from playwright.sync_api import expect

from dshadmin.accounts import actions as accounts
from dshadmin.demo.log import Log
from tests.support.clients import account


def test_an_admin_marks_a_session_and_a_viewer_reads_only_the_forks_own_part(home, project, visit):
    source = Log("hr", project).prompt("zebrawood").title("Salaries").reply("Done.")
    source.fork("fork").title("Kiwi").prompt("mango").reply("Ripe.").save(home)
    source.save(home)
    page = visit("/admin/sessions_app/session/")
    row = page.locator("tr", has_text="Salaries")
    row.locator("summary").click()
    page.get_by_role("button", name="Make private").click()
    expect(row.get_by_text("Private", exact=True)).to_be_visible()
    page.goto("/admin/settings/private/")
    expect(page.get_by_role("link", name="Salaries")).to_be_visible()

    page.goto(accounts.login_link(account("viewer"), ""))
    page.get_by_role("button", name="Log in as test-viewer").click()
    page.goto("/admin/session/fork/")
    expect(page.get_by_text("Ripe.")).to_be_visible()
    assert "zebrawood" not in page.content() and "Salaries" not in page.content()
