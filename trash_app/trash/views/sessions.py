"""Preview and confirm the trashing of sessions and of their files."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.dsh.bridge.handover import MustStopFirst
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.sentences import join_sentences
from trash_app.trash import actions
from trash_app.trash.forms import FilesForm, SessionsForm
from trash_app.trash.notices import announce_with_undo
from trash_app.trash.trees import total_size


@require_GET
def preview_one(request: HttpRequest, key: str) -> HttpResponse:
    return _preview(request, [session_at(key).reference])


@require_POST
def preview_many(request: HttpRequest) -> HttpResponse:
    return _preview(request, [session.reference for session in selected_sessions(request)])


def _preview(request: HttpRequest, session_ids: list[str]) -> HttpResponse:
    require(actor := actor_of(request), Role.OPERATOR)
    include_files = SessionsForm(request.POST).checked()["include_files"]
    plans = actions.preview_sessions(actor, settings.DSH_HOME, session_ids, include_files or len(session_ids) == 1)
    if len(plans) == 1:
        [plan] = plans
        context = {
            "plan": plan,
            "session": plan.require_session(),
            "refusal": plan.refusal and plan.refusal.sentence(gettext),
            "can_stop": isinstance(plan.refusal, MustStopFirst),
            "confirm": Confirm.DELETE_SESSIONS.of(1),
        }
        return render(request, "trash/session_preview.html", context)
    going = [plan for plan in plans if plan.moves_itself]
    return render(
        request,
        "trash/batch_preview.html",
        {
            "going": going,
            "staying": [(plan, plan.refusal.sentence(gettext)) for plan in plans if plan.refusal],
            "size": sum(plan.size + plan.files_size for plan in going),
            "subagent_count": sum(len(plan.subagents) for plan in going),
            "file_count": sum(len(plan.files) for plan in going),
            "include_files": include_files,
            "confirm": Confirm.DELETE_SESSIONS.of(len(going)),
        },
    )


@require_POST
def trash_sessions(request: HttpRequest) -> HttpResponse:
    form = SessionsForm(request.POST).checked()
    plans, result = actions.trash_sessions(
        actor_of(request), settings.DSH_HOME, form["session"], form["confirm"], form["include_files"]
    )
    if count := len(result.moved):
        sentence = ngettext("Moved %(n)s session to the trash.", "Moved %(n)s sessions to the trash.", count)
        announce_with_undo(request, result, sentence % {"n": count})
    if result.refused:
        names = {plan.reference: plan.session or plan.session_id for plan in plans}
        failures = [(names[key], refusal.sentence(gettext)) for key, refusal in result.refused.items()]
        return render(request, "trash/failures.html", {"failures": failures, "done": count})
    if form["leave"]:
        return HttpResponseClientRedirect(reverse("admin:sessions_app_session_changelist"))
    return HttpResponseClientRefresh()


@require_POST
def preview_files(request: HttpRequest, key: str) -> HttpResponse:
    paths = FilesForm(request.GET).checked()["path"] or FilesForm(request.POST).checked()["path"]
    session, files = actions.preview_files(actor_of(request), settings.DSH_HOME, session_at(key).reference, paths)
    moving = [file for file in files if file.source and not file.needs_force]
    forced = [file for file in files if file.needs_force]
    context = {
        "session": session,
        "moving": moving,
        "moving_size": total_size(moving),
        "forced": forced,
        "forced_size": total_size(forced),
        "missing": [file for file in files if file.is_missing],
        "refused": [file for file in files if file.refusal],
        "confirm": Confirm.DELETE_FILES.of(session.reference),
    }
    return render(request, "trash/files_preview.html", context)


@require_POST
def trash_files(request: HttpRequest, key: str) -> HttpResponse:
    form = FilesForm(request.POST).checked()
    paths = form["path"] + (form["forced"] if form["force"] else [])
    hidden, result = actions.trash_files(
        actor_of(request), settings.DSH_HOME, session_at(key).reference, paths, form["confirm"], form["force"]
    )
    sentences = []
    if count := len(result.entry_ids):
        moved = ngettext("Moved %(n)s item to the trash.", "Moved %(n)s items to the trash.", count)
        sentences.append(moved % {"n": count})
    if count := len(hidden):
        sentences.append(ngettext("Hid %(n)s missing file.", "Hid %(n)s missing files.", count) % {"n": count})
    announce_with_undo(request, result, join_sentences(sentences))
    return HttpResponseClientRefresh()


@require_POST
def show_hidden(request: HttpRequest, key: str) -> HttpResponse:
    paths = FilesForm(request.GET).checked()["path"]
    actions.show_hidden_files(actor_of(request), settings.DSH_HOME, session_at(key).reference, paths)
    return HttpResponseClientRefresh()
