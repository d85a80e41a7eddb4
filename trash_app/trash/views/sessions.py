"""Preview and confirm the trashing of sessions and of their files."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import selection_holding, session_at
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.text import join_sentences
from trash_app.trash import put
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Plan
from trash_app.trash.plans.spanning import home_by_home
from trash_app.trash.trees import TargetFile, TargetTree


class SessionsForm(InputForm):
    include_files = forms.BooleanField()
    # The page that sent it is the session's own, which is about to go.
    leave = forms.BooleanField()


class FilesForm(InputForm):
    path = Texts()
    force = forms.BooleanField()


@require_http_methods(["GET", "POST"])
def trash_sessions(request: HttpRequest, key: str | None = None) -> HttpResponse:
    require(actor := actor_of(request), Role.OPERATOR)
    form = SessionsForm(form_data(request)).checked()
    selection = selection_holding(selected_sessions(request, key))
    act = partial(
        home_by_home, put.trash_sessions, actor, selection, include_files=form["include_files"], as_batch=True
    )
    then = reverse("admin:sessions_app_session_changelist") if form["leave"] else ""
    return plan_page(request, act, "trash/put_sessions.html", _sessions_trashed, then)


def _sessions_trashed(plan: Plan[TargetTree]) -> str:
    count = sum(not item.subject.covered_by for item in plan.going)
    return ngettext("Moved %(n)s session to the trash.", "Moved %(n)s sessions to the trash.", count) % {"n": count}


@require_POST
def trash_files(request: HttpRequest, key: str) -> HttpResponse:
    form, session = FilesForm(form_data(request)).checked(), session_at(key)
    act = partial(put.trash_files, actor_of(request), session.home, session.reference, form["path"])
    return plan_page(
        request, partial(act, force=form["force"], all_or_none=False), "trash/put_files.html", _files_trashed
    )


def _files_trashed(plan: Plan[TargetFile]) -> str:
    sentences = []
    if count := len(plan.entry_ids):
        moved = ngettext("Moved %(n)s item to the trash.", "Moved %(n)s items to the trash.", count)
        sentences.append(moved % {"n": count})
    if count := sum(item.subject.is_missing for item in plan.going):
        sentences.append(ngettext("Hid %(n)s missing file.", "Hid %(n)s missing files.", count) % {"n": count})
    return join_sentences(sentences)


@require_POST
def show_hidden(request: HttpRequest, key: str) -> HttpResponse:
    paths, session = FilesForm(request.GET).checked()["path"], session_at(key)
    put.show_hidden_files(actor_of(request), session.home, session.reference, paths)
    return HttpResponseClientRefresh()
