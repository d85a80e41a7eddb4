"""For any path: which sessions created, changed or read it."""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from sessions_app.catalog.functions import plain
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.paths import typed_path, under
from sessions_app.catalog.payloads import SessionPayload, session_payloads
from sessions_app.dsh.home.paths import is_absolute
from sessions_app.lib.message_ids import message_id
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Session, SessionFile

from .entries import ROLES
from .uploads import upload_names


class Toucher(SessionPayload):
    roles: list[str]
    paths: list[str]
    touchedAt: str
    messageId: str


class FileHistory(TypedDict):
    path: str
    sessions: list[Toucher]


def touches_matching(text: str) -> QuerySet[SessionFile]:
    """An absolute path finds that file or folder; anything else is a part of a path, or of an upload's name."""
    path = typed_path(text)
    touches = SessionFile.objects.exclude(session__in=Session.with_trashed.filter(trashed=True))
    if is_absolute(path):
        return touches.filter(under("path_key", path))
    if not (part := plain(path).removeprefix("./")):
        return touches
    names = upload_names(SessionFile.objects.filter(role="uploaded"))
    uploads = [pk for pk, name in names.items() if part in plain(name)]
    return touches.filter(_path_has(path) | Q(pk__in=any_of(uploads)))


def _path_has(text: str) -> Q:
    # SQLite's own comparison is several times quicker, and is enough unless a letter outside ASCII has two cases.
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
        return Q(path_key__icontains=text.replace("\\", "/").removeprefix("./"))
    return Q(path_key__plain__contains=plain(text).removeprefix("./"))


def file_history(text: str) -> FileHistory:
    path = typed_path(text)
    if not is_absolute(path) or "\0" in path:
        raise Refusal(gettext_noop("Give an absolute path, not %(path)s."), path=repr(text))
    by_session: dict[int, list[SessionFile]] = {}
    for touch in touches_matching(path).order_by("-last_time"):
        by_session.setdefault(touch.session_id, []).append(touch)
    sessions = Session.objects.in_bulk(by_session)
    present = [pk for pk in by_session if pk in sessions]
    found: list[Toucher] = []
    for pk, payload in zip(present, session_payloads([sessions[pk] for pk in present]), strict=True):
        touches = by_session[pk]
        roles = {touch.role for touch in touches}
        found.append(
            {
                **payload,
                "roles": [role for role in ROLES if role in roles],
                "paths": list(dict.fromkeys(touch.path for touch in touches)),
                "touchedAt": iso(from_millis(touches[0].last_time)),
                "messageId": message_id(payload["sessionId"], touches[0].position),
            }
        )
    return {"path": path, "sessions": found}
