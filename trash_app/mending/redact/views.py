"""The secret stays in the page's own field, and is posted with each step. No reply or stored notice holds it."""

from functools import partial
from typing import cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import home_of, require_sessions
from sessions_app.interface.pages import asked_home_name
from sessions_app.lib.forms import InputForm, Texts
from trash_app.trash.plans.pages import plan_page
from trash_app.trash.plans.plan import Plan

from .actions import Redaction, redact
from .target import Wanted


class RedactForm(InputForm):
    session = Texts()
    everywhere = forms.BooleanField()
    detected = forms.BooleanField()
    secret = forms.CharField()
    leave_out = Texts()
    purge = forms.BooleanField()


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.ADMIN)
    form = RedactForm(request.GET).checked()
    context = {"sessions": require_sessions(form["session"]), "detected": form["detected"]}
    return render(request, "mending/redact/page.html", context)


@require_POST
def preview_or_redact(request: HttpRequest) -> HttpResponse:
    form = RedactForm(request.POST).checked()
    text, leave_out = ("", form["leave_out"]) if form["detected"] else (form["secret"], [])
    wanted = Wanted(text, form["detected"], form["session"], form["everywhere"], leave_out)
    act = partial(
        redact, actor_of(request), home_of(form["session"], asked_home_name(request)), wanted, purge=form["purge"]
    )
    # A fresh page takes the place of the form, and so of the secret.
    done, then = partial(_say_what_is_left, request), reverse("redact")
    return plan_page(request, act, "mending/redact/plan.html", done, then, fields="#wanted")


def _say_what_is_left(request: HttpRequest, plan: Plan) -> str:
    """Returns what was done."""
    redaction = cast(Redaction, plan)
    messages.warning(request, render_to_string("mending/redact/afterwards.html", {"plan": redaction}))
    sentence = gettext("Sessions redacted: %(count)s.") % {"count": plan.count}
    purged = gettext("Its copies in the trash are deleted permanently.")
    return f"{sentence} {purged}" if redaction.is_purged else sentence


urlpatterns = [
    path("redact/", page, name="redact"),
    path("redact/plan/", preview_or_redact, name="redact-plan"),
]
