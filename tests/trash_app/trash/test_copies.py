"""A session's folder that was copied by hand: two folders, one id."""

import os
import re
import shutil
from copy import deepcopy

import pytest

from sessions_app.catalog.copies import copies_of
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.frames import whole_lines
from tests.support.leftovers import put_older, put_record
from tests.support.mirror import sync
from tests.support.registry import save_registry


@pytest.fixture(params=["--aaa--/root", "--zzz--/root", "root copy"])
def folders(request, family, home, project):
    [original] = home.sessions.glob("*/root")
    copy = shutil.copytree(original, (home.sessions if "/" in request.param else original.parent) / request.param)
    home.projections.mkdir(parents=True)
    home.projection_file("root").write_text("{}")
    save_registry(home, {project: ["root"]}, pinned=["root"])
    sync()
    return original, copy


def assert_only_the_copy_went(home, api, original, copy):
    assert (original.exists(), copy.exists(), home.projection_file("root").exists()) == (True, False, True)
    assert read_registry(home).pinned == {"root"}
    assert api.get("/session", sessionId="root")["session"]["childSessionCount"] == 2
    assert [finding for finding in api.get("/doctor")["findings"] if finding["severity"] == "error"] == []


def test_the_doctors_link_leads_to_trashing_the_folder_that_it_named(folders, home, api, pages):
    findings = [finding for finding in api.get("/doctor")["findings"] if finding["severity"] == "error"]
    [url] = {action["url"] for finding in findings for action in finding["actions"] if "trash" in action["label"]}
    preview = pages.get(re.search(r'hx-get="(/admin/trash/session/[^"]+)"', pages.get(url).text)[1]).text
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', preview))
    pages.post(re.search(r'hx-post="([^"]+)"', preview)[1], form)
    assert_only_the_copy_went(home, api, *folders)


def test_the_api_refuses_the_shared_id_and_takes_a_folder(folders, home, api):
    original, copy = folders
    error = api.send("POST", "/sessions/delete", sessionId="root", confirm="DELETE SESSION root").json()["error"]
    assert str(original) in error
    assert str(copy) in error
    assert api.get("/session", sessionId="root")["session"]["logPath"].startswith(f"{original}{original.anchor[-1]}")
    confirm = api.get("/session/inspect", sessionId=str(copy))["confirm"]
    reply = api.post("/sessions/delete", sessionId=str(copy), confirm=confirm)
    assert [moved["source"] for moved in reply["moved"]] == [str(copy)]
    assert_only_the_copy_went(home, api, original, copy)
    api.post("/trash/permanently-delete-batch", ids=reply["entryIds"], confirm="PURGE 1 ITEMS")
    assert_only_the_copy_went(home, api, original, copy)


def test_one_request_takes_one_copy(folders, home, api):
    original, copy = folders
    reply = api.post("/sessions/delete-batch", sessionIds=[str(copy), str(original)], confirm="DELETE 2 SESSIONS")
    assert [result["ok"] for result in reply["results"]] == [True, False]
    assert_only_the_copy_went(home, api, original, copy)


@pytest.mark.parametrize("folders", ["root copy"], indirect=True)
def test_the_backup_names_the_copy_and_the_command_takes_it(folders, home, api, run, tmp_path):
    original, copy = folders
    assert str(copy) in run("backup", "-o", tmp_path / "b.zip", status=1).stderr
    run("trash", "put", copy, "--confirm", f"DELETE SESSION {copy}")
    assert_only_the_copy_went(home, api, original, copy)


def test_every_copy_of_a_session_is_listed_with_its_place(family, home, api, tmp_path):
    api.post("/sessions/move", sessionIds=["root"], to=str(tmp_path), confirm="MOVE 1 SESSIONS")
    [log] = home.sessions.glob("*/root/*.zstd")
    put_older(log)
    api.post("/cleanup/leftovers", confirm="DELETE 1 LEFTOVERS")
    shutil.copytree(log.parent, home.sessions / "--aaa--" / "root")
    put_older(log)
    shutil.copy(log, f"{log}.bak")
    put_record(home, "root")
    sync()
    copies = copies_of(home, ["root"])
    assert sorted((copy.place.code, copy.is_erasable, bool(copy.entry_id)) for copy in copies) == [
        ("duplicate-folder", True, False),
        ("earlier-version", True, True),
        ("folder", True, False),
        ("hand-copy", False, False),
        ("keep", True, False),
        ("keep", True, False),
        ("older-log", True, False),
        ("record", True, False),
        ("swept-log", True, True),
    ]
    assert all(os.path.exists(copy.path) for copy in copies)


def duplicate_finding(api):
    return next(finding for finding in api.get("/doctor")["findings"] if finding["kind"] == "unsafe-layout")


def test_following_the_doctor_keeps_the_duplicate_with_the_newer_turns(folders, family, home, api, pages):
    original, copy = folders
    newer = b"".join(family.prompt("And the quaggas?").reply("Seven.").frames)
    (copy / "session.v4.jsonl.zstd").write_bytes(newer)
    sync()
    [action] = duplicate_finding(api)["actions"]
    assert action["label"] == "Review and trash the other copy"
    assert "Seven." not in pages.get(action["url"]).text
    api.post("/sessions/delete", sessionId=str(original), confirm=f"DELETE SESSION {original}")
    assert duplicate_finding(api)["actions"][0]["label"] == "Put it right…"
    api.post("/sessions/repair", sessionIds=["root"], confirm="REPAIR 1 SESSIONS")
    assert list(whole_lines(str(original / "session.v4.jsonl.zstd"))) == [line.strip() for line in family.lines]
    assert api.get("/session", sessionId="root")["session"]["childSessionCount"] == 2


def test_the_doctor_offers_neither_of_two_that_have_diverged_for_the_trash(folders, family, api):
    for folder in folders:
        (folder / "session.v4.jsonl.zstd").write_bytes(b"".join(deepcopy(family).prompt(str(folder)).reply("").frames))
    sync()
    finding = duplicate_finding(api)
    assert "diverged. Messages only in this copy: 1;" in finding["message"]
    assert [action["label"] for action in finding["actions"]] == ["Read this copy", "Read the other copy"]
