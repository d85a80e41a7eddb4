"""The columns of the two cost charts, which one template draws."""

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
from .sessions import CostsByTurn, SentContext
from .summary import CostStats, amount_of

_MOST_COLUMNS = 120


@dataclass
class Column:
    value: float
    tip: str = ""
    url: str = ""
    is_marked: bool = False
    height: str = ""


@dataclass
class Chart:
    columns: list[Column]
    top: str
    first: str
    last: str
    step: int  # how many days or requests a column stands for


def _chart(columns: list[Column], label: Callable[[float], str], first: str, last: str, step: int) -> Chart | None:
    if not (tallest := max(column.value for column in columns)):
        return None
    for column in columns:
        column.height = f"{column.value / tallest:.2%}"
    return Chart(columns, label(tallest), first, last, step)


def daily_chart(stats: CostStats, link: Callable[[date, date], str]) -> Chart | None:
    """A column a day or, over a long period, for whole weeks."""
    if not stats["days"]:
        return None
    currency = stats["currency"]
    first, last = (date.fromisoformat(stats["days"][end]["date"]) for end in (0, -1))
    span = (last - first).days + 1
    step = 1 if span <= _MOST_COLUMNS else 7 * math.ceil(span / 7 / _MOST_COLUMNS)
    costs = defaultdict(list)
    for day in stats["days"]:
        index = (date.fromisoformat(day["date"]) - first).days // step
        costs[index].append(Cost(day["amount"], day["tokens"], day["unpricedTokens"]))
    columns = [Column(0) for _ in range(math.ceil(span / step))]
    for index, parts in costs.items():
        start, spent = first + timedelta(index * step), total(parts)
        end = min(last, start + timedelta(step - 1))
        days = str(start) if start == end else f"{start} – {end}"
        columns[index] = Column(spent.amount, f"{days}\n{cost(amount_of(spent), currency)}", link(start, end))
    return _chart(columns, lambda amount: money(amount, currency), str(first), str(last), step)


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
        columns.append(Column(tokens, "\n".join(tip), urls[shown.turn], shown.is_compaction))
    return _chart(columns, lambda tokens: compact(int(tokens)), when(sizes[0].time), when(sizes[-1].time), step)
