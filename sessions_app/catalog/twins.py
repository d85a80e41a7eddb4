"""A session's copies in other homes: how to list it once, and how each copy stands to the one that is shown."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_noop

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.comparison import Relation, compare
from sessions_app.homes import answering, has_several_homes, within
from sessions_app.models import Session

from .copies import Copy, CopyPlace, store
from .lookup import any_of

OTHER_HOME = CopyPlace("other-home", gettext_noop("A copy in another home"))


def once_each(rows: QuerySet[Session]) -> QuerySet[Session]:
    """Without the twins of any that are among them."""
    if not has_several_homes():
        return rows
    return rows.filter(Q(twin_of=None) | ~Q(twin_of__in=rows.values("pk")))


def in_other_homes(home: Home, session_ids: Collection[str]) -> QuerySet[Session]:
    with within(None):
        return Session.objects.filter(session_id__in=any_of(session_ids)).exclude(home_key=home.key).order_by("pk")


@store
def _in_other_homes(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    """With what is in their trashes. No action reaches beyond its own home, so none is erasable."""
    with within(None):
        elsewhere = Session.with_trashed.exclude(home_key=home.key).exclude(directory=None).order_by("directory")
    for session_id, directory in elsewhere.values_list("session_id", "directory") if has_several_homes() else ():
        if session_id in session_ids:
            yield Copy(session_id, OTHER_HOME, str(directory), is_erasable=False)


class Standing(NamedTuple):
    """Another home's copy, held against the one that is shown."""

    copy: Session
    relation: Relation
    only_there: int  # messages
    only_here: int

    @property
    def has_more(self) -> bool:
        return self.relation in (Relation.AHEAD, Relation.DIVERGED)


def standings(session: Session) -> list[Standing]:
    """It reads the logs. A copy that cannot be read just now is left out."""
    found = []
    for copy in in_other_homes(session.home, [session.session_id]):
        if copy.directory and session.directory and len(answering([copy.home, session.home])) == 2:
            with suppress(OSError):
                found.append(Standing(copy, *_compared(copy.directory, session.directory, copy.stamp, session.stamp)))
    return found


@lru_cache(maxsize=256)
def _compared(there: str, here: str, *_stamps: str) -> tuple[Relation, int, int]:
    comparison = compare(there, here)
    return comparison.relation, comparison.first.own_messages, comparison.second.own_messages
