from typing import Any

from django import template

from sessions_app.changes.listing import ChangeList
from sessions_app.models import Session

register = template.Library()


@register.simple_tag(takes_context=True)
def changed_in_turn(context: template.Context, session: Session, turn: int) -> dict[str, Any]:
    """A page has many turns, and they share one list."""
    kept = vars(context["request"]).setdefault("change_lists", {})
    if session not in kept:
        kept[session] = ChangeList(session)
    listed: ChangeList = kept[session]
    has_later = turn < max(listed.by_turn, default=0)
    return {"files": listed.by_turn.get(turn, []), "gaps": listed.gaps(turn), "has_later": has_later}
