"""Routes for cost and prices. The totals are part of `GET /stats`."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.api import ContractRouter, Fields, Offset, SessionRef
from sessions_app.lib.times import iso
from sessions_app.models import Preferences, Price

from . import actions
from .forms import CurrencyForm, ReportForm
from .prices.deepseek import CHECKED_ON
from .turns import SessionCosts, session_costs
from .waste import Waste, waste_in

router = ContractRouter(tags=["Cost"])


class CurrencyQuery(Fields):
    currency: str = Field("", description="USD or CNY. By default the chosen one, or else that of the language")


class ReportQuery(CurrencyQuery):
    after: str = Field("", description="A date in the machine's zone, an ISO 8601 time or epoch milliseconds")
    before: str = Field("", description="The same; a date includes that day")


class SessionCostQuery(SessionRef, CurrencyQuery):
    pass


class NewPrice(CurrencyQuery):
    model: str = Field("", description="Required")
    provider: str = Field("", description="By default any")
    start: str = Field("", description="A date or a time. By default the price holds for all of the past")
    input: float | None = Field(None, description="Required. Per million tokens, as are the others")
    cache_read: float | None = None
    cache_write: float | None = None
    output: float | None = Field(None, description="Required")
    half_off_peak: bool = Field(False, description="These are peak prices, halved outside DeepSeek's peak hours")


class PriceRef(Fields):
    price_id: Offset = 0


class PricePayload(TypedDict):
    priceId: int
    provider: str
    model: str
    currency: str
    start: str | None
    input: float
    cacheRead: float | None
    cacheWrite: float | None
    output: float
    halfOffPeak: bool


class Prices(TypedDict):
    currency: str | None
    pricesCheckedOn: str
    prices: list[PricePayload]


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
    """The prices that admins have added, and the chosen currency."""
    return {
        "currency": Preferences.load().currency or None,
        "pricesCheckedOn": CHECKED_ON.isoformat(),
        "prices": [_payload(price) for price in Price.objects.all()],
    }


@router.post("/prices", response=PricePayload)
def set_price(request: HttpRequest, body: NewPrice) -> PricePayload:
    """Add a price, or replace the one with the same provider, model, currency and start. History is priced again."""
    return _payload(actions.set_price(actor_of(request), body.model_dump()))


@router.post("/prices/delete", response=Prices)
def delete_price(request: HttpRequest, body: PriceRef) -> Prices:
    actions.remove_price(actor_of(request), body.price_id)
    return list_prices(request)


@router.post("/prices/currency", response=Prices)
def choose_currency(request: HttpRequest, body: CurrencyQuery) -> Prices:
    """Choose the currency for everyone. With none, it follows the language."""
    actions.choose_currency(actor_of(request), body.currency)
    return list_prices(request)


def _payload(price: Price) -> PricePayload:
    return {
        "priceId": price.pk,
        "provider": price.provider,
        "model": price.model,
        "currency": price.currency,
        "start": iso(price.starts_at) if price.starts_at else None,
        "input": price.input,
        "cacheRead": price.cache_read,
        "cacheWrite": price.cache_write,
        "output": price.output,
        "halfOffPeak": price.half_off_peak,
    }
