"""Rename sessions, archive them, and move them into or out of DSH's workspaces. None of it needs a preview."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role
from sessions_app.annotations.marks import set_favourite
from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.bridge import control
from sessions_app.dsh.bridge.handover import unfinished_work
from sessions_app.dsh.bridge.sidebar import own_workspace, place
from sessions_app.dsh.bridge.state import DshState, dsh_state
from sessions_app.dsh.home.audit import append_audit, append_lines, audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.reminders import read_reminders
from sessions_app.dsh.home.workspaces import Placement, Registry, WorkspaceRecord, read_registry
from sessions_app.dsh.log.titles import MAX_TITLE_BYTES, fit_title, tidy_title
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.mirror.sync import relink
from sessions_app.models import Session
from trash_app.trash.change import changing


def set_archived(actor: Actor, home: Home, sessions: Sequence[Session], archived: bool) -> None:
    with _rearranging(actor, home, sessions) as (state, _, placements):
        if archived:
            reminders = read_reminders(home)
            for session in sessions:
                if refusal := unfinished_work(state, reminders, [session.session_id]):
                    raise refusal
            # DSH drops the pin of an archived session, and a star that came from that pin would go with it.
            set_favourite(actor, [s for s in sessions if s.pinned and placements[s.session_id]["pinned"]], True)
        for placement in placements.values():
            placement["archived"] = archived
            placement["pinned"] &= not archived


def assign_workspace(
    actor: Actor, home: Home, sessions: Sequence[Session], workspace_id: str | None = None
) -> list[str]:
    """Put each session in the workspace at its own directory, which `workspace_id` must name if it is given."""
    with _rearranging(actor, home, sessions) as (_, registry, placements):
        if workspace_id is not None and all(workspace.id != workspace_id for workspace in registry.workspaces):
            raise NotFound(gettext_noop("There is no workspace with the id %(id)s."), id=workspace_id)
        own = {cwd: own_workspace(registry, cwd) for cwd in dict.fromkeys(session.cwd for session in sessions)}
        for position, session in enumerate(sessions):
            if workspace_id not in (None, own[session.cwd].id):
                raise _other_workspace(own[session.cwd])
            placements[session.session_id].update({"workspaceId": own[session.cwd].id, "position": position})
    return [own[session.cwd].id for session in sessions]


def ungroup(actor: Actor, home: Home, sessions: Sequence[Session]) -> None:
    with _rearranging(actor, home, sessions) as (_, _, placements):
        for placement in placements.values():
            placement["workspaceId"] = None


@contextmanager
def _rearranging(
    actor: Actor, home: Home, sessions: Sequence[Session]
) -> Iterator[tuple[DshState, Registry, dict[str, Placement]]]:
    """Yield the sessions' placements for the caller to change; then tell DSH, and record what it took."""
    with changing(actor, Role.OPERATOR, home):
        subagent = gettext_noop("Session %(session)s is a subagent, and has no place of its own in DSH's sidebar.")
        _as_they_are_now(sessions, subagent)
        state, before = dsh_state(home, fresh=True), read_registry(home)
        placements = before.placements([session.session_id for session in sessions])
        yield state, before, placements
        try:
            place(home, state, placements)
        finally:
            append_lines(home, _changes(actor, sessions, before, read_registry(home)))
            relink(home)


def _as_they_are_now(sessions: Sequence[Session], if_subagent: str) -> list[Session]:
    """Somebody may have trashed or moved them since they were looked up."""
    for session in sessions:
        if session.trashed:
            raise NotFound(gettext_noop("There is no session with the id %(id)s."), id=session.session_id)
        if session.kind == Session.SUBAGENT:
            raise Refusal(if_subagent, session=session.session_id)
    return require_sessions([session.reference for session in sessions])


def _changes(
    actor: Actor, sessions: Sequence[Session], before: Registry, after: Registry
) -> Iterator[dict[str, object]]:
    ids = [session.session_id for session in sessions]
    paths = {workspace.id: workspace.path for workspace in after.workspaces}
    former, current = before.placements(ids), after.placements(ids)
    for session in sessions:
        old, new = former[session.session_id], current[session.session_id]
        named = {"sessionId": session.session_id}
        if old["archived"] != new["archived"]:
            yield audit_line("session-archived" if new["archived"] else "session-unarchived", actor.name, **named)
        if (workspace_id := new["workspaceId"]) == old["workspaceId"]:
            continue
        if workspace_id:
            where = {"workspaceId": workspace_id, "workspacePath": paths[workspace_id], "cwd": session.cwd}
            yield audit_line("session-workspace-assigned", actor.name, **named, **where)
        else:
            yield audit_line("session-workspace-unassigned", actor.name, **named)


def _other_workspace(own: WorkspaceRecord) -> Refusal:
    return Refusal(
        gettext_noop("A session can only join the workspace at its own directory, which is “%(title)s” (%(id)s)."),
        title=own.title,
        id=own.id,
    )


@dataclass(frozen=True)
class Renamed:
    title: str
    shortened: bool
    restart_required: bool

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.shortened:
            shortened = gettext("The title was shortened to the %(bytes)s bytes that DSH keeps.")
            remarks.append(shortened % {"bytes": MAX_TITLE_BYTES})
        if self.restart_required:
            remarks.append(gettext("DSH shows the new title once you open the session there, or restart DSH."))
        return remarks


def rename_session(actor: Actor, home: Home, session: Session, typed: str) -> Renamed:
    with changing(actor, Role.OPERATOR, home) as change:
        subagent = gettext_noop("Session %(session)s is a subagent, which keeps the name that its parent gave it.")
        [session] = _as_they_are_now([session], subagent)
        if not session.directory:
            raise NotFound(gettext_noop("There is no session with the id %(id)s."), id=session.session_id)
        wanted = tidy_title(typed)
        title = fit_title(wanted)
        restart_required = control.rename(home, session.session_id, Path(session.directory), title)
        change.touched |= {session.directory, str(home.projection_file(session.session_id))}
        # A purge could not erase a title from the audit file.
        append_audit(home, "session-renamed", actor.name, sessionId=session.session_id)
    return Renamed(title, title != wanted, restart_required)
