"""The Cost page's figures, for a person at a terminal."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext

from sessions_app.interface.tables import Column, labelled, table
from sessions_app.lib.figures import compact, cost, thousands
from sessions_app.lib.money import Amount, money

from .report import CostStats, ModelCost, caveat
from .waste import Waste, WastefulTurn

_MOST_ROWS, _MOST_DAYS = 15, 31


def cost_lines(stats: CostStats, waste: Waste) -> Iterator[str]:
    currency, failures = stats["currency"], waste["failures"]
    flat_rate_tokens = stats.get("flatRateTokens", 0)
    failed = f"{thousands(failures['requests'])} ({cost(failures, currency)})"
    yield from labelled(
        [
            (gettext("Cost"), cost(stats, currency)),
            (gettext("Removed sessions"), stats["removedAmount"] and money(stats["removedAmount"], currency)),
            (gettext("Unpriced tokens"), stats["unpricedTokens"] and thousands(stats["unpricedTokens"])),
            (gettext("Flat-rate tokens"), flat_rate_tokens and thousands(flat_rate_tokens)),
            (gettext("This month"), cost(stats["thisMonth"], currency)),
            (gettext("Last month"), cost(stats["lastMonth"], currency)),
            (gettext("The cache saved"), money(stats["cacheSaving"], currency)),
            (gettext("Peak hours added"), money(stats["peakExtra"], currency)),
            (gettext("Failed requests"), failures["requests"] and failed),
        ]
    )
    workspaces = stats["workspaces"]
    pairs = [(f"{place['name']} · {_name(row)}", row) for place in workspaces for row in place["models"]]
    yield from _section(gettext("Day"), [(row["date"], row) for row in reversed(stats["days"])], currency, _MOST_DAYS)
    if len(stats["homes"]) > 1:
        yield from _section(gettext("Home"), [(row["home"], row) for row in stats["homes"]], currency)
    yield from _section(gettext("Workspace"), [(row["name"], row) for row in workspaces], currency)
    yield from _section(gettext("Model"), [(_name(row), row) for row in stats["models"]], currency)
    if len(stats["models"]) > 1:
        yield from _section(gettext("Workspace by model"), pairs, currency)
    yield from _section(gettext("Costliest cache misses"), _turns(waste["cacheMisses"]), currency)
    yield from _section(gettext("Costliest turns at peak hours"), _turns(waste["peakHours"]), currency)
    yield from _section(gettext("Failed requests"), _turns(failures["turns"]), currency)
    yield from ("", caveat())


def _name(row: ModelCost) -> str:
    model = row["model"] or gettext("Unknown")
    return f"{model} ({row['provider']})" if row["provider"] else model


def _turns(turns: list[WastefulTurn]) -> list[tuple[str, Amount]]:
    return [(f"{gettext('Turn %(number)s') % {'number': turn['turn']}} · {turn['title']}", turn) for turn in turns]


def _section(heading: str, rows: Sequence[tuple[str, Amount]], currency: str, most: int = _MOST_ROWS) -> Iterator[str]:
    if not rows:
        return
    columns = [
        Column(heading, is_text=True),
        *(Column(x, is_figure=True) for x in (gettext("Tokens"), gettext("Cost"))),
    ]
    yield ""
    yield from table(columns, [(name, compact(row["tokens"]), cost(row, currency)) for name, row in rows[:most]])
    if len(rows) > most:
        yield gettext("… and %(count)s more. --json and --csv print them all.") % {"count": len(rows) - most}
