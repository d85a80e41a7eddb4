import re
from collections.abc import Callable
from typing import Any

from django.contrib.admin.exceptions import DisallowedModelAdminLookup
from django.contrib.admin.views.main import SEARCH_VAR
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from django.views.generic import RedirectView

from sessions_app.catalog.functions import plain
from sessions_app.homes import has_several_homes
from sessions_app.interface.admin import ReadOnlyAdmin
from sessions_app.lib.refusals import NotFound, Refusal, TooLarge

from .columns import by_home, home_column

APP_NAMES = {"sessions_app": _("Sessions and files"), "trash_app": _("Trash and audit")}
# Each word becomes a condition, and SQLite bounds how many a query may have.
_LONGEST_SEARCH = 500
_STOCK_COMPARISON = re.compile(r"__(exact|gte|lt|isnull)$")


class RecordAdmin(ReadOnlyAdmin):
    """The stock pages of one model. They reach only the fields that a subclass names, and none of those is unmasked.

    A model's task page is the admin registered for it, so these are mounted beside it instead of being registered.
    """

    change_list_template = "records/list.html"
    change_form_template = "records/detail.html"
    list_route = "all/"
    preserve_filters = False
    view_on_site = False
    # The fields that links from other records filter by.
    linked_by: list[str] = []
    home_field = "home_key"

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display, *self._with_several_homes(home_column)]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [*self._with_several_homes(by_home), *self.list_filter]

    def _with_several_homes(self, make: Callable[[str], Any]) -> list[Any]:
        return [make(self.home_field)] if has_several_homes() else []

    def task_links(self, record: Any) -> list[tuple[str, str]]:
        """The label and address of each task page that shows or acts on `record`."""
        raise NotImplementedError

    def view_name(self, page: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{page}"

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        to_detail = RedirectView.as_view(pattern_name=f"admin:{self.view_name('change')}")
        return [
            path(self.list_route, guarded(self.changelist_view), name=self.view_name("records")),
            path("<path:object_id>/change/", guarded(self.change_view), name=self.view_name("change")),
            path("<object_id>/", guarded(to_detail), name=self.view_name("record")),
        ]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows a lookup on any of the model's own fields, which would let an address probe an unmasked one."""
        filters: Any = [*self._with_several_homes(by_home), *self.list_filter]
        offered = [spec if isinstance(spec, str) else spec.parameter_name for spec in filters]
        allowed = {_STOCK_COMPARISON.sub("", name) for name in [*offered, *self.linked_by]}
        return _STOCK_COMPARISON.sub("", lookup) in allowed

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return [f"{name}__plain" for name in self.search_fields]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        """As on the task pages, case, accents and the direction of slashes do not count."""
        return super().get_search_results(request, queryset, plain(search_term))

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if len(request.GET.get(SEARCH_VAR, "")) > _LONGEST_SEARCH:
            raise TooLarge(gettext_noop("A search here is at most %(most)s characters."), most=_LONGEST_SEARCH)
        try:
            return super().changelist_view(request, {"title": capfirst(self.opts.verbose_name_plural), **self._trail()})
        except (DisallowedModelAdminLookup, OverflowError):
            raise Refusal(gettext_noop("This list cannot be filtered as the address asks.")) from None

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if record := super().get_object(request, object_id):
            return record
        raise NotFound(gettext_noop("There is no page at this address."))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        record = context["original"]
        context |= {"title": str(record), "task_links": self.task_links(record), **self._trail()}
        return super().render_change_form(request, context, *args, **kwargs)

    def _trail(self) -> dict[str, Any]:
        return {"list_view": f"admin:{self.view_name('records')}", "app_name": APP_NAMES[self.opts.app_label]}
