"""Restore entries of the trash."""

from collections.abc import Collection, Sequence

from django.utils.translation import gettext, ngettext

from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.models import Session
from trash_app.models import TrashEntry

from .change import Change, changing
from .copies import TRASHED, copies_in_trash
from .disk.entries import DiskEntry, Part
from .disk.restoration import foremost, obstacle, restore, way_back
from .disk.result import MoveResult
from .lookup import as_on_disk, entries_named, entry_items, entry_line, files_in_trash
from .plans.plan import Consent, Item, Line, Offer, Plan

EntryItem = Item[TrashEntry | None]


def restore_entries(
    actor: Actor,
    home: Home,
    entry_ids: Sequence[str],
    consent: Consent,
    include_files: bool = False,
    as_single: bool = False,
    swap_back: bool | None = None,
) -> Plan[TrashEntry | None]:
    """Each entry is restored or refused by itself.

    Unless `swap_back` is None, earlier versions that were swept up in a wider selection are only on offer.
    """
    with changing(actor, Role.OPERATOR, home, consent, needs_logs=False) as change:
        items, offers = entry_items(change, entry_ids), []
        request = sorted(item.key for item in items)
        if swap_back is not None and (versions := _incidental_versions(items)):
            items = [item for item in items if item.key not in versions]
            label = gettext("Also swap these earlier versions back, which undoes what was done since")
            offers.append(Offer("swap_back", label, list(versions.values()), swap_back))
        returning = _foresee(change, items)
        files, blocked = _trashed_files(change, returning, leave_out=set(request))
        offers.append(Offer("include_files", _files_label, files, include_files))
        verb, named = (Confirm.RESTORE_ENTRY, entry_ids[0]) if as_single else (Confirm.RESTORE_ENTRIES, len(entry_ids))
        plan = Plan(verb, items, blocked, offers, named)
        if change.approves(plan, request):
            taken = [line.key for offer in plan.taken for line in offer.lines or ()]
            plan.settle(_put_back(change, [item.key for item in plan.going] + taken))
        if plan.result:
            plan.result.refused |= {item.key: item.refusal for item in items if item.refusal}
        return plan


def _files_label(count: int) -> str:
    label = ngettext(
        "Also restore %(n)s file that is in the trash", "Also restore %(n)s files that are in the trash", count
    )
    return label % {"n": count}


def _incidental_versions(items: list[EntryItem]) -> dict[str, Line]:
    """All that one action left in the trash undoes that action, and belongs together."""
    rows = [item.subject for item in items if item.subject]
    versions = {row.pk: entry_line(row) for row in rows if row.is_replaced}
    return versions if len(versions) < len(rows) and len({row.batch for row in rows}) > 1 else {}


def _foresee(change: Change, items: list[EntryItem]) -> set[str]:
    """Note each item's obstacle and what comes with it. Returns the sessions that come back to the home."""
    rows = {item.key: item.subject for item in items if item.subject}
    members = {member for row in rows.values() for member in row.members}
    holding = {copy.entry_id for copy in copies_in_trash(change.home, members) if copy.place == TRASHED}
    trees = map(as_on_disk, TrashEntry.objects.filter(pk__in=any_of(holding)).defer("tree"))
    first = {entry.id: entry for entry in foremost(change.bounds, list(map(as_on_disk, rows.values())), trees)}
    returning = set()
    for item in items:
        if not (row := item.subject):
            continue
        tree = set(row.members)
        if entry := first.get(item.key):
            item.refusal = obstacle(change.bounds, entry, row.workspace)
            if count := len(entry.placements.keys() - tree):
                sentence = ngettext(
                    "%(n)s more session of its tree comes back with it, from another entry.",
                    "%(n)s more sessions of its tree come back with it, from another entry.",
                    count,
                )
                item.changes.append(sentence % {"n": count})
            tree |= entry.placements.keys()
        if row.is_replaced and entry and not item.refusal and _displaces(change, entry, row.workspace):
            item.changes.append(gettext("Restoring it moves what replaced it to the trash."))
        returning |= set() if item.refusal else tree
    return returning - set(
        Session.objects.filter(session_id__in=any_of(returning)).values_list("session_id", flat=True)
    )


def _displaces(change: Change, entry: DiskEntry, workspace: str) -> bool:
    """Whether what replaced it is still there."""
    pieces = (piece for piece in entry.pieces if piece.part != Part.RECORD)
    return any(way_back(change.bounds, entry, piece, workspace).standing for piece in pieces)


def _trashed_files(change: Change, session_ids: set[str], leave_out: Collection[str]) -> tuple[list[Line], list[Line]]:
    """The workspace files of these sessions that could come back, and those that could not."""
    newest = {row.source: row for row in files_in_trash(session_ids)}
    free, blocked = [], []
    for row in (row for row in newest.values() if row.pk not in leave_out):
        if refusal := obstacle(change.bounds, as_on_disk(row), row.workspace):
            blocked.append(Line(row.name, refusal.sentence(gettext), row.size, row.pk))
        else:
            free.append(entry_line(row))
    return free, blocked


def _put_back(change: Change, entry_ids: list[str]) -> MoveResult:
    trash = change.entries_on_disk()
    entries, unknown = entries_named(trash, entry_ids)
    workspaces = dict(TrashEntry.objects.filter(pk__in=any_of(entry_ids)).values_list("pk", "workspace"))
    result = change.apply(
        lambda: restore(change.bounds, change.actor.name, entries, lambda e: workspaces.get(e.id, ""), trash.values())
    )
    result.refused |= unknown
    return result
