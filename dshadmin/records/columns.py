"""Columns, links and filters that word and format values as the task pages do."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import quote
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from sessions_app.homes import home_named, home_names


def column(field: str, label: Any, show: Callable[[Any], Any] = str) -> Any:
    """A sortable column, or a line of a detail page, that shows one field."""

    def cell(record: Model) -> str:
        value = getattr(record, field)
        return "" if value is None else show(value)

    cell.__name__ = field  # the admin names the cell's CSS class after it
    return admin.display(cell, description=label, ordering=field)


def worded(labels: Mapping[str, Any]) -> Callable[[str], str]:
    return lambda value: str(labels.get(value, value))


def address(view: str, *arguments: object, **query: str | int) -> str:
    return reverse(view, args=arguments) + (f"?{urlencode(query)}" if query else "")


def link(text: object, url: str) -> str:
    return format_html('<a href="{}">{}</a>', url, text)


def link_to_record(record: Model | None) -> str:
    if record is None:
        return ""
    return link(record, address(f"admin:{record._meta.app_label}_{record._meta.model_name}_change", quote(record.pk)))


def by_value(field: str, label: Any, show: Callable[[str], str] = str) -> type[admin.SimpleListFilter]:
    """A filter that offers each value that a text field has."""

    class ValueFilter(admin.SimpleListFilter):
        title = label
        parameter_name = f"{field}__exact"

        def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, str]]:
            values = model_admin.get_queryset(request).order_by(field).values_list(field, flat=True).distinct()
            return [(value, show(value)) for value in values if value]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{field: self.value()}) if self.value() else queryset

    return ValueFilter


def home_column(field: str) -> Any:
    """`field` leads to a home's key."""
    names, key_of = home_names(), attrgetter(field.replace("__", "."))

    def home(record: Model) -> str:
        return names.get(key_of(record), "")

    return admin.display(home, description=_("Home"), ordering=field)


def by_home(field: str) -> type[admin.SimpleListFilter]:
    class HomeFilter(admin.SimpleListFilter):
        title = _("Home")
        parameter_name = "home"

        def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, str]]:
            return [(name, name) for name in home_names().values()]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{field: home_named(self.value()).key}) if self.value() else queryset

    return HomeFilter
