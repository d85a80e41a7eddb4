"""The live actions while DSH is stopped. tests/live has them against the real DSH."""

import json

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.install import install, patch_file
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.workspaces import read_registry
from tests.support.clients import logged_in
from tests.support.mirror import sync
from tests.support.registry import save_registry


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name, folder in {"in": project, "out": project, "stray": project.parent, "lost": project / "gone"}.items():
        Log(name, folder).prompt("hi").reply("hello").save(home)
    Log("child", project, parentSession="in", origin="subagent").prompt("hi").save(home)
    save_registry(home, {project: ["in"], "/elsewhere": []})
    sync()


def audit(home):
    return [(line.action, line.actor, line.fields) for line in read_audit(home).lines]


def test_each_change_is_mirrored_at_once_and_recorded_once(api, home, project):
    for _ in range(2):
        assert api.post("sessions/assign-workspace", sessionId="out")["workspaceId"] == "w0"
        api.post("sessions/archive", sessionId="out", archived=True)
        api.post("sessions/unassign-workspace", sessionId="in")
    session = api.get("session", sessionId="out")["session"]
    assert (session["workspaceId"], session["archived"]) == ("w0", True)
    where = {"workspaceId": "w0", "workspacePath": str(project), "cwd": str(project)}
    assert audit(home) == [
        ("session-workspace-assigned", "test-admin", {"sessionId": "out", **where}),
        ("session-archived", "test-admin", {"sessionId": "out"}),
        ("session-workspace-unassigned", "test-admin", {"sessionId": "in"}),
    ]


@pytest.mark.parametrize(
    ("session_id", "workspace_id", "cause"),
    [
        ("out", "w1", "which is “Workspace 0”"),
        ("out", "nope", "no workspace with the id"),
        ("stray", "w0", "in DSH first"),
        ("lost", "w0", "is gone"),
        ("child", "w0", "is a subagent"),
    ],
)
def test_an_assignment_that_dsh_would_not_accept_is_explained(api, home, session_id, workspace_id, cause):
    before = home.workspace_file.read_bytes()
    reply = api.send("POST", "sessions/assign-workspace", sessionId=session_id, workspaceId=workspace_id)
    assert reply.status_code == 400 and cause in reply.json()["error"]
    assert (home.workspace_file.read_bytes(), audit(home)) == (before, [])


def test_a_session_with_a_reminder_is_not_archived(api, home):
    tasks = {
        "1": {"sessionId": "in", "record": {"title": "Renew the cert"}},
        "2": {"sessionId": "out", "record": {"title": "Delivered"}, "status": "inactive"},
    }
    (home.root / "storages" / "schedule.json").write_text(json.dumps({"tables": {"tasks": tasks}}))
    assert "Renew the cert" in api.send("POST", "sessions/archive", sessionId="in", archived=True).json()["error"]
    api.post("sessions/archive", sessionId="out", archived=True)
    assert read_registry(home).archived == {"out"}


@pytest.mark.parametrize(
    ("role", "route"),
    [
        *(("viewer", f"sessions/{name}") for name in ("stop", "archive", "assign-workspace", "unassign-workspace")),
        *(("operator", route) for route in ("context", "desktop/restart", "bridge/install", "bridge/uninstall")),
    ],
)
def test_a_lower_role_is_refused(api, home, role, route):
    fields = {"sessionId": "in", "archived": True, "text": "hi", "confirm": "STOP SESSION in"}
    assert api.as_role(role).refused("POST", route, **fields) == "forbidden"
    assert audit(home) == []


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"text": "x" * 8001, "maxTokens": 9000}, "too-large"),
        ({"text": "字" * 2001}, "too-large"),
        ({"text": " \n"}, "bad-request"),
        ({"text": "x", "mode": "shout"}, "bad-request"),
        ({"text": "字" * 2001, "maxTokens": 3000}, "dsh-unavailable"),
    ],
)
def test_an_excerpt_needs_text_within_the_budget_and_a_running_dsh(api, fields, code):
    assert api.refused("POST", "context", sessionId="in", **fields) == code


def test_a_stopped_dsh_has_nothing_to_stop_or_restart(api):
    assert api.post("sessions/stop", sessionId="in", confirm="STOP SESSION in") == {"stopped": []}
    assert api.refused("POST", "desktop/restart") == "unsupported"


def test_the_list_changes_many_sessions_or_none(pages, home):
    assert pages.post("/admin/sessions/place/?to=workspace", {"session": ["out", "lost"]}).status_code == 400
    assert logged_in("viewer").post("/admin/sessions/place/?to=archive", {"session": "in"}).status_code == 403
    assert audit(home) == []
    pages.post("/admin/sessions/place/?to=archive", {"matching": ""})
    assert read_registry(home).archived == {"in", "out", "stray", "lost"}


def test_the_command_installs_reports_and_removes_the_bridge(run, home):
    assert "not installed" in run("bridge", "status").stdout
    assert not patch_file(home).exists()
    for _ in range(2):
        assert "connects when DSH starts" in run("bridge", "install").stdout
    assert json.loads(run("bridge", "uninstall", "--json").stdout)["bridge"] == "absent"
    assert [action for action, _, _ in audit(home)] == ["bridge-installed", "bridge-uninstalled"]
    assert list((home.root / "dshadmin").iterdir()) == []


def test_a_patch_file_that_cannot_be_parsed_is_left_alone(run, pages, home):
    patch_file(home).write_text("- id: [oops\n")
    assert "line 1" in run("bridge", "install", status=1).stderr
    assert patch_file(home).read_text() == "- id: [oops\n"
    assert "was left alone" in pages.get("/admin/settings/").text


def test_an_outdated_bridge_is_not_trusted_with_a_log_older_than_format_3(api, home):
    Log("old", "/w", version=0).prompt("hi").save(home, "session.jsonl.zstd")
    sync()
    install(home)
    patch_file(home).write_text(patch_file(home).read_text().replace("/bridge-", "/bridge-0"))
    assert "Install it again" in api.send("POST", "context", sessionId="old", text="x").json()["error"]
    assert "not running" in api.send("POST", "context", sessionId="in", text="x").json()["error"]
