import pytest

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import read_audit
from tests.support.mirror import sync
from tests.support.mock_model import FOREVER, tool_call
from tests.support.waiting import eventually


def mirrored(api, session_id):
    sync()
    return api.get("session", sessionId=session_id)["session"]


def test_a_session_that_dsh_writes_appears_in_the_mirror_and_the_api(dsh, api):
    prompt = tool_call("write", file_path="笔记.md", content="你好")
    session_id = dsh.start().new_session(prompt)
    dsh.call("session/rename", sessionId=session_id, title="写笔记")
    eventually(lambda: mirrored(api, session_id)["title"] == "写笔记")
    dsh_state(dsh.home, fresh=True)

    session = mirrored(api, session_id)
    expected = {"cwd": str(dsh.project), "kind": "root", "formatVersion": 4, "active": True, "problems": []}
    expected |= {"prompts": 1, "turns": 1, "toolCalls": 1, "workspaceId": dsh.workspace()["workspaceId"]}
    assert {name: session[name] for name in expected} == expected
    assert session["tokens"] == {"input": 22, "cacheRead": 0, "cacheWrite": 0, "output": 14}
    [file] = session["files"]
    assert (file["path"], file["exists"], "created" in file["roles"]) == (str(dsh.project / "笔记.md"), True, True)
    texts = [message["text"] for message in api.get("session/history", sessionId=session_id)["messages"]]
    assert prompt in texts and texts[-1] == "Mock reply"


def test_a_streaming_session_with_a_subagent_is_stopped(bridged, api):
    bystander = bridged.new_session(FOREVER, wait=False)
    root = bridged.new_session(f"{tool_call('subagent', description='Child', prompt=FOREVER)}\n{FOREVER}", wait=False)
    eventually(lambda: len(bridged.model.streaming) == 3)
    tree = bridged.model.streaming - {bystander}
    sync()
    assert api.refused("POST", "sessions/archive", sessionId=root, archived=True) == "session-running"
    assert api.refused("POST", "sessions/stop", sessionId=root, confirm="yes") == "confirm-mismatch"

    stopped = api.post("sessions/stop", sessionId=root, confirm=f"STOP SESSION {root}")["stopped"]

    assert set(stopped) == tree
    assert [name for name, item in bridged.listed().items() if item["running"]] == [bystander]
    eventually(lambda: bridged.model.streaming == {bystander})
    line = read_audit(bridged.home).lines[-1]
    assert (line.action, line.fields) == ("session-stop-requested", {"sessionId": root, "stopped": stopped})


def test_a_session_is_started_in_a_workspace_or_a_folder(bridged, api, tmp_path):
    bridged.new_session()
    workspace_id, elsewhere = bridged.workspace()["workspaceId"], tmp_path.resolve() / "别处"
    elsewhere.mkdir()
    places = [({"workspaceId": workspace_id}, workspace_id), ({"cwd": str(bridged.project)}, workspace_id)]
    for place, joined in [*places, ({"cwd": str(elsewhere)}, None)]:
        started = api.post("sessions/start", text="端口是 8443 吗？", **place)
        session_id = started["sessionId"]
        session = api.get("session", sessionId=session_id)["session"]
        assert (session["workspaceId"], session["cwd"]) == (joined, place.get("cwd", str(bridged.project)))
        assert started["url"].endswith(f"#session={session_id}")
        eventually(lambda session_id=session_id: "端口是 8443 吗？" in bridged.model.heard(session_id))
    line = read_audit(bridged.home).lines[-1]
    assert (line.action, line.fields) == ("session-started", {"sessionId": session_id, "charCount": 11})

    assert api.refused("POST", "sessions/start", text="hi", workspaceId="nope") == "not-found"
    assert api.refused("POST", "sessions/start", text="hi", cwd=str(tmp_path / "missing")) == "not-found"
    assert api.refused("POST", "sessions/start", text="hi") == "bad-request"
    assert api.refused("POST", "sessions/start", text=" ", workspaceId=workspace_id) == "bad-request"
    assert len(bridged.listed()) == 4
    bridged.stop()
    assert api.refused("POST", "sessions/start", text="hi", workspaceId=workspace_id) == "dsh-unavailable"


def test_an_excerpt_reaches_the_model_in_the_mode_that_the_reply_names(bridged, api):
    closed = bridged.new_session()
    bridged.stop()
    opened = bridged.start_bridged().new_session()
    sync()

    assert api.post("context", sessionId=opened, text="端口是 8443")["mode"] == "inject"
    assert not bridged.listed()[opened]["running"] and "8443" not in bridged.model.heard(opened)
    bridged.prompt(opened, "which port?")
    assert "端口是 8443" in bridged.model.heard(opened)

    assert api.post("context", sessionId=closed, text="wake up", mode="steer")["mode"] == "followup"
    eventually(lambda: "wake up" in bridged.model.heard(closed))
    assert "8443" not in bridged.home.audit_file.read_text(encoding="utf-8")

    api.post("sessions/archive", sessionId=opened, archived=True)
    assert "archived" in api.send("POST", "context", sessionId=opened, text="ignored").json()["error"]


@pytest.mark.parametrize("offline", [False, True], ids=["through the bridge", "with DSH stopped"])
def test_dsh_shows_each_change_to_its_sidebar(dsh, api, offline):
    (dsh.start if offline else dsh.start_bridged)()
    other, session_id = dsh.new_session(), dsh.new_session()
    workspace_id = dsh.workspace()["workspaceId"]
    dsh.call("workspace/pinSession", sessionId=session_id)

    def change(route, **fields):
        if offline:
            dsh.stop()
        sync()
        api.post(f"sessions/{route}", sessionId=session_id, **fields)
        if offline:
            dsh.start()
        return dsh.workspace()["sessionIds"], dsh.archived()

    assert change("unassign-workspace") == ([other], [])
    assert change("assign-workspace", workspaceId=workspace_id) == ([session_id, other], [])
    assert change("archive", archived=True) == ([session_id, other], [session_id])
    assert change("archive", archived=False) == ([session_id, other], [])
    assert dsh.pinned() == [] and mirrored(api, session_id)["pinned"]


def test_without_the_bridge_nothing_is_changed_behind_dshs_back(dsh, api):
    session_id = dsh.start().new_session()
    sync()
    registry = dsh.home.workspace_file.read_bytes()
    for route, fields in {
        "sessions/archive": {"archived": True},
        "sessions/unassign-workspace": {},
        "sessions/stop": {"confirm": f"STOP SESSION {session_id}"},
        "context": {"text": "hello"},
    }.items():
        failure = api.send("POST", route, sessionId=session_id, **fields).json()
        assert failure["code"] == "dsh-unavailable" and "Install the bridge" in failure["error"]
    assert dsh.home.workspace_file.read_bytes() == registry
    assert read_audit(dsh.home).lines == []
