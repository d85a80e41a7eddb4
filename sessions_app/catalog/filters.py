"""The one set of session filters, shared by the list, its exports, the API and the command."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from sessions_app.lib.forms import Flag, InputForm
from sessions_app.models import Session

from .activity import Activity
from .matching import named_by, tagged
from .ordering import SORTS, order_named, session_order
from .waiting import waiting_now
from .workspaces import in_workspaces


class Moment(forms.CharField):
    """A date, a time or an age, as `Period` reads it."""


class Choice(forms.ChoiceField):
    def __init__(self, names: Iterable[str], help_text: str) -> None:
        self.names = tuple(names)
        super().__init__(choices=[(name, name) for name in self.names], help_text=help_text)

    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()


class SessionFilter(InputForm):
    """Each field with a help text is also a parameter of the API, and an option of `dshadmin list`."""

    q = forms.CharField(max_length=1000, help_text="words in the title, id, workspace or log path")
    workspace = forms.CharField(help_text="only this workspace, by name, folder or id; or `ungrouped`")
    group = forms.CharField(label=_("Sidebar group"), help_text="only this group of DSH's sidebar, by name or id")
    all = Flag(help_text="add subagents")
    pinned = Flag(help_text="favourites")
    archived = Flag(help_text="archived in DSH")
    blank = Flag(help_text="never prompted")
    damaged = Flag(help_text="whose log could not be read in full")
    waiting = Flag(help_text="blocked on an approval, a question or a plan")
    tag = forms.CharField(help_text="only sessions with this tag")
    days = forms.IntegerField(
        min_value=-36500, max_value=36500, help_text="last active within N days, or with -N not for that long"
    )
    sort = Choice(SORTS, help_text="text from A to Z, figures highest first")
    o = forms.CharField()
    # These have no control of their own; the overview links to them.
    after = Moment(
        label=_("Active from"), help_text="active since: 2026-10-31, an ISO 8601 time, or an age such as 30d"
    )
    before = Moment(label=_("Active until"), help_text="active at some time before")
    provider = forms.CharField(label=_("Provider"), help_text="only sessions that used this provider")
    model = forms.CharField(label=_("Model"), help_text="only sessions that used this model")
    tool = forms.CharField(label=_("Tool"), help_text="only sessions that called this tool")
    skill = forms.CharField(label=_("Skill"), help_text="only sessions that used this skill")
    mcp = forms.CharField(label=_("MCP server"), help_text="only sessions that called this MCP server")
    superseded = Flag(label=_("Has older log generations"), help_text="with older log generations")
    uploads = Flag(label=_("Has attachments"), help_text="with attachments")
    subagents = Flag(label=_("Only their subagents"), help_text="in place of the sessions that match, their subagents")

    LINK_ONLY = (
        *("group", "after", "before", "provider", "model", "tool", "skill", "mcp"),
        *("superseded", "uploads", "subagents"),
    )

    @classmethod
    def offered(cls) -> dict[str, forms.Field]:
        return {name: field for name, field in cls.base_fields.items() if field.help_text}

    def sessions(self) -> QuerySet[Session]:
        """Newest first, unless `o` or `sort` names another order. Subagents are left out unless they are asked for."""
        chosen = self.checked()
        rows = Activity.chosen(chosen, is_folded=not chosen["all"]).narrow(self._described(chosen))
        if chosen["subagents"]:
            rows = Session.objects.filter(is_primary=False, root_pk__in=rows.values("root_pk"))
        return rows.order_by(*session_order(chosen["o"] or order_named(chosen["sort"]), self.activity()))

    def activity(self) -> Activity:
        """How the rows of `sessions` are counted."""
        chosen = self.checked()
        return Activity.chosen(chosen, is_folded=not (chosen["all"] or chosen["subagents"]))

    def _described(self, chosen: dict[str, Any]) -> QuerySet[Session]:
        rows = Session.objects.filter(named_by(chosen["q"]))
        if not chosen["all"]:
            rows = rows.filter(is_primary=True)
        for place in filter(None, [chosen["workspace"], chosen["group"]]):
            rows = rows.filter(in_workspaces([place]))
        if chosen["tag"]:
            rows = rows.filter(tagged(chosen["tag"]))
        if days := chosen["days"]:
            recent = Q(updated_at__gte=timezone.now() - timedelta(days=abs(days)))
            rows = rows.filter(recent if days > 0 else ~recent)
        for name, condition in _FLAGS.items():
            if chosen[name] is not None:
                rows = rows.filter(condition if chosen[name] else ~condition)
        if chosen["waiting"] is not None:
            is_waiting = Q(pk__in=list(waiting_now().kinds))
            rows = rows.filter(is_waiting if chosen["waiting"] else ~is_waiting)
        return rows


_FLAGS = {
    "pinned": Q(pinned=True),
    "archived": Q(archived=True),
    "blank": Q(blank=True),
    "damaged": Q(problems__isnull=False),
    "superseded": Q(superseded_size__gt=0),
    "uploads": Q(uploads__gt=0),
}
