from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import within
from sessions_app.interface.pages import address_in, asked_home
from sessions_app.lib.figures import size
from sessions_app.lib.forms import Flag, InputForm, Texts
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.models import TrashEntry
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Plan

from .daily import Choice, drop_daily, save_again, save_daily
from .leftovers import Leftover, LeftoverKind, sweep_leftovers
from .rules import CleanupRules, CleanupTree, all_candidates, clean_up, matching

_PER_PAGE = 50


class RulesForm(InputForm):
    older_than = forms.CharField()
    larger_than = forms.CharField()
    workspace = forms.CharField(strip=False)
    archived = Flag(initial=False)
    blank = Flag(initial=False)
    empty_forks = Flag(initial=False)
    orphans = Flag(initial=False)

    def rules(self) -> CleanupRules:
        return CleanupRules(**self.checked())


class TicksForm(InputForm):
    """The address holds the unticked sessions. A page sends its rows as well, and which of them are ticked."""

    keep = Texts()
    shown = Texts()
    ticked = Texts()

    def unticked(self) -> list[str]:
        sent = self.checked()
        return sorted({*sent["keep"], *sent["shown"]} - set(sent["ticked"]))


class DailyForm(InputForm):
    name = forms.CharField()
    again = Flag(initial=False)
    leftovers = Flag(initial=False)
    age = forms.CharField()


@require_http_methods(["GET", "POST"])
def by_rule(request: HttpRequest) -> HttpResponse:
    with within(home := asked_home(request)):
        return _by_rule(request, home)


def _by_rule(request: HttpRequest, home: Home) -> HttpResponse:
    rules, keep = RulesForm(request.GET).rules(), TicksForm(form_data(request)).unticked()
    if "shown" in request.GET:
        return redirect(_address_keeping(request, keep))
    act = partial(clean_up, actor_of(request), home, rules, keep)
    show = partial(
        plan_page,
        request,
        act,
        done=_sessions_moved,
        then=address_in(home, request.path),
        details=partial(_rows, request),
    )
    if request.method == "POST":
        return show("cleanup/plan.html", fields="this")
    context: dict[str, Any] = {"rules": rules, "keep": keep, "folders": dict(folder_choices())}
    if not rules:
        trash = TrashEntry.objects.aggregate(count=Count("pk"), size=Sum("size", default=0))
        return render(request, "cleanup/page.html", context | {"suggestions": list(_suggestions(home)), "trash": trash})
    try:
        return show("cleanup/page.html", fields="this", **context)
    except Refusal as refusal:
        return render(request, "cleanup/page.html", context | {"mistake": refusal.sentence(gettext)}, status=400)


def _address_keeping(request: HttpRequest, keep: list[str]) -> str:
    query = {name: values for name, values in request.GET.lists() if name not in TicksForm.base_fields}
    return f"{request.path}?{urlencode({**query, 'keep': keep}, doseq=True)}"


def _rows(request: HttpRequest, plan: Plan[CleanupTree]) -> dict[str, Any]:
    """Unticking a row leaves it in its place."""
    ticks = [item for item in plan.items if item.subject.is_unticked or not item.refusal]
    page = Paginator(ticks, _PER_PAGE).get_page(request.GET.get("p"))
    sessions = Session.with_trashed.in_bulk([item.subject.session.pk for item in page])
    return {
        "page": page,
        "rows": [(item.subject, sessions.get(item.subject.session.pk)) for item in page],
        "unticked": len(ticks) - plan.count,
        "is_page_ticked": not any(item.subject.is_unticked for item in page),
    }


def _sessions_moved(plan: Plan[CleanupTree]) -> str:
    return gettext("Sessions moved to the trash: %(count)s (%(size)s).") % {
        "count": plan.count,
        "size": size(plan.size),
    }


def _suggestions(home: Home) -> Iterator[dict[str, Any]]:
    candidates = all_candidates()
    for name, query in (
        (gettext("Blank sessions"), {"blank": "1"}),
        (gettext("Empty forks"), {"empty_forks": "1"}),
        (gettext("Orphaned subagents"), {"orphans": "1"}),
        (gettext("Archived"), {"archived": "1"}),
        (gettext("Older than 30 days"), {"older_than": "30d"}),
        (gettext("Older than 90 days"), {"older_than": "90d"}),
        (gettext("Larger than 10 MB"), {"larger_than": "10MB"}),
    ):
        found = matching(RulesForm(query).rules(), candidates)
        yield {
            "name": name,
            "query": address_in(home, f"?{urlencode(query)}"),
            "count": len(found),
            "size": sum(each.size for each in found),
        }


@require_http_methods(["GET", "POST"])
def leftovers(request: HttpRequest) -> HttpResponse:
    def done(plan: Plan[Leftover]) -> str:
        sentence = gettext("Leftovers moved to the trash: %(count)s (%(size)s).")
        return sentence % {"count": plan.count, "size": size(plan.size)}

    def details(plan: Plan[Leftover]) -> dict[str, Any]:
        page = Paginator(sorted(plan.going, key=lambda item: -item.size), _PER_PAGE).get_page(request.GET.get("p"))
        return {"page": page, "kinds": [_totals(plan, kind) for kind in LeftoverKind]}

    template = "cleanup/leftovers_plan.html" if request.method == "POST" else "cleanup/leftovers.html"
    home = asked_home(request)
    act = partial(sweep_leftovers, actor_of(request), home)
    return plan_page(request, act, template, done, address_in(home, request.path), details)


def _totals(plan: Plan[Leftover], kind: LeftoverKind) -> dict[str, Any]:
    found = [item for item in plan.items if item.subject.kind == kind]
    sizes = [item.size for item in found if not item.refusal]
    return {"name": kind.label, "count": len(sizes), "size": sum(sizes), "skipped": len(found) - len(sizes)}


@require_http_methods(["GET", "POST"])
def save(request: HttpRequest) -> HttpResponse:
    data, actor, home = form_data(request), actor_of(request), asked_home(request)
    form, keep = DailyForm(data).checked(), tuple(TicksForm(data).unticked())
    choice = Choice(RulesForm(data).rules(), keep, form["leftovers"], form["age"] if "age" in data else None)
    name = form["name"]
    act = partial(save_again, actor, name) if form["again"] else partial(save_daily, actor, home, name, choice)
    done = gettext("Saved. Its first run is within a minute.")
    return plan_page(request, act, "cleanup/daily_plan.html", lambda plan: done, address_in(home, reverse("cleanup")))


@require_POST
def drop(request: HttpRequest) -> HttpResponse:
    drop_daily(actor_of(request), DailyForm(form_data(request)).checked()["name"])
    return HttpResponseClientRefresh()
