"""The session list and the Files page: ticks, filters and order."""

import re

from playwright.sync_api import expect

from dshadmin.demo.log import Log

LIST = "/admin/sessions_app/session/"


def save_sessions(home, count):
    for number in range(count):
        Log(f"s{number}", "/w", 1_790_000_000_000 - number * 10_000).title(f"Job {number:02}").save(home)


def trash(api, session_id):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")


def test_ticks_outlast_paging_filtering_and_back_until_an_action_uses_them(home, visit, api):
    save_sessions(home, 53)
    page = visit(LIST)
    count = page.locator("[data-count]")
    page.get_by_label("Select Job 01").check()
    page.get_by_role("link", name="Next").click()
    page.get_by_label("Select Job 52").check()
    expect(count).to_have_text("2")
    page.go_back()
    expect(page.get_by_label("Select Job 01")).to_be_checked()
    page.get_by_placeholder("Filter by title").fill("job 07")
    expect(page.locator("tr[data-session]")).to_have_count(1)
    page.get_by_label("Select Job 07").check()
    page.reload()
    expect(count).to_have_text("3")
    page.get_by_text("Also ticked").click()
    page.locator("#carried").get_by_label("Job 01").click()
    expect(count).to_have_text("2")
    page.locator("[data-bulk] summary", has_text="Favourites").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Add to favourites").click()
    assert [row["sessionId"] for row in api.get("/sessions", pinned=True)["sessions"]] == ["s7", "s52"]
    expect(page.locator("[data-bulk]")).to_be_hidden()

    page.goto(LIST)
    page.get_by_label("Select Job 01").check()
    page.get_by_label("All 53 that match").check()
    page.get_by_role("link", name="Next").click()
    expect(count).to_have_text("53")
    page.get_by_role("button", name="Deselect").click()
    page.reload()
    expect(page.locator("[data-bulk]")).to_be_hidden()


def test_an_open_list_notices_a_trash_and_keeps_its_other_ticks(home, visit, api):
    save_sessions(home, 3)
    page = visit(LIST)
    rows = page.locator("tr[data-session]")
    page.get_by_label("Select Job 01").check()
    page.get_by_label("Select Job 02").check()
    trash(api, "s1")
    expect(rows).to_have_count(2, timeout=20_000)
    expect(page.locator("[data-count]")).to_have_text("1")
    expect(page.get_by_label("Select Job 02")).to_be_checked()
    page.get_by_role("link", name="By workspace").click()
    expect(page.get_by_label("Select Job 02")).to_be_checked()
    trash(api, "s0")
    expect(rows).to_have_count(1, timeout=20_000)


def test_the_filter_passes_over_the_log_path_and_the_export_follows_the_sort(home, visit):
    Log("session-1", "/w").title("Zebra json").save(home)
    log = Log("session-2", "/w", 1_700_000_000_000).title("apple").save(home)
    page = visit(LIST)
    titles = page.locator("td.title > a")
    for typed, found in [("json", ["Zebra json"]), ("session", []), (str(log).replace("/", "\\"), ["apple"])]:
        page.get_by_placeholder("Filter by title").fill(typed)
        expect(titles).to_have_text(found)
    page.get_by_role("link", name="Clear the filters").click()
    page.get_by_role("link", name="Title").click()
    expect(titles).to_have_text(["apple", "Zebra json"])
    page.get_by_text("Export the list").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    text = download.value.path().read_text("utf-8-sig")
    assert text.index("apple") < text.index("Zebra")


def test_the_files_page_finds_an_upload_by_name_and_what_a_command_made(home, project, visit):
    image = {"type": "image", "attachment": {"attachmentId": "sha256:" + "ab" * 32, "name": "sketch.png"}}
    Log("s", project).prompt("Plot it", image).shell("plot > chart.svg").put("chart.svg", "1").reply("Done.").save(home)
    page = visit("/admin/sessions_app/sessionfile/")
    page.get_by_placeholder("A file, a folder").fill("chart")
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"chart\.svg\s+probably created")])
    page.get_by_placeholder("A file, a folder").fill("Sketch")
    expect(page.locator("tbody tr")).to_contain_text("sketch.png")
