"""The secret stays in the page's own field, and is posted with each step. No reply or stored notice holds it."""

from dataclasses import astuple
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, gettext_noop
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import retarget

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import require_sessions
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import Refusal
from trash_app.trash.notices import remarks

from .actions import redact
from .target import Wanted


class RedactForm(InputForm):
    session = Texts()
    everywhere = forms.BooleanField()
    detected = forms.BooleanField()
    secret = forms.CharField()
    confirm = forms.CharField()
    confirm_with_purge = forms.CharField()  # the value of the tick box
    fingerprint = forms.CharField()


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.ADMIN)
    form = RedactForm(request.GET).checked()
    context = {"sessions": require_sessions(form["session"]), "detected": form["detected"]}
    return render(request, "mending/redact/page.html", context)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    wanted = _wanted(RedactForm(request.POST).checked())
    plan = redact(actor_of(request), settings.DSH_HOME, wanted)
    return render(request, "mending/redact/plan.html", {"plan": plan, "fingerprint": _fingerprint(wanted)})


@require_POST
def run(request: HttpRequest) -> HttpResponse:
    require(actor := actor_of(request), Role.ADMIN)
    form = RedactForm(request.POST).checked()
    if form["fingerprint"] != _fingerprint(wanted := _wanted(form)):
        raise Refusal(gettext_noop("The form has changed since the search, so nothing was done. Search again."))
    with_purge = form["confirm_with_purge"]
    plan = redact(actor, settings.DSH_HOME, wanted, with_purge or form["confirm"], purge=bool(with_purge))
    context = {
        "plan": plan,
        "sentence": gettext("Sessions redacted: %(count)s.") % {"count": plan.count},
        "remarks": remarks(plan.result) if plan.result else [],
    }
    # The outcome takes the place of the whole form, and so of the secret.
    return retarget(render(request, "mending/redact/outcome.html", context), "#redaction")


def _wanted(form: dict[str, Any]) -> Wanted:
    return Wanted("" if form["detected"] else form["secret"], form["detected"], form["session"], form["everywhere"])


def _fingerprint(wanted: Wanted) -> str:
    """Ties a confirmation to what was previewed."""
    return salted_hmac("redact", ascii(astuple(wanted))).hexdigest()
