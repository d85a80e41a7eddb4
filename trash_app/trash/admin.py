from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, F, Max, QuerySet, Sum, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest

from sessions_app.catalog.lookup import find_sessions
from sessions_app.homes import has_several_homes, home_named
from sessions_app.interface.admin import ListAdmin
from sessions_app.models import Session
from trash_app.models import ACTION_LABELS, KIND_LABELS, AuditRow, TrashEntry

from .lookup import audit_matching, entries_matching, trash_states, with_obstacles
from .mirror import refresh_trash

_GROUPS_PER_PAGE = 30
_ROWS_PER_GROUP = 12


@admin.register(TrashEntry)
class TrashAdmin(ListAdmin):
    change_list_template = "trash/list.html"
    list_display = ["name", "session_title", "trashed_at", "size"]
    ordering = ["-trashed_at", "-kind"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TrashEntry]:
        return entries_matching(request.GET).order_by().defer("tree")

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        refresh_trash()
        response: Any = super().changelist_view(request)
        if not (context := getattr(response, "context_data", None)):
            return response
        context |= {
            "root": home_named(request.GET.get("home")).trash,
            "states": trash_states(request.GET.get("home")),
            "kinds": KIND_LABELS.items(),
            "totals": TrashEntry.objects.aggregate(count=Count("pk"), size=Sum("size", default=0)),
        }
        if request.GET.get("view") == "list":
            changes = context["cl"]
            rows = with_obstacles(changes.result_list)
            context |= {"page": changes.page, "sorts": changes.sort_links, "rows": rows, "shown": len(rows)}
        else:
            context |= self._by_action(request)
        return response

    def _by_action(self, request: HttpRequest) -> dict[str, Any]:
        """One page of actions, each with the first of its entries that match."""
        matching = self.get_queryset(request)
        totals = matching.values("batch").annotate(
            count=Count("pk"),
            bytes=Sum("size"),
            sessions=Count("session_id", distinct=True),
            at=Max("trashed_at"),
            line=Max("line_number"),
        )
        page = Paginator(
            totals.order_by(*(["-at"] if has_several_homes() else []), "-line"), _GROUPS_PER_PAGE
        ).get_page(request.GET.get("p"))
        groups: dict[str, dict[str, Any]] = {group["batch"]: {**group, "rows": []} for group in page}
        order = ["line_number", "-kind", "source"]
        rank = Window(RowNumber(), partition_by=F("batch"), order_by=order)
        shown = matching.filter(batch__in=groups).annotate(rank=rank).filter(rank__lte=_ROWS_PER_GROUP)
        rows = with_obstacles(shown.order_by(*order))
        living = find_sessions({entry.session_id for entry, _ in rows})
        for entry, obstacle in rows:
            group = groups[entry.batch]
            group["rows"].append((entry, obstacle))
            group.setdefault("first", entry)
            group["session"] = living.get(entry.session_id)
            group["omitted"] = group["count"] - len(group["rows"])
        return {"page": page, "groups": list(groups.values()), "shown": len(rows)}


@admin.register(AuditRow)
class AuditAdmin(ListAdmin):
    change_list_template = "trash/audit.html"
    list_display = ["at", "actor", "action"]
    ordering = ["-at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditRow]:
        return audit_matching(request.GET).order_by()

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        refresh_trash()
        response: Any = super().changelist_view(request)
        if not (context := getattr(response, "context_data", None)):
            return response
        rows = list(context["cl"].result_list)
        named = Session.with_trashed.filter(session_id__in={row.session_id for row in rows}).order_by("-trashed")
        sessions = {session.session_id: session for session in named}
        actions = AuditRow.objects.order_by("action").values_list("action", flat=True).distinct()
        context |= {
            "rows": [(row, sessions.get(row.session_id)) for row in rows],
            "actions": [(action, ACTION_LABELS.get(action, action)) for action in actions],
            "actors": AuditRow.objects.exclude(actor="").order_by("actor").values_list("actor", flat=True).distinct(),
            "file": home_named(request.GET.get("home")).audit_file,
            "states": trash_states(request.GET.get("home")),
        }
        return response
