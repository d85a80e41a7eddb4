"""For any path: which sessions created, changed or read it, and whose commands probably created it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from sessions_app.catalog.functions import plain
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.paths import spellings, typed_path, under
from sessions_app.catalog.payloads import SessionPayload, session_payloads
from sessions_app.dsh.fold.harvest import Source
from sessions_app.dsh.home.paths import base_name, is_absolute, is_within
from sessions_app.lib.message_ids import message_id
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import from_millis, iso
from sessions_app.mirror.index.table import sessions_naming
from sessions_app.models import Session, SessionFile

from .claims import upload_names
from .entries import ROLES, Claim, FileEntry
from .listing import Listing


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


MOST_SESSIONS = 30


@dataclass
class ProbableFiles:
    found: list[tuple[FileEntry, Claim]]
    unchecked: int  # older sessions that were not looked into


def probably_created(text: str) -> ProbableFiles:
    """`text` is an absolute path, a part of a name, or empty for any file.

    Only the disk as it is now can tell, so a sync records nothing of these. The search index picks the sessions that
    name the file, and each of those is judged as on its own Files tab.
    """
    path = typed_path(text)
    candidates = Session.objects.filter(_may_name(path), tool_calls__gt=0).order_by("-updated_at")
    is_wanted = _matcher(path)
    found = [
        (entry, claim)
        for session in candidates[:MOST_SESSIONS]
        for entry in Listing(session).entries
        if entry.probable and is_wanted(entry.path)
        # A subagent's mentions are in its parent's listing too.
        for claim in entry.first_claims
        if claim.role == "mentioned" and claim.session == session
    ]
    return ProbableFiles(found, max(0, candidates.count() - MOST_SESSIONS))


def _may_name(path: str) -> Q:
    if not path:
        return Q()
    # Commands name a file relative to wherever they run, so only the last part of its path is sure to be there.
    naming = sessions_naming(base_name(path.replace("\\", "/")), (Source.COMMAND, Source.ASSISTANT))
    return Q(pk__in=any_of(naming)) | (under("cwd_key", path) if is_absolute(path) else Q())


def _matcher(path: str) -> Callable[[str], bool]:
    if is_absolute(path):
        places = spellings(path)
        return lambda found: any(is_within(found, place) for place in places)
    part = plain(path).removeprefix("./")
    return lambda found: part in plain(found)
