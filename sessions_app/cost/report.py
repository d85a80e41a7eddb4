"""What was spent in a period, in one currency. `GET /stats`, the pages and the `stats` command show these figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext, ngettext

from sessions_app.catalog.dates import Period
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.dsh.home.paths import path_key
from sessions_app.homes import homes_in_scope
from sessions_app.lib.money import Amount, Currency, amount_for, rounded
from sessions_app.lib.spreadsheet import as_csv
from sessions_app.lib.text import join_sentences
from sessions_app.models import Charge, Session
from sessions_app.sight import Sight, current_look, seeing_all

from . import history
from .charges import Pricer, total
from .prices.deepseek import CHECKED_ON, LAST_ANNOUNCED_YEAR
from .prices.rates import Cost

_SUMS = [Sum(name) for name in Cost.__struct_fields__]
# These have few values between them, so one pass over the charges serves for any of them.
_OVERVIEW = ("home_key", "workspace", "provider", "model", "removed")


class Report:
    """Whole days come from the mirror's charges. A day that the period cuts is priced from history on the spot."""

    def __init__(self, period: Period, currency: Currency, pricer: Pricer | None = None) -> None:
        self.period, self.currency, self.pricer = period, currency, pricer or Pricer()
        self._stored = Charge.objects.filter(currency=currency)
        if not self.pricer.made_the_charges:
            # The prices or the time zone have changed, and no sync has ended since.
            self._stored, self._fresh = self._stored.none(), list(self._price(history.load(), days=None))
            return
        self._stored, self._fresh = self._stored.filter(period.touches_day("day")), []
        if cut := period.cut_days:
            spenders = list(self._stored.filter(day__in=cut).values_list("spender", flat=True))
            self._stored = self._stored.exclude(day__in=cut)
            self._fresh = list(self._price(history.load(spenders), cut))

    def by(self, *columns: str) -> dict[tuple[Any, ...], Cost]:
        """Grouped by any of home_key, spender, workspace, removed, day, provider and model."""
        costs: defaultdict[tuple[Any, ...], Cost] = defaultdict(Cost)
        stored = self._overview if set(columns) <= set(_OVERVIEW) else self._grouped(columns)
        for facts, cost in [*stored, *self._fresh]:
            costs[tuple(facts[column] for column in columns)].add(cost)
        return dict(costs)

    @cached_property
    def _overview(self) -> list[tuple[dict[str, Any], Cost]]:
        return self._grouped(_OVERVIEW)

    def _grouped(self, columns: tuple[str, ...]) -> list[tuple[dict[str, Any], Cost]]:
        rows, count = self._stored.values_list(*columns).annotate(*_SUMS), len(columns)
        return [(dict(zip(columns, row, strict=False)), Cost(*row[count:])) for row in rows]

    def unnamed(self, shown: Iterable[Cost]) -> Cost:
        """What was spent beside `shown`, on all that the asker may not see. It is an amount and no more."""
        if current_look().sight is not Sight.SHARED:
            return Cost()
        with seeing_all():
            whole = Report(self.period, self.currency, self.pricer)._amount()
        return Cost(amount=max(0, whole - total(shown).amount))

    def _amount(self) -> float:
        stored: float = self._stored.aggregate(whole=Sum("amount", default=0.0))["whole"]
        return stored + sum(cost.amount for _, cost in self._fresh)

    def _price(
        self, histories: dict[str, history.UsageHistory], days: list[str] | None
    ) -> Iterator[tuple[dict[str, Any], Cost]]:
        start, end = self.period.seconds
        present = set(Session.objects.filter(session_id__in=any_of(histories)).values_list("session_id", flat=True))
        for session_id, spent in histories.items():
            whose = {
                "home_key": spent.home_key,
                "spender": session_id,
                "workspace": spent.workspace,
                "removed": session_id not in present,
            }
            uses = (use for use in spent.uses if start <= use.slot <= end)
            for key, cost in self.pricer.charges(uses, self.currency).items():
                if days is None or key.day in days:
                    yield whose | key._asdict(), cost


class Month(Amount):
    after: str
    before: str


class CostSummary(Amount):
    currency: str
    removedAmount: float
    otherAmount: float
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


class HomeCost(Amount):
    home: str


class CostStats(CostSummary):
    homes: list[HomeCost]
    days: list[DayCost]
    workspaces: list[WorkspaceCost]
    models: list[ModelCost]


def amount_of(cost: Cost) -> Amount:
    return amount_for(cost.amount, cost.tokens, cost.unpriced_tokens, cost.flat_rate_tokens)


def cost_summary(report: Report) -> CostSummary:
    """The two months are the calendar's, whatever the report's period."""
    parts = report.by("removed")
    unnamed = report.unnamed(parts.values())
    whole, today = total([*parts.values(), unnamed]), timezone.localdate()
    return {
        **amount_of(whole),
        "currency": report.currency,
        "removedAmount": rounded(parts.get((True,), Cost()).amount),
        "otherAmount": rounded(unnamed.amount),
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
    shown = report.by("removed").values()
    return {"after": after, "before": before, **amount_of(total([*shown, report.unnamed(shown)]))}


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
        "homes": _homes(report),
        "days": [{"date": day, **amount_of(cost)} for (day,), cost in sorted(report.by("day").items())],
        "workspaces": sorted(workspaces, key=_dearest_first),
        "models": _models(by_model),
    }


def _homes(report: Report) -> list[HomeCost]:
    costs = report.by("home_key")
    rows: list[HomeCost] = [
        {"home": home.name, **amount_of(costs.get((home.key,), Cost()))} for home in homes_in_scope()
    ]
    return sorted(rows, key=_dearest_first)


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
    sentences = [estimate, dated % {"date": CHECKED_ON, "age": age}]
    if timezone.localdate().year > LAST_ANNOUNCED_YEAR:
        unknown = gettext(
            "After %(year)s, only holidays with a fixed date count as off-peak until you upgrade dshadmin."
        )
        sentences.append(unknown % {"year": LAST_ANNOUNCED_YEAR})
    return join_sentences(sentences)


def cost_csv(report: Report) -> str:
    """The amount is empty, not nought, where no token has a price."""
    heading = ["date", "workspace", "provider", "model", "removed", "currency", "amount"]
    rows = []
    for key, cost in sorted(report.by("day", "workspace", "provider", "model", "removed").items()):
        amount = rounded(cost.amount) if cost.is_priced else None
        rows.append([*key, report.currency, amount, cost.tokens, cost.unpriced_tokens, cost.flat_rate_tokens])
    return as_csv([*heading, "tokens", "unpricedTokens", "flatRateTokens"], rows)
