"""What was spent, as `GET /stats` gives it. The pages and the `stats` command show the same figures."""

from collections import defaultdict
from datetime import date, timedelta

from django.utils import timezone
from django.utils.translation import gettext, ngettext

from sessions_app.catalog.dates import Period
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.money import Amount, rounded
from sessions_app.lib.spreadsheet import as_csv

from .charges import total
from .prices.deepseek import CHECKED_ON
from .prices.rates import Cost
from .report import Report


class Month(Amount):
    after: str
    before: str


class CostSummary(Amount):
    currency: str
    removedAmount: float
    cacheSaving: float
    cacheMisses: float
    peakExtra: float
    thisMonth: Month
    lastMonth: Month
    pricesCheckedOn: str


class DayCost(Amount):
    date: str


class ModelCost(Amount):
    provider: str
    model: str


class WorkspaceCost(Amount):
    path: str
    name: str
    models: list[ModelCost]


class CostStats(CostSummary):
    days: list[DayCost]
    workspaces: list[WorkspaceCost]
    models: list[ModelCost]


def amount_of(cost: Cost) -> Amount:
    return {"amount": rounded(cost.amount), "tokens": cost.tokens, "unpricedTokens": cost.unpriced_tokens}


def cost_summary(report: Report) -> CostSummary:
    """The two months are the calendar's, whatever the report's period."""
    parts = report.by("removed")
    whole, today = total(parts.values()), timezone.localdate()
    return {
        **amount_of(whole),
        "currency": report.currency,
        "removedAmount": rounded(parts.get((True,), Cost()).amount),
        "cacheSaving": rounded(whole.cache_saving),
        "cacheMisses": rounded(whole.cache_misses),
        "peakExtra": rounded(whole.peak_extra),
        "thisMonth": _month(today, report),
        "lastMonth": _month(today.replace(day=1) - timedelta(1), report),
        "pricesCheckedOn": CHECKED_ON.isoformat(),
    }


def _month(day: date, like: Report) -> Month:
    first = day.replace(day=1)
    after, before = str(first), str((first + timedelta(31)).replace(day=1) - timedelta(1))
    report = Report(Period.parse(after, before), like.currency, like.pricer)
    return {"after": after, "before": before, **amount_of(total(report.by("removed").values()))}


def cost_stats(report: Report) -> CostStats:
    paths: dict[str, str] = {}
    by_workspace: defaultdict[str, defaultdict[tuple[str, str], Cost]] = defaultdict(lambda: defaultdict(Cost))
    by_model: defaultdict[tuple[str, str], Cost] = defaultdict(Cost)
    for (workspace, provider, model), cost in report.by("workspace", "provider", "model").items():
        path = paths.setdefault(path_key(workspace), workspace)  # one folder can be spelt in several ways
        by_workspace[path][provider, model].add(cost)
        by_model[provider, model].add(cost)
    names = {path_key(path): name for path, name in folder_choices()}
    workspaces: list[WorkspaceCost] = [
        {
            "path": path,
            # A workspace whose sessions are all gone has only its path.
            "name": names.get(path_key(path)) or path or gettext("No workspace"),
            **amount_of(total(models.values())),
            "models": _models(models),
        }
        for path, models in sorted(by_workspace.items())
    ]
    return {
        **cost_summary(report),
        "days": [{"date": day, **amount_of(cost)} for (day,), cost in sorted(report.by("day").items())],
        "workspaces": sorted(workspaces, key=_dearest_first),
        "models": _models(by_model),
    }


def _models(costs: dict[tuple[str, str], Cost]) -> list[ModelCost]:
    rows: list[ModelCost] = [
        {"provider": provider, "model": model, **amount_of(cost)} for (provider, model), cost in sorted(costs.items())
    ]
    return sorted(rows, key=_dearest_first)


def _dearest_first(row: Amount) -> tuple[float, int]:
    return -row["amount"], -row["tokens"]


def caveat() -> str:
    """To be said once wherever totals are shown."""
    age = max(0, (timezone.localdate() - CHECKED_ON).days)
    estimate = gettext("Costs are estimates and a lower bound: DSH logs no usage for titles or web searches.")
    dated = ngettext(
        "The price list is from %(date)s, %(age)s day ago.", "The price list is from %(date)s, %(age)s days ago.", age
    )
    return f"{estimate} {dated % {'date': CHECKED_ON, 'age': age}}"


def cost_csv(report: Report) -> str:
    """The amount is empty, not nought, where no token has a price."""
    heading = ["date", "workspace", "provider", "model", "removed", "currency", "amount", "tokens", "unpricedTokens"]
    rows = [
        [*key, report.currency, rounded(cost.amount) if cost.is_priced else None, cost.tokens, cost.unpriced_tokens]
        for key, cost in sorted(report.by("day", "workspace", "provider", "model", "removed").items())
    ]
    return as_csv(heading, rows)
