"""Which price applies: an admin's own, then DeepSeek's list or the table of other providers."""

import os
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from sessions_app.dsh.fold.harvest import SLOT_SECONDS
from sessions_app.lib.money import Currency
from sessions_app.lib.times import from_millis
from sessions_app.lib.tokens import Tokens

from . import deepseek, others
from .rates import Cost, Rate


class Override(NamedTuple):
    provider: str  # empty for any
    model: str
    currency: str
    start: datetime | None
    rate: Rate
    half_off_peak: bool


class PriceList:
    def __init__(self, overrides: Iterable[Override] = ()) -> None:
        # The first that applies wins: one that names the provider, and of those the latest.
        self.overrides = sorted(overrides, key=_precedence, reverse=True)
        self._rate = cache(self._look_up)

    def cost(self, tokens: Tokens, provider: str, model: str, seconds: int, currency: Currency) -> Cost:
        """At the price in force when the quarter hour began."""
        return Cost.of(tokens, self._rate(provider, model, seconds - seconds % SLOT_SECONDS, currency))

    @property
    def edition(self) -> str:
        """Changes whenever any price may have."""
        return repr([self.overrides, deepseek.CHECKED_ON, deepseek.LISTINGS, _installed_tables()])

    def _look_up(self, provider: str, model: str, slot: int, currency: Currency) -> Rate | None:
        provider, model, moment = provider.lower(), model.lower(), from_millis(slot * 1000)
        is_deepseek = provider in deepseek.PROVIDERS
        names = (model, deepseek.listed_name(model)) if is_deepseek else (model,)
        for own in self.overrides:
            is_for_model = own.model in names and own.provider in ("", provider)
            if is_for_model and own.currency == currency and (own.start is None or own.start <= moment):
                return deepseek.by_the_hour(own.rate, moment) if own.half_off_peak else own.rate
        if is_deepseek and model not in deepseek.RETIRED_MODELS:
            return deepseek.rate_at(model, moment, currency)
        if currency is not Currency.USD:
            return None
        return others.rate_at("deepseek" if is_deepseek else provider, model, moment)


def _precedence(own: Override) -> tuple[bool, float, str]:
    return bool(own.provider), own.start.timestamp() if own.start else float("-inf"), own.model


@cache
def _installed_tables() -> list[float]:
    """When the two libraries were installed, which tells of an upgrade without loading them."""
    specs = map(find_spec, ("genai_prices", "holidays"))
    return [os.stat(spec.origin).st_mtime for spec in specs if spec and spec.origin]
