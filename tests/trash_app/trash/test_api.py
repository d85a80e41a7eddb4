import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.audit import append_lines
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.models import Note, Session, Tag
from tests.support.mirror import sync
from tests.support.needs import need_links
from tests.support.registry import save_registry
from tests.support.samples import SAMPLE_NAMES, digests
from trash_app.models import AuditRow, TrashEntry, TrashState
from trash_app.trash import lookup
from trash_app.trash.disk.layout import destination_for


def trash(api, session_id="root", **options):
    return api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}", **options)


def act_on_all(api, route, verb):
    ids = [entry["id"] for entry in api.get("/trash")["entries"]]
    return api.post(route, ids=ids, confirm=f"{verb} {len(ids)} ITEMS")


def files_request(*paths, **options):
    return {"sessionId": "root", "paths": list(map(str, paths)), "confirm": "DELETE FILES root", **options}


def listed(api):
    return sorted(session["sessionId"] for session in api.get("/sessions", all=True)["sessions"])


def names(paths):
    return sorted(Path(path["path"] if isinstance(path, dict) else path).name for path in paths)


def write_record(home, session_id, title, children=()):
    catalog = {"val": {"head": {"values": [{"childId": child} for child in children]}}}
    home.projections.mkdir(parents=True, exist_ok=True)
    record = {"record": {"rows": {"title": {"val": title}, "subagentCatalog": catalog}}}
    home.projection_file(session_id).write_text(json.dumps(record))


def test_inspect_says_what_moves_and_what_stays_and_changes_nothing(api, family, home):
    before = digests(home.root.parent / "projects") | digests(home.root)
    plan = api.as_role("viewer").get("/session/inspect", sessionId="root")
    assert [member["sessionId"] for member in plan["sessions"]] == ["root", "child", "grandchild"]
    assert (plan["canDelete"], plan["locked"], plan["keptForks"]) == (True, False, ["fork"])
    assert names(plan["deletableFiles"]) == ["by-child.txt", "made.txt"]
    assert names(plan["keptFiles"]) == ["edited.txt", "read.txt"]
    assert plan["keptFiles"][0]["reasons"] == ["This session did not create it."]
    assert digests(home.root.parent / "projects") | digests(home.root) == before
    trash(api)
    assert api.get("/trash")["entries"][0]["size"] == plan["size"]


def test_a_session_goes_with_its_subagents_and_leaves_forks_and_files(api, family, project):
    before = digests(project)
    reply = trash(api)
    assert (len(reply["moved"]), reply["childSessionCount"], reply["movedFiles"]) == (3, 2, [])
    assert len(reply["keptFiles"]) == 4
    assert (listed(api), digests(project)) == (["fork"], before)
    [entry] = api.get("/trash")["entries"]
    assert (entry["kind"], entry["sessionTitle"], entry["restorable"]) == ("session", "Quokka ledger", True)
    assert [entry["id"]] == reply["entryIds"]


def test_include_files_takes_only_the_deletable_ones(api, family, project):
    (project / "out/made.txt").write_text("built on since")
    assert names(trash(api, includeFiles=True)["movedFiles"]) == ["by-child.txt"]
    assert names(digests(project)) == ["edited.txt", "made.txt", "read.txt"]


def test_a_subagent_that_started_after_the_last_sync_goes_too(api, family, home):
    family.subagent("late", "Late").prompt("x").save(home)
    trash(api)
    assert listed(api) == ["fork"]


def test_projection_only_subagents_go_and_come_back(api, family, home):
    write_record(home, "root", "Root", children=["delegated"])
    write_record(home, "delegated", "Delegated")
    assert trash(api)["childSessionCount"] == 3
    assert os.listdir(home.projections) == []
    act_on_all(api, "/trash/restore-batch", "RESTORE")
    assert "delegated" in listed(api)


def test_a_log_that_cannot_be_parsed_goes_and_comes_back(api, home, project):
    log = Log("broken", project).save(home)
    log.write_bytes(b"not a log")
    [entry_id] = trash(api, "broken")["entryIds"]
    assert not log.exists()
    api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")
    assert log.read_bytes() == b"not a log"


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_trash_then_restore_is_byte_identical_on_a_home_that_dsh_wrote(api, home, stage, name):
    def everything():
        found = digests(home.root) | digests(home.root.parent / "projects")
        return {path: digest for path, digest in found.items() if not path.startswith("trash")}

    stage(name)
    sync()
    before, sessions = everything(), api.get("/sessions", all=True)["sessions"]
    ids = [session["sessionId"] for session in sessions]
    reply = api.post("/sessions/delete-batch", sessionIds=ids, confirm=f"DELETE {len(ids)} SESSIONS", includeFiles=True)
    assert [result["ok"] for result in reply["results"]] == [True] * len(ids)
    assert (listed(api), digests(home.sessions)) == ([], {})
    act_on_all(api, "/trash/restore-batch", "RESTORE")
    assert everything() == before
    assert api.get("/sessions", all=True)["sessions"] == sessions


def test_a_held_lock_on_any_member_refuses_the_tree_and_its_files(api, family, home, project):
    with (
        hold_writer_locks([Path(Session.objects.get(session_id="grandchild").directory)]),
        ThreadPoolExecutor() as pool,
    ):
        plan = pool.submit(api.get, "/session/inspect", sessionId="root").result()
        assert (plan["locked"], plan["refusal"]["code"]) == (True, "session-running")
        request = {"sessionId": "root", "confirm": "DELETE SESSION root"}
        assert api.refused("POST", "/sessions/delete", **request) == "session-running"
        assert api.refused("POST", "/files/delete", **files_request("out/made.txt", force=True)) == "session-running"
        ids = ["child", "root", "fork", "unknown"]
        results = api.post("/sessions/delete-batch", sessionIds=ids, confirm="DELETE 4 SESSIONS")["results"]
    assert [result["code"] for result in results] == ["session-running", "session-running", None, "not-found"]
    assert listed(api) == ["child", "grandchild", "root"]


@pytest.mark.parametrize("confirm", ["", "delete session root", "DELETE SESSION root ", "DELETE SESSION fork"])
def test_nothing_moves_without_the_exact_confirmation(api, family, home, confirm):
    assert api.refused("POST", "/sessions/delete", sessionId="root", confirm=confirm) == "confirm-mismatch"
    assert not home.trash.exists()


def test_viewers_move_nothing_and_operators_purge_nothing(api, family):
    viewer, operator = api.as_role("viewer"), api.as_role("operator")
    assert viewer.refused("POST", "/sessions/delete", sessionId="root", confirm="DELETE SESSION root") == "forbidden"
    assert viewer.refused("POST", "/files/delete", **files_request("out")) == "forbidden"
    [entry] = trash(operator)["entryIds"]
    assert viewer.refused("POST", "/trash/restore", id=entry, confirm=f"RESTORE {entry}") == "forbidden"
    assert operator.refused("POST", "/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}") == "forbidden"
    batch = {"ids": [entry], "confirm": "PURGE 1 ITEMS"}
    assert operator.refused("POST", "/trash/permanently-delete-batch", **batch) == "forbidden"
    assert operator.refused("POST", "/trash/reveal-entry", id=entry) == "forbidden"
    assert [row["actor"] for row in viewer.get("/audit")["rows"]] == ["test-operator"]


def test_a_folder_and_a_file_in_it_move_once(api, family, project):
    reply = api.post("/files/delete", **files_request(project / "out/made.txt", "out/", "./out"))
    assert reply["moved"] == [str(project / "out")]
    [entry] = api.get("/trash")["entries"]
    assert (entry["kind"], entry["size"], names(entry["tree"])) == ("directory", 9, ["by-child.txt", "made.txt"])


def test_a_file_that_is_not_deletable_needs_force_and_holds_back_the_rest(api, family, project):
    before = digests(project)
    assert api.refused("POST", "/files/delete", **files_request("out/made.txt", "edited.txt")) == "not-deletable"
    assert digests(project) == before
    reply = api.post("/files/delete", **files_request("out/made.txt", "edited.txt", force=True))
    assert (len(reply["moved"]), reply["count"]) == (2, 2)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("unlisted.txt", "not-found"),
        (".", "protected-path"),
        ("../outside.txt", "protected-path"),
        (".git/config", "protected-path"),
        ("link/outside.txt", "protected-path"),
        ("nul\0", "protected-path"),
    ],
)
def test_force_lifts_no_guard(api, home, project, path, code):
    if path.startswith("link"):
        need_links()
        (project / "link").symlink_to(project.parent, target_is_directory=True)
    log = Log("root", project).prompt("x").put("unlisted.txt", "x")
    log.write("../outside.txt", "x").write(".git/config", "x").write("link/outside.txt", "x").reply("y").save(home)
    before = digests(project.parent)
    assert api.refused("POST", "/files/delete", **files_request(path, force=True)) == code
    assert digests(project.parent) == before


def test_a_missing_file_is_hidden_and_can_be_shown_again(api, family, project):
    def files():
        return names(api.get("/session", sessionId="root")["session"]["files"])

    (project / "read.txt").unlink()
    reply = api.post("/files/delete", **files_request("read.txt"))
    assert (reply["moved"], names(reply["hiddenEntries"]), "read.txt" in files()) == ([], ["read.txt"], False)
    api.post("/files/unhide", sessionId="root")
    assert "read.txt" in files()


def test_an_entry_whose_path_is_taken_says_so_and_stays(api, family, project):
    need_links()
    [entry] = api.post("/files/delete", **files_request("out/made.txt"))["entryIds"]
    (project / "out/made.txt").symlink_to("dangling")
    assert api.get("/trash")["entries"][0]["restorable"] is False
    assert api.refused("POST", "/trash/restore", id=entry, confirm=f"RESTORE {entry}") == "path-occupied"


def test_a_favourite_comes_back_with_its_session(api, family):
    api.post("/sessions/pin", sessionId="root", pinned=True)
    trash(api)
    sync(full=True)
    act_on_all(api, "/trash/restore-batch", "RESTORE")
    assert api.get("/session", sessionId="root")["session"]["pinned"]


def plugin_trashes(home, session_id, title):
    source = Session.objects.get(session_id=session_id).directory
    destination = destination_for(str(home.trash / "2026-10-31T03-12-44-918Z"), "sessions", session_id, source)
    os.makedirs(os.path.dirname(destination))
    os.rename(source, destination)
    moved = {"sessionId": session_id, "source": source, "destination": destination, "title": title}
    line = {"at": "2026-10-31T03:12:44.918Z", "action": "session-tree-trash", "sessionId": session_id}
    append_lines(home, [line | {"sessions": [moved], "files": []}])
    return destination


@pytest.mark.parametrize("by_plugin", [False, True])
def test_after_a_purge_no_text_is_left_in_the_database_or_dshs_cache(api, home, project, settings, by_plugin):
    def traces():
        files = [path for folder in (settings.DATA_DIR, home.projections) for path in folder.rglob("*")]
        content = b"".join(path.read_bytes() for path in files if path.is_file()).lower()
        return [word for word in (b"zebracorn", b"quokka", b"wombat", b"numbat") if word in content]

    Log("other", project).prompt("stays").reply("ok").save(home)
    Log("root", project).prompt("zebracorn").title("Quokka").write("a.txt", "x").reply("done").save(home)
    write_record(home, "root", "Quokka", children=["delegated"])
    write_record(home, "delegated", "Wombat")
    Note.objects.create(session_id="root", text="numbat", author="ada", updated_at="2026-01-01T00:00Z")
    Tag.objects.create(session_id="other", name="kept")
    api.post("/files/delete", **files_request("a.txt"))
    assert len(traces()) == 4
    entry = plugin_trashes(home, "root", "Quokka") if by_plugin else trash(api)["entryIds"][0]
    assert {entry["sessionTitle"] for entry in api.get("/trash")["entries"]} == {"Quokka"}
    api.post("/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}")
    assert (traces(), listed(api), Tag.objects.count()) == ([], ["other"], 1)
    assert by_plugin or b"uokka" not in home.audit_file.read_bytes()


def test_a_batch_purge_is_all_or_nothing_and_at_most_200(api, family):
    [entry] = trash(api)["entryIds"]
    route = "/trash/permanently-delete-batch"
    assert api.refused("POST", route, ids=[entry, "unknown"], confirm="PURGE 2 ITEMS") == "not-found"
    assert api.refused("POST", route, ids=[entry] * 201, confirm="PURGE 201 ITEMS") == "too-large"
    assert api.refused("POST", route, ids=[], confirm="PURGE 0 ITEMS") == "bad-request"
    assert act_on_all(api, route, "PURGE")["purged"] == [entry]


def test_the_mirror_is_rebuilt_from_the_audit_file_alone(api, family, home):
    trash(api, includeFiles=True)
    plugin_trashes(home, "fork", "Old title")
    before = api.get("/trash"), api.get("/audit")
    for model in (TrashEntry, AuditRow, TrashState):
        model.objects.all().delete()
    sync(full=True)
    assert (api.get("/trash"), api.get("/audit")) == before
    assert (before[0]["total"], before[1]["total"]) == (4, 2)


def test_a_damaged_line_is_reported_and_its_content_shown(api, family, home):
    lost = trash(api, "fork")["moved"][0]["destination"]
    trash(api)
    first, second = home.audit_file.read_bytes().splitlines()
    odd = (
        b'{"at":"2026-01-01T00:00:00Z","action":"x\\ud800","a":NaN,"b":"\\udfff","c":' + b"[" * 300 + b"]" * 300 + b"}"
    )
    home.audit_file.write_bytes(b"\r\n".join([first[:60], second, odd]))
    assert "from line 1" in str(*sync().warnings)
    reply = api.get("/trash")
    assert [entry["sessionId"] for entry in reply["entries"]] == ["root"]
    assert ([stray["path"] for stray in reply["unaccounted"]], reply["problems"][0]["line"]) == ([lost], 1)
    assert api.refused("POST", "/trash/permanently-delete", id=lost, confirm=f"PURGE {lost}") == "not-found"
    assert [row["line"] for row in api.get("/audit")["rows"]] == [2, 3]


def test_content_removed_by_hand_leaves_the_list(api, family):
    shutil.rmtree(trash(api, "fork")["moved"][0]["destination"])
    assert api.get("/trash")["entries"] == []


def test_the_trash_and_the_audit_can_be_filtered(api, family):
    trash(api, includeFiles=True)
    trash(api.as_role("operator"), "fork")
    assert [api.get("/trash", **query)["total"] for query in ({"q": "MADE quokka"}, {"kind": "session"})] == [1, 2]
    queries = [{"actor": "test-operator"}, {"sessionId": "root"}, {"q": "made.txt"}, {"before": "2020/1/2"}]
    assert [api.get("/audit", **query)["total"] for query in queries] == [1, 1, 1, 0]


def test_a_session_is_restored_although_the_sessions_folder_is_gone(api, family, home):
    trash(api, "fork")
    shutil.rmtree(home.sessions)
    act_on_all(api, "/trash/restore-batch", "RESTORE")
    assert listed(api) == ["fork"]


def test_a_session_that_the_plugin_trashed_and_archived_comes_back_unarchived(api, family, home, project):
    save_registry(home, {project: ["fork"]}, archived=["fork"])
    entry = plugin_trashes(home, "fork", "Old title")
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    session = api.get("/session", sessionId="fork")["session"]
    assert (session["archived"], session["workspaceId"]) == (False, "w0")


def test_reveal_opens_only_the_trash_and_its_entries(api, family, home, monkeypatch):
    opened = []
    monkeypatch.setattr(lookup, "reveal", lambda actor, path: opened.append(path))
    reply = trash(api, "fork")
    api.post("/trash/reveal")
    api.post("/trash/reveal-entry", id=reply["entryIds"][0])
    assert api.refused("POST", "/trash/reveal-entry", id=str(home.root)) == "not-found"
    assert opened == [str(home.audit_file), reply["moved"][0]["destination"]]
