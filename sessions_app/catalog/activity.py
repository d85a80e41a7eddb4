"""What sessions did and cost, from the tallies and charges that the last sync made."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Expression, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from sessions_app.lib.money import NOTHING, Amount, Currency, amount_for
from sessions_app.models import Charge, Preferences, Session, ToolUse, Usage

from .dates import Period
from .lookup import any_of

UNNAMED = "-"  # in a filter, the provider or model that a log does not name
_TOKENS = F("input") + F("cache_read") + F("cache_write") + F("output")

_SUMS = (Sum("amount"), Sum("tokens"), Sum("unpriced_tokens"), Sum("flat_rate_tokens"))


@dataclass(frozen=True)
class Activity:
    period: Period
    route: dict[str, str]  # a provider, a model or both
    tools: dict[str, str]  # names, by kind
    is_folded: bool  # subagents have no rows, so what they did counts for their root

    @classmethod
    def chosen(cls, values: dict[str, Any], is_folded: bool) -> "Activity":
        route = {name: values[name] for name in ("provider", "model") if values[name]}
        return cls(
            Period.parse(values["after"], values["before"]),
            {name: "" if value == UNNAMED else value for name, value in route.items()},
            {kind: values[kind] for kind in ("tool", "skill", "mcp") if values[kind]},
            is_folded,
        )

    @property
    def counts_all_tokens(self) -> bool:
        return not (self.period or self.route)

    def narrow(self, rows: QuerySet[Session]) -> QuerySet[Session]:
        for kind, name in self.tools.items():
            rows = rows.filter(pk__in=ToolUse.objects.filter(kind=kind, name=name).values(self._owner))
        if self.counts_all_tokens:
            return rows
        has_spent = Q(pk__in=self._usage.values(self._owner))
        return rows.filter(has_spent if self.route else has_spent | self.period.holds("updated_at"))

    def tokens_of_row(self) -> Expression:
        return Coalesce(Subquery(self._tokens_by_owner(Q(**{self._owner: OuterRef("pk")})).values("tokens")), 0)

    def tokens_of(self, rows: Iterable[Session]) -> dict[int, int]:
        """By key, for those that spent any."""
        owned = self._owned_by(any_of(row.pk for row in rows))
        return dict(self._tokens_by_owner(owned).values_list(self._owner, "tokens"))

    def total_tokens(self, rows: QuerySet[Session]) -> int:
        usage = self._usage.filter(self._owned_by(rows.values("pk")), compaction=False)
        return int(usage.aggregate(tokens=Sum(_TOKENS, default=0))["tokens"])

    @cached_property
    def currency(self) -> Currency:
        return Preferences.shown_currency()

    def cost_of_row(self) -> Expression:
        payer, column = self._payer
        charges = self._charges.filter(**{payer: OuterRef(column)}).values(payer)
        return Coalesce(Subquery(charges.annotate(cost=Sum("amount")).values("cost")), 0.0)

    def costs_of(self, rows: Iterable[Session]) -> dict[int, Amount]:
        """By key."""
        payer, column = self._payer
        payers = {row.pk: getattr(row, column) for row in rows}
        amounts = amounts_by(self._charges.filter(**{f"{payer}__in": payers.values()}), payer)
        return {pk: amounts.get(key, NOTHING) for pk, key in payers.items()}

    def total_cost(self, rows: QuerySet[Session]) -> Amount:
        payer, column = self._payer
        return total_amount(self._charges.filter(**{f"{payer}__in": rows.values(column)}), self.currency)

    def calls(self, rows: QuerySet[Session]) -> list[dict[str, Any]]:
        """For each tool that is filtered by: its name, and its calls and failures in these sessions."""
        uses = ToolUse.objects.filter(self._owned_by(rows.values("pk")))
        sums = {"calls": Sum("calls", default=0), "failures": Sum("failures", default=0)}
        return [
            {"name": name, **uses.filter(kind=kind, name=name).aggregate(**sums)} for kind, name in self.tools.items()
        ]

    @property
    def _owner(self) -> str:
        return "session__root_pk" if self.is_folded else "session"

    @property
    def _usage(self) -> QuerySet[Usage]:
        return Usage.objects.filter(slot__range=self.period.seconds, **self.route)

    @property
    def _payer(self) -> tuple[str, str]:
        """The column of a charge that says whose row it counts for, and the column of the row that it equals."""
        return ("root_pk", "pk") if self.is_folded else ("spender", "session_id")

    @property
    def _charges(self) -> QuerySet[Charge]:
        return Charge.objects.filter(self.period.touches_day("day"), currency=self.currency, **self.route)

    def _owned_by(self, keys: object) -> Q:
        return Q(**{f"{self._owner}__in": keys})

    def _tokens_by_owner(self, owned: Q) -> QuerySet[Any, Any]:
        """Compaction is counted apart everywhere."""
        return self._usage.filter(owned, compaction=False).values(self._owner).annotate(tokens=Sum(_TOKENS))


def amounts_by(charges: QuerySet[Charge], column: str) -> dict[Any, Amount]:
    rows = charges.values_list(column).annotate(*_SUMS)
    return {key: amount_for(*sums) for key, *sums in rows}


def total_amount(charges: QuerySet[Charge], currency: Currency) -> Amount:
    return amounts_by(charges, "currency").get(currency, NOTHING)


def charges_of(sessions: list[Session], currency: Currency) -> QuerySet[Charge]:
    return Charge.objects.filter(currency=currency, spender__in=any_of(session.session_id for session in sessions))
