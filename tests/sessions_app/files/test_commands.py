"""What commands did to files, with a recording and without."""

import shutil
from pathlib import Path

from dshadmin.demo.log import Log
from dshadmin.demo.recording import recorded
from sessions_app.dsh.recordings.store import Rival
from sessions_app.search import mcp_server
from tests.support.mirror import sync


def verdicts(api):
    files = api.get("/session", sessionId="s")["session"]["files"]
    return {Path(file["path"]).name: file["reasonCodes"] for file in files}


def history(api, path):
    return [(row["sessionId"], row["roles"]) for row in api.get("/files", path=str(path))["sessions"]]


def test_what_a_recorded_command_made_is_deletable_under_the_usual_guards(home, project, api):
    log = Log("s", project).put("old", "old\n").put("mine", "mine\n").prompt("x")
    with recorded(home, log):
        log.shell("make").put("out/made", "1\n").put("edited", "1\n").put("between", "1\n").put("old", "new\n")
        (project / "mine").rename(project / "moved")
    log.put("between", "by hand\n")
    with recorded(home, log):
        log.shell("make").put("between", "by hand\nmore\n")
    with recorded(home, log, rivals=(Rival("t", "c"),)):
        log.shell("make").put("contested", "1\n")
    log.put("edited", "2\n").reply("ok").save(home)
    sync()
    assert verdicts(api) == {
        **{name: [] for name in ("out", "made")},
        **{name: ["not-created"] for name in ("old", "moved", "contested")},
        "edited": ["changed-since"],
        "between": ["unaccounted-content"],
        "mine": ["missing"],
    }


def test_what_apply_patch_made_is_deletable(home, project, api):
    log = Log("s", project).prompt("x")
    added = "*** Add File: a\n+1\n+2\n*** Add File: sub/a2\n+3\n*** Add File: b\n+4\n*** End Patch"
    log.call("apply_patch", {"input": added}, "Success.\nA a\nA sub/a2\nA b").put("sub/a2", "3\n").put("b", "4\nmine\n")
    log.call("apply_patch", {"input": "*** Update File: a\n@@\n 1\n-2\n+two\n*** End Patch"}, "Success.\nM a")
    log.put("a", "1\ntwo\n").reply("ok").save(home)
    sync()
    assert verdicts(api) == {"a": [], "a2": [], "sub": [], "b": ["unaccounted-content"]}


def test_a_files_history_has_the_sessions_whose_commands_changed_it(home, project, api, pages):
    first = Log("first", project).prompt("x").write("src/a.py", "1\n").reply("ok")
    sed = Log("sed", project, first.time).prompt("x").shell("cd src && sed -i s/1/2/ a.py; cat b.py").reply("ok")
    folder = Log("folder", project, sed.time).prompt("x").shell("rm -rf src").reply("ok")
    clean = Log("clean", project, folder.time).prompt("x")
    with recorded(home, clean):
        clean.shell("git clean -fd")
        shutil.rmtree(project / "src")
    for log in (first, sed, folder, clean.reply("ok")):
        log.save(home)
    sync()
    expected = [("clean", ["deleted"]), ("folder", ["command"]), ("sed", ["command"]), ("first", ["created"])]
    assert history(api, project / "src" / "a.py") == expected
    assert history(api, project / "src" / "b.py") == [("folder", ["command"])]
    rows = mcp_server.file_history(str(project / "src" / "a.py"))["sessions"]
    assert [(row["sessionId"], row["roles"]) for row in rows] == expected
    page = pages.get("/admin/sessions_app/sessionfile/", {"q": "a.py"}).text
    assert all(f"/admin/session/{name}/?at=" in page for name in ("clean", "sed", "first"))
