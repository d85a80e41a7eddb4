from dshadmin.demo.log import Log
from sessions_app.catalog import waits
from sessions_app.dsh.bridge.state import DshState
from tests.support.mirror import sync


def test_the_overview_opens_with_waiting_then_running_then_recent_sessions(home, pages, monkeypatch):
    asking = Log("asking", "/w").prompt("go")
    asking.add("tool/call", {"callId": "c", "name": "exit_plan_mode", "arguments": "{}"})
    busy = Log("busy", "/w").prompt("go")
    helper = busy.subagent("helper", "Help").prompt("go")
    for log in (asking, busy, helper, Log("idle", "/w").prompt("x").reply("y"), Log("blank", "/w")):
        log.save(home)
    sync()
    # tests/live has a real DSH for the states themselves.
    state = DshState(unbridged_pids=frozenset({1}))
    monkeypatch.setattr(DshState, "running_ids", frozenset({"asking", "helper"}))
    monkeypatch.setattr(waits, "dsh_states", lambda homes, fresh: {home: state})
    response = pages.get("/admin/")
    shown = {name: [session.session_id for session in rows] for name, rows in vars(response.context["now"]).items()}
    assert shown == {"waiting": ["asking"], "running": ["busy"], "recent": ["idle"]}
    places = [response.text.index(f'id="{name}"') for name in ("now-waiting", "now-running", "now-recent", "figures")]
    assert places == sorted(places)
