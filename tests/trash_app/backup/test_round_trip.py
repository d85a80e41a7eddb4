import hashlib
import io
import json
import os
import shutil
import stat
import zipfile

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.audit import read_audit
from tests.support.clients import logged_in
from tests.support.damage import spoil
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import sync
from tests.support.samples import SAMPLE_NAMES, digests
from trash_app.backup.imports import import_backup
from trash_app.trash.plans.plan import YES

CONFIRM = "IMPORT 2 SESSIONS"


def content(root):
    kept = ("sessions", "attachments", os.path.join("storages", "session_projcache", "sessions"))
    return {path: digest for path, digest in digests(root).items() if path.startswith(kept) and ".lock" not in path}


@pytest.mark.parametrize("name", [name for name in SAMPLE_NAMES if name != "v0-plain"])
def test_a_whole_home_comes_back_byte_for_byte_in_a_fresh_one(stage, home, run, tmp_path, name):
    count = len(stage(name))
    before = digests(home.root)
    file = run("backup", "-o", tmp_path).stdout.strip()
    assert digests(home.root) == before
    assert os.name != "posix" or stat.S_IMODE(os.stat(file).st_mode) == 0o600
    fresh = {"DSH_HOME": str(tmp_path / "fresh"), "DSHADMIN_DATA_DIR": str(tmp_path / "fresh-data")}
    assert f'--confirm "IMPORT {count} SESSIONS"' in run("import-backup", file, **fresh).stdout
    assert not (tmp_path / "fresh").exists()
    run("import-backup", file, "--confirm", f"IMPORT {count} SESSIONS", **fresh)
    assert content(tmp_path / "fresh") == content(home.root)


def test_tags_notes_and_favourites_come_back(backup, api, tmp_path):
    (path := tmp_path / "backup.zip").write_bytes(backup)
    assert api.refused("POST", "/backup/import", path=str(path), confirm="IMPORT 1 SESSIONS") == "confirm-mismatch"
    assert api.post("/backup/import", path=str(path), confirm=CONFIRM)["dryRun"] is False
    [session] = api.get("/sessions")["sessions"]
    assert (session["tags"], session["pinned"], session["childSessionCount"]) == (["发布"], True, 1)
    assert api.get("/session/note", sessionId="root/1")["note"]["text"] == "keep this"
    assert api.get("/audit")["rows"][0]["action"] == "backup-imported"


@pytest.mark.usefixtures("no_keep")
def test_a_session_and_a_note_that_are_already_here_are_left_alone(backup, home, project, admin, api):
    log = Log("root/1", project.parent).prompt("newer, and in another workspace").save(home)
    sync()
    api.post("/sessions/note", sessionId="root/1", text="newer")
    before = log.read_bytes()
    plan = import_backup(admin, home, io.BytesIO(backup), YES)
    assert [item.subject.standing for item in plan.items if item.subject] == [str(log.parent), ""]
    assert log.read_bytes() == before
    assert api.get("/session/note", sessionId="root/1")["note"]["text"] == "newer"
    assert api.get("/doctor")["findings"] == []


@pytest.mark.parametrize("fault", [FAIL, KILL])
def test_an_import_that_is_cut_short_is_whole_and_audited_or_absent(backup, home, admin, stopped_dsh, fault):
    import_backup(admin, home, io.BytesIO(backup), YES)
    whole, outcomes = content(home.root), set()
    for trial in every_step(fault):
        shutil.rmtree(home.root)
        home.sessions.mkdir(parents=True)
        trial.run(lambda: import_backup(admin, home, io.BytesIO(backup), YES))
        assert all(any(directory.iterdir()) for directory in home.sessions.glob("*/*"))
        sync()
        actions = [line.action for line in read_audit(home).lines]
        assert (content(home.root), actions) in [(whole, ["backup-imported"]), ({}, [])]
        assert not list(home.root.glob(".dshadmin*"))
        outcomes.add(bool(actions))
    assert outcomes == {True, False}


def test_a_damaged_log_is_kept_as_it_is(home, project, api):
    log = Log("a", project).prompt("x").reply("y").save(home)
    spoil(log.parent, "not zstd")
    sync()
    with zipfile.ZipFile(io.BytesIO(api.send("POST", "/backup", sessionIds=["a"]).getvalue())) as archive:
        [file] = json.loads(archive.read("manifest.json"))["files"]
        assert archive.read(file["path"]) == log.read_bytes()


def test_attachments_that_only_the_queue_or_an_older_log_names_are_kept(home, project, api):
    image, upload, other = (hashlib.sha256(text).hexdigest() for text in (b"image", b"upload", b"a container"))
    stored = {
        f"objects/{image[:2]}/{image}": b"image",
        f"file-objects/{upload[:2]}/{upload}": b"upload",
        f"files/{upload[:2]}/{upload}/报告.txt": b"upload",
    }
    for path, text in stored.items():
        (home.attachments / path).parent.mkdir(parents=True)
        (home.attachments / path).write_bytes(text)
    older = Log("a", project, version=3).prompt(
        "x", {"type": "file", "attachment": {"attachmentId": f"sha256:{upload}"}}
    )
    older.save(home, "session.v3.jsonl.zstd")
    log = Log("a", project).prompt(f"pull sha256:{other}")
    queued = {"role": "user", "content": [{"type": "image", "attachment": {"attachmentId": f"sha256:{image}"}}]}
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    log.save(home)
    sync()
    response = api.send("POST", "/backup", sessionIds=["a"])
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        assert {path: archive.read(f"attachments/v1/{path}") for path in stored} == stored
    assert response["X-Missing-Attachments"] == "0"


def test_a_missing_attachment_is_reported_and_the_rest_is_kept(home, tree, run, tmp_path):
    shutil.rmtree(home.attachments)
    errors = run("backup", "--tag", "发布", "--workspace", "APP", "-o", tmp_path / "b.zip").stderr
    assert "is missing or damaged" in errors
    assert "Sessions backed up: 2" in errors


def test_a_backup_replaces_no_file_and_is_never_put_among_the_sessions(home, tree, run, tmp_path):
    (taken := tmp_path / "b.zip").write_text("mine")
    assert "already exists" in run("backup", "-o", taken, status=1).stderr
    assert "could stop DSH" in run("backup", "-o", home.sessions, status=1).stderr
    assert "There is no folder" in run("backup", "-o", f"{tmp_path / 'new'}/", status=1).stderr
    assert taken.read_text() == "mine"


def test_a_backup_that_could_not_be_imported_is_not_written(home, project, run, tmp_path):
    spoil(Log("a", project).prompt("x").save(home).parent, "unpacked beside")
    assert "would stop DSH" in run("backup", "-o", tmp_path / "b.zip", status=1).stderr
    assert not [path for path in tmp_path.iterdir() if path.is_file()]


def test_backing_up_needs_an_operator_and_importing_an_admin(tree, api):
    assert api.as_role("viewer").refused("POST", "/backup", sessionIds=["root/1"]) == "forbidden"
    assert logged_in("viewer").post("/admin/backup/download/").status_code == 403
    assert logged_in("operator").post("/admin/sessions/backup/", {"session": "root/1"}).status_code == 200
    assert api.as_role("operator").refused("POST", "/backup/import", path="b.zip") == "forbidden"
