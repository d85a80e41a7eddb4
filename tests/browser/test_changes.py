from playwright.sync_api import expect

from dshadmin.demo.log import Log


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
