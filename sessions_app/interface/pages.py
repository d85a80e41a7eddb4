"""What the session pages share."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any
from urllib.parse import urlencode, urlsplit

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_noop

from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.lookup import require_sessions, session_at
from sessions_app.catalog.payloads import integrations_of
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_named, within_named
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session


def session_page(request: HttpRequest, session: Session, tab: str, template: str, **context: Any) -> HttpResponse:
    """Render one tab under the session's header and beside its facts."""
    subagents = session.subagents()
    context |= {
        "session": session,
        "tab": tab,
        "subagents": subagents,
        "tree_tokens": session.total_tokens + sum(child.total_tokens for _, child in subagents),
        "compaction_tokens": sum(session.compaction_tokens or []),
        "parent": _parent_of(session),
        "forks": session.forks(),
        "integrations": integrations_of(session),
        "masked": sum((session.credentials or {}).values()) or bool(session.unmasked_title),
    }
    return render(request, template, context)


def _parent_of(session: Session) -> Session | None:
    """A parent can be both in the home and in the trash. The one that is where its child is comes first."""
    if not session.parent_session:
        return None
    copies = session.neighbours().filter(session_id=session.parent_session)
    return copies.order_by("-trashed" if session.trashed else "trashed", "created_at").first()


def filtered_by_home(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """For a page of figures, which are of all homes unless its address names one."""

    @wraps(view)
    def filtered(request: HttpRequest) -> HttpResponse:
        with within_named(request.GET.get("home")):
            return view(request)

    return filtered


def asked_home_name(request: HttpRequest) -> str:
    """The request's own `home`, or that in the address of the page whose button sent it."""
    for data in (request.GET, request.POST):
        if "home" in data:
            return str(data["home"])
    with suppress(ValueError):
        return str(QueryDict(urlsplit(request.headers.get("HX-Current-URL", "")).query).get("home", ""))
    return ""


def asked_home(request: HttpRequest) -> Home:
    """For a page about one whole home, which is the first unless another is named."""
    return home_named(asked_home_name(request))


def address_in(home: Home, address: str) -> str:
    """Of a page about one whole home."""
    if home.key == Home.FIRST:
        return address
    parts = urlsplit(address)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode({"home": home.name})]))).geturl()


class SelectionForm(InputForm):
    session = Texts()
    matching = forms.CharField()  # a list's query string, which is empty when nothing is filtered out


def selected_sessions(request: HttpRequest, key: str | None = None) -> list[Session]:
    """The one at `key`, or those that a list form names: each `session`, or all that its `matching` filter finds."""
    if key:
        return [session_at(key)]
    data = request.POST if request.method == "POST" else request.GET
    chosen = SelectionForm(data).checked()
    if "matching" in data:
        sessions = list(SessionFilter(QueryDict(chosen["matching"])).sessions())
    else:
        with within_named(asked_home_name(request)):
            sessions = require_sessions(chosen["session"])
    if not sessions:
        raise Refusal(gettext_noop("Select at least one session."))
    return sessions
