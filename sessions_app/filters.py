"""The one set of session filters, shared by the list, its exports and the API."""

import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from .dsh.errors import Refusal
from .dsh.events import LATEST_MILLIS
from .dsh.paths import base_name, path_key
from .models import Session, Tag, ToolUse, Usage, Workspace
from .search.tokens import fold
from .times import from_millis

UNGROUPED = "ungrouped"
_DAY = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?")
_MOST_WORDS = 20


def parse_moment(value: str | float, end_of_day: bool = False) -> datetime:
    """Read ISO 8601, a year-first date or epoch milliseconds. With no zone, it is the machine's."""
    text = fold(str(value)).strip().upper()
    try:
        if day := _DAY.fullmatch(text):
            moment: datetime | None = datetime.combine(
                date(*map(int, day.groups())), time.max if end_of_day else time.min
            )
        elif re.fullmatch(r"0|\d{11,}(\.\d+)?", text):
            moment = from_millis(min(float(text), LATEST_MILLIS))
        else:
            moment = None if text.isdigit() else parse_datetime(text)
    except ValueError:
        moment = None
    if moment is None or not 1900 < moment.year < 3000:
        message = gettext_noop("%(value)s is not a date. Write 2026-10-31, an ISO 8601 time or epoch milliseconds.")
        raise Refusal(message, value=value)
    return moment if timezone.is_aware(moment) else timezone.make_aware(moment)


def in_workspaces(values: list[str]) -> Q:
    """A workspace is named by its id in DSH or by its folder."""
    return Q(workspace_id__in=values) | Q(cwd_key__in=[path_key(value) for value in values if value])


def folder_choices() -> list[tuple[str, str]]:
    """Every folder that sessions started in, under the name that DSH gives it or its own, unless two share it."""
    titles = {path_key(workspace.path): workspace.title for workspace in Workspace.objects.all()}
    folders = dict(Session.objects.exclude(cwd="").values_list("cwd_key", "cwd").distinct())
    names = {path: titles.get(key) or base_name(path) for key, path in folders.items()}
    uses = Counter(names.values())
    return sorted(((path, name if uses[name] == 1 else path) for path, name in names.items()), key=itemgetter(1))


def tag_choices() -> list[str]:
    return list(Tag.objects.order_by("name").values_list("name", flat=True).distinct())


class _Flag(forms.NullBooleanField):
    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        return super().to_python(str(value).lower())


class SessionFilter(forms.Form):
    q = forms.CharField(required=False, max_length=1000)
    workspace = forms.CharField(required=False)
    group = forms.CharField(required=False, label=_("Sidebar group"))
    all = _Flag(required=False)
    pinned = _Flag(required=False)
    archived = _Flag(required=False)
    blank = _Flag(required=False)
    damaged = _Flag(required=False)
    tag = forms.CharField(required=False)
    days = forms.IntegerField(required=False, min_value=-36500, max_value=36500)
    # These have no control of their own; the overview links to them.
    after = forms.CharField(required=False, label=_("Active from"))
    before = forms.CharField(required=False, label=_("Active until"))
    model = forms.CharField(required=False, label=_("Model"))
    tool = forms.CharField(required=False, label=_("Tool"))
    skill = forms.CharField(required=False, label=_("Skill"))
    mcp = forms.CharField(required=False, label=_("MCP server"))
    superseded = _Flag(required=False, label=_("Has older log generations"))
    uploads = _Flag(required=False, label=_("Has attachments"))

    LINK_ONLY = ("group", "after", "before", "model", "tool", "skill", "mcp", "superseded", "uploads")

    def sessions(self) -> QuerySet[Session]:
        """Newest first. Subagents are left out unless `all` is set."""
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Refusal(gettext_noop("%(field)s: %(cause)s"), field=name, cause=errors[0])
        chosen = self.cleaned_data
        rows = Session.objects.order_by("-updated_at", "-pk")
        if not chosen["all"]:
            rows = rows.filter(is_primary=True)
        for word in chosen["q"].split()[:_MOST_WORDS]:
            rows = rows.filter(_names(word) | _names(fold(word)) if fold(word) != word.lower() else _names(word))
        for place in filter(None, [chosen["workspace"], chosen["group"]]):
            rows = rows.filter(Q(workspace_id="") if place == UNGROUPED else in_workspaces([place]))
        if chosen["tag"]:
            rows = rows.filter(session_id__in=Tag.objects.filter(name__iexact=chosen["tag"]).values("session_id"))
        if days := chosen["days"]:
            recent = Q(updated_at__gte=timezone.now() - timedelta(days=abs(days)))
            rows = rows.filter(recent if days > 0 else ~recent)
        for name, condition in _FLAGS.items():
            if chosen[name] is not None:
                rows = rows.filter(condition if chosen[name] else ~condition)
        return _by_activity(rows, chosen)


_FLAGS = {
    "pinned": Q(pinned=True),
    "archived": Q(archived=True),
    "blank": Q(blank=True),
    "damaged": Q(problems__isnull=False),
    "superseded": Q(superseded_size__gt=0),
    "uploads": Q(uploads__gt=0),
}


def _names(word: str) -> Q:
    found = Q(workspace_id__in=Workspace.objects.filter(title__icontains=word).values("pk"))
    for column in ("session_id", "title", "label", "cwd", "log_path"):
        found |= Q(**{f"{column}__icontains": word})
    return found


def _by_activity(rows: QuerySet[Session], chosen: dict[str, Any]) -> QuerySet[Session]:
    """What a subagent did counts for its root when subagents are folded away."""
    owner = "session" if chosen["all"] else "session__root_pk"
    for kind in ("tool", "skill", "mcp"):
        if chosen[kind]:
            rows = rows.filter(pk__in=ToolUse.objects.filter(kind=kind, name=chosen[kind]).values(owner))
    if not (chosen["after"] or chosen["before"] or chosen["model"]):
        return rows
    after = parse_moment(chosen["after"] or 0)
    before = parse_moment(chosen["before"] or int(LATEST_MILLIS), end_of_day=True)
    usage = Usage.objects.filter(slot__range=(after.timestamp(), before.timestamp()))
    if chosen["model"]:
        return rows.filter(pk__in=usage.filter(model=chosen["model"]).values(owner))
    return rows.filter(Q(pk__in=usage.values(owner)) | Q(updated_at__range=(after, before)))
