"""Two real DSH processes, each on a home of its own, and one server."""

from sessions_app.dsh.home.audit import read_audit
from tests.support.mock_model import FOREVER
from tests.support.real_dsh import RealDsh
from tests.support.server import call, serving
from tests.support.waiting import eventually


def test_sessions_of_two_homes_are_stopped_and_trashed_through_one_server(bridged, add_home, api, run):
    second = RealDsh(bridged.program, add_home("desktop"), bridged.scratch, bridged.model, bridged.unpacked)
    try:
        runtimes = {"main": bridged, "desktop": second.start_bridged()}
        ids = {name: dsh.new_session(FOREVER, wait=False) for name, dsh in runtimes.items()}
        with serving(run) as server:

            def ask(route, **body):
                status, reply = call(server.origin, api.token, route, body or None)
                assert status == 200, reply
                return reply

            def running():
                return {row["home"]: row["sessionId"] for row in ask("sessions")["sessions"] if row["running"]}

            eventually(lambda: running() == ids)
            for name, dsh in reversed(runtimes.items()):
                session_id = ids.pop(name)
                assert ask(f"dsh?home={name}")["runningSessionIds"] == [session_id]
                ask("sessions/stop", sessionId=session_id, confirm=f"STOP SESSION {session_id}")
                ask("sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")
                eventually(lambda: bridged.model.streaming == set(ids.values()))
                assert session_id not in dsh.listed()
                actions = [line.action for line in read_audit(dsh.home).lines]
                assert actions == ["session-stop-requested", "session-tree-trash"]
            assert {entry["home"] for entry in ask("trash")["entries"]} == set(runtimes)
    finally:
        second.stop()
