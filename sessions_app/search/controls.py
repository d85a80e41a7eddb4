"""What an admin can do to the search index."""

from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import find_session
from sessions_app.catalog.workspaces import folder_named
from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import iso
from sessions_app.mirror.all_homes import sync_all
from sessions_app.mirror.index import table as index
from sessions_app.mirror.lock import mirror_lock
from sessions_app.models import Exclusion, MirrorState, Preferences, Session, Withheld
from sessions_app.screen import unless_screened

_STILL_EXCLUDED = {
    Exclusion.WORKSPACE: gettext_noop(
        "It stays out of search, because the workspace %(name)s is excluded. "
        "Include that under Settings → Search index."
    ),
    Exclusion.SESSION: gettext_noop(
        "It stays out of search, because the session %(name)s that started it is excluded. "
        "Include that under Settings → Search index."
    ),
}


class IndexStatus(TypedDict):
    enabled: bool
    sessions: int
    indexedSessions: int
    bytes: int | None
    excludedSessions: list[str]
    excludedWorkspaces: list[str]
    syncedAt: str | None
    done: int | None
    due: int | None


def index_status() -> IndexStatus:
    state, rules = MirrorState.load(), list(Exclusion.objects.order_by("value"))
    return {
        "enabled": Preferences.load().index_enabled,
        "sessions": Session.objects.count(),
        "indexedSessions": Session.objects.filter(indexed_from__isnull=False).count(),
        "bytes": unless_screened(index.size_in_bytes()),
        "excludedSessions": [rule.value for rule in rules if rule.kind == Exclusion.SESSION],
        "excludedWorkspaces": [rule.value for rule in rules if rule.kind == Exclusion.WORKSPACE],
        "syncedAt": iso(state.synced_at) if state.synced_at else None,
        "done": unless_screened(state.logs_done),
        "due": unless_screened(state.logs_due),
    }


def update_index(actor: Actor) -> IndexStatus:
    require(actor, Role.ADMIN)
    sync_all()
    return index_status()


def rebuild_index(actor: Actor) -> IndexStatus:
    return _start_over(actor, enabled=True)


def delete_index(actor: Actor) -> IndexStatus:
    """It stays off, through syncs and restarts, until it is rebuilt."""
    return _start_over(actor, enabled=False)


def _start_over(actor: Actor, enabled: bool) -> IndexStatus:
    require(actor, Role.ADMIN)
    with mirror_lock():
        Preferences.record(index_enabled=enabled, lost_tables=[])
        index.clear()
        if not enabled:
            MirrorState.record(scrub_due=True)
    return update_index(actor)


def set_excluded(actor: Actor, session_id: str | None, workspace: str | None, excluded: bool) -> IndexStatus:
    """A session takes its subagents with it, and a workspace everything under its folder."""
    require(actor, Role.ADMIN)
    if bool(session_id) == bool(workspace):
        raise Refusal(gettext_noop("Name either one session or one workspace."))
    kind, value = (Exclusion.SESSION, session_id) if session_id else (Exclusion.WORKSPACE, _folder(workspace or ""))
    with mirror_lock():
        rules = [rule.pk for rule in Exclusion.objects.naming(kind, value)]
        if session_id and not rules:
            find_session(session_id)
        if not (excluded or rules) and (refusal := wider_exclusion(session_id, workspace)):
            raise refusal
        if not excluded:
            Exclusion.objects.filter(pk__in=rules).delete()
        elif not rules:
            Exclusion.objects.create(kind=kind, value=value)
    return update_index(actor)


def wider_exclusion(session_id: str | None, workspace: str | None) -> Refusal | None:
    """Why a session or a folder with no exclusion of its own is out of search all the same, if it is."""
    if session_id:
        rule = Exclusion.objects.filter(withheld__session_id=session_id, withheld__last_turn=Withheld.WHOLE).first()
    else:
        folder, rules = _folder(workspace or ""), Exclusion.objects.filter(kind=Exclusion.WORKSPACE)
        rule = next((rule for rule in rules if is_within(folder, rule.value)), None)
    return Refusal(_STILL_EXCLUDED[rule.kind], name=rule.value) if rule else None


def _folder(workspace: str) -> str:
    return folder_named(workspace, Exclusion.objects.filter(kind=Exclusion.WORKSPACE).values_list("value", flat=True))
