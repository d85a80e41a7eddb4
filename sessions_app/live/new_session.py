"""Start a new session in DSH with a first prompt."""

import os

from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.workspaces import folder_choices, folder_named
from sessions_app.dsh.bridge import control
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import fold
from sessions_app.mirror.sync import relink, sync
from sessions_app.models import Workspace
from sessions_app.search.excerpt import MOST_CHARS, MOST_TOKENS

from .actions import check_budget


def start_session(actor: Actor, home: Home, text: str, workspace_id: str | None = None, cwd: str | None = None) -> str:
    """Returns the new session's id. It takes an admin, because the owner's agent acts on the text."""
    require(actor, Role.ADMIN)
    home.require_writable()
    text = text.replace("\r\n", "\n")
    check_budget(text, MOST_CHARS, MOST_TOKENS)
    if bool(workspace_id) == bool(cwd):
        raise Refusal(gettext_noop("Name either a workspace or a folder for the new session."))
    # The workspace may have been added in DSH a moment ago.
    relink(home)
    if workspace_id and not Workspace.objects.filter(home_key=home.key, workspace_id=workspace_id).exists():
        raise NotFound(gettext_noop("There is no workspace with the id %(id)s."), id=workspace_id)
    folder = folder_named(workspace_id or cwd or "")
    if not os.path.isdir(folder):
        raise NotFound(gettext_noop("The folder %(path)s does not exist, so no session can start there."), path=folder)
    session_id = control.start_session(home, folder, text)
    append_audit(home, "session-started", actor.name, sessionId=session_id, charCount=len(text))
    sync(home)
    return session_id


def opening_prompt(question: str, excerpt: str) -> str:
    """The question comes first, because DSH makes the title from the beginning."""
    if not question.strip():
        raise Refusal(gettext_noop("Write what you want to ask."))
    return "\n\n".join([question.strip(), gettext("For context, an excerpt from earlier sessions:"), excerpt])


def places_to_start() -> list[tuple[str, str]]:
    """Each folder that has had a session or is a workspace in DSH, with its name."""
    places = {path_key(space.path): (space.path, str(space)) for space in Workspace.objects.all()}
    places |= {path_key(path): (path, name) for path, name in folder_choices()}
    return sorted(places.values(), key=lambda place: fold(place[1]))
