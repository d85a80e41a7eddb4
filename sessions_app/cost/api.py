"""Routes for cost and prices. The totals are part of `GET /stats`."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.api import ContractRouter, Fields, Offset, SessionRef
from sessions_app.lib.times import iso
from sessions_app.models import FlatRate, Preferences, Price

from . import own_prices
from .forms import CurrencyForm, ReportForm
from .prices.deepseek import CHECKED_ON
from .prices.rates import REQUEST_SIZES
from .turns import SessionCosts, session_costs
from .waste import Waste, waste_in

router = ContractRouter(tags=["Cost"])


class CurrencyQuery(Fields):
    currency: str = Field("", description="USD or CNY. By default the chosen one, or else that of the language")


class ReportQuery(CurrencyQuery):
    home: str = Field("", description="Only this home")
    after: str = Field("", description="A date in the machine's zone, an ISO 8601 time or epoch milliseconds")
    before: str = Field("", description="The same; a date includes that day")


class SessionCostQuery(SessionRef, CurrencyQuery):
    pass


class NewPrice(CurrencyQuery):
    price_id: Offset = Field(0, description="The price to edit. Every other field then replaces its own")
    model: str = Field("", description="Required")
    provider: str = Field("", description="By default any")
    start: str = Field("", description="A date or a time. By default the price holds for all of the past")
    over_tokens: Offset = Field(0, description=f"For requests that send more than this: one of {REQUEST_SIZES}")
    input: float | None = Field(None, description="Required. Per million tokens, as are the others")
    cache_read: float | None = None
    cache_write: float | None = None
    output: float | None = Field(None, description="Required")
    half_off_peak: bool = Field(False, description="These are peak prices, halved outside DeepSeek's peak hours")


class PriceRef(Fields):
    price_id: Offset = 0


class FlatRateRequest(Fields):
    provider: str = Field("", description="Required")
    flat_rate: bool = Field(True, description="False removes the mark")
    start: str = Field("", description="A date or a time. By default it holds for all of the past")
    end: str = Field("", description="The same; a date includes that day. By default it has no end")


class PricePayload(TypedDict):
    priceId: int
    provider: str
    model: str
    currency: str
    start: str | None
    overTokens: int
    input: float
    cacheRead: float | None
    cacheWrite: float | None
    output: float
    halfOffPeak: bool


class SavedPrice(PricePayload):
    pricedTokens: int
    overriddenTokens: int
    overriddenBy: list[int]
    flatRateProviders: list[str]


class FlatRatePayload(TypedDict):
    provider: str
    start: str | None
    end: str | None


class Prices(TypedDict):
    currency: str | None
    pricesCheckedOn: str
    prices: list[PricePayload]
    flatRates: list[FlatRatePayload]


@router.get("/session/cost", response=SessionCosts)
def get_session_cost(request: HttpRequest, query: Query[SessionCostQuery]) -> SessionCosts:
    """A session's own cost by turn, and the size of its context at each request."""
    return session_costs(find_session(query.session_id), CurrencyForm(query.model_dump()).chosen_currency())


@router.get("/cost/waste", response=Waste)
def get_waste(request: HttpRequest, query: Query[ReportQuery]) -> Waste:
    """The turns with the dearest cache misses, peak hours and failed requests. Each amount is that part alone."""
    return waste_in(ReportForm(query.model_dump()).report())


@router.get("/prices", response=Prices)
def list_prices(request: HttpRequest) -> Prices:
    """The prices and flat rates that admins have added, and the chosen currency."""
    return {
        "currency": Preferences.load().currency or None,
        "pricesCheckedOn": CHECKED_ON.isoformat(),
        "prices": [_payload(price) for price in Price.objects.all()],
        "flatRates": [
            {"provider": flat.provider, "start": _iso(flat.starts_at), "end": _iso(flat.ends_at)}
            for flat in FlatRate.objects.order_by("provider")
        ],
    }


@router.post("/prices", response=SavedPrice)
def set_price(request: HttpRequest, body: NewPrice) -> SavedPrice:
    """Add or edit a price, and price history again. One that is overridden for all its recorded tokens is refused."""
    effect = own_prices.set_price(actor_of(request), body.model_dump())
    return {
        **_payload(effect.price),
        "pricedTokens": effect.tokens,
        "overriddenTokens": effect.overridden_tokens,
        "overriddenBy": [rival.pk for rival in effect.rivals],
        "flatRateProviders": effect.flat_rate_providers,
    }


@router.post("/prices/flat-rate", response=Prices)
def set_flat_rate(request: HttpRequest, body: FlatRateRequest) -> Prices:
    """Mark a provider as paid by subscription or not at all, so that its tokens add no cost."""
    own_prices.set_flat_rate(actor_of(request), body.model_dump())
    return list_prices(request)


@router.post("/prices/delete", response=Prices)
def delete_price(request: HttpRequest, body: PriceRef) -> Prices:
    own_prices.remove_price(actor_of(request), body.price_id)
    return list_prices(request)


@router.post("/prices/currency", response=Prices)
def choose_currency(request: HttpRequest, body: CurrencyQuery) -> Prices:
    """Choose the currency for everyone. With none, it follows the language."""
    own_prices.choose_currency(actor_of(request), body.currency)
    return list_prices(request)


def _payload(price: Price) -> PricePayload:
    return {
        "priceId": price.pk,
        "provider": price.provider,
        "model": price.model,
        "currency": price.currency,
        "start": _iso(price.starts_at),
        "overTokens": price.over_tokens,
        "input": price.input,
        "cacheRead": price.cache_read,
        "cacheWrite": price.cache_write,
        "output": price.output,
        "halfOffPeak": price.half_off_peak,
    }


def _iso(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None
