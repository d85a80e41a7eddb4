"""A price, and what tokens come to at that price."""

from typing import NamedTuple

import msgspec

from sessions_app.lib.tokens import Tokens

_MILLION = 1_000_000
# A price can rise for a request that sends more than one of these. History keeps the largest that each request was
# over, so that it can be priced again when its log is gone. Every size at which a listed price rises is here.
REQUEST_SIZES = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)


class Rate(NamedTuple):
    """Per million tokens."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    peak_share: float = 0  # how much of each figure is there only because of the hour

    @classmethod
    def of(cls, input: float, cache_read: float | None, cache_write: float | None, output: float) -> "Rate":
        """Where a list has no price for the cache, those tokens are ordinary input."""
        read, write = (input if price is None else price for price in (cache_read, cache_write))
        return cls(input, read, write, output)


class Cost(msgspec.Struct, gc=False):
    """A running total in one currency."""

    amount: float = 0
    tokens: int = 0
    unpriced_tokens: int = 0
    flat_rate_tokens: int = 0
    cache_misses: float = 0  # the part of the amount that paid for uncached input
    cache_saving: float = 0  # how much more it would have been with no cache
    peak_extra: float = 0  # how much less it would have been off-peak

    @classmethod
    def of(cls, tokens: Tokens, rate: Rate | None) -> "Cost":
        if rate is None:
            return cls(tokens=tokens.total, unpriced_tokens=tokens.total)
        misses = (tokens.input * rate.input + tokens.cache_write * rate.cache_write) / _MILLION
        hits, output = tokens.cache_read * rate.cache_read / _MILLION, tokens.output * rate.output / _MILLION
        amount, without_cache = misses + hits + output, tokens.sent * rate.input / _MILLION + output
        return cls(amount, tokens.total, 0, 0, misses, without_cache - amount, amount * rate.peak_share)

    @property
    def is_priced(self) -> bool:
        return self.unpriced_tokens < self.tokens

    def add(self, other: "Cost") -> None:
        self.amount += other.amount
        self.tokens += other.tokens
        self.unpriced_tokens += other.unpriced_tokens
        self.flat_rate_tokens += other.flat_rate_tokens
        self.cache_misses += other.cache_misses
        self.cache_saving += other.cache_saving
        self.peak_extra += other.peak_extra
