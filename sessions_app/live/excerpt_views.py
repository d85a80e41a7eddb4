"""The dialogs that hand an excerpt to DSH: to a session that is there, or to a new one."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import find_session
from sessions_app.catalog.waits import dsh_now
from sessions_app.dsh.bridge.control import session_url
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.homes import all_homes
from sessions_app.interface.pages import asked_home
from sessions_app.lib.forms import InputForm
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from sessions_app.search.excerpt import DEFAULT_CHARS, DEFAULT_TOKENS, estimate_tokens

from . import actions, new_session

RECENT_RECIPIENTS = 200


class HandOffForm(InputForm):
    text = forms.CharField(strip=False)
    max_chars = forms.IntegerField(initial=DEFAULT_CHARS, min_value=1)
    max_tokens = forms.IntegerField(initial=DEFAULT_TOKENS, min_value=1)
    recipient = forms.CharField(strip=False)
    mode = forms.ChoiceField(
        initial="inject",
        choices=[
            ("inject", _("As context: the model reads it with your next prompt")),
            ("steer", _("Now: it steers the turn under way, or starts one")),
            ("followup", _("As a follow-up: it gets a turn of its own")),
        ],
    )

    def clean_text(self) -> str:
        # A browser sends every line break as CRLF, which would count twice.
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")


class NewChatForm(HandOffForm):
    question = forms.CharField()
    folder = forms.CharField(strip=False)


@require_POST
def choose_recipient(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.ADMIN)
    form = HandOffForm(request.POST)
    chosen = form.checked()
    text = chosen["text"]
    actions.check_budget(text, chosen["max_chars"], chosen["max_tokens"])
    own = Session.objects.filter(home_key__in=[home.key for home in all_homes() if not home.read_only])
    candidates = own.filter(~Q(kind=Session.SUBAGENT), archived=False).order_by("-updated_at")
    is_open = Q(session_id__in=dsh_now(fresh=True).open_ids)
    opened, closed = candidates.filter(is_open), candidates.filter(~is_open, blank=False)[:RECENT_RECIPIENTS]
    context = {
        "form": form,
        "chars": len(text),
        "tokens": estimate_tokens(text),
        "groups": [(gettext("Open now"), opened), (gettext("Closed"), closed)],
        "last_used": max([*opened, *closed], key=lambda session: session.updated_at, default=None),
    }
    return render(request, "live/recipient.html", context)


@require_POST
def send(request: HttpRequest) -> HttpResponse:
    chosen = HandOffForm(request.POST).checked()
    session, asked = find_session(chosen["recipient"]), chosen["mode"]
    limits = chosen["max_chars"], chosen["max_tokens"]
    used = actions.send_excerpt(actor_of(request), session.home, session, chosen["text"], asked, *limits)
    url = session_url(dsh_state(session.home), session.session_id)
    return render(request, "live/sent.html", {"session": session, "asked": asked, "used": used, "url": url})


@require_POST
def plan_new_chat(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.ADMIN)
    return _new_chat_dialog(request, NewChatForm(request.POST))


@require_POST
def start_new_chat(request: HttpRequest) -> HttpResponse:
    actor, home, form = actor_of(request), asked_home(request), NewChatForm(request.POST)
    require(actor, Role.ADMIN)
    chosen = form.checked()
    try:
        prompt = new_session.opening_prompt(chosen["question"], chosen["text"])
        session_id = new_session.start_session(actor, home, prompt, cwd=chosen["folder"])
    except Refusal as refusal:
        # The dialog stays, so that the question is not lost.
        return _new_chat_dialog(request, form, refusal.sentence(gettext))
    return render(request, "live/started.html", {"url": session_url(dsh_state(home), session_id)})


def _new_chat_dialog(request: HttpRequest, form: NewChatForm, problem: str = "") -> HttpResponse:
    chosen = form.checked()
    context: dict[str, object] = {"chosen": chosen, "places": new_session.places_to_start(), "problem": problem}
    context |= {"chars": len(chosen["text"]), "tokens": estimate_tokens(chosen["text"])}
    return render(request, "live/new_chat.html", context, status=400 if problem else 200)
