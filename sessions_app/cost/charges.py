"""The mirror's charges: usage with prices put to it, by day in the machine's zone. A sync ends by making them.

History is written first and on its own. If the process dies before the mirror follows, the next sync does it again.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from msgspec.structs import astuple

from sessions_app.catalog.dates import Period
from sessions_app.catalog.lookup import any_of
from sessions_app.homes import within
from sessions_app.lib.money import Currency
from sessions_app.lib.times import day_in
from sessions_app.mirror import kin
from sessions_app.models import Charge, DailyUsage, FlatRate, MirrorState, Price, PricedSession, Spending
from sessions_app.sight import seeing_all
from sessions_app.sql import execute, execute_many

from . import history
from .history import LogCopy, SlotUsage, UsageHistory
from .prices.price_list import FlatPeriod, Occasion, Override, PriceList
from .prices.rates import Cost, Rate

_COLUMNS = "slot, provider, model, compaction, input, cache_read, cache_write, output"
_SUM = f"""
    INSERT INTO sessions_app_dailyusage (session_pk, {_COLUMNS})
    SELECT session_id, min(slot), provider, model, compaction,
        sum(input), sum(cache_read), sum(cache_write), sum(output)
    FROM sessions_app_usage WHERE session_id IN (SELECT value FROM json_each(?))
    GROUP BY session_id, local_day(slot), provider, model, compaction"""
Row = tuple[object, ...]
_CHANGED = """
    SELECT session.session_id FROM sessions_app_session AS session
    LEFT JOIN sessions_app_pricedsession AS was ON was.id = session.id
    WHERE session.session_id IN ({ids})
        AND (was.stamp, was.trashed, was.root_pk) IS NOT (session.stamp, session.trashed, session.root_pk)
    UNION SELECT was.spender FROM sessions_app_pricedsession AS was
    LEFT JOIN sessions_app_session AS session ON session.id = was.id
    WHERE was.spender IN ({ids}) AND session.session_id IS NOT was.spender"""
_ADD_CHARGE = """
    INSERT INTO sessions_app_charge (home_key, spender, root_pk, removed, workspace, currency, day, provider, model,
        amount, tokens, unpriced_tokens, flat_rate_tokens, cache_misses, cache_saving, peak_extra)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_ADD_PRICED = """
    INSERT INTO sessions_app_pricedsession (id, spender, stamp, trashed, root_pk, tokens) VALUES (?, ?, ?, ?, ?, ?)"""


class ChargeKey(NamedTuple):
    day: str
    provider: str
    model: str


def price_list() -> PriceList:
    """With the prices and flat rates that admins have added."""
    flat_rates = {flat.provider: FlatPeriod(flat.starts_at, flat.ends_at) for flat in FlatRate.objects.all()}
    return PriceList(map(override_of, Price.objects.order_by("pk")), flat_rates)


def override_of(price: Price) -> Override:
    rate = Rate.of(price.input, price.cache_read, price.cache_write, price.output)
    return Override(
        price.provider,
        price.model,
        price.currency,
        price.starts_at,
        rate,
        price.half_off_peak,
        price.over_tokens,
        price.pk,
    )


class Pricer:
    def __init__(self) -> None:
        self.prices = price_list()
        self.zone = timezone.get_default_timezone()

    @seeing_all()
    def mark(self) -> int:
        """The mirror's charges hold while this stays the same. The count tells of history lost or put back."""
        return zlib.crc32(ascii([self.prices.edition, str(self.zone), Spending.objects.count()]).encode())

    @cached_property
    def made_the_charges(self) -> bool:
        return MirrorState.load().priced_mark == self.mark()

    def charges(self, uses: Iterable[SlotUsage], currency: Currency) -> dict[ChargeKey, Cost]:
        costs: defaultdict[ChargeKey, Cost] = defaultdict(Cost)
        for use in uses:
            cost = self.prices.cost(
                use.tokens, Occasion.of(use.provider, use.model, use.slot, use.over_tokens, currency)
            )
            costs[ChargeKey(day_in(self.zone, use.slot).isoformat(), use.provider, use.model)].add(cost)
        return costs


def total(costs: Iterable[Cost]) -> Cost:
    whole = Cost()
    for cost in costs:
        whole.add(cost)
    return whole


def _sum_by_day(stale_pks: list[int], pks: list[int]) -> None:
    DailyUsage.objects.filter(session_pk__in=any_of(stale_pks)).delete()
    execute(_SUM, [json.dumps(pks)])


def usage_rows(period: Period) -> Iterable[tuple[Any, ...]]:
    """Every session's key with the columns of `Usage`, in rows as few as still tell what lies in the period."""
    days_will_do = not period.cut_days and not MirrorState.load().logs_due and Pricer().made_the_charges
    if days_will_do:
        return execute(f"SELECT session_pk, {_COLUMNS} FROM sessions_app_dailyusage")
    return execute(f"SELECT session_id, {_COLUMNS} FROM sessions_app_usage")


@seeing_all()
def price_usage(full: bool = False, **signal: object) -> None:
    """Call it with the mirror's lock held."""
    session_ids = {session_id for (session_id,) in execute(_CHANGED.format(ids=kin.changed_ids()))}
    # A session is paid for once, in however many homes it is.
    with within(None):
        _price(session_ids, full)


def _price(session_ids: set[str], full: bool) -> None:
    pricer = Pricer()
    if reprices_all := full or not pricer.made_the_charges:
        session_ids.update(PricedSession.objects.values_list("spender", flat=True))
        session_ids.update(Spending.objects.values_list("session_id", flat=True))
    elif not session_ids:
        return
    copies, histories = history.copies_of(session_ids), history.load(session_ids)
    changed = {}
    for session_id, folders in copies.items():
        known = histories.get(session_id, UsageHistory())
        if (now := history.brought_up_to_date(known, folders)) != known and (
            now.uses or known.uses or now.inherited_until
        ):
            changed[session_id] = histories[session_id] = now
    with transaction.atomic():
        history.save(changed)
    with transaction.atomic():
        stale = {} if reprices_all else {"spender__in": any_of(session_ids)}
        stale_pks = list(PricedSession.objects.filter(**stale).values_list("pk", flat=True))
        _sum_by_day(stale_pks, [copy.pk for folders in copies.values() for copy in folders])
        Charge.objects.filter(**stale).delete()
        PricedSession.objects.filter(**stale).delete()
        execute_many(_ADD_CHARGE, _charge_rows(pricer, histories, copies))
        execute_many(_ADD_PRICED, (_priced_row(copy) for folders in copies.values() for copy in folders))
        MirrorState.record(priced_mark=pricer.mark())


def _priced_row(copy: LogCopy) -> Row:
    return copy.pk, copy.session_id, copy.stamp, copy.trashed, copy.root_pk, history.total_tokens(copy.uses)


def _charge_rows(pricer: Pricer, histories: dict[str, UsageHistory], copies: dict[str, list[LogCopy]]) -> Iterator[Row]:
    for session_id, spent in histories.items():
        present = (copy for copy in copies.get(session_id, []) if not copy.trashed and copy.home_key == spent.home_key)
        root_pk = next((copy.root_pk for copy in present), None)
        for currency in Currency:
            whose = (spent.home_key, session_id, root_pk, root_pk is None, spent.workspace, str(currency))
            for key, cost in pricer.charges(spent.uses, currency).items():
                yield (*whose, *key, *astuple(cost))
