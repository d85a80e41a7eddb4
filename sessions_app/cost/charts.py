"""The columns of the two cost charts, which one template draws, and how any chart groups days."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils.translation import gettext

from sessions_app.lib.figures import compact, cost, thousands, when
from sessions_app.lib.money import money

from .charges import total
from .prices.rates import Cost
from .report import CostStats, amount_of
from .turns import CostsByTurn, SentContext

_MOST_COLUMNS = 120


@dataclass(frozen=True)
class DayBuckets:
    """A period cut up for a chart: a bucket a day or, if that would be too many, for whole weeks."""

    first: date
    last: date

    @property
    def days_each(self) -> int:
        span = (self.last - self.first).days + 1
        return 1 if span <= _MOST_COLUMNS else 7 * math.ceil(span / 7 / _MOST_COLUMNS)

    @property
    def count(self) -> int:
        return self.index_of(self.last) + 1

    def index_of(self, day: date) -> int:
        return (day - self.first).days // self.days_each

    def bounds(self, index: int) -> tuple[date, date]:
        start = self.first + timedelta(index * self.days_each)
        return start, min(self.last, start + timedelta(self.days_each - 1))

    def label(self, index: int) -> str:
        start, end = self.bounds(index)
        return str(start) if start == end else f"{start} – {end}"


@dataclass
class ChartColumn:
    value: float
    tip: str = ""
    url: str = ""
    is_marked: bool = False
    height: str = ""


@dataclass
class Chart:
    columns: list[ChartColumn]
    top: str
    first: str
    last: str
    step: int  # how many days or requests a column stands for


def _chart(columns: list[ChartColumn], label: Callable[[float], str], first: str, last: str, step: int) -> Chart | None:
    if not (tallest := max(column.value for column in columns)):
        return None
    for column in columns:
        column.height = f"{column.value / tallest:.2%}"
    return Chart(columns, label(tallest), first, last, step)


def daily_chart(stats: CostStats, link: Callable[[date, date], str]) -> Chart | None:
    if not stats["days"]:
        return None
    currency = stats["currency"]
    first, last = (date.fromisoformat(stats["days"][end]["date"]) for end in (0, -1))
    buckets, costs = DayBuckets(first, last), defaultdict(list)
    for day in stats["days"]:
        index = buckets.index_of(date.fromisoformat(day["date"]))
        costs[index].append(Cost(day["amount"], day["tokens"], day["unpricedTokens"], day.get("flatRateTokens", 0)))
    columns = [ChartColumn(0) for _ in range(buckets.count)]
    for index, parts in costs.items():
        spent = total(parts)
        tip = f"{buckets.label(index)}\n{cost(amount_of(spent), currency)}"
        columns[index] = ChartColumn(spent.amount, tip, link(*buckets.bounds(index)))
    return _chart(columns, lambda amount: money(amount, currency), str(first), str(last), buckets.days_each)


def context_chart(costs: CostsByTurn, sizes: list[SentContext]) -> Chart | None:
    """A column a request or, in a long session, for the largest of several."""
    if not sizes:
        return None
    step, urls = math.ceil(len(sizes) / _MOST_COLUMNS), {turn["turn"]: turn["url"] for turn in costs["turns"]}
    columns = []
    for start in range(0, len(sizes), step):
        stretch = sizes[start : start + step]
        shown = max(stretch, key=lambda size: (size.is_compaction, size.tokens))
        tokens = max(size.tokens for size in stretch)
        tip = [gettext("Turn %(number)s") % {"number": shown.turn}, when(shown.time)]
        tip.append(f"{gettext('Tokens')}: {thousands(tokens)}")
        if shown.is_compaction:
            tip.append(gettext("Compaction"))
        columns.append(ChartColumn(tokens, "\n".join(tip), urls[shown.turn], shown.is_compaction))
    return _chart(columns, lambda tokens: compact(int(tokens)), when(sizes[0].time), when(sizes[-1].time), step)
