from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.dsh.home.discovery import USER_FOLDER_VARIABLE, desktop_roots
from sessions_app.dsh.home.layout import Home


def test_a_session_is_renamed_from_its_row_and_a_refusal_keeps_the_dialog(home, visit):
    Log("s", "/w").prompt("hi").title("Old").reply("hello").save(home)
    page = visit("/admin/sessions_app/session/")
    page.locator("tbody summary").click()
    page.get_by_role("button", name="Rename…").click()
    title = page.get_by_role("dialog").get_by_label("Title")
    expect(title).to_have_value("Old")
    title.fill("  ")
    title.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A title cannot be blank.")
    title.fill("<b>新</b>")
    title.press("Enter")
    expect(page.get_by_role("link", name="<b>新</b>")).to_be_visible()


def test_the_header_names_the_home_and_settings_add_another_with_one_click(home, run, visit):
    user = {USER_FOLDER_VARIABLE: str(home.root.parent), "XDG_CONFIG_HOME": "", "APPDATA": "", "DSH_HOME": ""}
    [desktop] = desktop_roots(user)
    for session_id, each in (("s", home), ("t", Home.at(desktop))):
        Log(session_id, "/w").prompt("hi").save(each)
    run.environment |= user
    page = visit(apart=True)
    expect(page.locator(".brand")).to_contain_text(".dsh")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Settings").click()
    expect(page.locator("#homes")).to_contain_text(str(desktop))
    page.get_by_role("button", name="Add this home").click()
    page.locator("#homes").get_by_role("link", name="desktop").click()
    expect(page.locator("[data-session] td", has_text="desktop")).to_be_visible()
