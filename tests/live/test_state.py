import pytest

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.refusals import SessionRunning


def test_without_the_bridge_dsh_and_its_open_sessions_are_seen_from_outside(dsh, tmp_path):
    assert dsh_state(dsh.home, fresh=True).mode == "stopped"
    session_id = dsh.start().new_session()

    state = dsh_state(dsh.home, fresh=True)
    assert (state.mode, state.open_ids) == ("running", {session_id})
    assert dsh_state(Home.at(tmp_path / "another"), fresh=True).mode == "stopped"

    dsh.stop()
    assert dsh_state(dsh.home, fresh=True).mode == "stopped"


def test_our_lock_and_dshs_exclude_each_other(dsh):
    session_id = dsh.start().new_session()
    directory = dsh.directory(session_id)
    with pytest.raises(SessionRunning), hold_writer_locks([directory]):
        pass

    dsh.stop()
    dsh.start()
    with hold_writer_locks([directory]), pytest.raises(AssertionError, match="session/writer-held"):
        dsh.prompt(session_id, "again")
    dsh.prompt(session_id, "again")
