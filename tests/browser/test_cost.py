from playwright.sync_api import expect

from tests.support.mirror import append
from tests.support.spending import spender


def test_a_running_turn_keeps_its_cost_current(home, visit):
    log = spender("s", "/w").prompt("Go on").shell("ls")
    path = log.save(home)
    page = visit("/admin/session/s/")
    expect(page.locator(".turn-cost")).to_have_text(["Turn 1 · $0.15", "Turn 2 · $0.15"])
    append(log.reply("Done"), path)
    expect(page.locator(".turn-cost")).to_have_text(["Turn 1 · $0.15", "Turn 2 · $0.30"], timeout=20_000)


def test_an_unpriced_model_gets_a_price_and_a_slip_loses_nothing(home, visit):
    spender("s", "/w", model="local").save(home)
    page = visit("/admin/cost/")
    expect(page.locator("#cost-total")).to_have_text("unpriced")
    page.get_by_role("link", name="Unpriced models").click()
    page.get_by_role("link", name="Add a price").click()
    page.fill("[name=input]", "two")
    page.fill("[name=output]", "8")
    page.get_by_role("button", name="Add a price").click()
    expect(page.locator("dialog")).to_contain_text("Uncached input: Write a number such as 1.5")
    page.keyboard.press("Escape")
    page.fill("[name=input]", "２.５")
    page.get_by_role("button", name="Add a price").click()
    expect(page.get_by_text("The price is saved")).to_be_visible()
    page.goto("/admin/cost/")
    expect(page.locator("#cost-total")).to_have_text("$2.50")
    page.locator("section", has_text="Costliest cache misses").get_by_role("link").click()
    expect(page.locator(".prompt:target")).to_be_visible()


def test_a_price_is_edited_in_place_and_its_provider_marked_as_flat_rate(home, visit, api):
    spender("s", "/w", model="local").save(home)
    api.post("/prices", model="local", currency="USD", start="2026-11-01T09:30", input=2, output=8)
    page = visit("/admin/settings/prices/")
    before = api.get("/prices")["prices"][0]
    page.get_by_role("link", name="Edit", exact=True).click()
    page.fill("[name=input]", "3")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The price is saved")).to_be_visible()
    assert api.get("/prices")["prices"] == [before | {"input": 3}]
    page.fill("#flat-rates [name=provider]", "deepseek-official")
    page.get_by_role("button", name="Mark as flat-rate").click()
    expect(page.get_by_text("The flat rates are saved")).to_be_visible()
    page.goto("/admin/cost/")
    expect(page.locator("#cost-total")).to_have_text("flat rate")
