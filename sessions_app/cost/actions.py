"""What an admin can change about money."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.dates import parse_moment
from sessions_app.lib.refusals import NotFound
from sessions_app.mirror.lock import mirror_lock_if_free
from sessions_app.models import Preferences, Price

from .charges import price_usage
from .forms import CurrencyForm, PriceForm


def choose_currency(actor: Actor, typed: str) -> None:
    """With none, it follows each reader's language again."""
    require(actor, Role.ADMIN)
    Preferences.record(currency=CurrencyForm({"currency": typed}).checked()["currency"])


def set_price(actor: Actor, typed: Mapping[str, Any]) -> Price:
    """Takes the fields of `PriceForm`. It replaces a price for the same model, provider, currency and start."""
    require(actor, Role.ADMIN)
    form = PriceForm(typed)
    given = form.checked()
    with transaction.atomic():
        price, _ = Price.objects.update_or_create(
            provider=given["provider"].lower(),
            model=given["model"].lower(),
            currency=form.chosen_currency(),
            starts_at=parse_moment(given["start"]) if given["start"] else None,
            defaults={name: given[name] for name in ("input", "cache_read", "cache_write", "output", "half_off_peak")},
        )
    _price_again()
    return price


def remove_price(actor: Actor, pk: int) -> None:
    require(actor, Role.ADMIN)
    removed, _ = Price.objects.filter(pk=pk).delete()
    if not removed:
        raise NotFound(gettext_noop("There is no such price."))
    _price_again()


def _price_again() -> None:
    """A sync that holds the lock is not waited for: it ends by doing the same, and reports are right meanwhile."""
    with mirror_lock_if_free() as is_held:
        if is_held:
            price_usage()
