from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.homes import has_several_homes


def test_a_clean_up_stays_in_the_home_that_was_switched_to_and_the_home_can_be_removed(home, add_home, visit):
    laptop = add_home("笔记本")
    kept, gone = (Log(name, "/w").prompt(name).save(each) for name, each in (("desk", home), ("train", laptop)))
    page = visit("/admin/cleanup/")
    page.get_by_role("navigation", name="Home").get_by_role("link", name="笔记本").click()
    page.get_by_role("link", name="Older than 30 days").click()
    expect(page.locator(".plan-frame")).to_contain_text("In the home 笔记本 only.")
    page.locator(".plan-frame button.primary").click()
    expect(page.locator("#messages")).to_contain_text("moved to the trash: 1")
    expect(page.locator(".home-switch [aria-current]")).to_have_text("笔记本")
    assert (kept.exists(), gone.exists()) == (True, False)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#messages")).to_contain_text("Restored 1 item")

    page.goto("/admin/settings/")
    page.get_by_role("button", name="Remove…").click()
    page.get_by_role("button", name="Remove the home").click()
    expect(page.locator("#messages")).to_contain_text("Removed the home 笔记本")
    assert gone.exists() and not has_several_homes()
