from typing import Any

from django import template

from sessions_app.access import Actor
from sessions_app.annotations import MAX_NOTE_LENGTH, note_of, note_version, tag_counts, tags_of
from sessions_app.models import Session

register = template.Library()


@register.simple_tag
def annotations_of(actor: Actor, session: Session) -> dict[str, Any]:
    note = note_of(actor, session.session_id)
    return {
        "tags": tags_of(session.session_id),
        "suggestions": list(tag_counts()),
        "note": note,
        "version": note_version(note),
        "longest_note": MAX_NOTE_LENGTH,
        "editable": actor.is_operator and not session.trashed,
    }
