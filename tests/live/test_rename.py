from tests.support.mirror import sync
from tests.support.mock_model import FOREVER
from tests.support.waiting import eventually


def title_in(dsh, session_id):
    return dsh.listed()[session_id].get("projections", {}).get("values", {}).get("title")


def rename(api, session_id, title):
    sync()
    reply = api.post("sessions/rename", sessionId=session_id, title=title)
    assert api.get("session", sessionId=session_id)["session"]["title"] == reply["title"]
    return reply


def test_with_the_bridge_an_open_or_a_closed_session_is_renamed_at_once(dsh, api):
    closed = dsh.start().new_session()
    dsh.stop()
    busy = dsh.start_bridged().new_session(FOREVER, wait=False)
    for session_id in (closed, busy):
        assert rename(api, session_id, " 新的\n标题 ") == {
            "sessionId": session_id,
            "title": "新的 标题",
            "restartRequired": False,
        }
        assert title_in(dsh, session_id) == "新的 标题"


def test_a_stopped_dsh_lists_the_new_titles_and_resumes_twice(dsh, api):
    plain, uncached = dsh.start().new_session(), dsh.new_session()
    fork = dsh.call("session/fork", sessionId=plain)["sessionId"]
    killed = dsh.new_session(FOREVER, wait=False)
    eventually(lambda: all(dsh.home.projection_file(name).exists() for name in (uncached, fork)))
    dsh.process.kill()
    dsh.stop()
    for session_id in (uncached, fork):
        dsh.home.projection_file(session_id).unlink()
    titles = {session_id: f"标题 {number}" for number, session_id in enumerate([plain, uncached, fork, killed])}
    for session_id, title in titles.items():
        rename(api, session_id, title)

    for prompt in ("once", "twice"):
        dsh.start()
        assert {session_id: title_in(dsh, session_id) for session_id in titles} == titles
        for session_id in titles:
            dsh.prompt(session_id, prompt, wait=session_id != killed)
        assert {session_id: title_in(dsh, session_id) for session_id in titles} == titles
        dsh.stop()


def test_without_the_bridge_only_a_closed_session_is_renamed(dsh, api):
    closed = dsh.start().new_session()
    dsh.stop()
    opened = dsh.start().new_session()
    assert rename(api, closed, "New")["restartRequired"]
    assert api.refused("POST", "sessions/rename", sessionId=opened, title="New") == "session-running"
    dsh.prompt(closed, "again")
    assert title_in(dsh, closed) == "New"
