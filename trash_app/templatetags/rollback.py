from datetime import datetime

from django import template

from sessions_app.models import Session
from trash_app.models import TrashEntry

register = template.Library()


@register.simple_tag
def rolled_back(session: Session) -> dict[str, datetime]:
    """When each file was last rolled back. An Undo takes its entry out of the trash, and so out of this."""
    entries = TrashEntry.objects.filter(session_id=session.session_id, action="files-rolled-back")
    return dict(entries.order_by("trashed_at").values_list("source", "trashed_at"))


@register.filter
def time_of(times: dict[str, datetime], path: str) -> datetime | None:
    return times.get(path)
