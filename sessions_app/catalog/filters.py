"""The one set of session filters and orders, shared by the list, its exports, the API and the command."""

import os
import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Expression, F, OrderBy, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, Concat, NullIf
from django.db.models.lookups import Contains
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.homes import home_named
from sessions_app.lib.forms import Flag, InputForm
from sessions_app.lib.text import fold
from sessions_app.models import Session, Tag, Workspace

from .activity import Activity
from .functions import BaseName, Plain, plain
from .lookup import any_of
from .paths import typed_path
from .tags import shown_names, stored_names
from .twins import once_each
from .waits import waiting_now
from .workspaces import in_workspaces

_FLAGS = {
    "pinned": Q(pinned=True),
    "archived": Q(archived=True),
    "blank": Q(blank=True),
    "damaged": Q(problems__isnull=False),
    "superseded": Q(superseded_size__gt=0),
    "uploads": Q(uploads__gt=0),
}

_MOST_WORDS = 20
# Every id that DSH makes starts so.
_ID_PREFIX = "session-"
# A slash, the name of a workspace's folder under `sessions`, or an escape in the name of a session's.
_PART_OF_LOG_PATH = re.compile(r"/|^--.|^_no-cwd$|~[0-9a-f]{4}")

# An address names a column by its place here, as in the Django admin: `o=-3`.
SORTABLE = ["title", "cwd", "created_at", "updated_at", "turns", "total_tokens", "size", "child_count", "cost"]
# The same by name, for scripts.
SORTS = dict(
    zip(
        ["title", "workspace", "created", "activity", "turns", "tokens", "size", "subagents", "cost"],
        SORTABLE,
        strict=True,
    )
)
_ALPHABETICAL = ("title", "workspace")

MOST_TOKENS, LARGEST, DEAREST = (f"-{SORTABLE.index(column)}" for column in ("total_tokens", "size", "cost"))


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
    home = forms.CharField(help_text="only this home, by name")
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
        rows = Activity.chosen(chosen, is_folded=not chosen["all"]).narrow(once_each(self._described(chosen)))
        if chosen["subagents"]:
            rows = Session.objects.filter(is_primary=False, root_pk__in=rows.values("root_pk"))
        return rows.order_by(*session_order(chosen["o"] or order_named(chosen["sort"]), self.activity()))

    def activity(self) -> Activity:
        """How the rows of `sessions` are counted."""
        chosen = self.checked()
        return Activity.chosen(chosen, is_folded=not (chosen["all"] or chosen["subagents"]))

    def _described(self, chosen: dict[str, Any]) -> QuerySet[Session]:
        rows = Session.objects.filter(named_by(chosen["q"]))
        if chosen["home"]:
            rows = rows.filter(home_key=home_named(chosen["home"]).key)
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


def named_by(text: str) -> Q:
    """Sessions whose title, id or workspace has every word, or whose log lies at the pasted path."""
    words = text.split()[:_MOST_WORDS]
    every_word = Q(*(_has_word(plain(word)) | _lies_at(word) for word in words))
    # A path can have spaces in it.
    return every_word | _lies_at(text) if len(words) > 1 else every_word


def _has_word(word: str) -> Q:
    columns = ["title", "label", "cwd"] if word in _ID_PREFIX else ["title", "label", "cwd", "session_id"]
    # Joined, they cost one call of the function for each row.
    names = Concat(*(part for column in columns for part in (column, Value("\n"))), output_field=TextField())
    titled = Workspace.objects.filter(Contains(Plain("title"), word))
    return Q(Contains(Plain(names), word)) | Q(workspace_id__in=titled.values("workspace_id"))


def _lies_at(text: str) -> Q:
    """A mere word is never looked for in the log's path, where `json` and `dsh` are part of every one."""
    path = typed_path(text)
    if not _PART_OF_LOG_PATH.search(plain(path)):
        return Q(directory__iendswith=os.sep + path)
    wanted = plain(path).removeprefix("./").rstrip("/") or "/"
    return Q(Contains(Plain("log_path"), wanted)) | Q(Contains(Plain("cwd"), wanted))


def tag_choices() -> list[str]:
    return sorted(stored_names(), key=plain)


def tagged(typed: str) -> Q:
    """Sessions that carry the tag, in any letter case."""
    wanted = fold(typed).strip()
    names = [name for name, shown in shown_names().items() if fold(shown) in (wanted, wanted.lstrip("#"))]
    return Q(session_id__in=any_of(Tag.objects.filter(name__in=names).values_list("session_id", flat=True)))


def order_named(sort: str) -> str:
    """As an address names it."""
    return ("" if sort in _ALPHABETICAL else "-") + str(SORTABLE.index(SORTS[sort])) if sort else ""


def session_order(asked: str, activity: Activity) -> list[OrderBy]:
    """Ties, and everything if no column is named, go newest first. `activity` counts tokens and cost."""
    columns = {str(place): name for place, name in enumerate(SORTABLE)}
    parts = [part for part in asked.split(".")[: len(SORTABLE)] if part.lstrip("-") in columns]
    chosen = [OrderBy(_shown(columns[part.lstrip("-")], activity), descending=part.startswith("-")) for part in parts]
    return [*chosen, F("updated_at").desc(), F("pk").desc()]


def _shown(column: str, activity: Activity) -> Expression | F:
    if column == "total_tokens":
        return activity.tokens_of_row()
    if column == "cost":
        return activity.cost_of_row()
    if column == "title":
        names = [NullIf(name, Value("")) for name in ("label", "title")]
        return Plain(Coalesce(*names, Value(gettext("Untitled session")), output_field=TextField()))
    return Plain(BaseName("cwd")) if column == "cwd" else F(column)
