"""The trash as a store of sessions' copies, and the forks in which their text lives on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from django.utils.translation import gettext_noop

from sessions_app.catalog.copies import Copy, CopyPlace, store
from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.dsh.home.paths import base_name, is_within
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.models import Session
from trash_app.models import TrashEntry

from .disk.entries import Part

TRASHED = CopyPlace("trash", gettext_noop("A copy in the trash"))
EARLIER_VERSION = CopyPlace("earlier-version", gettext_noop("An earlier version"))
SWEPT_LOG = CopyPlace("swept-log", gettext_noop("An older log that was cleaned up"))
SWEPT_RECORD = CopyPlace("swept-record", gettext_noop("A cache record that was cleaned up"))
KEPT = CopyPlace("keep", gettext_noop("Its copy in the keep"))
LOST = CopyPlace("lost", gettext_noop("A lost version in the keep"))
HAS_LOST_VERSION = gettext_noop("The keep has a lost version of it. Recover or forget that first.")


@store
def copies_in_trash(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    for entry in TrashEntry.objects.only("pieces").order_by("-line_number", "pk") if session_ids else ():
        for part, session_id, source, destination, *_ in entry.pieces:
            name = base_name(source)
            if part in (Part.LOG, Part.RECORD):
                place = EARLIER_VERSION if entry.is_replaced else TRASHED
            elif part == Part.DSH_FILE and LOG_NAME.fullmatch(name):
                place = SWEPT_LOG
            elif part == Part.DSH_FILE and is_within(source, str(home.projections)):
                place, session_id = SWEPT_RECORD, unescape(name.removesuffix(".json"))
            else:
                continue
            if session_id in session_ids:
                yield Copy(session_id, place, destination, is_erasable=True, entry_id=entry.pk)


def forks_keeping_text(entries: Iterable[TrashEntry]) -> list[Session]:
    """A fork's log starts with a copy of its source's, and so does a fork of that fork. One may be in the trash."""
    folders = {folder for entry in entries for folder in entry.destinations}
    sources = list(Session.with_trashed.filter(directory__in=any_of(folders)).values_list("session_id", flat=True))
    forks = defaultdict(list)
    for fork in Session.with_trashed.filter(kind=Session.FORK, inherited_count__gt=0).order_by("created_at"):
        forks[fork.parent_session].append(fork)
    keeping = []
    for source in sources:
        for fork in forks.pop(source, []):
            sources.append(fork.session_id)
            if fork.directory not in folders:
                keeping.append(fork)
    return keeping
