"""How figures and times are shown."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext

from .money import Amount, money
from .times import from_millis


def _scaled(value: float, step: int, units: list[str]) -> str:
    for unit in units:
        if abs(value) < 999.5 or unit == units[-1]:
            break
        value /= step
    return f"{value:.0f}{unit}" if unit == units[0] or value >= 99.95 else f"{value:.1f}{unit}"


def size(byte_count: int | None) -> str:
    """1.2 MB"""
    return "" if byte_count is None else _scaled(byte_count, 1024, [" B", " KB", " MB", " GB", " TB"])


def compact(count: int | None) -> str:
    """1.2M"""
    return _scaled(count or 0, 1000, ["", "K", "M", "B"])


def thousands(count: int | None) -> str:
    """1,234,567"""
    return f"{count or 0:,}"


def cost(spent: Amount, currency: str) -> str:
    """$1.20, or $1.20+ if some of the tokens have no price, or "unpriced" if none has, or "flat rate"."""
    if spent["tokens"] and spent["unpricedTokens"] == spent["tokens"]:
        return gettext("unpriced")
    if spent.get("flatRateTokens") == spent["tokens"]:
        return gettext("flat rate")
    return money(spent["amount"], currency) + ("+" if spent["unpricedTokens"] else "")


def when(moment: datetime | float | None) -> str:
    """2026-10-31 14:05 in the machine's zone, from a time or from epoch milliseconds."""
    if not moment:
        return ""
    aware = moment if isinstance(moment, datetime) else from_millis(moment)
    return aware.astimezone(timezone.get_default_timezone()).strftime("%Y-%m-%d %H:%M")
