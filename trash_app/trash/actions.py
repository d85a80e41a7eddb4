"""One function for each action; see also `purges`. Roles, confirmation, guards, locks and audit are here or below."""

from collections.abc import Sequence

from sessions_app.access import Actor, Role, require, require_confirmation
from sessions_app.catalog.lookup import any_of, find_session
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.files.listing import Listing, require_listed, set_hidden
from sessions_app.files.reveal import reveal
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, Refusal, gettext_noop
from sessions_app.models import Session
from trash_app.models import TrashEntry

from .changing import Change, changing
from .disk.removal import trash_paths, trash_trees
from .disk.restoration import restore
from .disk.result import MoveResult
from .lookup import entries_named, find_entry, require_some
from .mirror import refresh_trash
from .trees import FilePlan, SessionPlan, family_directories, plan_files, plan_sessions


def preview_sessions(actor: Actor, home: Home, session_ids: Sequence[str], with_files: bool) -> list[SessionPlan]:
    with changing(actor, Role.VIEWER, home, dry_run=True) as change:
        return plan_sessions(change, session_ids, with_files)


def trash_session(
    actor: Actor, home: Home, session_id: str, confirm: str, include_files: bool = False
) -> tuple[SessionPlan, MoveResult]:
    with changing(actor, Role.OPERATOR, home) as change:
        require_confirmation(confirm, Confirm.DELETE_SESSION.of(session_id))
        [plan] = plan_sessions(change, [session_id], with_files=True)
        result = trash_planned(change, [plan], include_files)
    return plan, result.or_raise()


def trash_sessions(
    actor: Actor, home: Home, session_ids: Sequence[str], confirm: str, include_files: bool = False
) -> tuple[list[SessionPlan], MoveResult]:
    """Each tree goes whole or stays whole, whatever happens to the others."""
    with changing(actor, Role.OPERATOR, home) as change:
        require_confirmation(confirm, Confirm.DELETE_SESSIONS.of(len(session_ids)))
        if not session_ids:
            raise Refusal(gettext_noop("Select at least one session."))
        plans = plan_sessions(change, session_ids, with_files=include_files)
        return plans, trash_planned(change, plans, include_files)


def trash_planned(change: Change, plans: Sequence[SessionPlan], include_files: bool = False) -> MoveResult:
    result = MoveResult()
    if cargoes := [plan.cargo(include_files) for plan in plans if plan.moves_itself]:
        result = change.apply(lambda: trash_trees(change.home, change.actor.name, cargoes))
    result.refused |= {plan.reference: plan.refusal for plan in plans if plan.refusal}
    for plan in plans:
        if plan.covered_by and plan.covered_by in result.refused:
            result.refused[plan.reference] = result.refused[plan.covered_by]
    return result


def preview_files(actor: Actor, home: Home, session_id: str, paths: Sequence[str]) -> tuple[Session, list[FilePlan]]:
    with changing(actor, Role.OPERATOR, home, dry_run=True) as change:
        return plan_files(change, session_id, paths)


def trash_files(
    actor: Actor, home: Home, session_id: str, paths: Sequence[str], confirm: str, force: bool = False
) -> tuple[list[str], MoveResult]:
    """Move all of `paths` or none. Those that are missing are only hidden; they are returned."""
    with changing(actor, Role.OPERATOR, home) as change:
        require_confirmation(confirm, Confirm.DELETE_FILES.of(session_id))
        session, files = plan_files(change, session_id, paths)
        _require_movable(files, force)
        sources = [file.source for file in files if file.source]
        hidden = [file.path for file in files if file.is_missing]

        def move() -> MoveResult:
            # With the locks held, DSH cannot open the session while its files are on their way.
            with hold_writer_locks(filter(None, family_directories(session).values()) if sources else ()):
                return trash_paths(home, actor.name, session.session_id, session.cwd, sources, hidden)

        result = change.apply(move).or_raise()
        set_hidden(session, hidden, True)
    return hidden, result


def _require_movable(files: list[FilePlan], force: bool) -> None:
    for file in files:
        if file.refusal:
            raise file.refusal
    for file in files:
        if file.needs_force and not force:
            message = gettext_noop("%(path)s is not deletable, so it needs force. %(reasons)s")
            raise NotDeletable(message, path=file.path, reasons=" ".join(file.reasons))


def show_hidden_files(actor: Actor, home: Home, session_id: str, paths: Sequence[str] = ()) -> list[str]:
    """With no paths, all that the session hides."""
    require(actor, Role.OPERATOR)
    session = find_session(session_id)
    listing = Listing(session)
    entries = [require_listed(listing, path) for path in paths] or listing.hidden
    if shown := [entry.path for entry in entries]:
        append_audit(home, "files-shown-again", actor.name, sessionId=session.session_id, paths=shown)
        set_hidden(session, shown, False)
        refresh_trash(home)
    return shown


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
