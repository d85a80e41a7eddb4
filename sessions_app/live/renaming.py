"""Rename a session."""

from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.bridge import control
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.titles import MAX_TITLE_BYTES, fit_title, tidy_title
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.mirror.lock import mirror_lock
from sessions_app.mirror.sync import sync_touched
from sessions_app.models import Session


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
    require(actor, Role.OPERATOR)
    if session.kind == Session.SUBAGENT:
        message = gettext_noop("Session %(session)s is a subagent, which keeps the name that its parent gave it.")
        raise Refusal(message, session=session.session_id)
    if session.trashed or not session.directory:
        raise NotFound(gettext_noop("There is no session with the id %(id)s."), id=session.session_id)
    wanted = tidy_title(typed)
    title = fit_title(wanted)
    with mirror_lock():
        restart_required = control.rename(home, session.session_id, Path(session.directory), title)
        # A purge could not erase a title from the audit file.
        append_audit(home, "session-renamed", actor.name, sessionId=session.session_id)
        sync_touched(home, [session.directory, str(home.projection_file(session.session_id))])
    return Renamed(title, title != wanted, restart_required)
