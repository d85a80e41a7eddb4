import os
import random
import re
import shutil
import subprocess

import pytest

from dshadmin.demo.log import Log
from sessions_app.changes import views
from tests.support.mirror import sync
from tests.support.needs import need
from tests.support.random_edits import Story, play
from tests.support.samples import digests

LINES = "".join(f"line {number}\n" for number in range(1, 61))
TAB = "/admin/session/s/changes/"


def mirrored(log, home):
    log.reply("ok").save(home)
    sync()


def assert_the_patch_leads_here(pages, original, project):
    need(shutil.which("git"), "needs git")
    environment = os.environ | {"GIT_CEILING_DIRECTORIES": str(original.parent)}
    command, patch = ["git", "-c", "core.autocrlf=false", "apply"], pages.get(f"{TAB}patch/").content
    subprocess.run(command, input=patch, cwd=original, env=environment, check=True)
    assert digests(original) == digests(project)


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


def test_git_takes_the_patch(home, project, pages, tmp_path):
    log = Log("s", project).put("whole", LINES).put("unread", LINES).put("unended", LINES.rstrip()).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    log.read("whole").edit("whole", "line 1\n", "").edit("whole", "line 60\n", "end")
    log.read("unended").edit("unended", "line 58", "near the end")
    for old, new in [("line 50", "fifty"), ("line 10\n", ""), ("fifty", "50"), ("line 45", "45"), ("line 2\n", "2\n")]:
        log.edit("unread", old, new)
    log.write("子目录/a b.txt", "一\r\n二").write("empty", "").write("../outside", "1\n")
    mirrored(log, home)
    assert_the_patch_leads_here(pages, original, project)


@pytest.mark.parametrize("is_put_back", [False, True])
def test_git_takes_the_patch_of_random_edits(home, project, pages, tmp_path, is_put_back):
    stories = [Story(random.Random(seed), project / f"{seed}.py", by_hand=False) for seed in range(80)]
    original, log = shutil.copytree(project, tmp_path / "original"), Log("s", project).prompt("x")
    for story in stories:
        had_crlf, calls = story.crlf, [call for turn in range(4) for call in story.agent_turn(turn)]
        # Nothing tells the line endings that an overwrite replaced, unless the old file is there again.
        for call in calls if is_put_back or story.crlf == had_crlf else ():
            play(log, *call)
    mirrored(log, home)
    changed = shutil.copytree(project, tmp_path / "changed")
    if is_put_back:
        shutil.copytree(original, project, dirs_exist_ok=True)
    assert_the_patch_leads_here(pages, original, changed)


@pytest.mark.parametrize("is_read", [False, True])
@pytest.mark.parametrize("line", ["line 57", "line 59", "line 60"])
def test_a_patch_keeps_the_endings_of_a_file_that_has_changed_since(home, project, pages, tmp_path, line, is_read):
    log = Log("s", project).put("f", LINES.rstrip().replace("\n", "\r\n")).prompt("x")
    original = shutil.copytree(project, tmp_path / "original")
    mirrored((log.read("f") if is_read else log).edit("f", line, "new"), home)
    changed = shutil.copytree(project, tmp_path / "changed")
    (project / "f").write_bytes((project / "f").read_bytes().replace(b"new", b"by hand"))
    assert_the_patch_leads_here(pages, original, changed)


def test_a_patch_says_where_it_may_not_be_exact_and_shows_no_text_from_the_disk(home, project, pages):
    log = Log("s", project).put("gone", LINES).put("kept", LINES).put("near", LINES).prompt("x")
    for name in ("gone", "kept", "near"):
        log.edit(name, "line 30", "thirty")
    mirrored(log.write("../outside", "1\n").put("top", LINES).edit("top", "line 1\n", "one\n"), home)
    (project / "top").write_bytes(b"by hand\n" + (project / "top").read_bytes())
    (project / "gone").unlink()
    for name, line in [("kept", "line 10"), ("near", "line 32")]:
        (project / name).write_bytes((project / name).read_bytes().replace(line.encode(), b"by hand"))
    patch = pages.get(f"{TAB}patch/").text
    remarked = re.findall(r"^# .*?(\w+): ", patch, re.MULTILINE)
    assert sorted(remarked) == ["gone", "gone", "near", "near", "outside", "top"]
    assert "by hand" not in patch and "+++ b/kept\n@@ -27,7 +27,7 @@" in patch


def test_a_private_key_on_the_disk_neither_shifts_a_patch_nor_widens_it(home, project, pages):
    body = "".join(f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK{n}\n" for n in range(5))
    text = f"never logged\n-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n{LINES}"
    log = Log("s", project).put("far", text).put("near", text).prompt("x")
    mirrored(log.edit("far", "line 30", "thirty").edit("near", "line 1\n", "one\n"), home)
    patch = pages.get(f"{TAB}patch/").text
    assert "@@ -35,7 +35,7 @@" in patch and "# far" not in patch
    assert "+one" in patch and "never logged" not in patch and "MIIEvQ" not in patch


def test_numbers_are_shown_only_where_the_log_has_them(home, project, pages):
    log = Log("s", project).put("unread", LINES).put("paged", LINES).prompt("x").edit("unread", "line 30", "x")
    mirrored(log.read("paged", offset=20, limit=20).edit("paged", "line 30", "x"), home)
    unread, paged = (pages.get(f"{TAB}diff/", {"file": project / name}).text for name in ("unread", "paged"))
    assert "line 29" in unread and not re.search(r'class="at">\d', unread)
    assert '<td class="at">29</td><td class="at">29</td>' in paged


def test_an_edit_by_hand_between_calls_is_not_the_sessions(home, project, pages):
    log = Log("s", project).put("f", LINES).prompt("x").read("f").edit("f", "line 10", "ten")
    log.put("f", (project / "f").read_text().replace("line 30", "by hand")).read("f").edit("f", "line 50", "fifty")
    mirrored(log, home)
    assert re.findall(r"^\+(\w+)", pages.get(f"{TAB}patch/").text, re.MULTILINE) == ["ten", "fifty"]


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
