"""Filters that are built in to every template."""

from django import template

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.figures import compact, cost, size, thousands, when
from sessions_app.lib.money import money
from sessions_app.lib.text import join_sentences
from sessions_app.models.homes import HomeRow

register = template.Library()
register.filter(compact)
register.filter(cost)
register.filter(money)
register.filter(size)
register.filter(thousands)
register.filter(when)
register.filter(join_sentences)


@register.filter
def home_name(row: HomeRow, homes: list[Home]) -> str:
    """From the page's own list, which spares each row a query."""
    return next((home.name for home in homes if home.key == row.home_key), "")
