"""Which sessions, times and sources a search looks at, and what exclusions keep out of it."""

from dataclasses import dataclass, field

from django.db.models import Q
from django.utils.translation import gettext, gettext_noop

from sessions_app.catalog.dates import Period
from sessions_app.catalog.filters import tagged
from sessions_app.catalog.lookup import find_session, find_sessions
from sessions_app.catalog.paths import typed_path, under
from sessions_app.catalog.workspaces import UNGROUPED, folder_named, in_workspaces
from sessions_app.dsh.fold.harvest import Source
from sessions_app.dsh.home.paths import is_within
from sessions_app.homes import home_named, within
from sessions_app.lib.message_ids import message_key
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.models import Exclusion, Session

SOURCE_LABELS = {
    "title": gettext_noop("Title"),
    "user": gettext_noop("Prompt"),
    "assistant": gettext_noop("Reply"),
    "reasoning": gettext_noop("Reasoning"),
    "command": gettext_noop("Command"),
    "error": gettext_noop("Error"),
    "file": gettext_noop("File"),
    "tool": gettext_noop("Tool output"),
}


def source_label(name: str) -> str:
    return gettext(SOURCE_LABELS[name])


@dataclass
class Scope:
    sessions: list[str] = field(default_factory=list)  # each with its subagents
    workspaces: list[str] = field(default_factory=list)
    homes: list[str] = field(default_factory=list)
    project_path: str = ""
    tags: list[str] = field(default_factory=list)
    after: str | float | None = None
    before: str | float | None = None
    source: list[str] = field(default_factory=list)
    exclude_sessions: list[str] = field(default_factory=list)
    exclude_workspaces: list[str] = field(default_factory=list)

    def sources(self) -> list[Source]:
        for name in self.source:
            if name.lower() not in SOURCE_LABELS:
                message = gettext_noop("%(name)s is not a source. Choose from: %(known)s.")
                raise Refusal(message, name=name, known=", ".join(SOURCE_LABELS))
        return [Source[name.upper()] for name in self.source]

    def period(self) -> Period:
        return Period.parse(self.after, self.before)

    def session_keys(self) -> list[int] | None:
        """None when every session outside the trash counts."""
        wanted = Q()
        if self.sessions:
            wanted &= _in_trees(self.sessions)
        if self.workspaces:
            wanted &= in_workspaces(self.workspaces)
        if names := [name for name in self.homes if name.strip()]:
            wanted &= Q(home_key__in=[home_named(name).key for name in names])
        if self.project_path.strip():
            wanted &= under("cwd_key", typed_path(self.project_path))
        for name in self.tags:
            carriers = Session.objects.filter(tagged(name)).values("pk")
            wanted &= Q(pk__in=carriers) | Q(root_pk__in=carriers)
        if self.exclude_sessions:
            wanted &= ~_in_trees(self.exclude_sessions)
        if self.exclude_workspaces:
            wanted &= ~in_workspaces(self.exclude_workspaces)
        return list(Session.objects.filter(wanted).values_list("pk", flat=True)) if wanted else None

    def inherited_spans(self, keys: list[int]) -> list[tuple[int, int]]:
        """For each fork that is named, the message keys under which its sources hold its inherited part."""
        spans = []
        for session in find_sessions(self.sessions).values():
            length, seen = session.inherited_count, {session.session_id, *self.exclude_sessions}
            source: Session | None = session if session.pk in keys else None
            while length and source and source.parent_session not in seen:
                seen.add(source.parent_session)
                with within(source.home):
                    source = find_sessions([source.parent_session]).get(source.parent_session)
                if source:
                    spans.append((message_key(source.pk, 1), message_key(source.pk, length)))
                    length = min(length, source.inherited_count)
        return spans


def _in_trees(session_ids: list[str]) -> Q:
    named = list(Session.objects.filter(session_id__in=session_ids))
    inner = [member.pk for session in named if not session.is_primary for member in session.tree()]
    return Q(root_pk__in=[session.pk for session in named if session.is_primary]) | Q(pk__in=inner)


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
