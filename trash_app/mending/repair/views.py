from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session, session_at
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import Refusal
from trash_app.trash.notices import announce_with_undo, remarks

from .actions import repair
from .checkups import check_sessions
from .treatment import NeedsWorkspace


class RepairForm(InputForm):
    """With no session, all that need it."""

    session = Texts()
    cwd = forms.CharField()
    confirm = forms.CharField()


@require_GET
def preview(request: HttpRequest) -> HttpResponse:
    form, mistake = RepairForm(request.GET).checked(), ""
    try:
        plan = repair(actor_of(request), settings.DSH_HOME, form["session"] or None, form["cwd"])
    except Refusal as refusal:
        mistake = refusal.sentence(gettext)
        plan = repair(actor_of(request), settings.DSH_HOME, form["session"] or None)
    asks = form["cwd"] or any(isinstance(item.refusal, NeedsWorkspace) for item in plan.items)
    context = {
        "plan": plan,
        "form": form,
        "mistake": mistake,
        "asks_for_workspace": asks,
        # The confirmation names them, so that it repairs what was shown and nothing found since.
        "references": [item.rewrite.key if item.rewrite else item.session_id for item in plan.items],
    }
    return render(request, "mending/repair/page.html", context)


@require_POST
def run(request: HttpRequest) -> HttpResponse:
    form = RepairForm(request.POST).checked()
    plan = repair(actor_of(request), settings.DSH_HOME, form["session"], form["cwd"], form["confirm"])
    sentence = ngettext("Repaired %(n)s session.", "Repaired %(n)s sessions.", plan.count) % {"n": plan.count}
    if plan.result and len(plan.items) == plan.count == 1 and (session_id := plan.items[0].session_id):
        announce_with_undo(request, plan.result, sentence)
        return HttpResponseClientRedirect(find_session(session_id).get_absolute_url())
    context = {"plan": plan, "sentence": sentence, "remarks": remarks(plan.result) if plan.result else []}
    return render(request, "mending/repair/outcome.html", context)


@require_GET
def outlook(request: HttpRequest, key: str) -> HttpResponse:
    """The notice on a session's page, for a log that is too large to check while the page waits."""
    session = session_at(key)
    checkup = check_sessions(settings.DSH_HOME, [session]).flawed.get(session.pk)
    return render(request, "mending/repair/notice.html", {"session": session, "checkup": checkup})
