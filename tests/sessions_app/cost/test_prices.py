from datetime import datetime

import pytest

from sessions_app.cost.prices.price_list import Occasion, Override, PriceList
from sessions_app.cost.prices.rates import REQUEST_SIZES, Rate
from sessions_app.lib.money import Currency, money
from sessions_app.lib.tokens import Tokens

MILLION = 1_000_000
NOON = "2026-11-02T12:00Z"


def cost(tokens, model, moment=NOON, provider="deepseek-official", currency=Currency.USD, overrides=(), over=0):
    seconds = int(datetime.fromisoformat(moment).timestamp())
    return PriceList(overrides).cost(tokens, Occasion.of(provider, model, seconds, over, currency))


def own(price, provider="", model="deepseek-flash", start=None, half_off_peak=False):
    start = start and datetime.fromisoformat(start)
    return Override(provider, model, "USD", start, Rate.of(price, None, None, 0), half_off_peak)


@pytest.mark.parametrize("model", ["deepseek-flash", "DeepSeek-V4-Flash", "deepseek-v4-flash-vision-exp"])
@pytest.mark.parametrize("provider", ["deepseek-official", "deepseek-account", ""])
def test_flash_under_each_of_its_names(provider, model):
    assert cost(Tokens(output=MILLION), model, provider=provider).amount == pytest.approx(0.60)


def test_a_cache_write_with_no_listed_price_is_a_miss():
    assert cost(Tokens(cache_write=MILLION), "deepseek-flash").amount == pytest.approx(0.15)


def test_other_providers_are_priced_in_dollars_and_never_converted():
    tokens = Tokens(MILLION, MILLION, MILLION, MILLION)
    assert cost(tokens, "claude-sonnet-4-5", provider="anthropic").amount == pytest.approx(3 + 0.3 + 3.75 + 15)
    in_yuan = cost(tokens, "claude-sonnet-4-5", provider="anthropic", currency=Currency.CNY)
    assert (in_yuan.amount, in_yuan.unpriced_tokens) == (0, 4 * MILLION)


@pytest.mark.parametrize(
    ("provider", "model"),
    [("deepseek-official", "deepseek-v4-pro-max"), ("my-proxy", "deepseek-flash"), ("anthropic", "x"), ("", "")],
)
def test_an_unknown_model_is_unpriced(provider, model):
    assert cost(Tokens(5, 5, 0, 5), model, provider=provider).unpriced_tokens == 15


def test_the_latest_override_that_has_started_wins_and_one_for_the_provider_beats_one_for_any():
    def paid(moment, *overrides, **options):
        return cost(Tokens(MILLION), "deepseek-v4-flash", moment, overrides=overrides, **options).amount

    prices = [own(7, start="2026-11-03T00:00Z"), own(5, start="2026-11-02T00:00Z")]
    moments = ["2026-11-01T23:59Z", "2026-11-02T00:00Z", "2026-11-03T00:00Z"]
    assert [paid(moment, *prices) for moment in moments] == pytest.approx([0.15, 5, 7])
    assert paid(NOON, *prices, own(9, "deepseek-official"), own(11, "elsewhere")) == 9
    assert paid(NOON, *prices, currency=Currency.CNY) == 1
    assert [paid(moment, own(8, half_off_peak=True)) for moment in (NOON, "2026-11-02T02:00Z")] == [4, 8]


def test_what_the_cache_saved_and_the_peak_added():
    at_peak = cost(Tokens(MILLION, MILLION, 0, MILLION), "deepseek-flash", "2026-11-02T02:00Z")
    figures = (at_peak.amount, at_peak.cache_misses, at_peak.cache_saving, at_peak.peak_extra)
    assert figures == pytest.approx((1.506, 0.30, 0.294, 0.753))


def test_nothing_that_was_paid_for_is_shown_as_free():
    amounts = (0, 0.00001, 0.0028, 1.005, 1234.5, -0.5)
    assert [money(amount, "USD") for amount in amounts] == [
        "$0.00",
        "<$0.0001",
        "$0.0028",
        "$1.01",
        "$1,234.50",
        "-$0.50",
    ]


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        *((name, "gpt-5") for name in ("my-openai-proxy", "openai-codex", "openai-compatible", "github-copilot")),
        ("anthropic-relay", "claude-sonnet-4-5"),
        ("google-gemini-cli", "gemini-2.5-pro"),
        ("litellm", "openai/gpt-5"),
        ("moonshotai-cn", "kimi-k2.5"),
        ("zai", "glm-5.2"),
    ],
)
def test_a_proxy_or_a_subscription_does_not_get_a_listed_price(provider, model):
    assert cost(Tokens(5), model, provider=provider).unpriced_tokens == 5


@pytest.mark.parametrize(
    ("provider", "model"),
    [(" OpenAI", "gpt-5"), ("xai", "grok-4.3"), ("google-vertex", "gemini-2.5-pro"), ("azure", "gpt-5")],
)
def test_a_listed_provider_is_known_by_the_name_that_dsh_has_for_it(provider, model):
    assert cost(Tokens(MILLION), model, provider=provider).amount > 0


def test_history_tells_apart_every_size_at_which_a_listed_price_rises():
    from genai_prices.data_snapshot import get_snapshot

    models = [model for provider in get_snapshot().providers for model in provider.models]
    lists = [model.get_prices(datetime.fromisoformat(NOON)) for model in models]
    starts = {tier.start for prices in lists for price in vars(prices).values() for tier in getattr(price, "tiers", [])}
    assert 200_000 in starts and starts <= set(REQUEST_SIZES)


@pytest.mark.parametrize(
    ("day", "is_peak"),
    [
        ("2026-06-19", False),  # before there were peak hours
        ("2026-09-24", True),
        ("2026-09-25", False),
        ("2027-02-12", False),
        ("2027-02-15", True),
        ("2027-10-07", False),
        ("2027-10-08", True),
        ("2028-10-03", False),  # past the table, but fixed by law
        ("2028-10-05", True),
    ],
)
def test_chinas_days_off_have_no_peak(day, is_peak):
    assert bool(cost(Tokens(MILLION), "deepseek-flash", f"{day}T02:00Z").peak_extra) == is_peak
