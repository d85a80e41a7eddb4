"""The two currencies that DeepSeek bills in. No amount is ever converted from one to the other."""

from decimal import ROUND_HALF_UP, Decimal
from enum import StrEnum
from typing import NotRequired

from typing_extensions import TypedDict


class Currency(StrEnum):
    USD = "USD"
    CNY = "CNY"

    @property
    def sign(self) -> str:
        return "$" if self is Currency.USD else "¥"


class Amount(TypedDict):
    """What some tokens cost. Those that have no price add nothing to it."""

    amount: float
    tokens: int
    unpricedTokens: int
    flatRateTokens: NotRequired[int]


NOTHING = Amount(amount=0, tokens=0, unpricedTokens=0)


def amount_for(paid: float, tokens: int, unpriced_tokens: int, flat_rate_tokens: int) -> Amount:
    amount = Amount(amount=rounded(paid), tokens=tokens, unpricedTokens=unpriced_tokens)
    if flat_rate_tokens:
        amount["flatRateTokens"] = flat_rate_tokens
    return amount


def rounded(amount: float) -> float:
    """Without the noise that summing floats leaves."""
    return round(amount, 9)


def money(amount: float, currency: str) -> str:
    """$1,234.57. Small amounts get more places, so that turns can be compared and nothing paid for looks free."""
    sign, exact = Currency(currency).sign, Decimal(str(rounded(amount)))
    step = Decimal("0.0001") if 0 < abs(amount) < 0.1 else Decimal("0.01")
    if 0 < amount < step:
        return f"<{sign}{step}"
    return f"{'-' if amount < 0 else ''}{sign}{abs(exact).quantize(step, ROUND_HALF_UP):,}"
