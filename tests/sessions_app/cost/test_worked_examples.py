"""A million tokens of each kind on both sides of each change of price, worked out by hand from DeepSeek's lists."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.mirror import sync
from tests.support.spending import MILLION, spender

# In Beijing time. Then Flash in USD and CNY, and Pro in USD and CNY.
FLAT = (0.4228, 3.02, 1.308625, 9.025)
AUGUST_PEAK, AUGUST_OFF = (1.774, 12.10, 5.324, 36.30), (0.887, 6.05, 2.662, 18.15)
PEAK, OFF = (1.506, 10.04, 5.324, 36.30), (0.753, 5.02, 2.662, 18.15)
EXAMPLES = {
    "2026-08-14 10:00:00": FLAT,  # no peak hours yet
    "2026-08-16 23:59:59": FLAT,
    "2026-08-17 00:00:00": AUGUST_OFF,
    "2026-08-17 08:59:59": AUGUST_OFF,
    "2026-08-17 09:00:00": AUGUST_PEAK,
    "2026-08-17 11:59:59": AUGUST_PEAK,
    "2026-08-17 12:00:00": AUGUST_OFF,
    "2026-08-17 13:59:59": AUGUST_OFF,
    "2026-08-17 14:00:00": AUGUST_PEAK,
    "2026-08-17 17:59:59": AUGUST_PEAK,
    "2026-08-17 18:00:00": AUGUST_OFF,
    "2026-08-22 10:00:00": AUGUST_PEAK,  # the last Saturday with peak hours
    "2026-08-23 10:00:00": AUGUST_OFF,
    "2026-08-29 10:00:00": AUGUST_OFF,
    "2026-09-10 11:59:59": AUGUST_PEAK,
    "2026-09-10 12:00:00": OFF,  # Flash gets cheaper
    "2026-09-10 14:00:00": PEAK,
    "2026-09-20 10:00:00": OFF,  # a Sunday that is worked
    "2026-09-24 10:00:00": PEAK,
    "2026-09-25 10:00:00": OFF,  # Mid-Autumn Festival
    "2026-09-30 17:59:59": PEAK,
    "2026-10-01 09:00:00": OFF,  # National Day
    "2026-10-07 17:59:59": OFF,  # the last day off that goes with it
    "2026-10-08 09:00:00": PEAK,
    "2027-01-01 10:00:00": OFF,
}
COLUMNS = [(model, currency) for model in ("deepseek-flash", "deepseek-v4-pro") for currency in ("USD", "CNY")]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/Los_Angeles", "Asia/Kathmandu"])
def test_each_example_and_each_day(home, project, api, settings, zone):
    settings.TIME_ZONE = zone
    usage = dict.fromkeys(["inputTokens", "cacheReadTokens", "outputTokens"], MILLION)
    expected = {"USD": {}, "CNY": {}}
    days = {"USD": Counter(), "CNY": Counter()}
    for number, (moment, amounts) in enumerate(EXAMPLES.items()):
        day = datetime.fromisoformat(f"{moment}+08:00").astimezone(ZoneInfo(zone)).date()
        for (model, currency), amount in zip(COLUMNS, amounts, strict=True):
            spender(f"{number}-{model}", project, f"{moment}+08:00", model, **usage).save(home)
            expected[currency][f"{number}-{model}"] = amount
            days[currency][str(day)] += amount
    sync()
    for currency, amounts in expected.items():
        api.post("/prices/currency", currency=currency)
        listed = {session["sessionId"]: session["cost"]["amount"] for session in api.get("/sessions")["sessions"]}
        assert listed == pytest.approx(amounts, abs=1e-9)
        cost = api.get("/stats")["cost"]
        assert {day["date"]: day["amount"] for day in cost["days"]} == pytest.approx(days[currency], abs=1e-9)
        assert cost["amount"] == pytest.approx(sum(amounts.values()), abs=1e-9)
