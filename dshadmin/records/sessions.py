"""Sessions, the files that they touched, and workspaces."""

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Concat
from django.http import HttpRequest
from django.template.defaultfilters import yesno
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.functions import Plain
from sessions_app.files.entries import ROLES
from sessions_app.lib.figures import size, thousands, when
from sessions_app.models import Session, SessionFile, Workspace
from trash_app.models import AuditRow

from .base import RecordAdmin
from .columns import address, by_value, column, link, link_to_record, worded

_kind = worded({"root": _("Session"), Session.FORK: _("Fork"), Session.SUBAGENT: _("Subagent")})
_role = worded({role: _(label) for role, label in ROLES.items()})


def session_named(session_id: str, home_key: int) -> Session | None:
    """The one in the home, if the trash holds another with that id."""
    sessions = Session.with_trashed.filter(home_key=home_key, session_id=session_id)
    return sessions.order_by("trashed").first() if session_id else None


def _count_link(records: QuerySet, view: str, **query: str | int) -> str:
    count = records.count()
    return link(thousands(count), address(view, **query)) if count else "0"


class SessionRecords(RecordAdmin):
    kind = column("kind", _("Kind"), _kind)
    folder = column("cwd", _("Folder"))
    last_activity = column("updated_at", _("Last activity"), when)
    turns = column("turns", _("Turns"), thousands)
    tokens = column("total_tokens", _("Tokens"), thousands)
    total_size = column("size", _("Size"), size)

    list_display = ["name", kind, folder, last_activity, turns, tokens, total_size, "trashed"]
    list_filter = [
        by_value("kind", _("Kind"), _kind),
        "updated_at",
        "archived",
        "pinned",
        "trashed",
        by_value("model", _("Model")),
    ]
    linked_by = ["workspace_id", "parent_session"]
    search_fields = ["title", "label", "session_id", "cwd"]
    search_help_text = _("A title, a session id, or part of a path")
    ordering = ["-updated_at"]
    fields = [
        column("session_id", _("Id")),
        kind,
        folder,
        "workspace",
        "parent",
        "children",
        "files",
        "audit_rows",
        column("created_at", _("Created"), when),
        last_activity,
        column("model", _("Model")),
        column("agent_preset", _("Preset")),
        turns,
        column("steps", _("Steps"), thousands),
        tokens,
        total_size,
        column("archived", _("Archived"), yesno),
        column("pinned", _("Favourite"), yesno),
        column("trashed", _("In the trash"), yesno),
        column("log_path", _("Log")),
        column("log_size", _("Log size"), size),
        column("format_version", _("Log format")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return Session.with_trashed.all()

    def task_links(self, record: Session) -> list[tuple[str, str]]:
        return [
            (gettext("Transcript"), record.get_absolute_url()),
            (gettext("Files"), address("session-files", record.url_key)),
            (gettext("Timeline"), address("session-timeline", record.url_key)),
        ]

    @admin.display(description=_("Title"), ordering=Plain(Concat("label", "title")))
    def name(self, session: Session) -> str:
        return str(session)

    @admin.display(description=_("Workspace"))
    def workspace(self, session: Session) -> str:
        return link_to_record(
            Workspace.objects.filter(home_key=session.home_key, workspace_id=session.workspace_id).first()
        )

    @admin.display(description=_("Parent session"))
    def parent(self, session: Session) -> str:
        return link_to_record(session_named(session.parent_session, session.home_key)) or session.parent_session

    @admin.display(description=_("Forks and subagents"))
    def children(self, session: Session) -> str:
        query = {"parent_session": session.session_id}
        return _count_link(Session.with_trashed.filter(**query), "admin:sessions_app_session_records", **query)

    @admin.display(description=_("Files"))
    def files(self, session: Session) -> str:
        return _count_link(session.touches.all(), "admin:sessions_app_sessionfile_records", session=session.pk)

    @admin.display(description=_("Audit"))
    def audit_rows(self, session: Session) -> str:
        query = {"session_id": session.session_id}
        return _count_link(AuditRow.objects.filter(**query), "admin:trash_app_auditrow_records", **query)


class FileRecords(RecordAdmin):
    path = column("path", _("Path"))
    role = column("role", _("What the session did"), _role)
    last_time = column("last_time", _("Last time"), when)

    list_display = [path, role, "touched_by", last_time]
    list_filter = [by_value("role", _("What the session did"), _role)]
    linked_by = ["session"]
    home_field = "session__home_key"
    search_fields = ["path"]
    search_help_text = _("A file, a folder, or part of a name")
    ordering = ["-last_time"]
    fields = [role, "touched_by", column("first_time", _("First time"), when), last_time]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SessionFile]:
        return SessionFile.objects.prefetch_related("session")

    def task_links(self, record: SessionFile) -> list[tuple[str, str]]:
        session, position = record.session, record.position
        return [
            (gettext("Transcript"), f"{session.get_absolute_url()}?at={position}#m{position}"),
            (gettext("Sessions that touched it"), address("admin:sessions_app_sessionfile_changelist", q=record.path)),
        ]

    @admin.display(description=_("Session"))
    def touched_by(self, touch: SessionFile) -> str:
        return link_to_record(touch.session)


class HasSessions(admin.SimpleListFilter):
    title = _("Sessions")
    parameter_name = "has_sessions"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, str]]:
        return [("1", gettext("With sessions")), ("0", gettext("Without sessions"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Workspace]) -> QuerySet[Workspace]:
        in_use = Q(workspace_id__in=Session.with_trashed.values("workspace_id"))
        return queryset.filter(in_use if self.value() == "1" else ~in_use) if self.value() else queryset


class WorkspaceRecords(RecordAdmin):
    list_route = ""  # it has no task page
    path = column("path", _("Folder"))

    list_display = ["name", path]
    list_filter = [HasSessions]
    search_fields = ["title", "path"]
    search_help_text = _("A title, or part of a path")
    fields = [column("workspace_id", _("Id")), path, "sessions"]

    def task_links(self, record: Workspace) -> list[tuple[str, str]]:
        return [(gettext("Sessions"), address("admin:sessions_app_session_changelist", group=record.workspace_id))]

    @admin.display(description=_("Title"), ordering="title")
    def name(self, workspace: Workspace) -> str:
        return str(workspace)

    @admin.display(description=_("Sessions"))
    def sessions(self, workspace: Workspace) -> str:
        query = {"workspace_id": workspace.workspace_id}
        return _count_link(Session.with_trashed.filter(**query), "admin:sessions_app_session_records", **query)
