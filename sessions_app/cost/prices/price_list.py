"""Which price applies: none under a flat rate, or an admin's own, or else DeepSeek's list or the table of others."""

import os
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import NamedTuple

from sessions_app.dsh.fold.harvest import SLOT_SECONDS
from sessions_app.lib.money import Currency
from sessions_app.lib.times import from_millis
from sessions_app.lib.tokens import Tokens

from . import deepseek, others
from .rates import Cost, Rate


class Occasion(NamedTuple):
    """All that the price of a request depends on."""

    provider: str
    model: str
    slot: int
    over_tokens: int
    currency: str

    @classmethod
    def of(cls, provider: str, model: str, seconds: int, over_tokens: int, currency: str) -> "Occasion":
        """The price is the one in force when the quarter hour began."""
        return cls(plain_name(provider), plain_name(model), seconds - seconds % SLOT_SECONDS, over_tokens, currency)

    @property
    def moment(self) -> datetime:
        return from_millis(self.slot * 1000)


class Override(NamedTuple):
    provider: str  # empty for any
    model: str
    currency: str
    start: datetime | None
    rate: Rate
    half_off_peak: bool
    over_tokens: int = 0
    pk: int = 0

    def is_for(self, asked: Occasion) -> bool:
        listed_name = deepseek.listed_name(asked.model) if asked.provider in deepseek.PROVIDERS else asked.model
        return (
            plain_name(self.model) in (asked.model, listed_name)
            and plain_name(self.provider) in ("", asked.provider)
            and self.currency == asked.currency
            and self.over_tokens <= asked.over_tokens
            and (self.start is None or self.start <= asked.moment)
        )


class FlatPeriod(NamedTuple):
    start: datetime | None
    end: datetime | None

    def holds(self, moment: datetime) -> bool:
        return (self.start or moment) <= moment <= (self.end or moment)


class PriceList:
    def __init__(self, overrides: Iterable[Override] = (), flat_rates: dict[str, FlatPeriod] | None = None) -> None:
        # The first that applies wins: one that names the provider, then the latest, then that for the longest requests.
        self.overrides = sorted(overrides, key=_precedence, reverse=True)
        self.flat_rates = flat_rates or {}
        self._rate = cache(self._look_up)

    def cost(self, tokens: Tokens, occasion: Occasion) -> Cost:
        if self.is_flat_rate(occasion):
            return Cost(tokens=tokens.total, flat_rate_tokens=tokens.total)
        return Cost.of(tokens, self._rate(occasion))

    def is_flat_rate(self, asked: Occasion) -> bool:
        return asked.provider in self.flat_rates and self.flat_rates[asked.provider].holds(asked.moment)

    def override_for(self, asked: Occasion) -> Override | None:
        return next((own for own in self.overrides if own.is_for(asked)), None)

    @property
    def edition(self) -> str:
        """Changes whenever any price may have."""
        built_in = [deepseek.CHECKED_ON, deepseek.LISTINGS, deepseek.DAYS_OFF, _table_installed_at()]
        return repr([self.overrides, sorted(self.flat_rates.items()), *built_in])

    def _look_up(self, asked: Occasion) -> Rate | None:
        if own := self.override_for(asked):
            return deepseek.by_the_hour(own.rate, asked.moment) if own.half_off_peak else own.rate
        is_deepseek = asked.provider in deepseek.PROVIDERS
        if is_deepseek and asked.model not in deepseek.RETIRED_MODELS:
            return deepseek.rate_at(asked.model, asked.slot, asked.currency)
        if asked.currency != Currency.USD:
            return None
        provider = "deepseek" if is_deepseek else asked.provider
        return others.rate_at(provider, asked.model, asked.moment, asked.over_tokens)


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """A provider's or a model's name as it is compared. A Chinese keyboard may give full-width letters."""
    return unicodedata.normalize("NFKC", name).strip().lower()


def _precedence(own: Override) -> tuple[bool, float, int, str]:
    return bool(own.provider), own.start.timestamp() if own.start else float("-inf"), own.over_tokens, own.model


@cache
def _table_installed_at() -> float:
    """It tells of an upgrade of the other providers' table without loading it."""
    spec = find_spec("genai_prices")
    return os.stat(spec.origin).st_mtime if spec and spec.origin else 0
