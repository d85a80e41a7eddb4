"""The admin's home page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_safe

from sessions_app.catalog.activity import UNNAMED
from sessions_app.catalog.dates import Period
from sessions_app.catalog.filters import LARGEST, MOST_TOKENS
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.twins import once_each
from sessions_app.catalog.waits import dsh_now, waiting_now
from sessions_app.cost.report import Report, cost_summary
from sessions_app.dsh.home.layout import escape
from sessions_app.homes import scope
from sessions_app.interface.pages import filtered_by_home
from sessions_app.models import Preferences, Session
from sessions_app.sight import sees_all

from .charts import activity_calendar, length, percent, series_names, series_of, token_chart
from .disk import footprint_if_known
from .ledger import ActivityLedger
from .stats import Stats, stats_of, total_bytes

_ROWS, _SCROLLING_ROWS = 8, 100
_RECENT = 5


@require_safe
@filtered_by_home
def overview(request: HttpRequest) -> HttpResponse:
    # Whole days, so that the page, its date fields and its links all mean the same period.
    asked = Period.parse(request.GET.get("after", ""), request.GET.get("before", ""))
    after, before = (str(timezone.localdate(moment)) if moment else "" for moment in (asked.after, asked.before))
    ledger = ActivityLedger(Period.parse(after, before))
    cost = cost_summary(Report(ledger.period, Preferences.shown_currency()))
    context: dict[str, Any] = {"after": after, "before": before, "cost": cost}
    context["and_home"] = f"&{urlencode(_home_filter())}" if scope() else ""
    # An empty home keeps the filter in sight.
    if ledger.trees or scope():
        context |= _Figures(ledger, after, before).context() | {"now": sessions_now()}
    return render(request, "overview/page.html", context)


def _home_filter() -> dict[str, str]:
    return {"home": home.name} if (home := scope()) else {}


class _Figures:
    """Gives each figure its wording, the length of its bar, and the link to the sessions behind it."""

    def __init__(self, ledger: ActivityLedger, after: str, before: str) -> None:
        self.ledger, self.stats = ledger, stats_of(ledger)
        self.period = {name: day for name, day in (("after", after), ("before", before)) if day}
        self.list_url = reverse("admin:sessions_app_session_changelist")

    def link(self, **filters: str) -> str:
        return f"{self.list_url}?{urlencode(self.period | _home_filter() | filters)}"

    def context(self) -> dict[str, Any]:
        stats, today = self.stats, timezone.localdate()
        days = [*self.ledger.days, *map(date.fromisoformat, self.period.values())]
        first = min(days, default=today)
        last = max(days if "before" in self.period else [*days, today])
        names = series_names()
        return {
            "stats": stats,
            "list_url": self.list_url,
            "links": {
                "sessions": self.link(),
                "subagents": self.link(subagents="1"),
                "tokens": self.link(o=MOST_TOKENS),
            },
            "presets": [(days, str(today - timedelta(days - 1))) for days in (7, 30, 90)],
            "hit_rate": percent(stats["cacheHitRate"]),
            "series": [(style, names[style], tokens) for style, tokens in series_of(self.ledger.total).items()],
            "compaction": self.ledger.total.compaction.total,
            "damaged": Session.objects.filter(problems__isnull=False).count(),
            "chart": token_chart(self.ledger, first, last),
            "calendar": activity_calendar(self.ledger, first, last),
            "workspaces": _spenders(stats["workspaces"], "name", self._workspace_link),
            "models": _spenders(stats["models"], "model", self._model_link),
            "largest": _sessions(stats["largestSessions"], "bytes"),
            "costliest": _sessions(stats["mostTokenSessions"], "totalTokens"),
            "uses": [
                (gettext("Tools"), self._uses(stats["tools"], "tool")),
                (gettext("Skills"), self._uses(stats["skills"], "skill")),
                (gettext("MCP servers"), self._uses(stats["mcpServers"], "mcp")),
            ],
            # Last, because it may start a thread that the rest would have to share the interpreter with.
            **self._disk(stats),
        }

    def _disk(self, stats: Stats) -> dict[str, Any]:
        """A part has a link only where a page lists exactly that much."""
        disk = stats["disk"]
        largest = urlencode(_home_filter() | {"o": LARGEST})
        trash = reverse("admin:trash_app_trashentry_changelist", query=_home_filter())
        parts = [
            ("logs", gettext("Sessions"), self.ledger.session_bytes, f"{self.list_url}?{largest}"),
            ("attachments", gettext("Attachments"), disk["attachments"], ""),
            ("trash", gettext("Trash"), disk["trash"], trash),
        ]
        if others := footprint_if_known() if sees_all() else None:
            parts += [
                ("profiles", gettext("Profiles and plugins"), others["profiles"], ""),
                ("rest", gettext("DSH’s other files"), others["rest"], ""),
                ("data-folder", gettext("dshadmin’s data folder"), others["dataFolder"] - others["keep"], ""),
                ("keep", gettext("The keep"), others["keep"], ""),
            ]
        return {
            "disk": [
                dict(zip(("style", "name", "bytes", "url"), part, strict=True)) for part in parts if part[2] is not None
            ],
            "disk_bytes": total_bytes(stats, others),
            "is_measuring": others is None and sees_all(),
        }

    def _workspace_link(self, row: Mapping[str, Any]) -> str:
        return self.link(workspace=row["path"], o=MOST_TOKENS) if row["path"] else ""

    def _model_link(self, row: Mapping[str, Any]) -> str:
        return self.link(model=row["model"] or UNNAMED, provider=row["provider"] or UNNAMED, o=MOST_TOKENS)

    def _uses(self, rows: Sequence[Mapping[str, Any]], parameter: str) -> list[dict[str, Any]]:
        return [
            row | {"url": self.link(**{parameter: row["name"]}), "rate": percent(row["failureRate"])}
            for row in _with_bars(rows, "calls", _SCROLLING_ROWS)
        ]


def _spenders(
    rows: Sequence[Mapping[str, Any]], name: str, link: Callable[[Mapping[str, Any]], str]
) -> list[dict[str, Any]]:
    return [
        row | {"name": row[name] or gettext("Unknown"), "rate": percent(row["cacheHitRate"]), "url": link(row)}
        for row in _with_bars(rows, "totalTokens", _SCROLLING_ROWS)
    ]


def _sessions(rows: Sequence[Mapping[str, Any]], figure: str) -> list[dict[str, Any]]:
    return [
        row | {"url": reverse("session", args=[escape(row["sessionId"])])} for row in _with_bars(rows, figure, _ROWS)
    ]


def _with_bars(rows: Sequence[Mapping[str, Any]], figure: str, most: int) -> list[dict[str, Any]]:
    return [{**row, "bar": length(row[figure] / (rows[0][figure] or 1))} for row in rows[:most]]


@dataclass(frozen=True)
class SessionsNow:
    """Each tree is in one of the lists at most."""

    waiting: list[Session]  # the one that asks, which can be a subagent
    running: list[Session]
    recent: list[Session]


def sessions_now() -> SessionsNow:
    waiting = waiting_now().roots
    others = (
        once_each(Session.objects.filter(is_primary=True))
        .exclude(pk__in=any_of(waiting))
        .order_by("-updated_at", "-pk")
    )
    running_ids = dsh_now().running_ids
    running_roots = list(Session.objects.filter(session_id__in=any_of(running_ids)).values_list("root_pk", flat=True))
    # DSH leaves a blank session behind whenever a new one is opened and not used.
    recent = others.exclude(pk__in=running_roots).filter(blank=False)[:_RECENT]
    return SessionsNow(list(waiting.values()), list(others.filter(pk__in=running_roots)), list(recent))
