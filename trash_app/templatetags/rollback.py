from datetime import datetime

from django import template

from sessions_app.changes.listing import EditedFile
from sessions_app.dsh.log.folder_moves import forwards, read_moves, since
from sessions_app.lib.times import to_millis
from sessions_app.models import Session
from trash_app.models import TrashEntry

register = template.Library()


@register.simple_tag
def rolled_back(session: Session) -> dict[str, datetime]:
    """When each file was last rolled back. An Undo takes its entry out of the trash, and so out of this."""
    entries = TrashEntry.objects.filter(
        home_key=session.home_key, session_id=session.session_id, action="files-rolled-back"
    )
    moves, rows = read_moves(session.directory), entries.order_by("trashed_at").values_list("source", "trashed_at")
    return {forwards(source, since(moves, to_millis(moment))): moment for source, moment in rows}


@register.filter
def time_of(times: dict[str, datetime], file: EditedFile) -> datetime | None:
    """None too if the session has changed the file again since."""
    moment = times.get(file.path)
    return moment if moment and to_millis(moment) >= file.calls[-1].time else None
