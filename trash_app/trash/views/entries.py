"""Restore, purge, read and reveal what is in the trash."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_noop, ngettext
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import session_at
from sessions_app.interface.pages import asked_home
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import NotFound
from sessions_app.models import Session
from trash_app.models import TrashEntry
from trash_app.trash.lookup import entries_matching, find_entry, home_of_entries, reveal_trash, selection_of_entries
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import YES, Consent, Plan
from trash_app.trash.plans.spanning import home_by_home
from trash_app.trash.purges import empty_trash, purge_entries
from trash_app.trash.restores import restore_entries


class EntriesForm(InputForm):
    """Rows by id, one action's group, the entry that holds a trashed session, or all that a filter matches."""

    entry = Texts()
    batch = forms.CharField()
    holding = forms.CharField(strip=False)
    matching = forms.CharField()
    age = forms.CharField()
    include_files = forms.BooleanField()
    swap_back = forms.BooleanField()
    include_attachments = forms.BooleanField()
    include_copies = forms.BooleanField()


def _chosen_ids(data: QueryDict) -> list[str]:
    form = EntriesForm(data).checked()
    if form["holding"]:
        directory = session_at(form["holding"]).directory
        trees = TrashEntry.objects.filter(kind="session").only("pieces")
        return [entry.pk for entry in trees if directory in entry.destinations]
    # An empty filter matches everything.
    if "matching" in data or form["batch"]:
        query = data if form["batch"] else QueryDict(form["matching"])
        return list(entries_matching(query).values_list("pk", flat=True))
    return list(dict.fromkeys(form["entry"]))


def _is_first_look(request: HttpRequest) -> bool:
    return request.POST.keys().isdisjoint({"fingerprint", "confirm"})


@require_POST
def restore(request: HttpRequest) -> HttpResponse:
    return _restore(request, is_selection=False)


@require_POST
def restore_many(request: HttpRequest) -> HttpResponse:
    """An earlier version among them would undo a repair or bring back a secret, so that is asked first."""
    return _restore(request, is_selection=True)


def _restore(request: HttpRequest, is_selection: bool) -> HttpResponse:
    form, ids = EntriesForm(data := form_data(request)).checked(), _chosen_ids(data)
    include_files, swap_back = form["include_files"], form["swap_back"] if is_selection else None
    actor, selection = actor_of(request), selection_of_entries(ids)
    verb = partial(home_by_home, restore_entries, actor, selection, include_files=include_files, swap_back=swap_back)

    def act(consent: Consent) -> Plan[Any]:
        # A restore overwrites nothing, so the click is its confirmation unless there is something to ask.
        plan = verb(consent)
        has_versions = is_selection and any(item.subject and item.subject.is_replaced for item in plan.going)
        has_question = has_versions or any(offer.lines for offer in plan.offers)
        return verb(YES) if _is_first_look(request) and plan.going and not has_question else plan

    return plan_page(request, act, "trash/restore.html", _restored)


def _restored(plan: Plan[Any]) -> str:
    count = len(plan.result.moved) if plan.result else 0
    return ngettext("Restored %(n)s item.", "Restored %(n)s items.", count) % {"n": count}


@require_POST
def purge(request: HttpRequest) -> HttpResponse:
    ids = _chosen_ids(data := form_data(request))
    # The session's own page is about to go.
    then = reverse("admin:trash_app_trashentry_changelist") if "holding" in data else ""
    return _purge_page(request, partial(purge_entries, actor_of(request), home_of_entries(ids), ids), then)


@require_http_methods(["GET", "POST"])
def empty(request: HttpRequest) -> HttpResponse:
    # The whole trash only if no age was sent: an empty one is a mistake.
    age = EntriesForm(data).checked()["age"] if "age" in (data := form_data(request)) else None
    return _purge_page(request, partial(empty_trash, actor_of(request), asked_home(request), age), age=age)


def _purge_page(request: HttpRequest, verb: Callable[..., Plan[Any]], then: str = "", **context: Any) -> HttpResponse:
    form = EntriesForm(form_data(request)).checked()
    include_copies = form["include_copies"] or _is_first_look(request)
    act = partial(verb, include_attachments=form["include_attachments"], include_copies=include_copies)
    return plan_page(request, act, "trash/purge.html", _purged, then, **context)


def _purged(plan: Plan[Any]) -> str:
    count = len(plan.result.moved) if plan.result else 0
    return ngettext("Deleted %(n)s item permanently.", "Deleted %(n)s items permanently.", count) % {"n": count}


@require_GET
def read(request: HttpRequest, entry_id: str) -> HttpResponse:
    directories = find_entry(entry_id).destinations
    if session := Session.with_trashed.filter(directory__in=directories).order_by("-is_primary", "created_at").first():
        return redirect(session)
    raise NotFound(gettext_noop("This entry holds no log to read."))


@require_POST
def reveal(request: HttpRequest) -> HttpResponse:
    entry_ids = EntriesForm(request.GET).checked()["entry"]
    reveal_trash(
        actor_of(request),
        home_of_entries(entry_ids) if entry_ids else asked_home(request),
        entry_ids[0] if entry_ids else None,
    )
    return HttpResponse(status=204)
