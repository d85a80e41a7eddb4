"""From an id, its beginning, a URL or a ticked list to sessions. An id is only looked up, never joined to a path."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from django.db.models import F
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.layout import Home, escape, slug, unescape
from sessions_app.dsh.home.paths import is_local, is_within
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.homes import (
    has_several_homes,
    home_named,
    home_with,
    homes_by_preference,
    one_home,
    within,
)
from sessions_app.lib.refusals import InvalidSessionId, NotFound, Refusal
from sessions_app.lib.text import is_storable
from sessions_app.mirror.all_homes import sync_all
from sessions_app.mirror.sync import sync_for_reading
from sessions_app.models import Session

from .paths import typed_path
from .selection import Selection

MAX_ID_LENGTH = 1024

_STEM = "session-"  # DSH starts most ids with it, so it tells none apart
_FEWEST_SHOWN = 8
_MOST_NAMED = 5


def any_of(values: Iterable[str | int]) -> RawSQL:
    """For `__in`: one parameter, however many values there are. SQLite limits the number of parameters."""
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(list(values))])


def find_sessions(references: Iterable[str]) -> dict[str, Session]:
    """Those that exist, by id, or by the path of their folder or log.

    Where a broken home holds an id twice, the id finds the copy that is where DSH keeps it, or the sound and newer one.
    Where several homes hold it, the id finds the copy in the earliest that is writable.
    """
    wanted = [reference for reference in references if "\0" not in reference]
    copies = Session.objects.filter(session_id__in=any_of(wanted)).order_by(
        F("problems").desc(nulls_last=True), "updated_at"
    )
    ranked = sorted(copies, key=_is_the_original)
    if len({session.home_key for session in ranked}) > 1:
        ranks = {home.key: rank for rank, home in enumerate(homes_by_preference())}
        ranked.sort(key=lambda session: -ranks.get(session.home_key, len(ranks)))
    found = {session.session_id: session for session in ranked}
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


def home_of(references: Collection[str], named: str | None = None) -> Home:
    return one_home(home.key for home in selection_of(references, named).by_home)


def selection_of(references: Collection[str], named: str | None = None) -> Selection:
    """Where an action on these sessions takes place: the home that is named, else those that hold them.

    With no session to go by it is the first, and the action says what it does not find there.
    """
    if named or not references or not has_several_homes():
        return Selection.all_in(home_named(named), references)
    held = _held_by_home(references)
    if set().union(*held.values()) != set(references):
        # The action syncs only its own home, and a session may be too new for the mirror.
        with suppress(Refusal):
            sync_all(sync_for_reading)
        held = _held_by_home(references)
    # An id means the same copy whatever is selected with it.
    return Selection.placed(references, {each: home for home, own in reversed(held.items()) for each in own})


def selection_holding(sessions: Collection[Session]) -> Selection:
    homes = {key: home_with(key) for key in {session.home_key for session in sessions}}
    return Selection([(session.reference, homes[session.home_key]) for session in sessions])


def _held_by_home(references: Collection[str]) -> dict[Home, set[str]]:
    """A path can also name a stray file, which is no session."""
    held = {}
    for home in homes_by_preference():
        paths = {each for each in references if is_within(typed_path(each), str(home.sessions))}
        with within(home):
            held[home] = paths | find_sessions(references).keys()
    return held


def home_holding(sessions: Iterable[Session]) -> Home:
    return one_home(session.home_key for session in sessions)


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
        copies = list(Session.with_trashed.filter(session_id=session_id)) if is_storable(session_id) else []
        if lost := next((copy for copy in copies if copy.is_lost), None):
            return lost
        if copies:
            raise InTheTrash(gettext_noop("This session has been moved to the trash."), id=session_id) from None
        raise


def session_ids() -> set[str]:
    return set(Session.objects.values_list("session_id", flat=True))


def completed(typed: str, ids: Collection[str]) -> str:
    """The one id that starts so. What starts none is returned as it is, for the caller to look up or refuse."""
    if typed in ids or not typed.strip():
        return typed
    matches = sorted(each for each in ids if each.startswith((typed, _STEM + typed)))
    if len(matches) > 1:
        message = gettext_noop("%(count)s ids start with %(prefix)s, such as %(ids)s. Type more of it.")
        raise InvalidSessionId(message, count=len(matches), prefix=typed, ids=", ".join(matches[:_MOST_NAMED]))
    return matches[0] if matches else typed


def completed_session_ids(typed: Iterable[str]) -> list[str]:
    """The id of a trashed session is whole, so that a command that is run twice does not go on to another session."""
    ids = session_ids()
    trashed = set(Session.with_trashed.filter(trashed=True).values_list("session_id", flat=True))
    return [each if each in trashed else completed(each, ids) for each in typed]


def shortened(ids: Iterable[str]) -> dict[str, str]:
    """For each id, a beginning that no other has."""
    lengths = {each: _FEWEST_SHOWN + len(_STEM) * each.startswith(_STEM) for each in ids}
    for first, second in pairwise(sorted((each.removeprefix(_STEM), each) for each in lengths)):
        shared = len(os.path.commonprefix([first[0], second[0]]))  # noqa: RUF071
        for rest, each in (first, second):
            lengths[each] = max(lengths[each], len(each) - len(rest) + shared + 1)
    return {each: each[:length] for each, length in lengths.items()}
