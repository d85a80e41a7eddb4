"""What an admin can change about money: the currency, their own prices, and which providers are flat-rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.dates import parse_moment
from sessions_app.lib.figures import thousands, when
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.mirror.lock import mirror_lock_if_free
from sessions_app.models import FlatRate, Preferences, Price

from . import history
from .charges import override_of, price_list, price_usage
from .forms import CurrencyForm, FlatRateForm, PriceForm
from .prices.price_list import Occasion

_FIGURES = ("input", "cache_read", "cache_write", "output", "half_off_peak")


@dataclass
class PriceEffect:
    """What becomes of the recorded tokens that a price is for."""

    price: Price
    tokens: int = 0  # those that it prices
    overridden_tokens: int = 0
    rivals: list[Price] = field(default_factory=list)  # the prices that take the rest
    flat_rate_providers: list[str] = field(default_factory=list)

    @property
    def overridden_by(self) -> str:
        flat = [gettext("the flat rate of %(provider)s") % {"provider": name} for name in self.flat_rate_providers]
        return "; ".join([*map(_described, self.rivals), *flat])


def choose_currency(actor: Actor, typed: str) -> None:
    """With none, it follows each reader's language again."""
    require(actor, Role.ADMIN)
    Preferences.record(currency=CurrencyForm({"currency": typed}).checked()["currency"])


def set_price(actor: Actor, typed: Mapping[str, Any]) -> PriceEffect:
    """Takes the fields of `PriceForm`. It edits the price with that id, or else any for the same requests and start."""
    require(actor, Role.ADMIN)
    form = PriceForm(typed)
    given = form.checked()
    scope = {
        "provider": given["provider"],
        "model": given["model"],
        "currency": form.chosen_currency(),
        "starts_at": parse_moment(given["start"]) if given["start"] else None,
        "over_tokens": given["over_tokens"],
    }
    with transaction.atomic():
        same = Price.objects.filter(**scope).first()
        edited = price_with(given["price_id"]) if given["price_id"] else same
        if same and same != edited:
            message = gettext_noop("There is already %(other)s. Edit or remove that one.")
            raise Refusal(message, other=_described(same))
        price = Price(pk=edited.pk if edited else None, **scope, **{name: given[name] for name in _FIGURES})
        price.save()
        effect = _effect_of(price)
        if effect.overridden_tokens and not effect.tokens:
            message = gettext_noop(
                "This price was not saved, because it would change nothing. It is overridden by %(others)s. "
                "Edit or remove that instead."
            )
            raise Refusal(message, others=effect.overridden_by)
    _price_again()
    return effect


def price_with(pk: int) -> Price:
    if not (price := Price.objects.filter(pk=pk).first()):
        raise NotFound(gettext_noop("There is no such price."))
    return price


def _effect_of(price: Price) -> PriceEffect:
    effect, prices, own = PriceEffect(price), price_list(), override_of(price)
    rivals, providers = set(), set()
    for spent in history.load().values():
        for use in spent.uses:
            occasion = Occasion.of(use.provider, use.model, use.slot, use.over_tokens, price.currency)
            if not own.is_for(occasion):
                continue
            if prices.is_flat_rate(occasion):
                providers.add(occasion.provider)
            elif (winner := prices.override_for(occasion)) and winner.pk != price.pk:
                rivals.add(winner.pk)
            else:
                effect.tokens += use.tokens.total
                continue
            effect.overridden_tokens += use.tokens.total
    effect.rivals, effect.flat_rate_providers = list(Price.objects.filter(pk__in=rivals)), sorted(providers)
    return effect


def _described(price: Price) -> str:
    facts = [price.provider or gettext("any provider"), price.currency]
    if price.starts_at:
        facts.append(gettext("from %(start)s") % {"start": when(price.starts_at)})
    if price.over_tokens:
        facts.append(gettext("over %(number)s tokens") % {"number": thousands(price.over_tokens)})
    return gettext("your price for %(model)s (%(facts)s)") % {"model": price.model, "facts": ", ".join(facts)}


def remove_price(actor: Actor, pk: int) -> None:
    require(actor, Role.ADMIN)
    price_with(pk).delete()
    _price_again()


def set_flat_rate(actor: Actor, typed: Mapping[str, Any]) -> None:
    """Takes the fields of `FlatRateForm`. A provider has one period, which another never replaces."""
    require(actor, Role.ADMIN)
    given = FlatRateForm(typed).checked()
    marks = FlatRate.objects.filter(provider=given["provider"])
    if given["flat_rate"]:
        start = parse_moment(given["start"]) if given["start"] else None
        end = parse_moment(given["end"], end_of_day=True) if given["end"] else None
        if start and end and end < start:
            raise Refusal(gettext_noop("The flat rate ends before it starts."))
        mark, _ = marks.get_or_create(provider=given["provider"], defaults={"starts_at": start, "ends_at": end})
        if (mark.starts_at, mark.ends_at) != (start, end):
            raise _marked_already(mark)
    elif marks.exists():
        marks.delete()
    else:
        raise NotFound(gettext_noop("%(provider)s is not marked as flat-rate."), provider=given["provider"])
    _price_again()


def _marked_already(mark: FlatRate) -> Refusal:
    message = gettext_noop(
        "%(provider)s is flat-rate already, with other dates (start: %(start)s; end: %(end)s). "
        "To change them, remove that mark first."
    )
    start, end = (when(moment) if moment else "–" for moment in (mark.starts_at, mark.ends_at))
    return Refusal(message, provider=mark.provider, start=start, end=end)


def _price_again() -> None:
    """A sync that holds the lock is not waited for: it ends by doing the same, and reports are right meanwhile."""
    with mirror_lock_if_free() as is_held:
        if is_held:
            price_usage()
