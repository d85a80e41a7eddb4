import shutil
import time

import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from tests.support.registry import save_registry
from tests.support.samples import digests
from trash_app.cleanup.daily import run_due

HOSTILE = "<img src=x onerror=alert(1)>"
LIST = "/admin/sessions_app/session/"


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name, age in (("old", 100), ("older", 110), ("new", 2)):
        log = Log(name, project, int((time.time() - age * 86_400) * 1000))
        log.prompt("hello").call(HOSTILE, {}, "ok").reply("hi").title(f"{name} {HOSTILE}").save(home)


def test_the_overview_narrows_to_a_period_and_a_bar_leads_to_its_sessions(visit):
    page = visit()
    expect(page.locator(".big").first).to_have_text("3")
    page.get_by_role("link", name="7 days").click()
    expect(page.locator(".big").first).to_have_text("1")
    bar = page.locator("#token-chart a").first
    bar.hover()
    expect(page.locator("#tip")).to_contain_text("Cache-hit rate: 82%")
    bar.click()
    expect(page.locator("tr[data-session]")).to_have_count(1)
    expect(page.locator("tr[data-session=new]")).to_be_visible()


def test_the_first_page_leads_to_recent_sessions_and_to_each_task_on_a_phone(visit):
    page = visit(viewport={"width": 390, "height": 800})
    expect(page.locator("#now-recent li a")).to_have_text([f"{name} {HOSTILE}" for name in ("new", "old", "older")])
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for name in ("Cost", "Clean-up", "Doctor", "Backup"):
        link = page.get_by_role("navigation", name="Main").get_by_role("link", name=name)
        expect(link).to_be_in_viewport()
        link.click()
        expect(page.locator("h1")).to_have_text(name)
    page.get_by_text("More", exact=True).click()
    expect(page.get_by_role("link", name="Records")).to_be_in_viewport(ratio=1)


def test_a_clean_up_is_previewed_confirmed_and_undone(visit, home):
    before = digests(home.sessions)
    page = visit(LIST)
    page.locator("tr[data-session=older] .star").click()
    expect(page.locator("tr[data-session=older] .star")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Clean up").click()
    page.get_by_role("link", name="Older than 90 days").click()
    expect(page.locator(".plan-stays")).to_contain_text("It is, or contains, a favourite.")
    page.get_by_role("button", name="Move to the trash").click()
    expect(page.get_by_text("Sessions moved to the trash: 1")).to_be_visible()
    assert len(digests(home.sessions)) == 2
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("row", name="Older than 90 days").locator("td").nth(1)).to_have_text("2")
    assert digests(home.sessions) == before


def test_an_unticked_row_stays_so_when_the_rules_change(visit, home):
    def ask(age):
        page.get_by_label("Idle for longer than").fill(age)
        page.get_by_role("button", name="Preview").click()

    page = visit("/admin/cleanup/?older_than=90d")
    page.locator("tr[data-session=old] .tick").uncheck()
    ask("105d")
    expect(page.locator("tr[data-session]")).to_have_count(1)
    ask("a typo")
    expect(page.locator("#preview [role=alert]")).to_contain_text("a typo")
    ask("1d")
    expect(page.get_by_text("2 sessions would move")).to_be_visible()
    page.reload()
    expect(page.locator("tr[data-session=old] .tick")).not_to_be_checked()
    page.get_by_role("button", name="Move to the trash").click()
    expect(page.get_by_text("Sessions moved to the trash: 2")).to_be_visible()
    assert [folder.name for folder in home.sessions.glob("*/*")] == ["old"]


def test_a_broken_workspace_file_is_rebuilt_from_the_doctor_and_undone(visit, home, project):
    save_registry(home, {project: ["old", "new"]}, pinned=["new"])
    home.workspace_file.write_bytes(cut := home.workspace_file.read_bytes()[:-20])
    page = visit("/admin/doctor/")
    expect(page.locator("#broken-workspaces")).to_contain_text("cut short")
    page.get_by_role("button", name="Rebuild…").click()
    expect(page.locator("dialog")).to_contain_text("Pinned: 1.")
    page.get_by_role("button", name="Rebuild", exact=True).click()
    expect(page.get_by_text("Nothing is wrong")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#broken-workspaces")).to_be_visible()
    assert home.workspace_file.read_bytes() == cut


def test_old_trash_is_emptied_as_a_step_of_its_own(visit, run, home):
    run("cleanup", "--older-than", "30d", "--confirm", "DELETE 2 SESSIONS")
    page = visit("/admin/cleanup/")
    page.get_by_label("In the trash for longer than").fill("0")
    page.get_by_role("button", name="Review…").click()
    page.fill("dialog [name=confirm]", "PURGE 2 ITEMS")
    page.get_by_role("button", name="Delete permanently").click()
    expect(page.get_by_text("Deleted 2 items permanently.")).to_be_visible()
    assert not list(home.trash.rglob("*.zstd"))


def test_sessions_are_tagged_in_bulk_and_annotated_on_their_page(visit):
    page = visit(LIST)
    page.locator("[data-select-all]").check()
    page.get_by_role("button", name="Tags…").click()
    page.get_by_label("Tags to add").fill(f"发布，{HOSTILE}")
    page.keyboard.press("Enter")
    expect(page.locator("a.tag")).to_have_count(6)
    page.goto("/admin/session/new/")
    page.get_by_text("Write a note").click()
    page.get_by_label("Note", exact=True).fill(HOSTILE)
    page.get_by_label("Remove the tag 发布").click()
    expect(page.locator("#tags a")).to_have_text([HOSTILE])
    page.get_by_label("Add a tag").fill("done")
    page.keyboard.press("Enter")
    expect(page.locator("#tags a")).to_have_text([HOSTILE, "done"])
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator(".note p")).to_have_text(HOSTILE)


def test_a_backup_from_the_list_brings_back_a_lost_session(visit, home):
    before = digests(home.sessions)
    page = visit(LIST)
    page.locator("[data-select-all]").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Back up").click()
    shutil.rmtree(next(home.sessions.glob("*/old")))
    page.goto("/admin/backup/")
    page.get_by_label("Backup file").set_input_files(download.value.path())
    expect(page.locator(".plan-stays").get_by_text("Already here")).to_have_count(2)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Sessions imported: 1.")).to_be_visible()
    assert digests(home.sessions) == before


def test_a_backup_that_lacks_an_attachment_says_so_at_once(visit, home, project):
    image = {"type": "image", "attachment": {"attachmentId": f"sha256:{'a' * 64}"}}
    Log("pictured", project).prompt("look", image).save(home)
    page = visit("/admin/backup/")
    with page.expect_download():
        page.get_by_role("button", name="Download the backup").click()
    expect(page.locator("#dialog")).to_contain_text("The backup lacks 1 attachment")
    page.goto(LIST)
    expect(page.get_by_text("missing or damaged")).to_have_count(0)
    page.locator("[data-select-all]").check()
    with page.expect_download():
        page.get_by_role("button", name="Back up").click()
    expect(page.locator("#dialog")).to_contain_text("a" * 64)


def test_importing_again_applies_the_archive_state_that_had_to_wait(visit, home, project, run, tmp_path, api):
    def import_backup():
        page.goto("/admin/backup/")
        page.get_by_label("Backup file").set_input_files(tmp_path / "b.zip")
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_text("Sessions imported")).to_be_visible()

    save_registry(home, {project: ["old"]}, archived=["old"])
    run("backup", "-o", tmp_path / "b.zip")
    shutil.rmtree(next(home.sessions.glob("*/old")))
    home.workspace_file.unlink()
    page = visit()
    import_backup()
    expect(page.get_by_text("import this backup again")).to_be_visible()
    save_registry(home, {project: []})
    import_backup()
    expect(page.get_by_text("archive state back: 1.")).to_be_visible()
    expect(page.locator("tr[data-session=old]")).to_contain_text("Archived")
    assert api.get("/session", sessionId="old")["session"]["workspaceId"] == "w0"
    api.post("/sessions/archive", sessionId="old", archived=False)
    page.goto("/admin/backup/")
    page.get_by_label("Backup file").set_input_files(tmp_path / "b.zip")
    expect(page.get_by_text("The backup has nothing to add.")).to_be_visible()


def test_a_rule_is_saved_to_run_daily_and_its_run_is_undone_from_the_first_page(visit, home):
    before = digests(home.sessions)
    page = visit("/admin/cleanup/?older_than=30d")
    page.get_by_label("Repeat this daily").fill(HOSTILE)
    page.get_by_role("button", name="Repeat daily…").click()
    expect(page.locator("#dialog")).to_contain_text("Today it takes 2")
    page.locator("#dialog").get_by_role("button", name="Repeat daily").click()
    expect(page.locator("#daily")).to_contain_text(HOSTILE)
    run_due()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#daily")).to_contain_text("Moved to the trash: 2")
    page.locator("#daily").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Restored 2 items.")).to_be_visible()
    assert digests(home.sessions) == before
