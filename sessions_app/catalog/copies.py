"""Every place that holds a session's conversation. Whatever must reach all of them asks here.

A store is a function from a home and some ids to the copies that it has. Each registers itself with `@store`.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.generations import LOG_NAME, generations
from sessions_app.models import Session

from .lookup import any_of, find_sessions


@dataclass(frozen=True)
class CopyPlace:
    """A kind of place."""

    code: str  # as replies name it
    wording: str

    @property
    def label(self) -> str:
        return gettext(self.wording)


@dataclass(frozen=True)
class Copy:
    session_id: str
    place: CopyPlace
    path: str  # a session's folder, or one file
    is_erasable: bool  # whether dshadmin may erase it
    entry_id: str = ""  # of the trash entry that holds it
    since: int = 0  # for a copy in the keep: when it was first made, in epoch milliseconds


Store = Callable[[Home, Collection[str]], Iterable[Copy]]

FOLDER = CopyPlace("folder", gettext_noop("The session itself"))
DUPLICATE = CopyPlace("duplicate-folder", gettext_noop("A duplicate folder"))
OLDER_LOG = CopyPlace("older-log", gettext_noop("A log in an older format"))
HAND_COPY = CopyPlace("hand-copy", gettext_noop("A copy that someone made of its log"))
RECORD = CopyPlace("record", gettext_noop("DSH’s cache record"))

_STORES: list[Store] = []


def store(find: Store) -> Store:
    _STORES.append(find)
    return find


def copies_of(home: Home, session_ids: Iterable[str]) -> list[Copy]:
    """As of the last sync. Subagents and forks are sessions of their own: name them too."""
    wanted = set(session_ids)
    return [copy for find in _STORES for copy in find(home, wanted)] if wanted else []


@store
def _in_the_home(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    sessions = Session.objects.filter(session_id__in=any_of(session_ids)).exclude(directory=None).order_by("directory")
    originals = find_sessions(sessions.filter(shares_id=True).values_list("session_id", flat=True))
    for session_id, directory in sessions.values_list("session_id", "directory"):
        is_duplicate = session_id in originals and originals[session_id].directory != directory
        yield Copy(session_id, DUPLICATE if is_duplicate else FOLDER, str(directory), is_erasable=True)
        with suppress(OSError):
            yield from _beside_the_log(session_id, str(directory))
    for session_id in sorted(session_ids):
        if os.path.isfile(record := home.projection_file(session_id)):
            yield Copy(session_id, RECORD, str(record), is_erasable=True)


def _beside_the_log(session_id: str, directory: str) -> Iterator[Copy]:
    names = sorted(os.listdir(directory))
    for _, name in generations(names)[:-1]:
        yield Copy(session_id, OLDER_LOG, os.path.join(directory, name), is_erasable=True)
    for name in names:
        if LOG_NAME.match(name) and not LOG_NAME.fullmatch(name):
            yield Copy(session_id, HAND_COPY, os.path.join(directory, name), is_erasable=False)
