"""Rolling back with a recording, one turn or a range, and what is offered without one."""

import os
import re
import shutil
import sys
import tracemalloc
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from dshadmin.demo.recording import recorded
from sessions_app.dsh.recordings.store import Gap, RecordedChange, RecordingEntry, Rival, store_folder
from tests.support.clients import logged_in
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import sync
from tests.support.random_patches import KEY, git
from tests.support.random_shell import picture
from tests.support.recordings import write_span
from tests.trash_app.rollback.test_rollback import LINES, confirmed, go, reasons
from trash_app.models import TrashEntry
from trash_app.rollback.actions import RollbackRequest, roll_back
from trash_app.trash.plans.plan import PREVIEW, YES
from trash_app.trash.restores import restore_entries

TAB = "/admin/session/s/changes/"
on_posix = pytest.mark.skipif(os.name == "nt", reason="needs modes and links")
pytestmark = pytest.mark.usefixtures("stopped_dsh")


@pytest.fixture
def log(project):
    return Log("s", project).put("a.txt", LINES).put("src/b.txt", "\ufeffb\r\nc\n").put("src/deep/c.txt", "c\n")


def turn(home, log, command, work, **fields):
    log.prompt("go")
    with recorded(home, log, **fields) as folder:
        log.shell(command)
        work(folder)
    log.reply("ok").save(home)
    sync()


def swap(name, old, new):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes().replace(old.encode(), new.encode()))


def undo(api, done):
    plan = api.post("/trash/restore-batch", ids=done["entryIds"], dryRun=True)
    reply = api.post("/trash/restore-batch", ids=done["entryIds"], confirm=plan["confirm"])
    assert all(result["ok"] for result in reply["results"]), reply
    return reply


def changes(api, **fields):
    return {Path(file["path"]).name: file for file in api.get("/session/changes", sessionId="s", **fields)["files"]}


@pytest.fixture
def havoc(home, log, project):
    """The workspace as it was, before one command changed every kind of thing in it."""
    (project / "empty").mkdir()
    (project / "src" / "raw.bin").write_bytes(bytes(range(256)))
    log.put("run.sh", "echo\n").put("private/key", "k\n").put("turns/x", "x\n").put("flat", "f\n")
    if os.name != "nt":
        (project / "src").chmod(0o750)
        (project / "link").symlink_to("a.txt")
    if sys.platform == "linux":
        (project / os.fsdecode(b"caf\xe9")).write_bytes(b"caf\xe9\n")
    before = picture(project)

    def work(folder):
        for name in ("src", "empty", "turns"):
            shutil.rmtree(folder / name)
        for path in [folder / "flat", *folder.glob("caf*")]:
            path.unlink()
        log.put("out/deep/made.txt", "m\n").put("flat/inner", "i\n")
        swap("a.txt", "line 5\n", "five\n")(folder)
        if os.name != "nt":
            (folder / "run.sh").chmod(0o755)
            (folder / "private").chmod(0o700)
            (folder / "link").unlink()
            (folder / "link").symlink_to("nowhere")
            (folder / "turns").symlink_to("private")

    turn(home, log, "make havoc", work)
    return before


def test_bytes_modes_links_and_folders_come_back_and_undo_swaps_them_again(havoc, api, home, project):
    wrecked = picture(project)
    assert not reasons(api)
    done = go(api)
    assert picture(project) == havoc and str(project / "out") in done["folders"]
    assert all("already" in reason for reason in reasons(api).values())
    undo(api, done)
    assert picture(project) == wrecked and not reasons(api)
    undo(api, {"entryIds": [entry["id"] for entry in api.get("/trash")["entries"]]})
    # What only went to the trash has come back for good.
    assert {name: thing for name, thing in picture(project).items() if not name.startswith("out")} == havoc


@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_a_fault_at_any_step_changes_everything_or_nothing(home, log, project, admin, fault):
    before = picture(project)

    def work(folder):
        shutil.rmtree(folder / "src" / "deep")
        (folder / "src").chmod(0o700)
        log.put("out/made", "m\n")

    turn(home, log, "make havoc", work)
    wrecked = picture(project)
    for trial in every_step(fault):
        trial.run(lambda: roll_back(admin, home, RollbackRequest("s"), YES))
        sync()
        assert picture(project) in (before, wrecked)
        if picture(project) == before:
            entries = TrashEntry.objects.filter(action="files-rolled-back")
            restore_entries(admin, home, [entry.pk for entry in entries], YES)
        assert picture(project) == wrecked


def test_changes_show_the_command_and_a_viewer_sees_paths_only(havoc, api, pages):
    files = changes(api)
    assert [files[name]["status"] for name in ("a.txt", "c.txt", "made.txt")] == ["modified", "deleted", "created"]
    assert "-line 5\n+five\n" in files["a.txt"]["diff"] and files["a.txt"]["commands"] == ["make havoc"]
    assert "src" not in files and "empty" in files
    page = pages.get(TAB).text
    assert "$ make havoc" in page and ">deleted<" in page and f"{len(files)} files changed" in page
    viewer = logged_in("viewer")
    shown = [str(changes(api.as_role("viewer"))), *(viewer.get(TAB + part).text for part in ("", "patch/"))]
    assert all("c.txt" in text and "five" not in text and "nowhere" not in text for text in shown)


def test_the_patch_has_recorded_bytes_deletions_and_modes(home, log, project, pages, api, tmp_path):
    original = shutil.copytree(Log("s", project).put("gone", "").put("env", f"KEY={KEY}\n").cwd, tmp_path / "original")
    log.prompt("x").read("src/b.txt")
    with recorded(home, log):
        log.write("src/b.txt", "b\nd\n")

    def work(folder):
        for name in ("gone", "src/deep/c.txt"):
            (folder / name).unlink()
        (folder / "a.txt").chmod(0o755)

    turn(home, log.reply("ok"), "tidy", work)
    assert git(original, "apply", given=pages.get(f"{TAB}patch/").content).returncode == 0
    (original / "src" / "deep").mkdir(exist_ok=True)
    assert picture(original) == picture(project)
    turn(home, log, "rm env", lambda folder: (folder / "env").unlink())
    assert "credential" in changes(api)["env"]["leftOut"] and KEY not in str(changes(api)) + str(go(api))
    assert (project / "src/b.txt").read_bytes().decode() == "\ufeffb\r\nc\n"


@pytest.mark.parametrize("is_recorded", [False, True])
def test_one_turn_in_the_middle_and_then_the_rest(home, log, project, api, pages, run, is_recorded):
    for old, new in (("line 5\n", "five\n"), ("line 15\n", "fifteen\n"), ("line 25\n", "end\n"), ("five", "5")):
        if is_recorded:
            turn(home, log, "sed", swap("a.txt", old, new))
        else:
            log.prompt("x").read("a.txt").edit("a.txt", old, new).reply("ok").save(home)
    patch = run("changes", "s", "--from-turn", "2", "--to-turn", "2").stdout
    assert re.findall(r"^\+(\w+)", patch, re.MULTILINE) == ["fifteen"]
    assert "changes/?turn=2&amp;to=2" in pages.get("/admin/session/s/").text
    assert "overlaps" in reasons(api, toTurn=1)["a.txt"]
    assert api.refused("POST", "/files/rollback", sessionId="s", fromTurn=3, toTurn=2) == "bad-request"
    go(api, fromTurn=2, toTurn=2)
    assert (project / "a.txt").read_text() == LINES.replace("line 5\n", "5\n").replace("line 25", "end")
    assert [">rolled back<" in pages.get(f"{TAB}?turn={n}&to={n}").text for n in (1, 2, 3)] == [False, True, False]
    go(api)
    assert (project / "a.txt").read_text() == LINES


@pytest.mark.parametrize("is_recorded", [False, True])
def test_the_agent_tries_again_and_again(home, log, project, api, is_recorded):
    before = picture(project)
    for attempt in ("one", "two", "three"):
        if is_recorded:
            turn(home, log, "sed", swap("a.txt", "line 5\n", f"{attempt}\n"))
            turn(home, log, "sed", lambda folder: log.put("new", "1\n").put("a.txt", "all new\n"))
        else:
            log.prompt("x").read("a.txt", limit=9).edit("a.txt", "line 5\n", f"{attempt}\n").write("new", attempt)
            log.reply("ok").save(home)
        assert go(api)["count"] == 2 and picture(project) == before


def test_changes_that_came_to_nothing_count_again_once_the_later_one_is_rolled_back(home, log, project, api, pages):
    def make(folder):
        (folder / "made").mkdir()
        (folder / "made/x").write_bytes(b"x\n")
        swap("a.txt", "line 5\n", "five\n")(folder)
        swap("src/deep/c.txt", "c", "d")(folder)

    def take_back(folder):
        shutil.rmtree(folder / "made")
        swap("a.txt", "five\n", "line 5\n")(folder)
        swap("src/deep/c.txt", "d", "e")(folder)

    before = picture(project)
    turn(home, log, "./make", make)
    turn(home, log, "git checkout . && git clean -fd", take_back)
    assert set(changes(api)) == {"c.txt"}
    go(api, fromTurn=2)
    files, tab = changes(api), pages.get(TAB).text
    assert (files["x"]["status"], files["a.txt"]["added"]) == ("created", 1) and files["a.txt"]["leftOut"]
    assert "made/x" in tab and tab.count(">partly rolled back<") == 1 and ">rolled back<" not in tab
    go(api)
    assert picture(project) == before


@pytest.mark.parametrize("folder", ["node_modules", "env"])
@pytest.mark.parametrize("command", ["sed -i s/one/two/ {}/lib/x.js", "rm -rf {}"])
def test_a_recorded_command_still_names_what_it_hit_in_a_skipped_folder(home, log, project, api, folder, command):
    name = f"{folder}/lib/x.js"
    log.put(name, "one\n").put("env/pyvenv.cfg", "").prompt("go").read(name).shell(command.format(folder))
    log.reply("ok").save(home)
    if command.startswith("rm"):
        shutil.rmtree(project / folder)
        seen = [RecordedChange(folder, RecordingEntry("unkept", why="skipped"), None)]
    else:
        (project / name).write_bytes(b"two\n")
        seen = []
    write_span(home, "s", log.last_call[0], seen)
    sync()
    plan = api.post("/files/rollback", sessionId="s")
    assert [file["path"] for file in plan["unrecorded"]] == [str(project / name)]
    go(api, putBack=[name])
    assert (project / name).read_bytes() == b"one\n"


def test_logged_edits_and_recorded_commands_make_one_history(home, log, project, api):
    log.prompt("x").read("a.txt").edit("a.txt", "line 5\n", "five\n").reply("ok")
    turn(home, log, "rm a.txt", lambda folder: (folder / "a.txt").unlink())
    assert not api.get("/session/changes", sessionId="s")["unrecorded"]
    go(api)
    assert (project / "a.txt").read_text() == LINES


def test_later_work_is_kept_or_asked_about(home, log, project, api):
    def work(folder):
        swap("a.txt", "line 5\n", "five\n")(folder)
        log.put("out/made", "m\n").put("src/b.txt", "theirs\n")

    turn(home, log, "tidy", work)
    swap("a.txt", "line 20", "by hand")(project)
    log.put("out/mine", "mine\n").put("src/b.txt", "mine\n")
    assert reasons(api).keys() == {"b.txt"}
    assert [(Path(each["path"]).name, each["source"]) for each in go(api)["putBack"]] == [("b.txt", "recording")]
    assert (project / "a.txt").read_text() == LINES.replace("line 20", "by hand")
    assert os.listdir(project / "out") == ["mine"] and (project / "src/b.txt").read_text() == "mine\n"
    done = go(api, putBack=["src/b.txt"])
    assert (project / "src/b.txt").read_bytes().decode() == "\ufeffb\r\nc\n"
    undo(api, done)
    assert (project / "src/b.txt").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"rivals": (Rival("t", "c"),)}, "Another session"),
        ({"is_job": True}, "job"),
        ({"gap": Gap.INTERRUPTED}, "stopped"),
    ],
)
def test_what_another_may_have_done_is_only_offered(home, log, project, api, fields, words):
    turn(home, log, "sed", swap("a.txt", "line 5\n", "five\n"), **fields)
    assert words in reasons(api)["a.txt"] and words in changes(api)["a.txt"]["leftOut"]
    assert go(api, putBack=["a.txt"])["count"] == 1 and (project / "a.txt").read_text() == LINES


def test_one_file_of_a_removed_folder_and_then_the_folder(home, log, project, api):
    before = picture(project)
    turn(home, log, "rm -r src", lambda folder: shutil.rmtree(folder / "src"))
    go(api, paths=["src/deep/c.txt"])
    assert os.listdir(project / "src") == ["deep"] and reasons(api).keys() == {"c.txt"}
    go(api, paths=["src/b.txt"])
    assert picture(project) == before


@on_posix
def test_nothing_is_put_back_through_a_link_or_from_an_erased_recording(home, log, project, api, tmp_path):
    turn(home, log, "rm -r src a.txt", lambda folder: (shutil.rmtree(folder / "src"), (folder / "a.txt").unlink()))
    (outside := tmp_path / "outside").mkdir()
    (project / "src").symlink_to(outside)
    assert reasons(api).keys() == {"b.txt", "c.txt"}
    assert go(api, putBack=[])["count"] == 1 and not os.listdir(outside)
    (project / "src").unlink()
    shutil.rmtree(store_folder(home) / "contents")
    assert "is gone" in reasons(api)["b.txt"]


@pytest.mark.parametrize("came_along", [False, True])
def test_after_a_move_only_in_the_folder_that_came_along(home, log, project, api, came_along):
    turn(home, log, "rm a.txt", lambda folder: (folder / "a.txt").unlink())
    new = project.with_name("new")
    project.rename(new) if came_along else new.mkdir()
    confirmed(api, "/sessions/move", sessionIds=["s"], to=str(new))
    if came_along:
        assert go(api)["count"] == 1 and (new / "a.txt").read_text() == LINES
    else:
        assert "moved" in reasons(api)["a.txt"]


def test_a_private_workspace_inside_the_recorded_one_is_neither_shown_nor_rolled_back(home, log, project, api):
    Log("inner", project / "src").prompt("x").reply("ok").save(home)
    turn(home, log, "tidy", lambda folder: log.put("a.txt", "").put("src/b.txt", ""))
    api.post("/private", workspace=str(project / "src"))
    operator = api.as_role("operator")
    assert changes(api).keys() == {"a.txt", "b.txt"} and changes(operator).keys() == {"a.txt"}
    assert go(operator)["count"] == 1 and not (project / "src/b.txt").read_bytes()


def test_what_a_private_session_may_have_done_meanwhile_is_for_admins(home, log, project, api):
    Log("other", project).prompt("x").reply("ok").save(home)
    turn(home, log, "tidy", lambda folder: log.put("a.txt", ""))
    turn(home, log, "npm start", lambda folder: log.put("offer.txt", "salary\n"), rivals=(Rival("other", "c"),))
    operator = api.as_role("operator")
    assert changes(operator).keys() == {"a.txt", "offer.txt"}
    api.post("/private", sessionId="other")
    assert changes(api).keys() == {"a.txt", "offer.txt"} and changes(operator).keys() == {"a.txt"}
    assert "salary" not in str(operator.post("/files/rollback", sessionId="s", putBack=["offer.txt"]))


def test_one_printed_command_undoes_a_whole_roll_back(havoc, project, run):
    wrecked = picture(project)
    [ids] = re.findall(r"To undo: dshadmin trash restore (.+)", run("rollback", "s", "--yes").stdout)
    assert picture(project) == havoc
    run("trash", "restore", *ids.split(), "--yes")
    assert picture(project) == wrecked


def test_a_gap_shows_on_its_turn(home, log, api, pages):
    turn(home, log, "rm a.txt", lambda folder: None, gap=Gap.TOO_SLOW)
    assert "took too long" in pages.get("/admin/session/s/").text and "took too long" in pages.get(TAB).text
    plan = api.post("/files/rollback", sessionId="s")
    assert plan["gaps"] == ["Turn 1. Not recorded: reading the workspace took too long."]


def test_many_recorded_edits_of_a_long_file_keep_few_copies_of_it(home, project, admin):
    text = "".join(f"row {number} {'x' * 2000}\n" for number in range(200))
    log = Log("s", project).put("f", text).prompt("x")
    for number in range(0, 200, 3):
        with recorded(home, log):
            swap("f", f"row {number} ", f"ROW {number} ")(Path(log.shell("sed").cwd))
    log.save(home)
    roll_back(admin, home, RollbackRequest("s"), PREVIEW)
    tracemalloc.start()
    plan = roll_back(admin, home, RollbackRequest("s", reveal=True), PREVIEW)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert plan.going[0].subject.verdict.restored == text.encode() and peak < 25 * len(text)


def test_with_no_recording_the_plan_names_what_stays_broken_and_offers_what_was_read(home, log, project, api, run):
    log.put("same", "s\n").put("unread", "u\n").prompt("x").read("src/deep/c.txt").read("a.txt").read("same")
    log.shell("rm -r src unread").shell("git checkout .").put("a.txt", "old\n").reply("ok").save(home)
    shutil.rmtree(project / "src")
    plan = api.post("/files/rollback", sessionId="s")
    named = {Path(file["path"]).name: bool(file["readAt"]) for file in plan["unrecorded"]}
    assert named == {"a.txt": True, "src": False, "c.txt": True, "unread": False} and "git checkout" in plan["gaps"][0]
    assert "unread" in run("rollback", "s", "--yes", status=1).stderr
    assert re.search(
        r"Put back as last read. The text is from 2026-.* ago\.\t--put-back a.txt", run("rollback", "s").stdout
    )
    assert (
        api.refused("POST", "/files/rollback", sessionId="s", putBack=["a.txt", "unread"], confirm="x")
        == "not-deletable"
    )
    done = go(api, putBack=["src/deep/c.txt"])
    assert (project / "src/deep/c.txt").read_text() == "c\n" and (project / "a.txt").read_text() == "old\n"
    undo(api, done)
    assert not (project / "src").exists()
    run("rollback", "s", "--put-back", "a.txt", "--yes")
    assert (project / "a.txt").read_text() == LINES
    assert "a.txt" not in str(api.post("/files/rollback", sessionId="s")["unrecorded"])


def test_redacted_text_is_not_offered(home, project, api):
    Log("s", project).put("f", "KEY=[redacted]\n").prompt("x").read("f").shell("rm f").reply("ok").save(home)
    (project / "f").unlink()
    assert not api.post("/files/rollback", sessionId="s")["putBack"]
