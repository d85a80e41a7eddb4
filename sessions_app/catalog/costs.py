"""What sessions cost, from the charges that the last sync made."""

from typing import Any

from django.db.models import QuerySet, Sum

from sessions_app.lib.money import NOTHING, Amount, Currency, amount_for
from sessions_app.models import Charge, Session

from .lookup import any_of

_SUMS = (Sum("amount"), Sum("tokens"), Sum("unpriced_tokens"), Sum("flat_rate_tokens"))


def amounts_by(charges: QuerySet[Charge], column: str) -> dict[Any, Amount]:
    rows = charges.values_list(column).annotate(*_SUMS)
    return {key: amount_for(*sums) for key, *sums in rows}


def total_amount(charges: QuerySet[Charge], currency: Currency) -> Amount:
    return amounts_by(charges, "currency").get(currency, NOTHING)


def charges_of(sessions: list[Session], currency: Currency) -> QuerySet[Charge]:
    return Charge.objects.filter(currency=currency, spender__in=any_of(session.session_id for session in sessions))
