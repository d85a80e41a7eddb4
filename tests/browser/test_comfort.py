import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import Log

SESSIONS = "/admin/sessions_app/session/"


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name in "abcd":
        log = Log(name, project).prompt("Fix the tide table").title(f"Tide times an hour early, part {name}")
        log.write(f"{name}.md", "x").reply("Done.").save(home)


def settle(page):
    """htmx wires up and focuses new content a moment after it shows it."""
    expect(page.locator(".htmx-settling")).to_have_count(0)


def test_a_workspace_is_cleared_out_by_keyboard_and_its_filter_stays_in_view(visit, project):
    page = visit(SESSIONS)
    page.get_by_label("Workspace", exact=True).select_option(str(project))
    expect(page.get_by_role("link", name="Clear the filters")).to_be_visible()
    page.get_by_label("Select all").press("Space")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Deselect")).to_be_focused()

    trash = page.get_by_role("button", name="Move to the trash…")
    trash.press("Enter")
    expect(page.get_by_role("dialog", name="Move 4 sessions to the trash?")).to_be_visible()
    settle(page)
    page.keyboard.press("Escape")
    expect(trash).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    settle(page)
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    expect(page.get_by_role("dialog")).to_contain_text("a.md")
    settle(page)
    expect(page.get_by_label("Also move the files")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".notice.success")).to_contain_text("Moved 4 sessions to the trash.")
    expect(page.get_by_label("Workspace", exact=True)).to_have_value(str(project))


def test_shift_ticks_a_range_and_deselect_clears_it(visit):
    page = visit(SESSIONS)
    boxes = page.locator("input[name=session]")
    boxes.nth(3).click()
    boxes.nth(1).click(modifiers=["Shift"])
    expect(page.locator("[data-count]")).to_have_text("3")
    page.get_by_role("button", name="Deselect").click()
    expect(page.locator("#selection :checked")).to_have_count(0)
    expect(page.locator("[data-bulk]")).to_be_hidden()


@pytest.mark.parametrize("width", [420, 1024])
def test_narrow_windows_leave_room_for_names(visit, width):
    page = visit(viewport={"width": width, "height": 800})
    names = {SESSIONS: "td.title", "/admin/sessions_app/sessionfile/": "td.title", "/admin/session/a/": "h1"}
    for path, name in names.items():
        page.goto(path)
        assert page.locator(name).first.bounding_box()["width"] > width / 3
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [390, 1280])
def test_what_an_action_says_covers_nothing_and_can_be_dismissed(visit, width):
    page = visit(SESSIONS, viewport={"width": width, "height": 400})
    page.locator("input[name=session]").first.dispatch_event("click")
    page.get_by_role("button", name="Move to the trash…").dispatch_event("click")
    page.get_by_role("dialog").get_by_role("button", name="Move to the trash").click()
    notice = page.locator(".notice.success")
    expect(notice).to_be_in_viewport(ratio=1)
    page.wait_for_load_state()
    assert notice.bounding_box()["y"] + notice.bounding_box()["height"] <= page.locator("h1").bounding_box()["y"]
    page.get_by_role("button", name="Dismiss").click()
    expect(notice).to_have_count(0)


@pytest.mark.parametrize(("path", "width"), [("/admin/", 390), (SESSIONS, 1024), (SESSIONS, 1280)])
def test_a_search_starts_from_a_box_that_is_in_view(visit, path, width):
    page = visit(path, viewport={"width": width, "height": 800})
    box = page.get_by_role("searchbox", name="Search every session")
    expect(box).to_be_in_viewport(ratio=1)
    box.fill("tide")
    box.press("Enter")
    expect(page.locator(".result")).to_have_count(4)
