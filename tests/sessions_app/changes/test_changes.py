import re

from dshadmin.demo.log import Log
from sessions_app.changes import views
from tests.support.mirror import sync

LINES = "".join(f"line {number}\n" for number in range(1, 61))
TAB = "/admin/session/s/changes/"


def mirrored(log, home):
    log.reply("ok").save(home)
    sync()


def test_one_net_diff_with_numbers_marked_words_and_a_link_to_each_call(home, project, pages):
    log = Log("s", project).put("a.py", f"{LINES}return old_name\n").prompt("x").read("a.py")
    log.edit("a.py", "old_name", "passing_name").reply("ok").prompt("y").edit("a.py", "passing_name", "new_name")
    mirrored(log, home)
    page = pages.get(TAB).text
    assert "passing_name" not in page and '<td class="at">61</td>' in page
    assert '<span class="k">return</span> <mark>new_name</mark>' in page
    assert re.findall(r'href="/admin/session/s/\?at=(\d+)#', page) == ["4", "8"]
    assert "<mark>passing_name</mark>" in pages.get(f"{TAB}?turn=2").text
    assert pages.get(f"{TAB}?turn=9").status_code == 400


def test_numbers_are_shown_only_where_the_log_has_them(home, project, pages):
    log = Log("s", project).put("unread", LINES).put("paged", LINES).prompt("x").edit("unread", "line 30", "x")
    mirrored(log.read("paged", offset=20, limit=20).edit("paged", "line 30", "x"), home)
    unread, paged = (pages.get(f"{TAB}diff/", {"file": project / name}).text for name in ("unread", "paged"))
    assert "line 29" in unread and not re.search(r'class="at">\d', unread)
    assert '<td class="at">29</td><td class="at">29</td>' in paged


def test_large_diffs_and_long_logs_load_on_demand(home, project, pages, monkeypatch):
    mirrored(Log("s", project).prompt("x").write("large", "row\n" * 400).write("small", "kiwi\n"), home)
    page = pages.get(TAB).text
    assert "kiwi" in page and ">row<" not in page and "Show all 400 lines" in page
    assert pages.get(f"{TAB}diff/", {"file": project / "large", "whole": 1}).text.count(">row<") == 400
    monkeypatch.setattr(views, "LONG_LOG_BYTES", 0)
    assert "kiwi" not in (page := pages.get(TAB).text) and page.count("changes/diff/") == 2


def test_files_that_commands_may_have_changed_are_apart_with_their_earlier_text(home, project, pages):
    key = "sk-" + "0123456789abcdef" * 2
    log = Log("s", project).put("app.env", f"KEY={key}\nA=1\n").prompt("x").read("app.env").shell("cat notes.txt")
    log.shell("sed -i s/1/2/ app.env && cd out && ls > list.txt 2>/dev/null").put("app.env", "A=2\n").read("app.env")
    mirrored(log, home)
    page = pages.get(f"{TAB}unrecorded/").text
    assert re.findall(r'title="[^"]*">([^<]*)</strong>', page) == ["app.env", "out/list.txt"]
    assert page.count("as it was read at 2026-") == 1
    download = pages.get(f"{TAB}earlier/", {"file": project / "app.env"})
    assert re.fullmatch(r"KEY=\[masked .*\]\nA=1\n", download.text) and "app.2026-" in download["Content-Disposition"]
    assert pages.get(f"{TAB}earlier/", {"file": project / "out" / "list.txt"}).status_code == 404


def test_the_transcript_and_the_file_lists_lead_to_the_changes(home, project, pages):
    log = Log("s", project).prompt("x").reply("ok").prompt("y").write("made.txt", "1\n")
    mirrored(log, home)
    transcript = pages.get("/admin/session/s/").text
    assert transcript.count("Roll back to before this turn") == 1 and "rollback/?turn=2" in transcript
    for address in ("/admin/session/s/", "/admin/session/s/files/", "/admin/sessions_app/sessionfile/"):
        [link] = re.findall(rf'href="({TAB}\?[^"]*made.txt)"', pages.get(address).text)
        assert "1 file changed" in pages.get(link.replace("&amp;", "&")).text
