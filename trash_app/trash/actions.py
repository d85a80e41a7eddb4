"""Restore entries of the trash, or show them in the file manager."""

from collections.abc import Sequence

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.home.layout import Home
from sessions_app.files.reveal import reveal
from sessions_app.lib.confirmations import Confirm
from trash_app.models import TrashEntry

from .changing import changing
from .disk.restoration import restore
from .disk.result import MoveResult
from .lookup import entries_named, find_entry, require_some


def restore_entry(actor: Actor, home: Home, entry_id: str, confirm: str) -> MoveResult:
    return _restore(actor, home, [entry_id], confirm, Confirm.RESTORE_ENTRY.of(entry_id)).or_raise()


def restore_entries(actor: Actor, home: Home, entry_ids: Sequence[str], confirm: str) -> MoveResult:
    """Each entry is restored or refused by itself."""
    return _restore(actor, home, entry_ids, confirm, Confirm.RESTORE_ENTRIES.of(len(entry_ids)))


def _restore(actor: Actor, home: Home, entry_ids: Sequence[str], confirm: str, expected: str) -> MoveResult:
    with changing(actor, Role.OPERATOR, home, needs_logs=False) as change:
        require_confirmation(confirm, expected)
        require_some(len(entry_ids))
        entries, unknown = entries_named(change, entry_ids)
        rows = TrashEntry.objects.filter(pk__in=any_of(entry.id for entry in entries))
        workspaces = dict(rows.values_list("pk", "workspace"))
        result = change.apply(lambda: restore(change.bounds, actor.name, entries, lambda e: workspaces.get(e.id, "")))
    result.refused |= unknown
    return result


def reveal_trash(actor: Actor, home: Home, entry_id: str | None = None) -> str:
    """Open the file manager at an entry, or inside the trash folder. Returns the path."""
    require(actor, Role.ADMIN)
    if entry_id is None:
        reveal(actor, str(home.audit_file if home.audit_file.exists() else home.trash))
        return str(home.trash)
    destination = find_entry(entry_id).destination
    reveal(actor, destination)
    return destination
