"""No note is lost: neither one that is being typed, nor one that a colleague saved meanwhile."""

import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.models import Note
from tests.support.registry import save_registry

SESSION = "/admin/session/s/"


@pytest.fixture
def page(home, project, visit):
    for name in ("s", "other"):
        Log(name, project).prompt("kiwi").reply("Done.").save(home)
    save_registry(home, {project: ["s", "other"]})
    page = visit(SESSION)
    page.get_by_text("Write a note").click()
    field(page).fill("mine\n第二行")
    return page


def field(page):
    return page.get_by_label("Note", exact=True)


def save(page):
    page.get_by_role("button", name="Save the note").click()


def test_a_draft_saved_after_back_does_not_erase_a_colleagues_note(page, api):
    page.locator(".tabs").get_by_role("link", name="Files").click()
    api.post("/sessions/note", sessionId="s", text="theirs")
    page.go_back()
    expect(field(page)).to_have_value("mine\n第二行")
    save(page)
    expect(page.locator("#note").get_by_role("alert")).to_contain_text("test-admin changed this note meanwhile")
    expect(page.locator(".note").get_by_text("theirs")).to_be_visible()
    expect(field(page)).to_have_value("mine\n第二行")
    assert Note.objects.get().text == "theirs"
    field(page).fill("theirs and mine")
    save(page)
    expect(page.locator(".note p")).to_have_text("theirs and mine")
    page.reload()
    expect(field(page)).to_be_hidden()


def test_a_draft_outlives_a_conflict_and_a_reload(page, api):
    for theirs in ("theirs", "theirs again"):
        api.post("/sessions/note", sessionId="s", text=theirs)
        save(page)
        expect(page.locator(".conflict")).to_be_visible()
        page.reload()
        expect(field(page)).to_have_value("mine\n第二行")
        expect(page.locator(".note").get_by_text(theirs)).to_be_visible()


@pytest.mark.parametrize("leave", ["back", "reload", "another tab"])
def test_a_refused_draft_is_refused_again_wherever_the_warning_is_gone(page, api, leave):
    api.post("/sessions/note", sessionId="s", text="theirs")
    save(page)
    expect(page.locator(".conflict")).to_be_visible()
    field(page).fill("mine, reworded")
    if leave == "back":
        page.locator(".tabs").get_by_role("link", name="Files").click()
        page.go_back()
    elif leave == "reload":
        page.reload()
    else:
        page = page.context.new_page()
        page.goto(SESSION)
    expect(field(page)).to_have_value("mine, reworded")
    expect(page.locator(".conflict")).to_have_count(0)
    save(page)
    expect(page.locator(".conflict")).to_be_visible()
    assert Note.objects.get().text == "theirs"
    save(page)
    expect(page.locator(".note p")).to_have_text("mine, reworded")


def test_a_draft_outlives_archiving_until_it_is_discarded(page):
    page.get_by_text("Organise").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Archive", exact=True).click()
    expect(field(page)).to_have_value("mine\n第二行")
    page.goto("/admin/session/other/")
    expect(field(page)).to_have_value("")
    page.go_back()
    page.get_by_role("button", name="Discard the draft").click()
    page.reload()
    expect(field(page)).to_have_value("")


def test_a_draft_outlives_a_logout_in_another_tab_and_is_shown_to_no_other_account(page, run):
    tab = page.context.new_page()
    tab.goto("/admin/")
    tab.locator(".top summary", has_text="owner").click()
    tab.get_by_role("button", name="Log out").click()
    expect(tab.get_by_role("heading", name="Log in")).to_be_visible()
    page.close()
    for name, draft in [("mei", ""), ("owner", "mine\n第二行")]:
        tab.context.clear_cookies()
        tab.goto(run("invite", name, "--role", "admin").stdout.strip())
        tab.goto(SESSION)
        expect(field(tab)).to_have_value(draft)
    save(tab)
    expect(tab.locator(".note p")).to_have_text("mine 第二行")


def test_what_is_typed_during_a_save_stays(page):
    held = []
    page.route("**/note/", lambda route: held.append(route) if not held else route.continue_())
    with page.expect_request("**/note/"):
        save(page)
    field(page).fill("mine, and more")
    held[0].continue_()
    expect(page.locator(".note p")).to_have_text("mine 第二行")
    expect(field(page)).to_have_value("mine, and more")
    save(page)
    expect(page.locator(".note p")).to_have_text("mine, and more")
