"""The pages that show text only while DSH is running."""

from tests.support.every_request import post
from tests.support.hostile import NASTY, is_markup, is_shown
from tests.support.mirror import sync


def test_an_excerpt_and_its_recipient_stay_text(bridged, api, pages):
    session_id = bridged.new_session(NASTY)
    sync()
    api.post("/sessions/rename", sessionId=session_id, title=NASTY)
    for request in (post("live-recipient", text=NASTY), post("live-new-chat", text=NASTY, question=NASTY)):
        html = request.visit(pages).text
        assert is_shown(html) and not is_markup(html), request
    assert post("live-send", text=NASTY, recipient=session_id).visit(pages).status_code < 400
    assert not is_markup(pages.get("/admin/").text)
