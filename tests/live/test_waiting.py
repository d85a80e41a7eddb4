import pytest
from playwright.sync_api import expect

from dshadmin.demo.log import frame, line
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.fold.reader import raw_events
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.waiting import eventually

QUESTION = tool_call("ask_user_question", questions=[{"id": "q", "question": "Which port?"}])
APPROVAL = tool_call(
    "bash", description="List", command="ls", sandbox_permissions="danger-full-access", justification="To look"
)
RECORD_NOTIFICATIONS = """
    window.Notification = class {
        static permission = "granted";
        static async requestPermission() {}
        constructor(title) { sessionStorage.told = (sessionStorage.told ?? "") + title + ";"; }
    };"""


def waiting(dsh, api):
    sync()
    dsh_state(dsh.home, fresh=True)
    return {session["sessionId"]: session["waiting"] for session in api.get("sessions", waiting=True)["sessions"]}


@pytest.mark.parametrize("start", ["start", "start_bridged"])
def test_a_session_waits_only_while_the_dsh_that_asked_has_it_open(dsh, api, start):
    getattr(dsh, start)().new_session()
    asking, approving, cancelled = (dsh.new_session(text, wait=False) for text in (QUESTION, APPROVAL, QUESTION))
    eventually(lambda: waiting(dsh, api) == {asking: "question", approving: "approval", cancelled: "question"})
    dsh.call("session/cancel", sessionId=cancelled)
    eventually(lambda: waiting(dsh, api) == {asking: "question", approving: "approval"})

    dsh.process.kill()
    dsh.stop()
    assert waiting(dsh, api) == {}
    getattr(dsh, start)()
    assert waiting(dsh, api) == {}
    assert Session.objects.get(session_id=asking).waiting_on == "question"


def test_a_plan_waits_for_its_review(dsh, api):
    session_id = dsh.start().new_session()
    dsh.stop()
    [log] = dsh.directory(session_id).glob("*.zstd")
    *_, (_, last) = raw_events(str(log))
    with log.open("ab") as file:
        file.write(frame(line({"type": "plan/mode", "seq": last["seq"] + 1, "time": 1, "data": {"active": True}})))
    dsh.start().prompt(session_id, tool_call("exit_plan_mode", plan="# Plan"), wait=False)
    eventually(lambda: waiting(dsh, api) == {session_id: "plan"})


def test_a_wait_shows_in_the_title_and_the_list_and_is_told_once(bridged, visit):
    bridged.new_session()
    page = visit()
    page.add_init_script(RECORD_NOTIFICATIONS)
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Notify me").check()
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    bridged.new_session(QUESTION, wait=False)
    expect(page).to_have_title("(1) Settings · dshadmin", timeout=30_000)

    page.get_by_role("link", name="1 waiting").click()
    expect(page.get_by_label("Waiting", exact=True)).to_be_checked()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("Needs an answer")
    assert page.evaluate("sessionStorage.told") == "Needs an answer;"
