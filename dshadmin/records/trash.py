"""Trash entries and audit rows."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.lib.figures import size, thousands, when
from trash_app.models import ACTION_LABELS, KIND_LABELS, AuditRow, TrashEntry
from trash_app.trash.mirror import refresh_trash

from .base import RecordAdmin
from .columns import address, by_value, column, link_to_record, worded
from .sessions import session_named


class TrashRecordAdmin(RecordAdmin):
    linked_by = ["session_id"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        refresh_trash()
        return super().changelist_view(request, extra_context)

    @admin.display(description=_("Session"))
    def session(self, record: TrashEntry | AuditRow) -> str:
        return link_to_record(session_named(record.session_id, record.home_key)) or record.session_id


class EntryRecords(TrashRecordAdmin):
    kind = column("kind", _("Kind"), worded(KIND_LABELS))
    source = column("source", _("Original path"))
    trashed_at = column("trashed_at", _("Trashed"), when)
    actor = column("actor", _("Who"))
    total_size = column("size", _("Size"), size)

    list_display = ["title", kind, source, trashed_at, actor, total_size]
    list_filter = [
        by_value("kind", _("Kind"), worded(KIND_LABELS)),
        "trashed_at",
        by_value("actor", _("Who")),
    ]
    search_fields = ["session_title", "session_id", "source"]
    search_help_text = _("A title, a session id, or part of a path")
    ordering = ["-trashed_at"]
    fields = [
        column("id", _("Id")),
        kind,
        "session",
        source,
        column("destination", _("Path in the trash")),
        trashed_at,
        actor,
        total_size,
        column("file_count", _("Files"), thousands),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TrashEntry]:
        return TrashEntry.objects.defer("tree")

    def task_links(self, record: TrashEntry) -> list[tuple[str, str]]:
        trash = address("admin:trash_app_trashentry_changelist", session=record.session_id)
        links = [(gettext("Open the trash"), trash)]
        if record.kind == "session":
            links.append((gettext("Read the transcript"), address("trash-read", record.pk)))
        return links

    @admin.display(description=_("Name"))
    def title(self, entry: TrashEntry) -> str:
        return str(entry)


class AuditRecords(TrashRecordAdmin):
    at = column("at", _("When"), when)
    actor = column("actor", _("Who"))

    list_display = [column("action", _("Action"), worded(ACTION_LABELS)), at, actor, column("session_id", _("Session"))]
    list_filter = [
        by_value("action", _("Action"), worded(ACTION_LABELS)),
        "at",
        by_value("actor", _("Who")),
    ]
    search_fields = ["session_id", "details"]
    search_help_text = _("A session id, or part of a path")
    ordering = ["-at"]
    fields = [at, actor, "session", column("number", _("Line of the audit file"), thousands), "line"]

    def task_links(self, record: AuditRow) -> list[tuple[str, str]]:
        query = {"action": record.action, "q": record.session_id}
        return [(gettext("Audit"), address("admin:trash_app_auditrow_changelist", **query))]

    @admin.display(description=_("Details"))
    def line(self, row: AuditRow) -> str:
        return format_html("<pre>{}</pre>", row.readable_details)
