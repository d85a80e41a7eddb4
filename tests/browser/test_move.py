import shutil

import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.registry import save_registry
from trash_app.backup.writer import write_backup

LIST = "/admin/sessions_app/session/"


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name in ("first", "second"):
        log = Log(name, project).prompt("hello").write(f"{name}.txt", "x").title(f"The {name} task")
        log.subagent(f"{name}-helper", "Help").prompt("help").reply("done").save(home)
        log.reply("hi").save(home)
    save_registry(home, {project: ["first", "second"]})


def folders():
    return set(Session.objects.values_list("cwd", flat=True))


def test_the_doctor_leads_to_a_move_that_can_be_undone(visit, project):
    new = project.rename(project.with_name("renamed"))
    page = visit("/admin/doctor/")
    page.get_by_role("link", name="The folder moved to…").click()
    page.get_by_label("New folder").fill(f"{new}-typo")
    expect(page.locator("#move-plan")).to_contain_text("There is no folder at")
    page.get_by_label("New folder").fill(str(new))
    expect(page.get_by_role("button", name="Move 2 sessions")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Move 2 sessions").click()
    expect(page.get_by_text("Moved 2 sessions to their new folder.")).to_be_visible()
    assert folders() == {str(new)}
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Restored 2 items.")).to_be_visible()
    assert folders() == {str(project)}


def test_one_session_is_moved_from_its_page(visit, project):
    new = shutil.copytree(project, project.with_name("copy"))
    page = visit("/admin/session/first/files/")
    page.locator("summary", has_text="Organise").click()
    page.get_by_role("button", name="Move to another folder…").click()
    page.get_by_label("New folder").fill(str(new))
    page.get_by_role("button", name="Move 1 session").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert folders() == {str(project), str(new)}


def test_a_keystroke_after_the_preview_shows_the_new_plan_and_moves_nothing(visit, project):
    shown, typed = (shutil.copytree(project, project.with_name(name)) for name in ("copy", "copy2"))
    page = visit(f"/admin/mending/move/?old={project}&new={shown}")
    expect(page.get_by_role("button", name="Move 2 sessions")).to_be_visible()
    # No input event, so the click comes before the plan can follow, however slow this machine is.
    page.get_by_label("New folder").evaluate("field => field.value += '2'")
    page.get_by_role("button", name="Move 2 sessions").click()
    expect(page.get_by_role("alert")).to_contain_text("changed since the preview")
    expect(page.locator("#move-plan")).to_contain_text(str(typed))
    assert folders() == {str(project)}
    page.get_by_role("button", name="Move 2 sessions").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert folders() == {str(typed)}


def test_ticked_sessions_are_moved_from_the_list(visit, project, tmp_path):
    page = visit(LIST)
    for name in ("first", "second"):
        page.locator(f"tr[data-session={name}] input[type=checkbox]").check()
    page.locator("[data-bulk] summary", has_text="Organise").click()
    page.get_by_role("button", name="Move to another folder…").click()
    page.get_by_label("New folder").fill(str(tmp_path))
    page.get_by_label("New folder").press("Enter")
    page.get_by_role("button", name="Move 2 sessions").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert folders() == {str(tmp_path.resolve())}


def test_an_import_asks_where_a_missing_folder_is_now(visit, home, project, admin, tmp_path):
    sync()
    with open(tmp_path / "backup.zip", "w+b") as file:
        write_backup(admin, list(Session.objects.all()), file)
    shutil.rmtree(home.sessions)
    home.sessions.mkdir()
    new = project.rename(project.with_name("renamed"))
    page = visit("/admin/backup/")
    page.get_by_label("Backup file").set_input_files(tmp_path / "backup.zip")
    expect(page.locator("#import-plan form > .warning")).to_contain_text("4 sessions: DSH cannot work in")
    page.get_by_label("New folder").first.fill(str(new))
    page.get_by_label("New folder").first.press("Enter")
    expect(page.locator("#import-plan form > .warning")).to_have_count(0)
    assert not folders()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Sessions imported: 4.")).to_be_visible()
    assert folders() == {str(new)}
