"""Filters that are built in to every template."""

from django import template

from sessions_app.lib.figures import compact, cost, size, thousands, when
from sessions_app.lib.money import money
from sessions_app.lib.text import join_sentences

register = template.Library()
register.filter(compact)
register.filter(cost)
register.filter(money)
register.filter(size)
register.filter(thousands)
register.filter(when)
register.filter(join_sentences)
