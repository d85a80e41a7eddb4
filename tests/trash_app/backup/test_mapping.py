import io
import json
import os
import shutil
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import slug
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.writer import intact_lines
from sessions_app.models import Session
from tests.support.faults import KILL, every_step
from tests.support.mirror import found_in, sync
from tests.support.registry import save_registry
from trash_app.backup.imports import import_backup
from trash_app.backup.writer import write_backup
from trash_app.trash.plans.plan import YES

ROUTE, CONFIRM = "/backup/import", "IMPORT 1 SESSIONS"
FOREIGN, SEPARATOR = ("/home/li/shop", "/") if os.name == "nt" else ("C:\\Users\\李\\shop", "\\")


def back_up_and_lose(home, admin, path):
    sync()
    with open(path, "w+b") as file:
        write_backup(admin, list(Session.objects.all()), file)
    shutil.rmtree(home.root)
    home.sessions.mkdir(parents=True)
    sync()
    return str(path)


def directories(session_id):
    rows = map(json.loads, intact_lines(Path(Session.objects.get(session_id=session_id).log_path)))
    return [row.get("data", row)["cwd"] for row in rows if row["type"] in ("session", "working-directory/change")]


@pytest.fixture
def foreign_log():
    log = Log("a", FOREIGN).prompt("Count the zebracorns")
    log.add("working-directory/change", {"cwd": f"{FOREIGN}{SEPARATOR}Src"})
    return log.call("write", {"file_path": f"lib{SEPARATOR}A.py", "content": "x"}, "ok").reply("done")


@pytest.fixture
def foreign(home, admin, tmp_path, foreign_log):
    """The path of a backup from another kind of system."""
    foreign_log.save(home)
    save_registry(home, {FOREIGN: ["a"]})
    return back_up_and_lose(home, admin, tmp_path / "foreign.zip")


def test_the_preview_says_what_dsh_would_not_list(foreign, project, api):
    plan = api.post(ROUTE, path=foreign)
    assert "DSH will not list" in plan["sessions"][0]["warnings"][0]
    assert "DSH will not list" in plan["warnings"][0]
    assert not api.post(ROUTE, path=foreign, map={FOREIGN: str(project)})["warnings"]
    assert "does not exist" in api.post(ROUTE, path=foreign, map={FOREIGN: str(project / "no")})["warnings"][0]
    assert "None of these sessions" in api.post(ROUTE, path=foreign, map={FOREIGN[:-1]: str(project)})["warnings"][0]


def test_a_session_goes_to_this_system_and_back(home, foreign, project, tmp_path, admin, api):
    save_registry(home, {})
    parent = FOREIGN.rpartition(SEPARATOR)[0]
    api.post(ROUTE, path=foreign, confirm=CONFIRM, map={parent: str(tmp_path), FOREIGN + SEPARATOR: str(project)})
    assert directories("a") == [str(project), str(project / "Src")]
    assert (home.sessions / slug(str(project)) / "a").is_dir()
    assert [(space.path, space.session_ids) for space in read_registry(home).workspaces] == [(str(project), ("a",))]
    assert api.get("/files", path=str(project / "Src" / "lib" / "A.py"))["sessions"]

    again = back_up_and_lose(home, admin, tmp_path / "again.zip")
    elsewhere = f"{FOREIGN}2"
    api.post(ROUTE, path=again, confirm=CONFIRM, map={str(project): elsewhere})
    assert directories("a") == [elsewhere, f"{elsewhere}{SEPARATOR}Src"]
    assert api.get("/files", path=SEPARATOR.join([elsewhere, "Src", "lib", "A.py"]))["sessions"]


def test_mapping_does_not_escape_an_exclusion(foreign, project, api):
    api.post("/exclude", workspace=FOREIGN.rpartition(SEPARATOR)[0])
    api.post(ROUTE, path=foreign, confirm=CONFIRM, map={FOREIGN: str(project)})
    assert Session.objects.get().cwd == str(project)
    assert not found_in(api, "zebracorns")


def test_a_damaged_log_keeps_its_folder_and_every_byte(home, foreign_log, project, tmp_path, admin, api):
    foreign_log.frames.insert(2, b"not a frame")
    log = foreign_log.save(home)
    damaged = log.read_bytes()
    path = back_up_and_lose(home, admin, tmp_path / "damaged.zip")
    reply = api.post(ROUTE, path=path, confirm=CONFIRM, map={FOREIGN: str(project)})
    assert "damaged" in reply["warnings"][0]
    assert log.read_bytes() == damaged


@pytest.mark.parametrize("folders", [{"": "/a"}, {"/a": "b"}, {"/a": "/b\0"}, {"/a": "/b", "/a/": "/c"}])
def test_a_bad_map_is_refused(foreign, api, folders):
    assert api.refused("POST", ROUTE, path=foreign, map=folders) == "bad-request"


def test_a_mapped_import_is_whole_or_absent_after_a_kill(home, foreign, project, admin, stopped_dsh):
    with open(foreign, "rb") as file:
        backup, outcomes = file.read(), set()
    for trial in every_step(KILL):
        shutil.rmtree(home.root)
        home.sessions.mkdir(parents=True)
        trial.run(lambda: import_backup(admin, home, io.BytesIO(backup), YES, {FOREIGN: str(project)}))
        sync()
        outcomes.add(tuple(sorted(path.name for path in home.sessions.glob("*/*/*"))))
    assert outcomes == {(), ("dshadmin-moves.json", "session.v4.jsonl.zstd")}


@pytest.mark.slow
def test_the_command_warns_and_maps(foreign, tmp_path, run):
    (folder := tmp_path.resolve() / "a=b").mkdir()
    assert "DSH will not list" in run("import-backup", foreign).stdout
    assert "OLD=NEW" in run("import-backup", foreign, "--map", FOREIGN, status=1).stderr
    run("import-backup", foreign, "--map", f"{FOREIGN}={folder}", "--confirm", CONFIRM)
    assert Session.objects.get().cwd == str(folder)
