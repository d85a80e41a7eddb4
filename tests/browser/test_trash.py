from playwright.sync_api import expect

from dshadmin.demo.log import Log
from tests.support.samples import digests

SESSIONS = "/admin/sessions_app/session/"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_preview_trash_undo_read_and_purge(visit, home, project):
    (project / "notes.txt").write_text("mine")
    log = Log("s", project).prompt("Write the report").title("Report").write("report.md", "x").read("notes.txt")
    log.subagent("child", "Fact checker").prompt("check").reply("checked").save(home)
    log.reply("The report is ready.").save(home)
    before = digests(home.sessions), digests(project)
    page = visit(SESSIONS)
    dialog = page.locator("#dialog")

    def trash_with_files():
        page.locator("[data-session=s] .place").click(button="right")
        button(page, "Move to the trash…").click()
        for text in ("Fact checker", "report.md", "This session did not create it."):
            expect(dialog).to_contain_text(text)
        assert (digests(home.sessions), digests(project)) == before
        dialog.get_by_label("Also move the file").check()
        button(dialog, "Move to the trash").click()
        expect(page.locator(".notice.success")).to_contain_text("Moved 1 session to the trash.")
        assert (digests(home.sessions), list(digests(project))) == ({}, ["notes.txt"])

    trash_with_files()
    button(page, "Undo").click()
    expect(page.locator(".notice.success")).to_contain_text("Restored 2 items.")
    assert (digests(home.sessions), digests(project)) == before

    trash_with_files()
    page.get_by_role("status").get_by_role("link", name="Open the trash").click()
    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.locator("main")).to_contain_text("The report is ready.")
    page.go_back()
    page.locator("[data-group] .menu summary").click()
    button(page, "Delete all permanently…").click()
    dialog.get_by_label("to confirm").fill("PURGE")
    button(dialog, "Delete permanently").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing was deleted")
    dialog.get_by_label("to confirm").fill("PURGE 2 ITEMS")
    button(dialog, "Delete permanently").click()
    expect(page.locator("main")).to_contain_text("The trash is empty")
    assert [path.name for path in home.trash.glob("[!.]*")] == ["audit.jsonl"]


def test_files_that_are_not_deletable_are_asked_for_separately(visit, home, project):
    (project / "old.txt").write_text("old")
    log = Log("s", project).prompt("go").write("new.txt", "x").write("gone.txt", "x").edit("old.txt", "old", "new")
    log.reply("done").save(home)
    (project / "gone.txt").unlink()
    page = visit(SESSIONS)
    page.get_by_role("link", name="go", exact=True).click()
    page.locator(".tabs").get_by_role("link", name="Files").click()
    dialog = page.locator("#dialog")

    def preview(*names):
        for name in names:
            page.get_by_label(f"Select {name}").check()
        button(page.locator("[data-bulk]"), "Move to the trash…").click()
        expect(dialog).to_contain_text("This session did not create it.")

    preview("new.txt", "gone.txt", "old.txt")
    button(dialog, "Move to the trash").click()
    expect(page.locator(".notice.success")).to_contain_text("Moved 1 item to the trash. Hid 1 missing file.")
    assert list(digests(project)) == ["old.txt"]
    preview("old.txt")
    dialog.get_by_label("not marked deletable").check()
    button(dialog, "Move to the trash").click()
    expect(page.locator(".notice.success")).not_to_contain_text("Hid")
    assert digests(project) == {}
    page.get_by_text("1 missing file is hidden").click()
    button(page, "Show again").click()
    expect(page.get_by_label("Select gone.txt")).to_be_visible()


def test_a_batch_is_trashed_and_a_refused_restore_shows_in_the_page(visit, home, project):
    for name in "ab":
        Log(name, project).prompt("go").write(f"{name}.txt", name).reply("done").save(home)
    page = visit(SESSIONS)
    dialog = page.locator("#dialog")
    page.get_by_label("Select all").check()
    button(page.locator("[data-bulk]"), "Move to the trash…").click()
    dialog.get_by_label("Also move the files").check()
    expect(dialog).to_contain_text("b.txt")
    button(dialog, "Move to the trash").click()
    page.get_by_role("status").get_by_role("link", name="Open the trash").click()
    (project / "a.txt").write_text("newer")
    page.get_by_role("link", name="List", exact=True).click()
    page.get_by_label("Select all").check()
    button(page.locator("[data-bulk]"), "Restore").click()
    expect(dialog.locator(".refused")).to_contain_text("a.txt already exists")
    button(dialog, "Close").click()
    expect(page.locator("[data-entry]")).to_have_count(1)
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["newer", "b"]


def test_restoring_many_asks_before_it_undoes_a_redaction(visit, api, home, project):
    Log("s", project).prompt("The word is hunter2222").title("Door").reply("Noted.").save(home)
    page = visit(SESSIONS)
    api.post("/sessions/redact", sessionIds=["s"], text="hunter2222", confirm="REDACT 1 SESSIONS")
    redacted = digests(home.sessions)
    api.post("/sessions/delete", sessionId="s", confirm="DELETE SESSION s")
    page.goto("/admin/trash_app/trashentry/")
    page.get_by_label("Select all").check()
    button(page.locator("[data-bulk]"), "Restore").click()
    expect(page.get_by_role("dialog")).to_contain_text("still holds that secret")
    button(page.get_by_role("dialog"), "Restore").click()
    expect(page.locator(".notice.success")).to_contain_text("Restored 1 item.")
    assert digests(home.sessions) == redacted

    page.get_by_label("Select all").check()
    button(page, "Restore").click()
    button(page.get_by_role("dialog"), "Restore").click()
    expect(page.get_by_text("before another version was swapped back")).to_be_visible()
    assert digests(home.sessions) != redacted
