"""From an id, a URL or a ticked list to sessions. An id is only ever looked up, never joined into a path."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from django.db.models import F
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.layout import escape, slug, unescape
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.lib.refusals import InvalidSessionId, NotFound, Refusal
from sessions_app.lib.text import is_storable
from sessions_app.models import Session

from .paths import typed_path

MAX_ID_LENGTH = 1024


def any_of(values: Iterable[str | int]) -> RawSQL:
    """For `__in`: one parameter, however many values there are. SQLite limits the number of parameters."""
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(list(values))])


def find_sessions(references: Iterable[str]) -> dict[str, Session]:
    """Those that exist, by id, or by the path of their folder or log.

    Where a broken home holds an id twice, the id finds the copy that is where DSH keeps it, or the sound and newer one.
    """
    wanted = [reference for reference in references if "\0" not in reference]
    copies = Session.objects.filter(session_id__in=any_of(wanted)).order_by(
        F("problems").desc(nulls_last=True), "updated_at"
    )
    found = {session.session_id: session for session in sorted(copies, key=_is_the_original)}
    paths = [reference for reference in wanted if reference not in found]
    return found | {path: session for path in paths if (session := _session_in(path))}


def _is_the_original(session: Session) -> bool:
    if not session.shares_id or not session.directory:
        return False
    return Path(session.directory).parts[-2:] == (slug(session.cwd), escape(session.session_id))


def _session_in(typed: str) -> Session | None:
    if not is_local(path := typed_path(typed)) or not is_storable(path):
        return None
    folder = os.path.dirname(path) if LOG_NAME.fullmatch(os.path.basename(path)) else os.path.normpath(path)
    return Session.objects.filter(directory=folder).first()


def require_unambiguous(session: Session, reference: str) -> None:
    """Before a change: where two folders share an id, only a path says which is meant."""
    if session.shares_id and reference == session.session_id:
        folders = Session.objects.filter(session_id=reference).order_by("directory").values_list("directory", flat=True)
        message = gettext_noop(
            "Several folders hold the session %(id)s: %(folders)s. Name the folder instead of the id."
        )
        raise InvalidSessionId(message, id=reference, folders=", ".join(map(str, folders)))


def find_session(session_id: str) -> Session:
    if not session_id.strip() or len(session_id) > MAX_ID_LENGTH or "\0" in session_id:
        raise InvalidSessionId(gettext_noop("A session id is 1 to %(most)s characters of text."), most=MAX_ID_LENGTH)
    if session := find_sessions([session_id]).get(session_id):
        return session
    raise NotFound(gettext_noop("There is no session with the id %(id)s."), id=session_id)


def require_sessions(session_ids: list[str]) -> list[Session]:
    """Each session once, in the order given."""
    found = find_sessions(session_ids)
    return [found.get(session_id) or find_session(session_id) for session_id in dict.fromkeys(session_ids)]


def add_titles(refusals: Iterable[Refusal | None]) -> None:
    """A refusal's `session` is an id, since the code that meets a lock or a log knows no more. People know titles."""
    naming = [refusal for refusal in refusals if refusal and "session" in refusal.values]
    found = find_sessions(str(refusal.values["session"]) for refusal in naming) if naming else {}
    for refusal in naming:
        if (session := found.get(str(refusal.values["session"]))) and session.api_title:
            refusal.values["session"] = gettext("“%(title)s” (%(id)s)") % {"title": session, "id": session.session_id}


class InTheTrash(NotFound):
    """An address of a session outlives it: in a bookmark, in the history, or in someone else's tab."""


def session_at(url_key: str) -> Session:
    """The inverse of `Session.url_key`."""
    prefix, _, pk = url_key.partition(":")
    if (
        prefix in ("trashed", "folder")
        and pk.isdecimal()
        and (session := Session.with_trashed.filter(pk=pk[:18]).first())
    ):
        return session
    session_id = unescape(url_key)
    try:
        return find_session(session_id)
    except NotFound:
        if is_storable(session_id) and Session.with_trashed.filter(session_id=session_id).exists():
            raise InTheTrash(gettext_noop("This session has been moved to the trash."), id=session_id) from None
        raise
