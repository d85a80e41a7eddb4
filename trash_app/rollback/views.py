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
from sessions_app.changes.turns import TurnsForm, turns_in
from sessions_app.lib.forms import Flag, Texts
from sessions_app.lib.text import join_sentences
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Plan

from .actions import FileRollback, RollbackPlan, RollbackRequest, roll_back

_MOST_LINES, _MOST_FILES, _MOST_UNFOLDED = 5000, 300, 5


class RollbackForm(TurnsForm):
    path = Texts()
    put_back = Texts()
    reveal = Flag(initial=False)
    tell_agent = forms.BooleanField()
    fork = forms.BooleanField()


@require_POST
def preview_or_roll_back(request: HttpRequest, key: str) -> HttpResponse:
    session, form = session_at(key), RollbackForm(form_data(request)).checked()
    turns, options = turns_in(form), {name: form[name] for name in ("put_back", "tell_agent", "fork", "reveal")}
    asked = RollbackRequest(session.reference, form["path"] or None, turns, **options, spares_refused=True)
    act = partial(roll_back, actor_of(request), session.home, asked)
    # The form previews again whenever a version is ticked, also while it has nothing to confirm.
    kept = [(name, value) for name in ("path", "turn", "to", "reveal") for value in form_data(request).getlist(name)]
    return plan_page(
        request, act, "rollback/plan.html", _rolled_back, details=_diffs, turns=turns, kept=kept, session=session
    )


def _diffs(plan: Plan[FileRollback]) -> dict[str, Any]:
    files, room = [], _MOST_LINES
    for item in plan.going[:_MOST_FILES]:
        diff = item.subject.diff
        files.append({"item": item, "diff": diff, "rows": diff.html(room), "is_cut": diff.length > room})
        room = max(0, room - diff.length)
    return {"files": files, "more": plan.count - len(files), "unfolded": len(files) <= _MOST_UNFOLDED, "carried": []}


def _rolled_back(plan: Plan[FileRollback]) -> str:
    sentence = ngettext("Rolled back %(n)s file.", "Rolled back %(n)s files.", plan.count) % {"n": plan.count}
    sentences = [sentence]
    if isinstance(plan, RollbackPlan):
        sentences += [gettext("The agent was told.")] * plan.told_agent
        sentences += [gettext("The fork is in DSH’s sidebar, and at the top of Sessions.")] * bool(plan.fork_id)
    return join_sentences(sentences)


urlpatterns = [path("session/<key>/rollback/", preview_or_roll_back, name="rollback")]
