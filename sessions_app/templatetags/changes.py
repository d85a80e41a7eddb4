from django import template

from sessions_app.changes.listing import ChangeList, EditedFile
from sessions_app.models import Session

register = template.Library()


@register.simple_tag(takes_context=True)
def changed_in_turn(context: template.Context, session: Session, turn: int) -> list[EditedFile]:
    """A page has many turns, and they share one list."""
    kept = vars(context["request"]).setdefault("changes_by_turn", {})
    if session not in kept:
        kept[session] = ChangeList(session).by_turn
    files: list[EditedFile] = kept[session].get(turn, [])
    return files
