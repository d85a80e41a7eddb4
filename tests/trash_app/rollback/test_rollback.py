import json
import os
import re
import stat
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.changes.turns import Turns
from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.edits import reversal
from sessions_app.dsh.edits.file_changes import FileEdit, Look, Replace
from sessions_app.dsh.edits.history import follow
from sessions_app.dsh.edits.reversal import undo
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.merge import merged
from sessions_app.lib.refusals import Refusal
from tests.support.clients import logged_in
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import sync
from tests.support.needs import need_links
from tests.support.samples import digests
from trash_app.models import AuditRow
from trash_app.rollback.actions import RollbackRequest, roll_back
from trash_app.trash.change import Change
from trash_app.trash.plans.plan import PREVIEW, YES

LINES = "".join(f"line {number}\n" for number in range(1, 31))
KEY = "sk-" + "0123456789abcdef" * 2


@pytest.fixture
def wrecked(home, project, stopped_dsh):
    """Turn 1 edits a.txt. Turn 2 edits it again, overwrites b.txt and creates new.txt."""
    log = Log("s", project).put("a.txt", LINES).put("b.txt", "keep\nthis\n")
    log.prompt("one").read("a.txt").edit("a.txt", "line 5\n", "five\n").reply("ok")
    log.prompt("two").edit("a.txt", "line 20\n", "").read("b.txt").write("b.txt", "keep\n").write("new.txt", "new\n")
    log.reply("ok").save(home)
    sync()
    return log


def contents(folder):
    return {path.name: path.read_bytes().decode() for path in folder.iterdir() if path.is_file()}


def go(api, **fields):
    plan = api.post("/files/rollback", sessionId="s", **fields)
    return api.post("/files/rollback", sessionId="s", confirm=plan["confirm"], **fields)


def reasons(api, **fields):
    files = api.post("/files/rollback", sessionId="s", **fields)["files"]
    return {os.path.basename(file["path"]): " ".join(file["reasons"]) for file in files if not file["reversible"]}


def test_a_preview_shows_the_diff_from_the_file_as_it_is_and_changes_nothing(wrecked, api, home, project):
    (project / "b.txt").write_bytes(b"by hand\n")
    before = digests(home.root.parent / "projects"), digests(home.root)
    plan = api.post("/files/rollback", sessionId="s")
    assert (plan["confirm"], plan["dryRun"], plan["entryIds"]) == ("ROLL BACK 2 FILES", True, [])
    assert [file["action"] for file in plan["files"]] == ["restore", None, "trash"]
    assert "-five\n+line 5\n" in plan["files"][0]["diff"]
    assert (digests(home.root.parent / "projects"), digests(home.root)) == before


def test_rolling_back_and_undoing_it(wrecked, api, project):
    (project / "a.txt").chmod(0o755)
    mode, before = stat.S_IMODE((project / "a.txt").stat().st_mode), contents(project)
    done = go(api)
    assert contents(project) == {"a.txt": LINES, "b.txt": "keep\nthis\n"}
    assert stat.S_IMODE((project / "a.txt").stat().st_mode) == mode
    assert AuditRow.objects.get().action == "files-rolled-back"
    assert "already" in reasons(api)["a.txt"]
    assert api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 0 FILES") == "not-deletable"
    for entry in done["entryIds"]:
        api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert contents(project) == before


def test_one_turn_at_a_time(wrecked, api, project):
    go(api, fromTurn=2, paths=["a.txt", str(project / "." / "a.txt")])
    assert contents(project) == {"a.txt": LINES.replace("line 5\n", "five\n"), "b.txt": "keep\n", "new.txt": "new\n"}
    go(api, paths=["a.txt"])
    assert contents(project)["a.txt"] == LINES
    assert api.refused("POST", "/files/rollback", sessionId="s", fromTurn=3) == "bad-request"


def test_a_negative_turn_is_not_taken_for_the_first(wrecked, home, admin):
    with pytest.raises(Refusal, match="no turn -1"):
        roll_back(admin, home, RollbackRequest("s", turns=Turns(-1)), PREVIEW)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_saved_in_another_encoding_is_kept_so_or_refused(home, project, api, stopped_dsh, encoding):
    text = f"第一行\n{LINES}"
    Log("s", project).put("src/f", text).prompt("x").edit("src/f", "line 9", "九").reply("ok").save(home)
    (file := project / "src" / "f").write_text(text.replace("line 9", "九"), encoding, newline="\r\n")
    if encoding == "utf-8-sig":
        go(api, paths=[".\\src\\f"])
        assert file.read_bytes() == text.replace("\n", "\r\n").encode(encoding)
    else:
        assert reasons(api) == {"f": "It is no longer UTF-8 text."}


def test_later_work_elsewhere_is_kept_and_an_overlap_refuses(wrecked, api, home, project):
    Log("other", project, wrecked.time).prompt("x").edit("a.txt", "line 12", "twelve").reply("ok").save(home)
    (project / "b.txt").write_bytes(b"kept by hand\n")
    (project / "new.txt").write_bytes(b"new\nand more\n")
    why = reasons(api)
    assert "overlaps" in why["b.txt"] and "other changes too" in why["new.txt"]
    assert go(api)["count"] == 1
    assert contents(project)["a.txt"] == LINES.replace("line 12", "twelve")


@pytest.mark.parametrize(
    ("paths", "code"),
    [(["a.txt", "new.txt"], "not-deletable"), (["a.txt", "x"], "not-found"), (["a.txt", "../x"], "protected-path")],
)
def test_all_the_named_files_change_or_none(wrecked, api, project, paths, code):
    (project / "new.txt").write_bytes(b"mine\n")
    before = contents(project)
    for confirm in ("ROLL BACK 1 FILES", "ROLL BACK 2 FILES"):
        assert api.refused("POST", "/files/rollback", sessionId="s", paths=paths, confirm=confirm) == code
    assert contents(project) == before


def test_it_needs_the_exact_confirmation_and_an_admin_to_tell_the_agent(wrecked, api, project):
    before, request = contents(project), {"sessionId": "s", "confirm": "ROLL BACK 3 FILES"}
    assert api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 2 FILES") == "confirm-mismatch"
    assert api.refused("POST", "/files/rollback", paths=[], **request) == "not-deletable"
    assert api.as_role("operator").refused("POST", "/files/rollback", tellAgent=True, **request) == "forbidden"
    assert contents(project) == before
    done = api.post("/files/rollback", tellAgent=True, **request)
    assert not done["toldAgent"] and "was not told" in done["warnings"][0]


def test_the_page_refuses_a_file_that_changed_since_its_preview(wrecked, pages, project):
    preview = pages.post("/admin/session/s/rollback/?turn=1&path=a.txt").text
    form = dict(re.findall(r'<input type="hidden"\s+name="(\w+)"\s+value="([^"]*)"', preview))
    edited = contents(project)["a.txt"] + "more\n"
    (project / "a.txt").write_bytes(edited.encode())
    assert "since the preview" in pages.post("/admin/session/s/rollback/", form).text
    assert contents(project)["a.txt"] == edited


@pytest.mark.parametrize("original", ["a\r\nb\r\nc\r\n", "a\r\nb\r\nc", "a\nb\nc", "\n\nb\n\n", "b"])
def test_line_endings_and_the_final_newline_are_kept(home, project, api, stopped_dsh, original):
    Log("s", project).put("f", original).prompt("x").read("f").edit("f", "b", "x\ny").reply("ok").save(home)
    go(api)
    assert contents(project) == {"f": original}


def test_the_preview_says_what_the_log_cannot_tell_and_uses_what_it_can(home, project, api, stopped_dsh):
    log = Log("s", project).put("old", "a\r\nb\r\n").prompt("x").read("old").write("old", "a\nc\n")
    log.write("own", "\ufeffa\r\nb").reply("ok").prompt("y").write("own", "c\n").reply("ok").save(home)
    [file] = api.post("/files/rollback", sessionId="s", paths=["old"])["files"]
    assert "BOM" in file["notes"][0] and "old line endings" in file["notes"][0] and "newline" in file["notes"][1]
    assert go(api, fromTurn=2)["files"][0]["notes"] == []
    assert contents(project)["own"] == "\ufeffa\r\nb"


def test_it_works_from_the_raw_log_and_shows_a_viewer_nothing_of_the_disk(home, project, api, stopped_dsh):
    original = f"API_KEY={KEY}\n" + LINES
    Log("s", project).put(".env", original).prompt("x").read(".env").write(".env", LINES).reply("ok").save(home)
    (project / ".env").write_bytes(f"{LINES}only on the disk\n".encode())
    sync()
    viewer = api.as_role("viewer")
    shown = [str(viewer.get("/session/changes", sessionId="s"))]
    shown += [logged_in("viewer").get(f"/admin/session/s/changes/{part}").text for part in ("", "diff/", "patch/")]
    assert all("masked" in text for text in shown[:3])
    assert all(KEY[3:19] not in text and "only on the disk" not in text for text in shown)
    assert viewer.refused("GET", "/session/changes", sessionId="s", raw=True) == "forbidden"
    assert logged_in("viewer").get("/admin/session/s/changes/patch/?reveal=1").status_code == 403
    assert KEY not in str(go(api))
    assert contents(project)[".env"] == f"{original}only on the disk\n"


def test_what_the_log_does_not_prove_is_refused(home, project, api, stopped_dsh):
    twins = "a\nb\nc\nold\nd\ne\nf\n" + "a\nb\nc\nnew\nd\ne\nf\n"
    log = Log("s", project).put("twins", f"top\n{twins}end\n").put("gone", "1\n").put("again", "1\n").prompt("x")
    log.edit("twins", "old", "new").edit("gone", "1", "2").read("again")
    (project / "again").unlink()
    log.shell("rm again").write("again", "2\n").put("huge", "2\n").put("killed", "2\n")
    log.call("write", {"file_path": "huge", "content": "2\n"}, "Updated file", {"operation": "update", "diffs": []})
    log.add("tool/call", {"callId": "c", "name": "edit", "arguments": '{"file_path": "killed"}'})
    log.save(home)
    (project / "gone").unlink()
    why = reasons(api)
    expected = {"twins": "more than one place", "gone": "not on the disk", "again": "created again"}
    expected |= {"huge": "overwrote it", "killed": "does not say what"}
    assert why.keys() == expected.keys() and all(words in why[name] for name, words in expected.items())


def test_an_earlier_read_settles_which_twin_was_edited(home, project, api, stopped_dsh):
    original = "top\n" + "a\nb\nc\nnew\nd\ne\nf\n" + "a\nb\nc\nold\nd\ne\nf\n" + "end\n"
    log = Log("s", project).put("whole", original).put("part", original).prompt("x")
    log.read("whole").edit("whole", "old", "new").read("part", offset=10, limit=4).edit("part", "old", "new")
    log.reply("ok").save(home)
    go(api)
    assert contents(project) == {"whole": original, "part": original}


def test_a_twin_is_not_taken_for_a_hunk_that_was_edited_by_hand(home, project, api, stopped_dsh):
    original = "top\n" + "a\nb\nc\nnew\nd\ne\nf\n" + "a\nb\nc\nold\nd\ne\nf\n" + "end\n"
    Log("s", project).put("f", original).prompt("x").edit("f", "old", "new").reply("ok").save(home)
    (project / "f").write_bytes(original.replace("old", "by hand").encode())
    assert "more than one place" in reasons(api)["f"]


def test_a_damaged_log_reverses_nothing(wrecked, api, home):
    wrecked.frames[3] = bytes(len(wrecked.frames[3]))
    wrecked.save(home)
    assert all("could not be read" in reason for reason in reasons(api).values())
    assert api.post("/files/rollback", sessionId="s")["count"] == 0


def test_a_redaction_mark_is_never_written_to_a_file(home, project, api, stopped_dsh):
    log = Log("s", project).put("f", f"KEY={KEY}\n{LINES}").prompt("x").read("f").write("f", LINES)
    log.put("g", f"KEY={KEY}\n{LINES}").read("g").edit("g", "line 20", "twenty").reply("ok").save(home)
    api.post("/sessions/redact", text=KEY, confirm="REDACT 1 SESSIONS")
    assert "redacted" in reasons(api)["f"]
    go(api)
    assert contents(project) == {"f": LINES, "g": f"KEY={KEY}\n{LINES}"}


def test_a_change_by_an_unknown_tool_is_not_passed_over(wrecked, api, home, project):
    meta = {"path": str(project / "a.txt"), "diffs": [{"oldText": "line 12", "newText": "12"}]}
    wrecked.prompt("three").call("plugin_tool", {}, "ok", meta).reply("ok").save(home)
    assert "does not say what" in reasons(api)["a.txt"]


def test_subagents_count_in_time_order_and_a_forks_inheritance_does_not(home, project, api, stopped_dsh):
    log = Log("s", project).put("f", "one\n").prompt("x").read("f").edit("f", "one", "two").reply("ok").prompt("y")
    child = log.subagent("child", "help").prompt("z").read("f").edit("f", "two", "three").reply("ok")
    log.time = child.time
    log.read("f").edit("f", "three", "four").reply("ok")
    for saved in (log, child, log.fork("fork").prompt("w").reply("ok")):
        saved.save(home)
    sync()
    assert "-one\n+four\n" in api.get("/session/changes", sessionId="s")["files"][0]["diff"]
    assert api.get("/session/changes", sessionId="fork")["files"] == []
    go(api, fromTurn=2)
    assert contents(project) == {"f": "two\n"}


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
def test_nothing_outside_the_workspace_in_git_or_through_a_link(home, project, api, stopped_dsh):
    outside = project.parent / "outside"
    outside.mkdir()
    (project / "out").symlink_to(outside)
    log = Log("s", project).prompt("x").write("../outside/a", "1").write("out/b", "1").write(".git/config", "1")
    log.write("link", "1").put("target", "1")
    child = Log("child", outside, log.time, parentSession="s", origin="subagent").prompt("y").write("c", "1")
    for saved in (log, child):
        saved.reply("ok").save(home)
    (project / "link").unlink()
    (project / "link").symlink_to(project / "target")
    before = digests(project.parent)
    assert reasons(api).keys() == {"a", "b", "c", "config", "link"}
    assert api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 0 FILES") == "protected-path"
    assert digests(project.parent) == before


def test_a_log_from_another_system_is_shown_and_not_rolled_back(home, api, stopped_dsh):
    cwd, path = ("/work", "/work/src/a.py") if os.name == "nt" else ("C:\\work", "C:\\work\\src\\a.py")
    meta = {"path": path, "operation": "create", "diffs": []}
    Log("s", cwd).prompt("x").call("write", {"file_path": path, "content": "1\n"}, "ok", meta).reply("ok").save(home)
    sync()
    [file] = api.get("/session/changes", sessionId="s")["files"]
    assert "+++ b/src/a.py\n" in file["diff"] and "on this system" in file["reasons"][0]


def test_not_while_dsh_holds_the_session(wrecked, api, home, project):
    before = contents(project)
    with hold_writer_locks([wrecked.save(home).parent]):
        assert len(reasons(api)) == 3
        assert api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 3 FILES") == "session-running"
    assert contents(project) == before


def test_an_open_session_is_named_by_the_preview_and_stops_all_before_any_write(wrecked, api, home, monkeypatch):
    running = DshState(unbridged_pids=frozenset({1}), unbridged_open_ids=frozenset({"s"}))
    for module in ("trash_app.trash.trees", "sessions_app.dsh.bridge.handover"):
        monkeypatch.setattr(f"{module}.dsh_state", lambda home, fresh=False: running)
    assert "open in DSH" in json.dumps(api.post("/files/rollback", sessionId="s"))
    assert all("open in DSH" in file["reasons"][0] for file in api.get("/session/changes", sessionId="s")["files"])
    assert api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 3 FILES") == "session-running"
    assert not home.trash.exists()


@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_a_fault_at_any_step_changes_all_files_or_none(wrecked, home, project, admin, fault):
    before, after = contents(project), {"a.txt": LINES, "b.txt": "keep\nthis\n"}
    for trial in every_step(fault):
        for name, content in before.items():
            (project / name).write_bytes(content.encode())
        trashed = len(list(home.trash.glob("*/files-s/*")))
        trial.run(lambda: roll_back(admin, home, RollbackRequest("s"), YES))
        sync()
        assert contents(project) in (before, after)
        kept = sorted(home.trash.glob("*/files-s/*"))[trashed:]
        expected = sorted(before.values()) if contents(project) == after else []
        assert sorted(path.read_bytes().decode() for path in kept) == expected


@pytest.mark.slow
def test_the_command(wrecked, run, project):
    plan = run("rollback", "s", "--file", "b.txt", "--from-turn", "2").stdout
    assert "+this\n" in plan and '--confirm "ROLL BACK 1 FILES"' in plan
    run("rollback", "s", "--file", "b.txt", "--confirm", "yes", status=1)
    assert "trash restore" in run("rollback", "s", "--file", "b.txt", "--confirm", "ROLL BACK 1 FILES").stdout
    assert contents(project)["b.txt"] == "keep\nthis\n"
    assert "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,1 @@\n+new\n" in run("changes", "s", "--from-turn", "2").stdout


@pytest.mark.parametrize("name", ["v0-web", "v0-plain", "v3-web", "upgraded", "v4-lineage"])
def test_the_samples_of_every_format(stage, api, stopped_dsh, name):
    stage(name)
    sync()
    statuses = set()
    for session in api.get("/sessions")["sessions"]:
        files = api.get("/session/changes", sessionId=session["sessionId"])["files"]
        texts = {file["path"]: Path(file["path"]).read_text("utf-8") for file in files}
        if files:
            api.post("/files/rollback", sessionId=session["sessionId"], confirm=f"ROLL BACK {len(files)} FILES")
        for file in files:
            statuses.add(file["status"])
            if file["status"] == "created":
                assert not os.path.exists(file["path"])
            else:
                [(old, new)] = re.findall(r"^-(?!-- )(.*)\n\+(.*)", file["diff"], re.MULTILINE)
                assert Path(file["path"]).read_text("utf-8") == texts[file["path"]].replace(new, old)
    assert statuses == {"created", "modified"}


@pytest.mark.parametrize("name", ["a.txt", "new.txt"])
def test_a_file_that_is_edited_between_the_plan_and_the_write_is_kept(wrecked, api, project, monkeypatch, name):
    approves = Change.approves

    def then_edit(*arguments):
        (project / name).write_bytes(b"typed just now\n")
        return approves(*arguments)

    expected = contents(project) | {name: "typed just now\n"}
    monkeypatch.setattr(Change, "approves", then_edit)
    api.refused("POST", "/files/rollback", sessionId="s", confirm="ROLL BACK 3 FILES")
    assert contents(project) == expected


def test_the_plan_says_what_stays(wrecked, api, home, project):
    wrecked.prompt("three").shell("rm notes.txt").reply("ok").save(home)
    stays = api.post("/files/rollback", sessionId="s", paths=["a.txt"])["stays"]
    assert stays[0]["name"] == "notes.txt" and "2 other files" in stays[1]["reason"]


def confirmed(api, route, **fields):
    return api.post(route, confirm=api.post(route, **fields)["confirm"], **fields)


@pytest.mark.parametrize("is_original_gone", [False, True])
@pytest.mark.parametrize("years", [-5, 5])
def test_after_a_move_a_lookalike_is_not_the_sessions_file(home, project, api, stopped_dsh, is_original_gone, years):
    log = Log("s", project).prompt("x").write("pkg/__init__.py", "").put("shop/pkg/__init__.py", "").reply("ok")
    log.save(home)
    moment = log.time / 1000 + years * 365 * 86400
    os.utime(project / "shop/pkg/__init__.py", (moment, moment))
    if is_original_gone:
        (project / "pkg/__init__.py").unlink()
    confirmed(api, "/sessions/move", sessionIds=["s"], to=str(project / "shop"))
    assert "moved" in reasons(api)["__init__.py"]


def test_undo_follows_a_folder_that_has_moved(wrecked, api, project):
    before, done = contents(project), go(api)
    new = project.rename(project.with_name("renamed"))
    confirmed(api, "/sessions/move", sessionIds=["s"], to=str(new))
    for entry in done["entryIds"]:
        api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert contents(new) == before and not project.exists()


@pytest.mark.parametrize("forgotten", ["audit", "mark"])
def test_a_repair_does_not_hide_that_edits_were_lost(home, project, api, stopped_dsh, forgotten):
    log = Log("s", project).put("f", LINES)
    for number, new in ((5, "five"), (15, "LOST"), (25, "last")):
        log.prompt("x").edit("f", f"line {number}\n", f"{new}\n").reply("ok")
    log.lines = [b"garbled\n" if b"LOST" in line else line for line in log.lines]
    path = log.save(home, "session.v4.jsonl")
    confirmed(api, "/sessions/repair", sessionIds=["s"])
    if forgotten == "audit":
        home.audit_file.unlink()
    else:
        # As an earlier release left it.
        path.write_bytes(path.read_bytes().replace(b"dshadmin-repair-loss", b""))
    assert "is lost" in reasons(api)["f"]
    assert "is lost" in api.get("/session/changes", sessionId="s")["files"][0]["leftOut"]
    assert forgotten == "mark" or not reasons(api, fromTurn=3)


def test_rolling_back_after_the_agent_has_tried_again(wrecked, api, pages, home, project):
    go(api, fromTurn=2, paths=["a.txt"])
    assert ">partly rolled back<" in pages.get("/admin/session/s/changes/").text
    wrecked.time = int(time.time() + 60) * 1000
    wrecked.prompt("again").read("a.txt").edit("a.txt", "line 20", "twenty").reply("ok").save(home)
    sync()
    assert "rolled back<" not in pages.get("/admin/session/s/changes/").text
    assert "-line 20\n+twenty\n" in pages.get("/admin/session/s/changes/patch/").text
    go(api, paths=["a.txt"])
    assert contents(project)["a.txt"] == LINES


@pytest.mark.parametrize("places", [1, 2])
def test_many_edits_of_a_long_file_keep_few_copies_of_it(places):
    text = "".join(f"row {number} {'x' * 1000}\n" for number in range(200)) * places
    lines = dict(enumerate(text.splitlines(), 1))
    edits = [FileEdit("f", 1, 1, Replace(f"row {number} ", f"ROW {number} ", True)) for number in range(200)]
    tracemalloc.start()
    links = follow([Look("f", 0, 1, lines, len(lines)), *edits])
    restored, (_, peak) = undo(links, text.replace("row", "ROW"), is_untouched=True), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert restored == text and peak < 25 * len(text)


def test_many_edits_of_a_long_file_are_merged_at_once_with_a_change_by_hand(monkeypatch):
    text = "".join(f"row {number} {'x' * 200}\n\n\n" for number in range(200))
    lines = dict(enumerate(text.splitlines(), 1))
    edits = [FileEdit("f", 1, 1, Replace(f"row {number} ", f"ROW {number} ")) for number in range(0, 200, 2)]
    links, merges = follow([Look("f", 0, 1, lines, len(lines)), *edits]), []
    monkeypatch.setattr(reversal, "merged", lambda *texts: merges.append(1) or merged(*texts))
    edited = links[-1].texts[0].after
    assert undo(links, edited.replace("row 77 ", "mine "), is_untouched=False) == text.replace("row 77 ", "mine ")
    with pytest.raises(Refusal, match="overlaps"):
        undo(links, edited.replace("ROW 76 ", "mine "), is_untouched=False)
    assert len(merges) < 20


def test_few_versions_of_a_long_file_are_recalled_to_merge_it():
    text = "".join(f"row {number} {'x' * 200}\n\n\n" for number in range(200))
    lines = dict(enumerate(text.splitlines(), 1))
    edits = [FileEdit("f", 1, 1, Replace(f"row {number} ", f"row {number}: ")) for number in range(0, 200, 2)]
    links, recalled = follow([Look("f", 0, 1, lines, len(lines)), *edits]), []
    edited, recall = links[-1].texts[0].after, links[0].recall
    links = [replace(link, recall=lambda label: recalled.append(label) or recall(label)) for link in links]
    assert undo(links, f"mine\n{edited}", is_untouched=False) == f"mine\n{text}"
    assert len(recalled) < 30


def test_a_file_that_was_also_changed_through_a_link_is_not_rolled_back(home, project, api):
    need_links()
    (project / "link.txt").symlink_to(project / "a.txt")
    log = Log("s", project).put("a.txt", LINES).prompt("one").read("a.txt").edit("a.txt", "line 5\n", "five\n")
    log.read("link.txt").edit("link.txt", "line 20\n", "twenty\n").reply("ok").save(home)
    sync()
    assert "under another name" in reasons(api)["a.txt"]
