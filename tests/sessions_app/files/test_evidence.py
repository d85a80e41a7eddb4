"""What a log must show for a file to be deletable, probably created, or listed at all."""

import os

import pytest

from dshadmin.demo.log import Log, blocks
from tests.support.mirror import sync

KEY = "sk-" + "a1B2c3D4" * 4


def leave(log, content):
    """Leave these exact bytes in `a.txt`, at the time of the last call."""
    path = f"{log.cwd}/a.txt"
    log.put("a.txt", "")
    status = os.stat(path)
    with open(path, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return log


def edit(old, new, **more):
    return "edit", {"file_path": "a.txt", "old_string": old, "new_string": new, **more}


def editor(command, **more):
    return "str_replace_editor", {"command": command, "path": "a.txt", **more}


@pytest.mark.parametrize(
    ("written", "calls", "on_disk", "deletable"),
    [
        ("# A\n", [edit("A", "B")], "# B\n", True),
        ("# A\n", [edit("A", "B")], "# B\n" + "A week of writing.\n" * 2000, False),
        ("# A\nx\n", [edit("A", "B")], "# B\ny\n", False),
        ("a\n", [edit("typed by hand", "a")], "a\n", False),
        ("\ufeffa\r\nb\r\n", [edit("a\nb", "b\r\nc")], "b\r\nc\r\n", True),
        ("\ufeff甲\n", [], "\ufeff甲\n", True),
        ("", [], "", True),
        ("甲", [], "甲".encode("gbk"), False),
        ("a a", [edit("a", "$& b", replace_all=True)], "$& b $& b", True),
        ("a a", [edit("a", "b")], "b b", False),
        ("a", [edit("a", "a" * 2000, replace_all=True)] * 5, "a", False),
        (
            "a\nc\n",
            [editor("insert", insert_line=1, new_str="b"), editor("str_replace", old_str="c\n")],
            "a\nb\n",
            True,
        ),
        ("a", [editor("create", file_text="b")], "b", True),
        ("a", [editor("undo_edit")], "a", False),
        (f"key={KEY}\nx", [edit(f"{KEY}\nx", f"{KEY}\ny")], f"key={KEY}\ny", True),
        (f"key={KEY}", [], f"key={KEY[:-1]}5", False),
    ],
)
def test_a_file_is_deletable_only_if_its_calls_give_its_content(files, log, written, calls, on_disk, deletable):
    log.write("a.txt", written)
    for tool, arguments in calls:
        log.call(tool, arguments, "Done")
    assert files(leave(log, on_disk))["a.txt"]["reasonCodes"] == ([] if deletable else ["unaccounted-content"])


def test_edits_by_a_subagent_and_inside_run_code_count_in_time_order_and_failed_ones_do_not(files, log):
    child = log.write("a.txt", "1").subagent("child", "Help").prompt("help").edit("a.txt", "1", "2")
    log.time = child.time
    log.call(*edit("2", "9"), "Refused", failed=True)
    log.add("tool/ptc-dispatch", {"name": "edit", "arguments": edit("2", "3")[1], "content": blocks("Done")})
    assert files(leave(log, "3"), child)["a.txt"]["deletable"]


@pytest.mark.parametrize(("content", "deletable"), [("new\nby hand\n", False), ("new\n", True)])
def test_an_overwrite_does_not_make_the_lines_that_it_kept_the_sessions(files, log, content, deletable):
    result = f"<path>{log.cwd}/a.txt</path>\n<type>file</type>\n<content>\nUpdated file\n</content>"
    meta = {"diffs": [{"oldText": "old\nby hand", "newText": content.strip()}]}
    log.write("a.txt", "old\n").call("write", {"file_path": "a.txt", "content": content}, result, meta)
    assert files(leave(log, content))["a.txt"]["deletable"] == deletable


def test_an_upload_is_kept_once_it_has_been_edited_or_has_changed_between_prompts(files, project):
    log = Log("s", project).put(".dsh-uploads/a.md", "x").prompt("See .dsh-uploads/a.md and .dsh-uploads/b.md")
    log.edit(".dsh-uploads/a.md", "x", "y").reply("Done.")
    log.time += 60_000
    log.put(".dsh-uploads/b.md", "changed by hand").prompt("See .dsh-uploads/b.md again")
    assert [file["reasonCodes"] for file in files(log).values()] == [["unaccounted-content"], ["changed-since"]]


@pytest.mark.parametrize(
    ("commands", "probable"),
    [
        (["sed -i 's/a/b/' a.txt"], False),
        (["cat a.txt", "python fix.py a.txt"], False),
        ([None, "python fix.py a.txt"], False),
        (["python make.py && cat a.txt"], True),
        (["cat > a.txt <<EOF\nx\nEOF"], True),
    ],
)
def test_a_file_that_was_there_before_is_not_probably_created(files, log, commands, probable):
    log.put("a.txt", "a")
    for command in commands:
        log.shell(command) if command else log.read("a.txt")
    assert (files(log.put("a.txt", "b"))["a.txt"]["source"] == "session-projection-created") == probable


def test_a_path_is_not_resolved_against_the_wrong_directory(files, log, project):
    log.write("docs/faq.md", "x").write("web/src/a.js", "x").put("docs/old.md", "x")
    log.reply("I wrote src/a.js.").prompt("go on").add("working-directory/change", {"cwd": str(project / "docs")})
    log.reply("See docs/faq.md, docs/old.md and docs/gone.md.")
    found = {name: file["roles"] for name, file in files(log).items() if file["kind"] == "file"}
    assert found == {"docs/faq.md": ["created", "mentioned"], "docs/old.md": ["mentioned"], "web/src/a.js": ["created"]}


def test_the_real_logs_account_for_their_files_and_name_no_invented_one(stage, api):
    stage("v4-everyday")
    sync()
    listed = [api.get("session", sessionId=s["sessionId"])["session"] for s in api.get("sessions")["sessions"]]
    pages = [file for session in listed for file in session["files"] if file["path"].endswith("winter.md")]
    assert [(file["roles"], file["deletable"]) for file in pages] == [(["created", "modified", "mentioned"], True)]


def test_code_is_no_file_even_where_the_disk_cannot_be_asked(files):
    log = Log("s", "/w" if os.name == "nt" else "D:\\w").prompt("go")
    log.shell("""node -e "console.log(JSON.parse(fs.readFileSync('data.json')).length)" """).reply("Works on 4.x.")
    assert [name[-9:] for name in files(log)] == ["data.json"]
