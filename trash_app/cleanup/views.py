from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.access import actor_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.models import TrashEntry
from trash_app.trash.notices import announce_with_undo

from .actions import Choice, clean_up
from .forms import PreviewedForm, RulesForm, TicksForm
from .leftovers import LeftoverKind
from .rules import all_candidates, matching
from .sweep import Sweep, sweep_leftovers

_PER_PAGE = 50
_SKIPPED_KEY = "cleanup-skipped"


@require_GET
def preview(request: HttpRequest) -> HttpResponse:
    rules, keep = RulesForm(request.GET).rules(), TicksForm(request.GET).unticked()
    if "shown" in request.GET:
        return redirect(_address_keeping(request, keep))
    context: dict[str, Any] = {
        "rules": rules,
        "folders": dict(folder_choices()),
        "trash": TrashEntry.objects.aggregate(count=Count("pk"), size=Sum("size", default=0)),
    }
    if not rules:
        reasons = request.session.pop(_SKIPPED_KEY, {})
        skipped = [(session, reasons[str(pk)]) for pk, session in Session.objects.in_bulk(list(reasons)).items()]
        context |= {"suggestions": list(_suggestions()), "skipped": skipped}
        return render(request, "cleanup/page.html", context)
    try:
        cleanup = clean_up(actor_of(request), settings.DSH_HOME, rules, keep=keep)
    except Refusal as refusal:
        context["mistake"] = refusal.sentence(gettext)
        return render(request, "cleanup/page.html", context, status=400)
    # Unticking a row leaves it in its place.
    ticks = [choice for choice in cleanup.choices if choice.is_unticked or not choice.refusal]
    page = Paginator(ticks + cleanup.skipped, _PER_PAGE).get_page(request.GET.get("p"))
    sessions = Session.with_trashed.in_bulk([choice.candidate.session.pk for choice in page])
    context |= {
        "unticked": len(ticks) - len(cleanup.going),
        "is_page_ticked": not any(choice.is_unticked for choice in page),
        "cleanup": cleanup,
        "page": page,
        "rows": [(choice, sessions.get(choice.candidate.session.pk), _reason(choice)) for choice in page],
    }
    return render(request, "cleanup/page.html", context)


def _address_keeping(request: HttpRequest, keep: list[str]) -> str:
    query = {name: values for name, values in request.GET.lists() if name not in TicksForm.base_fields}
    return f"{request.path}?{urlencode({**query, 'keep': keep}, doseq=True)}"


def _reason(choice: Choice) -> str:
    return choice.refusal.sentence(gettext) if choice.refusal and not choice.is_unticked else ""


def _suggestions() -> Iterator[dict[str, Any]]:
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
        yield {"name": name, "query": urlencode(query), "count": len(found), "size": sum(each.size for each in found)}


@require_POST
def run(request: HttpRequest) -> HttpResponse:
    previewed = PreviewedForm(request.POST).checked()
    rules, keep = RulesForm(request.GET).rules(), TicksForm(request.GET).unticked()
    cleanup = clean_up(actor_of(request), settings.DSH_HOME, rules, keep=keep, **previewed)
    if cleanup.result and cleanup.going:
        sentence = gettext("Sessions moved to the trash: %(count)s (%(size)s).")
        announce_with_undo(
            request, cleanup.result, sentence % {"count": len(cleanup.going), "size": size(cleanup.size)}
        )
    request.session[_SKIPPED_KEY] = {choice.candidate.session.pk: _reason(choice) for choice in cleanup.skipped}
    return HttpResponseClientRedirect(reverse("cleanup"))


@require_GET
def preview_leftovers(request: HttpRequest) -> HttpResponse:
    sweep = sweep_leftovers(actor_of(request), settings.DSH_HOME)
    going_first = sorted(sweep.leftovers, key=lambda leftover: (leftover.refusal is not None, -leftover.size))
    page = Paginator(going_first, _PER_PAGE).get_page(request.GET.get("p"))
    rows = [(leftover, leftover.refusal.sentence(gettext) if leftover.refusal else "") for leftover in page]
    context = {"sweep": sweep, "kinds": [_totals(sweep, kind) for kind in LeftoverKind], "page": page, "rows": rows}
    return render(request, "cleanup/leftovers.html", context)


def _totals(sweep: Sweep, kind: LeftoverKind) -> dict[str, Any]:
    sizes = [leftover.size for leftover in sweep.going if leftover.kind == kind]
    found = sum(leftover.kind == kind for leftover in sweep.leftovers)
    return {"name": kind.label, "count": len(sizes), "size": sum(sizes), "skipped": found - len(sizes)}


@require_POST
def run_leftovers(request: HttpRequest) -> HttpResponse:
    sweep = sweep_leftovers(actor_of(request), settings.DSH_HOME, **PreviewedForm(request.POST).checked())
    if result := sweep.result:
        if sweep.going:
            sentence = gettext("Leftovers moved to the trash: %(count)s (%(size)s).")
            announce_with_undo(request, result, sentence % {"count": len(sweep.going), "size": size(sweep.size)})
        for sentence in {refusal.sentence(gettext) for refusal in result.refused.values()}:
            messages.error(request, sentence)
    return HttpResponseClientRedirect(reverse("leftovers"))
