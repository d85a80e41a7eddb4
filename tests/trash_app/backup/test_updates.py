"""Importing a session that the home already has."""

import io
import json
import shutil
import zipfile
from copy import deepcopy
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.access import local_actor
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.writer import write_log
from sessions_app.dsh.secrets.redactor import MARK
from sessions_app.models import Exclusion, Session, Tag
from tests.support.faults import FAIL, KILL, every_step
from tests.support.leftovers import put_record, store_image
from tests.support.mirror import found_in, sync
from trash_app.backup import arrivals
from trash_app.backup.imports import import_backup
from trash_app.backup.writer import write_backup
from trash_app.models import TrashEntry, TrashState
from trash_app.trash.plans.plan import YES

ROUTE, ONE, SECRET = "/backup/import", "IMPORT 1 SESSIONS", "hunter2-Zq81x"


@pytest.fixture
def start(project):
    return Log("s", project).prompt(f"The word is {SECRET}").title("Door").reply("Noted.")


@pytest.fixture
def longer(start):
    return deepcopy(start).prompt(f"Count the quaggas, {SECRET}").reply("Seven.")


@pytest.fixture
def pack(home, admin, tmp_path):
    """Back these logs up with whatever else is in the home, and then lose the sessions."""

    def make(*logs):
        for log in logs:
            log.save(home)
        sync()
        with open(path := tmp_path / "b.zip", "w+b") as file:
            write_backup(admin, list(Session.objects.all()), file)
        shutil.rmtree(home.sessions)
        home.sessions.mkdir()
        sync()
        return str(path)

    return make


def fates(reply):
    return [session["fate"] for session in reply["sessions"]]


def text_of(session_id):
    return b"\n".join(whole_lines(Session.objects.get(session_id=session_id).log_path)).decode()


def test_a_session_that_is_behind_is_updated_and_that_can_be_undone(home, api, pack, start, longer):
    path, log = pack(longer), start.save(home)
    preview = api.post(ROUTE, path=path)
    assert (fates(preview), preview["confirm"], preview["count"]) == (["update"], ONE, 1)
    [entry] = api.post(ROUTE, path=path, confirm=ONE)["entryIds"]
    assert (log.read_bytes(), bool(found_in(api, "quaggas"))) == (b"".join(longer.frames), True)
    assert api.post(ROUTE, path=path)["confirm"] == "IMPORT 0 SESSIONS"
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert log.read_bytes() == b"".join(start.frames)


def test_a_session_that_is_ahead_or_only_renamed_stays(home, api, pack, start, longer):
    path = pack(start)
    for log, fate in ((longer, "older"), (deepcopy(start).title("Renamed"), "same")):
        log.save(home)
        reply = api.post(ROUTE, path=path, confirm="IMPORT 0 SESSIONS")
        assert (fates(reply), reply["entryIds"]) == ([fate], [])


@pytest.mark.parametrize("harm", ["emptied", "zeroed end", "lost frame", "repeat", "log gone"])
def test_a_damaged_session_is_healed(home, api, pack, longer, harm):
    path, log = pack(longer), longer.save(home)
    sound, frames = log.read_bytes(), longer.frames
    damaged = {
        "zeroed end": sound + bytes(99),
        "lost frame": frames[0] + frames[2],
        "repeat": sound + frames[2],
    }
    log.unlink() if harm == "log gone" else log.write_bytes(damaged.get(harm, b""))
    assert fates(api.post(ROUTE, path=path, confirm=ONE)) == ["heal"]
    assert log.read_bytes() == sound


def test_an_update_keeps_the_folder_the_title_and_the_redaction_made_here(home, api, pack, start, longer, tmp_path):
    put_record(home, "s").write_text(json.dumps({"record": {"identity": {}, "rows": {"title": {"val": SECRET}}}}))
    upload, block = store_image(home, f"key={SECRET}".encode())
    Tag.objects.create(session_id="s", name=SECRET)
    path = pack(longer.prompt("see", block).reply("seen"))
    upload.unlink()
    start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    api.post("/sessions/move", sessionIds=["s"], to=str(tmp_path), confirm="MOVE 1 SESSIONS")
    api.post("/sessions/rename", sessionId="s", title="Gate")
    reply = api.post(ROUTE, path=path, confirm=ONE)
    assert "It is removed again" in reply["sessions"][0]["warnings"][0]
    session = api.get("/session", sessionId="s")["session"]
    assert (session["title"], session["cwd"], session["prompts"]) == ("Gate", str(tmp_path.resolve()), 3)
    assert SECRET not in text_of("s") + home.projection_file("s").read_text() + json.dumps([reply, session])
    assert (upload.exists(), "holds a secret" in reply["stays"][0]["reason"]) == (False, True)
    assert fates(api.post(ROUTE, path=path)) == ["same"]


@pytest.mark.parametrize("harm", ["emptied", "cut to its header", "gone"])
def test_a_secret_that_cannot_be_told_any_more_comes_back_only_if_asked(home, api, run, pack, start, harm):
    Tag.objects.create(session_id="s", name=SECRET)
    path, log = pack(start, start.fork("fork").prompt("again").reply("ok")), start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    log.write_bytes(b"" if harm == "emptied" else start.frames[0])
    if harm == "gone":
        shutil.rmtree(log.parent)
    printed = run("import-backup", path, "--yes", status=1).stdout
    assert "may bring it back" in printed and "--allow-secrets" in printed
    assert not found_in(api, "noted") and not Tag.objects.filter(name=SECRET).exists()
    assert api.post(ROUTE, path=path, allowSecrets=True)["count"] == 2
    run("import-backup", path, "--yes", "--allow-secrets")
    assert SECRET in text_of("s") and SECRET in text_of("fork")


def test_a_redacted_session_in_the_trash_tells_what_to_remove_again(home, api, pack, start, longer):
    path, _ = pack(longer), start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    api.post("/sessions/delete", sessionId="s", confirm="DELETE SESSION s")
    assert "It is removed again" in api.post(ROUTE, path=path, confirm=ONE)["sessions"][0]["warnings"][0]
    assert "quaggas" in text_of("s") and SECRET not in text_of("s")


def test_a_backup_of_the_redacted_log_and_an_undone_redaction_hold_nothing_back(home, api, pack, start, longer):
    path, _ = pack(longer), start.save(home)
    [entry] = api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")["entryIds"]
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert fates(api.post(ROUTE, path=path, confirm=ONE)) == ["update"]
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    assert api.post(ROUTE, path=pack(), confirm=ONE)["sessions"][0]["warnings"] == []


def test_a_removed_secret_leaves_new_subagents_too_and_a_stranger_is_held_back(home, project, api, pack, start):
    parent = deepcopy(start).prompt("delegate")
    kid = parent.subagent("kid", "Helper").prompt("pass it on")
    grandkid = kid.subagent("grandkid", "Deeper").prompt(f"use {SECRET}").reply("ok")
    path = pack(grandkid, kid.reply(SECRET), parent.reply("done"), Log("stranger", project).prompt(SECRET).reply("ok"))
    start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    sessions = api.post(ROUTE, path=path, confirm="IMPORT 3 SESSIONS")["sessions"]
    assert [each["sessionId"] for each in sessions if "brings back a secret" in str(each["error"])] == ["stranger"]
    assert {each.session_id: SECRET in text_of(each.session_id) for each in Session.objects.all()} == dict.fromkeys(
        ("s", "kid", "grandkid"), False
    )


def test_two_that_have_diverged_are_named_and_can_both_be_kept(home, api, pack, start, longer, tmp_path):
    further = shutil.copy(pack(deepcopy(longer).prompt("And okapis?").reply("Two.")), tmp_path / "further.zip")
    path, log = pack(longer), start.prompt("Count the zebras").reply("Nine.").save(home)
    mine = log.read_bytes()
    reply = api.post(ROUTE, path=path, confirm="IMPORT 0 SESSIONS")
    assert fates(reply) == ["diverged"]
    fork_id = api.post(ROUTE, path=path, keepBoth=True, confirm=ONE)["sessions"][0]["forkId"]
    fork = api.get("/session", sessionId=fork_id)["session"]
    assert (fork["kind"], fork["parentSession"], fork["title"]) == ("fork", "s", "From a backup: Door")
    assert (fork["prompts"], fork["problems"], log.read_bytes()) == (1, [], mine)
    assert "Seven." in text_of(fork_id)
    assert fates(api.post(ROUTE, path=path, keepBoth=True)) == ["same"]
    assert fates(api.post(ROUTE, path=str(further), confirm=ONE)) == ["update"]
    assert ("okapis" in text_of(fork_id), log.read_bytes(), Session.objects.count()) == (True, mine, 2)


def test_a_session_that_is_open_in_dsh_is_not_replaced(home, api, pack, start, longer):
    path, log = pack(longer), start.save(home)
    with hold_writer_locks([log.parent]):
        reply = api.post(ROUTE, path=path)
    assert (reply["count"], reply["sessions"][0]["code"]) == (0, "session-running")


def test_a_turn_that_is_added_after_the_plan_refuses_the_update(home, admin, pack, start, longer, monkeypatch):
    path, log = pack(longer), start.save(home)
    compare = arrivals.compare

    def compare_and_go_on(*logs):
        monkeypatch.setattr(arrivals, "compare", compare)
        comparison = compare(*logs)
        start.prompt("meanwhile").reply("yes").save(home)
        return comparison

    monkeypatch.setattr(arrivals, "compare", compare_and_go_on)
    [item] = import_backup(admin, home, io.BytesIO(Path(path).read_bytes()), YES).items
    assert ("changed meanwhile" in item.reason, log.read_bytes()) == (True, b"".join(start.frames))


@pytest.mark.parametrize("fault", [FAIL, KILL])
def test_an_update_that_is_cut_short_loses_neither_log(home, admin, pack, start, longer, project, stopped_dsh, fault):
    backup, outcomes = Path(pack(longer, Log("new", project).prompt("x").reply("y"))).read_bytes(), set()
    old, new = b"".join(start.frames), b"".join(longer.frames)
    for trial in every_step(fault):
        shutil.rmtree(home.root)
        log = start.save(home)
        trial.run(lambda: import_backup(admin, home, io.BytesIO(backup), YES))
        sync()
        trashed = [Path(entry.destination, log.name).read_bytes() for entry in TrashEntry.objects.all()]
        assert (log.read_bytes(), trashed) in [(old, []), (new, [old])]
        assert not TrashState.of(home).unaccounted and not list(home.root.glob(".dshadmin*"))
        outcomes.add((Session.objects.count(), bool(trashed)))
    assert outcomes == {(1, False), (2, False), (2, True)}


@pytest.mark.parametrize("kind", ["sessionId", "workspace"])
def test_what_was_excluded_stays_out_of_search(home, api, pack, longer, project, tmp_path, kind):
    longer.save(home)
    api.post("/index")
    api.post("/exclude", **{kind: "s" if kind == "sessionId" else str(project)})
    path = pack()
    Exclusion.objects.all().delete()
    api.post(ROUTE, path=path, confirm=ONE, map={str(project): str(tmp_path / "elsewhere")})
    assert (Session.objects.count(), bool(found_in(api, "quaggas"))) == (1, False)
    assert Exclusion.objects.get().value == ("s" if kind == "sessionId" else str(tmp_path.resolve() / "elsewhere"))


def test_a_fork_keeps_withholding_what_it_inherited_from_an_excluded_session(home, api, pack, longer):
    log = longer.save(home)
    longer.fork("fork").prompt("And okapis?").reply("Two.").save(home)
    api.post("/index")
    api.post("/exclude", sessionId="s")
    shutil.rmtree(log.parent)
    path = pack()
    Exclusion.objects.all().delete()
    api.post(ROUTE, path=path, confirm=ONE)
    assert (bool(found_in(api, "okapis")), bool(found_in(api, "quaggas"))) == (True, False)


def test_a_session_that_is_already_here_gets_its_exclusion_back(home, api, pack, longer):
    longer.save(home)
    api.post("/index")
    api.post("/exclude", sessionId="s")
    path = pack()
    longer.save(home)
    api.post("/index")
    api.post("/exclude", sessionId="s", excluded=False)
    api.post(ROUTE, path=path, confirm="IMPORT 0 SESSIONS")
    assert not found_in(api, "quaggas")


def test_a_backup_from_before_exclusions_were_saved_imports(api, pack, longer, tmp_path):
    with zipfile.ZipFile(pack(longer)) as new, zipfile.ZipFile(path := tmp_path / "old.zip", "w") as old:
        manifest = json.loads(new.read("manifest.json"))
        del manifest["sessions"][0]["exclusions"]
        for name in new.namelist():
            old.writestr(name, json.dumps(manifest) if name == "manifest.json" else new.read(name))
    assert fates(api.post(ROUTE, path=str(path), confirm=ONE)) == ["new"]


def test_the_command_says_what_has_diverged_and_how_to_keep_both(home, run, pack, start, longer):
    path = pack(longer)
    start.prompt("Count the zebras").reply("Nine.").save(home)
    printed = run("import-backup", path).stdout
    assert "Messages only here: 2; only in the incoming log: 2." in printed and "--keep-both" in printed
    assert "Sessions imported: 1." in run("import-backup", path, "--keep-both", "--yes").stdout


def test_a_secret_that_a_session_still_holds_is_not_said_to_come_back(home, project, api, pack, start, longer):
    other = Log("other", project).prompt(f"use {SECRET}").reply("ok")
    path = pack(longer, deepcopy(other).prompt("more").reply("ok"))
    start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    other.save(home)
    warnings = {each["sessionId"]: each["warnings"] for each in api.post(ROUTE, path=path)["sessions"]}
    assert (len(warnings[start.id]), warnings["other"]) == (1, [])


def test_another_backup_at_the_previewed_path_is_not_imported(project, api, pack, start):
    path = pack(start)
    confirm = api.post(ROUTE, path=path)["confirm"]
    assert pack(Log("other", project).prompt("x").reply("y")) == path
    assert api.refused("POST", ROUTE, path=path, confirm=confirm) == "confirm-mismatch"
    assert api.post(ROUTE, path=path)["confirm"] == confirm
    assert api.post(ROUTE, path=path, confirm=confirm)["count"] == 1


def test_a_log_of_the_same_size_is_not_taken_for_the_same_log(home, api, project):
    Log("other", project).save(home, "session.v4.jsonl")
    ours, theirs = (Log("s", project, 1000).prompt(word).reply("ok") for word in ("heron", "egret"))
    theirs.save(home, "session.v4.jsonl")
    sync()
    with open(path := project / "b.zip", "w+b") as file:
        write_backup(local_actor(), list(Session.objects.filter(session_id="s")), file)
    ours.save(home, "session.v4.jsonl")
    assert fates(api.post(ROUTE, path=str(path))) == ["diverged"]


def test_neither_of_two_folders_of_one_session_is_updated(home, admin, pack, start, longer):
    backup, log = io.BytesIO(Path(pack(longer)).read_bytes()), start.save(home)
    shutil.copytree(log.parent, home.sessions / "--elsewhere--" / "s")
    [item] = import_backup(admin, home, backup, YES).items
    assert ("same id" in item.reason, log.read_bytes()) == (True, b"".join(start.frames))


def test_a_damaged_log_that_cannot_be_redacted_does_not_bring_the_secret_back(home, api, admin, pack, start, longer):
    longer.flush()
    longer.frames.append(b"not a frame" * 9)
    path, _ = pack(longer), start.save(home)
    api.post("/sessions/redact", text=SECRET, confirm=api.post("/sessions/redact", text=SECRET)["confirm"])
    [item] = import_backup(admin, home, io.BytesIO(Path(path).read_bytes()), YES).items
    assert "would have to be rewritten" in item.reason and SECRET not in text_of("s")


def test_a_secret_that_is_redacted_after_the_plan_refuses_the_update(home, admin, pack, start, longer, monkeypatch):
    backup, log, compare = io.BytesIO(Path(pack(longer)).read_bytes()), start.save(home), arrivals.compare

    def compare_and_redact(*logs):
        monkeypatch.setattr(arrivals, "compare", compare)
        comparison = compare(*logs)
        write_log(log, [line.replace(SECRET.encode(), MARK.encode()) for line in list(whole_lines(log))])
        return comparison

    monkeypatch.setattr(arrivals, "compare", compare_and_redact)
    [item] = import_backup(admin, home, backup, YES).items
    assert "changed meanwhile" in item.reason and SECRET not in text_of("s")
