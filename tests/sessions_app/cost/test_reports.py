import csv
import io
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.cost import waste
from tests.support.mirror import sync
from tests.support.spending import EVENING, MILLION, spend, spender

LIST, PEAK = "/admin/sessions_app/session/", "2026-11-03T02:00Z"


@pytest.fixture
def sessions(home, project, settings):
    """`parent` costs $0.15, then $0.30 at peak with $0.30 for a failed try and $0.60 for a compaction."""
    settings.TIME_ZONE = "UTC"
    parent = spender("parent", project)
    parent.usage = {}
    spend(parent.subagent("child", "Help"), EVENING, "deepseek-v4-pro").save(home)
    spend(parent, PEAK)
    parent.prompt("Again")
    parent.add("assistant/attempt", {"stream": [{"chunk": {"type": "usage", "usage": {"inputTokens": MILLION}}}]})
    parent.add("llm/retry", {})
    parent.add("compaction/summary", {"summary": [], "usage": {"inputTokens": 2 * MILLION}})
    parent.save(home)
    spender("cached", project.parent, cacheReadTokens=100 * MILLION).save(home)
    spender("odd", project, model="mystery").save(home)
    sync()


def test_totals_and_their_breakdowns(sessions, api):
    cost = api.get("/stats")["cost"]
    assert (cost["amount"], cost["currency"], cost["unpricedTokens"]) == (2.31, "USD", MILLION)
    assert (cost["cacheSaving"], cost["peakExtra"]) == (14.70, 0.60)
    assert [(day["date"], day["amount"]) for day in cost["days"]] == [("2026-11-02", 1.11), ("2026-11-03", 1.20)]
    assert [(row["name"], [cell["amount"] for cell in row["models"]]) for row in cost["workspaces"]] == [
        ("app", [1.35, 0.66, 0]),
        ("projects", [0.30]),
    ]
    assert [row["amount"] for row in cost["models"]] == [1.65, 0.66, 0]


@pytest.mark.parametrize(
    ("period", "amount"),
    [
        ({"after": "2026-11-03"}, 1.20),
        ({"before": "2026-11-02"}, 1.11),
        ({"after": "2026-11-02T11:00Z", "before": "2026-11-03T01:00Z"}, 1.11),
        ({"after": "2026-11-02T13:00Z"}, 1.20),
        ({"after": "2026-11-03T01:00Z", "before": "2026-11-03T03:00Z"}, 1.20),
    ],
)
def test_a_period_may_cut_a_day(sessions, api, period, amount):
    assert api.get("/stats", **period)["cost"]["amount"] == amount


def test_days_follow_a_new_time_zone_before_the_next_sync_and_after_it(sessions, api, settings):
    settings.TIME_ZONE = "America/Los_Angeles"
    before = api.get("/stats")
    assert [(day["date"], day["amount"]) for day in before["cost"]["days"]] == [("2026-11-02", 2.31)]
    sync()
    assert api.get("/stats")["cost"] == before["cost"]


def test_this_month_and_last_are_the_local_calendars(home, project, api, settings):
    settings.TIME_ZONE = "Pacific/Auckland"
    api.post("/prices", model="m", input=1, output=1)
    first = timezone.localtime().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    spender("new", project, first.isoformat(), "m").save(home)
    spender("old", project, (first - timedelta(seconds=1)).isoformat(), "m", inputTokens=2 * MILLION).save(home)
    sync()
    cost = api.get("/stats", before="2020-01-01")["cost"]
    assert (cost["amount"], cost["thisMonth"]["amount"], cost["lastMonth"]["amount"]) == (0, 1, 2)


def test_the_currency_follows_the_language_until_it_is_chosen(sessions, api, pages):
    def total(language):
        return pages.get("/admin/cost/", headers={"Accept-Language": language}).context["cost"]["amount"]

    assert (total("en"), total("zh-CN")) == (2.31, 15.5)
    pages.post("/admin/settings/prices/currency/", {"currency": "CNY"})
    assert (total("en"), api.get("/stats", currency="USD")["cost"]["amount"]) == (15.5, 2.31)
    assert api.refused("GET", "/stats", currency="EUR") == "bad-request"
    spelt = [api.get("/stats", currency=name)["cost"]["currency"] for name in ("rmb", "￥", "ＣＮＹ", "人民币", "$")]
    assert spelt == ["CNY"] * 4 + ["USD"]


def test_the_list_shows_and_sorts_by_cost_within_its_filters(sessions, pages):
    def listed(**query):
        response = pages.get(LIST, {"o": "-8"} | query)
        rows = [(session.session_id, cost["amount"]) for session, _, cost, _ in response.context["rows"]]
        assert response.context["totals"]["cost"]["amount"] == pytest.approx(sum(amount for _, amount in rows))
        return rows

    assert listed() == [("parent", 2.01), ("cached", 0.30), ("odd", 0)]
    assert listed(all="1", o="8") == [("odd", 0), ("cached", 0.30), ("child", 0.66), ("parent", 1.35)]
    assert listed(model="deepseek-flash", before="2026-11-02") == [("cached", 0.30), ("parent", 0.15)]
    assert '<td class="number">unpriced</td>' in pages.get(LIST).text


def test_a_session_by_turn_with_its_context(sessions, api, pages):
    cost = api.get("/session/cost", sessionId="parent")
    assert (cost["amount"], cost["withSubagents"]["amount"], cost["failedRequests"]) == (1.35, 2.01, 1)
    assert [turn["amount"] for turn in cost["turns"]] == [0.15, 0.30, 0.90]
    sizes = [(size["tokens"] // MILLION, size["compaction"]) for size in cost["context"]]
    assert sizes == [(1, False), (1, False), (1, False), (2, True)]
    transcript = " ".join(pages.get("/admin/session/parent/").text.split())
    for shown in ("Turn 1 · $0.15", "Turn 2 · $0.30", "Turn 3 · $0.90", "$2.01 with subagents"):
        assert shown in transcript
    assert "$0.90" not in pages.get("/admin/session/parent/export/?format=html").getvalue().decode()


def test_waste_names_turns_and_links_to_them(sessions, api, pages, monkeypatch):
    monkeypatch.setattr(waste, "_SESSIONS_AT_ONCE", 1)
    monkeypatch.setattr(waste, "TOP_TURNS", 2)
    found = api.get("/cost/waste")

    def turns(rows):
        return [(row["sessionId"], row["turn"], row["amount"]) for row in rows]

    assert turns(found["cacheMisses"]) == [("parent", 3, 0.90), ("child", 1, 0.66)]
    assert turns(found["peakHours"]) == [("parent", 3, 0.45), ("parent", 2, 0.15)]
    failures = found["failures"]
    assert (failures["requests"], failures["retried"], turns(failures["turns"])) == (1, 1, [("parent", 3, 0.30)])
    opened = pages.get(failures["turns"][0]["url"]).context
    (target,) = (item for run in opened["page"].runs for item in run.items if item.position == opened["target"])
    assert target.text == "Again"


@pytest.mark.parametrize(
    "fault", [{"input": "-1"}, {"input": "nan"}, {"input": "1,5"}, {"output": ""}, {"model": " "}, {"start": "soon"}]
)
def test_a_bad_price_is_refused(api, pages, fault):
    price = {"model": "m", "input": "1", "output": "2"}
    assert pages.post("/admin/settings/prices/add/", price | fault).status_code == 400
    assert api.get("/prices")["prices"] == []


def test_the_command_prints_what_the_api_and_the_page_give(sessions, api, pages, run):
    assert json.loads(run("stats", "--json", "--currency", "cny", TZ="UTC").stdout) == api.get("/stats", currency="CNY")
    table = run("stats", "--csv", TZ="UTC").stdout
    assert table.splitlines() == pages.get("/admin/cost/cost.csv").text.splitlines()
    amounts = [row["amount"] for row in csv.DictReader(io.StringIO(table))]
    assert sorted(amounts) == ["", "0.15", "0.3", "0.66", "1.2"]
    words = " ".join(run("stats", TZ="UTC").stdout.split())
    for shown in ("Cost $2.31+", "2026-11-03 4.0M $1.20", "mystery (deepseek-official) 1.0M unpriced", "lower bound"):
        assert shown in words


def test_an_idle_sync_loads_no_price_table(sessions, run):
    run("sync")
    imported = run("sync", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "cost.charges" in imported
    assert "genai_prices" not in imported
