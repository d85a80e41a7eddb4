"""Other providers' prices, from the table that comes with genai-prices. It lists US dollars only."""

from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from .rates import Rate

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Names that DSH, or the provider itself, has for one in the table. Part of a name proves nothing: it may be a proxy's.
_LISTED_AS = {
    "amazon-bedrock": "aws",
    "aws-bedrock": "aws",
    "bedrock": "aws",
    "azure-openai": "azure",
    "azure-openai-responses": "azure",
    "cloudflare-workers-ai": "cloudflare",
    "gemini": "google",
    "google-vertex": "google",
    "vertex": "google",
    "vertex-ai": "google",
    "mistralai": "mistral",
    "moonshot": "moonshotai",
    "together-ai": "together",
    "together_ai": "together",
    "xai": "x-ai",
}
# The table has prices for these, but DSH reaches them through a plan that is paid by the month.
_SUBSCRIPTIONS = frozenset({"cursor", "github-copilot", "zai"})


def rate_at(provider: str, model: str, moment: datetime, over_tokens: int) -> Rate | None:
    if not (listed := _find(provider, model)):
        return None
    prices = listed.get_prices(moment)
    input, cache_read, cache_write, output = (
        _in_tier(getattr(prices, f"{kind}_mtok", None), over_tokens)
        for kind in ("input", "cache_read", "cache_write", "output")
    )
    return None if input is None or output is None else Rate.of(input, cache_read, cache_write, output)


@cache
def _find(provider: str, model: str) -> "ModelInfo | None":
    if provider in _SUBSCRIPTIONS:
        return None
    # The table takes a tenth of a second to load, and a home that uses only DeepSeek never needs it.
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    listed = next((each for each in providers if each.id == _LISTED_AS.get(provider, provider)), None)
    return listed.find_model(model, all_providers=providers) if listed else None


def _in_tier(price: Any, over_tokens: int) -> float | None:
    """A request that sends more than a tier's start pays that tier's price for all of its tokens."""
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if tier.start <= over_tokens), price.base))
