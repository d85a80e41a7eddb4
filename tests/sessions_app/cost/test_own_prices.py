"""An admin's own prices and flat rates."""

import csv
import io

import pytest

from dshadmin.demo.log import Log
from sessions_app.cost import report
from tests.support.mirror import sync
from tests.support.spending import MILLION, spend

PRICE = {"model": "gpt-5", "currency": "USD", "output": 0}


@pytest.fixture(autouse=True)
def relayed(home, project):
    """A million tokens on 2 November, and a tenth of that on the 4th."""
    log = Log("s", project)
    log.provider = "My-Relay"
    spend(spend(log, "2026-11-02T12:00Z", "gpt-5"), "2026-11-04T12:00Z", "gpt-5", inputTokens=100_000).save(home)
    sync()


def figures(api, **query):
    cost = api.get("/stats", **query)["cost"]
    return cost["amount"], cost["unpricedTokens"], cost.get("flatRateTokens", 0)


def test_a_flat_rate_is_neither_charged_nor_unpriced_anywhere(api, pages, run):
    assert figures(api) == (0, 1_100_000, 0)
    marked = api.post("/prices/flat-rate", provider=" ｍy-relay ")
    assert marked["flatRates"] == [{"provider": "my-relay", "start": None, "end": None}]
    assert figures(api) == figures(api, currency="CNY") == (0, 0, 1_100_000)
    assert api.get("/sessions")["sessions"][0]["cost"]["flatRateTokens"] == 1_100_000
    assert "Turn 1 · flat rate" in " ".join(pages.get("/admin/session/s/").text.split())
    assert "Cost flat rate Flat-rate tokens 1,100,000" in " ".join(run("stats").stdout.split())
    rows = csv.DictReader(io.StringIO(run("stats", "--csv").stdout))
    assert [row["flatRateTokens"] for row in rows] == ["1000000", "100000"]
    api.post("/prices/flat-rate", provider="my-relay", flatRate=False)
    assert figures(api) == (0, 1_100_000, 0)


def test_a_flat_rate_beats_a_price_between_its_dates(api):
    api.post("/prices", input=2, **PRICE)
    api.post("/prices/flat-rate", provider="my-relay", start="2026-11-03")
    assert figures(api) == (2, 0, 100_000)
    api.post("/prices/flat-rate", provider="my-relay", flatRate=False)
    api.post("/prices/flat-rate", provider="my-relay", end="2026-11-02")
    assert figures(api) == (0.2, 0, MILLION)
    assert api.post("/prices", input=3, **PRICE)["flatRateProviders"] == ["my-relay"]


@pytest.mark.parametrize(
    "fault", [{"provider": " "}, {"start": "soon"}, {"start": "2026-11-03", "end": "2026-11-02"}, {"flat_rate": "0"}]
)
def test_a_bad_flat_rate_is_refused(api, pages, fault):
    assert pages.post("/admin/settings/prices/flat-rate/", {"provider": "p"} | fault).status_code in (400, 404)
    assert api.get("/prices")["flatRates"] == []


@pytest.mark.parametrize("rival", [{"provider": "my-relay"}, {"start": "2026-11-01"}, {"overTokens": 32_000}])
def test_a_correction_that_another_price_overrides_is_refused_by_name(api, rival):
    api.post("/prices", input=2, **PRICE, **rival)
    reply = api.send("POST", "/prices", input=5, **PRICE)
    assert reply.status_code == 400 and "overridden by your price for gpt-5 (" in reply.json()["error"]
    assert (len(api.get("/prices")["prices"]), figures(api)) == (1, (2.2, 0, 0))


def test_a_price_says_how_much_of_it_is_overridden_and_when_it_matches_nothing(api, pages):
    def told(**fields):
        pages.post("/admin/settings/prices/add/", PRICE | {"input": 5} | fields)
        return pages.get("/admin/settings/prices/").text

    later = api.post("/prices", input=2, start="2026-11-03", **PRICE)
    saved = api.post("/prices", input=5, **PRICE)
    assert (saved["pricedTokens"], saved["overriddenTokens"]) == (MILLION, 100_000)
    assert saved["overriddenBy"] == [later["priceId"]]
    assert "For 100,000 of its tokens it is overridden by your price for gpt-5" in told()
    assert "no request so far matches it" in told(model="gtp-5")


def test_editing_changes_that_price_and_no_other(api):
    first = api.post("/prices", input=2, start="2026-11-03", **PRICE)["priceId"]
    second = api.post("/prices", input=7, **PRICE)["priceId"]
    assert api.post("/prices", priceId=first, input=3, start="2026-11-04", **PRICE)["priceId"] == first
    assert api.refused("POST", "/prices", priceId=first, input=9, **PRICE) == "bad-request"
    assert api.refused("POST", "/prices", priceId=second + 1, input=9, **PRICE) == "not-found"
    assert (len(api.get("/prices")["prices"]), figures(api)) == (2, (7.3, 0, 0))


def test_an_own_price_can_rise_with_the_size_of_a_request(api):
    api.post("/prices", input=2, **PRICE)
    api.post("/prices", input=4, overTokens=100_000, **PRICE)
    assert figures(api) == (4.2, 0, 0)
    assert api.refused("POST", "/prices", input=4, overTokens=123, **PRICE) == "bad-request"


def test_totals_say_when_the_table_of_holidays_has_run_out(api, pages, monkeypatch):
    monkeypatch.setattr(report, "LAST_ANNOUNCED_YEAR", 2999)
    assert "only holidays with a fixed date" not in pages.get("/admin/cost/").text
    monkeypatch.setattr(report, "LAST_ANNOUNCED_YEAR", 2020)
    assert "After 2020, only holidays with a fixed date" in pages.get("/admin/cost/").text


@pytest.mark.parametrize("dates", [{}, {"start": "2026-12-01"}, {"start": "2026-11-03", "end": "2026-11-30"}])
def test_marking_a_provider_again_never_replaces_its_dates(api, dates):
    marked = api.post("/prices/flat-rate", provider="my-relay", start="2026-11-03")
    refusal = api.send("POST", "/prices/flat-rate", provider="my-relay", **dates).json()["error"]
    assert "flat-rate already" in refusal and "2026-11-03" in refusal
    assert api.post("/prices/flat-rate", provider="my-relay", start="2026-11-03") == marked
