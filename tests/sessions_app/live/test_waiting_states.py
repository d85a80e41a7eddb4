"""Waiting, in the states that tests/live cannot put the real DSH into."""

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.state import DshState
from tests.support.mirror import sync


@pytest.fixture
def waits(home, api, monkeypatch):
    def of(logs, name="session.v4.jsonl.zstd", **state):
        for log in logs:
            log.save(home, name)
        sync()
        running = DshState(unbridged_pids=frozenset({1}), **state)
        monkeypatch.setattr("sessions_app.catalog.waits.dsh_states", lambda homes, fresh: {home: running})
        return {session["sessionId"]: session["waiting"] for session in api.get("sessions", all=True)["sessions"]}

    return of


def blocked(log):
    log.prompt("go").add("tool/call", {"callId": "c", "name": "exit_plan_mode", "arguments": "{}"})
    return log


def test_a_root_waits_with_its_subagent(waits):
    root = Log("root", "/w").prompt("go")
    logs = [blocked(root.subagent("child", "Help")), root, blocked(Log("closed", "/w"))]
    assert waits(logs, unbridged_open_ids=frozenset({"child"})) == {"root": "plan", "child": "plan", "closed": None}


def test_a_log_that_takes_no_lock_waits_if_the_running_dsh_wrote_it(waits):
    logs = [blocked(Log(name, "/w", created, version=0)) for name, created in [("old", 10**12), ("new", 2 * 10**12)]]
    assert waits(logs, "session.jsonl", unbridged_since=1.5 * 10**12) == {"old": None, "new": "plan"}
