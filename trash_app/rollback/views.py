"""The dialog that previews a roll-back and carries it out."""

from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_POST

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import session_at
from sessions_app.lib.forms import Count, Flag, InputForm, Texts
from sessions_app.lib.text import join_sentences
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Plan

from .actions import FileRollback, RollbackPlan, RollbackRequest, roll_back

_MOST_LINES, _MOST_UNFOLDED = 5000, 5


class RollbackForm(InputForm):
    path = Texts()
    turn = Count(initial=1)
    reveal = Flag(initial=False)
    tell_agent = forms.BooleanField()


@require_POST
def preview_or_roll_back(request: HttpRequest, key: str) -> HttpResponse:
    session, form = session_at(key), RollbackForm(form_data(request)).checked()
    asked = RollbackRequest(
        session.reference, form["path"] or None, form["turn"], form["tell_agent"], form["reveal"], spares_refused=True
    )
    act = partial(roll_back, actor_of(request), session.home, asked)
    return plan_page(request, act, "rollback/plan.html", _rolled_back, details=_diffs, turn=form["turn"])


def _diffs(plan: Plan[FileRollback]) -> dict[str, Any]:
    files, room = [], _MOST_LINES
    for item in plan.going:
        diff = item.subject.diff
        files.append({"item": item, "diff": diff, "rows": diff.html(room), "is_cut": diff.length > room})
        room = max(0, room - diff.length)
    return {"files": files, "unfolded": len(files) <= _MOST_UNFOLDED}


def _rolled_back(plan: Plan[FileRollback]) -> str:
    sentence = ngettext("Rolled back %(n)s file.", "Rolled back %(n)s files.", plan.count) % {"n": plan.count}
    is_told = isinstance(plan, RollbackPlan) and plan.told_agent
    return join_sentences([sentence, gettext("The agent was told.")]) if is_told else sentence


urlpatterns = [path("session/<key>/rollback/", preview_or_roll_back, name="rollback")]
