from contextlib import contextmanager

from playwright.sync_api import expect

from sessions_app.dsh.bridge import handover
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.workspaces import read_registry
from tests.support.faults import KILL, Ending, Trial
from tests.support.mirror import sync
from tests.support.mock_model import FOREVER, tool_call
from tests.support.waiting import eventually
from trash_app.trash.plans.plan import Consent
from trash_app.trash.put import trash_sessions


def deletion(session_id):
    sync()
    return {"sessionId": session_id, "confirm": f"DELETE SESSION {session_id}"}


def restore(api):
    [entry] = api.get("trash")["entries"]
    return api.post("trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")


@contextmanager
def dshs_page(chromium, dsh):
    with chromium.new_context(locale="en") as context:
        page = context.new_page()
        page.goto(dsh.login_url)
        page.get_by_role("button", name="Continue").click()
        yield page


def test_an_open_session_is_refused_without_the_bridge_then_trashed_and_restored_with_it(dsh, api):
    session_id = dsh.start().new_session("remember the heron")
    dsh.call("workspace/pinSession", sessionId=session_id)
    assert api.refused("POST", "sessions/delete", **deletion(session_id)) == "session-running"

    assert api.post("bridge/install")["mode"] == "bridged"
    assert api.post("sessions/delete", **deletion(session_id))["restartRequired"] is False
    assert (dsh.listed(), dsh.workspace()["sessionIds"], dsh.archived(), dsh.pinned()) == ({}, [], [], [])

    assert restore(api)["restartRequired"] is False
    assert (dsh.workspace()["sessionIds"], dsh.archived(), dsh.pinned()) == ([session_id], [], [session_id])
    dsh.model.requests.clear()
    dsh.prompt(session_id, "which bird?")
    assert "remember the heron" in dsh.model.heard(session_id)


def test_a_running_tree_goes_once_it_is_stopped(bridged, api):
    root = bridged.new_session(tool_call("subagent", description="Child", prompt=FOREVER), wait=False)
    eventually(lambda: bridged.model.streaming and not bridged.listed()[root]["running"])
    assert api.refused("POST", "sessions/delete", **deletion(root)) == "session-running"
    api.post("sessions/stop", sessionId=root, confirm=f"STOP SESSION {root}")
    assert api.post("sessions/delete", **deletion(root))["childSessionCount"] == 1
    assert (bridged.listed(), dsh_state(bridged.home, fresh=True).open_ids) == ({}, set())
    bridged.stop()
    assert list(bridged.home.projections.iterdir()) == []


def test_dshs_own_sidebar_loses_and_regains_the_row_with_no_reload(bridged, api, chromium):
    _, session_id = bridged.new_session(), bridged.new_session("my words")
    with dshs_page(chromium, bridged) as page:
        row = page.locator(f'[data-row-key="session:{session_id}"]')
        row.click()
        expect(page.get_by_text("my words")).to_be_visible(timeout=30_000)
        page.evaluate("window.sameLoad = true")

        api.post("sessions/delete", **deletion(session_id))
        expect(row).to_have_count(0)
        expect(page.get_by_text("my words")).to_have_count(0)

        restore(api)
        row.click()
        expect(page.get_by_text("my words")).to_be_visible(timeout=30_000)
        assert page.evaluate("window.sameLoad")


def test_with_dsh_stopped_a_session_leaves_no_ghost_and_resumes_after_its_restore(dsh, api):
    dsh.start()
    first, session_id, last = dsh.new_session(), dsh.new_session("remember the heron"), dsh.new_session()
    dsh.call("workspace/archiveSession", sessionId=session_id)
    dsh.stop()

    assert api.post("sessions/delete", **deletion(session_id))["restartRequired"] is False
    assert session_id not in dsh.home.workspace_file.read_text(encoding="utf-8")
    assert set(dsh.start().listed()) == {first, last}
    dsh.stop()

    restore(api)
    assert session_id in dsh.start().listed()
    assert (dsh.workspace()["sessionIds"], dsh.archived()) == ([last, session_id, first], [session_id])
    dsh.call("workspace/unarchiveSession", sessionId=session_id)
    dsh.model.requests.clear()
    dsh.prompt(session_id, "which bird?")
    assert "remember the heron" in dsh.model.heard(session_id)


def test_without_the_bridge_a_closed_session_moves_and_a_restart_is_asked_for(dsh, api):
    session_id = dsh.start().new_session()
    dsh.stop()
    dsh.start()
    assert api.post("sessions/delete", **deletion(session_id))["restartRequired"] is True
    assert dsh.listed() == {}
    assert restore(api)["restartRequired"] is True
    dsh.prompt(session_id, "back again")


def test_a_row_restored_after_dsh_restarted_has_its_title_and_workspace(bridged, api, chromium):
    _, session_id = bridged.new_session(), bridged.new_session()
    bridged.call("session/rename", sessionId=session_id, title="Herons")
    api.post("sessions/delete", **deletion(session_id))
    bridged.stop()
    with dshs_page(chromium, bridged.start_bridged()) as page:
        restore(api)
        expect(page.locator(f'[data-row-key="session:{session_id}"]')).to_contain_text("Herons")
    assert eventually(lambda: bridged.listed()[session_id].get("projections"))["values"]["title"] == "Herons"
    assert session_id in bridged.workspace()["sessionIds"]
    assert session_id not in dsh_state(bridged.home, fresh=True).open_ids


def test_a_session_that_was_closed_for_a_move_that_was_killed_is_not_left_archived(bridged, admin, monkeypatch):
    session_id = bridged.new_session()
    bridged.call("workspace/pinSession", sessionId=session_id)
    before, confirm = read_registry(bridged.home), deletion(session_id)["confirm"]
    before_the_journal = Trial(KILL, lambda number, arguments: "scratch-" in str(arguments))
    with monkeypatch.context() as dead:
        # The trial stops only the file system, and a dead process cannot call the bridge either.
        dead.setattr(handover, "bring_back", lambda home, placements: handover.Outcome())
        ending = before_the_journal.run(lambda: trash_sessions(admin, bridged.home, [session_id], Consent(confirm)))
    assert ending == Ending.KILLED and session_id in read_registry(bridged.home).archived
    sync()
    assert read_registry(bridged.home) == before
