"""Show a plan on a page, carry it out when it is confirmed, and say what came of it."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from sessions_app.lib.refusals import ConfirmMismatch
from trash_app.trash.notices import announce_with_undo

from .plan import PREVIEW, Consent, Plan

_NOT_CARRIED = {"confirm", "fingerprint", "csrfmiddlewaretoken"}


def form_data(request: HttpRequest) -> QueryDict:
    """What a button names in its address comes before what is filled in around it."""
    data = request.POST.copy()
    for name, values in request.GET.lists():
        data.setlist(name, values)
    return data


def plan_page(
    request: HttpRequest,
    act: Callable[[Consent], Plan[Any]],
    template: str,
    done: Callable[[Plan[Any]], str],
    then: str = "",
    details: Callable[[Plan[Any]], dict[str, Any]] = lambda plan: {},
    **context: Any,
) -> HttpResponse:
    """`template` extends `trash/plan.html`. Afterwards the page at `then`, or this one, says `done`, with Undo.

    `details` gives the template what it needs of the plan and cannot work out, such as one page of many items.
    """
    # It can end in a session id, which may itself end in a space.
    consent = Consent(request.POST.get("confirm"), request.POST.get("fingerprint") or None)
    try:
        plan = act(consent)
    except ConfirmMismatch as refusal:
        plan = act(PREVIEW)
        is_mistyped = plan.is_final and plan.fingerprint == consent.fingerprint
        mistake = gettext("That does not match, so nothing was deleted.") if is_mistyped else refusal.sentence(gettext)
        context |= {"mistake": mistake, "typed": consent.confirm if is_mistyped else ""}
    if plan.result and plan.has_work:
        announce_with_undo(request, plan.result, done(plan))
        if not plan.result.refused:
            return HttpResponseClientRedirect(then) if then else HttpResponseClientRefresh()
    own = _NOT_CARRIED | {offer.name for offer in plan.offers}
    carried = [(name, value) for name, values in form_data(request).lists() if name not in own for value in values]
    context |= {"plan": plan, "carried": carried, "then": then, **details(plan)}
    return render(request, template, context, status=400 if "mistake" in context else 200)
