import json
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home import tolerance
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.writer import frame
from tests.support.damage import FATAL, REFUSED, spoil
from tests.support.mirror import sync
from tests.support.registry import save_registry
from tests.support.samples import SAMPLE_NAMES, digests
from trash_app.models import LogCheck

KEY = "sk-" + "a1" * 16


@pytest.fixture
def directory(home, project):
    return Log("a", project).prompt("x").reply("y").prompt("z").reply("w").save(home).parent


def findings(api):
    sync()
    return api.get("/doctor")["findings"]


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_a_home_that_dsh_wrote_has_no_errors(stage, api, name):
    stage(name)
    assert [finding for finding in findings(api) if finding["severity"] == "error"] == []


def test_a_torn_tail_is_a_warning_that_says_what_was_recovered(directory, api, pages):
    spoil(directory, "torn tail")
    [finding] = findings(api)
    assert (finding["kind"], finding["severity"], finding["sessionId"]) == ("damaged-log", "warning", "a")
    assert finding["details"] == {"faults": ["torn-tail"], "recovered": {"messages": 3, "turns": 2}, "dsh": "repairs"}
    assert [pages.get(action["url"]).status_code for action in finding["actions"]] == [200, 200]


@pytest.mark.parametrize("how", REFUSED)
def test_a_log_that_dsh_refuses_is_an_error(directory, api, how):
    spoil(directory, how)
    [finding] = findings(api)
    assert (finding["kind"], finding["severity"], finding["details"]["dsh"]) == ("damaged-log", "error", "refuses")


@pytest.mark.parametrize("how", FATAL)
def test_a_layout_that_stops_dsh_comes_first(directory, api, how):
    spoil(directory, how)
    first = findings(api)[0]
    assert (first["kind"], first["severity"]) == ("unsafe-layout", "error")


@pytest.mark.usefixtures("no_keep")
def test_a_header_is_read_again_only_once_its_log_has_changed(home, project, directory, api, monkeypatch):
    Log("neighbour", project).prompt("x").reply("y").save(home)
    opened, read = [], tolerance.read_opening
    monkeypatch.setattr(tolerance, "read_opening", lambda file, *rest: opened.append(file.name) or read(file, *rest))
    assert findings(api) == findings(api) == []
    assert len(opened) == 2
    path = Log("a", project, version=3).prompt("x").reply("y").save(home)
    assert findings(api)[0]["kind"] == "unsafe-layout"
    assert opened[2:] == [str(path)]


@pytest.mark.usefixtures("no_keep")
def test_checks_of_logs_that_are_gone_are_dropped(home, project, directory, api):
    findings(api)
    shutil.rmtree(directory)
    newer = Log("b", project).prompt("x").reply("y").save(home)
    assert findings(api) == []
    assert [check.directory for check in LogCheck.objects.all()] == [str(newer.parent)]


def test_harmless_extras_are_not_findings(directory, api):
    (directory / "notes.txt").touch()
    (directory / "session.v4.jsonl.zstd.tmp").touch()
    (directory.parent / "no-log").mkdir()
    (directory.parent / ".DS_Store").touch()
    assert findings(api) == []


def test_leftovers_are_named_but_what_is_in_the_trash_is_not(home, project, directory, api):
    Log("trashed", project).save(home)
    sync()
    api.post("/sessions/delete", sessionId="trashed", confirm="DELETE SESSION trashed")
    save_registry(home, {project: ["ghost", "a", "trashed"]}, archived=["phantom"])
    home.projections.mkdir(parents=True)
    for name in ("a", "orphan"):
        home.projection_file(name).write_text('{"record": {}}')
    sync(full=True)
    assert [(finding["kind"], finding["sessionId"]) for finding in findings(api)] == [
        ("ghost-id", "ghost"),
        ("ghost-id", "phantom"),
        ("orphaned-projection", "orphan"),
    ]
    assert api.as_role("viewer").refused("POST", "/doctor/remove-ghosts") == "forbidden"
    assert api.post("/doctor/remove-ghosts", dryRun=True)["confirm"] == "REMOVE 2 IDS"
    assert api.post("/doctor/remove-ghosts")["removed"] == ["ghost", "phantom"]
    registry = read_registry(home)
    assert (registry.workspaces[0].session_ids, registry.archived) == (("a", "trashed"), frozenset())


def test_a_missing_workspace_is_one_finding_that_offers_a_move_and_a_clean_up(home, project, directory, api, pages):
    Log("other", project).prompt("x").reply("y").save(home)
    sync()
    project.rmdir()
    [finding] = findings(api)
    assert (finding["kind"], finding["path"]) == ("missing-workspace", str(project))
    assert len(finding["details"]["sessionIds"]) == 2
    move, clean_up = finding["actions"]
    assert move["label"] == "The folder moved to…"
    assert f'value="{project}"' in pages.get(move["url"]).text
    assert "DELETE 2 SESSIONS" in pages.get(clean_up["url"]).text


def test_credentials_are_counted_by_kind_and_never_shown(home, project, run, pages):
    Log("a", project).prompt(f"use {KEY} and DB_PASSWORD=hunter22").title(KEY).save(home)
    output = run("doctor", "--json").stdout
    assert json.loads(output)["findings"][0]["details"] == {"kinds": {"api-key": 2, "password": 1}}
    everything = output + run("doctor").stdout + pages.get("/admin/doctor/").text
    assert KEY not in everything
    assert "hunter22" not in everything


@pytest.mark.usefixtures("no_keep")
def test_the_command_fails_on_an_error_and_changes_nothing(home, directory, run):
    assert json.loads(run("doctor", "--json").stdout) == {"findings": []}
    spoil(directory, "bad checksum")
    before = digests(home.root)
    assert run("doctor", status=1).stdout.startswith("error\tdamaged-log\ta\t")
    assert digests(home.root) == before


@pytest.mark.parametrize(("version", "name"), [(0, "session.jsonl.zstd"), (4, "session.v4.jsonl.zstd")])
def test_a_lost_header_frame_is_a_risk_to_the_releases_that_write_format_0(home, project, api, version, name):
    log = Log("a", project, version=version).prompt("x").reply("y")
    log.save(home, name).write_bytes(frame(b"".join(log.lines[1:])))
    [finding] = findings(api)
    assert ("may fail to start" in finding["message"]) == (version == 0)
