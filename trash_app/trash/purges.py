"""The actions that erase entries of the trash for good."""

import os
from collections import defaultdict
from collections.abc import Sequence

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.home.attachments import stored_digest
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import TooLarge, gettext_noop
from sessions_app.models import Session

from .attachments import Attachment, attachments_named_by, still_needed, unreferenced
from .changing import Change, changing
from .discarding import Discard, discard
from .disk.entries import DiskEntry
from .disk.removal import purge
from .disk.result import MoveResult
from .lookup import entries_named, find_entry, require_some
from .purge_plans import PurgePlan, plan_purge

MOST_PURGED = 200


def preview_purge(actor: Actor, home: Home, entry_ids: Sequence[str]) -> PurgePlan:
    require(actor, Role.ADMIN)
    _require_one_batch(len(entry_ids))
    return plan_purge(home, [find_entry(entry_id) for entry_id in entry_ids])


def purge_entry(actor: Actor, home: Home, entry_id: str, confirm: str, include_attachments: bool = False) -> MoveResult:
    return _purge(actor, home, [entry_id], confirm, include_attachments, as_single=True)


def purge_entries(
    actor: Actor, home: Home, entry_ids: Sequence[str], confirm: str, include_attachments: bool = False
) -> MoveResult:
    """Erase all of them or none."""
    return _purge(actor, home, entry_ids, confirm, include_attachments, as_single=False)


def _purge(
    actor: Actor, home: Home, entry_ids: Sequence[str], confirm: str, include_attachments: bool, as_single: bool
) -> MoveResult:
    with changing(actor, Role.ADMIN, home, needs_logs=False) as change:
        _require_one_batch(len(entry_ids))
        expected = Confirm.PURGE_ENTRY.of(entry_ids[0]) if as_single else Confirm.PURGE_ENTRIES.of(len(entry_ids))
        require_confirmation(confirm, expected)
        entries, unknown = entries_named(change, entry_ids)
        MoveResult(refused=unknown or still_needed(home, entries)).or_raise()
        named = attachments_named_by(home, entries) if include_attachments else []
        result = _erase(change, entries, as_single)
        _erase_unreferenced(change, named, result)
    return result.or_raise()


def _require_one_batch(count: int) -> None:
    require_some(count)
    if count > MOST_PURGED:
        message = gettext_noop("At most %(most)s entries can be deleted at a time, and this is %(count)s.")
        raise TooLarge(message, most=MOST_PURGED, count=count)


def purge_planned(change: Change, entry_ids: Sequence[str], include_attachments: bool = False) -> MoveResult:
    """Any number of entries, in batches that each go or stay whole."""
    home = change.home
    entries, unknown = entries_named(change, entry_ids)
    named = attachments_named_by(home, entries) if include_attachments else []
    result = _erase(change, [entry for entry in entries if not stored_digest(entry.source)])
    # Attachments come last: a session that could not be erased may still need one.
    if attachments := [entry for entry in entries if stored_digest(entry.source)]:
        needed = still_needed(home, attachments)
        erased = _erase(change, [entry for entry in attachments if entry.id not in needed])
        result.moved |= erased.moved
        result.refused |= erased.refused | needed
        result.add(erased)
    result.refused |= unknown
    _erase_unreferenced(change, named, result)
    return result


def _erase_unreferenced(change: Change, attachments: list[Attachment], result: MoveResult) -> None:
    """By way of the trash, so that each is checked once more when DSH can no longer reach it."""
    spare = unreferenced(change.home, attachments)
    trashed = discard(change, [Discard(attachment.paths) for attachment in spare])
    erased = purge_planned(change, trashed.entry_ids) if trashed.entry_ids else MoveResult()
    result.erased_attachments = [move.source for move in trashed.moves if not os.path.lexists(move.target)]
    result.warnings += [*trashed.warnings, *trashed.refused.values(), *erased.warnings, *erased.refused.values()]


def _erase(change: Change, entries: list[DiskEntry], as_single: bool = False) -> MoveResult:
    _add_delegated(entries)
    change.touched |= {str(change.home.projection_file(member)) for entry in entries for member in entry.placements}
    batches = [entries[start : start + MOST_PURGED] for start in range(0, len(entries), MOST_PURGED)]
    return change.apply(lambda: purge(change.home, change.actor.name, batches, as_single))


def _add_delegated(entries: list[DiskEntry]) -> None:
    """The plugin's trash leaves projection-only subagents in the cache. Their text goes with their parent's."""
    children = defaultdict(list)
    for child, parent in Session.objects.filter(directory=None).values_list("session_id", "parent_session"):
        children[parent].append(child)
    logged = Session.objects.exclude(directory=None).filter(session_id__in=any_of(children))
    for living in logged.values_list("session_id", flat=True):
        children.pop(living, None)
    for entry in entries:
        members = list(entry.placements)
        for member in members:
            members += children.pop(member, [])
        entry.placements = dict.fromkeys(members) | entry.placements
