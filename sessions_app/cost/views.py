"""The Cost page, a session's Cost tab, the cost of a running turn, and the settings for prices."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.activity import UNNAMED
from sessions_app.catalog.dates import Period
from sessions_app.catalog.filters import DEAREST
from sessions_app.catalog.lookup import session_at
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.paths import path_key
from sessions_app.interface.pages import filtered_by_home, session_page
from sessions_app.lib.figures import thousands
from sessions_app.lib.money import Currency
from sessions_app.lib.refusals import NotFound
from sessions_app.models import FlatRate, Message, Preferences, Price
from sessions_app.sql import mirror_as_it_stands

from . import own_prices
from .charts import context_chart, daily_chart
from .forms import CurrencyForm, PriceSettingsForm, ReportForm
from .prices import deepseek
from .prices.rates import REQUEST_SIZES
from .report import CostStats, Report, cost_csv, cost_stats
from .turns import TurnCosts, costs_by_turn, sent_contexts
from .waste import waste_in

_MOST_ROWS, _MATRIX_ROWS, _MATRIX_COLUMNS = 100, 30, 8
_TURNS_A_PAGE = 100


@require_GET
@filtered_by_home
def cost_page(request: HttpRequest) -> HttpResponse:
    report = ReportForm(request.GET).report()
    stats, period = cost_stats(report), report.period
    after, before = (str(timezone.localdate(moment)) if moment else "" for moment in (period.after, period.before))

    in_use = {path_key(path) for path, _ in folder_choices()}

    def sessions(**filters: object) -> str:
        """The list of the sessions behind a figure, dearest first."""
        asked = {"after": after, "before": before, "home": request.GET.get("home")}
        query = {name: value for name, value in (asked | filters).items() if value}
        return f"{reverse('admin:sessions_app_session_changelist')}?{urlencode(query | {'o': DEAREST})}"

    def in_workspace(row: Mapping[str, Any]) -> str:
        return sessions(workspace=row["path"]) if path_key(row["path"]) in in_use else ""

    def with_model(row: Mapping[str, Any]) -> str:
        return sessions(model=row["model"] or UNNAMED, provider=row["provider"] or UNNAMED)

    context = {
        "cost": stats,
        "currency": report.currency,
        "currencies": list(Currency),
        "after": after,
        "before": before,
        "chart": daily_chart(stats, lambda first, last: sessions(after=first, before=last)),
        "workspaces": [row | {"url": in_workspace(row)} for row in _ranked(stats["workspaces"])],
        "models": [row | {"name": row["model"], "url": with_model(row)} for row in _ranked(stats["models"])],
        "by_home": [row | {"name": row["home"], "url": sessions(home=row["home"])} for row in _ranked(stats["homes"])],
        "matrix": _matrix(stats),
    }
    return render(request, "cost/page.html", context)


def _ranked(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [{**row, "bar": f"{row['amount'] / (rows[0]['amount'] or 1):.2%}"} for row in rows[:_MOST_ROWS]]


def _matrix(stats: CostStats) -> dict[str, Any]:
    """The dearest workspaces by the dearest models. The CSV has them all."""
    models, rows = stats["models"][:_MATRIX_COLUMNS], []
    for workspace in stats["workspaces"][:_MATRIX_ROWS]:
        cells = {(cell["provider"], cell["model"]): cell for cell in workspace["models"]}
        rows.append((workspace, [cells.get((model["provider"], model["model"])) for model in models]))
    is_cut = len(models) < len(stats["models"]) or len(rows) < len(stats["workspaces"])
    return {"models": models, "rows": rows, "is_cut": is_cut}


@require_GET
@filtered_by_home
def waste(request: HttpRequest) -> HttpResponse:
    """Apart from the page, because it reads single requests."""
    found = waste_in(ReportForm(request.GET).report())
    lists = {"misses": found["cacheMisses"], "peak": found["peakHours"], "failed": found["failures"]["turns"]}
    context = {"currency": found["currency"], "failures": found["failures"]}
    return render(request, "cost/waste.html", context | {name: _ranked(rows) for name, rows in lists.items()})


@require_GET
@filtered_by_home
def spreadsheet(request: HttpRequest) -> HttpResponse:
    response = HttpResponse(cost_csv(ReportForm(request.GET).report()), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = str(content_disposition_header(True, f"dsh-cost-{timezone.localdate()}.csv"))
    return response


@require_GET
def session_tab(request: HttpRequest, key: str) -> HttpResponse:
    session, currency = session_at(key), CurrencyForm(request.GET).chosen_currency()
    with mirror_as_it_stands():
        costs, sizes = costs_by_turn(session, currency), sent_contexts(session)
    page = Paginator(costs["turns"], _TURNS_A_PAGE).get_page(request.GET.get("p"))
    context = {"cost": costs, "currency": currency, "chart": context_chart(costs, sizes), "page": page}
    return session_page(request, session, "cost", "cost/session.html", **context)


@require_GET
def running_turn(request: HttpRequest, key: str, position: int) -> HttpResponse:
    """A transcript asks for this on its own, and its session may have been trashed from another tab."""
    try:
        session = session_at(key)
    except NotFound:
        return HttpResponse()
    opener = Message.objects.of(session, position, position).first()
    return render(
        request,
        "cost/turn.html",
        {"turn_costs": TurnCosts(session), "opener": opener, "address": session.get_absolute_url()},
    )


@require_GET
def price_settings(request: HttpRequest) -> HttpResponse:
    form = PriceSettingsForm(request.GET)
    currency, edited = form.chosen_currency(), Price.objects.filter(pk=form.checked()["edit"]).first()
    draft = edited or Price(
        model=request.GET.get("model", ""), provider=request.GET.get("provider", ""), currency=currency
    )
    models = Report(Period(), currency).by("provider", "model")
    providers = {provider for provider, _ in models if provider}
    context = {
        "chosen": Preferences.load().currency,
        "currency": currency,
        "currencies": list(Currency),
        "prices": Price.objects.order_by("model", "provider", "currency", "starts_at", "over_tokens"),
        "draft": draft,
        "draft_start": _for_input(draft.starts_at),
        "request_sizes": REQUEST_SIZES[1:],
        "flat_rates": FlatRate.objects.order_by("provider"),
        "providers": sorted(providers),
        # One click must not wipe out the cost of a provider's other models.
        "wholly_unpriced": providers - {provider for (provider, _), cost in models.items() if cost.is_priced},
        "unpriced": [(*route, cost.unpriced_tokens) for route, cost in sorted(models.items()) if cost.unpriced_tokens],
        "listings": deepseek.LISTINGS.items(),
    }
    return render(request, "cost/settings.html", context)


def _for_input(moment: datetime | None) -> str:
    """With a time of day only if it has one, which the API can give it."""
    return f"{timezone.localtime(moment):%Y-%m-%dT%H:%M:%S}".removesuffix("T00:00:00") if moment else ""


@require_POST
def save_price(request: HttpRequest) -> HttpResponse:
    effect = own_prices.set_price(actor_of(request), request.POST)
    if effect.overridden_tokens:
        message = gettext("The price is saved. For %(number)s of its tokens it is overridden by %(others)s.")
        values = {"number": thousands(effect.overridden_tokens), "others": effect.overridden_by}
        messages.warning(request, message % values)
    elif effect.tokens:
        messages.success(request, gettext("The price is saved, and all history is priced again."))
    else:
        message = gettext("The price is saved, but no request so far matches it. Check its model, provider and start.")
        messages.warning(request, message)
    return HttpResponseClientRedirect(reverse("price-settings"))


@require_POST
def set_flat_rate(request: HttpRequest) -> HttpResponse:
    own_prices.set_flat_rate(actor_of(request), request.POST)
    messages.success(request, gettext("The flat rates are saved, and all history is priced again."))
    return HttpResponseClientRefresh()


@require_POST
def remove_price(request: HttpRequest, pk: int) -> HttpResponse:
    own_prices.remove_price(actor_of(request), pk)
    messages.success(request, gettext("The price is removed, and all history is priced again."))
    return HttpResponseClientRefresh()


@require_POST
def choose_currency(request: HttpRequest) -> HttpResponse:
    own_prices.choose_currency(actor_of(request), request.POST.get("currency", ""))
    messages.success(request, gettext("The currency is saved."))
    return HttpResponseClientRefresh()
