from typing import Any

from django import forms
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_GET
from django_htmx.http import trigger_client_event

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.cost.turns import TurnCosts
from sessions_app.interface.pages import session_page
from sessions_app.lib.fences import open_file
from sessions_app.lib.forms import Count, Flag, InputForm
from sessions_app.lib.refusals import NotFound
from sessions_app.models import Message, Session

from . import pages
from .message_html import Setting, item_html
from .stored import attached_image

CONVERSATION = "conversation"


def _asked(request: HttpRequest, session: Session) -> tuple[pages.Reading, dict[str, Any]]:
    query = TranscriptQuery(request.GET).checked()
    if query["reveal"]:
        require(actor_of(request), Role.OPERATOR)
    return pages.Reading(session, bool(query["reveal"]), query["view"] == CONVERSATION), query


def _choices(reading: pages.Reading) -> str:
    """What ends every address that continues this reading."""
    return "&reveal=1" * reading.reveal + f"&view={CONVERSATION}" * reading.conversation_only


def _context(reading: pages.Reading) -> dict[str, Any]:
    return {
        "reading": reading,
        "reveal": reading.reveal,
        "address": reading.session.get_absolute_url(),
        "choices": _choices(reading),
        "turn_costs": TurnCosts(reading.session),
        "version": _version(reading.session),
        "target": 0,
    }


def _version(session: Session) -> str:
    return f"{session.log_size}-{session.message_count}-{session.child_count}"


def _page(reading: pages.Reading, query: dict[str, Any]) -> pages.Page:
    if position := min(query["at"] or query["near"], reading.session.message_count):
        return pages.page_around(reading, position, uncut=bool(query["at"]))
    if query["until"]:
        return pages.page_until(reading, query["until"])
    return pages.page_from(reading, max(1, query["from"]))


@require_GET
def transcript(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    reading, query = _asked(request, session)
    if query["child"]:
        origin = pages.origin_of(session_at(query["child"]), session)
        return redirect(session.get_absolute_url() + (f"?at={origin}#m{origin}" if origin else ""))
    context = _context(reading) | {"page": _page(reading, query), "target": query["at"], "earlier": True, "later": True}
    return session_page(request, session, "transcript", "transcript/page.html", **context)


def _polled(key: str) -> Session | None:
    """A page polls on its own, and its session may have been trashed from another tab."""
    try:
        return session_at(key)
    except NotFound:
        return None


@require_GET
def more(request: HttpRequest, key: str) -> HttpResponse:
    """The page before or after those shown, or what a running session has added."""
    if not (session := _polled(key)):
        return HttpResponse()
    reading, query = _asked(request, session)
    if query["known"] == _version(session):
        return HttpResponse(status=204)
    direction = "earlier" if query["until"] else "later"
    context = _context(reading) | {"session": session, "page": _page(reading, query), direction: True}
    return render(request, "transcript/stretch.html", context)


@require_GET
def totals(request: HttpRequest, key: str) -> HttpResponse:
    """The facts beside the transcript, if the session has grown. The outline listens for that too."""
    if not (session := _polled(key)):
        return HttpResponse()
    _, query = _asked(request, session)
    if query["known"] == _version(session):
        return HttpResponse(status=204)
    response = session_page(request, session, "transcript", "transcript/totals.html", version=_version(session))
    return trigger_client_event(response, "grown")


@require_GET
def whole_message(request: HttpRequest, key: str, position: int) -> HttpResponse:
    session = session_at(key)
    reading, query = _asked(request, session)
    item = pages.whole_item(session, position, reading.reveal, even_if_long=True)
    setting = Setting(session.get_absolute_url(), _choices(reading), position, as_source=bool(query["source"]))
    return HttpResponse(item_html(item, setting))


@require_GET
def outline(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    reading, query = _asked(request, session)
    openers = pages.outline(session, query["from"])
    shown = openers[: pages.OUTLINE_PAGE]
    following = shown[-1].position + 1 if shown else query["from"]
    context = {"session": session, "openers": shown, "has_more": len(openers) > len(shown), "following": following}
    return render(request, "transcript/outline.html", _context(reading) | context)


@require_GET
def image(request: HttpRequest, key: str, position: int, index: int) -> HttpResponseBase:
    session = session_at(key)
    detail = Message.objects.of(session, position, position).values_list("detail", flat=True).first()
    if not (found := attached_image(session.home, detail, index)):
        raise NotFound(gettext_noop("This image is no longer in DSH's attachment folder."))
    return FileResponse(open_file(found.path), content_type=found.media_type)


class TranscriptQuery(InputForm):
    at = Count()  # a message to open and point out
    near = Count()  # the message that the reader had scrolled to
    until = Count()
    child = forms.CharField(strip=False)  # a subagent or a fork, whose origin is wanted
    view = forms.ChoiceField(choices=[(CONVERSATION, CONVERSATION)])
    reveal = Flag()
    source = Flag()
    known = forms.CharField()  # the state of the session that a polling page already shows

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["from"] = Count(initial=1, required=False)
