"""Find and filter mirrored entries and audit rows, the same way for the pages, the API and the command."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.dates import Period
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.selection import Selection
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_absolute
from sessions_app.files.reveal import reveal
from sessions_app.homes import has_several_homes, home_named, home_with, one_home, within_named
from sessions_app.lib.refusals import NotFound, Refusal, cannot_read, gettext_noop
from sessions_app.lib.text import storable
from sessions_app.sight import sees_all
from trash_app.models import AuditRow, TrashEntry, TrashState

from .change import Change, bounds_of, writable
from .disk.entries import FILES_TRASH, SESSION_TRASH, DiskEntry, Part, Piece, entry_id, find_entries
from .disk.restoration import obstacle
from .masked_paths import masked_sentences
from .mirror import refresh_trash
from .plans.plan import Item, Line

_MOST_WORDS = 20
_LONGEST_WORD = 1000


def as_entry_id(given: str) -> str:
    """The plugin's id for an entry is its path in the trash."""
    return entry_id(given) if is_absolute(given) else storable(given)


def no_such_entry(given: str) -> NotFound:
    return NotFound(gettext_noop("The trash has no entry %(id)s. It may have been restored or deleted."), id=given)


def find_entry(given: str) -> TrashEntry:
    if entry := TrashEntry.objects.filter(pk=as_entry_id(given)).first():
        return entry
    raise no_such_entry(given)


def home_of_entries(entry_ids: Collection[str], named: str | None = None) -> Home:
    return one_home(home.key for home in selection_of_entries(entry_ids, named).by_home)


def selection_of_entries(entry_ids: Collection[str], named: str | None = None) -> Selection:
    """As `selection_of` is for sessions."""
    if named or not has_several_homes():
        return Selection.all_in(home_named(named), entry_ids)
    refresh_trash()
    keys = dict(TrashEntry.objects.filter(pk__in=any_of(map(as_entry_id, entry_ids))).values_list("pk", "home_key"))
    homes = {key: home_with(key) for key in set(keys.values())}
    return Selection.placed(
        entry_ids, {each: homes[keys[pk]] for each in entry_ids if (pk := as_entry_id(each)) in keys}
    )


def _words(query: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in query.split()[:_MOST_WORDS]]


def entries_matching(chosen: Mapping[str, Any]) -> QuerySet[TrashEntry]:
    """By `q`, `kind`, `session`, `batch` and `home`, newest first."""
    with within_named(chosen.get("home")):
        entries = TrashEntry.objects.order_by("-trashed_at", "-kind", "source")
    for word in _words(chosen.get("q", "")):
        named = Q(session_title__icontains=word) | Q(session_id__icontains=word) | Q(pk=word)
        entries = entries.filter(named | Q(source__icontains=word) | Q(workspace__icontains=word))
    for name, column in (("kind", "kind"), ("session", "session_id"), ("batch", "batch")):
        if chosen.get(name):
            entries = entries.filter(**{column: chosen[name]})
    return entries


def files_in_trash(session_ids: Iterable[str]) -> QuerySet[TrashEntry]:
    """The workspace files that were trashed with or from these sessions, oldest first."""
    theirs = TrashEntry.objects.filter(session_id__in=any_of(session_ids), action__in=[SESSION_TRASH, FILES_TRASH])
    return theirs.exclude(kind="session").defer("tree").order_by("line_number")


def audit_matching(chosen: Mapping[str, Any]) -> QuerySet[AuditRow]:
    """By `q`, `action`, `actor`, `session`, `after`, `before` and `home`, newest first."""
    with within_named(chosen.get("home")):
        rows = AuditRow.objects.order_by("-at", "-pk")
    for word in _words(chosen.get("q", "")):
        rows = rows.filter(details__icontains=json.dumps(word, ensure_ascii=False)[1:-1])
    for name, column in (("action", "action"), ("actor", "actor"), ("session", "session_id")):
        if chosen.get(name):
            rows = rows.filter(**{column: chosen[name]})
    return rows.filter(Period.parse(chosen.get("after"), chosen.get("before")).holds("at"))


def as_on_disk(row: TrashEntry) -> DiskEntry:
    """To plan from. What is moved is looked up in the audit file again."""
    pieces = [Piece(Part(part), *rest) for part, *rest in row.pieces]
    entry = DiskEntry(row.id, row.kind, row.session_id, pieces, row.trashed_at, row.actor, row.recorded_workspace)
    entry.placements, entry.line_number = dict.fromkeys(row.members), row.line_number
    return entry


def with_obstacles(rows: Iterable[TrashEntry]) -> list[tuple[TrashEntry, str]]:
    """Each entry with the reason that it cannot be restored now, if there is one."""
    bounds = cache(lambda key: bounds_of(writable(home_with(key))))

    def refusal_of(row: TrashEntry) -> Refusal | None:
        try:
            return obstacle(bounds(row.home_key), as_on_disk(row), row.workspace)
        except Refusal as refusal:
            return refusal
        except OSError as error:
            return cannot_read(error.filename, error.strerror)

    found = [(row, refusal_of(row)) for row in rows]
    reasons = masked_sentences([storable(refusal.sentence(gettext)) if refusal else "" for _, refusal in found])
    return [(row, reason) for (row, _), reason in zip(found, reasons, strict=True)]


def entry_item(row: TrashEntry) -> Item[TrashEntry | None]:
    return Item(row.pk, row, str(row), size=row.size, changes=[row.description], state=row.destinations, is_due=True)


def entry_line(row: TrashEntry) -> Line:
    return Line(str(row), row.description, row.size, row.pk)


def entry_items(change: Change, entry_ids: Sequence[str]) -> list[Item[TrashEntry | None]]:
    """One for each entry that is named. An unknown id ends a preview, and is otherwise a refused item."""
    require_some(len(entry_ids))
    wanted = {as_entry_id(given): given for given in entry_ids}
    rows = {row.pk: row for row in TrashEntry.objects.filter(pk__in=any_of(wanted)).defer("tree")}
    # On a full disk the mirror cannot follow the trash, and that is when a purge is needed most.
    unmirrored = find_entries(change.home, read_audit(change.home)).entries if len(rows) < len(wanted) else {}
    items = []
    for key, given in wanted.items():
        if key in rows:
            items.append(entry_item(rows[key]))
        elif (entry := unmirrored.get(key)) and sees_all():
            items.append(Item(key, None, storable(entry.source), state=entry.destinations, is_due=True))
        elif change.dry_run:
            raise no_such_entry(given)
        else:
            items.append(Item(key, None, refusal=no_such_entry(given)))
    return items


def require_some(count: int) -> None:
    if not count:
        raise Refusal(gettext_noop("Select at least one entry."))


def entries_named(
    present: Mapping[str, DiskEntry], entry_ids: Sequence[str]
) -> tuple[list[DiskEntry], dict[str, Refusal]]:
    wanted = {as_entry_id(given): given for given in entry_ids}
    unknown: dict[str, Refusal] = {key: no_such_entry(given) for key, given in wanted.items() if key not in present}
    return [present[key] for key in wanted if key in present], unknown


def reveal_trash(actor: Actor, home: Home, entry_id: str | None = None) -> str:
    """Open the file manager at an entry, or inside the trash folder. Returns the path."""
    require(actor, Role.ADMIN)
    if entry_id is None:
        reveal(actor, str(home.audit_file if home.audit_file.exists() else home.trash))
        return str(home.trash)
    destination = as_on_disk(find_entry(entry_id)).destination
    reveal(actor, destination)
    return destination


def trash_states(home_name: str | None) -> list[TrashState]:
    """Of that home, or with no name of all."""
    with within_named(home_name):
        return list(TrashState.objects.order_by("home_key"))
