"""From an id, a URL or a ticked list to sessions. An id is only ever looked up, never joined into a path."""

from django.db.models import F
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext_noop

from .dsh.errors import InvalidSessionId, NotFound, Refusal
from .dsh.home import unescape
from .filters import SessionFilter
from .models import Session

MAX_ID_LENGTH = 1024


def find_session(session_id: str) -> Session:
    if not session_id.strip() or len(session_id) > MAX_ID_LENGTH or "\0" in session_id:
        raise InvalidSessionId(gettext_noop("A session id is 1 to %(most)s characters of text."), most=MAX_ID_LENGTH)
    copies = Session.objects.filter(session_id=session_id).order_by(F("problems").asc(nulls_first=True), "-updated_at")
    if session := copies.first():
        return session
    raise NotFound(gettext_noop("There is no session with the id %(id)s."), id=session_id)


def session_at(url_key: str) -> Session:
    """The inverse of `Session.url_key`."""
    prefix, _, pk = url_key.partition(":")
    if prefix == "trashed" and pk.isdecimal() and (session := Session.with_trashed.filter(pk=pk[:18]).first()):
        return session
    return find_session(unescape(url_key))


def selected_sessions(request: HttpRequest) -> list[Session]:
    """The sessions that a list form names: each `session` value, or all that its `matching` filter finds."""
    data = request.POST if request.method == "POST" else request.GET
    if "matching" in data:
        sessions = list(SessionFilter(QueryDict(str(data["matching"]))).sessions())
    else:
        sessions = [find_session(session_id) for session_id in dict.fromkeys(data.getlist("session"))]
    if not sessions:
        raise Refusal(gettext_noop("Select at least one session."))
    return sessions
