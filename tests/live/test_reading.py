"""The log that the real DSH writes while it waits for a person."""

from uuid import uuid4

from sessions_app.dsh.fold.fields import arguments_of
from sessions_app.models import Message, Session
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.waiting import eventually


def synced(rows):
    sync()
    return rows.first()


def test_a_question_is_awaited_and_a_prompt_queued_behind_it_is_shown(dsh):
    questions = [{"id": "colour", "question": "Which?", "options": [{"label": "Red"}], "multi_select": True}]
    session_id = dsh.start().new_session(tool_call("ask_user_question", questions=questions), wait=False)
    content = [{"type": "text", "text": "also the pelican"}]
    dsh.call("session/prompt", sessionId=session_id, requestId=str(uuid4()), mode="queue", content=content)
    eventually(lambda: synced(Session.objects.filter(waiting_on="question")))
    waiting = eventually(lambda: synced(Message.objects.filter(kind="prompt", detail__undelivered=True)))
    assert waiting.text == "also the pelican"
    assert waiting.detail == {"undelivered": True, "provisional": True}
    call = Message.objects.get(kind="tool-call")
    assert arguments_of(call.text, call.detail) == {"questions": questions}
    assert Message.objects.filter(kind="prompt").count() == 2
