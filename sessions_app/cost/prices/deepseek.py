"""DeepSeek's price lists, from api-docs.deepseek.com/quick_start/pricing and its Chinese edition."""

from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from sessions_app.lib.money import Currency

from .rates import Rate

# When the figures below were last known to hold. Changing it prices all history again.
CHECKED_ON = date(2026, 12, 8)
# Early logs name no provider, and DeepSeek is DSH's default.
PROVIDERS = frozenset({"deepseek-official", "deepseek-account", "deepseek", ""})

_BEIJING = timezone(timedelta(hours=8))
_ALWAYS = datetime(1970, 1, 2, tzinfo=_BEIJING)
_PEAK_FROM = datetime(2026, 8, 17, tzinfo=_BEIJING)
_WEEKENDS_OFF_FROM = date(2026, 8, 23)
_PEAK_HOURS = frozenset([*range(9, 12), *range(14, 18)])
_SATURDAY = 5
_HOUR_SECONDS = 3600
# The first and last day of each break, from the State Council's yearly notices. Each comes out in about November.
# Holidays have been off-peak since 2026-09-19.
DAYS_OFF = [
    (date(2026, 9, 25), date(2026, 9, 27)),
    (date(2026, 10, 1), date(2026, 10, 7)),
    (date(2027, 1, 1), date(2027, 1, 3)),
    (date(2027, 2, 5), date(2027, 2, 13)),
    (date(2027, 4, 3), date(2027, 4, 5)),
    (date(2027, 5, 1), date(2027, 5, 5)),
    (date(2027, 6, 9), date(2027, 6, 9)),
    (date(2027, 9, 15), date(2027, 9, 15)),
    (date(2027, 10, 1), date(2027, 10, 7)),
]
LAST_ANNOUNCED_YEAR = DAYS_OFF[-1][1].year
# By month and day. The law fixes these, so they stand in for a year whose notice is not in the table.
_FIXED_HOLIDAYS = frozenset({(1, 1), (5, 1), (5, 2), (10, 1), (10, 2), (10, 3)})


class ListedPrice(NamedTuple):
    """Cache hit, cache miss and output, per million tokens. From `_PEAK_FROM` on, these are the peak prices."""

    start: datetime
    usd: tuple[float, float, float]
    cny: tuple[float, float, float]

    def rate(self, currency: Currency) -> Rate:
        hit, miss, output = self.usd if currency is Currency.USD else self.cny
        return Rate.of(miss, hit, None, output)


LISTINGS = {
    "deepseek-flash": [
        ListedPrice(_ALWAYS, (0.0028, 0.14, 0.28), (0.02, 1, 2)),
        ListedPrice(_PEAK_FROM, (0.014, 0.44, 1.32), (0.10, 3, 9)),
        ListedPrice(datetime(2026, 9, 10, 12, tzinfo=_BEIJING), (0.006, 0.30, 1.20), (0.04, 2, 8)),
    ],
    "deepseek-v4-pro": [
        ListedPrice(_ALWAYS, (0.003625, 0.435, 0.87), (0.025, 3, 6)),
        ListedPrice(_PEAK_FROM, (0.044, 1.32, 3.96), (0.30, 9, 27)),
    ],
}
_BILLED_AS = {"deepseek-v4-flash": "deepseek-flash", "deepseek-v4-flash-vision-exp": "deepseek-flash"}
# Older than these lists. The table of other providers has them.
RETIRED_MODELS = frozenset({"deepseek-chat", "deepseek-reasoner"})


def listed_name(model: str) -> str:
    return _BILLED_AS.get(model, model)


def rate_at(model: str, seconds: int, currency: str) -> Rate | None:
    return _rate_in_hour(model, seconds - seconds % _HOUR_SECONDS, currency)


@lru_cache(maxsize=4096)
def _rate_in_hour(model: str, start: int, currency: str) -> Rate | None:
    """These prices change only on the hour."""
    listings = LISTINGS.get(listed_name(model))
    if not listings:
        return None
    moment = datetime.fromtimestamp(start, _BEIJING)
    listing = next((listing for listing in reversed(listings) if listing.start <= moment), listings[0])
    rate = listing.rate(Currency(currency))
    return by_the_hour(rate, moment) if moment >= _PEAK_FROM else rate


def by_the_hour(peak: Rate, moment: datetime) -> Rate:
    """Off-peak is half."""
    if _is_peak(moment.astimezone(_BEIJING)):
        return peak._replace(peak_share=0.5)
    return Rate(peak.input / 2, peak.cache_read / 2, peak.cache_write / 2, peak.output / 2)


def _is_peak(in_beijing: datetime) -> bool:
    if in_beijing.hour not in _PEAK_HOURS:
        return False
    day = in_beijing.date()
    # That includes a weekend day which is worked to make up for a holiday.
    if day >= _WEEKENDS_OFF_FROM and day.weekday() >= _SATURDAY:
        return False
    if day.year > LAST_ANNOUNCED_YEAR:
        return (day.month, day.day) not in _FIXED_HOLIDAYS
    return not any(first <= day <= last for first, last in DAYS_OFF)
