"""For any path: which sessions created, changed or read it, and whose commands probably created it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from sessions_app.catalog.functions import plain
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.paths import spellings, typed_path, under
from sessions_app.catalog.payloads import SessionPayload, session_payloads
from sessions_app.dsh.edits.steps import folders_above
from sessions_app.dsh.fold.harvest import Source
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE
from sessions_app.dsh.home.paths import base_name, is_absolute, is_within, path_key
from sessions_app.dsh.recordings.spans import recorded_sessions
from sessions_app.homes import all_homes, answering, has_several_homes, scope
from sessions_app.lib.message_ids import message_id
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import storable
from sessions_app.lib.times import from_millis, iso
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.mirror.index.table import sessions_naming
from sessions_app.models import Session, SessionFile

from .claims import upload_names
from .entries import ROLES, Claim, FileEntry
from .listing import Listing
from .recordings import Recording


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
    if has_several_homes() and not scope():
        touches = touches.exclude(session__twin_of__isnull=False, position__lte=F("session__twin_shared"))
    if is_absolute(path):
        # A command that names a folder, as `rm -r` does, reaches all that is in it.
        above = folders_above(map(path_key, spellings(path)))
        in_folder = Q(role=COMMAND_ROLE, path_key__in=above, path_key__startswith=F("session__cwd_key"))
        return touches.filter(under("path_key", path) | Q(pk__in=SessionFile.objects.filter(in_folder).values("pk")))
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


def recorded_touches(text: str) -> list[SessionFile]:
    """What recorded commands did to such paths, newest first. Recordings expire, so these rows are never stored."""
    path = typed_path(text)
    is_wanted, found = _matcher(path), {}
    for session in _recorded_near(path):
        recording = Recording(session, [session])
        steps = [step for _, step in recording.keyed_steps() if not step.is_by_file_tool and is_wanted(step.path)]
        if not steps:
            continue
        secrets = secrets_of(session.session_id)
        for step in steps:
            role = "deleted" if step.after is None else "created" if step.before is None else "modified"
            role = COMMAND_ROLE if step.doubt(recording.own_calls) else role
            shown, position = storable(secrets.mask(step.path)), recording.position_of(step.span)
            touch = SessionFile(session=session, path=shown, role=role, position=position, last_time=step.time)
            found[session.pk, step.path, role] = touch
    return sorted(found.values(), key=lambda touch: -touch.last_time)


def _recorded_near(path: str) -> Iterator[Session]:
    """The recorded sessions whose workspace could hold such a path."""
    near = Q()
    if is_absolute(path):
        near = under("cwd_key", path) | Q(cwd_key__in=folders_above(map(path_key, spellings(path))))
    for home in answering(all_homes()):
        if names := recorded_sessions(home):
            yield from Session.objects.filter(near, home_key=home.key, session_id__in=any_of(names))


def file_history(text: str) -> FileHistory:
    path = typed_path(text)
    if not is_absolute(path) or "\0" in path:
        raise Refusal(gettext_noop("Give an absolute path, not %(path)s."), path=repr(text))
    by_session: dict[int, list[SessionFile]] = {}
    for touch in sorted([*touches_matching(path), *recorded_touches(path)], key=lambda touch: -touch.last_time):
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
