"""Sessions as search, excerpts, timelines and MCP may show them: without what an exclusion covers."""

from django.utils.translation import gettext_noop

from sessions_app.catalog.lookup import find_session, find_sessions
from sessions_app.catalog.paths import typed_path
from sessions_app.catalog.workspaces import UNGROUPED, folder_named
from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.refusals import NotFound
from sessions_app.models import Exclusion, Session

from .scope import Scope


def without_withheld_title(session: Session) -> Session:
    """A fork of an excluded session keeps its title only if the index was allowed to take it."""
    if session.searchable_from and session.title not in session.indexed_title:
        session.title = ""
    return session


def find_searchable(session_id: str) -> Session:
    session = find_session(session_id)
    if session.searchable_from is None:
        raise NotFound(gettext_noop("The session %(id)s is excluded from search."), id=session_id)
    return without_withheld_title(session)


def excluded_parts(scope: Scope) -> list[str]:
    """The sessions and folders that the scope names, as it names them, in which nothing can be found."""
    sessions = find_sessions(scope.sessions) if scope.sessions else {}
    names = [name for name, session in sessions.items() if session.searchable_from is None]
    folders = {name: folder_named(name) for name in scope.workspaces if name.strip() not in ("", UNGROUPED)}
    if scope.project_path.strip():
        folders[scope.project_path] = typed_path(scope.project_path)
    rules = Exclusion.objects.filter(kind=Exclusion.WORKSPACE) if folders else []
    return names + [name for name, folder in folders.items() if any(is_within(folder, rule.value) for rule in rules)]
