import re
import shutil

from playwright.sync_api import expect

from dshadmin.demo.log import Log
from dshadmin.demo.stories import STARTING_FILES, shell_tidying


def test_roll_back_a_turn_from_the_transcript_and_undo_it(home, project, visit):
    log = Log("s", project).put("a.py", "one\n").prompt("first").read("a.py").edit("a.py", "one", "two").reply("ok")
    log.prompt("second").edit("a.py", "two", "three").write("long.txt", "row\n" * 400).reply("ok").save(home)
    page = visit("/admin/session/s/changes/")
    page.get_by_role("button", name="Show all 400 lines").click()
    expect(page.locator("tr.added")).to_have_count(401)
    page.get_by_label("Turns").select_option("2")
    expect(page.locator("tr.removed")).to_contain_text("two")
    page.go_back()
    expect(page.locator("tr.removed")).to_contain_text("one")
    page.get_by_role("link", name="Transcript").click()
    page.get_by_role("button", name="Roll back to before this turn").last.click()
    page.get_by_role("button", name="Roll back 2 files").click()
    expect(page.get_by_text("Rolled back 2 files.")).to_be_visible()
    assert (project / "a.py").read_bytes() == b"two\n" and not (project / "long.txt").exists()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Restored 2 items.")).to_be_visible()
    assert (project / "a.py").read_bytes() == b"three\n" and (project / "long.txt").exists()


def test_the_changes_tab_marks_a_file_while_it_is_rolled_back(home, project, visit):
    Log("s", project).prompt("go").write("new.txt", "x").put("a.py", "one\n").edit("a.py", "one", "two").save(home)
    page = visit("/admin/session/s/changes/")
    marked = page.locator(".change", has=page.get_by_text("rolled back", exact=True))
    page.locator(".change", has_text="a.py").get_by_role("button", name="Roll back this file").click()
    page.get_by_role("button", name="Roll back 1 file").click()
    expect(marked.locator("strong")).to_have_text(["a.py"])
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Restored 1 item.")).to_be_visible()
    expect(marked).to_have_count(0)


def test_roll_back_only_the_turn_whose_commands_did_harm(home, project, visit):
    log = Log("s", project)
    for name, content in STARTING_FILES["allotment"].items():
        log.put(name, content)
    shell_tidying(home, log)[0].save(home)
    page = visit("/admin/session/s/")
    page.get_by_role("link", name="This turn changed").nth(1).click()
    expect(page.locator(".change", has_text="harvests/2025.csv")).to_contain_text("git clean -fdx")
    expect(page.locator(".change", has_text="sowing")).to_have_count(0)
    page.get_by_role("button", name="Roll back all").click()
    page.get_by_role("button", name=re.compile(r"Roll back \d files")).click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert (project / "harvests/2025.csv").read_bytes().decode() == STARTING_FILES["allotment"]["harvests/2025.csv"]
    assert "BEDS = 8" in (project / "plan.py").read_text() and (project / "out/sowing.txt").exists()


def test_put_back_as_last_read_is_chosen_file_by_file(home, project, visit):
    log = Log("s", project).put("d/a", "1\n").put("d/b", "2\n").prompt("x").read("d/a").read("d/b").shell("rm -r d")
    log.reply("ok").save(home)
    shutil.rmtree(project / "d")
    page = visit("/admin/session/s/changes/")
    page.get_by_role("button", name="Put back as last read").first.click()
    page.get_by_role("checkbox", name="d/a").uncheck()
    expect(page.get_by_role("button", name="Roll back 1 file")).to_have_count(0)
    page.get_by_role("checkbox", name="d/a").check()
    page.get_by_role("button", name="Roll back 1 file").click()
    expect(page.get_by_text("Rolled back 1 file.")).to_be_visible()
    assert [path.read_text() for path in (project / "d").iterdir()] == ["1\n"]
