"""The shapes, tooltips and links of the overview's two charts. The templates draw them as SVG."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from django.utils.dates import MONTHS_3, WEEKDAYS_ABBR
from django.utils.translation import gettext

from sessions_app.cost.charts import DayBuckets
from sessions_app.lib.figures import compact, thousands

from .ledger import ActivityLedger, Tally
from .stats import token_stats

_DATE_LABELS = 6
_WEEKS = 53
_CELL = 14
_SHADES = 4


@dataclass
class Bar:
    x: str
    centre: str
    first: date
    last: date
    tip: str
    pieces: list[tuple[str, str, str]]  # style, top and height
    rate_y: str


def percent(share: float | None) -> str:
    """As people read it. A share that is not nothing, or not everything, is never rounded to that."""
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def length(share: float) -> str:
    return f"{share:.2%}"


def series_names() -> dict[str, str]:
    return {
        "cached": gettext("Cached input"),
        "input": gettext("Uncached input"),
        "output": gettext("Output"),
        "compaction": gettext("Compaction"),
    }


def series_of(tally: Tally) -> dict[str, int]:
    tokens = tally.tokens
    return {
        "cached": tokens.cache_read,
        "input": tokens.input + tokens.cache_write,
        "output": tokens.output,
        "compaction": tally.compaction.total,
    }


def token_chart(ledger: ActivityLedger, first: date, last: date) -> dict[str, Any] | None:
    """Stacked bars of a day each or, over a long period, of whole weeks."""
    period = DayBuckets(first, last)
    count = period.count
    buckets: defaultdict[int, Tally] = defaultdict(Tally)
    for day, tally in ledger.days.items():
        buckets[period.index_of(day)].include(tally)
    tallest = max(((bucket.tokens + bucket.compaction).total for bucket in buckets.values()), default=0)
    if not tallest:
        return None
    ceiling, names, bars = _round_up(tallest), series_names(), []
    rate_name, sessions_name = gettext("Cache-hit rate"), gettext("Sessions")
    for index, bucket in sorted(buckets.items()):
        start, end = period.bounds(index)
        rate, pieces, top = token_stats(bucket)["cacheHitRate"], [], 1.0
        tip = [period.label(index), f"{sessions_name}: {thousands(len(bucket.trees))}"]
        for style, tokens in series_of(bucket).items():
            if tokens:
                top -= tokens / ceiling
                pieces.append((style, length(top), length(tokens / ceiling)))
                tip.append(f"{names[style]}: {thousands(tokens)}")
        tip.append(f"{rate_name}: {percent(rate)}")
        rate_y = "" if rate is None else length(1 - rate)
        bars.append(
            Bar(length(index / count), length((index + 0.5) / count), start, end, "\n".join(tip), pieces, rate_y)
        )
    every = math.ceil(count / _DATE_LABELS)
    return {
        "bars": bars,
        "days_per_bar": period.days_each,
        "slot": length(1 / count),
        "width": length(min(0.76 / count, 0.06)),
        "grid": [(length(1 - share), compact(round(ceiling * share))) for share in (0, 0.5, 1)],
        "dates": [
            (length((index + 0.5) / count), str(period.bounds(index)[0])) for index in range(every // 2, count, every)
        ],
        "rate_lines": list(pairwise(bar for bar in bars if bar.rate_y)),
    }


def _round_up(value: int) -> float:
    unit = 10 ** (len(str(value)) - 1)
    return next(unit * factor for factor in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if unit * factor >= value)


def activity_calendar(ledger: ActivityLedger, first: date, last: date) -> dict[str, Any]:
    """The year up to `last`, a column for each week. Days before the period are dimmed."""
    monday = last - timedelta(last.weekday() + 7 * (_WEEKS - 1))
    days = [monday + timedelta(offset) for offset in range((last - monday).days + 1)]
    counts = {day: len(ledger.calendar[day]) for day in days if day in ledger.calendar}
    busiest, sessions_name = max(counts.values(), default=1), gettext("Sessions")
    cells, quiet, months = [], [], []
    for offset, day in enumerate(days):
        x, y = str(offset // 7 * _CELL), str(offset % 7 * _CELL)
        if count := counts.get(day):
            # The square root keeps one very busy day from flattening all the others.
            style = f"shade-{math.ceil(_SHADES * math.sqrt(count / busiest))}{' outside' * (day < first)}"
            cells.append((x, y, style, str(day), f"{day}\n{sessions_name}: {thousands(count)}"))
        else:
            quiet.append(f"M{x} {y}h11v11h-11z")
        if day.day <= 7 and not day.weekday() and offset < 7 * (_WEEKS - 1):
            months.append((x, str(MONTHS_3[day.month]).capitalize()))
    return {
        "cells": cells,
        "quiet": "".join(quiet),
        "months": months,
        "weekdays": [(str(weekday * _CELL + 9), WEEKDAYS_ABBR[weekday]) for weekday in (0, 2, 4)],
        "active_days": len(cells),
    }
