"""Which sessions move, and where to."""

from collections.abc import Sequence

from django.utils.translation import gettext_noop

from sessions_app.catalog.lookup import require_sessions
from sessions_app.catalog.paths import spellings, under
from sessions_app.catalog.workspaces import folder_named
from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.refusals import NotFound
from sessions_app.models import Session


def chosen_sessions(session_ids: Sequence[str], old: str) -> dict[str, str]:
    """By session id, the folder that the new one takes the place of: the session's own, or else `old`."""
    if session_ids:
        return {session.session_id: session.cwd for session in require_sessions(list(session_ids))}
    folder = folder_named(old)
    found = Session.objects.filter(under("cwd_key", folder), is_primary=True).order_by("-updated_at")
    names = spellings(folder)
    chosen = {
        session_id: next(name for name in names if is_within(cwd, name))
        for session_id, cwd in found.values_list("session_id", "cwd")
    }
    if not chosen:
        raise NotFound(gettext_noop("No session has the workspace %(name)s."), name=folder)
    return chosen
