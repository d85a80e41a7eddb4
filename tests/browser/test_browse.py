import re
import zipfile

from playwright.sync_api import expect

from dshadmin.demo.home import write_demo_home
from dshadmin.demo.log import Log
from tests.support.mirror import append

LIST = "/admin/sessions_app/session/"
STORY = "Tide times an hour early in summer"


def test_from_the_login_link_to_a_filtered_list(home, visit):
    write_demo_home(home)
    page = visit()
    page.get_by_role("navigation").get_by_role("link", name="Sessions", exact=True).click()
    rows = page.locator("tr[data-session]")
    expect(rows).to_have_count(30)
    page.get_by_placeholder("Filter by title").press_sequentially("秋季")
    expect(rows).to_have_count(1)
    expect(page).to_have_url(re.compile(r"\?q=%E7%A7%8B%E5%AD%A3$"))
    rows.get_by_role("button", name="Favourite").click()
    expect(rows.get_by_role("button", name="Favourite")).to_have_attribute("aria-pressed", "true")
    page.get_by_placeholder("Filter by title").clear()
    page.get_by_label("★ Favourites").check()
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="By workspace").click()
    expect(page.locator(".group > summary strong")).to_have_text(
        ["tide-tables", "weather-bot", "读书会", "allotment", "tides", "Ungrouped"]
    )
    expect(rows).to_have_count(2)
    rows.first.locator(".time").first.click(button="right")
    page.get_by_role("button", name="Copy the id").click()
    assert page.evaluate("navigator.clipboard.readText()") == rows.first.get_attribute("data-session")


def test_the_browser_chooses_the_language_and_a_switch_overrides_it(home, visit):
    page = visit(LIST, locale="zh-CN")
    expect(page.get_by_text("还没有会话")).to_be_visible()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    Log("s", "/w").title("Just written").save(home)
    expect(page.get_by_role("link", name="Just written")).to_be_visible(timeout=20_000)


def test_a_transcript_its_files_and_its_export(home, visit, tmp_path):
    write_demo_home(home)
    page = visit(LIST)
    page.get_by_role("link", name=STORY).click()
    expect(page.locator(".prose table")).to_be_visible()
    page.locator(".run > summary", has_text="Failed").click()
    expect(page.locator(".diff .removed").first).to_contain_text("import timedelta")
    expect(page.get_by_text("AssertionError")).to_be_hidden()
    page.get_by_text("exit 1").click()
    expect(page.get_by_text("AssertionError")).to_be_visible()
    expect(page.locator(".outline a")).to_have_count(2)

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML").click()
    download.value.save_as(tmp_path / "session.html")
    offline = page.context.new_page()
    offline.goto((tmp_path / "session.html").as_uri())
    expect(offline.locator(".diff .added .code").first).to_have_css("white-space", "pre-wrap")
    offline.close()

    (home.root.parent / "projects" / "tide-tables" / "out" / "by-hand.txt").touch()
    page.locator(".tabs").get_by_role("link", name="Files").click()
    expect(page.locator(".file", has_text="july.txt")).to_contain_text("probably created")
    page.get_by_role("button", name="Select all deletable").click()
    expect(page.locator("[data-count]")).to_have_text("2")
    page.get_by_role("button", name="notes/").click()
    expect(page.get_by_text("summer-time.md")).to_be_hidden()
    page.locator("li", has_text="july.txt").get_by_role("button", name="Show everything").click()
    expect(page.get_by_text("by-hand.txt")).to_be_visible()
    page.locator(".file", has_text="test_clock.py").get_by_role("link", name="created").click()
    expect(page.locator(":target")).to_contain_text("test_summer_time")


def test_all_matching_sessions_export_as_one_zip(home, visit):
    for number in range(53):
        Log(f"s{number}", "/w").title("wanted" if number else "other").save(home)
    page = visit(LIST + "?q=wanted")
    page.get_by_label("Select all").check()
    page.get_by_label("All 52 that match").check()
    page.get_by_text("Export as ZIP").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert len(archive.namelist()) == 52


def test_a_running_session_grows_and_its_call_gains_its_result(home, visit):
    log = Log("s", "/w").prompt("Build it").shell("make", "built at last")
    path = log.save(home)
    path.write_bytes(b"".join(log.frames[:-1]))
    page = visit("/admin/session/s/")
    expect(page.locator(".tool")).to_contain_text("No result")
    append(log.reply("All done."), path)
    expect(page.get_by_text("All done.")).to_be_visible(timeout=20_000)
    expect(page.locator(".tool")).to_have_count(1)
    expect(page.locator(".tool")).to_contain_text("built at last")


def test_from_typing_to_a_copied_excerpt(home, visit):
    write_demo_home(home)
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("ReadTimeout\n")
    page.get_by_label("Add to the excerpt").check()
    box = page.get_by_role("searchbox")
    box.clear()
    box.press_sequentially("用户")
    expect(page.locator("mark").first).to_have_text("用户")
    page.locator(".hit", has_text="Reply").get_by_label("Add to the excerpt").check()
    expect(page.locator("#excerpt-text")).to_have_value(re.compile("ReadTimeout.*新用户不必", re.DOTALL))
    expect(page.locator("#excerpt-size")).to_contain_text("of 8,000 characters")
    page.get_by_role("button", name="Copy the excerpt").click()
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("#excerpt-text").input_value()
    page.reload()
    page.locator(".hit", has_text="Reply").get_by_role("link").click()
    expect(page.locator(":target")).to_contain_text("新用户不必")


def test_an_admin_invites_a_viewer_who_can_read_and_do_no_more(home, visit, chromium):
    Log("s", "/w").title("Shared work").save(home)
    page = visit("/admin/auth/user/")
    page.get_by_placeholder("Name").fill("mei")
    page.get_by_role("button", name="Make a login link").first.click()
    link = page.locator("#secret").inner_text()
    with chromium.new_context(base_url=page.url) as context:
        guest = context.new_page()
        guest.goto(link)
        guest.goto(LIST)
        guest.get_by_label("Actions").click()
        expect(guest.get_by_role("button", name="Copy the id")).to_be_visible()
        expect(guest.get_by_role("button", name=re.compile("trash|Favourite", re.IGNORECASE))).to_have_count(0)


def test_the_api_reference_works_offline(home, visit):
    expect(visit("/api/dsh-session-monitor/docs").get_by_text("/sessions/pin")).to_be_visible()
