import json
import os
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import slug
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.writer import frame, intact_lines
from sessions_app.models import Session
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import found_in, sync
from tests.support.registry import save_registry
from tests.support.samples import SAMPLE_NAMES, digests
from trash_app.mending.move import actions
from trash_app.mending.move.actions import move_sessions
from trash_app.trash.plans.plan import YES

ROUTE = "/sessions/move"


@pytest.fixture
def new(tmp_path):
    (folder := tmp_path.resolve() / "新 place").mkdir()
    return folder


def move(api, to, **choice):
    plan = api.post(ROUTE, to=str(to), **choice)
    return api.post(ROUTE, to=str(to), confirm=plan["confirm"], **choice)


def undo(api, reply):
    for entry_id in reply["entryIds"]:
        api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")


def folders():
    return dict(Session.objects.values_list("session_id", "cwd"))


def groups(home):
    return {space.path: (space.title, list(space.session_ids)) for space in read_registry(home).workspaces}


def files_of(api, session_id):
    return {file["path"]: file for file in api.get("/session", sessionId=session_id)["session"]["files"]}


def save_record(home, session_id, cwd, **rows):
    home.projections.mkdir(parents=True, exist_ok=True)
    record = {"identity": {"cwd": str(cwd)}, "rows": {name: {"val": value} for name, value in rows.items()}}
    home.projection_file(session_id).write_text(json.dumps({"record": record}))


def test_a_tree_moves_with_its_workspace_and_what_people_added(home, project, family, new, api):
    save_registry(home, {project: ["fork", "root"]}, pinned=["root"])
    api.post("/sessions/tag", sessionIds=["root"], add=["keep"])
    before = digests(home.root)
    plan = api.post(ROUTE, sessionIds=["root", "child"], to=f' "{new}" ')
    assert (plan["dryRun"], plan["confirm"], digests(home.root)) == (True, "MOVE 1 SESSIONS", before)
    assert [line["id"] for line in plan["stays"]] == ["fork", None]
    assert api.refused("POST", ROUTE, sessionIds=["root"], to=str(new), confirm="MOVE 2 SESSIONS") == "confirm-mismatch"

    move(api, new, sessionIds=["root"])
    assert folders() == dict.fromkeys(["root", "child", "grandchild"], str(new)) | {"fork": str(project)}
    assert {path.name for path in (home.sessions / slug(str(new))).iterdir()} == {"root", "child", "grandchild"}
    assert groups(home) == {str(new): ("Workspace 0", ["root"]), str(project): ("Workspace 0", ["fork"])}
    session = api.get("/session", sessionId="root")["session"]
    assert (session["title"], session["pinned"], session["tags"]) == ("Quokka ledger", True, ["keep"])
    assert [line.action for line in read_audit(home).lines] == ["sessions-moved"]
    assert move(api, new, sessionIds=["root"])["sessions"][0]["status"] == "unchanged"


def test_undo_brings_back_every_byte_and_the_workspace(home, project, family, new, api):
    save_registry(home, {project: ["fork", "root"]})
    save_record(home, "root", project, title="Quokka ledger", workingDirectory=str(project))
    before = digests(home.sessions), digests(home.projections)
    undo(api, move(api, new, **{"from": str(project)}))
    assert (digests(home.sessions), digests(home.projections)) == before
    assert groups(home)[str(project)][1] == ["fork", "root"]
    assert groups(home)[str(new)][1] == []
    assert str(project / "read.txt") in files_of(api, "root")


def test_everything_under_a_folder_keeps_its_place_below_the_new_one(home, project, new, api):
    for name, cwd in {
        "a": project,
        "b": project,
        "c": project / "sub",
        "d": project / "lost",
        "e": f"{project}2",
    }.items():
        Log(name, cwd).prompt("x").reply("y").save(home)
    save_registry(home, {project: ["b", "a"]})
    (new / "sub").mkdir()
    reply = move(api, new, **{"from": f"{project}/"})
    assert {row["sessionId"]: row["code"] for row in reply["sessions"]} == dict.fromkeys("abc") | {"d": "not-found"}
    assert [folders()[name] for name in "acde"] == [str(new), str(new / "sub"), str(project / "lost"), f"{project}2"]
    assert groups(home)[str(new)][1] == ["b", "a"]


def test_older_generations_and_cache_records_follow(home, project, new, api):
    log = Log("a", project).prompt("x").reply("y")
    log.save(home, "session.v3.jsonl.zstd")
    log.save(home)
    catalog = {"head": {"values": [{"childId": "cached", "label": "Remote"}]}}
    save_record(home, "a", project, title="Named", workingDirectory=str(project), subagentCatalog=catalog)
    save_record(home, "cached", project, turnOutline={"turns": [{"response": "See `notes.md`"}]})
    move(api, new, sessionIds=["a"])
    assert [json.loads(next(intact_lines(path)))["cwd"] for path in home.sessions.glob("*/a/*.zstd")] == [str(new)] * 2
    assert str(project) not in home.projection_file("a").read_text()
    assert folders() == {"a": str(new), "cached": str(new)}
    (new / "notes.md").touch()
    assert str(new / "notes.md") in files_of(api, "a")


def test_files_are_found_at_their_new_place_after_two_moves_and_a_rebuild(home, project, tmp_path, api):
    outside = tmp_path.resolve() / "outside.txt"
    outside.write_text("far")
    log = Log("a", project).prompt("go").write("made.txt", "made").write("gone.txt", "gone").read(str(outside))
    log.shell(f"touch {project.as_posix()}/shell.txt").put("shell.txt", "").reply("done").save(home)
    (project / "gone.txt").unlink()
    api.post("/files/delete", sessionId="a", paths=["gone.txt"], confirm="DELETE FILES a")
    place = project
    for name in ("second", "third"):
        place = place.rename(tmp_path.resolve() / name)
        move(api, place, sessionIds=["a"])
    for is_rebuilt in (False, True):
        sync(full=is_rebuilt)
        files = files_of(api, "a")
        assert set(files) == {str(place / "made.txt"), str(place / "shell.txt"), str(outside)}
        assert all(file["exists"] for file in files.values())
        assert files[str(place / "made.txt")]["deletable"]
        assert [row["sessionId"] for row in api.get("/files", path=str(place / "made.txt"))["sessions"]] == ["a"]


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_real_sessions_show_the_same_files_and_changes_after_a_move(home, stage, api, name):
    def shown(folder):
        ids = sorted(Session.objects.filter(is_primary=True).values_list("session_id", flat=True))
        changes = [api.get("/session/changes", sessionId=session_id)["files"] for session_id in ids]
        files = [list(files_of(api, session_id).values()) for session_id in ids]
        return json.dumps([files, changes], indent=1).replace(json.dumps(str(folder))[1:-1], "<projects>")

    stage(name)
    sync()
    old = home.root.parent / "projects"
    before, findings = shown(old), api.get("/doctor")["findings"]
    new = old.rename(old.with_name("elsewhere"))
    assert {row["status"] for row in move(api, new, **{"from": str(old)})["sessions"]} == {"done"}
    assert shown(new) == before
    assert [row["kind"] for row in api.get("/doctor")["findings"]] == [row["kind"] for row in findings]


def test_the_original_in_the_trash_is_not_taken_for_another_session(project, family, new, api):
    before = files_of(api, "root")
    move(api, new, sessionIds=["root"])
    move(api, project, sessionIds=["root"])
    assert files_of(api, "root") == before
    api.post("/files/rollback", sessionId="root", paths=[str(project / "edited.txt")], confirm="ROLL BACK 1 FILES")
    assert (project / "edited.txt").read_text() == "old"


def test_a_file_is_rolled_back_at_its_new_place(project, family, api):
    new = project.rename(project.with_name("renamed"))
    move(api, new, sessionIds=["root"])
    api.post("/files/rollback", sessionId="root", paths=[str(new / "edited.txt")], confirm="ROLL BACK 1 FILES")
    assert (new / "edited.txt").read_text() == "old"


def test_files_follow_a_repair_that_gives_a_session_its_folder(home, project, api):
    foreign = "/home/li" if os.name == "nt" else "C:\\li"
    log = Log("a", foreign).prompt("go").call("write", {"file_path": f"{foreign}/a.txt", "content": "x"}, "ok")
    log.reply("done").save(home)
    api.post("/sessions/repair", sessionIds=["a"], cwd=str(project), confirm="REPAIR 1 SESSIONS")
    assert set(files_of(api, "a")) == {str(project / "a.txt")}


def test_what_is_written_to_the_old_folder_after_the_move_is_listed_there(home, project, new, api):
    log = Log("a", project).prompt("go").reply("done")
    log.save(home)
    move(api, new, sessionIds=["a"])
    log.time, known = 2**42, len(log.frames)
    log.prompt("again").write("late.txt", "late").reply("done")
    with open(Session.objects.get(session_id="a").log_path, "ab") as file:
        file.writelines(log.frames[known:])
    sync()
    assert set(files_of(api, "a")) == {str(project / "late.txt")}


@pytest.mark.parametrize("rule", ["sessionId", "workspace"])
def test_an_excluded_session_stays_out_of_search(project, family, new, api, rule):
    api.post("/exclude", **{rule: "root" if rule == "sessionId" else str(project)})
    reply = move(api, new, **{"from": str(project)})
    assert "stays out of search" in next(row for row in reply["sessions"] if row["sessionId"] == "root")["warnings"][0]
    api.post("/trash/permanently-delete-batch", ids=reply["entryIds"], confirm="PURGE 2 ITEMS")
    for is_rebuilt in (False, True):
        sync(full=is_rebuilt)
        assert not found_in(api, "zebracorns") and not found_in(api, "dug")
    api.post("/exclude", excluded=False, **{rule: "root" if rule == "sessionId" else str(project)})
    if rule == "workspace":
        api.post("/exclude", excluded=False, workspace=str(new))
    assert found_in(api, "zebracorns")


@pytest.mark.parametrize("hidden", [".", "private"])
def test_an_exclusion_follows_its_folder_to_later_sessions(home, project, family, new, api, hidden):
    Log("early", new / hidden).prompt("aardwolf").reply("ok").save(home)
    api.post("/exclude", workspace=str(project / hidden))
    assert f"{new / hidden} is excluded" in move(api, new, **{"from": str(project)})["sessions"][0]["changes"][-1]
    assert not found_in(api, "aardwolf")
    Log("later", new / hidden).prompt("aardwolf").reply("ok").save(home)
    Log("beside", new / "public").prompt("bandicoot").reply("ok").save(home)
    sync()
    assert not found_in(api, "aardwolf") and bool(found_in(api, "bandicoot")) == (hidden == "private")


def test_bad_requests_change_nothing(home, project, family, new, api):
    before, to = digests(home.root), str(new)
    for code, fields in [
        ("bad-request", {"to": to}),
        ("bad-request", {"to": to, "sessionIds": ["root"], "from": str(project)}),
        ("bad-request", {"to": "relative", "sessionIds": ["root"]}),
        ("bad-request", {"to": f"{to}\0", "sessionIds": ["root"]}),
        ("bad-request", {"to": to, "sessionIds": ["child"]}),
        ("not-found", {"to": str(new / "absent"), "sessionIds": ["root"]}),
        ("not-found", {"to": str(project / "read.txt"), "sessionIds": ["root"]}),
        ("not-found", {"to": to, "sessionIds": ["nobody"]}),
        ("not-found", {"to": to, "from": str(new / "absent")}),
    ]:
        assert api.refused("POST", ROUTE, confirm="MOVE 1 SESSIONS", **fields) == code, fields
    assert api.as_role("viewer").send("POST", ROUTE, sessionIds=["root"], to=to).status_code == 403
    assert digests(home.root) == before


def test_a_session_that_dsh_holds_or_that_is_damaged_stays(home, project, family, new, api):
    request = {"sessionIds": ["root"], "to": str(new), "confirm": "MOVE 1 SESSIONS"}
    with hold_writer_locks(home.sessions.glob("*/grandchild")):
        assert api.refused("POST", ROUTE, **request) == "session-running"
    [log] = home.sessions.glob("*/child/*.zstd")
    log.write_bytes(log.read_bytes() + b"not a frame" + frame(b"{}\n"))
    assert api.refused("POST", ROUTE, **request) == "upstream-error"
    assert set(folders().values()) == {str(project)}


@pytest.mark.slow
@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_a_move_is_whole_or_absent_after_a_fault_at_any_step(
    home, project, new, admin, stopped_dsh, monkeypatch, fault
):
    monkeypatch.setattr(actions, "dsh_state", lambda home, fresh: DshState())
    root = Log("root", project).prompt("go")
    child = root.subagent("child", "Helper").prompt("help").reply("helped")
    root.reply("done")
    outcomes = set()
    # As in any command, the database is open before the verb starts.
    sync()
    for trial in every_step(fault):
        shutil.rmtree(home.root)
        logs = [log.save(home).read_bytes() for log in (root, child)]
        save_registry(home, {project: ["root"]})
        save_record(home, "root", project, title="Named")
        trial.run(lambda: move_sessions(admin, home, ["root"], "", str(new), YES))
        assert all(len(list(home.sessions.glob(f"*/{name}"))) <= 1 for name in ("root", "child"))
        sync()
        has_moved = [line.action for line in read_audit(home).lines] == ["sessions-moved"]
        place = str(new if has_moved else project)
        assert folders() == {"root": place, "child": place}
        assert json.loads(home.projection_file("root").read_bytes())["record"]["identity"]["cwd"] == place
        assert set(logs) <= {path.read_bytes() for path in home.root.rglob("*.zstd")}
        holders = [path for path, (_, ids) in groups(home).items() if "root" in ids]
        # A failed write of the sidebar is reported, and is not tried again.
        assert holders == [place] or (fault == FAIL and len(holders) <= 1)
        outcomes.add(has_moved)
    assert outcomes == {True, False}


@pytest.mark.slow
def test_the_command_previews_and_then_moves(project, family, new, run):
    arguments = ["move", "--from", project, "--to", new]
    assert '--confirm "MOVE 2 SESSIONS"' in run(*arguments).stdout
    assert "dshadmin trash restore" in run(*arguments, "--confirm", "MOVE 2 SESSIONS").stdout
    assert set(folders().values()) == {str(new)}


def test_a_log_that_cannot_be_rewritten_whole_is_refused_in_the_preview(home, project, new, api):
    Log("future", project, version=9).prompt("x").save(home, "session.v9.jsonl.zstd")
    log = Log("damaged", project).prompt("x").reply("y").save(home)
    log.write_bytes(log.read_bytes() + b"not a frame" * 9)
    with hold_writer_locks([Log("open", project).prompt("x").save(home).parent]):
        plan = api.post(ROUTE, to=str(new), sessionIds=["future", "damaged", "open"])
    assert [each["code"] for each in plan["sessions"]] == ["unsupported", "upstream-error", "session-running"]
