from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest
from django.utils.translation import gettext

from sessions_app.catalog.activity import Activity
from sessions_app.catalog.filters import SORTABLE, SessionFilter, tag_choices
from sessions_app.catalog.tags import tags_by_session
from sessions_app.catalog.workspaces import UNGROUPED, folder_choices
from sessions_app.homes import within_named
from sessions_app.interface.admin import ListAdmin
from sessions_app.models import Session, Workspace


@admin.register(Session)
class SessionAdmin(ListAdmin):
    change_list_template = "browse/list.html"
    list_display = [*SORTABLE]
    ordering = ["-updated_at"]

    def cost(self, session: Session) -> None:
        """No field of a session. The admin sorts only by columns that it can find by name."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return SessionFilter(request.GET).sessions()

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        response: Any = super().changelist_view(request)
        if not (context := getattr(response, "context_data", None)):
            return response
        form, shown = SessionFilter(request.GET), context["cl"].result_list
        activity = form.activity()
        tags, tokens = tags_by_session(), activity.tokens_of(shown)
        costs, context["currency"] = activity.costs_of(shown), activity.currency
        context["rows"] = [
            (session, tags.get(session.session_id), costs[session.pk], tokens.get(session.pk, 0)) for session in shown
        ]
        if request.GET.get("part") == "group":
            response.template_name = "browse/group.html"
            return response
        folders = dict(folder_choices())
        # A workspace whose last session has just gone still filters the list, so the menu must go on showing it.
        if chosen := request.GET.get("workspace"):
            folders.setdefault(chosen, chosen)
        context |= {
            "totals": _totals(context["cl"].queryset.order_by(), activity),
            "periods": [
                ("1", gettext("Last 24 hours")),
                ("7", gettext("Last 7 days")),
                ("30", gettext("Last 30 days")),
                ("-30", gettext("Older than 30 days")),
                ("-90", gettext("Older than 90 days")),
            ],
            "folders": folders,
            "tag_names": tag_choices(),
            "chips": [form[name] for name in form.LINK_ONLY if request.GET.get(name)],
            "is_filtered": any(request.GET.get(name) for name in form.fields if name not in ("o", "sort")),
            "groups": self._groups(request) if request.GET.get("view") == "groups" else None,
        }
        return response

    def _groups(self, request: HttpRequest) -> list[dict[str, Any]]:
        counts = dict(self.get_queryset(request).order_by().values_list("workspace_id").annotate(Count("pk")))
        with within_named(request.GET.get("home")):
            # A copy of a home has the same ids.
            spaces = {space.workspace_id: space for space in Workspace.objects.all()}
        groups = [
            {"id": key, "title": str(space), "path": space.path, "count": counts.get(key, 0)}
            for key, space in spaces.items()
        ]
        return [*groups, {"id": UNGROUPED, "title": gettext("Ungrouped"), "count": counts.get("", 0)}]


def _totals(rows: QuerySet[Session], activity: Activity) -> dict[str, Any]:
    """Of every page. A subagent counts once, whether it has a row or is folded into its root's."""
    if activity.is_folded:
        totals = rows.aggregate(bytes=Sum("size"), subagents=Sum("child_count"))
    else:
        totals = rows.aggregate(bytes=Sum("own_size"))
    return totals | {
        "tokens": activity.total_tokens(rows),
        "cost": activity.total_cost(rows),
        "counts_all_tokens": activity.counts_all_tokens,
        "tools": activity.calls(rows),
    }
