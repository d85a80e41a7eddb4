"""Restore, purge, read and reveal what is in the trash."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext, gettext_noop, ngettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import any_of, session_at
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import ConfirmMismatch, NotFound
from sessions_app.models import Session
from trash_app.models import TrashEntry
from trash_app.trash import actions, purges
from trash_app.trash.forms import EntriesForm
from trash_app.trash.lookup import entries_matching, find_entry
from trash_app.trash.notices import announce


def _chosen_ids(request: HttpRequest) -> list[str]:
    """What a button names in its address comes before what is ticked in the form around it."""
    named, ticked = EntriesForm(request.GET).checked(), EntriesForm(request.POST).checked()
    if named["entry"]:
        return list(named["entry"])
    if named["session"]:
        return _ids_matching(request.GET)
    if named["holding"]:
        directory = session_at(named["holding"]).directory
        trees = TrashEntry.objects.filter(kind="session").only("pieces")
        return [entry.pk for entry in trees if directory in entry.destinations]
    # An empty filter matches everything.
    if "matching" in request.POST:
        return _ids_matching(QueryDict(ticked["matching"]))
    return list(dict.fromkeys(ticked["entry"]))


def _ids_matching(query: QueryDict) -> list[str]:
    return list(entries_matching(query).values_list("pk", flat=True))


@require_POST
def restore(request: HttpRequest) -> HttpResponse:
    return _restore(request, _chosen_ids(request))


@require_POST
def restore_many(request: HttpRequest) -> HttpResponse:
    """An earlier version among them would undo a repair or bring back a secret, so that is asked first."""
    require(actor_of(request), Role.OPERATOR)
    ids = _chosen_ids(request)
    entries = TrashEntry.objects.filter(pk__in=any_of(ids)).defer("tree").order_by("-trashed_at")
    if earlier := [entry for entry in entries if entry.is_replaced]:
        others = [entry for entry in entries if not entry.is_replaced]
        return render(request, "trash/swap_back.html", {"earlier": earlier, "others": others})
    return _restore(request, ids)


def _restore(request: HttpRequest, ids: list[str]) -> HttpResponse:
    # A restore overwrites nothing, so the click is its confirmation.
    result = actions.restore_entries(actor_of(request), settings.DSH_HOME, ids, Confirm.RESTORE_ENTRIES.of(len(ids)))
    if count := len(result.moved):
        announce(request, result, ngettext("Restored %(n)s item.", "Restored %(n)s items.", count) % {"n": count})
    if not result.refused:
        return HttpResponseClientRefresh()
    names = TrashEntry.objects.in_bulk(result.refused)
    failures = [(names.get(key, ""), refusal.sentence(gettext)) for key, refusal in result.refused.items()]
    return render(request, "trash/failures.html", {"failures": failures, "done": count})


@require_POST
def purge(request: HttpRequest) -> HttpResponse:
    actor, ids, form = actor_of(request), _chosen_ids(request), EntriesForm(request.POST).checked()
    typed = form["confirm"] if "confirm" in request.POST else None
    leave = form["leave"] or "holding" in request.GET
    if typed is not None:
        try:
            result = purges.purge_entries(actor, settings.DSH_HOME, ids, typed.strip(), form["include_attachments"])
        except ConfirmMismatch:
            pass
        else:
            count = len(result.moved)
            sentence = ngettext("Deleted %(n)s item permanently.", "Deleted %(n)s items permanently.", count)
            announce(request, result, sentence % {"n": count})
            trash_url = reverse("admin:trash_app_trashentry_changelist")
            return HttpResponseClientRedirect(trash_url) if leave else HttpResponseClientRefresh()
    plan = purges.preview_purge(actor, settings.DSH_HOME, ids)
    context = {
        "plan": plan,
        "entries": plan.entries,
        "include_attachments": form["include_attachments"],
        "confirm": Confirm.PURGE_ENTRIES.of(len(plan.entries)),
        "typed": typed,
        "leave": leave,
    }
    return render(request, "trash/purge.html", context)


@require_GET
def read(request: HttpRequest, entry_id: str) -> HttpResponse:
    directories = find_entry(entry_id).destinations
    if session := Session.with_trashed.filter(directory__in=directories).order_by("-is_primary", "created_at").first():
        return redirect(session)
    raise NotFound(gettext_noop("This entry holds no log to read."))


@require_POST
def reveal(request: HttpRequest) -> HttpResponse:
    entry_ids = EntriesForm(request.GET).checked()["entry"]
    actions.reveal_trash(actor_of(request), settings.DSH_HOME, entry_ids[0] if entry_ids else None)
    return HttpResponse(status=204)
