"""The search page, a session's timeline and the index's settings."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.filters import tag_choices
from sessions_app.catalog.lookup import session_at
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.paths import path_key
from sessions_app.interface.pages import session_page
from sessions_app.lib.forms import Count, InputForm, Texts
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session

from . import controls
from .excerpt import (
    DEFAULT_CHARS,
    DEFAULT_TOKENS,
    MOST_CHARS,
    MOST_RADIUS,
    MOST_TOKENS,
    Budget,
    build_excerpt,
    lost_hits,
    selections_of,
)
from .modes import EXACT, FORGIVING, MODES, unwidened
from .results import search
from .scope import SOURCE_LABELS, Scope, source_label
from .timeline import timeline as build_timeline

_HITS_PER_PAGE = 30


class SearchForm(InputForm):
    q = forms.CharField()
    mode = forms.ChoiceField(initial=FORGIVING, choices=[(name, name) for name in MODES])
    p = Count(initial=1)
    session = Texts()
    workspace = Texts()
    home = Texts()
    path = forms.CharField()
    tag = forms.CharField()
    after = forms.CharField()
    before = forms.CharField()
    source = Texts()

    def scope(self) -> Scope:
        chosen = self.checked()
        return Scope(
            sessions=chosen["session"],
            workspaces=chosen["workspace"],
            homes=chosen["home"],
            project_path=chosen["path"],
            tags=[chosen["tag"]] if chosen["tag"] else [],
            after=chosen["after"],
            before=chosen["before"],
            source=chosen["source"],
        )


def _found(form: SearchForm) -> dict[str, object]:
    chosen, scope = form.checked(), form.scope()
    number = max(1, chosen["p"])
    mode = unwidened if chosen["mode"] == EXACT else MODES[chosen["mode"]]
    results = search(chosen["q"], scope, mode, _HITS_PER_PAGE, (number - 1) * _HITS_PER_PAGE)
    page = Paginator(range(results.total), _HITS_PER_PAGE).get_page(number)
    return {"results": results, "page": page, "asked": bool(chosen["q"]), "is_exact": chosen["mode"] == EXACT}


def _last_used_folder(folders: list[tuple[str, str]]) -> tuple[str, str] | None:
    """The choice for the workspace of the session last used in DSH, if there is another to tell it from."""
    searchable = Session.objects.filter(searchable_from__isnull=False, blank=False).exclude(cwd="")
    key = searchable.order_by("-updated_at").values_list("cwd_key", flat=True).first()
    return next((choice for choice in folders if path_key(choice[0]) == key), None) if len(folders) > 1 else None


@require_GET
def search_page(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    try:
        context = _found(form)
    except Refusal as refusal:
        context = {"refusal": refusal.sentence(gettext)}
    if request.headers.get("HX-Target") == "results":
        return render(request, "search/results.html", context)
    folders = folder_choices()
    context |= {
        "form": form,
        "sources": [(name, source_label(name)) for name in SOURCE_LABELS],
        "folders": folders,
        "last_used": _last_used_folder(folders),
        "tag_names": tag_choices(),
        "scoped_sessions": Session.objects.filter(session_id__in=form["session"].data),
        "basket": ExcerptForm(auto_id=False),
    }
    return render(request, "search/page.html", context)


class ExcerptForm(InputForm):
    hit = Texts()
    chars = forms.IntegerField(label=_("Characters"), initial=DEFAULT_CHARS, min_value=1, max_value=MOST_CHARS)
    tokens = forms.IntegerField(label=_("Tokens"), initial=DEFAULT_TOKENS, min_value=1, max_value=MOST_TOKENS)
    radius = forms.IntegerField(label=_("Neighbours"), initial=1, min_value=0, max_value=MOST_RADIUS)


def _gathered(form: ExcerptForm) -> dict[str, object]:
    chosen = form.checked()
    limits, lost = Budget(chosen["chars"], chosen["tokens"]), lost_hits(chosen["hit"])
    hits = [hit_id for hit_id in chosen["hit"] if hit_id not in lost]
    built = build_excerpt(selections_of(hits), limits, chosen["radius"]) if hits else None
    return {"excerpt": built, "limits": limits, "lost": lost}


@require_POST
def excerpt(request: HttpRequest) -> HttpResponse:
    try:
        context = _gathered(ExcerptForm(request.POST))
    except Refusal as refusal:
        context = {"refusal": refusal.sentence(gettext)}
    return render(request, "search/excerpt.html", context)


@require_GET
def timeline(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    return session_page(request, session, "timeline", "search/timeline.html", stages=build_timeline(session))


@require_GET
def index_settings(request: HttpRequest) -> HttpResponse:
    status = controls.index_status()
    titles = {s.session_id: str(s) for s in Session.with_trashed.filter(session_id__in=status["excludedSessions"])}
    sessions = [(session_id, titles.get(session_id)) for session_id in status["excludedSessions"]]
    return render(request, "search/index.html", {"status": status, "sessions": sessions, "folders": folder_choices()})


@require_POST
def change_index(request: HttpRequest, action: str) -> HttpResponse:
    if action in ("exclude", "include"):
        _change_exclusion(request, action == "exclude")
    elif action == "delete":
        controls.delete_index(actor_of(request))
        messages.success(request, gettext("The search index is deleted, and stays off until you rebuild it."))
    else:
        (controls.rebuild_index if action == "rebuild" else controls.update_index)(actor_of(request))
        messages.success(request, gettext("The search index is up to date."))
    return HttpResponseClientRefresh()


def _change_exclusion(request: HttpRequest, excluded: bool) -> None:
    named = ExclusionForm(request.GET or request.POST).checked()
    session_id, folder = named["session"], named["workspace"]
    controls.set_excluded(actor_of(request), session_id, folder, excluded)
    if excluded:
        messages.success(request, gettext("It is out of the search index. Settings lists what is excluded."))
    elif refusal := controls.wider_exclusion(session_id, folder):
        messages.warning(request, refusal.sentence(gettext))
    else:
        messages.success(request, gettext("It is back in the search index."))


class ExclusionForm(InputForm):
    session = forms.CharField(strip=False)
    workspace = forms.CharField()
