from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import session_at
from sessions_app.changes.markup import rows_html
from sessions_app.lib.forms import Count, Flag, Texts
from sessions_app.lib.text import join_sentences
from trash_app.trash.forms import ConfirmedForm
from trash_app.trash.notices import announce_with_undo

from .actions import Request, can_tell_agent, roll_back
from .plans import previews

_MOST_LINES, _MOST_UNFOLDED = 5000, 5


class RollbackForm(ConfirmedForm):
    path = Texts()
    turn = Count(initial=1)
    reveal = Flag(initial=False)
    fingerprint = forms.CharField()
    tell_agent = forms.BooleanField()


@require_POST
def preview(request: HttpRequest, key: str) -> HttpResponse:
    actor, session = actor_of(request), session_at(key)
    form = RollbackForm(request.POST or request.GET).checked()
    plan = roll_back(actor, settings.DSH_HOME, Request(session.reference, form["path"] or None, form["turn"]))
    shown, going, room = previews(actor, plan, form["reveal"]), [], _MOST_LINES
    for item in (item for item in shown if not item.file.refusal):
        going.append({"preview": item, "rows": rows_html(item.diff, room), "is_cut": item.diff.length > room})
        room = max(0, room - item.diff.length)
    context = {
        "session": session,
        "plan": plan,
        "turn": form["turn"],
        "going": going,
        "unfolded": len(going) <= _MOST_UNFOLDED,
        "refused": [item for item in shown if item.file.refusal],
        "obstacle": plan.obstacle and plan.obstacle.sentence(gettext),
        "can_tell_agent": can_tell_agent(actor, settings.DSH_HOME, session),
    }
    return render(request, "rollback/preview.html", context)


@require_POST
def confirm(request: HttpRequest, key: str) -> HttpResponse:
    form, session = RollbackForm(request.POST).checked(), session_at(key)
    asked = Request(
        session.reference, form["path"], form["turn"], form["confirm"], form["fingerprint"], form["tell_agent"]
    )
    plan = roll_back(actor_of(request), settings.DSH_HOME, asked)
    count = len(plan.going)
    sentence = ngettext("Rolled back %(n)s file.", "Rolled back %(n)s files.", count) % {"n": count}
    if plan.result:
        told = [gettext("The agent was told.")] if plan.told_agent else []
        announce_with_undo(request, plan.result, join_sentences([sentence, *told]))
    return HttpResponseClientRefresh()
